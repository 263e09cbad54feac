"""One function at work: an event or a tick in, repairs and errors out."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from prometheus_client import CollectorRegistry

from functions.core.engine.gates import Gates
from functions.core.engine.journal import Journal
from functions.core.engine.rule_set import RuleSet
from functions.core.engine.sweep import REQUESTS_PER_SECOND
from functions.core.engine.triggers import Triggers
from functions.core.engine.work import Work
from functions.core.hosts.bursts import Bursts
from functions.core.kube.api import Api, Pacer
from functions.core.kube.connection import Connection
from functions.core.kube.live import CachedView
from functions.core.model.announcements import Deliver
from functions.core.model.errors import OpmedicError, OutOfTime
from functions.core.model.findings import Finding
from functions.core.model.function import Change, Function
from functions.core.model.objects import AnyRef, Object
from functions.core.model.operators import OperatorState
from functions.core.model.results import Outcome, Result
from functions.core.model.settings import Settings
from functions.core.records.home import Home
from functions.core.records.ledger import Ledger
from functions.core.reporting.telemetry import Telemetry

# (in all, for one request), within the Triggers' delivery timeouts.
EVENT_SECONDS = (10, 5)
SWEEP_SECONDS = (25, 12)
_CLOSING_SECONDS = 10
_MOST_SKIPS_NAMED = 20


@dataclass
class RunReport:
    repairs: list[Finding] = field(default_factory=list)
    errors: list[OpmedicError] = field(default_factory=list)
    look_again: list[tuple[AnyRef, float]] = field(default_factory=list)  # as in Result
    affected: set[AnyRef] = field(default_factory=set)  # by what was not repaired
    used_api: bool = False  # by an event; one that its payload rules out does not


class FunctionService:
    """Several may share a connection and a registry. `listener` is as in a Journal.

    `settings_now` is asked before each piece of work, where brakes can change meanwhile.
    """

    def __init__(
        self,
        function: Function,
        rules: RuleSet,
        settings: Settings,
        connection: Connection | None = None,
        registry: CollectorRegistry | None = None,
        listener: Deliver | None = None,
        settings_now: Callable[[], Settings] | None = None,
        home: Home | None = None,
    ) -> None:
        self.target = function.target
        self.triggers = Triggers(function, rules)
        self.telemetry = Telemetry(function.target, rules.rules, registry)
        self._rules = rules
        self._settings_now = settings_now or (lambda: settings)
        self._connection = connection or Connection()
        self._home = home or Home(settings)
        self._bursts = Bursts()
        self._sweeping = threading.Lock()
        self._is_stopping = False
        self._journal = Journal(
            self.target, rules, settings, self._connection, self._home, self.telemetry.log, listener
        )
        if rules.rules:
            self.telemetry.show_open(self._journal.open_now)

    def stop_sweeping(self) -> None:
        """A sweep under way finishes the checks in hand, and saves its place for the next."""
        self._is_stopping = True

    def close(self) -> None:
        """Wait for the work in hand. The caller has stopped giving it more."""
        with self._sweeping:
            self._journal.announcer.wait(_CLOSING_SECONDS)

    def on_change(self, change: Change[Object]) -> RunReport:
        report, api = RunReport(), Api(self._connection, *EVENT_SECONDS)
        view = CachedView(api, self._bursts.lists_for(change, api))
        awaiting = self._journal.awaiting(change)
        ledger = Ledger(api, self._home, self.target)
        try:
            if refs := self.triggers.objects_to_check(change, view, ledger=ledger):
                self._work(api, report).check(refs, view)
        except OpmedicError as error:
            self._note_errors(report, error)
        self._note_errors(report, *api.gaps.errors)
        if awaiting and not report.errors:
            self._journal.check(api, awaiting, view)
            self.telemetry.records_changed()
        report.used_api = api.was_used
        return report

    def on_tick(self) -> RunReport:
        report = RunReport()
        if not self._sweeping.acquire(blocking=False):
            return report  # the sweep under way does this tick's work too
        try:
            self._sweep(Api(self._connection, *SWEEP_SECONDS, Pacer(REQUESTS_PER_SECOND)), report)
        except OpmedicError as error:
            self._note_errors(report, error)
            self._note_sweep(report, 0, [f"everything: {error}"])
        finally:
            self._sweeping.release()
        return report

    def _sweep(self, api: Api, report: RunReport) -> None:
        checked = 0

        def count(_: object) -> None:
            nonlocal checked
            checked += 1
            if self._is_stopping:
                raise OutOfTime

        states: list[OperatorState] = []
        judges_operators = any(rule.is_about_operators for rule in self._rules.rules.values())
        on_state = states.append if judges_operators else None
        is_complete = self._work(api, report).sweep(count, on_state=on_state)
        if judges_operators:
            self.telemetry.show_states(states, report.affected, is_complete)
        self._note_errors(report, *api.gaps.errors)
        self.telemetry.records_changed()
        if not is_complete and not checked:
            raise OutOfTime("out of time before the first object: the API server is slow")
        if checked or not report.errors:
            self.telemetry.swept()
        self._note_sweep(report, checked, list(map(str, api.gaps.missed)))

    def _note_sweep(self, report: RunReport, checked: int, skipped: list[str]) -> None:
        self.telemetry.skipped(len(skipped))
        counts = {"checked": checked, "repaired": len(report.repairs), "errors": len(report.errors)}
        seen = {"complete": not skipped, "skipped": skipped[:_MOST_SKIPS_NAMED]}
        self.telemetry.log("warning" if skipped else "info", "swept", **seen, **counts)

    def _work(self, api: Api, report: RunReport) -> Work:
        settings, rules = self._settings_now(), self._rules
        if not settings.modes.items() <= rules.modes.items():  # a copy works out its order anew
            rules = replace(rules, modes={**rules.modes, **settings.modes})
        gates = Gates(rules, settings)

        def on_result(result: Result, _record: object) -> None:
            self.telemetry.records_changed()
            self.telemetry.result(result)
            if result.steps:
                self._bursts.forget()
            if result.outcome == Outcome.REPAIRED:
                report.repairs.append(result.finding)
            else:
                report.affected.update(result.finding.affects)
            if result.look_again:
                report.look_again.append(result.look_again)
            if result.error:
                report.errors.append(result.error)

        return Work(gates, Ledger(api, self._home, self.target), self._journal, on_result)

    def _note_errors(self, report: RunReport, *errors: OpmedicError) -> None:
        for error in errors:
            report.errors.append(error)
            self.telemetry.log("error", str(error))
