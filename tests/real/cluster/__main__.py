"""`make cluster`: start a cluster, say how to reach it, and keep it until Ctrl-C."""

import contextlib
import os
import signal
import sys

import click

from functions.sandbox.binaries import helm_program
from functions.sandbox.child import exit_on_termination
from functions.sandbox.errors import SandboxError
from tests.real.cluster import Cluster, machine, programs


@click.command()
@click.option("--nodes", type=click.IntRange(1, 20), default=2, show_default=True)
@click.option("--check", is_flag=True, help="Only say whether this machine can run one.")
def main(nodes, check):
    if check:
        sys.exit(machine.obstacle())
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
    try:
        with (
            exit_on_termination(),
            contextlib.suppress(KeyboardInterrupt),
            Cluster.start(nodes) as real,
        ):
            click.echo(
                f"The cluster is running. Ctrl-C or `kill {os.getpid()}` removes it. To use it:\n\n"
                f"export KUBECONFIG={real.kubeconfig}\n"
                f"export OPMEDIC_SANDBOX_CLUSTER={real.folder}\n"
                f"export PATH={programs.find('kubectl').parent}:{helm_program().parent}:$PATH\n\n"
                f"`pytest tests/real` then uses this cluster. Its logs are in {real.folder}/logs."
            )
            signal.pause()
    except SandboxError as error:
        sys.exit(str(error))


main()
