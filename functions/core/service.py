"""One function at work: an event or a tick in, repairs and errors out."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field

from functions.core.api import Api, Pacer
from functions.core.cloud_event import Hint
from functions.core.connection import Connection
from functions.core.errors import NotInstalled, OpmedicError, OutOfTime
from functions.core.executor import Executor
from functions.core.findings import Finding
from functions.core.ledger import Home
from functions.core.live import CachedView
from functions.core.model import Kind
from functions.core.outcome import Outcome, Result
from functions.core.rule import Concern
from functions.core.settings import Settings
from functions.core.sweep import REQUESTS_PER_SECOND, Sweep
from functions.core.telemetry import Telemetry
from functions.core.wake import Wake

# (in all, for one request), within the Triggers' delivery timeouts.
EVENT_SECONDS = (10, 5)
SWEEP_SECONDS = (25, 12)


@dataclass
class Report:
    repairs: list[Finding] = field(default_factory=list)
    errors: list[OpmedicError] = field(default_factory=list)


class Service:
    def __init__(self, concern: Concern, settings: Settings, wakes: Mapping[Kind, Wake]) -> None:
        self.concern = concern
        self.wakes = wakes
        self.telemetry = Telemetry(concern)
        self._settings = settings
        self._connection = Connection()
        self._home = Home(settings)
        self._sweeping = threading.Lock()

    def on_hint(self, hint: Hint) -> Report:
        report, api = Report(), Api(self._connection, *EVENT_SECONDS)
        if not self.concern.rules:
            return report
        view = CachedView(api)
        try:
            refs = list(self.wakes[hint.ref.kind](hint, view, self.concern))
            if refs:
                executor = self._executor(api, report)
                for ref in refs:
                    executor.check(ref, view)
        except OpmedicError as error:
            self._note_error(report, error)
        return report

    def on_tick(self) -> Report:
        report = Report()
        if not self._sweeping.acquire(blocking=False):
            return report  # the sweep under way does this tick's work too
        try:
            api = Api(self._connection, *SWEEP_SECONDS, Pacer(REQUESTS_PER_SECOND))
            self._sweep(self._executor(api, report), report)
        except OpmedicError as error:
            self._note_error(report, error)
        finally:
            self._sweeping.release()
        return report

    def _sweep(self, executor: Executor, report: Report) -> None:
        checked = 0

        def count(_: object) -> None:
            nonlocal checked
            checked += 1

        def on_error(_: object, error: OpmedicError) -> None:
            if not isinstance(error, NotInstalled):  # a cluster without OLM has none of its faults
                self._note_error(report, error)

        is_complete = Sweep(executor, on_error, on_object=count).run()
        if not is_complete and not checked:
            raise OutOfTime("out of time before the first object: the API server is slow")
        if checked or not report.errors:
            self.telemetry.swept()
        counts = {"checked": checked, "repaired": len(report.repairs), "errors": len(report.errors)}
        self.telemetry.log("info", "swept", complete=is_complete, **counts)

    def _executor(self, api: Api, report: Report) -> Executor:
        def on_result(result: Result) -> None:
            self.telemetry.result(result)
            if result.outcome == Outcome.REPAIRED:
                report.repairs.append(result.finding)
            if result.error:
                report.errors.append(result.error)

        return Executor(api, self.concern, self._settings, self._home, on_result)

    def _note_error(self, report: Report, error: OpmedicError) -> None:
        report.errors.append(error)
        self.telemetry.log("error", str(error))
