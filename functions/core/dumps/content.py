"""The Kubernetes objects in one file."""

import itertools
import json
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from functions.core.dumps.json_parts import json_parts
from functions.core.dumps.limits import BadContent
from functions.core.dumps.text import Part
from functions.core.dumps.yaml_parts import yaml_parts
from functions.core.model.fields import Fields
from functions.core.model.objects import AnyKind

PLAIN_LIST = "List"

_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_MANIFEST = re.compile(r"""(^|[{,])[ \t-]*["']?apiVersion["']?\s*:""", re.MULTILINE)
_MANIFEST_START = re.compile(r'[\s\[{"-]*(apiVersion|kind|items)"?:')
_KIND = re.compile(r'\bkind"?: *"?(\w+?)(?:List)?\b')
_DESCRIBE = re.compile(r"^Name: {2,}\S", re.MULTILINE)
_TABLE = re.compile(r"^(NAMESPACE +)?NAME {2,}[A-Z]", re.MULTILINE)


class Found(NamedTuple):
    """An object, or with no `raw` the end of a list, by the kind of its items or PLAIN_LIST."""

    api_version: str
    kind: str
    raw: dict[str, Any] | None
    line: int
    is_item: bool = False
    is_from_kubectl: bool = False  # of a list: kubectl gives each some `metadata`


def looks_like_objects(head: str) -> bool:
    return bool(_MANIFEST.search(head))


def starts_as_manifest(head: str, kinds: Collection[AnyKind]) -> bool:
    names = {kind.name for kind in kinds}
    return bool(_MANIFEST_START.match(head)) and not names.isdisjoint(_KIND.findall(head))


def looks_like_a_printout(head: str) -> bool:
    """The text of `kubectl describe`, or the table of `kubectl get`."""
    return not looks_like_objects(head) and bool(_DESCRIBE.search(head) or _TABLE.search(head))


def objects_in(
    head: str, rest: Iterator[str], implied: AnyKind | None, on_part: Callable[[], None]
) -> Iterator[Found]:
    """`implied` is the kind of what names none, as the file's path tells it."""
    parse = json_parts if _JSON.match(head) else yaml_parts
    # A typed list's items name no kind, and in YAML the list's own comes after them.
    # They wait as text, which takes a fraction of the memory.
    waiting: list[tuple[str, int]] = []
    has_items = False
    for part in parse(itertools.chain([head], rest)):
        on_part()
        if not isinstance(part.value, dict):
            continue
        if has_items and not part.is_item:
            _require_whole(part)
        has_items = part.is_item
        if implied and not part.is_item and not part.value.get("kind"):
            part.value.update(_identity(implied, part.value))
        if part.is_item and not (part.value.get("kind") and part.value.get("apiVersion")):
            waiting.append((json.dumps(part.value), part.line))
            continue
        if not part.is_item:
            items = (Part(json.loads(text), line, is_item=True) for text, line in waiting)
            yield from _typed_items(part.value, items)
            waiting = []
        yield from _found(part.value, part.line, part.is_item)


def _identity(kind: AnyKind, document: dict[str, Any]) -> dict[str, str]:
    is_object = Fields(document).at("metadata", "name")
    return {"apiVersion": kind.api_version, "kind": kind.name if is_object else f"{kind.name}List"}


def _require_whole(listing: Part) -> None:
    """What a partial list leaves out would look deleted, a live leader included."""
    fields = Fields(listing.value)
    # kubectl prints `kind` after the items, and YAML that is cut off still parses.
    if fields.at("apiVersion") and not fields.text("kind"):
        raise BadContent("this list is cut short: no `kind: List` follows its items", listing.line)
    if fields.at("metadata", "continue"):
        problem = "this list is only one page, as its `continue` shows: save it without a limit"
        raise BadContent(problem, listing.line)


def _found(raw: dict[str, Any], line: int, is_item: bool) -> Iterator[Found]:
    api_version, kind = raw.get("apiVersion"), raw.get("kind")
    if not isinstance(api_version, str) or not isinstance(kind, str):
        return
    if not kind.endswith("List"):
        yield Found(api_version, kind, raw, line, is_item)
        return
    items = raw.get("items")
    if isinstance(items, list):  # a list inside a list, which the parsers leave whole
        yield from _typed_items(raw, (Part(item, line, is_item=True) for item in items))
    metadata = Fields(raw).mapping("metadata")
    if not (metadata.get("continue") or metadata.get("remainingItemCount")):
        of_items = kind.removesuffix("List") or PLAIN_LIST
        yield Found(api_version, of_items, None, line, is_from_kubectl="metadata" in raw)


def _typed_items(listing: dict[str, Any], items: Iterator[Part]) -> Iterator[Found]:
    kind = listing.get("kind")
    if not isinstance(kind, str) or not kind.endswith("List"):
        return
    for item, line, _ in items:
        if not isinstance(item, dict):
            continue
        if kind == "List" and not (item.get("kind") and item.get("apiVersion")):
            raise BadContent("this item lacks `kind` or `apiVersion`, and a List gives none", line)
        identity = {
            "apiVersion": item.get("apiVersion") or listing.get("apiVersion"),
            "kind": item.get("kind") or kind.removesuffix("List"),
        }
        yield from _found(item | identity, line, is_item=True)
