"""`opmedic run`."""

import contextlib
import functools
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click
from prometheus_client import CollectorRegistry

from functions.cli import terminal
from functions.cli.formats.live_view import LiveDisplay
from functions.cli.options import cluster_options, not_empty, override_installed_option
from functions.core.hosts.service import FunctionService
from functions.core.hosts.standalone.host import Host
from functions.core.hosts.standalone.server import Server
from functions.core.kube.api import Api
from functions.core.kube.connection import Connection, uses_a_kubeconfig
from functions.core.kube.read_only import ReadOnlyConnection
from functions.core.model.announcements import Announced
from functions.core.model.errors import Bug
from functions.core.records.home import MemoryHome
from functions.core.reporting.log import JsonLog
from functions.core.reporting.telemetry import Telemetry
from functions.diagnosis.installed import FollowedInstallation, Installation
from functions.finding_changed.notifier import Notifier
from functions.registry import FUNCTIONS, load_installed_settings, load_rules, load_settings

_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_EXAMPLES = """\b
Examples:
  OPMEDIC_DRY_RUN=true opmedic run      a live view that writes nothing
  opmedic run --host 0.0.0.0            in a pod, where probes must reach it
"""


@click.command(short_help="Watch the cluster and repair it, without Knative.", epilog=_EXAMPLES)
@click.option(
    "--host",
    "address",
    default="127.0.0.1",
    metavar="ADDRESS",
    show_default=True,
    callback=not_empty,
    help="Where to serve /healthz, /livez and /metrics.",
)
@click.option(
    "--port",
    default=8080,
    type=click.IntRange(0, 65535),
    metavar="PORT",
    show_default=True,
    help="The port for those. 0 picks a free port.",
)
@override_installed_option
@cluster_options
def run(
    address: str,
    port: int,
    override_installed: bool,
    kubeconfig: str,
    context: str,
    as_user: str,
    as_groups: tuple[str, ...],
) -> None:
    """Run all functions in one process, with its own watches and its own timer.

    It repairs without asking, unless OPMEDIC_DRY_RUN is true or an installed opmedic holds the
    repair back. It prints readable lines on a terminal, and JSON lines elsewhere.
    """
    with terminal.exit_on_error():
        settings = load_settings() if uses_a_kubeconfig(kubeconfig) else load_installed_settings()
        registry = CollectorRegistry()
        settings = replace(settings, overrides_freeze=override_installed)
        is_live_view = settings.dry_run and uses_a_kubeconfig(kubeconfig)
        connect = ReadOnlyConnection if is_live_view else Connection
        connection = connect(kubeconfig, context, as_user, as_groups)
        telemetry = Telemetry("run", (), registry, sweeps=False)
        memory = MemoryHome(settings) if is_live_view else None
        notifier = Notifier(settings, connection, registry, memory)
        listener = functools.partial(_on_announcement, notifier, telemetry if memory else None)
        settings_now = None
        # In a pod, it is the installed opmedic itself.
        if not (override_installed or settings.dry_run or connection.account_namespace):
            tell = functools.partial(_log_installation, telemetry)
            settings_now = FollowedInstallation(
                Api(connection, call_seconds=5), settings, tell
            ).settings_now
        shared = connection, registry, listener, settings_now, memory
        services = {
            each: FunctionService(each, load_rules(settings, [each]), settings, *shared)
            for each in FUNCTIONS.values()
        }
        host = Host(services, connection, registry, telemetry)
        server = Server(address, port, host, registry)

    wait_for_the_end = _catch_the_end()
    if sys.stdout.isatty():
        JsonLog.output = LiveDisplay(sys.stdout).show
    mode = "as a dry run" if settings.dry_run else "and repairing it"
    mode += " that writes nothing" if is_live_view else ""
    cluster = settings.cluster_name or connection.context_name or connection.server
    message = f"watching {cluster} {mode}; metrics are at {server.url}/metrics"
    telemetry.log("info", message, url=server.url, dry_run=settings.dry_run)
    notifier.start()
    host.start()
    server.start()

    exit_code = wait_for_the_end()
    host.stop()
    with contextlib.suppress(OSError):  # whatever read the output may be gone
        telemetry.log("info", "stopping once the current work is done")
    host.wait()
    with contextlib.suppress(OSError):
        notifier.close()
    os._exit(exit_code)  # an orderly exit would wait for, or trip over, the open watches


def _log_installation(telemetry: Telemetry, installation: Installation) -> None:
    if installation.failure:
        telemetry.log("error", f"repairing nothing: {installation}")
    else:
        telemetry.log("info", str(installation))


def _on_announcement(
    notifier: Notifier, live_view: Telemetry | None, type_: str, _id: str, data: dict[str, Any]
) -> None:
    if live_view and type_ == Announced.CLOSED:  # whoever watches wants to see a fault go, too
        about = {key: data[key] for key in ("rule", "kind", "namespace", "name", "reason")}
        live_view.log("info", f"{data['rule']}: closed", ended="closed", **about)
    notifier.hint()


def _catch_the_end() -> Callable[[], int]:
    """Returns a function that waits for a signal or a thread's death, and gives the exit code."""
    exit_codes: queue.SimpleQueue[int] = queue.SimpleQueue()

    def on_signal(_number: int, _frame: object) -> None:
        exit_codes.put(0)
        for each in _SIGNALS:  # a second one ends it at once
            signal.signal(each, lambda again, _: os._exit(128 + again))

    def on_crash(crash: threading.ExceptHookArgs) -> None:
        exit_codes.put(terminal.ERROR_EXIT)
        error = crash.exc_value
        if isinstance(error, Exception) and not isinstance(error, BrokenPipeError):
            click.echo(f"Error: {Bug.of(error)}", err=True)

    for number in _SIGNALS:
        signal.signal(number, on_signal)
    threading.excepthook = on_crash

    def wait() -> int:
        while True:  # a signal that lands on another thread does not wake this one
            with contextlib.suppress(queue.Empty):
                return exit_codes.get(timeout=1)

    return wait
