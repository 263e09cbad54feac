"""Credentials that follow their name: in JSON, YAML, headers, flags, variables and sentences.

The hard part is what to leave. In `cannot get token: connection refused` and `missing key:
DATABASE_URL`, what follows the name is the cause.
"""

import enum
import re
from collections.abc import Iterator

from functions.core.model.masking.shapes import MASK, looks_random


class _Holds(enum.Enum):
    PASSWORD = enum.auto()  # which may be any word
    TOKEN = enum.auto()  # which is not a word of a sentence
    ANYTHING = enum.auto()  # such as `key`, which counts only before something random


_HINT = re.compile("pass|pw|secret|token|key|auth|cred|cookie|signature|identified")
_NAME = re.compile(r"[\w.-]++")
_WORDS = re.compile(r"[A-Z]++(?![a-z])|[A-Z]?[a-z]++")
_PASSWORD = re.compile(
    r"pass(?:word|wd|phrase|code)|(?<!by)(?<!com)pass$|pwd$|(?:^|_)pw$|^identified$"
)
_TOKEN = re.compile(
    r"(?:secret|token|credentials?|creds|auth|authorization|cookie|key_data|key_base"
    r"|(?:api|access|secret|private|account|shared|license|routing|integration|encryption|signing"
    r"|master|client|app|auth|session|subscription|service|admin)_?key)$"
)
_ABOUT_A_SECRET = re.compile(
    r"(?:name|namespace|file|path|dir|ref|selector|url|type|length|policy|ttl|stdin|env|pull_secret)$"
)
_VARIABLE = re.compile(r"[A-Z\d_]*?(?:_KEY$|SECRET_|TOKEN_)")

_QUOTE = r"""(?:\\{0,7}["'])?"""
_SEPARATOR = re.compile(
    rf"""(?:\x1b\[\d*m)?(?:
        (?P<field>{_QUOTE},?\s{{0,40}}{_QUOTE}[Vv]alue{_QUOTE}:\ ?|\]?:\ Invalid\ value:\ )
      | (?P<assigned>{_QUOTE}\ {{0,40}}(?:=>|:=|=)(?:[ \t](?![\w.-]{{1,40}}=))?
          | \\{{0,7}}["']\ ?:\ {{0,40}}|>)
      | (?P<colon>:(?:\ [|>]-?\n)?[ \t]{{0,40}})
      | (?P<space>\\{{0,7}}["'],\ ?|[ \t]{{1,40}}+(?:is\ |was\ |(?i:by)\ )?)
    )(?:\[(?!REDACTED))?(?:b(?=["']))?""",
    re.VERBOSE,
)
_QUOTED = re.compile(
    r"""(?P<escape>\\{0,7})(?P<quote>["'`])
    (?P<value>(?:(?!(?P=quote))[^\\\n]|(?P=escape)\\++(?P=quote)|\\++(?!(?P=quote)))*+)""",
    re.VERBOSE,
)
_BARE = re.compile(
    r"""(?:(?:Bearer|bearer|Basic|basic|Token|token|Negotiate|ApiKey|GenieKey|Splunk)\ )?
    (?P<value>(?:(?!
        [&,]\w{1,40}= | ;[\w\ ]{1,40}=  # the next pair
      | \\{0,7}"(?![\w!@$%]) | \\n | </ | [,;:)\]}']{1,4}(?:[\s"]|\Z)  # the end of what holds it
    )\S)*+)""",
    re.VERBOSE,
)
_REST_OF_LINE = re.compile(r"""(?P<value>(?:(?!\\{0,7}"|\\n|\]).)*+)""")
_NO_VALUE = re.compile(
    r"""(?:\\{0,7}["'])?(?:true|false|null|nil|<nil>|none|yes|no|\$[({]\w{1,80}[)}])(?![^\s,;)\]}"'\\])
    |&?\{(?:[\s"'\\}]|\w{1,40}:)|map\[""",
    re.IGNORECASE | re.VERBOSE,
)
_PLAIN_WORD = re.compile(r"(?:[A-Za-z][a-z']{0,19}|EOF|x509|[45]\d\d)(?:[,.:;)]?(?:\s|\Z)|\\?\")")
_START_OF_A_CAUSE = re.compile(
    r"(?:is|was|not|must|may|can(?:not|'t)?|could(?:n't)?|does|has|too|the|an?|and|or|for|to|in"
    r"|flag|field|value|variable|environment|required|requires|missing|empty|unset|invalid|wrong"
    r"|incorrect|expired|failed|error|unable|unexpected|secrets?|key|open|read|access|permission"
    r"|password|authentication|unauthorized|forbidden|denied|connection|context|dial|get|EOF"
    r"|timeout|timed)"
    r"(?:[,.:;)]?(?:\s|\Z)|\\?\")",
    re.IGNORECASE,
)
# Such as `NoCredentialProviders: no valid providers` and `ExpiredToken: it has expired`.
_ERROR_CODE = re.compile(r"(?:[A-Z][a-z]{1,20}){2,8}: [A-Za-z]")
# Of a Secret or of a variable, where a message says which one it means.
_OBJECT_NAME = re.compile(rf"{_QUOTE}[a-z]{{1,63}}(?:[-./][a-z]{{1,63}}){{1,9}}(?![\w/.@-])")
_LACK = re.compile(r"(?:missing|required|unknown|no such|not found|not find|not set)[a-z ]*$", re.I)
_END_OF_PAIR = re.compile(r"""["'][^"'\n]{1,200}["']\)""")
_NOT_A_WORD = re.compile(r"[^\s\d\"']{0,40}\d")
_NEXT_WORD = re.compile(r"""(?:\\{0,7}["'])?([\w+/=-]{0,80})""")
_LONG_HEX = re.compile(r"[\da-f]{32,}|[\da-f]{8}-[\da-f-]{27}")
_FLAG = re.compile(r"-(?:u|user)[ =]| -[pa]")
_COMMAND_LINE = re.compile(
    r"""((?<!\S)(?:-u|--user)[ =]['"]?[^\s:]{1,80}:
      | \b(?:mysql[a-z]*|mariadb|mongo[a-z]*|sshpass|login)(?:\ \S{1,80}+){0,10}?\ -p\ ?
      | \bredis-cli(?:\ \S{1,80}+){0,10}?\ -a\ )\S++""",
    re.VERBOSE,
)


