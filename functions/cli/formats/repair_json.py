"""`opmedic repair` for a program: one JSON document, or JSON lines like the functions' log."""

import time

from functions.cli import terminal
from functions.core.model.findings import Finding
from functions.core.model.recovery import RecoveryState
from functions.core.model.results import Outcome, Result
from functions.core.reporting.log import JsonLog
from functions.diagnosis.provenance import Provenance
from functions.registry import RULES
from functions.repairing.run import Run
from functions.repairing.waiting import Verdicts, wait_for_recovery, wait_out_grace


def as_json(run: Run, preview: bool, wait: float | None) -> tuple[list[Result], Verdicts]:
    provenance, home = Provenance.of_cluster(run.api.connection, run.settings), run.home_name()
    with terminal.progress() as show:
        results = run.sweep(show, preview)
    results, wait = _after_grace(run, results, preview, wait)
    verdicts = {} if wait is None else wait_for_recovery(run, wait, lambda *_: None)
    run.journals.finish_sending()
    findings = [
        {
            **result.finding.quoted().summary(),
            "outcome": result.outcome,
            "reason": result.reason,
            "steps": [step.summary() for step in result.steps],
            **_recovery(verdicts.get(result.finding.key)),
        }
        for result in results
    ]
    notes = [*run.terms.notes_on(results), *run.journals.warnings]
    rest = {"budget_namespace": home, "notes": notes, **provenance.as_json()}
    terminal.print_json({"findings": findings, **run.coverage.as_json(), **rest})
    return results, verdicts


def _after_grace(
    run: Run, results: list[Result], preview: bool, wait: float | None
) -> tuple[list[Result], float | None]:
    """With the seconds that are then left to wait."""
    if wait is None or preview:
        return results, wait
    deadline = time.monotonic() + wait
    return wait_out_grace(run, results, wait), max(0, deadline - time.monotonic())


def _recovery(verdict: RecoveryState | None) -> dict[str, str]:
    return {"recovery": verdict.progress, "recovery_reason": verdict.says} if verdict else {}


def as_lines(run: Run, preview: bool, wait: float | None) -> tuple[list[Result], Verdicts]:
    """Each line as it happens: a Job that is killed has still logged what it did."""

    def log_of(finding: Finding) -> JsonLog:
        return JsonLog(RULES[finding.rule].function.target)

    def show(finding: Finding, verdict: RecoveryState) -> None:
        about = {"rule": finding.rule, **finding.subject.ref.summary(), "reason": verdict.says}
        log_of(finding)("info", f"waited: {verdict.progress}", **about)

    log, provenance = JsonLog("repair"), Provenance.of_cluster(run.api.connection, run.settings)
    log("info", "started", **provenance.as_json(), budget_namespace=run.home_name())
    results = run.sweep(lambda _: None, preview, lambda each: log_of(each.finding).result(each))
    first = results
    results, wait = _after_grace(run, results, preview, wait)
    for result in (each for each in results if each not in first):
        log_of(result.finding).result(result)
    verdicts = {} if wait is None else wait_for_recovery(run, wait, show)
    run.journals.finish_sending()
    coverage = run.coverage.as_json()
    missed = set(run.coverage.gaps.missed)
    for gap in run.coverage.unchecked:
        level = "error" if gap.error else "warning" if gap in missed else "info"
        log(level, "not checked", what=gap.what, cause=gap.cause, reason=gap.reason)
    for note in run.terms.notes_on(results):
        log("warning", note)
    repaired = sum(result.outcome == Outcome.REPAIRED for result in results)
    checked = sum(coverage["checked"].values())
    log("info", "swept", complete=not missed, checked=checked, repaired=repaired)
    return results, verdicts
