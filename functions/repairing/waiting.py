"""`opmedic repair --wait`: waiting out grace periods, and following repairs until they help."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace

from functions.core.kube.live import CachedView
from functions.core.model.errors import OpmedicError
from functions.core.model.findings import Finding
from functions.core.model.recovery import Progress, RecoveryState, pending
from functions.core.model.results import Outcome, Result
from functions.core.records.ledger import Ledger
from functions.repairing.run import Run, waits_for_repair

_POLL_SECONDS = 1
_LAST_LOOK_SECONDS = 10
Verdicts = dict[object, RecoveryState]  # by a finding's key


def wait_out_grace(
    run: Run,
    results: list[Result],
    seconds: float,
    show: Callable[[str], None] = lambda _: None,
) -> list[Result]:
    """The same, with what became of each repair whose grace period ends within these seconds."""
    deadline, latest = time.time() + seconds, {each.finding.key: each for each in results}
    while waiting := [e for e in latest.values() if waits_for_repair(e) and _due(e) <= deadline]:
        due = min(map(_due, waiting))
        while (left := due - time.time()) > 0:
            show(f"Waiting {left:.0f} s more, since it may still pass by itself")
            time.sleep(min(left, _POLL_SECONDS))
        run = run.under_the_brakes_of_now()
        again = run.repair_only([each.finding for each in waiting if _due(each) <= due], show)
        latest |= {each.finding.key: each for each in again}
        if time.time() >= deadline:
            break
    return list(latest.values())


def _due(result: Result) -> float:
    return result.look_again[1] if result.look_again else 0


def wait_for_recovery(
    run: Run,
    seconds: float,
    on_change: Callable[[Finding, RecoveryState], None],
    show: Callable[[str], None] = lambda _: None,
) -> Verdicts:
    deadline, verdicts = time.monotonic() + seconds, Verdicts()
    awaited = [each for each in run.journals.repairs if each[0].outcome == Outcome.REPAIRED]
    total = len(awaited)
    while awaited:
        left = deadline - time.monotonic()
        show(f"Waiting for {len(awaited)} of {total} to recover, {max(0, left):.0f} s left")
        view = CachedView(run.api.within(max(left, _LAST_LOOK_SECONDS)))
        for result, record, journal in awaited:
            try:
                verdict = journal.follow_up.verdict(record, view)
            except OpmedicError as error:
                verdict = pending(f"it cannot be checked: {error}")
            else:
                ledger = Ledger(view.api, run.home, record.function)
                with contextlib.suppress(OpmedicError):  # a later sweep records it
                    journal.follow_up.note(ledger, record, verdict)
            if verdict.progress == Progress.NOT_RECOVERED:  # --wait may allow it longer
                verdict = pending(verdict.says)
            if left <= 0 and verdict.progress == Progress.PENDING:
                says = journal.follow_up.with_blockers(view.api, record, verdict.says)
                verdict = replace(verdict, progress=Progress.NOT_RECOVERED, says=says)
            if verdicts.get(result.finding.key) != verdict:
                verdicts[result.finding.key] = verdict
                on_change(result.finding, verdict)
        awaited = [e for e in awaited if verdicts[e[0].finding.key].progress == Progress.PENDING]
        if awaited:
            time.sleep(min(_POLL_SECONDS, max(0, deadline - time.monotonic())))
    return verdicts
