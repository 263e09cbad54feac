"""The steps of a fix as kubectl commands, for those who want to take them by hand."""

import itertools
import json
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from functions.core.model.fixes import Expectation, FixStep, Item, Path, Target, ValueChange, Verb

_TIMEOUT = "--timeout=5m"


@dataclass(frozen=True)
class Command:
    arguments: tuple[str, ...]
    reads: str = ""  # on its standard input

    def in_a_shell(self, cluster_flags: Sequence[str] = ()) -> str:
        kubectl = shlex.join(["kubectl", *cluster_flags, *self.arguments])
        return f"printf %s {shlex.quote(self.reads)} | {kubectl}" if self.reads else kubectl


def commands_for(steps: Sequence[FixStep]) -> list[Command]:
    """Up to the first step that has none, since the later ones rest on it."""
    commands: list[Command] = []
    for step in steps:
        if not (own := list(_commands(step, step.target)) if step.target else []):
            break
        commands += own
    return commands


def _commands(step: FixStep, target: Target) -> Iterator[Command]:
    place = ("-n", target.namespace) if target.namespace else ()
    it = (f"{target.ref.kind.resource}/{target.name}", *place)
    if step.verb == Verb.CREATE:
        yield Command(("create", "-f", "-"), _json(step.manifests[0]))
    elif step.verb == Verb.DELETE:
        yield Command(("delete", *it, "--wait=false"))
    elif step.verb == Verb.RESTART:
        yield Command(("rollout", "restart", *it))
    elif step.verb == Verb.WAIT_GONE:
        yield Command(("wait", *it, "--for=delete", _TIMEOUT))
    elif step.verb == Verb.WAIT:
        conditions = ["create", *filter(None, map(_condition, step.expects))]
        yield from (Command(("wait", *it, f"--for={each}", _TIMEOUT)) for each in conditions)
    elif patch := _patch(step.changes, target):
        part = ("--subresource=status",) if step.verb == Verb.PATCH_STATUS else ()
        yield Command(("patch", *it, *part, f"--type={patch[0]}", "-p", _json(patch[1])))


def _patch(changes: Sequence[ValueChange], target: Target) -> tuple[str, Any] | None:
    """A merge patch reads best. But it would overwrite what another has just added to a list."""
    items = [key for each in changes for key in each.path if isinstance(key, Item)]
    has_lists = any(isinstance(each.old, list) for each in changes)
    if not has_lists and not (items and target.ref.kind.is_optional):
        return "strategic" if items else "merge", as_merge_patch(changes)
    if any(each.index is None for each in items):
        return None
    return "json", [operation for each in changes for operation in _operations(each)]


def as_merge_patch(changes: Sequence[ValueChange]) -> dict[str, Any]:
    """A list's entries are named by their keys, as in a strategic merge patch."""
    body: dict[str, Any] = {}
    for each in changes:
        _merge_into(body, each.path, each.old, each.new)
    return body


def _merge_into(body: dict[str, Any], path: Path, old: Any, new: Any) -> None:
    parent: Any = body
    for key, following in itertools.pairwise(path):
        if isinstance(key, Item):
            if not any(each[key.key] == key.value for each in parent):
                parent.append({key.key: key.value})
            parent = next(each for each in parent if each[key.key] == key.value)
        else:
            parent = parent.setdefault(key, [] if isinstance(following, Item) else {})
    parent[path[-1]] = merge_patch(old, new)


def merge_patch(old: Any, new: Any) -> Any:
    """What turns the old value into the new one, as RFC 7386 has it."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    keys = (key for key in {**old, **new} if old.get(key) != new.get(key))
    return {key: merge_patch(old.get(key), new.get(key)) for key in keys}


def _operations(change: ValueChange) -> Iterator[dict[str, Any]]:
    pointer = ""
    for key in change.path:
        if isinstance(key, Item):
            pointer += f"/{key.index}"
            yield {"op": "test", "path": f"{pointer}/{key.key}", "value": key.value}
        else:
            pointer += "/" + key.replace("~", "~0").replace("/", "~1")
    if change.old is not None:
        yield {"op": "test", "path": pointer, "value": change.old}
    value = {} if change.new is None else {"value": change.new}
    yield {"op": "add" if value else "remove", "path": pointer, **value}


def _condition(expected: Expectation) -> str:
    """Nothing where kubectl cannot say it: it waits for one value, or for any."""
    if expected.values[1:] or None in expected.values:
        return ""
    keys = (
        f'[?(@.{key.key}=="{key.value}")]'
        if isinstance(key, Item)
        else "." + key.replace(".", r"\.")
        for key in expected.path
    )
    value = "".join(f"={_json(each).strip(chr(34))}" for each in expected.values)
    return f"jsonpath={{{''.join(keys)}}}{value}"


def _json(value: Any) -> str:
    """It is all printable ASCII."""
    return json.dumps(value, separators=(",", ":")).replace("'", "\\u0027")
