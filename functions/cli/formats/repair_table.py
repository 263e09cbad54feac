"""`opmedic repair` for a person: the plan, the question, and what became of each repair."""

import sys
import time
from collections import Counter

import click

from functions.cli import terminal
from functions.cli.formats import layout
from functions.core.model.findings import Finding
from functions.core.model.recovery import Progress, RecoveryState
from functions.core.model.results import Outcome, Result
from functions.diagnosis.provenance import Provenance
from functions.diagnosis.wording import counted
from functions.repairing.run import Run, waits_for_repair
from functions.repairing.waiting import Verdicts, wait_for_recovery, wait_out_grace

_DECLINED_EXIT = 1
_WORDS = {
    Outcome.REPAIRED: ("repaired", "green"),
    Outcome.DRY_RUN: ("to repair", "cyan"),
    Outcome.WAITING: ("waiting", "yellow"),
    Outcome.REPORTED: ("only reported", "yellow"),
    Outcome.IGNORED: ("ignored", None),
    Outcome.BUDGET_EXHAUSTED: ("held back", "yellow"),
    Outcome.CEILING_REACHED: ("held back", "yellow"),
    Outcome.LOST_RACE: ("left alone", "yellow"),
    Outcome.FAILED: ("failed", "red"),
}
_RECOVERY_WORDS = {
    Progress.PENDING: ("Waiting", None),
    Progress.RECOVERED: ("Recovered", "green"),
    Progress.NOT_RECOVERED: ("Not recovered", "red"),
    Progress.REMOVED: ("Removed", "yellow"),
    Progress.UNKNOWN: ("Unknown", "yellow"),
}


def as_table(
    run: Run, preview: bool, wait: float | None, asks: bool
) -> tuple[list[Result], Verdicts]:
    results = _plan_and_repair(run, preview, yes=not asks)
    verdicts: Verdicts = {}
    if wait is not None:
        deadline = time.monotonic() + wait
        results = results if preview else _after_grace(run, results, wait)
        verdicts = _wait_in_table(run, max(0, round(deadline - time.monotonic())))
    run.journals.finish_sending()
    for warning in list(run.journals.warnings):
        terminal.paragraph(warning, "yellow", lead="Warning: ")
    return results, verdicts


def _after_grace(run: Run, results: list[Result], seconds: float) -> list[Result]:
    if any(map(waits_for_repair, results)):
        terminal.line()
        terminal.line(f"Waiting up to {seconds:g} s for grace periods to end.")
    with terminal.progress() as show:
        later = wait_out_grace(run, results, seconds, show)
    for result in (each for each in later if each not in results):
        _show_result(result, in_full=False)
    return later


def _wait_in_table(run: Run, seconds: float) -> Verdicts:
    def show(finding: Finding, verdict: RecoveryState) -> None:
        word, color = _RECOVERY_WORDS[verdict.progress]
        with terminal.without_progress():
            terminal.paragraph(
                f"{finding.budget_target}: {verdict.says}", color, lead=f"{word:<15}"
            )

    if run.journals.repairs:
        terminal.line()
        terminal.line(f"Waiting up to {seconds:g} s for recovery.")
    with terminal.progress() as show_progress:
        return wait_for_recovery(run, seconds, show, show_progress)


def _plan_and_repair(run: Run, preview: bool, yes: bool) -> list[Result]:
    home = run.home_name()
    terminal.paragraph(str(Provenance.of_cluster(run.api.connection, run.settings)))
    terminal.paragraph(f"Budgets are kept in Leases in namespace {home} (OPMEDIC_NAMESPACE).")
    if yes and not preview:
        # Each as it happens: a Job that is killed has still logged what it did.
        results = run.sweep(lambda _: None, on_result=_show_result)
        _show_summary(run, results, is_plan=False)
        return results

    with terminal.progress() as show:
        plan = run.sweep(show, preview=True)
    for result in plan:
        _show_result(result)
    _show_summary(run, plan, is_plan=True)
    if preview:
        terminal.line("This was a dry run: nothing was written.")
    if preview or not _is_agreed(plan):
        return plan
    run = run.under_the_brakes_of_now()
    with terminal.progress() as show:
        results = run.carry_out(plan, show)
    for result in results:
        _show_result(result, in_full=False)
    _show_summary(run, results, is_plan=False)
    return [*plan, *results]


def _is_agreed(plan: list[Result]) -> bool:
    repairs = sum(result.outcome == Outcome.DRY_RUN for result in plan)
    waiting = sum(map(waits_for_repair, plan))
    steps = [
        *([f"make {counted(repairs, 'repair')}"] if repairs else []),
        *([f"start the grace period of {counted(waiting, 'finding')}"] if waiting else []),
    ]
    if not steps:
        return False
    if not click.confirm(f"\n{' and '.join(steps).capitalize()}?"):
        terminal.line("Nothing was written.")
        sys.exit(_DECLINED_EXIT)
    return True


def _show_result(result: Result, in_full: bool = True) -> None:
    word, color = _WORDS[result.outcome]
    terminal.line()
    (layout.show_finding if in_full else layout.show_heading)(result.finding.quoted())
    reason = "" if result.outcome == Outcome.DRY_RUN else result.reason
    terminal.row("Outcome", f"{word}: {reason}" if reason else word, color)
    for step in result.steps:
        terminal.row("Step", str(step))
    if result.event_error:
        terminal.row("Warning", f"no Event records this: {result.event_error}", "yellow")


def _show_summary(run: Run, results: list[Result], is_plan: bool) -> None:
    terminal.line()
    layout.show_gaps(run.coverage)
    for note in run.terms.notes_on(results):
        terminal.paragraph(note, "yellow")
    tally = Counter(_WORDS[result.outcome][0] for result in results)
    outcomes = ", ".join(f"{count} {word}" for word, count in tally.items())
    nothing = "No finding matches" if run.selection else "No findings"
    nothing += " in what could be read" if run.coverage.has_errors else ""
    terminal.paragraph(f"{outcomes or nothing}. Checked {run.coverage.describe_checked()}.")
    if not (results or run.selection or run.resume):
        terminal.paragraph("To see faults that have no safe repair, run: opmedic diagnose")
    if any(map(waits_for_repair, results)):
        start = ". Showing a plan does not start that period" if is_plan else ""
        terminal.paragraph(
            f"A later run repairs what is waiting, after its grace period "
            f"({run.settings.grace_seconds:g} s){start}. To repair it now, add --no-grace."
        )
    if run.settings.dry_run and not is_plan:
        terminal.line("OPMEDIC_DRY_RUN is true: nothing was repaired.")
