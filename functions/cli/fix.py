"""`opmedic fix`."""

import sys
from pathlib import Path

import click

from functions.cli import terminal
from functions.cli.formats.fix_dialogue import TerminalDialogue
from functions.cli.options import (
    cluster_options,
    duration,
    namespace_name,
    override_installed_option,
    where_of,
)
from functions.diagnosis.provenance import Provenance
from functions.fixing.consent import Consent
from functions.fixing.session import Session
from functions.registry import load_settings
from functions.repairing.terms import Terms

_EXAMPLES = """\b
Examples:
  opmedic fix                           every finding, widest impact first
  opmedic fix archive/glacier           one operator
  opmedic fix glacier --dry-run         only show the steps
  opmedic fix glacier --set memory=512Mi --yes
"""


def _choices(_context: click.Context, _option: object, pairs: tuple[str, ...]) -> dict[str, str]:
    chosen: dict[str, str] = {}
    for pair in pairs:
        key, _, value = (each.strip() for each in pair.partition("="))
        if not (key and value):
            raise click.BadParameter(f"write {pair!r} as KEY=VALUE, such as channel=stable")
        if chosen.setdefault(key, value) != value:
            raise click.BadParameter(f"{key} is given twice")
    return chosen


@click.command(short_help="Fix a stuck operator, after showing each step.", epilog=_EXAMPLES)
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option(
    "--set",
    "given",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_choices,
    help="A choice that it would otherwise ask for, such as channel=stable. Repeatable.",
)
@click.option(
    "-y",
    "--yes",
    is_flag=True,
    help="Do not ask. For a step that can lose something, you must also give a NAME.",
)
@click.option("--dry-run", is_flag=True, help="Show the steps, and write nothing at all.")
@click.option(
    "--wait",
    metavar="DURATION",
    default="5m",
    callback=duration,
    help="How long to wait for the operator to be healthy. The default is 5m.",
)
@click.option(
    "--in-cluster",
    is_flag=True,
    help="Also write to what Argo CD, Flux or Helm manages, although they may undo it.",
)
@override_installed_option
@click.option(
    "-n", "--namespace", metavar="NAME", callback=namespace_name, help="Only this namespace."
)
@click.option("-A", "--all-namespaces", is_flag=True, help="Every namespace (the default).")
@cluster_options
def fix(
    names: tuple[str, ...],
    given: dict[str, str],
    yes: bool,
    dry_run: bool,
    wait: float,
    in_cluster: bool,
    override_installed: bool,
    namespace: str,
    all_namespaces: bool,
    kubeconfig: str,
    context: str,
    as_user: str,
    as_groups: tuple[str, ...],
) -> None:
    """Show the cause and the steps that fix it, and ask. Then save the objects, run the steps with
    your credentials, and wait until the operator is healthy. It also makes the safe repairs.

    A NAME is an operator as diagnose prints it, with or without its namespace, or KIND/NAME.

    Exits 0 if nothing failed, even if findings remain; 1 if you answer no; 2 if a step failed, a
    choice is missing or something could not be read; and 3 if the operator is not healthy in time.
    """
    kubeconfig = kubeconfig and str(Path(kubeconfig).absolute())  # the put-back script names it
    where = where_of(namespace, all_namespaces, kubeconfig, context, as_user, as_groups)
    dialogue = TerminalDialogue(where.cluster_flags)
    if not (yes or dry_run or dialogue.can_ask):
        raise click.UsageError(
            "there is no terminal to ask at: give --yes to fix, or --dry-run to see the steps"
        )
    with terminal.exit_on_error():
        settings, api = load_settings(), where.connect()
        terminal.paragraph(str(Provenance.of_cluster(api.connection, settings)))
        overriding = Terms.overriding(settings)
        terms = overriding if override_installed else Terms.obeying(api, settings)
        consent = Consent(dialogue, given, yes, dry_run, in_cluster)
        ending = Session(api, where, names, terms, consent, dialogue, wait).run()
    sys.exit(int(ending))
