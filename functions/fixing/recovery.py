"""Waiting, after the last step, until the operators are healthy or something else blocks them."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from functions.core.model.errors import Unavailable
from functions.core.model.operators import OperatorState, State
from functions.diagnosis.assessment import Assessment
from functions.diagnosis.coverage import ShowProgress
from functions.diagnosis.report import Report
from functions.diagnosis.watching import Sightings, looks, what_is_not_healthy

# How long a state must last, in seconds, before it is believed. A pod that is about to run out of
# memory again is Ready for a moment. And on its way back, an operator shows faults that pass.
HEALTHY_FOR, NEXT_FAULT_FOR, BLOCKED_FOR = 5.0, 20.0, 90.0


@dataclass(frozen=True)
class Recovered:
    report: Report  # the last look
    seconds: float  # until it was first seen so
    is_gone: bool  # the finding that was fixed
    is_proved: bool  # all that it takes to tell could be read

    @property
    def is_well(self) -> bool:
        states = {each.state for each in self.report.operators}
        is_clear = not self.report.assessments and self.is_proved
        return is_clear and states <= {State.HEALTHY, State.WAITING}


def identity(finding: Mapping[str, Any]) -> tuple[str, ...]:
    """From its summary."""
    return tuple(finding[key] for key in ("rule", "code", "kind", "namespace", "name"))


def wait_for_health(
    look: Callable[[], Report],
    fixed: Mapping[str, Any],
    older: set[tuple[str, ...]],
    seconds: float,
    show: ShowProgress,
) -> Recovered:
    """`older` are the findings that were there before, which are not waited out."""
    begun, sightings = time.monotonic(), Sightings()
    for is_last in looks(seconds):
        try:
            report = look()
        except Unavailable:
            if is_last:
                raise
            continue
        found = {identity(each.finding.summary()): each for each in report.assessments}
        blocked = {ref for each in report.assessments for ref in each.affected}
        free = [each for each in report.operators if each.ref not in blocked]
        wanted: dict[object, float] = {
            "the fault is gone": HEALTHY_FOR,
            **{key: 0 if key in older else _patience_with(each) for key, each in found.items()},
            **{(each.ref, each.state): _patience_for(each) for each in free},
        }
        is_gone = identity(fixed) not in found
        lasted = sightings.note(list(wanted) if is_gone else [])
        is_settled = is_gone and all(lasted[each] >= wanted[each] for each in wanted)
        taken = time.monotonic() - begun - min(lasted.values(), default=0)
        if is_settled or is_last:
            is_proved = not report.coverage.has_errors
            return Recovered(report, taken, is_gone, is_proved)
        show(f"Waiting: {what_is_not_healthy(report) or 'checking that it stays healthy'}")
    raise AssertionError("the last look returns")


def _patience_with(other: Assessment) -> float:
    return NEXT_FAULT_FOR if other.finding.fix or other.is_repairable else BLOCKED_FOR


def _patience_for(operator: OperatorState) -> float:
    patience = {State.HEALTHY: HEALTHY_FOR, State.WAITING: HEALTHY_FOR, State.UNKNOWN: BLOCKED_FOR}
    return patience.get(operator.state, float("inf"))
