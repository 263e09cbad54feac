"""`opmedic diagnose`."""

import fnmatch
import importlib
import sys
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import click

from functions.cli import completion, terminal
from functions.cli.formats import table
from functions.cli.options import duration, installed_settings_option, shared_options, where_of
from functions.core.kube.connection import context_names
from functions.core.model.errors import SettingsError
from functions.core.model.face import parse_time
from functions.core.model.settings import Settings
from functions.diagnosis.fleet import Fleet
from functions.diagnosis.inspection import inspect_cluster, inspect_files
from functions.diagnosis.report import Report
from functions.diagnosis.watching import wait_until_healthy
from functions.diagnosis.where import Where
from functions.registry import load_settings

_EXAMPLES = """\b
Examples:
  opmedic diagnose                      the current cluster
  opmedic diagnose archive/glacier      one operator, wherever the cause lies
  opmedic diagnose --context prod -n operators
  opmedic diagnose --context 'prod-*'   several clusters, side by side
  opmedic diagnose --wait 10m glacier   for a pipeline: until it is healthy
  opmedic diagnose -f must-gather.tar.gz
  opmedic diagnose -o html > report.html
  opmedic diagnose -o json | jq -r '.findings[].rule'
"""
_YEARS = range(1970, 9000)


def _time(_context: click.Context, _option: click.Parameter, value: str | None) -> datetime | None:
    if value is None:
        return None
    time = parse_time(value.strip().upper().removesuffix("UTC").strip())
    if not time or time.year not in _YEARS:
        raise click.BadParameter(f"{value!r} is not a time; write it as 2025-03-01T14:30:00Z")
    return time.astimezone(UTC)


@click.command(short_help="Say what is stuck and why, live or from a dump.", epilog=_EXAMPLES)
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option(
    "-f",
    "--filename",
    "paths",
    multiple=True,
    metavar="PATH",
    shell_complete=completion.files,
    help="Read this file, folder or archive, or - for standard input, instead of a cluster. "
    "Repeatable.",
)
@click.option(
    "--at",
    metavar="TIME",
    callback=_time,
    help="When the files were saved. The default is the newest time in them.",
)
@click.option("--all-contexts", is_flag=True, help="Every context of the kubeconfig.")
@click.option("--no-logs", is_flag=True, help="Do not read pod logs.")
@click.option(
    "--wait",
    metavar="DURATION",
    callback=duration,
    help="Wait until the operators exist and are healthy, for at most this long, such as 10m.",
)
@installed_settings_option
@partial(shared_options, formats=("table", "json", "markdown", "html"), fleet=True)
def diagnose(
    names: tuple[str, ...],
    paths: tuple[str, ...],
    at: datetime | None,
    all_contexts: bool,
    no_logs: bool,
    wait: float | None,
    use_installed: bool,
    namespace: str,
    all_namespaces: bool,
    kubeconfig: str,
    contexts: tuple[str, ...],
    as_user: str,
    as_groups: tuple[str, ...],
    output: str,
) -> None:
    """Say which operators are stuck, trace each to its cause, and say how to fix it. It only reads.

    A NAME is an operator as the table prints it, with or without its namespace, or KIND/NAME.

    Exits 1 with findings. With none it exits 0, or 2 if something could not be read. With --wait
    it exits 0 once all are healthy, 1 once one cannot recover alone, and 3 when the time is up.
    """
    where = where_of(namespace, all_namespaces, kubeconfig, "", as_user, as_groups)
    if paths and (where.cluster_flags or contexts or all_contexts or use_installed):
        raise click.UsageError(
            "-f reads files, not a cluster, so do not give --kubeconfig, --context, "
            "--all-contexts, --as, --as-group or --installed-settings"
        )
    if "" in paths:
        raise click.UsageError("the path after -f is empty")
    if at and not paths:
        raise click.UsageError("--at is the time of a dump, so it needs -f")
    if contexts and all_contexts:
        raise click.UsageError("give --context or --all-contexts, not both")
    with terminal.exit_on_error():
        patterns, contexts = contexts, _matching(contexts, kubeconfig)
    if wait is not None:
        if paths or all_contexts or contexts[1:]:
            raise click.UsageError(
                "--wait follows one cluster, so do not give -f or a second context"
            )
        here = replace(where, context="".join(contexts))
        sys.exit(_wait(here, names, no_logs, use_installed, wait, output))

    with terminal.exit_on_error(), terminal.progress() as show:
        settings = _settings(no_logs)
        chosen = _every_context(kubeconfig) if all_contexts else list(contexts)

        def inspect(context: str = "") -> Report:
            def show_here(text: str) -> None:
                show(f"{context}: {text}" if context else text)

            here = replace(where, context=context, share=len(chosen) or 1)
            return inspect_cluster(here, names, settings, use_installed, show_here)

        result: Report | Fleet
        if paths:
            result = inspect_files(paths, at, where, names, settings, show)
        else:
            # A script that gives a pattern gets the same JSON, however many contexts match.
            is_fleet = len(chosen) > 1 or not set(patterns) <= set(chosen)
            result = Fleet.inspect(chosen, inspect) if is_fleet else inspect(*chosen)
    _print(result, output)
    sys.exit(result.exit_code)


def _wait(
    where: Where, names: tuple[str, ...], no_logs: bool, installed: bool, wait: float, output: str
) -> int:
    with terminal.exit_on_error(), terminal.waiting() as show:
        last, code = wait_until_healthy(where, names, _settings(no_logs), installed, wait, show)
    if isinstance(last, Report):
        _print(last, output)
    else:
        terminal.line(f"Error: after {wait:g} s, {last}", "red", err=True)
    return code


def _settings(no_logs: bool) -> Settings:
    settings = load_settings()
    return replace(settings, reach=replace(settings.reach, logs=False)) if no_logs else settings


def _every_context(kubeconfig: str) -> list[str]:
    if not (names := context_names(kubeconfig)):
        raise SettingsError("--all-contexts: the kubeconfig has no context")
    return names


def _matching(patterns: tuple[str, ...], kubeconfig: str) -> tuple[str, ...]:
    """Each context once. One whose own name has a wildcard means only itself."""
    wild = [each for each in patterns if set(each) & set("*?[")]
    known = context_names(kubeconfig) if wild else []
    names: list[str] = []
    for pattern in patterns:
        if pattern not in wild or pattern in known:
            names.append(pattern)
        elif matches := [name for name in known if fnmatch.fnmatchcase(name, pattern)]:
            names += matches
        else:
            raise SettingsError(
                f"no context matches {pattern!r}; `kubectl config get-contexts` lists them"
            )
    return tuple(dict.fromkeys(names))


def _print(result: Report | Fleet, output: str) -> None:
    if output == "json":
        terminal.print_json(result.as_json())
    elif output != "table":
        writer = importlib.import_module(f"functions.cli.formats.{output}")
        write = writer.of_fleet if isinstance(result, Fleet) else writer.of_report
        terminal.print_document(write(result))
    elif isinstance(result, Fleet):
        table.show_fleet(result)
    else:
        table.show_report(result)
