"""How often one target may be repaired, and one rule may repair."""

import contextlib
import math
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import ClassVar

from functions.core.errors import OpmedicError, Refusal, Unavailable
from functions.core.findings import Finding
from functions.core.ledger import Ledger, Record
from functions.core.model import timestamp

AT_ONCE = 3
FIRST_WAIT_SECONDS = 60
LONGEST_WAIT_SECONDS = 3600
QUIET_SECONDS = 1800
CEILING_WINDOW_SECONDS = 600


class BudgetExhausted(Refusal):
    def about(self, finding: Finding) -> str:
        return f"the budget of {finding.budget_target} is spent: {self}"


class CeilingReached(Refusal):
    pass


@dataclass(frozen=True)
class Budget(Record):
    TYPE: ClassVar[str] = "budget"

    repairs: int
    last: int  # in Unix time
    # The write that was last paid for. It can succeed only once, so all who try it share the cost.
    paid_for: str
    shared: bool

    @property
    def wait(self) -> int:
        if self.repairs < AT_ONCE:
            return 0
        doublings = min(self.repairs - AT_ONCE, 16)
        return min(FIRST_WAIT_SECONDS << doublings, LONGEST_WAIT_SECONDS)

    @property
    def lifetime(self) -> int:
        return self.wait + QUIET_SECONDS


@dataclass(frozen=True)
class Ceiling(Record):
    TYPE: ClassVar[str] = "ceiling"

    repairs: int
    since: int

    @property
    def lifetime(self) -> int:
        return CEILING_WINDOW_SECONDS


def spend(budget: Budget | None, write: str, now: int) -> Budget:
    if not budget or now >= budget.last + budget.lifetime:
        return Budget(1, now, write, shared=False)
    if budget.paid_for == write:
        return replace(budget, shared=True)
    if budget.wait and now < budget.last + budget.wait:
        raise BudgetExhausted(
            f"{budget.repairs} repairs have not cured it; the next may come at "
            f"{_time(budget.last + budget.wait)}"
        )
    return Budget(budget.repairs + 1, now, write, shared=False)


def count(ceiling: Ceiling | None, limit: int, now: int) -> Ceiling:
    if not ceiling or now >= ceiling.since + CEILING_WINDOW_SECONDS:
        return Ceiling(1, now)
    if ceiling.repairs >= limit:
        raise CeilingReached(
            f"this rule has made {ceiling.repairs} repairs in the cluster (OPMEDIC_CEILING); "
            f"the next may come at {_time(ceiling.since + CEILING_WINDOW_SECONDS)}"
        )
    return replace(ceiling, repairs=ceiling.repairs + 1)


class Payment:
    """For one repair. It comes before the write, so a crash can lose budget but never gain any."""

    def __init__(self, ledger: Ledger, finding: Finding, limit: int, now: datetime) -> None:
        first = finding.actions[0].object
        self._ledger = ledger
        self._rule = finding.rule
        self._target = str(finding.budget_target)
        self._write = f"{first.uid}@{first.version}"
        self._limit = limit
        self._now = math.ceil(now.timestamp())
        self._before: Budget | None = None
        self._after: Budget | None = None
        self._counted: Ceiling | None = None

    def check(self) -> None:
        """Raise as `pay` would, and spend nothing."""
        spend(self._ledger.read(Budget, self._target), self._write, self._now)
        count(self._ledger.read(Ceiling, self._rule), self._limit, self._now)

    def pay(self) -> None:
        try:
            self._ledger.update(Budget, self._target, self._spend, guess=True)
        except (Refusal, OpmedicError) as error:
            if not isinstance(error, Unavailable):  # else the budget may have been written
                self._uncount()
            raise
        if self._before and self._before.paid_for == self._write:
            self._uncount()

    def refund(self) -> None:
        """For a write that certainly did not happen. If someone else may have made it, no."""
        refunded = False

        def give_back(budget: Budget | None) -> Budget | None:
            nonlocal refunded
            # Only while it stands as this payment left it, or later payments would go with it.
            refunded = bool(budget and budget == self._after and not budget.shared)
            return self._before if refunded else budget

        with contextlib.suppress(OpmedicError):
            self._ledger.update(Budget, self._target, give_back)
            if refunded:
                self._uncount()

    def _spend(self, budget: Budget | None) -> Budget:
        self._before = budget
        self._after = spent = spend(budget, self._write, self._now)
        # The ceiling is written first: whoever shares this payment relies on that.
        if not spent.shared and not self._counted:
            self._count_in_ceiling()
        return spent

    def _count_in_ceiling(self) -> None:
        counted = None

        def add_one(ceiling: Ceiling | None) -> Ceiling:
            nonlocal counted
            counted = count(ceiling, self._limit, self._now)
            return counted

        self._ledger.update(Ceiling, self._rule, add_one, guess=True)
        self._counted = counted  # only once it is written

    def _uncount(self) -> None:
        counted, self._counted = self._counted, None

        def give_back(ceiling: Ceiling | None) -> Ceiling | None:
            if ceiling and counted and ceiling.since == counted.since:
                return replace(ceiling, repairs=ceiling.repairs - 1)
            return ceiling

        if counted:
            with contextlib.suppress(OpmedicError):
                self._ledger.update(Ceiling, self._rule, give_back)


def _time(unix_time: int) -> str:
    return timestamp(datetime.fromtimestamp(min(unix_time, 2**35), UTC))
