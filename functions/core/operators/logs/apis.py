"""What client libraries say of an API that is missing, and of objects that they cannot read."""

import re
from collections.abc import Iterator

from functions.core.operators.logs.errors import (
    BrokenDiscovery,
    CacheNotSynced,
    Known,
    MissingApi,
    MissingOperator,
    Undecodable,
)

_GROUP = r"(?P<group>[a-z0-9][-a-z0-9.]{0,252})"
_VERSION = r"(?P<version>v\d{1,3}(?:(?:alpha|beta)\d{1,3})?)"
_KIND = r"(?P<kind>[A-Z][A-Za-z0-9]{0,62})"
_RESOURCE = r"(?P<resource>[a-z][a-z0-9]{0,62})"
_NOT_FOUND = "the server could not find the requested resource"
_PATH = (
    rf"/apis/{_GROUP}/{_VERSION}(?:/namespaces/[-a-z0-9]{{1,63}})?/{_RESOURCE}(?:\?\S{{0,300}}?)?"
)
# The first that fits counts. Each stands under a word that it needs, which is quicker to look for.
_MISSING = [
    (word, re.compile(form))
    for word, form in (
        ("no matches for", rf'for kind "{_KIND}" in versions? \[?"(?:{_GROUP}/)?{_VERSION}"'),
        ("no matches for", rf'for kind "{_KIND}" in group "{_GROUP}"'),
        ("no matches for", rf"no matches for {_GROUP}/{_VERSION}?, Resource={_RESOURCE}?"),
        ("if kind is a CRD", rf'"?kind"?(?:: ?|=)"{_KIND}\.{_GROUP}"'),
        (
            _NOT_FOUND,
            rf"failed to list \*?(?:{_VERSION}|\w{{1,63}})\.{_KIND}: {_NOT_FOUND}"
            rf"(?: \(get {_RESOURCE}\.{_GROUP}\))?",
        ),
        (_NOT_FOUND, rf"failed to list {_GROUP}/{_VERSION}, (?:Kind={_KIND}|Resource={_RESOURCE})"),
        (_NOT_FOUND, rf"\b{_GROUP}/{_VERSION}: {_NOT_FOUND}"),
        # With an object's name after it, it may be the object or a subresource that is missing.
        (_NOT_FOUND, rf"{_NOT_FOUND} \((?:get|post) {_RESOURCE}\.{_GROUP}\)"),
        (_NOT_FOUND, rf"{_NOT_FOUND}(?! \()"),
        ("Failure executing", rf"at: https://[^/\s]{{1,260}}{_PATH}\. Message: (?:Not Found|404)"),
        (
            "not installed in",
            rf'resource "{_RESOURCE}" \(group: "{_GROUP}/{_VERSION}"\) not installed',
        ),
        (
            "Unresolved resources",
            rf"cannot be served.{{0,120}}?group='{_GROUP}'"
            rf".{{0,80}}?(?:plural|any_name)='{_RESOURCE}'",
        ),
        ("Unresolved resources", "Unresolved resources cannot be served"),
        (
            "customresourcedefinition",
            rf'\.apiextensions\.k8s\.io "{_RESOURCE}\.{_GROUP}" not found',
        ),
    )
]
_DISCOVERY = re.compile(
    rf"\b{_GROUP}/{_VERSION}: (?:the server is currently unable to|stale GroupVersion discovery)"
)
_OPERATOR = re.compile(
    r'\boperator "?([a-z][-a-z0-9.]{2,62})"? (?:is )?not (?:found|installed)'
    r"|\b([a-z][-a-z0-9]{1,53}-operator) (?:is not installed|must be installed)"
)
_CACHE = re.compile(
    r"Could not wait for Cache to sync|failed to wait for (?:\S{1,100} )?caches? to sync"
    r"|timed out waiting for caches? to (?:be synced|sync)|[uU]nable to sync caches"
)
_CACHED_KIND = re.compile(rf"(?:for Kind|kind source:) \*\w{{1,63}}\.{_KIND}")
_LISTED = re.compile(rf"(?:[fF]ailed to list|unable to decode) \*?\w{{1,63}}\.{_KIND}")
_GO_FIELD = re.compile(
    r"cannot unmarshal (?P<found>string|number|bool|array|object)\b.{0,40}? into Go "
    r"(?:struct field \w{0,63}\.(?:items\.)?(?P<path>[\w.]{1,200})|value) "
    r"of type (?P<wanted>[\w.*\[\]]{1,80})"
)
_GO_VALUE = re.compile(
    r"quantities must match|unable to parse quantity|time: (?:invalid|unknown unit|missing unit)"
    r'|parsing time "|illegal base64 data|unmarshalerDecoder|\b(?:ReadString|readObjectStart): '
)
_JACKSON = re.compile(r"Cannot deserialize|Cannot construct instance|Unrecognized field")
_JACKSON_KIND = re.compile(rf'\.{_KIND}\["(?:spec|status)"\]')
_JACKSON_STEP = re.compile(r'\["(\w{1,63})"\]')


def api_faults(text: str) -> Iterator[Known]:
    forms = (form.search(text) for word, form in _MISSING if word in text)
    # A webhook that lacks a path gives the same words.
    is_a_webhooks = "failed calling webhook" in text or "conversion webhook for" in text
    if not is_a_webhooks and (found := next(filter(None, forms), None)):
        yield MissingApi(**found.groupdict(""))
    if "server APIs" in text or "resource list for" in text:
        yield from (BrokenDiscovery(*each) for each in _DISCOVERY.findall(text))
    if ("not found" in text or "installed" in text) and (found := _OPERATOR.search(text)):
        yield MissingOperator(found[1] or found[2])
    if "sync" in text and _CACHE.search(text):
        yield CacheNotSynced(kind[1] if (kind := _CACHED_KIND.search(text)) else "")
    yield from _undecodable(text)


def _undecodable(text: str) -> Iterator[Undecodable]:
    """Only of a list. In a reconcile, the same words are about one resource or another server."""
    if listed := _LISTED.search(text):
        if found := _GO_FIELD.search(text):
            yield Undecodable(listed["kind"], **found.groupdict(""))
        elif _GO_VALUE.search(text):
            yield Undecodable(listed["kind"])
    elif "reference chain" in text and _JACKSON.search(text):
        chain = text.partition("reference chain")[2].partition("\n")[0]
        if kind := _JACKSON_KIND.search(chain):
            yield Undecodable(kind[1], ".".join(_JACKSON_STEP.findall(chain, kind.start())[:12]))
