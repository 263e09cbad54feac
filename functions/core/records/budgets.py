"""How often one target may be repaired, and one rule may repair."""

import contextlib
import math
import secrets
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, ClassVar, Self, TypedDict

from functions.core.kube.background import WRITERS
from functions.core.model.errors import OpmedicError, Refusal, UnreadableRecord
from functions.core.model.face import timestamp
from functions.core.model.findings import Finding
from functions.core.model.results import Outcome, Result
from functions.core.records.history import RepairRecord, intent_of
from functions.core.records.ledger import SKEW_SECONDS, Ledger, Record

AT_ONCE = 3
FIRST_WAIT_SECONDS = 60
LONGEST_WAIT_SECONDS = 3600
QUIET_SECONDS = 1800
CEILING_WINDOW_SECONDS = 600
_RECEIPTS_KEPT = 8
_TRIES_KEPT = 32
_INTENT_SECONDS = 2


class BudgetExhausted(Refusal):
    pass


class CeilingReached(Refusal):
    pass


class Receipt(TypedDict):
    """What it takes to undo one payment, whatever has been paid since."""

    write: str
    tries: int  # those who share it, less those who know that they did not write
    last_before: int  # the budget's `last` before this payment


@dataclass(frozen=True)
class Budget(Record):
    TYPE: ClassVar[str] = "budget"

    repairs: int
    last: int  # in Unix time
    # The write that was last paid for. It can succeed only once, so all who try it share the cost.
    paid_for: str
    shared: bool
    receipts: list[Receipt] = field(default_factory=list)  # oldest first

    def receipt(self, write: str) -> Receipt | None:
        return next((each for each in self.receipts if each["write"] == write), None)

    def with_tries(self, write: str, more: int) -> Self:
        receipts = [
            each | {"tries": each["tries"] + more} if each["write"] == write else each
            for each in self.receipts
        ]
        return replace(self, receipts=receipts)

    def as_of(self, now: int) -> Self:
        return replace(self, last=now) if self.last > now + SKEW_SECONDS else self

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
    # For the latest writes, as in a Receipt: all who try one write are counted once.
    tries: dict[str, int] = field(default_factory=dict)

    def as_of(self, now: int) -> Self:
        return replace(self, since=now) if self.since > now + SKEW_SECONDS else self

    @property
    def lifetime(self) -> int:
        return CEILING_WINDOW_SECONDS


def spend(budget: Budget | None, write: str, now: int) -> Budget:
    if not budget or now >= budget.last + budget.lifetime:
        return Budget(1, now, write, shared=False)
    if budget.paid_for == write or budget.receipt(write):
        return replace(budget.with_tries(write, 1), shared=True)
    if budget.wait and now < budget.last + budget.wait:
        raise BudgetExhausted(
            f"{budget.repairs} repairs have not fixed it; the next is allowed at "
            f"{_time(budget.last + budget.wait)}"
        )
    return Budget(budget.repairs + 1, now, write, shared=False, receipts=budget.receipts)


def take_back(budget: Budget, receipt: Receipt) -> Budget | None:
    """The budget as if that payment had never been made."""
    if budget.repairs <= 1:
        return None
    place = budget.receipts.index(receipt)
    earlier, later = budget.receipts[:place], budget.receipts[place + 1 :]
    if later:
        later[0] = later[0] | {"last_before": receipt["last_before"]}
        return replace(budget, repairs=budget.repairs - 1, receipts=earlier + later)
    return Budget(budget.repairs - 1, receipt["last_before"], "", shared=False, receipts=earlier)


def count(ceiling: Ceiling | None, write: str, limit: int, now: int) -> Ceiling:
    if not ceiling or now >= ceiling.since + CEILING_WINDOW_SECONDS:
        return Ceiling(1, now, {write: 1})
    if write in ceiling.tries:
        return replace(ceiling, tries=ceiling.tries | {write: ceiling.tries[write] + 1})
    if ceiling.repairs >= limit:
        raise CeilingReached(
            f"this rule has made {ceiling.repairs} repairs in the cluster (OPMEDIC_CEILING); the "
            f"next is allowed at {_time(ceiling.since + CEILING_WINDOW_SECONDS)}"
        )
    latest = [*ceiling.tries.items(), (write, 1)][-_TRIES_KEPT:]
    return replace(ceiling, repairs=ceiling.repairs + 1, tries=dict(latest))


def uncount(ceiling: Ceiling, write: str) -> Ceiling:
    """A write that it no longer names stays counted."""
    if write not in ceiling.tries:
        return ceiling
    if ceiling.tries[write] > 1:
        return replace(ceiling, tries=ceiling.tries | {write: ceiling.tries[write] - 1})
    others = {each: tries for each, tries in ceiling.tries.items() if each != write}
    return replace(ceiling, repairs=ceiling.repairs - 1, tries=others)


