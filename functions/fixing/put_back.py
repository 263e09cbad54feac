"""A shell script that undoes the steps that a fix has taken.

`kubectl apply` of the saved objects would not do: it is refused for their old uids and versions,
and it leaves a field that the fix has added.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from functions.core.model.face import Json
from functions.core.model.fix_commands import Command, commands_for
from functions.core.model.fixes import FixStep, Target, ValueChange, Verb

_SET_BY_THE_SERVER = (
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "managedFields",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
)
_MADE_ANEW = ("Pod", "Job", "InstallPlan")  # by their controllers; an old copy would only confuse
_HEAD = """#!/bin/sh
# Undoes the steps that opmedic fix took, the last one first. It goes on after an error.
failed=0
"""


def script(taken: Sequence[FixStep], saved: Sequence[Json], cluster_flags: Sequence[str]) -> str:
    deleted = {step.target.uid for step in taken if step.target and step.verb == Verb.DELETE}
    commands = (each for step in reversed(taken) for each in _undoing(step, saved, deleted))
    lines = "".join(f"{each.in_a_shell(cluster_flags)} || failed=1\n" for each in commands)
    return f"{_HEAD}{lines}exit $failed\n"


def _undoing(step: FixStep, saved: Sequence[Json], deleted: set[str]) -> Iterator[Command]:
    if not (target := step.target):
        return
    obj = next((each for each in saved if _is(each, target)), None)
    if step.verb == Verb.CREATE:
        yield from commands_for([replace(step, verb=Verb.DELETE)])
    elif not obj or "deletionTimestamp" in obj["metadata"]:  # it was meant to go
        return
    elif step.verb == Verb.DELETE and target.kind not in _MADE_ANEW:
        yield Command(("create", "-f", "-"), json.dumps(_as_new(obj, deleted)))
    elif step.verb in (Verb.PATCH, Verb.PATCH_STATUS):
        back = tuple(ValueChange(each.path, each.new, each.old) for each in step.changes)
        yield from commands_for([replace(step, changes=back)])


def _is(obj: Json, target: Target) -> bool:
    names = obj["kind"], obj["metadata"].get("namespace", ""), obj["metadata"]["name"]
    is_named = names == (target.kind, target.namespace, target.name)
    return is_named and target.uid in ("", obj["metadata"]["uid"])


def _as_new(obj: Json, deleted: set[str]) -> Json:
    """With an owner that is gone, the garbage collector would delete it again."""
    metadata = {k: v for k, v in obj["metadata"].items() if k not in _SET_BY_THE_SERVER}
    if owners := metadata.pop("ownerReferences", None):
        metadata["ownerReferences"] = [each for each in owners if each["uid"] not in deleted]
    return {key: value for key, value in obj.items() if key != "status"} | {"metadata": metadata}
