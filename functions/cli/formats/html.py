"""`-o html`: one file that needs no network."""

from pathlib import Path

import jinja2

from functions.cli import terminal
from functions.cli.formats import fix_layout, layout
from functions.diagnosis.fleet import Fleet, contexts_of
from functions.diagnosis.report import Report


def of_report(report: Report) -> str:
    return _render(report=report, fleet=None)


def of_fleet(fleet: Fleet) -> str:
    return _render(report=None, fleet=fleet)


def _render(report: Report | None, fleet: Fleet | None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.get_template("report.html")
    return template.render(
        report=report, fleet=fleet, layout=layout, fix_layout=fix_layout, contexts_of=contexts_of
    )


def _printable(value: object) -> object:
    """Escaping alone would let through a character that turns the direction of the text."""
    if hasattr(value, "__html__"):  # what a macro has rendered
        return value
    return "\n".join(map(terminal.printable, str(value).split("\n")))
