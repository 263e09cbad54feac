"""The sweeps behind `opmedic repair`."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from functions.core.engine.gates import Gates
from functions.core.engine.work import Work
from functions.core.kube.api import Api
from functions.core.model.errors import Forbidden, Unavailable
from functions.core.model.findings import Finding
from functions.core.model.function import Function
from functions.core.model.results import Outcome, Result
from functions.core.model.settings import Settings
from functions.core.records.history import RepairRecord
from functions.core.records.home import Home
from functions.core.records.ledger import Ledger
from functions.diagnosis.coverage import Coverage
from functions.diagnosis.wording import order
from functions.registry import RULES, load_rules
from functions.repairing.journals import Journals
from functions.repairing.selection import Selection
from functions.repairing.terms import Terms

# Of the CronJob's 300 s, with room left for the start and for the announcements.
RESUME_SECONDS = 200


@dataclass(frozen=True)
class Run:
    api: Api
    functions: list[Function]
    settings: Settings
    home: Home
    namespace: str
    selection: Selection
    coverage: Coverage
    terms: Terms
    journals: Journals
    resume: bool = False

    def home_name(self) -> str:
        try:
            return self.home.name(self.api)
        except Forbidden as error:
            task = "cannot tell which namespace holds the budgets, so set OPMEDIC_NAMESPACE"
            raise error.within(task) from error

    def under_the_brakes_of_now(self) -> "Run":
        terms = self.terms.read_again(self.api)
        return replace(self, terms=terms, settings=terms.installation.restrain(self.settings))

    def sweep(
        self,
        show_progress: Callable[[str], None],
        preview: bool = False,
        on_result: Callable[[Result], None] = lambda _: None,
        wanted: Callable[[Finding], bool] | None = None,
    ) -> list[Result]:
        """`on_result` is called by one thread at a time."""
        results: list[Result] = []
        deadline = time.monotonic() + (RESUME_SECONDS if self.resume else math.inf)
        for place, function in enumerate(self.functions):
            # An equal share of what is left, so that a long sweep starves no other.
            api = self.api.within((deadline - time.monotonic()) / (len(self.functions) - place))
            api = api.noting_in(self.coverage.gaps)
            results += self._sweep_of(function, api, show_progress, preview, on_result, wanted)
            if not results:  # else what was done must still be shown
                api.gaps.require_login()
        return sorted(results, key=lambda result: order(result.finding))

    def _sweep_of(
        self,
        function: Function,
        api: Api,
        show_progress: Callable[[str], None],
        preview: bool,
        on_result: Callable[[Result], None],
        wanted: Callable[[Finding], bool] | None,
    ) -> list[Result]:
        results: list[Result] = []
        turn, rules = threading.Lock(), load_rules(self.settings, [function])
        journal = self.journals.of(function, rules)

        def keep(result: Result, record: RepairRecord | None) -> None:
            if record:
                self.journals.repairs.append((result, record, journal))
            with turn:
                results.append(result)
                on_result(result)

        gates = Gates(rules, self.settings, preview=preview)
        ledger = Ledger(api, self.home, function.target)
        work = Work(gates, ledger, journal, keep, wanted or self.selection.wants)
        keeps = keeps_findings(self.settings, self.resume) and not wanted
        try:
            work.sweep(self.coverage.counter(rules, show_progress), self.namespace, keeps)
        except Unavailable as error:
            for scan in rules.scans:
                api.gaps.note_failure(scan, error)
        return results

    def carry_out(self, plan: list[Result], show_progress: Callable[[str], None]) -> list[Result]:
        """Make the plan's repairs and no other, and start the clock for those that wait."""
        # In a dry run, so that a grace period that ended during the question brings no repair.
        clock_only = replace(self, settings=replace(self.settings, dry_run=True))
        due = [result.finding for result in plan if result.outcome == Outcome.DRY_RUN]
        waiting = [result.finding for result in plan if waits_for_repair(result)]
        return self.repair_only(due, show_progress) + [
            Result(result.finding, Outcome.WAITING, "its grace period has ended; run this again")
            if result.outcome == Outcome.DRY_RUN
            else result
            for result in clock_only.repair_only(waiting, show_progress)
        ]

    def repair_only(
        self, planned: list[Finding], show_progress: Callable[[str], None]
    ) -> list[Result]:
        concerned = {RULES[finding.rule].function for finding in planned}
        functions = [function for function in self.functions if function in concerned]
        shown = set(map(_as_shown, planned))
        results = replace(self, functions=functions).sweep(
            show_progress, wanted=lambda finding: _as_shown(finding) in shown
        )
        met = {_as_shown(result.finding) for result in results}
        return results + [
            Result(
                finding,
                Outcome.LOST_RACE,
                "the finding is gone, or differs from what the plan showed",
            )
            for finding in planned
            if _as_shown(finding) not in met
        ]


def keeps_findings(settings: Settings, resume: bool) -> bool:
    """Not for a run by hand, whose settings may hide a finding that the functions see."""
    return resume or bool(settings.sink)


def waits_for_repair(result: Result) -> bool:
    return result.outcome == Outcome.WAITING and bool(result.finding.actions)


def _as_shown(finding: Finding) -> object:
    """Without resourceVersions: controllers touch these objects while a person reads."""
    writes = tuple((type(action), action.object.uid) for action in finding.actions)
    return (
        finding.key,
        finding.subject.uid,
        finding.grace,
        finding.fingerprint,
        finding.remedy,
        writes,
    )
