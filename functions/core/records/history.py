"""The record of one repair: what was found, what was written, and whether it helped."""

import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from functions.core.model.actions import Patch
from functions.core.model.face import json_of
from functions.core.model.fields import value_at
from functions.core.model.objects import AnyRef, Object
from functions.core.model.recovery import Progress, Recovery, RecoveryState
from functions.core.model.results import Result, Step
from functions.core.model.view import View
from functions.core.records.outbox import OPEN_LABEL, FindingRecord, clipped, require
from functions.core.resources.pods import Pod

KEPT_SECONDS = 7 * 86400
MAX_REPAIRS = 1000  # for each function
RECOVERY_SECONDS = 600
FOLLOWED_SECONDS = 86400
_LATEST_TIME = 2**35
_REF = dict.fromkeys(("kind", "namespace", "name"), str)
_STEP = _REF | dict.fromkeys(("verb", "subresource", "outcome", "reason"), str)


@dataclass(frozen=True)
class RepairRecord(FindingRecord):
    TYPE: ClassVar[str] = "repair"

    id: str
    time: float
    function: str
    user: str  # who ran `opmedic repair`; empty for a function
    outcome: str
    reason: str
    pods: list  # type: ignore[type-arg]  # how the pods that it deleted had ended
    steps: list  # type: ignore[type-arg]
    target: dict  # type: ignore[type-arg]  # what is to recover
    event_on: dict  # type: ignore[type-arg]
    related: list  # type: ignore[type-arg]  # uids, whose events may show the recovery
    recovery: str
    recovery_says: str
    recovery_time: float  # when `recovery` last changed

    def __post_init__(self) -> None:
        super().__post_init__()
        for ref in (self.target, self.event_on):
            require(ref, _REF | {"uid": str})
        for pod in self.pods:
            require(pod, dict.fromkeys(("name", "phase", "reason", "node"), str))
        for step in self.steps:
            require(step, _STEP | {"changes": list})
            for change in step["changes"]:
                require(change, {"field": str})
        Progress(self.recovery)
        if not all(0 <= each < _LATEST_TIME for each in (self.time, self.recovery_time)):
            raise ValueError

    @property
    def about(self) -> str:
        return f"{super().about} {self.id}"

    @property
    def lifetime(self) -> int:
        return max(1, KEPT_SECONDS - self.seconds_taken)

    @property
    def seconds_taken(self) -> int:
        return round(self.recovery_time - self.time)

    @property
    def labels(self) -> dict[str, str]:
        return {OPEN_LABEL: "true"} if self.recovery == Progress.NOT_RECOVERED else {}

    def step_summaries(self) -> list[dict[str, Any]]:
        return [{key: step[key] for key in _STEP} for step in self.steps]

    def checked_by(self, recovery: Recovery, view: View, now: float) -> RecoveryState:
        target = recovery.kind.ref(self.target["namespace"], self.target["name"])
        verdict = recovery.check(target, view)
        is_late = verdict.progress == Progress.PENDING and self.is_overdue(now)
        return RecoveryState(Progress.NOT_RECOVERED, verdict.says) if is_late else verdict

    def is_overdue(self, now: float) -> bool:
        return now >= self.time + RECOVERY_SECONDS

    def is_followed(self, now: float) -> bool:
        is_awaited = self.recovery in (Progress.PENDING, Progress.NOT_RECOVERED)
        return is_awaited and now < self.time + FOLLOWED_SECONDS


def record_of(result: Result, now: float, function: str, user: str, follow: bool) -> RepairRecord:
    finding = result.finding
    written = [step.action.object for step in result.steps]
    owners = [owner.uid for obj in written for owner in obj.owners]
    return RepairRecord(
        finding=clipped(finding.summary()),
        outbox=[],
        id=secrets.token_hex(8),
        time=now,
        function=function,
        user=user,
        outcome=str(result.outcome),
        reason=clipped(result.reason),
        pods=[_end_of(obj) for obj in written if isinstance(obj, Pod)],
        steps=[_with_changes(step) for step in result.steps],
        target=_stored(finding.budget_target),
        event_on=_stored(finding.event_on),
        related=clipped(sorted({finding.budget_target.uid, *owners} - {""})),
        recovery=Progress.PENDING if follow else Progress.UNKNOWN,
        recovery_says="",
        recovery_time=now,
    )


def _stored(ref: AnyRef) -> dict[str, str]:
    return {**ref.summary(), "uid": ref.uid}


def _end_of(pod: Pod) -> dict[str, Any]:
    """No container's message: a program can put anything there, its environment included."""
    ended = [each for each in pod.init_containers + pod.containers if each.exit_code is not None]
    worst = max(ended, key=lambda each: each.exit_code != 0, default=None)
    return {
        "name": pod.name,
        "phase": pod.phase,
        "reason": clipped(pod.status.reason or (worst.terminated.reason if worst else "")),
        "exit_code": worst.exit_code if worst else None,
        "node": pod.node_name,
    }


def _with_changes(step: Step) -> dict[str, Any]:
    action = step.action
    changes = list(_changes(action.object, action.changes)) if isinstance(action, Patch) else []
    return {**clipped(step.summary()), "uid": action.object.uid, "changes": changes}


def _changes(
    obj: Object, patch: Mapping[str, Any], above: tuple[str, ...] = ()
) -> Iterator[dict[str, Any]]:
    """Only the fields that the patch names, so nothing else of the object is stored."""
    for key, new in patch.items():
        path = (*above, key)
        if isinstance(new, Mapping) and new:
            yield from _changes(obj, new, path)
        elif path == ("metadata", "managedFields"):  # large, and no value of the user's
            yield {"field": ".".join(path)}
        else:
            yield {"field": ".".join(path), "old": value_at(json_of(obj), path), "new": new}
