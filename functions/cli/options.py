"""The flags that `diagnose` and `repair` share, and the cluster that they choose."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

import click

from functions.cli import completion, terminal
from functions.core.model.objects import NAMESPACE_NAME
from functions.core.records.history import FOLLOWED_SECONDS
from functions.diagnosis.where import Where

Command = TypeVar("Command", bound=Callable[..., None])
override_installed_option = click.option(
    "--override-installed",
    is_flag=True,
    help="Repair in spite of the installed opmedic's freeze, exclusions and rule modes.",
)
installed_settings_option = click.option(
    "--installed-settings",
    "use_installed",
    is_flag=True,
    help="Use the settings and placement policy of the opmedic installed in the cluster.",
)
_NUMBER = r"([0-9]{1,9}(?:\.[0-9]+)?)"
_DURATION = re.compile(rf"(?:{_NUMBER}h)?(?:{_NUMBER}m)?(?:{_NUMBER}s?)?")


def not_empty(_context: click.Context, _option: click.Parameter, value: str | None) -> str:
    # As from an unset shell variable. It must not widen a repair, or change its cluster.
    if value == "":
        raise click.BadParameter("it is empty")
    return value or ""


def namespace_name(context: click.Context, option: click.Parameter, value: str | None) -> str:
    if value and not NAMESPACE_NAME.fullmatch(value):
        raise click.BadParameter(f"{value!r} is not a valid namespace name")
    return not_empty(context, option, value)


def duration(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    parts = _DURATION.fullmatch(text.strip().lower())
    if not parts or not parts[0]:
        raise click.BadParameter(f"{text!r} is not a duration; write it as in 90s, 2m or 1h30m")
    hours, minutes, seconds = (float(each or 0) for each in parts.groups())
    seconds += 3600 * hours + 60 * minutes
    if seconds > FOLLOWED_SECONDS:
        raise click.BadParameter("it is longer than a day")
    return seconds


def _none_empty(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> tuple[str, ...]:
    return tuple(not_empty(context, option, value) for value in values)


def cluster_options(command: Command, fleet: bool = False) -> Command:
    """Which cluster, and as whom. For a `fleet`, --context is repeatable and gives `contexts`."""
    options = [
        click.option(
            "--kubeconfig",
            metavar="FILE",
            callback=not_empty,
            shell_complete=completion.files,
            help="The kubeconfig to use.",
        ),
        click.option(
            "--context",
            "contexts" if fleet else "context",
            multiple=fleet,
            metavar="NAME",
            callback=_none_empty if fleet else not_empty,
            shell_complete=completion.contexts,
            help=f"The kubeconfig's context.{' Repeatable; * is a wildcard.' if fleet else ''}",
        ),
        click.option(
            "--as", "as_user", metavar="USER", callback=not_empty, help="Act as this user."
        ),
        click.option(
            "--as-group",
            "as_groups",
            multiple=True,
            metavar="GROUP",
            callback=_none_empty,
            help="Act as a member of this group. Repeatable.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def shared_options(
    command: Command, formats: Sequence[str] = ("table", "json"), fleet: bool = False
) -> Command:
    options: list[Callable[[Command], Command]] = [
        click.option(
            "-n",
            "--namespace",
            metavar="NAME",
            callback=namespace_name,
            help="Only this namespace.",
        ),
        click.option("-A", "--all-namespaces", is_flag=True, help="Every namespace (the default)."),
        lambda command: cluster_options(command, fleet),
        click.option(
            "-o",
            "--output",
            type=click.Choice(formats),
            default="table",
            help="The format. The default is table, for a person at a terminal.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def where_of(
    namespace: str,
    all_namespaces: bool,
    kubeconfig: str,
    context: str,
    as_user: str,
    as_groups: tuple[str, ...],
) -> Where:
    if namespace and all_namespaces:
        raise click.UsageError("give -n or -A, not both")
    return Where(namespace, kubeconfig, context, as_user, as_groups, terminal.without_progress)