class Payment:
    """For one repair. It comes before the write, so a crash can lose budget but never gain any.
    The history gets its entry at the same time, so a crash cannot hide a repair either.

    With `any_version` it covers one write to whichever version comes, so nobody may share it.
    """

    def __init__(
        self, ledger: Ledger, finding: Finding, limit: int, now: datetime, any_version: bool = False
    ) -> None:
        first = finding.actions[0].object
        version = f"any-{secrets.token_hex(8)}" if any_version else first.resource_version
        self._ledger = ledger
        self._finding = finding
        self._rule = finding.rule
        self._target = str(finding.budget_target)
        self._write = f"{first.uid}@{version}"
        self._limit = limit
        self._now = math.ceil(now.timestamp())
        self._has_spent = False
        self._intent: RepairRecord | None = None
        self._counted: Ceiling | None = None

    @property
    def intent(self) -> str:
        return self._intent.id if self._intent else ""

    def check(self) -> Result | None:
        """Answers as `pay` would, and spends nothing."""
        return self._refusal_of(partial(self._check, self._ledger.read))

    def pay(self) -> Result | None:
        """None once it is paid; else why the repair is held back."""
        return self._refusal_of(self._pay)

    def _refusal_of(self, attempt: Callable[[], None]) -> Result | None:
        try:
            attempt()
        except BudgetExhausted as refusal:
            reason = f"the budget of {self._target} is spent: {refusal}"
            return Result(self._finding, Outcome.BUDGET_EXHAUSTED, reason)
        except CeilingReached as refusal:
            return Result(self._finding, Outcome.CEILING_REACHED, str(refusal))
        except OpmedicError as error:
            raise error.within("cannot save the budget") from error
        return None

    def _check(self, read: Callable[..., Any]) -> None:
        spend(read(Budget, self._target), self._write, self._now)
        count(read(Ceiling, self._rule), self._write, self._limit, self._now)

    def _pay(self) -> None:
        """All three records side by side. If a brake refuses, the others are taken back."""
        try:
            self._check(self._ledger.last_seen)
        except (Refusal, UnreadableRecord):  # then a repair that is held back need write nothing
            self._check(partial(self._ledger.update, change=lambda record: record))
        counting, noting = WRITERS.submit(self._count), WRITERS.submit(self._note_intent)
        try:
            try:
                self._ledger.update(Budget, self._target, self._spend, guess=True)
                self._has_spent = True
            finally:
                wait([counting, noting])
            counting.result()
        except (Refusal, OpmedicError):
            self.refund()
            raise

    def refund(self) -> None:
        """For a write that certainly was not made here. The last who shares it takes it back."""
        ledger = self._ledger.past_the_deadline()
        if self._has_spent:
            with contextlib.suppress(OpmedicError):
                ledger.update(Budget, self._target, self._unspend)
        if self._counted:
            with contextlib.suppress(OpmedicError):
                ledger.update(Ceiling, self._rule, self._uncount)
        if self._intent:
            with contextlib.suppress(OpmedicError):
                ledger.update(RepairRecord, self._intent.about, lambda _: None, guess=True)

    def _note_intent(self) -> None:
        """No repair depends on its history, so one that cannot be written is tried again after."""
        ledger = self._ledger.within(min(_INTENT_SECONDS, self._ledger.api.seconds_left))
        self._intent = intent = intent_of(self._finding, ledger.function, ledger.home.user)
        with contextlib.suppress(OpmedicError):
            ledger.update(RepairRecord, intent.about, lambda _: intent, guess=True)

    def _spend(self, budget: Budget | None) -> Budget:
        spent = spend(budget, self._write, self._now)
        if spent.shared:
            return spent
        receipt = Receipt(write=self._write, tries=1, last_before=budget.last if budget else 0)
        return replace(spent, receipts=[*spent.receipts, receipt][-_RECEIPTS_KEPT:])

    def _unspend(self, budget: Budget | None) -> Budget | None:
        if not budget or not (receipt := budget.receipt(self._write)):
            return budget
        if receipt["tries"] > 1:
            return budget.with_tries(self._write, -1)
        return take_back(budget, receipt)

    def _count(self) -> None:
        def add(ceiling: Ceiling | None) -> Ceiling:
            return count(ceiling, self._write, self._limit, self._now)

        self._counted = self._ledger.update(Ceiling, self._rule, add, guess=True)

    def _uncount(self, ceiling: Ceiling | None) -> Ceiling | None:
        if ceiling and self._counted and ceiling.since == self._counted.since:
            return uncount(ceiling, self._write)
        return ceiling


def _time(unix_time: int) -> str:
    return timestamp(datetime.fromtimestamp(min(unix_time, 2**35), UTC))
