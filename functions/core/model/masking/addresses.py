"""Credentials in URLs, connection strings and image references."""

import re

from functions.core.model.masking.shapes import MASK, looks_random

_URL = re.compile(r"""(:\\?/\\?/)((?:(?!:\\?/\\?/)[^\s"])++)""")
# Not the one before an image's digest, a Go module's version, or OLM's name for what is installed.
_AT_HOST = re.compile(r"@(?!sha\d+:|v\d+\.\d|v/|existing/)")
_HOST = re.compile(r"([\w.-]*+|\[[\da-fA-F:]++\])(:\d++)?\\?[/?]")
# With a port, since `jo.smith:12/` may be a user and the start of a password.
_SURELY_A_HOST = re.compile(
    r"""(?: \[.*\] | \d{1,3}(?:\.\d{1,3}){3} | localhost
          | .*\.(?:com|org|net|io|dev|gov|edu|cloud|svc|local|internal|example|test|invalid)
        ):\d{1,5}""",
    re.VERBOSE | re.IGNORECASE,
)
_SCHEMES_WITH_PATHS = ("http", "https", "docker", "oci", "file")
_HOOK = re.compile(
    r"""(?:hooks?\.[^/]*+/(?:services/|workflows/|triggers/)?
      | [^/]*?(?:\.office\.com|hc-ping\.com|nosnch\.in)/
      | api\.telegram\.org/bot
      | [^?]*?/(?:(?:web)?hooks?|integration)/
    )""",
    re.VERBOSE,
)
_PATH = re.compile(r"[\w/@:.=%~-]*[\w=-]")
_SEGMENT = re.compile(r"(?<=/)[\w-]{20,}+")
_PARAMETER = re.compile(r"((?:[?&#]|\\u0026)([\w.-]++)=)([^&\\'#<>)]*+)")
_SECRET_PARAMETERS = ("key", "code", "sig", "signature", "hmac")
_LONG_BUT_HARMLESS = re.compile(r"scope|service|ns|\w+Selector|sslrootcert|X-\w+-Algorithm")
_LONG_VALUE = 16

_WORD_WITH_AT = re.compile(r"""(?<![^\s"])(?=[^\s"@]*+@)[^\s"]++""")
_USER = re.compile(r"(?<![\w.+$%|-])[\w.+$%|-]++(?=:|\Z)")
_REGISTRY = re.compile(r"[\w-]++(?:\.[\w-]++)++(?::\d++)?/")
_KUBERNETES_USER = ('ser "', 'ser \\"')  # such as `User "oidc:jo@example.com" cannot list pods`


def without_url_secrets(text: str) -> str:
    return _URL.sub(_masked_url, text)


def without_logins(text: str) -> str:
    """With no scheme before it, as in `me:pw@tcp(db:3306)/app` or `token@example.com/image`."""
    return _WORD_WITH_AT.sub(_masked_login, text) if "@" in text else text


def _masked_url(url: re.Match[str]) -> str:
    rest = url[2]
    # A password may hold any character, so the last @ counts, unless it is in a web address's path.
    host = _HOST.match(rest)
    may_have_path = host and url.string.endswith(_SCHEMES_WITH_PATHS, 0, url.start())
    end = -1 if host and may_have_path and _is_no_login(host) else _end_of_login(rest)
    location = _masked_location(rest[end + 1 :])
    if end < 0:
        return url[1] + location
    if may_have_path and not _masked_location(rest).endswith(f"@{location}"):
        return url[1] + MASK  # read as a path, it has a secret after the @
    return f"{url[1]}{MASK}@{location}"  # the user too, which is often a token


def _is_no_login(host: re.Match[str]) -> bool:
    name, port = host.groups()
    if port:
        return bool(_SURELY_A_HOST.fullmatch(name + port))
    return name in ("", "localhost") or "." in name or ":" in name  # a bare word may be a token


def _masked_location(location: str) -> str:
    is_in_cluster = ".svc" in location.partition("/")[0]  # an admission webhook's path is no secret
    hook = None if is_in_cluster else _HOOK.match(location)
    if hook and (path := _PATH.match(location, hook.end())):
        location = hook[0] + MASK + location[path.end() :]
    location = _SEGMENT.sub(lambda found: MASK if looks_random(found[0]) else found[0], location)
    return _PARAMETER.sub(_masked_parameter, location)


def _masked_parameter(parameter: re.Match[str]) -> str:
    lead, name, value = parameter.groups()
    is_long = len(value) >= _LONG_VALUE and not _LONG_BUT_HARMLESS.fullmatch(name)
    is_named = name.lower().rpartition("-")[2] in _SECRET_PARAMETERS  # as in X-Amz-Signature
    return lead + MASK if is_long or is_named else parameter[0]


def _masked_login(found: re.Match[str]) -> str:
    word = found[0]
    end = _end_of_login(word.partition("://")[0].partition(":\\/")[0])
    if end < 0 or found.string.endswith(_KUBERNETES_USER, 0, found.start()):
        return word
    user = _USER.search(word[:end])
    if not user or (user.end() == end and not _REGISTRY.match(word, end + 1)):
        return word
    return word[: user.start()] + MASK + word[end:]


def _end_of_login(address: str) -> int:
    return max((each.start() for each in _AT_HOST.finditer(address)), default=-1)
