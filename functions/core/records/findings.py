"""The record of a finding that is not repaired, and how it opens and closes."""

import enum
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from functions.core.model.announcements import Announced
from functions.core.model.findings import Grace
from functions.core.model.results import Outcome, Result
from functions.core.records.ledger import SKEW_SECONDS
from functions.core.records.outbox import OPEN_LABEL, FindingRecord, Message, clipped

# A finding that is back within the first must stay away for the second before it closes again.
REMEMBERED_SECONDS = 3600
FADING_SECONDS = 900
_UNSENT_SECONDS = 86400
# From a type, an outcome and a reason. None where nobody would get it.
Announce = Callable[[Announced, str, str], Message] | None


class Phase(enum.StrEnum):
    SEEN = "seen"  # not yet for as long as the grace period
    OPEN = "open"
    FADING = "fading"  # gone, but it has come back before
    CLOSED = "closed"


@dataclass(frozen=True)
class OpenFinding(FindingRecord):
    TYPE: ClassVar[str] = "finding"

    outcome: str
    reason: str
    phase: str
    since: float  # when the phase began, in Unix time
    came_back: bool
    is_announced: bool  # as opened, and not yet as closed
    checked: dict = field(default_factory=dict)  # type: ignore[type-arg]  # as in Result

    @property
    def lifetime(self) -> int:
        if self.phase != Phase.CLOSED:
            return 0
        return _UNSENT_SECONDS if self.outbox else REMEMBERED_SECONDS

    @property
    def labels(self) -> dict[str, str]:
        return {OPEN_LABEL: "true"} if self.phase == Phase.OPEN else {}

    def as_of(self, now: int) -> Self:
        return replace(self, since=float(now)) if self.since > now + SKEW_SECONDS else self


def is_unrepaired(result: Result) -> bool:
    """Whether opmedic will not, or could not, repair it."""
    if result.outcome == Outcome.LOST_RACE:
        return result.gave_up
    return result.outcome not in (Outcome.REPAIRED, Outcome.IGNORED, Outcome.WAITING)


def found(
    old: OpenFinding | None, result: Result, now: float, grace_seconds: float, announce: Announce
) -> OpenFinding:
    news = clipped(
        {"finding": result.finding.summary(), "outcome": result.outcome, "reason": result.reason}
    )
    news["checked"] = result.checked.summary() if result.checked else {}
    if not old or old.phase == Phase.CLOSED:
        record = OpenFinding(
            **news,
            outbox=old.outbox if old else [],
            phase=Phase.SEEN,
            since=now,
            came_back=bool(old),
            is_announced=False,
        )
    else:
        record = replace(old, **news)
    wait = grace_seconds if _may_still_pass(result) else 0
    if record.phase == Phase.FADING or (record.phase == Phase.SEEN and now >= record.since + wait):
        record = replace(record, phase=Phase.OPEN, since=now)
    if record.phase == Phase.OPEN and announce and not record.is_announced:
        opened = announce(Announced.OPENED, record.outcome, record.reason)
        record = replace(record.announcing(opened), is_announced=True)
    return record


def _may_still_pass(result: Result) -> bool:
    """The gates delay neither a failure, nor the report of a state that a repair waits out."""
    return result.outcome in (Outcome.FAILED, Outcome.LOST_RACE) or (
        result.outcome == Outcome.REPORTED and result.finding.grace == Grace.BEFORE_REPAIR
    )


def gone(old: OpenFinding, now: float, announce: Announce, reason: str) -> OpenFinding | None:
    if old.came_back and old.phase == Phase.OPEN:
        return replace(old, phase=Phase.FADING, since=now)
    if old.phase == Phase.FADING and now < old.since + FADING_SECONDS:
        return old
    return closed(old, now, announce, "gone", reason)


def closed(
    old: OpenFinding, now: float, announce: Announce, outcome: str = "", reason: str = ""
) -> OpenFinding | None:
    if old.phase == Phase.CLOSED:
        return old
    if old.phase == Phase.SEEN and not old.came_back:
        return None
    record = replace(old, phase=Phase.CLOSED, since=now, is_announced=False)
    if old.is_announced and announce:
        return record.announcing(announce(Announced.CLOSED, outcome, reason))
    return record
