"""Writing for a person. Text from a cluster stays text."""

import contextlib
import functools
import json
import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import click

from functions.core.dumps.limits import BadInput
from functions.core.model.errors import OpmedicError

if TYPE_CHECKING:
    from rich.live import Live

ERROR_EXIT = 2
_PIPE_WIDTH, _WIDEST, _NARROWEST = 80, 100, 40
_LABEL_WIDTH = 12
_GUTTER, _NARROWEST_CELL = "  ", 28
_spinners: "list[Live]" = []


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def width() -> int:
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPE_WIDTH
    return max(_NARROWEST, min(columns, _WIDEST))


def line(text: str = "", color: str | None = None, bold: bool = False, err: bool = False) -> None:
    """One line, however long."""
    encoding = sys.stdout.encoding
    text = printable(text).encode(encoding, "backslashreplace").decode(encoding)
    styled = click.style(text, fg=color, bold=bold) if color or bold else text
    click.echo(styled, err=err, color=False if os.environ.get("NO_COLOR") else None)


def wrapped(text: str, lead: str = "", hang: str | None = None) -> list[str]:
    """After `lead`, and hanging from it. A long name stays whole, so that it can be copied."""
    lines = textwrap.wrap(
        printable(text),
        width(),
        initial_indent=lead,
        subsequent_indent=" " * len(lead) if hang is None else hang,
        break_on_hyphens=False,
        break_long_words=False,
    )
    return [each.lstrip().rjust(width()) if len(each) > width() else each for each in lines]


def paragraph(text: str, color: str | None = None, bold: bool = False, lead: str = "") -> None:
    for part in wrapped(text, lead):
        line(part, color, bold)


def table(
    heads: Sequence[str], rows: Sequence[tuple[Sequence[str], str | None]], of_names: bool = False
) -> None:
    """Rows of cells, each with a colour. The last cell wraps, under its row if room is short.

    If that cell is a list `of_names`, it starts on its row, however long the first one is.
    """
    texts = [[printable(cell) for cell in cells] for cells in (heads, *(row for row, _ in rows))]
    widths = [max(len(cells[column]) for cells in texts) for column in range(len(heads) - 1)]
    room = width() - sum(widths) - len(_GUTTER) * len(widths)
    styles = [(None, True), *((color, False) for _, color in rows)]
    for (*cells, last), (color, bold) in zip(texts, styles, strict=True):
        lead = "".join(cell.ljust(n) + _GUTTER for cell, n in zip(cells, widths, strict=True))
        if last and of_names:
            parts = textwrap.wrap(
                last, max(room, 1), break_on_hyphens=False, break_long_words=False
            )
            for number, part in enumerate(parts):
                line((" " * len(lead) if number else lead) + part, color, bold)
        elif last and (len(last) <= room or room >= _NARROWEST_CELL):
            paragraph(last, color, bold, lead)
        else:
            line(lead.rstrip(), color, bold)
            paragraph(last, color, bold, " " * min(widths[0] + 2 * len(_GUTTER), _LABEL_WIDTH + 4))


def can_draw() -> bool:
    """Whether standard output takes box-drawing characters."""
    return sys.stdout.encoding.lower().startswith("utf")


def row(label: str, text: str, color: str | None = None) -> None:
    paragraph(text, color, lead=f"  {label}".ljust(_LABEL_WIDTH))


def row_with_listing(label: str, text: str) -> None:
    """The lines after the first, such as YAML to copy, keep their layout."""
    first, *listing = text.rstrip("\n").split("\n")
    row(label, first)
    for each in listing:
        line(" " * _LABEL_WIDTH + each)


def print_document(text: str) -> None:
    """As UTF-8 whatever the locale, since it is meant for a file."""
    click.echo(text.encode(), nl=False)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Gives a function that shows what is being read, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner, latest = Spinner("line"), "Starting"

    def show(text: str) -> None:
        nonlocal latest
        latest = text

    def render() -> Spinner:
        spinner.update(text=Text(printable(latest)[: width() - 4]))
        return spinner

    with Live(console=Console(stderr=True), get_renderable=render, transient=True) as live:
        _spinners.append(live)
        try:
            yield show
        finally:
            _spinners.remove(live)


@contextlib.contextmanager
def waiting() -> Iterator[Callable[[str], None]]:
    """Like `progress`. A pipeline's log has no spinner, and gets a line for each new reason."""

    @functools.lru_cache(maxsize=1)
    def log(text: str) -> None:
        line(text, err=True)

    with progress() as spin:
        yield spin if sys.stderr.isatty() else log


@contextlib.contextmanager
def without_progress() -> Iterator[None]:
    """For a program that may ask the user something: a spinner would erase its question."""
    with contextlib.ExitStack() as stack:
        for live in _spinners:
            live.stop()
            stack.callback(live.start)
        yield


@contextlib.contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        yield
    except OpmedicError as error:
        line(f"Error: {error}", "red", err=True)
        for advice in error.advice.splitlines() if isinstance(error, BadInput) else ():
            line(advice, err=True)
        sys.exit(ERROR_EXIT)
    except KeyboardInterrupt:  # click would exit 1, which means findings
        line("Interrupted.", err=True)
        sys.exit(130)
