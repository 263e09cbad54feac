"""The sweeps behind `opmedic repair`."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace

from functions.cli.coverage import Coverage
from functions.cli.layout import order
from functions.cli.selection import Selection
from functions.core.api import Api
from functions.core.errors import Unavailable
from functions.core.executor import Executor
from functions.core.findings import Finding
from functions.core.ledger import Home
from functions.core.outcome import Outcome, Result
from functions.core.rule import Concern
from functions.core.settings import Settings
from functions.core.sweep import Sweep


@dataclass(frozen=True)
class Run:
    api: Api
    concerns: list[Concern]
    settings: Settings
    home: Home
    namespace: str
    selection: Selection
    coverage: Coverage

    def sweep(
        self,
        show_progress: Callable[[str], None],
        preview: bool = False,
        on_result: Callable[[Result], None] = lambda _: None,
        wanted: Callable[[Finding], bool] | None = None,
    ) -> list[Result]:
        """`on_result` is called by one thread at a time."""
        results: list[Result] = []
        turn = threading.Lock()

        def keep(result: Result) -> None:
            with turn:
                results.append(result)
                on_result(result)

        wanted = wanted or self.selection.wants
        for concern in self.concerns:
            executor = Executor(self.api, concern, self.settings, self.home, keep, preview, wanted)
            count = self.coverage.counter(concern, show_progress)
            try:
                Sweep(executor, self.coverage.on_error, self.namespace, count).run()
            except Unavailable as error:
                for scan in concern.scans:
                    self.coverage.on_error(scan, error)
        return sorted(results, key=lambda result: order(result.finding))

    def carry_out(self, plan: list[Result], show_progress: Callable[[str], None]) -> list[Result]:
        """Make the plan's repairs and no other, and start the clock for those that wait."""
        # In a dry run, so that a grace period that ended during the question brings no repair.
        clock_only = replace(self, settings=replace(self.settings, dry_run=True))
        due = [result.finding for result in plan if result.outcome == Outcome.DRY_RUN]
        waiting = [result.finding for result in plan if waits_for_repair(result)]
        return self._only(due, show_progress) + [
            Result(result.finding, Outcome.WAITING, "its grace period has ended; run this again")
            if result.outcome == Outcome.DRY_RUN
            else result
            for result in clock_only._only(waiting, show_progress)
        ]

    def _only(self, planned: list[Finding], show_progress: Callable[[str], None]) -> list[Result]:
        rules = {finding.rule for finding in planned}
        concerns = [each for each in self.concerns if rules & {rule.name for rule in each.rules}]
        shown = set(map(_as_shown, planned))
        results = replace(self, concerns=concerns).sweep(
            show_progress, wanted=lambda finding: _as_shown(finding) in shown
        )
        met = {_as_shown(result.finding) for result in results}
        return results + [
            Result(finding, Outcome.LOST_RACE, "it was not found again as the plan showed it")
            for finding in planned
            if _as_shown(finding) not in met
        ]


def waits_for_repair(result: Result) -> bool:
    return result.outcome == Outcome.WAITING and bool(result.finding.actions)


def _as_shown(finding: Finding) -> object:
    """Without resourceVersions: controllers touch these objects while a person reads."""
    writes = tuple((type(action), action.object.uid) for action in finding.actions)
    return finding.key, finding.subject.uid, finding.grace, finding.state, finding.remedy, writes