def without_named_values(text: str) -> str:
    kept, done = [], 0
    for name in _names_in(text):
        if name.start() >= done and (value := _value_of(name)) and value["value"]:
            kept += [text[done : value.start("value")], MASK]
            done = value.end("value")
    text = "".join([*kept, text[done:]])
    return _COMMAND_LINE.sub(rf"\1{MASK}", text) if _FLAG.search(text) else text


def _names_in(text: str) -> Iterator[re.Match[str]]:
    """Each word with a hint in it."""
    lowered = text.encode("ascii", "replace").decode().lower()  # as long as the text
    backwards, done = text[::-1], 0
    while hint := _HINT.search(lowered, done):
        head = _NAME.match(backwards, len(text) - hint.end())
        name = head and _NAME.match(text, len(text) - head.end())
        done = name.end() if name else hint.end()
        yield from filter(None, [name])


def _value_of(name: re.Match[str]) -> re.Match[str] | None:
    text = name.string
    separator = _SEPARATOR.match(text, name.end())
    if not separator or not (holds := _holds(name[0])):
        return None
    start = separator.end()
    if _NO_VALUE.match(text, start) or not _is_secret(name, holds, separator):
        return None
    is_phrase = holds == _Holds.PASSWORD and separator["colon"] and _starts_a_line(name)
    is_to_the_end = is_phrase or name[0].lower().endswith("cookie")
    return _QUOTED.match(text, start) or (_REST_OF_LINE if is_to_the_end else _BARE).match(
        text, start
    )


def _holds(name: str) -> _Holds | None:
    words = "_".join(_WORDS.findall(name[-80:])).lower()
    if _ABOUT_A_SECRET.search(words):
        return None
    if _PASSWORD.search(words):
        return _Holds.PASSWORD
    if _TOKEN.search(words) or _VARIABLE.match(name):
        return _Holds.TOKEN
    return _Holds.ANYTHING if words.endswith(("key", "signature")) else None


def _is_secret(name: re.Match[str], holds: _Holds, separator: re.Match[str]) -> bool:
    text, start = name.string, separator.end()
    if holds == _Holds.ANYTHING:
        return _is_random(text, start)
    if name[0].lower() == "secret" and _OBJECT_NAME.match(text, start):
        return False
    if separator["assigned"] == ">":
        return text.endswith("<", 0, name.start())
    if separator["assigned"] or separator["field"]:
        return True
    if separator["space"]:
        return _follows_as_a_word(name, holds, separator)
    if text.endswith(("/", ":"), 0, name.start()):  # an image's tag, a port, or a part of a user
        return False
    is_a_code = holds == _Holds.TOKEN and _ERROR_CODE.match(text, start)
    if is_a_code or _START_OF_A_CAUSE.match(text, start):
        return False
    if _LACK.search(text[max(name.start() - 40, 0) : name.start()]):
        return _is_random(text, start)
    is_header = name[0].lower().endswith("authorization") and _BARE.match(text, start, start + 12)
    if is_header and is_header.start("value") > start:
        return True
    return holds == _Holds.PASSWORD or _starts_a_line(name) or not _PLAIN_WORD.match(text, start)


def _follows_as_a_word(name: re.Match[str], holds: _Holds, separator: re.Match[str]) -> bool:
    text, start = name.string, separator.end()
    if name[0].startswith("-"):
        is_flag = text[start : start + 9].lstrip("\\\"'").startswith("-")
        return not (is_flag or _START_OF_A_CAUSE.match(text, start))
    if not separator["space"].startswith((" ", "\t")):  # the next in a list of names, or a pair
        is_pair = text.endswith(("('", '("'), 0, name.start()) and _END_OF_PAIR.match(text, start)
        return bool(is_pair) and holds == _Holds.PASSWORD
    is_quoted = text.startswith(("'", '"', '\\"'), start)
    if name[0].lower() == "identified":
        return is_quoted
    if name[0].lower() in ("password", "passwd", "passphrase"):
        return is_quoted or bool(_NOT_A_WORD.match(text, start))
    return _is_random(text, start)


def _is_random(text: str, start: int) -> bool:
    word = found[1] if (found := _NEXT_WORD.match(text, start)) else ""
    return looks_random(word) or bool(_LONG_HEX.fullmatch(word))


def _starts_a_line(name: re.Match[str]) -> bool:
    """As a key of YAML does."""
    before = name.string[max(name.start() - 40, 0) : name.start()].rstrip(" -")
    return not before or before.endswith(("\n", "\\n"))
