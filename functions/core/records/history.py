"""The record of one repair: what was found, what was written, and whether it helped."""

import secrets
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar, NotRequired, TypedDict

from functions.core.model.actions import Patch
from functions.core.model.face import json_of
from functions.core.model.fields import value_at
from functions.core.model.findings import Finding
from functions.core.model.fixes import ValueChange, path_words
from functions.core.model.objects import AnyRef, Object
from functions.core.model.recovery import Progress, Recovery, RecoveryState
from functions.core.model.results import Outcome, Result, Step, StepOutcome
from functions.core.model.view import View
from functions.core.records.outbox import (
    KEPT_SECONDS,
    OPEN_LABEL,
    FindingRecord,
    Name,
    UnixTime,
    clipped,
    key_under,
    lasts_under,
)
from functions.core.resources.pods import Pod

FIXED_BY_HAND = "fix"  # in place of a function, on the records of `opmedic fix`
MAX_REPAIRS = 1000  # for each function
MANAGED_FIELDS = ("metadata", "managedFields")  # large, and no value of the user's
RECOVERY_SECONDS = 600
FOLLOWED_SECONDS = 86400
_NO_RESULT = "opmedic was about to write, and has recorded no result: the write may have been made"


@dataclass(frozen=True)
class Identity(Name):
    uid: str


@dataclass(frozen=True)
class PodEnd:
    name: str
    phase: str
    reason: str
    exit_code: int | None
    node: str


class FieldChange(TypedDict):
    field: str
    old: NotRequired[Any]
    new: NotRequired[Any]


@dataclass(frozen=True, kw_only=True)
class Write(Name):
    """A `Step`, with the fields that a patch replaced."""

    verb: str
    subresource: str
    outcome: str
    reason: str
    uid: str = ""
    changes: list[FieldChange] = field(default_factory=list)

    @property
    def described(self) -> str:
        return f"{self.verb} {f'the {self.subresource} of ' if self.subresource else ''}{self}"


@dataclass(frozen=True, kw_only=True)
class RepairRecord(FindingRecord):
    TYPE: ClassVar[str] = "repair"

    id: str
    time: UnixTime
    function: str
    user: str  # who ran `opmedic repair` or `fix`; empty for a function
    outcome: str
    reason: str
    pods: list[PodEnd]  # those that it deleted
    steps: list[Write]
    target: Identity  # what is to recover
    event_on: Identity
    related: list[str]  # uids, whose events may show the recovery
    recovery: Progress
    recovery_says: str
    recovery_time: UnixTime  # when `recovery` last changed
    is_intent: bool = False  # written before the repair, and not yet replaced by its result

    @property
    def about(self) -> str:
        return " ".join([*key_under(self.summary.rule, self.summary), self.id])

    @property
    def _target(self) -> Name:
        return self.target

    def is_open(self, now: float) -> bool:
        return self.recovery == Progress.NOT_RECOVERED and self.is_followed(now)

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
        steps = map(asdict, self.steps)
        return [{k: v for k, v in step.items() if k not in ("uid", "changes")} for step in steps]

    def checked_by(self, recovery: Recovery, view: View, now: float) -> RecoveryState:
        target = recovery.kind.ref(self.target.namespace, self.target.name)
        verdict = recovery.check(target, view)
        is_late = verdict.progress == Progress.PENDING and self.is_overdue(now)
        return RecoveryState(Progress.NOT_RECOVERED, verdict.says) if is_late else verdict

    def is_overdue(self, now: float) -> bool:
        return now >= self.time + RECOVERY_SECONDS

    def is_followed(self, now: float) -> bool:
        is_awaited = self.recovery in (Progress.PENDING, Progress.NOT_RECOVERED)
        return is_awaited and now < self.time + FOLLOWED_SECONDS


def intent_of(finding: Finding, function: str, user: str) -> RepairRecord:
    """What the history shows if the process dies before it has a result."""
    steps = tuple(Step(action, StepOutcome.UNKNOWN) for action in finding.actions)
    result = Result(finding, Outcome.FAILED, _NO_RESULT, steps=steps)
    return replace(record_of(result, time.time(), function, user, follow=False), is_intent=True)


def record_of(result: Result, now: float, function: str, user: str, follow: bool) -> RepairRecord:
    finding = result.finding
    written = [step.action.object for step in result.steps]
    owners = [owner.uid for obj in written for owner in obj.owners]
    return RepairRecord(
        finding=clipped(finding.summary()),
        lasts_under=lasts_under(finding),
        id=result.intent or secrets.token_hex(8),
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


def _stored(ref: AnyRef) -> Identity:
    return Identity(**ref.summary(), uid=ref.uid)


def _end_of(pod: Pod) -> PodEnd:
    """No container's message: a program can put anything there, its environment included."""
    ended = [each for each in pod.init_containers + pod.containers if each.exit_code is not None]
    worst = max(ended, key=lambda each: each.exit_code != 0, default=None)
    reason = pod.status.reason or (worst.terminated.reason if worst else "")
    exit_code = worst.exit_code if worst else None
    return PodEnd(pod.name, pod.phase, clipped(reason), exit_code, pod.node_name)


def _with_changes(step: Step) -> Write:
    action = step.action
    changes = changes_of(action.object, action.changes) if isinstance(action, Patch) else []
    stored = list(map(as_stored, changes))
    return Write(**clipped(step.summary()), uid=action.object.uid, changes=stored)


def as_stored(change: ValueChange) -> FieldChange:
    name = path_words(change.path)
    if change.path == MANAGED_FIELDS:
        return {"field": name}
    return {"field": name, "old": change.old, "new": change.new}


def changes_of(
    obj: Object, patch: Mapping[str, Any], above: tuple[str, ...] = ()
) -> Iterator[ValueChange]:
    """Only the fields that the patch names, so nothing else of the object is stored."""
    for key, new in patch.items():
        path = (*above, key)
        if isinstance(new, Mapping) and new:
            yield from changes_of(obj, new, path)
        else:
            yield ValueChange(path, value_at(json_of(obj), path), new)
