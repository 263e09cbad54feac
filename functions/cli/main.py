"""The `opmedic` command."""

import functools
import gc
import importlib
from types import ModuleType

import click

# Each is a module of this package with a click command of the same name.
COMMANDS = ("diagnose", "fix", "collect", "repair", "history", "run", "demo", "replay")


@functools.cache
def _imported(name: str) -> ModuleType:
    """What is imported stays. To search it for garbage would take a tenth of a short run."""
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()


class LazyCommands(click.Group):
    """Imports only the command that runs: the CronJob has no use for the sandbox."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = _imported(f"functions.cli.{cmd_name}")
        command: click.Command = getattr(module, cmd_name)
        return command


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="opmedic")
def main() -> None:
    """Find and repair Kubernetes operators that are stuck."""
