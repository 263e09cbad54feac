"""What became of a finding."""

import enum
from dataclasses import dataclass

from functions.core.errors import OpmedicError
from functions.core.findings import Finding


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


@dataclass(frozen=True)
class Result:
    finding: Finding
    outcome: Outcome
    reason: str = ""
    error: OpmedicError | None = None
    # Why the Kubernetes Event could not be written, if so.
    event_error: str = ""
