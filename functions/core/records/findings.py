"""The record of a finding that is not repaired, and how it opens and closes."""

import enum
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from functions.core.model.announcements import Announced, Ending
from functions.core.model.findings import Grace
from functions.core.model.results import Outcome, Result, described
from functions.core.records.ledger import SKEW_SECONDS
from functions.core.records.outbox import (
    KEPT_SECONDS,
    OPEN_LABEL,
    FindingRecord,
    Message,
    UnixTime,
    clipped,
    key_under,
    lasts_under,
)

# A finding that is back within the first must stay away for the second before it closes again.
REMEMBERED_SECONDS = 3600
FADING_SECONDS = 900
# While its operator is not back, one that is no longer seen stays open, and then fading, this long.
UNSEEN_SECONDS, ABANDONED_SECONDS = 600, 86400
# The time that a process with the finding's own settings has, to show that it still runs.
OBJECTION_SECONDS = 300
_MAX_NAMESPACES = 1000
Announce = Callable[[Announced, str, str], Message]  # from a type, an outcome and a reason


class Phase(enum.StrEnum):
    SEEN = "seen"  # not yet for as long as the grace period
    OPEN = "open"
    FADING = "fading"  # not seen now, but it has come back before or its operator is still down
    CLOSED = "closed"


@dataclass(frozen=True, kw_only=True)
class OpenFinding(FindingRecord):
    TYPE: ClassVar[str] = "finding"

    outcome: str
    reason: str
    phase: Phase
    since: UnixTime  # when the phase began
    came_back: bool
    is_announced: bool  # as opened, and not yet as closed
    checked: dict[str, str] = field(default_factory=dict)  # as in Result
    settings: str = ""  # a digest of those under which it was last seen
    unseen_since: UnixTime = 0
    doubted_since: UnixTime = 0  # when a process with other settings first wanted to close it
    # All that it has touched while open, so that whoever heard of it hears of its end.
    namespaces: list[str] = field(default_factory=list)
    # When a dry run first held its repair back, and the writes that it last held back.
    dry_run_time: UnixTime = 0
    dry_run_steps: list[str] = field(default_factory=list)

    @property
    def about(self) -> str:
        return " ".join(key_under(self.summary.rule, self.told_under))

    @property
    def lifetime(self) -> int:
        return KEPT_SECONDS if self.phase == Phase.CLOSED else 0

    @property
    def labels(self) -> dict[str, str]:
        return {OPEN_LABEL: "true"} if self.phase == Phase.OPEN else {}

    def is_open(self, now: float) -> bool:
        return self.phase in (Phase.OPEN, Phase.FADING)

    def as_of(self, now: int) -> Self:
        times = ("since", "unseen_since", "doubted_since")
        ahead = {each: float(now) for each in times if getattr(self, each) > now + SKEW_SECONDS}
        return replace(self, **ahead) if ahead else self  # type: ignore[arg-type]

    def upgraded(self) -> Self:
        record = super().upgraded()
        if record.latest or not record.is_announced:
            return record
        # Told before the upgrade. At time 0 it is news only to a URL that is added later.
        id_ = str(uuid.uuid5(uuid.NAMESPACE_OID, record.about))
        return replace(record, latest=Message(id_, Announced.OPENED, 0, self.outcome, self.reason))


@dataclass(frozen=True)
class Aftermath:
    """What there is where a finding was."""

    says: str
    is_back: bool = True  # all that the finding had stopped
    has_successor: bool = False  # another fault is found there


def is_unrepaired(result: Result) -> bool:
    """Whether opmedic will not, or could not, repair it."""
    if result.outcome == Outcome.LOST_RACE:
        return result.gave_up
    return result.outcome not in (Outcome.REPAIRED, Outcome.IGNORED, Outcome.WAITING)


