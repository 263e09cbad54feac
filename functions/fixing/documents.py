"""Objects as the API server has them, whole, and their fields by a step's paths."""

import copy
import dataclasses
from typing import Any

from functions.core.kube.api import Api
from functions.core.model.face import Json, Kept, json_of
from functions.core.model.fix_commands import merge_patch
from functions.core.model.fixes import Expectation, Item, Path, Target, ValueChange
from functions.core.model.objects import Object
from functions.core.resources.quotas import amount

_HOLD_QUANTITIES = ("resources", "hard")


class _Whole(Object):
    @classmethod
    def kept(cls) -> Kept:  # type: ignore[override]
        return Kept(is_whole=True)


def read(api: Api, target: Target) -> Object | None:
    """None too if it is a later object of the same name."""
    kind = dataclasses.replace(target.ref.kind, face=_Whole)
    found = api.get(kind.ref(target.namespace, target.name))
    return found if found and target.uid in ("", found.uid) else None


def value_at(obj: Object, path: Path) -> Any:
    """None if it is unset or empty."""
    value: Any = json_of(obj)
    for key in path:
        value = _child(value, key)
    return None if value in ("", [], {}) else value


def has(obj: Object, path: Path, value: Any) -> bool:
    return _is_same(value_at(obj, path), value, path)


def meets(obj: Object, expected: Expectation) -> bool:
    if not expected.values:
        return value_at(obj, expected.path) is not None
    return any(has(obj, expected.path, each) for each in expected.values)


def patch_for(obj: Object, changes: list[ValueChange]) -> Json | None:
    """A merge patch on condition of its resourceVersion. None if a list lacks a path's item."""
    changed = copy.deepcopy(dict(json_of(obj)))
    for change in changes:
        parent: Any = changed
        for key in change.path[:-1]:
            if isinstance(key, str) and parent.get(key) is None:
                parent[key] = {}
            if (parent := _child(parent, key)) is None:
                return None
        if change.new is None:
            parent.pop(change.path[-1], None)
        else:
            parent[change.path[-1]] = change.new
    patch: Json = merge_patch(dict(json_of(obj)), changed)
    patch.setdefault("metadata", {})["resourceVersion"] = obj.resource_version
    return patch


def _child(parent: Any, key: str | Item) -> Any:
    if isinstance(key, str):
        return parent.get(key) if isinstance(parent, dict) else None
    entries = (
        (each for each in parent if isinstance(each, dict)) if isinstance(parent, list) else ()
    )
    return next((each for each in entries if each.get(key.key) == key.value), None)


def _is_same(found: Any, wanted: Any, path: Path) -> bool:
    """The API server stores 1024Mi as 1Gi."""
    if isinstance(found, dict) and isinstance(wanted, dict) and found.keys() == wanted.keys():
        return all(_is_same(found[key], wanted[key], (*path, key)) for key in found)
    if found == (None if wanted in ("", [], {}) else wanted):
        return True
    is_quantity = any(key in _HOLD_QUANTITIES for key in path)
    return is_quantity and amount(found) == amount(wanted) != 0
