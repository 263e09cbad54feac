"""The diagnosis of one cluster or dump, which each format then shows."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from functions.core.model.objects import AnyRef
from functions.core.model.operators import OperatorState, State
from functions.diagnosis.assessment import Assessment
from functions.diagnosis.coverage import Coverage
from functions.diagnosis.focus import Focus
from functions.diagnosis.names import Names
from functions.diagnosis.provenance import Provenance
from functions.diagnosis.where import Where
from functions.diagnosis.wording import counted

FINDINGS_EXIT, ERROR_EXIT = 1, 2
_MOST_ROWS = 10


@dataclass(frozen=True)
class Report:
    provenance: Provenance
    where: Where
    names: Names
    operators: Sequence[OperatorState]  # the worst first
    assessments: Sequence[Assessment]
    coverage: Coverage
    notes: Sequence[str] = ()
    files: tuple[int, int] | None = None  # read and skipped
    uses_installed: bool = False
    focus: Focus = field(default_factory=Focus)

    @property
    def is_healthy(self) -> bool:
        """Only an operator can be proved healthy, so without one nothing is."""
        all_well = all(each.state == State.HEALTHY for each in self.operators)
        return bool(self.operators) and all_well and self.coverage.is_whole and not self.assessments

    @property
    def unsilenced(self) -> list[Assessment]:
        return [each for each in self.assessments if not each.silenced]

    @property
    def exit_code(self) -> int:
        if self.unsilenced:
            return FINDINGS_EXIT
        return ERROR_EXIT if self.coverage.has_errors else 0

    @cached_property
    def ranked(self) -> list[Assessment]:
        """For a person: what is certain and holds up the most comes first."""
        return sorted(
            self.assessments,
            key=lambda d: (bool(d.silenced), not d.is_confirmed, -len(d.finding.affects)),
        )

    @cached_property
    def finding_numbers(self) -> dict[AnyRef, list[int]]:
        """By operator, the places in `ranked` of the findings that affect it."""
        numbers: dict[AnyRef, list[int]] = {}
        for number, diagnosis in enumerate(self.ranked, 1):
            for ref in diagnosis.affected:
                numbers.setdefault(ref, []).append(number)
        return numbers

    @cached_property
    def states(self) -> Counter[State]:
        return Counter(each.state for each in self.operators)

    @property
    def listed_operators(self) -> Sequence[OperatorState]:
        """All of a few. Of many, the healthy ones are only counted."""
        if len(self.operators) <= _MOST_ROWS:
            return self.operators
        return [each for each in self.operators if each.state != State.HEALTHY]

    @property
    def tally(self) -> str:
        states = ", ".join(f"{count:,} {state}" for state, count in self.states.items())
        return f"{counted(len(self.operators), 'operator')}: {states}" if states else ""

    def why(self, operator: OperatorState) -> str:
        """A finding's text is not repeated for each operator that it affects."""
        numbers = self.finding_numbers.get(operator.ref, [])
        found = ((number, self.ranked[number - 1]) for number in numbers)
        rules = (f"[{n}] {each.finding.rule}{each.tag * bool(each.silenced)}" for n, each in found)
        return ", ".join(rules) or operator.why

    @property
    def summary(self) -> str:
        # Only the kinds that can be repaired are counted, and an input may have none of those.
        otherwise = "their workloads" if self.operators else "no object"
        checked = self.coverage.describe_checked(otherwise)
        if self.where.namespace:
            checked += f" in namespace {self.where.namespace}"
        if self.files and self.files != (1, 0):
            checked += f"; read {counted(self.files[0], 'file')}, skipped {self.files[1]:,}"
        if self.is_healthy:
            return f"Healthy: checked {counted(len(self.operators), 'operator')}, {checked}."
        count = counted(len(self.assessments), "finding") if self.assessments else "No findings"
        if silenced := len(self.assessments) - len(self.unsilenced):
            count += f" ({silenced:,} silenced)"
        if self.names:
            count += f" for {', '.join(map(str, self.names))}"
        if self.coverage.has_errors and not self.assessments:
            count += " in what could be read"
        tally = self.tally or ("" if self.names or self.assessments else "No operator was found")
        return ". ".join(filter(None, [count, tally, f"Checked {checked}."]))

    @property
    def repair_command(self) -> str:
        """With the same flags, or it would go to another cluster. Empty if it would do nothing."""
        repairable = [each.finding for each in self.assessments if each.is_repairable]
        if self.files or not repairable:
            return ""
        words = ["opmedic", "repair", *self.where.cluster_flags]
        words += ["--installed-settings"] if self.uses_installed else []
        targets = [finding.budget_target for finding in repairable]
        if self.where.namespace and all(ref.namespace == self.where.namespace for ref in targets):
            words += ["-n", self.where.namespace]
        elif self.where.namespace:
            return shlex.join([*words, *_as_arguments(targets)])
        return shlex.join([*words, *(_as_arguments(targets) if self.names else ())])

    def as_json(self) -> dict[str, Any]:
        return {
            "findings": [each.as_json() for each in self.assessments],
            **self.coverage.as_json(),
            "files": {"read": self.files[0], "skipped": self.files[1]} if self.files else None,
            "operators": [each.summary() for each in self.operators],
            "healthy": self.is_healthy,
            "notes": list(self.notes),
            **self.provenance.as_json(),
        }


def _as_arguments(refs: list[AnyRef]) -> list[str]:
    return list(dict.fromkeys(f"{ref.kind.name.lower()}/{ref.name}" for ref in refs))
