"""One function's work on an event or a sweep, the same for every host and for `opmedic repair`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from functions.core.engine.executor import Executor
from functions.core.engine.gates import Gates
from functions.core.engine.journal import Journal
from functions.core.engine.rule_set import OnState
from functions.core.engine.sweep import Sweep
from functions.core.kube.background import WRITERS
from functions.core.model.findings import Finding
from functions.core.model.objects import AnyRef, Object
from functions.core.model.results import Result
from functions.core.model.view import View
from functions.core.records.history import RepairRecord
from functions.core.records.ledger import Ledger
from functions.core.reporting.events import leave_event


@dataclass(frozen=True)
class Work:
    """Each result is recorded and leaves an Event, unless the gates are set to a preview.

    What could not be checked is in the gaps of the ledger's Api.
    """

    gates: Gates
    ledger: Ledger
    journal: Journal
    on_result: Callable[[Result, RepairRecord | None], None]  # a sweep calls it from many threads
    wanted: Callable[[Finding], bool] = lambda _: True

    def check(self, refs: Iterable[AnyRef], view: View) -> None:
        executor = self._executor(partial(self.journal.note_finding, self.ledger.api))
        for ref in refs:
            executor.check(ref, view)

    def sweep(
        self,
        on_object: Callable[[Object], None],
        namespace: str = "",
        keeps_findings: bool = True,
        on_state: OnState | None = None,
    ) -> bool:
        """True if it got all the way round."""
        results: list[Result] = []
        sweep = Sweep(self._executor(results.append), namespace, on_object, on_state)
        is_complete = sweep.run()
        if not self.gates.preview:
            found = results if keeps_findings else None
            self.journal.after_sweep(self.ledger.api, sweep.leases, found, namespace)
        return is_complete

    def _executor(self, note: Callable[[Result], None]) -> Executor:
        api, home = self.ledger.api, self.ledger.home

        def record(result: Result) -> None:
            if self.gates.preview:
                return self.on_result(result, None)
            event = WRITERS.submit(leave_event, api, result, self.gates.settings, home)
            repair = self.journal.note_repair(api, result)
            note(result)
            return self.on_result(event.result(), repair)

        return Executor(self.gates, self.ledger, record, self.wanted)
