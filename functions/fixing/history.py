"""A fix in `opmedic history`. It is written before each step, so a run that dies leaves a trace."""

import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from functions.core.kube.api import Api
from functions.core.model.fixes import FixStep, Target, Verb
from functions.core.model.recovery import Progress
from functions.core.model.results import Outcome, StepOutcome
from functions.core.records.history import FIXED_BY_HAND, Identity, RepairRecord, Write, as_stored
from functions.core.records.home import Home
from functions.core.records.ledger import Ledger
from functions.core.records.outbox import clipped
from functions.fixing.course import Course

_SECONDS = 10


@dataclass(frozen=True)
class History:
    api: Api
    home: Home

    def note(
        self, course: Course, reason: str, recovery: Progress = Progress.UNKNOWN, says: str = ""
    ) -> None:
        finding = course.finding
        subject = Identity(finding["kind"], finding["namespace"], finding["name"], "")
        is_whole = course.done == len(course.steps)
        record = RepairRecord(
            finding=clipped(finding),
            id=course.id,
            time=datetime.fromisoformat(course.begun).timestamp(),
            function=FIXED_BY_HAND,
            user=self.home.user,
            outcome=Outcome.REPAIRED if is_whole else Outcome.FAILED,
            reason=clipped(reason),
            pods=[],
            steps=[
                _write(step, step.target, _outcome(place, course))
                for place, step in enumerate(course.steps)
                if step.writes and step.target
            ],
            target=subject,
            event_on=subject,
            related=[],
            recovery=recovery,
            recovery_says=clipped(says),
            recovery_time=time.time(),
        )
        record = replace(record, lasts_under=record.summary.lasting(subject))
        ledger = Ledger(self.api.within(_SECONDS), self.home, FIXED_BY_HAND)
        ledger.update(RepairRecord, record.about, lambda _: record, guess=True)
        if course.is_over:  # no function's sweep looks after these
            for lease in ledger.leases():
                ledger.remove_if_idle(lease, datetime.now(UTC))


def _outcome(place: int, course: Course) -> StepOutcome:
    if place < course.done:
        return StepOutcome.DONE
    return StepOutcome.UNKNOWN if place < course.tried else StepOutcome.NOT_TRIED


def _write(step: FixStep, target: Target, outcome: StepOutcome) -> Write:
    is_of_status = step.verb == Verb.PATCH_STATUS
    return Write(
        kind=target.kind,
        namespace=target.namespace,
        name=target.name,
        uid=target.uid,
        verb=Verb.PATCH if is_of_status else step.verb,
        subresource="status" if is_of_status else "",
        outcome=outcome,
        reason="",
        changes=clipped(list(map(as_stored, step.changes))),
    )
