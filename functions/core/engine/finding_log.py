"""Keeps one function's records of open findings in step with what its checks find."""

import functools
import random
import time
from collections.abc import Callable, Iterator, Sequence

from functions.core.engine.rule_set import RuleSet
from functions.core.engine.second_look import how_it_ended
from functions.core.kube.live import CachedView
from functions.core.model.errors import OpmedicError
from functions.core.model.results import Outcome, Result
from functions.core.records import findings as open_findings
from functions.core.records.findings import OpenFinding, Phase, is_unrepaired
from functions.core.records.history import RepairRecord
from functions.core.records.ledger import Ledger
from functions.core.records.outbox import key_of
from functions.core.reporting.announcer import Announcer

MAX_FINDINGS = 1000  # for each function
Key = tuple[str, ...]
Change = Callable[[OpenFinding | None], OpenFinding | None]
Task = Callable[[Ledger], object]


class FindingLog:
    def __init__(self, rules: RuleSet, grace_seconds: float, announcer: Announcer) -> None:
        self._rules = rules
        self._grace_seconds = grace_seconds
        self._announcer = announcer
        self._announce = announcer.message if announcer.can_send else None
        self._known: set[Key] = set()  # only to bound their number

    def after_event(self, result: Result) -> Iterator[Task]:
        """An event can open a finding. Only a sweep can show that one is gone."""
        if is_unrepaired(result):
            key = key_of(result.finding.summary())
            yield functools.partial(self._update, key, self._found(result))

    def after_sweep(
        self,
        records: Sequence[OpenFinding],
        repairs: Sequence[RepairRecord],
        results: Sequence[Result],
        namespace: str,
    ) -> Iterator[Task]:
        """`records` are from before the sweep. Only one that has to change costs a call."""
        stored = {record.key: record for record in records}
        self._known = set(stored)
        latest = {key_of(result.finding.summary()): result for result in results}
        repaired = {
            each.key: each.time
            for each in sorted(repairs, key=lambda each: each.time)
            if each.outcome == Outcome.REPAIRED
        }
        missed = []
        # New findings last: at the limit, they cannot keep the old from closing.
        for key in stored | latest:
            old, result = stored.get(key), latest.get(key)
            if result and is_unrepaired(result):
                change = self._found(result)
            elif not old or old.phase == Phase.CLOSED:
                continue
            elif (
                result.outcome == Outcome.REPAIRED if result else repaired.get(key, 0) >= old.since
            ):
                change = _if_still(old, open_findings.closed, None)  # its recovery is announced
            elif result and result.outcome == Outcome.IGNORED:
                change = self._ignored(
                    old, f"it is ignored now, though still there: {result.reason}"
                )
            elif result or namespace not in ("", old.finding["namespace"]):
                continue
            elif old.finding["rule"] not in self._rules.rules:
                change = self._ignored(old, "its rule is switched off")
            else:
                missed.append(old)
                continue
            if change(old) != old:
                yield functools.partial(self._update, key, change)
        random.shuffle(missed)  # if time runs out, others get their turn in the next sweep
        yield functools.partial(self._close_if_gone, missed)

    def _found(self, result: Result) -> Change:
        return lambda old: open_findings.found(
            old, result, time.time(), self._grace_seconds, self._announce
        )

    def _ignored(self, listed: OpenFinding, reason: str) -> Change:
        announce = self._announcer.message
        return _if_still(listed, open_findings.closed, announce, Outcome.IGNORED, reason)

    def _close_if_gone(self, missed: list[OpenFinding], ledger: Ledger) -> None:
        """That a sweep did not meet a finding proves nothing: it may not have got that far."""
        view = CachedView(ledger.api)
        for listed in missed:
            if reason := how_it_ended(listed, self._rules, view):
                change = _if_still(listed, open_findings.gone, self._announcer.message, reason)
                if change(listed) != listed:
                    self._update(listed.key, change, ledger)

    def _update(self, key: Key, change: Change, ledger: Ledger) -> None:
        if key not in self._known and len(self._known) >= MAX_FINDINGS:
            raise OpmedicError(f"{MAX_FINDINGS} findings have a record; more must wait for room")
        self._known.add(key)
        if record := ledger.update(OpenFinding, " ".join(key), change):
            self._announcer.send_soon([record])


def _if_still(listed: OpenFinding, end: Callable[..., OpenFinding | None], *how: object) -> Change:
    """Leaves the record alone if another replica has learnt something newer."""

    def change(old: OpenFinding | None) -> OpenFinding | None:
        if not old or (old.phase, old.since) != (listed.phase, listed.since):
            return old
        return end(old, time.time(), *how)

    return change