def found(
    old: OpenFinding | None,
    result: Result,
    now: float,
    grace_seconds: float,
    settings: str,
    announce: Announce,
) -> OpenFinding:
    record = OpenFinding(
        finding=clipped(result.finding.summary()),
        lasts_under=lasts_under(result.finding),
        outcome=str(result.outcome),
        reason=clipped(result.reason),
        checked=result.checked.summary() if result.checked else {},
        settings=settings,
        phase=Phase.SEEN,
        since=now,
        came_back=bool(old and now < old.since + REMEMBERED_SECONDS),
        is_announced=False,
    )
    if old:
        record = replace(record, outbox=old.outbox, latest=old.latest, former_name=old.former_name)
    if old and old.phase != Phase.CLOSED:
        record = replace(
            record,
            phase=old.phase,
            since=old.since,
            came_back=old.came_back,
            is_announced=old.is_announced,
        )
    record = _with_its_past(record, old if old and old.phase != Phase.CLOSED else None, result, now)
    wait = grace_seconds if _may_still_pass(result) else 0
    if record.phase == Phase.FADING or (record.phase == Phase.SEEN and now >= record.since + wait):
        record = replace(record, phase=Phase.OPEN, since=now)
    if record.phase == Phase.OPEN and not record.is_announced:
        opened = announce(Announced.OPENED, record.outcome, record.reason)
        record = replace(record.announcing(opened), is_announced=True)
    return record


def _with_its_past(
    record: OpenFinding, old: OpenFinding | None, result: Result, now: float
) -> OpenFinding:
    finding, past = result.finding, old or record
    touched = {ref.namespace for ref in (finding.subject.ref, *finding.affects)} - {""}
    time, steps = past.dry_run_time, past.dry_run_steps
    if result.outcome == Outcome.DRY_RUN:
        time, steps = time or now, clipped([described(each) for each in finding.actions])
    namespaces = sorted(touched.union(past.namespaces))[:_MAX_NAMESPACES]
    return replace(record, namespaces=namespaces, dry_run_time=time, dry_run_steps=steps)


def _may_still_pass(result: Result) -> bool:
    """The gates delay neither a failure, nor the report of a state that a repair waits out."""
    return result.outcome in (Outcome.FAILED, Outcome.LOST_RACE) or (
        result.outcome == Outcome.REPORTED and result.finding.grace == Grace.BEFORE_REPAIR
    )


def unseen(
    old: OpenFinding, now: float, aftermath: Aftermath, announce: Announce
) -> OpenFinding | None:
    if not aftermath.is_back and old.phase != Phase.SEEN:
        waiting = replace(old, unseen_since=old.unseen_since or now)
        seconds = now - waiting.unseen_since
        if seconds >= ABANDONED_SECONDS and not aftermath.has_successor:
            return closed(old, now, announce(Announced.CLOSED, Ending.UNKNOWN, aftermath.says))
        if old.phase == Phase.OPEN and (aftermath.has_successor or seconds >= UNSEEN_SECONDS):
            return replace(waiting, phase=Phase.FADING, since=now)
        return waiting
    if old.came_back and old.phase == Phase.OPEN:
        return replace(old, phase=Phase.FADING, since=now)
    if old.came_back and old.phase == Phase.FADING and now < old.since + FADING_SECONDS:
        return old
    return closed(old, now, announce(Announced.CLOSED, Ending.GONE, aftermath.says))


def closed(old: OpenFinding, now: float, message: Message | None) -> OpenFinding | None:
    """With no message if it was repaired, since the repair's record tells the rest."""
    if old.phase == Phase.CLOSED:
        return old
    if old.phase == Phase.SEEN and not (old.latest or old.came_back):
        return None
    record = replace(old, phase=Phase.CLOSED, since=now, is_announced=False)
    if not old.is_announced:
        return record
    return record.announcing(message) if message else replace(record, latest=None)


def under_other_settings(
    old: OpenFinding, now: float, ended: OpenFinding | None
) -> OpenFinding | None:
    """They may hide the finding. They count once nothing with the old ones has seen it for a while.

    So a run from a laptop closes nothing, while a change of the installed settings does.
    """
    doubted = old.doubted_since or now
    return ended if now >= doubted + OBJECTION_SECONDS else replace(old, doubted_since=doubted)
