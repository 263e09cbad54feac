"""The gates between a finding and its repair, in order. docs/operating.md lists them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from functions.core.engine.opt_outs import exclusion, freeze, silence
from functions.core.engine.rule_set import RuleSet
from functions.core.model.errors import OpmedicError
from functions.core.model.face import timestamp
from functions.core.model.findings import Finding, Grace
from functions.core.model.objects import AnyRef
from functions.core.model.results import Outcome, Result
from functions.core.model.settings import Mode, Settings
from functions.core.model.view import TolerantView, View
from functions.core.records import grace
from functions.core.records.budgets import Payment
from functions.core.records.home import DEFAULT_NAMESPACE
from functions.core.records.ledger import Ledger
from functions.core.resources.cluster import NAMESPACE


@dataclass(frozen=True)
class Check:
    """The object that was checked, all that was found on it, and from what."""

    ref: AnyRef
    findings: Sequence[Finding]
    view: View
    now: datetime


@dataclass(frozen=True)
class Gates:
    """With no ledger, a state counts as new and a budget as full. A `preview` writes no record."""

    rules: RuleSet
    settings: Settings
    ledger: Ledger | None = None
    preview: bool = False

    def closed(self, finding: Finding, check: Check) -> Iterator[Result]:
        """Each gate that holds the repair back. A later one is asked only if the caller goes on.

        The finding has its whole chain.
        """
        opted_out = self.opted_out(finding, check.view, check.now)
        if opted_out and opted_out.outcome == Outcome.IGNORED:
            yield replace(opted_out, may_pass=self._may_pass(finding, check))
        if waiting := self._waiting(finding, check):
            yield waiting
        if opted_out and opted_out.outcome == Outcome.REPORTED:
            yield opted_out
        elif reason := self.why_only_reported(finding):
            yield Result(finding, Outcome.REPORTED, reason)
        elif too_soon := self._too_soon(finding, check):
            yield too_soon
        elif self.settings.dry_run or self.preview:
            # A real repair meets its budget as it pays, in one step that other replicas respect.
            if self.ledger and (spent := self.payment(self.ledger, finding, check.now).check()):
                yield spent
            yield Result(finding, Outcome.DRY_RUN, "this is a dry run")

    def traced(self, finding: Finding, view: View) -> Finding:
        """With the chain on which a repair's opt-out may be."""
        if not finding.repair:
            return finding
        return self.rules.completed(finding, view, only_its_chain=True)

    def opted_out(self, finding: Finding, view: View, now: datetime) -> Result | None:
        """For a finding with its whole chain: ignored if it is silenced, reported if only held."""
        if reason := exclusion(finding, self.settings):
            return Result(finding, Outcome.IGNORED, reason)
        would_write = not self.why_only_reported(finding)
        homes = self._homes() if would_write else []
        if mark := silence(finding, self.rules, view, now, also=homes):
            outcome = Outcome.IGNORED if mark.is_clear else Outcome.REPORTED
            return Result(finding, outcome, mark.reason)
        # Without a ledger nothing is written, so a namespace that cannot be read is no error.
        read = view.get if self.ledger else TolerantView(view).get
        if would_write and (reason := self.settings.frozen or freeze(map(read, homes), now)):
            return Result(finding, Outcome.REPORTED, reason)
        return None

    def _homes(self) -> list[AnyRef]:
        if self.settings.overrides_freeze:
            return []
        name = self.ledger.home.name(self.ledger.api) if self.ledger else self.settings.namespace
        return [NAMESPACE.ref("", name or DEFAULT_NAMESPACE)]

    def payment(
        self, ledger: Ledger, finding: Finding, now: datetime, any_version: bool = False
    ) -> Payment:
        return Payment(ledger, finding, self.settings.ceiling, now, any_version)

    def why_only_reported(self, finding: Finding) -> str:
        if not finding.repair:
            return "there is no safe repair"
        if self.rules.modes[finding.rule] != Mode.REPAIR:
            return f"the rule only reports, unless OPMEDIC_RULES has {finding.rule}=repair"
        consent = finding.repair.needs_consent_of
        if consent and self.rules.modes[consent] != Mode.REPAIR:
            return (
                "this may be on purpose, so it is only reported unless OPMEDIC_RULES has "
                f"{consent}=repair"
            )
        return ""

    def _too_soon(self, finding: Finding, check: Check) -> Result | None:
        due = finding.repair and finding.repair.not_before
        if not (due and check.now < due and self.ledger and self.settings.grace_seconds):
            return None
        reason = f"a repair before {timestamp(due)} would only bring the same fault back"
        return Result(finding, Outcome.WAITING, reason, look_again=(check.ref, due.timestamp()))

    def _may_pass(self, finding: Finding, check: Check) -> bool:
        """Only an Event depends on it, so what is ignored never fails over its record."""
        try:
            return not self.preview and bool(self._waiting(finding, check))
        except OpmedicError:
            return True

    def _waiting(self, finding: Finding, check: Check) -> Result | None:
        waits = finding.grace == Grace.BEFORE_REPORT or (
            finding.grace == Grace.BEFORE_REPAIR and not self.why_only_reported(finding)
        )
        if not waits or not self.settings.grace_seconds:
            return None
        since = check.now.timestamp()
        if self.ledger:
            try:
                seen = grace.first_seen(self.ledger, check.ref, check.findings, not self.preview)
            except OpmedicError as error:
                raise error.within("cannot save the first-seen time") from error
            since = seen[grace.state_of(finding)]
        due = since + self.settings.grace_seconds
        if check.now.timestamp() >= due:
            return None
        until = timestamp(datetime.fromtimestamp(math.ceil(due), UTC))
        reason = f"it may still pass by itself; the grace period ends at {until}"
        return Result(finding, Outcome.WAITING, reason, look_again=(check.ref, due))
