"""Checks one object live, and takes each of its findings through the gates to the repair."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from functions.core.engine.gates import Check, Gates
from functions.core.engine.repair import Attempt
from functions.core.engine.rule_set import Examination
from functions.core.model.actions import Delete
from functions.core.model.errors import OpmedicError, Unavailable
from functions.core.model.findings import Finding, Grace
from functions.core.model.objects import AnyRef, Object
from functions.core.model.results import Outcome, Result
from functions.core.model.view import View, get_if_installed
from functions.core.records import grace
from functions.core.records.ledger import Ledger


class Executor:
    """For one event or one sweep. Several threads may share it.

    Findings that are not `wanted` are passed over in silence. A check that fails is noted in the
    gaps of the ledger's Api.
    """

    def __init__(
        self,
        gates: Gates,
        ledger: Ledger,
        on_result: Callable[[Result], None],
        wanted: Callable[[Finding], bool] = lambda _: True,
    ) -> None:
        self.gates = replace(gates, ledger=ledger)
        self.ledger = ledger
        self._on_result = on_result
        self._wanted = wanted
        self._handled: set[object] = set()
        self._lock = threading.Lock()

    def check(self, ref: AnyRef, view: View) -> list[Result]:
        now = datetime.now(UTC)
        obj = get_if_installed(ref, view)
        examination = self.gates.rules.examine(obj, view, now) if obj else Examination()
        for error in examination.errors:
            self.ledger.api.gaps.note_failure(ref, error)
        check, results = Check(ref, examination.findings, view, now), []
        for finding in examination.findings:
            if (
                obj
                and self._is_first((finding.key, finding.budget_target))
                and self._wanted(finding)
            ):
                if finding.repair:
                    result = self._see_through(finding, obj, check)
                    # After the repair, which must not wait for all of these reads.
                    whole = self.gates.rules.completed(finding, view)
                else:
                    whole = self.gates.rules.completed(finding, view)
                    result = self._see_through(whole, obj, check)
                whole = self.gates.rules.with_fix(whole, view, now)
                results.append(replace(result, finding=whole, checked=ref))
                self._on_result(results[-1])
        if not (examination.errors or any(_leaves_nothing_to_forget(r, ref) for r in results)):
            self._forget(ref, but=examination.findings)
        return results

    def _is_first(self, key: object) -> bool:
        with self._lock:
            is_new = key not in self._handled
            self._handled.add(key)
        return is_new

    def _see_through(self, finding: Finding, checked: Object, check: Check) -> Result:
        try:
            traced = self.gates.traced(finding, check.view)
            if held := next(self.gates.closed(traced, check), None):
                return held
            result = Attempt(
                finding, checked, check.now, self.gates, self.ledger, self._wanted
            ).run()
        except OpmedicError as error:
            return Result(finding, Outcome.FAILED, str(error), error)
        has_waited = finding.grace != Grace.NONE and self.gates.settings.grace_seconds
        if result.outcome == Outcome.REPAIRED and has_waited and not result.error:
            try:
                self._forget(checked.ref)
            except OpmedicError as error:
                reason = f"cannot clear the first-seen time: {error}"
                return replace(result, reason=reason, error=error)
        return result

    def _forget(self, ref: AnyRef, but: Sequence[Finding] = ()) -> None:
        """The object's other states have passed, so their grace would start again."""
        if self.gates.preview:
            return
        try:
            grace.forget(self.ledger, ref, but)
        except Unavailable:
            raise
        except OpmedicError:
            pass  # a record that cannot be removed cannot be acted on either


def _leaves_nothing_to_forget(result: Result, checked: AnyRef) -> bool:
    """Waiting has brought the record up to date, and a deleted object's states cannot return."""
    if result.outcome == Outcome.REPAIRED:
        first = result.finding.actions[0]
        return isinstance(first, Delete) and first.object.ref == checked
    return result.outcome == Outcome.WAITING or isinstance(result.error, Unavailable)
