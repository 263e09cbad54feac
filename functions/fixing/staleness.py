"""Whether steps that were planned a while ago still suit the cluster."""

from collections.abc import Sequence

from functions.core.kube.api import Api
from functions.core.model.fixes import FixStep, Verb
from functions.fixing import documents
from functions.fixing.course import Course


def write_the_same(one: Sequence[FixStep], other: Sequence[FixStep]) -> bool:
    def writes(steps: Sequence[FixStep]) -> list[object]:
        return [(e.verb, e.target, e.changes, e.manifests, e.loses) for e in steps if e.writes]

    return writes(one) == writes(other)


def why_not_resumed(api: Api, course: Course) -> str:
    """Saved steps are only for a fix that is half done. Otherwise a new diagnosis is safer."""
    first = course.steps[0]
    if not course.done and (not course.tried or _is_as_before(api, first)):
        return "It has changed nothing"
    for place, step in enumerate(course.steps[: course.done]):
        is_touched_again = any(
            each.writes and each.target == step.target and _overlap(step, each)
            for each in course.steps[place + 1 : course.tried]
        )
        if _is_undone(api, step) and not is_touched_again:
            return f"Step {place + 1} has been undone"
    for step in course.steps_left[:1]:
        if _has_lost_its_object(api, step):
            return f"{step.target} is gone, or was recreated"
    return ""


def _has_lost_its_object(api: Api, step: FixStep) -> bool:
    """The step's own effect can do that, as when the upgrade that it allowed has finished."""
    if step.verb != Verb.PATCH or step.changes_finalizers or not step.target:
        return False
    return not documents.read(api, step.target)


def _is_undone(api: Api, step: FixStep) -> bool:
    """By the put-back script or a sync. OLM moves a status on, and makes anew what was deleted."""
    return step.verb in (Verb.PATCH, Verb.CREATE) and _is_as_before(api, step)


def _is_as_before(api: Api, step: FixStep) -> bool:
    obj = documents.read(api, step.target) if step.target else None
    if step.verb == Verb.CREATE:
        return not obj
    if step.verb == Verb.DELETE:
        return bool(obj and not obj.is_being_deleted)
    if not (obj and step.changes):
        return False
    return all(documents.has(obj, each.path, each.old) for each in step.changes)


def _overlap(step: FixStep, later: FixStep) -> bool:
    paths = {each.path for each in step.changes}
    return later.verb == Verb.DELETE or any(each.path in paths for each in later.changes)
