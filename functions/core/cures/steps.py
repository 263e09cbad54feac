"""The steps that a cure can yield. A path is a tuple, or a string with dots between its keys."""

from collections.abc import Sequence
from typing import Any

from functions.core.model.face import json_of
from functions.core.model.fixes import Expectation, FixStep, Path, Target, ValueChange, Verb
from functions.core.model.objects import AnyRef, Object
from functions.core.resources.csvs import OWNER_LABEL
from functions.core.resources.releases import Released

NUDGE_ANNOTATION = "opmedic/nudge"


def change(path: str | Path, old: Any, new: Any) -> ValueChange:
    """An empty old value is an unset field, as a face reads it. None as the new one unsets it."""
    return ValueChange(_path(path), None if old in ("", [], {}) else old, new)


def expect(path: str | Path, *values: Any) -> Expectation:
    return Expectation(_path(path), values)


def edit(
    obj: Object,
    says: str,
    *changes: ValueChange,
    only_if: Sequence[Expectation] = (),
    loses: str = "",
    at_source: bool = True,
) -> FixStep:
    """`at_source` is False for a change that does not belong in Git or in a chart's values."""
    is_status = all(each.path[0] == "status" for each in changes)
    return FixStep(
        Verb.PATCH_STATUS if is_status else Verb.PATCH,
        says,
        Target.of(obj.ref),
        changes,
        tuple(only_if),
        loses=loses,
        source=source_of(obj) if at_source and not is_status else "",
        is_from_a_chart=_marks_of(obj).is_from_helm,
    )


def create(
    ref: AnyRef, says: str, like: Object | None = None, loses: str = "", **fields: Any
) -> FixStep:
    """`fields` are such as `spec`. If a tool manages `like`, the new object belongs there too."""
    names = {"name": ref.name, **({"namespace": ref.namespace} if ref.namespace else {})}
    manifest = {
        "apiVersion": ref.kind.api_version,
        "kind": ref.kind.name,
        "metadata": names | fields.pop("metadata", {}),
        **fields,
    }
    target, source = Target.of(_any(ref)), source_of(like) if like else ""
    return FixStep(Verb.CREATE, says, target, manifests=(manifest,), loses=loses, source=source)


def delete(
    obj: Object,
    says: str,
    *,
    only_if: Sequence[Expectation] = (),
    loses: str = "",
    at_source: bool = True,
) -> FixStep:
    """It does not wait for finalizers: `wait_until_gone` does."""
    source = source_of(obj) if at_source else ""
    return FixStep(
        Verb.DELETE, says, Target.of(obj.ref), expects=tuple(only_if), loses=loses, source=source
    )


def restart(workload: Object, says: str) -> FixStep:
    """As `kubectl rollout restart` does. To restart one pod, delete it."""
    return FixStep(Verb.RESTART, says, Target.of(workload.ref))


def nudge(obj: Object, says: str) -> FixStep:
    """Makes its controller look at it now, and does nothing else."""
    old = obj.annotations.get(NUDGE_ANNOTATION)
    count = int(str(old)) + 1 if str(old).isdecimal() else 1
    mark = change(("metadata", "annotations", NUDGE_ANNOTATION), old, str(count))
    return edit(obj, says, mark, at_source=False)


def remove_finalizers(obj: Object, says: str, *finalizers: str, loses: str) -> FixStep:
    left = [each for each in obj.finalizers if each not in finalizers]
    without = change("metadata.finalizers", obj.finalizers, left or None)
    is_deleted = expect("metadata.deletionTimestamp")
    return edit(obj, says, without, only_if=[is_deleted], loses=loses, at_source=False)


def wait_for(ref: AnyRef, says: str, *until: Expectation) -> FixStep:
    """Until an object of that name exists and meets these."""
    return FixStep(Verb.WAIT, says, Target.of(_any(ref)), expects=until)


def wait_until_gone(obj: Object, says: str) -> FixStep:
    """A new object of the same name does not count."""
    return FixStep(Verb.WAIT_GONE, says, Target.of(obj.ref))


def by_hand(says: str, *manifests: dict[str, Any]) -> FixStep:
    """For what opmedic never does, such as granting a permission. The fix is then only printed."""
    return FixStep(Verb.BY_HAND, says, manifests=manifests)


def source_of(obj: Object) -> str:
    """The tool that manages it. What a controller makes only inherits such marks."""
    if obj.owners or OWNER_LABEL in obj.labels:
        return ""
    marks = _marks_of(obj)
    if marks.flux_source:
        return f"Flux, through {marks.flux_source}"
    if marks.argo_application:
        return f"the Argo CD application {marks.argo_application}"
    if marks.is_from_helm:
        release = "/".join(filter(None, [marks.helm_namespace, marks.release]))
        return f"the Helm release {release}" if marks.release else "a Helm chart"
    return ""


def _marks_of(obj: Object) -> Released:
    return Released(obj.kind, json_of(obj))  # type: ignore[arg-type]


def _path(path: str | Path) -> Path:
    return tuple(path.split(".")) if isinstance(path, str) else path


def _any(ref: AnyRef) -> AnyRef:
    return ref.kind.ref(ref.namespace, ref.name)
