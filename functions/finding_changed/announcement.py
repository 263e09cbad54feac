"""A record's latest announcement, with every text cut and made inert."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from functions.core.model.announcements import Announced
from functions.core.model.face import timestamp
from functions.core.model.recovery import Progress
from functions.core.model.results import StepOutcome
from functions.core.records.findings import OpenFinding, Phase
from functions.core.records.history import RECOVERY_SECONDS, RepairRecord
from functions.core.records.outbox import FindingRecord, FixSummary, Key
from functions.finding_changed.inert import inert, inert_command

_MAX_OPERATORS = 20
_MAX_LINKS = 6
_MAX_STEPS = 8


@dataclass(frozen=True, slots=True)
class Announcement:
    type: Announced
    outcome: str
    time: str
    rule: str
    lasts_under: str
    subject: str
    operators: tuple[str, ...]
    problem: str
    remedy: str  # only while it is still to be applied
    repair: str  # what opmedic wrote
    reason: str
    evidence: str
    chain: tuple[str, ...]
    # Like the remedy: `opmedic fix NAME`, its steps, and the same as kubectl commands.
    fix: str = ""
    fix_steps: tuple[str, ...] = ()
    fix_by_hand: tuple[str, ...] = ()
    fix_loses: str = ""


def announcement_of(record: FindingRecord) -> Announcement:
    finding, news = record.summary, record.latest
    assert news
    operators = [each.path for each in finding.affects] or finding.blocks
    is_current = isinstance(record, OpenFinding) and record.phase == Phase.OPEN
    steps = record.steps if isinstance(record, RepairRecord) else []
    done = "; ".join(each.described for each in steps if each.outcome == StepOutcome.DONE)
    fix = (is_current and finding.fix) or FixSummary(None, (), ())
    by_hand = tuple(map(inert_command, fix.kubectl))
    return Announcement(
        type=news.type,
        outcome=news.outcome,
        time=timestamp(datetime.fromtimestamp(news.time, UTC)) if news.time else "",
        rule=inert(finding.rule, 40),
        lasts_under=inert(str(record.lasts_under), 140),
        subject=inert(str(finding), 140),
        operators=tuple(inert(name, 80) for name in operators[:_MAX_OPERATORS]),
        problem=inert(finding.problem, 300),
        remedy=inert(finding.remedy, 600) if is_current else "",
        repair=inert(done, 300),
        reason=inert(news.reason, 300),
        evidence=inert(finding.evidence, 400),
        chain=tuple(inert(f"{link}: {link.says}", 240) for link in finding.chain[-_MAX_LINKS:]),
        fix=inert(fix.command or "", 200),
        fix_steps=tuple(inert(each, 240) for each in fix.steps[:_MAX_STEPS]),
        fix_loses=inert(" ".join(dict.fromkeys(fix.loses)), 600),
        fix_by_hand=by_hand if all(by_hand) and len(by_hand) <= _MAX_STEPS else (),
    )


class Incidents:
    """A pager has one incident for each finding, whichever records tell of it."""

    def __init__(self, records: Sequence[FindingRecord], cluster: str, salt: str) -> None:
        self._cluster, self._salt = cluster, salt
        self._by_key: dict[Key, list[FindingRecord]] = {}
        for record in sorted(records, key=_moment):
            self._by_key.setdefault(record.key, []).append(record)

    def changed_by(self, record: FindingRecord) -> list[str]:
        """The keys of those that its news opens or resolves."""
        same = self._by_key[record.key]
        if record is not [each for each in same if each.latest][-1]:
            return []  # later news has overtaken it
        return list(dict.fromkeys(self._key(each) for each in same if _may_have_paged(each)))

    def _key(self, record: FindingRecord) -> str:
        # An incident that 48a8bdd opened keeps its key.
        cluster = self._cluster or ("" if record.former_name else self._salt)
        parts = [cluster, record.summary.rule, str(record.told_under)]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _moment(record: FindingRecord) -> float:
    """A recovery ranks with its repair, so that it resolves nothing that has opened since."""
    if isinstance(record, RepairRecord):
        is_late = record.recovery == Progress.NOT_RECOVERED
        return record.recovery_time if is_late else record.time
    return record.since if isinstance(record, OpenFinding) else 0


def _may_have_paged(record: FindingRecord) -> bool:
    if not isinstance(record, RepairRecord):
        return True
    return record.recovery == Progress.NOT_RECOVERED or record.seconds_taken >= RECOVERY_SECONDS
