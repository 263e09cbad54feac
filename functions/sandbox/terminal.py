"""What `opmedic demo` and `opmedic replay` have in common at the terminal."""

import contextlib
import importlib.util
import os
import sys
import textwrap
from collections.abc import Iterator

import click

from functions.sandbox.errors import SandboxError

WIDTH = 79
_EXTRA_MODULES = ("cryptography", "platformdirs", "rattler")


def require_extra() -> None:
    if not all(map(importlib.util.find_spec, _EXTRA_MODULES)):
        raise SandboxError(
            "the local control plane needs the `sandbox` extra. Install it with:\n"
            "  pip install 'opmedic[sandbox]'"
        )


@contextlib.contextmanager
def clean_exit() -> Iterator[None]:
    """Exit 2 with the cause if the work could not be done, and 130 on Ctrl-C."""
    try:
        yield
    except SandboxError as error:
        click.echo("\n".join(map(_printable, f"Error: {error}".split("\n"))), err=True)
        sys.exit(2)
    except KeyboardInterrupt:
        click.echo("\nInterrupted. Nothing is left running.", err=True)
        sys.exit(130)


def show(text: str = "", label: str = "", color: str | None = None, bold: bool = False) -> None:
    """A paragraph that hangs from its label. The label takes the color, or else the text does."""
    indent = " " * len(label)
    lines = textwrap.wrap(_printable(text), WIDTH - len(label), break_on_hyphens=False)
    body = f"\n{indent}".join(lines)
    styled = click.style(label or body, fg=color, bold=bold) + (body if label else "")
    click.echo(styled, color=False if os.environ.get("NO_COLOR") else None)


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
