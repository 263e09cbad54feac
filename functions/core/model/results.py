"""What became of a finding."""

import enum
from dataclasses import dataclass

from functions.core.model.actions import Action
from functions.core.model.errors import OpmedicError
from functions.core.model.findings import Finding
from functions.core.model.objects import AnyRef


class Outcome(enum.StrEnum):
    REPAIRED = "repaired"
    REPORTED = "reported"
    DRY_RUN = "dry-run"
    IGNORED = "ignored"
    WAITING = "waiting"
    BUDGET_EXHAUSTED = "budget-exhausted"
    CEILING_REACHED = "ceiling-reached"
    LOST_RACE = "lost-race"
    FAILED = "failed"


class StepOutcome(enum.StrEnum):
    DONE = "done"
    HELD = "held-by-finalizer"  # it was deleted, but is still there
    GONE = "already-gone"
    CHANGED = "changed-meanwhile"  # so it was not written
    FAILED = "failed"
    UNKNOWN = "unknown"  # sent, but with no clear answer
    NOT_TRIED = "not-tried"


@dataclass(frozen=True)
class Step:
    """One write of a repair, and what became of it."""

    action: Action
    outcome: StepOutcome
    error: OpmedicError | None = None

    @property
    def lost_race(self) -> bool:
        return self.outcome in (StepOutcome.GONE, StepOutcome.CHANGED)

    @property
    def may_have_written(self) -> bool:
        return self.outcome in (StepOutcome.DONE, StepOutcome.HELD, StepOutcome.UNKNOWN)

    @property
    def failure(self) -> OpmedicError | None:
        return None if self.lost_race else self.error

    def summary(self) -> dict[str, str]:
        """For log lines and JSON output. It holds nothing of the object's content."""
        return {
            "verb": self.action.right.verb,
            "kind": self.action.object.kind.name,
            "namespace": self.action.object.namespace,
            "name": self.action.object.name,
            "subresource": self.action.right.subresource,
            "outcome": self.outcome,
            "reason": str(self.failure or ""),
        }

    def __str__(self) -> str:
        return f"{described(self.action)}: {self.outcome.replace('-', ' ')}"


def described(action: Action) -> str:
    part = f"the {action.right.subresource} of " if action.right.subresource else ""
    return f"{action.right.verb} {part}{action.object.ref}"


@dataclass(frozen=True)
class Result:
    finding: Finding
    outcome: Outcome
    reason: str = ""
    error: OpmedicError | None = None
    # Why the Kubernetes Event could not be written, if so.
    event_error: str = ""
    # The writes of the last attempt, in order. Empty if none was sent.
    steps: tuple[Step, ...] = ()
    # For a lost race: the fault is still there, and every attempt to repair it lost.
    gave_up: bool = False
    # For an ignored finding: it would otherwise still wait for its grace period.
    may_pass: bool = False
    # While it waits: the object to check again, and the Unix time at which the wait ends.
    look_again: tuple[AnyRef, float] | None = None
    # The object whose check gave the finding, which need not be its subject.
    checked: AnyRef | None = None
    # The id of the history entry that was written before the repair.
    intent: str = ""
