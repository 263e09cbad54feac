"""A cure: a pure function from a finding to the steps of its fix."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import TypeVar

from functions.core.cures.guard import refusal
from functions.core.model.errors import Bug, OpmedicError
from functions.core.model.findings import Finding
from functions.core.model.fixes import Fix, FixStep, Need, Verb
from functions.core.model.once import cached_property
from functions.core.model.view import TolerantView
from functions.core.operators.finders import find_operator
from functions.core.operators.operator import Operator

T = TypeVar("T")
_UNPROVED = "These steps have not been proved on a real cluster, so opmedic does not run them."
_BY_HAND = "This fix needs a step that opmedic never takes, so opmedic runs none of the steps."


class _Undecided(Exception):
    """The further steps depend on a choice. It carries a sentence that stands for them."""


@dataclass
class Case:
    """What a cure works from."""

    finding: Finding
    view: TolerantView
    now: datetime
    chosen: Mapping[str, str]
    needs: list[Need] = field(default_factory=list)

    @cached_property
    def operator(self) -> Operator | None:
        """The one that the finding is on, or else the first that it affects."""
        finding = self.finding
        along = (link.ref for link in reversed(finding.links) if link.ref in finding.affects)
        roots = filter(None, map(self.view.get, (*along, *finding.affects[:1])))
        return next((find_operator(each, self.view, self.now, [each.ref]) for each in roots), None)

    def ask(
        self,
        key: str,
        question: str,
        choices: Sequence[str] = (),
        hint: str = "",
        check: Callable[[str], str] = lambda _: "",
    ) -> str:
        """A value for a step. Until a person has chosen, it is a placeholder such as `<key>`."""
        need = Need(key, question, tuple(choices), hint, check)
        if key in self.chosen and not need.objection_to(self.chosen[key]):
            return self.chosen[key]
        self.needs.append(need)
        return need.placeholder

    def pick(self, key: str, question: str, options: Mapping[str, T], outline: str) -> T:
        """A choice that decides which steps follow. Until it is made, `outline` stands for them."""
        answer = self.ask(key, question, list(options))
        if answer not in options:
            raise _Undecided(outline)
        return options[answer]


@dataclass(frozen=True)
class Cure:
    rule: str
    codes: tuple[str, ...]
    steps: Callable[[Case], Iterable[FixStep]]
    is_proved: bool

    def fix(
        self, finding: Finding, view: TolerantView, now: datetime, chosen: Mapping[str, str]
    ) -> Fix | None:
        """None if it has no steps for this finding, or asks for one that nobody may take."""
        case, steps, open_end = Case(finding, view, now, chosen), [], []
        try:
            for step in self.steps(case):
                steps.append(step)
        except _Undecided as outline:
            open_end.append(FixStep(Verb.BY_HAND, str(outline)))
        except OpmedicError:
            raise
        except Exception as crash:  # the finding still stands
            return Fix((), only_printed=f"There are no steps, for {Bug.of(crash)}.")
        if not (steps or open_end) or any(refusal(step, case.needs) for step in steps):
            return None
        is_by_hand = any(step.verb == Verb.BY_HAND for step in steps)
        only_printed = _BY_HAND if is_by_hand else "" if self.is_proved else _UNPROVED
        given = partial(self.fix, finding, view, now)
        return Fix((*steps, *open_end), tuple(case.needs), only_printed, given)


def cure(
    rule: str, *codes: str, proved: bool
) -> Callable[[Callable[[Case], Iterable[FixStep]]], Cure]:
    """Declares a cure, in a package's `fixes/`. Of several for a code, the first with steps counts.

    It is `proved` once a test in tests/real has cured the fault with it. Else it is only printed.
    """
    return lambda steps: Cure(rule, codes, steps, proved)


def fix_for(
    finding: Finding, cures: Iterable[Cure], view: TolerantView, now: datetime
) -> Fix | None:
    own = (each for each in cures if each.rule == finding.rule and finding.code in each.codes)
    return next(filter(None, (each.fix(finding, view, now, {}) for each in own)), None)
