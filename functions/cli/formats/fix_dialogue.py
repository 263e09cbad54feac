"""`opmedic fix` at a terminal."""

import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager

import click

from functions.cli import terminal
from functions.cli.formats import fix_layout, layout
from functions.core.model.fixes import FixStep, Need
from functions.diagnosis import kubectl
from functions.diagnosis.assessment import Assessment
from functions.diagnosis.coverage import Coverage, ShowProgress
from functions.fixing.dialogue import Tone

_COLORS = {Tone.GOOD: "green", Tone.WARNING: "yellow", Tone.ERROR: "red"}


class TerminalDialogue:
    def __init__(self, cluster_flags: Sequence[str]) -> None:
        self.can_ask = bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())
        self._cluster_flags = cluster_flags

    def say(self, text: str, tone: Tone = Tone.PLAIN) -> None:
        terminal.paragraph(text, _COLORS.get(tone))

    def show_error(self, text: str) -> None:
        terminal.line(f"Error: {text}", "red", err=True)

    def begin(self, heading: str) -> None:
        terminal.line()
        terminal.paragraph(heading, bold=True)

    def show_cause(self, assessment: Assessment, with_remedy: bool) -> None:
        terminal.line()
        layout.show_finding(assessment.finding, with_remedy=with_remedy)
        for label, text in assessment.notes if with_remedy else ():
            terminal.row(label, text, "yellow")
        if assessment.finding.fix and not assessment.finding.fix.steps:
            terminal.row("Fix", assessment.finding.fix.only_printed, "yellow")
        if assessment.may_pass and not with_remedy:
            terminal.row("Note", "It may still pass by itself.", "yellow")

    def show_steps(self, steps: Sequence[FixStep], done: int = 0) -> None:
        terminal.line()
        fix_layout.show_steps(steps, "  ", done)
        terminal.line()

    def show_at_source(self, steps: Sequence[FixStep]) -> None:
        for step in (each for each in steps if each.source):
            for heading, listing in fix_layout.at_source(step):
                terminal.paragraph(heading, "yellow")
                for text in listing:
                    self.show_command(text)
        terminal.line()

    def show_by_hand(self, steps: Sequence[FixStep]) -> None:
        for text in kubectl.fixing(steps, self._cluster_flags).lines(terminal.width() - 4):
            self.show_command(text)

    def show_command(self, command: str) -> None:
        terminal.line(f"    {command}", "cyan")

    def show_gaps(self, coverage: Coverage) -> None:
        if coverage.has_errors:
            layout.show_gaps(coverage)

    def progress(self) -> AbstractContextManager[ShowProgress]:
        return terminal.progress()

    def waiting(self) -> AbstractContextManager[ShowProgress]:
        return terminal.waiting()

    def choose(self, need: Need) -> str:
        terminal.line()
        terminal.paragraph(need.question, bold=True)
        terminal.paragraph(need.hint, lead="  ")
        for choice in need.choices:
            terminal.line(f"  - {choice}")
        while objection := need.objection_to(answer := _read(need.key)):
            terminal.paragraph(f"That is not valid: {objection}.", "yellow")
        return answer

    def confirm(self, question: str) -> bool:
        while (answer := _read(f"{question} [y/N]").lower()) not in ("", "y", "yes", "n", "no"):
            terminal.line("Answer y or n.", "yellow")
        return answer.startswith("y")

    def has_typed(self, name: str, why: str) -> bool:
        terminal.paragraph(why, "red")
        return _read(f"To go on, type {name}") == name


def _read(prompt: str) -> str:
    try:
        return str(click.prompt(terminal.printable(prompt), "", show_default=False)).strip()
    except click.Abort:  # click would exit 1, which means that the answer was no
        raise KeyboardInterrupt from None
