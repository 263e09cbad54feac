"""Carrying out a repair's actions. Only `repair` may call this."""

import contextlib
import time
from collections.abc import Sequence

from functions.core.kube.api import Api
from functions.core.model.actions import Action, Delete, Patch
from functions.core.model.errors import (
    ApiError,
    Conflict,
    NotFound,
    OpmedicError,
    OutOfTime,
    Unavailable,
)
from functions.core.model.objects import Object
from functions.core.model.results import Step, StepOutcome

_FOLLOW_UP_ATTEMPTS = 3
_PAUSES_FOR_FINALIZERS = (0, 0.2, 0.8)  # seconds


def carry_out(api: Api, actions: Sequence[Action]) -> tuple[Step, ...]:
    """Stops at a failure, and unless the first write took effect: the others rest on that one."""
    steps: list[Step] = []
    for action in actions:
        if steps and (steps[0].outcome != StepOutcome.DONE or any(step.failure for step in steps)):
            steps.append(Step(action, StepOutcome.NOT_TRIED))
            continue
        step, patched = _attempt(api, action)
        steps += filter(None, [step, _follow_up(api, action, patched)])
    return tuple(steps)


def perform(api: Api, action: Action) -> Object | None:
    """Returns the object as patched."""
    if not action.object.uid or not action.object.resource_version:
        raise ApiError(f"{action.object.ref} has no version to make the write conditional on")
    if isinstance(action, Delete):
        api.delete(action.object.ref, action.options)
        return None
    patched = api.patch(action.object.ref, action.body, action.subresource)
    if patched.resource_version == action.object.resource_version:
        raise ApiError(f"the patch of {patched.ref} changed nothing; a webhook may have undone it")
    return patched


def _attempt(api: Api, action: Action) -> tuple[Step, Object | None]:
    try:
        patched = perform(api, action)
    except OpmedicError as error:
        return Step(action, _outcome_of(error), error), None
    is_held = isinstance(action, Delete) and _is_held(api, action.object)
    return Step(action, StepOutcome.HELD if is_held else StepOutcome.DONE), patched


def _is_held(api: Api, deleted: Object) -> bool:
    """A working controller removes its finalizer at once. Unless that is seen, it still holds."""
    if not deleted.finalizers:
        return False
    with contextlib.suppress(OpmedicError):
        for pause in _PAUSES_FOR_FINALIZERS:
            time.sleep(pause)
            left = api.get(deleted.ref)
            if not (left and left.uid == deleted.uid and left.finalizers):
                return False
    return True


def _outcome_of(error: OpmedicError) -> StepOutcome:
    if isinstance(error, Conflict):
        return StepOutcome.CHANGED
    if isinstance(error, NotFound):
        return StepOutcome.GONE
    may_have_happened = isinstance(error, Unavailable) and not isinstance(error, OutOfTime)
    return StepOutcome.UNKNOWN if may_have_happened else StepOutcome.FAILED


def _follow_up(api: Api, action: Action, patched: Object | None) -> Step | None:
    """Make a patch's `then`. Controllers answer the first patch at once, so expect to race them."""
    step = None
    for _try in range(_FOLLOW_UP_ATTEMPTS):
        if not (isinstance(action, Patch) and action.then and patched):
            break
        if patched.uid != action.object.uid or not (patch := action.then(patched)):
            break
        step, _ = _attempt(api, patch)
        if step.outcome != StepOutcome.CHANGED:
            break
        try:
            patched = api.get(patched.ref)
        except OpmedicError as error:
            return Step(patch, StepOutcome.FAILED, error)
    return step
