"""`python -m benchmarks`."""

import os
import platform
import re
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable, Iterator
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import click

from benchmarks import (
    dump,
    events,
    far_diagnose,
    large_objects,
    many_faults,
    reboot,
    scale,
    watchers,
)
from benchmarks.figures import NotDone, Row, markdown
from benchmarks.lab import Lab, installed
from functions.sandbox.binaries import binaries_folder
from functions.sandbox.errors import SandboxError

BESIDE_THE_BARE_FUNCTION: dict[str, Callable[[Lab, bool], Iterator[Row]]] = {
    "healthy-event": events.healthy_event,
    "repair": events.repair,
    "cold-start": events.cold_start,
}
SELF_CONTAINED: dict[str, Callable[[bool], Iterator[Row]]] = {
    "failed-to-gone": watchers.failed_to_gone,
    "large-objects": large_objects.large_objects,
    "reboot": reboot.reboot,
    "far-diagnose": far_diagnose.far_diagnose,
    "many-faults": many_faults.many_faults,
    "must-gather": dump.diagnose_dump,
}
NAMES = [*BESIDE_THE_BARE_FUNCTION, *SELF_CONTAINED, *scale.NAMES]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--quick", is_flag=True, help="Small versions, whose figures mean little.")
@click.option(
    "--plot",
    "plot_file",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write the sweep's scaling to this SVG file.",
)
def main(names: tuple[str, ...], quick: bool, plot_file: Path | None) -> None:
    """Run the named benchmarks, or all, on a local sandbox, and print a Markdown table.

    Exits 1 if the work to be measured was not done. A missed target shows in the table.
    """
    chosen = [name for name in NAMES if name in names or not names]
    if plot_file and "sweep" not in chosen:
        raise click.UsageError("--plot draws the benchmark sweep, so name that too")
    if plot_file and not plot_file.parent.is_dir():
        raise click.UsageError(f"--plot: there is no folder {plot_file.parent}")
    if not all(map(find_spec, ("kopf", "matplotlib"))):
        raise click.ClickException("the benchmarks need their extra: pip install -e '.[bench]'")

    try:
        conditions = _conditions(quick)
    except SandboxError as error:
        raise click.ClickException(str(error)) from error

    rows, failed = list[Row](), False
    groups = [[name] for name in chosen if name not in scale.NAMES]
    groups.append([name for name in chosen if name in scale.NAMES])  # these share their clusters
    for group in filter(None, groups):
        name = ", ".join(group)
        click.echo(f"{name}...", err=True)
        start = time.monotonic()
        try:
            for row in _run(group, quick, plot_file):
                rows.append(row)
                click.echo(f"  {'; '.join(filter(None, row.cells()))}", err=True)
            click.echo(f"  took {time.monotonic() - start:.0f} s", err=True)
        except (NotDone, SandboxError) as error:
            click.echo(f"  failed: {error}", err=True)
            rows.append(Row(name, "**failed**"))
            failed = True
    click.echo(f"{markdown(rows)}\n\n{conditions}")
    sys.exit(failed)


def _run(names: list[str], quick: bool, plot_file: Path | None) -> Iterator[Row]:
    if names[0] in scale.NAMES:
        yield from scale.measure(names, quick, plot_file)
    elif names[0] in SELF_CONTAINED:
        yield from SELF_CONTAINED[names[0]](quick)
    else:
        # No audit log: it would tax each API call, and opmedic makes more of them than a peer.
        with installed(audit=False) as lab:
            yield from BESIDE_THE_BARE_FUNCTION[names[0]](lab, quick)


def _conditions(quick: bool) -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("functions-framework", "kopf"))
    named = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M)
    gibibytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return textwrap.fill(
        f"{'A quick' if quick else 'A full'} run on {os.cpu_count()} cores "
        f"({named[1] if named else platform.machine()}) with {gibibytes:.0f} GiB, "
        f"at a load of {os.getloadavg()[0]:.1f} at the start, with kube-apiserver "
        f"{_server_version()}, Python {platform.python_version()}, {libraries}.",
        width=100,
        break_on_hyphens=False,
    )


def _server_version() -> str:
    command = [binaries_folder(None) / "kube-apiserver", "--version"]
    return subprocess.check_output(command, text=True).split()[-1]


if __name__ == "__main__":
    main()
