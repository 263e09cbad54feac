"""Checks whether a repair has helped, and records and announces the answer."""

import contextlib
import time
from dataclasses import dataclass, replace

from functions.core.engine.rule_set import RuleSet
from functions.core.kube.api import Api
from functions.core.model.announcements import Announced
from functions.core.model.errors import OpmedicError
from functions.core.model.recovery import Progress, Recovery, RecoveryState
from functions.core.model.settings import Settings
from functions.core.model.view import View
from functions.core.records.findings import OpenFinding
from functions.core.records.history import RepairRecord
from functions.core.records.home import Home
from functions.core.records.ledger import Ledger, readable
from functions.core.records.outbox import OPEN_LABEL, clipped
from functions.core.reporting.announcer import Announcer
from functions.core.reporting.events import leave_recovery_event
from functions.core.reporting.log import Logger
from functions.core.resources.cluster import NAMESPACE

_BLOCKERS_NAMED = 3


@dataclass(frozen=True)
class FollowUp:
    rules: RuleSet
    settings: Settings
    home: Home
    announcer: Announcer
    log: Logger

    def recovery_of(self, rule: str) -> Recovery | None:
        return self.rules.rules[rule].recovery if rule in self.rules.rules else None

    def verdict(self, record: RepairRecord, view: View) -> RecoveryState:
        if not (recovery := self.recovery_of(record.summary.rule)):
            return RecoveryState(Progress.UNKNOWN, "its rule has no check for recovery")
        return record.checked_by(recovery, view, time.time())

    def note(
        self, ledger: Ledger, record: RepairRecord, verdict: RecoveryState
    ) -> RepairRecord | None:
        """Returns the record as it then is. Of several replicas, one tells of a change."""
        now, progress, says = time.time(), verdict.progress, verdict.says
        if progress in (record.recovery, Progress.PENDING, Progress.UNKNOWN):
            return record
        is_late = progress == Progress.NOT_RECOVERED
        says = clipped(self.with_blockers(ledger.api, record, says) if is_late else says)
        type_ = Announced.NOT_RECOVERED if is_late else Announced.CLOSED
        message = self.announcer.message(type_, progress, says)

        def change(old: RepairRecord | None) -> RepairRecord | None:
            if not old or not old.is_followed(now) or old.recovery == progress:
                return old
            changed = replace(old, recovery=progress, recovery_says=says, recovery_time=now)
            return changed.announcing(message)

        stored = self.announcer.update(ledger, RepairRecord, record.about, change, guess=True)
        if stored and stored.latest == message:
            self._tell(ledger, stored)
        return stored

    def with_blockers(self, api: Api, record: RepairRecord, says: str) -> str:
        """Adds any function's open findings that touch the repair's target or its operators."""
        findings = []
        with contextlib.suppress(OpmedicError):  # the check's own words will have to do
            leases = self.home.having(api, {OPEN_LABEL: "true"})
            findings = [each.summary for each in readable(OpenFinding, leases)]
        own = {record.target.plain, *record.summary.affects}
        causes = [
            f"{each.rule} on {each.kind} {each.name}: {each.evidence}"
            for each in findings
            if own.intersection(each.names)
        ]
        return "; ".join([says, *causes[:_BLOCKERS_NAMED]])

    def _tell(self, ledger: Ledger, record: RepairRecord) -> None:
        rule = record.summary.rule
        self.log(
            "warning" if record.recovery == Progress.NOT_RECOVERED else "info",
            f"{rule}: {record.recovery}",
            recovery=record.recovery,
            reason=record.recovery_says,
            **{key: record.finding[key] for key in ("rule", "kind", "namespace", "name")},
        )
        if record.recovery != Progress.REMOVED and (recovery := self.recovery_of(rule)):
            on = record.event_on
            kind = NAMESPACE if on.kind == NAMESPACE.name else recovery.kind
            about = kind.ref(on.namespace, on.name, on.uid)
            leave_recovery_event(ledger.api, record, about, self.settings, self.home)
