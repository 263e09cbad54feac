"""Waiting, after the last step, until the operators are healthy or something else blocks them."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from functions.core.model.errors import Unavailable
from functions.core.model.objects import AnyRef
from functions.core.model.operators import OperatorState, State
from functions.core.resources.workloads import WORKLOAD_KINDS
from functions.diagnosis.assessment import Assessment
from functions.diagnosis.coverage import ShowProgress
from functions.diagnosis.focus import Focus
from functions.diagnosis.report import Report
from functions.diagnosis.watching import Sightings, looks, what_is_not_healthy
from functions.diagnosis.where import Where
from functions.diagnosis.wording import some_of
from functions.fixing.course import Course

# How long a state must last, in seconds, before it is believed. A pod that is about to run out of
# memory again is Ready for a moment. And on its way back, an operator shows faults that pass.
HEALTHY_FOR, NEXT_FAULT_FOR, BLOCKED_FOR = 5.0, 20.0, 90.0


@dataclass(frozen=True)
class Recovered:
    report: Report  # the last look
    seconds: float  # until it was first seen so
    is_gone: bool  # the fault that was fixed, also from any new pod

    @property
    def operators_back(self) -> set[AnyRef]:
        """One that waits on purpose, as for an approval, is no longer stuck."""
        return {e.ref for e in self.report.operators if e.state in (State.HEALTHY, State.WAITING)}

    @property
    def operators_down(self) -> set[AnyRef]:
        return {each.ref for each in self.report.operators} - self.operators_back

    @property
    def is_well(self) -> bool:
        report = self.report
        return not (report.assessments or self.operators_down or report.coverage.has_errors)

    @property
    def verdict(self) -> str:
        took = f"{self.seconds:.0f} s"
        healthy = [each.ref.name for each in self.report.operators if each.state == State.HEALTHY]
        if self.is_well and healthy:
            return f"{some_of(healthy)} {'are' if healthy[1:] else 'is'} healthy again ({took})."
        if self.is_well:
            return f"The fault is gone ({took})."
        state = what_is_not_healthy(self.report).rstrip(".") or "not all of it could be read"
        return f"That fault is gone, but {state}." if self.is_gone else f"After {took}, {state}."

    @property
    def details(self) -> list[str]:
        if self.is_well:
            return [f"{waits}."] if (waits := what_is_not_healthy(self.report)) else []
        findings = (each.finding for each in self.report.ranked)
        return [f"Blocked now by {f.rule} on {f.subject.ref}: {f.evidence}" for f in findings]


def identity(finding: Mapping[str, Any]) -> tuple[str, ...]:
    """From its summary."""
    return tuple(finding[key] for key in ("rule", "code", "kind", "namespace", "name"))


def wait_for_health(
    course: Course,
    where: Where,
    inspect: Callable[[Where, Focus], Report],
    older: Sequence[Assessment],
    seconds: float,
    show: ShowProgress,
) -> Recovered:
    """The `older` findings were there before the fix, so they are not waited out."""
    begun, sightings, fixed = time.monotonic(), Sightings(), identity(course.finding)
    known = {identity(each.finding.summary()) for each in older}
    for is_last in looks(seconds):
        try:
            report = _look(course, where, inspect)
        except Unavailable:
            if is_last:
                raise
            continue
        found = {identity(each.finding.summary()): each for each in report.assessments}
        blocked = {ref for each in report.assessments for ref in each.affected}
        free = [each for each in report.operators if each.ref not in blocked]
        wanted: dict[object, float] = {
            "the finding is gone": HEALTHY_FOR,
            **{key: 0 if key in known else _patience_with(each) for key, each in found.items()},
            **{(each.ref, each.state): _patience_for(each) for each in free},
        }
        lasted = sightings.note([] if fixed in found else list(wanted))
        is_settled = bool(lasted) and all(lasted[each] >= wanted[each] for each in wanted)
        if is_settled or is_last:
            taken = time.monotonic() - begun - min(lasted.values(), default=0)
            return Recovered(report, taken, all(key[:2] != fixed[:2] for key in found))
        show(f"Waiting: {what_is_not_healthy(report) or 'checking that it stays healthy'}")
    raise AssertionError("the last look returns")


def _look(course: Course, where: Where, inspect: Callable[[Where, Focus], Report]) -> Report:
    """It reads one namespace where that is enough, since it is asked again and again."""
    operators = course.operator_refs
    homes = {course.subject.namespace, *(each.namespace for each in operators)}
    where = replace(where, namespace=homes.pop() if len(homes) == 1 else "")
    declared = frozenset(each for each in operators if each.kind in WORKLOAD_KINDS)
    report = inspect(where, Focus(where.namespace, operators, declared=declared))
    if operators:
        return report
    own = identity(course.finding)
    same = [each for each in report.assessments if identity(each.finding.summary()) == own]
    return replace(report, operators=[], assessments=same)


def _patience_with(other: Assessment) -> float:
    return NEXT_FAULT_FOR if other.finding.fix or other.is_repairable else BLOCKED_FOR


def _patience_for(operator: OperatorState) -> float:
    patience = {State.HEALTHY: HEALTHY_FOR, State.WAITING: HEALTHY_FOR, State.UNKNOWN: BLOCKED_FOR}
    return patience.get(operator.state, float("inf"))
