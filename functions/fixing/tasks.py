"""Taking one step. This is the only code that makes a fix's writes.

Each step reads its object afresh, and can be taken twice: what is already as the step would leave
it counts as done. A write is conditional on the version that was read, so the precondition that
was checked still holds when it lands.
"""

import time
from collections.abc import Callable

from functions.core.cures.guard import refusal
from functions.core.kube.api import Api
from functions.core.model.actions import Delete
from functions.core.model.errors import Conflict, NotFound, OpmedicError
from functions.core.model.fixes import FixStep, Target, ValueChange, Verb, path_words
from functions.core.model.objects import Object
from functions.fixing import documents

_ATTEMPTS = 8  # controllers write to these objects too
_POLL_SECONDS = 0.5
_RESTARTED_AT = ("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")


class Outdated(OpmedicError):
    """The cluster is no longer as the fix showed it, so trying again would not help."""


class _Moved(Outdated):
    """A field has neither its old value nor its new one, or a precondition has ended."""


class StillWaiting(OpmedicError):
    pass


def take(
    api: Api,
    step: FixStep,
    begun: str,
    seconds: float,
    before_write: Callable[[Object], None],
    was_tried: bool,
) -> bool:
    """Returns whether it had to write. `begun` is the fix's time, which marks a restart."""
    if (reason := refusal(step)) or not step.target:
        raise Outdated(f"it is refused: {reason or 'it can only be taken by hand'}")
    if not step.writes:
        _wait(api, step, step.target, seconds)
        return False
    for _attempt in range(_ATTEMPTS):
        try:
            return _write(api, step, step.target, begun, before_write, was_tried)
        except (Conflict, NotFound) as error:
            lost = error
        except _Moved:
            # A controller answers a change of status at once, with values of its own.
            if was_tried and step.verb == Verb.PATCH_STATUS:
                return False
            raise
    raise lost


def _write(
    api: Api,
    step: FixStep,
    target: Target,
    begun: str,
    before_write: Callable[[Object], None],
    was_tried: bool,
) -> bool:
    obj = documents.read(api, target)
    if step.verb == Verb.CREATE:
        return _create(api, step, target, obj)
    if step.verb == Verb.DELETE and (not obj or obj.is_being_deleted):
        return False
    if not obj:
        # An earlier try's own effect can remove it, even after `staleness` has seen it there.
        if step.changes_finalizers or (was_tried and step.verb == Verb.PATCH):
            return False
        raise Outdated(f"{target} is gone, or was recreated")
    changes = _restart(obj, begun) if step.verb == Verb.RESTART else step.changes
    due = [each for each in changes if not documents.has(obj, each.path, each.new)]
    if not due and step.verb != Verb.DELETE:
        return False
    if unmet := [each for each in step.expects if not documents.meets(obj, each)]:
        raise _Moved(f"on {target}, it is no longer true that {unmet[0]}")
    if moved := [each for each in due if not documents.has(obj, each.path, each.old)]:
        raise _Moved(f"{path_words(moved[0].path)} of {target} has changed meanwhile")
    before_write(obj)
    if step.verb == Verb.DELETE:
        api.delete(obj.ref, Delete(obj).options)
    else:
        _patch(api, obj, due, "status" if step.verb == Verb.PATCH_STATUS else "")
    return True


def _create(api: Api, step: FixStep, target: Target, existing: Object | None) -> bool:
    (manifest,) = step.manifests
    if not existing:
        api.create(target.ref, manifest)
        return True
    spec = manifest.get("spec", {})
    if existing.is_being_deleted or not all(
        documents.has(existing, ("spec", key), spec[key]) for key in spec
    ):
        raise Outdated(f"another {target} exists")
    return False


def _restart(workload: Object, begun: str) -> tuple[ValueChange, ...]:
    return (ValueChange(_RESTARTED_AT, documents.value_at(workload, _RESTARTED_AT), begun),)


def _patch(api: Api, obj: Object, changes: list[ValueChange], subresource: str) -> None:
    if not (patch := documents.patch_for(obj, changes)):
        raise Outdated(f"{obj.ref} no longer has {path_words(changes[0].path)}")
    patched = api.patch(obj.ref, patch, subresource)
    is_released = obj.is_being_deleted  # the answer is then the object as it was
    if not is_released and all(documents.has(patched, each.path, each.old) for each in changes):
        raise Outdated(f"the patch of {obj.ref} changed nothing; a webhook may have undone it")


def _wait(api: Api, step: FixStep, target: Target, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while True:
        obj = documents.read(api, target)
        if step.verb == Verb.WAIT_GONE and not obj:
            return
        if step.verb == Verb.WAIT and obj and all(documents.meets(obj, e) for e in step.expects):
            return
        if time.monotonic() >= deadline:
            raise StillWaiting(f"it has not happened within {seconds:g} s")
        time.sleep(_POLL_SECONDS)
