"""`opmedic repair`."""

import functools
import sys
from collections import Counter
from dataclasses import replace

import click

from functions.cli import terminal
from functions.cli.formats import layout
from functions.cli.formats.repair_json import as_json, as_lines
from functions.cli.options import (
    duration,
    installed_settings_option,
    override_installed_option,
    shared_options,
    where_of,
)
from functions.core.model.findings import Finding
from functions.core.model.gaps import Gaps
from functions.core.model.recovery import Progress, RecoveryState
from functions.core.model.results import Outcome, Result
from functions.core.records.ledger import Home
from functions.diagnosis.coverage import Coverage
from functions.diagnosis.provenance import Provenance
from functions.diagnosis.wording import counted
from functions.registry import load_settings
from functions.repairing.journals import Journals
from functions.repairing.run import RESUME_SECONDS, Run, keeps_findings, waits_for_repair
from functions.repairing.selection import Selection
from functions.repairing.terms import Terms
from functions.repairing.waiting import Verdicts, wait_for_recovery

_DECLINED_EXIT, _NOT_RECOVERED_EXIT = 1, 3
_EXAMPLES = """\b
Examples:
  opmedic repair                        show the plan, then ask
  opmedic repair --dry-run              only show the plan
  opmedic repair --yes                  for a script or a CronJob
  opmedic repair --wait 2m              and see the operators come back
  opmedic repair --rule dead-catalog-pod
  opmedic repair archive/glacier --no-grace
  OPMEDIC_RULES=orphan-csv=repair opmedic repair
"""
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


@click.command(short_help="Make the safe repairs, after showing the plan.", epilog=_EXAMPLES)
@click.argument("objects", nargs=-1, metavar="[NAME]...")
@click.option("-y", "--yes", is_flag=True, help="Repair without asking.")
@click.option("--dry-run", is_flag=True, help="Show the plan, and write nothing at all.")
@click.option("--rule", "rules", multiple=True, metavar="RULE", help="Only this rule. Repeatable.")
@click.option("--no-grace", is_flag=True, help="Do not wait for a state to pass by itself.")
@click.option(
    "--wait",
    metavar="DURATION",
    callback=duration,
    help="Follow each repair until the operator is back, for at most this long, such as 2m.",
)
@click.option(
    "--resume",
    is_flag=True,
    help=f"For a CronJob: stop after {RESUME_SECONDS} s, and go on from there in the next run.",
)
@installed_settings_option
@override_installed_option
@functools.partial(shared_options, formats=("table", "json", "jsonl"))
def repair(
    objects: tuple[str, ...],
    yes: bool,
    dry_run: bool,
    rules: tuple[str, ...],
    no_grace: bool,
    wait: float | None,
    resume: bool,
    use_installed: bool,
    override_installed: bool,
    namespace: str,
    all_namespaces: bool,
    kubeconfig: str,
    context: str,
    as_user: str,
    as_groups: tuple[str, ...],
    output: str,
) -> None:
    """Check the cluster once and make the safe repairs, with the brakes and the OPMEDIC_*
    settings of the functions. Nothing needs to be installed in the cluster. If opmedic is
    installed, its freeze, exclusions and rule modes hold too.

    Exits 0 if nothing failed, even if findings remain; 1 if you answer no; 2 if a repair failed
    or something could not be read; and 3 if a repair has not recovered when --wait ends.
    """
    where = where_of(namespace, all_namespaces, kubeconfig, context, as_user, as_groups)
    if resume and (namespace or rules or objects or dry_run or not yes):
        raise click.UsageError("--resume needs --yes, and no -n, --rule, NAME or --dry-run")
    if use_installed and override_installed:
        raise click.UsageError("give --installed-settings or --override-installed, not both")
    with terminal.exit_on_error():
        settings = load_settings()
        preview = dry_run or (settings.dry_run and not yes)
        if not (yes or preview):
            _require_a_person(output)
        api = where.connect()
        selection = Selection.parse(rules, objects, api, namespace)
        if use_installed:
            terms = Terms.as_installed(api, settings)
        elif override_installed or (resume and api.connection.account_namespace):  # the CronJob
            terms = Terms(settings)
        else:
            terms = Terms.obeying(api, settings)
        settings = terms.settings
        preview = preview or terms.allow_only_a_plan or (settings.dry_run and not yes)
        if no_grace:
            settings = replace(settings, grace_seconds=0)
        functions = selection.functions(settings, yes and keeps_findings(settings, resume))
        home, coverage = Home(settings), Coverage(settings, Gaps())
        journals = Journals(settings, api.connection, home, as_lines=output == "jsonl")
        run = Run(
            *(api, functions, settings, home, namespace, selection),
            *(coverage, terms, journals, resume),
        )
        if output == "table":
            results = _as_table(run, preview, yes)
            verdicts = {} if wait is None else _wait_in_table(run, wait)
            journals.finish_sending()
            for warning in list(journals.warnings):
                terminal.paragraph(warning, "yellow", lead="Warning: ")
        else:
            results, verdicts = (as_json if output == "json" else as_lines)(run, preview, wait)
    is_in_doubt = not dry_run and terms.leave_in_doubt(results)
    if is_in_doubt or run.coverage.has_errors or any(result.error for result in results):
        sys.exit(terminal.ERROR_EXIT)
    has_not_recovered = any(each.progress == Progress.NOT_RECOVERED for each in verdicts.values())
    sys.exit(_NOT_RECOVERED_EXIT if has_not_recovered else 0)


def _require_a_person(output: str) -> None:
    advice = "give --yes to repair, or --dry-run to see the plan"
    if output != "table":
        raise click.UsageError(f"-o {output} cannot ask: {advice}")
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError(f"there is no terminal to ask at: {advice}")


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


def _as_table(run: Run, preview: bool, yes: bool) -> list[Result]:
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
        terminal.paragraph("Faults that have no safe repair are shown by: opmedic diagnose")
    if any(map(waits_for_repair, results)):
        start = ", which a plan alone does not start" if is_plan else ""
        terminal.paragraph(
            f"What waits is repaired by a run after its grace period "
            f"({run.settings.grace_seconds:g} s){start}. To repair it now, add --no-grace."
        )
    if run.settings.dry_run and not is_plan:
        terminal.line("OPMEDIC_DRY_RUN is true: nothing was repaired.")
