"""`opmedic repair`."""

import functools
import sys
from dataclasses import replace

import click

from functions.cli import completion, terminal
from functions.cli.formats.repair_json import as_json, as_lines
from functions.cli.formats.repair_table import as_table
from functions.cli.options import (
    duration,
    installed_settings_option,
    override_installed_option,
    shared_options,
    where_of,
)
from functions.core.model.gaps import Gaps
from functions.core.model.recovery import Progress
from functions.core.records.home import Home
from functions.diagnosis.coverage import Coverage
from functions.registry import FUNCTIONS, RULES, load_settings
from functions.repairing.journals import Journals
from functions.repairing.run import RESUME_SECONDS, Run, keeps_findings, waits_for_repair
from functions.repairing.selection import Selection
from functions.repairing.terms import Terms

_NOT_RECOVERED_EXIT = 3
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


@click.command(short_help="Make the safe repairs, after showing the plan.", epilog=_EXAMPLES)
@click.argument("objects", nargs=-1, metavar="[NAME]...")
@click.option("-y", "--yes", is_flag=True, help="Repair without asking.")
@click.option("--dry-run", is_flag=True, help="Show the plan, and write nothing at all.")
@click.option(
    "--rule",
    "rules",
    multiple=True,
    metavar="RULE",
    shell_complete=completion.among(RULES),
    help="Only this rule. Repeatable.",
)
@click.option(
    "--function",
    "targets",
    multiple=True,
    type=click.Choice(list(FUNCTIONS)),
    metavar="TARGET",
    help="Only this function's rules, such as release_leader_lock. Repeatable.",
)
@click.option(
    "--no-grace",
    is_flag=True,
    help="Skip the grace period: do not wait for a fault to clear by itself.",
)
@click.option(
    "--wait",
    metavar="DURATION",
    callback=duration,
    help="Wait at most this long for grace periods to end and for the operators to recover.",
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
    targets: tuple[str, ...],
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
    """Check the cluster once and make the safe repairs, with the safety limits and the OPMEDIC_*
    settings of the functions. Nothing needs to be installed in the cluster. If opmedic is
    installed, its freeze, exclusions and rule modes apply too.

    Exits 0 if nothing failed, even if findings remain; 1 if you answer no; 2 if a repair failed
    or something could not be read; and 3 if a repair is not made, or has not helped, when
    --wait ends.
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
        elif override_installed:
            terms = Terms.overriding(settings)
        elif resume and api.connection.account_namespace:  # the CronJob
            terms = Terms(settings, is_overriding=True)
        else:
            terms = Terms.obeying(api, settings)
        settings = terms.settings
        preview = preview or terms.allow_only_a_plan or (settings.dry_run and not yes)
        if no_grace:
            settings = replace(settings, grace_seconds=0)
        functions = selection.functions(settings, yes and keeps_findings(settings, resume))
        functions = [each for each in functions if not targets or each.target in targets]
        home, coverage = Home(settings, api.connection.user_name), Coverage(settings, Gaps())
        journals = Journals(settings, api.connection, home, as_lines=output == "jsonl")
        run = Run(
            api, functions, settings, home, namespace, selection, coverage, terms, journals, resume
        )
        if output == "table":
            results, verdicts = as_table(run, preview, wait, asks=not yes)
        else:
            results, verdicts = (as_json if output == "json" else as_lines)(run, preview, wait)
    is_in_doubt = not dry_run and terms.leave_in_doubt(results)
    if is_in_doubt or run.coverage.has_errors or any(result.error for result in results):
        sys.exit(terminal.ERROR_EXIT)
    has_not_recovered = any(each.progress == Progress.NOT_RECOVERED for each in verdicts.values())
    is_not_due = wait is not None and not preview and any(map(waits_for_repair, results))
    sys.exit(_NOT_RECOVERED_EXIT if has_not_recovered or is_not_due else 0)


def _require_a_person(output: str) -> None:
    advice = "give --yes to repair, or --dry-run to see the plan"
    if output != "table":
        raise click.UsageError(f"-o {output} cannot ask: {advice}")
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError(f"there is no terminal to ask at: {advice}")
