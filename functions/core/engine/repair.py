"""One repair that the gates have let through: pay, decide again from fresh reads, write."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from functions.core.engine import writes
from functions.core.engine.gates import Gates
from functions.core.kube.live import CachedView, NotingView
from functions.core.model.actions import Patch
from functions.core.model.errors import OpmedicError
from functions.core.model.findings import Finding
from functions.core.model.marks import IGNORE, mark_on
from functions.core.model.objects import Object
from functions.core.model.results import Outcome, Result, Step, StepOutcome
from functions.core.model.view import View
from functions.core.records.ledger import Ledger

_RETRIES = 4
Decide = Callable[[], Finding | None]


@dataclass(frozen=True)
class Attempt:
    finding: Finding
    checked: Object  # the object whose check gave the finding
    now: datetime
    gates: Gates
    ledger: Ledger
    wanted: Callable[[Finding], bool]

    def run(self) -> Result:
        result = self._pay_and_write(self._confirm)
        if result.outcome != Outcome.LOST_RACE:
            return result

        # OLM may rewrite an object faster than a payment takes. So pay once more, for whichever
        # version comes, and leave only the rule's own reads between the read and the write.
        opt_outs = CachedView(self.ledger.api)
        if not self._decide_again(opt_outs):
            return result
        result = self._pay_and_write(lambda: self._decide_again(opt_outs), any_version=True)
        if result.outcome == Outcome.LOST_RACE and result.steps and self._decide_again(opt_outs):
            reason = f"it changed before each of {1 + _RETRIES} attempts ({result.steps[0].error})"
            return replace(result, reason=reason, gave_up=True)
        return result

    def _pay_and_write(self, decide: Decide, any_version: bool = False) -> Result:
        payment = self.gates.payment(self.ledger, self.finding, self.now, any_version)
        if refusal := payment.pay():
            return refusal
        for _ in range(_RETRIES if any_version else 1):
            result = self._write(decide)
            if not (result.steps and result.steps[0].lost_race):
                break
        if not result.steps or not result.steps[0].may_have_written:
            payment.refund()
        return replace(result, intent=payment.intent)

    def _write(self, decide: Decide) -> Result:
        finding = self.finding
        try:
            fresh = decide()
        except OpmedicError as error:
            return Result(finding, Outcome.FAILED, str(error), error)
        steps = writes.carry_out(self.ledger.api, fresh.actions) if fresh else ()
        if not steps or steps[0].lost_race:
            return Result(finding, Outcome.LOST_RACE, "it changed after it was read", steps=steps)
        failure = next((step.failure for step in steps if step.failure), None)
        if steps[0].failure:
            return Result(finding, Outcome.FAILED, str(failure), failure, steps=steps)
        if steps[0].outcome == StepOutcome.HELD:
            return Result(finding, Outcome.REPORTED, _still_there(steps[0]), steps=steps)
        if failure:
            reason = f"a later step failed: {failure}"
        elif any(step.outcome == StepOutcome.CHANGED for step in steps):
            reason = "a later step was left out, because its object had changed"
        else:
            reason = "; ".join(_still_there(s) for s in steps if s.outcome == StepOutcome.HELD)
        return Result(finding, Outcome.REPAIRED, reason, failure, steps=steps)

    def _confirm(self) -> Finding | None:
        """Decide again from fresh reads, since a precondition covers only the object written."""

        def essence(each: Finding) -> object:
            sent = [a.body if isinstance(a, Patch) else a.options for a in each.actions]
            return _repair_of(each), each.guarded_by, sent

        again = self._ask_the_rule(self.checked, self.now)
        return self.finding if essence(self.finding) in map(essence, again) else None

    def _decide_again(self, opt_outs: View) -> Finding | None:
        """The same repair for the objects as they are now, if it is still due and allowed."""
        gates = self.gates
        if not (obj := self.ledger.api.get(self.checked.ref)):
            return None
        for fresh in self._ask_the_rule(obj, datetime.now(UTC)):
            if _repair_of(fresh) == _repair_of(self.finding) and self.wanted(fresh):
                opted_out = gates.opted_out(gates.traced(fresh, opt_outs), opt_outs, self.now)
                is_held = gates.why_only_reported(fresh) or opted_out
                return None if is_held else fresh
        return None

    def _ask_the_rule(self, obj: Object, now: datetime) -> list[Finding]:
        """Nothing, if its reads show an opt-out that has come since the gates looked."""
        view = NotingView(self.ledger.api, self.finding.guarded_by)
        found = self.gates.rules.unexplained(self.finding.rule, obj, view, now)
        return [] if mark_on(view.noted.values(), IGNORE, now) else found


def _still_there(step: Step) -> str:
    obj = step.action.object
    return f"{obj.ref} was deleted, but finalizers still hold it: {', '.join(obj.finalizers)}"


def _repair_of(finding: Finding) -> object:
    """What the grace period and the payment were for. Versions are no part of it."""
    written = [(type(action), action.object.uid) for action in finding.actions]
    return finding.subject.uid, finding.budget_target, finding.grace, finding.fingerprint, written
