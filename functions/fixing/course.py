"""All that it takes to finish a fix, with no finding in hand."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from functions.core.model.face import timestamp
from functions.core.model.findings import Finding
from functions.core.model.fixes import FixStep, Target
from functions.core.model.objects import AnyRef
from functions.core.operators.finders import OPERATOR_KINDS
from functions.diagnosis.wording import short_name

_RESUMED_WITHIN = timedelta(days=1)


@dataclass(kw_only=True)
class Course:
    """One fix, from the answer yes to its last step."""

    id: str
    server: str
    begun: str
    finding: dict[str, Any]  # its summary
    subject: Target
    names: list[str]  # each NAME that means it
    operators: list[Target]
    guarded_by: list[Target]  # besides the steps' targets, whose opt-out counts
    steps: list[FixStep]
    chosen: dict[str, str] = field(default_factory=dict)
    done: int = 0
    tried: int = 0  # one more than `done` while a step may or may not have been taken
    spared: list[int] = field(default_factory=list)  # steps that another had taken already
    is_over: bool = False

    @classmethod
    def of(
        cls, finding: Finding, steps: Sequence[FixStep], server: str, named: Sequence[str]
    ) -> Self:
        subject = finding.subject.ref
        operators = [each for each in finding.affects if each.kind in OPERATOR_KINDS]
        names = [finding.fix_name, *(named if len(named) == 1 else ())]
        for ref in (subject, *operators):
            names += [short_name(ref), ref.name, f"{ref.kind.name.lower()}/{ref.name}"]
        guards = [subject, *finding.guarded_by, *(link.ref for link in finding.chain)]
        guards += () if finding.affects[1:] else finding.affects
        return cls(
            id=secrets.token_hex(8),
            server=server,
            begun=timestamp(datetime.now(UTC)),
            finding=finding.summary(),
            subject=Target.of(subject),
            names=list(dict.fromkeys(names)),
            operators=list(map(Target.of, operators)),
            guarded_by=list(map(Target.of, dict.fromkeys(guards))),
            steps=list(steps),
        )

    @property
    def steps_left(self) -> list[FixStep]:
        return self.steps[self.done :]

    @property
    def steps_to_undo(self) -> list[FixStep]:
        return [e for place, e in enumerate(self.steps[: self.tried]) if place not in self.spared]

    @property
    def place(self) -> str:
        return f"{min(self.done + 1, len(self.steps))} of {len(self.steps)}"

    @property
    def is_too_old(self) -> bool:
        return datetime.now(UTC) - datetime.fromisoformat(self.begun) > _RESUMED_WITHIN

    @property
    def operator_refs(self) -> frozenset[AnyRef]:
        kinds = {kind.name: kind for kind in OPERATOR_KINDS}
        return frozenset(kinds[e.kind].ref(e.namespace, e.name) for e in self.operators)

    def is_meant_by(self, named: Sequence[str], namespace: str) -> bool:
        homes = {"", *(each.namespace for each in (self.subject, *self.operators))}
        return namespace in homes and (not named or not set(named).isdisjoint(self.names))
