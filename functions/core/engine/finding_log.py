"""Keeps one function's records of open findings in step with what its checks find."""

import hashlib
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from functions.core.engine.rule_set import RuleSet
from functions.core.engine.second_look import aftermath_of
from functions.core.kube.live import CachedView
from functions.core.model.announcements import Announced, Ending
from functions.core.model.errors import OpmedicError
from functions.core.model.results import Outcome, Result
from functions.core.model.settings import Mode, Settings
from functions.core.records import findings
from functions.core.records.findings import Aftermath, OpenFinding, Phase, is_unrepaired
from functions.core.records.history import RepairRecord
from functions.core.records.ledger import Change, Ledger, readable
from functions.core.records.outbox import Key, key_of
from functions.core.reporting.announcer import Announcer

MAX_FINDINGS = 1000  # for each function, and as many that are closed
Task = Callable[[Ledger], object]
End = Callable[[OpenFinding, float], OpenFinding | None]  # from the record and the time


class FindingLog:
    def __init__(self, rules: RuleSet, settings: Settings, announcer: Announcer) -> None:
        self._rules = rules
        self._grace_seconds = settings.grace_seconds
        self._announcer = announcer
        self._settings = _digest_of_what_may_hide(rules, settings)
        # The `about` of each record that is not closed. One of 48a8bdd may be under a pod's name.
        self._known: dict[Key, list[str]] | None = None

    def after_event(self, result: Result) -> Iterator[Task]:
        """An event can open a finding. Only a sweep can show that one is gone."""
        if is_unrepaired(result):
            yield partial(self._note, result)
        elif result.outcome == Outcome.REPAIRED and self._known:
            for about in self._known.get(key_of(result.finding), ()):
                yield partial(self._update, about, partial(_if_on_its_subject, result))

    def after_sweep(
        self,
        records: Sequence[OpenFinding],
        repairs: Sequence[RepairRecord],
        results: Sequence[Result],
        namespace: str,
    ) -> Iterator[Task]:
        """`records` are from before the sweep. Only one that has to change costs a call."""
        known = self._learn(records)
        # Of several pods with one fault, always the same one stands for them, and a bad one.
        ranked = sorted(results, key=lambda each: (is_unrepaired(each), each.finding.subject.name))
        latest = {key_of(result.finding): result for result in ranked}
        repaired = {
            each.key: each.time
            for each in sorted(repairs, key=lambda each: each.time)
            if each.outcome == Outcome.REPAIRED
        }
        missed = []
        for old in (each for each in records if each.phase != Phase.CLOSED):
            result = latest.get(old.key)
            outcome = result.outcome if result else None
            if result and is_unrepaired(result):
                change = self._found(result)
            elif outcome == Outcome.REPAIRED or repaired.get(old.key, 0) >= old.since:
                change = _if_still(old, _repaired)
            elif result and outcome == Outcome.IGNORED:
                change = self._silenced(old, f"it is still there, but {result.reason}")
            elif result or namespace not in ("", old.summary.namespace):
                continue
            elif old.summary.rule not in self._rules.rules:
                change = self._silenced(old, "its rule is switched off")
            else:
                missed.append(old)
                continue
            if change(old) != old:
                yield partial(self._update, old.about, change)
        new = [each for key, each in latest.items() if is_unrepaired(each) and key not in known]
        yield from (partial(self._note, result) for result in new)
        random.shuffle(missed)  # if time runs out, others get their turn in the next sweep
        yield partial(self._close_if_over, missed)
        ended = sorted((e for e in records if e.phase == Phase.CLOSED), key=lambda e: -e.since)
        for old in ended[MAX_FINDINGS:]:
            yield partial(self._update, old.about, _if_still(old, lambda *_: None))

    def _learn(self, records: Sequence[OpenFinding]) -> dict[Key, list[str]]:
        known = defaultdict(list)
        for record in records:
            if record.phase != Phase.CLOSED:
                known[record.key].append(record.about)
        self._known = dict(known)
        return self._known

    def _note(self, result: Result, ledger: Ledger) -> None:
        known, key = self._known, key_of(result.finding)
        if known is None:
            known = self._learn(readable(OpenFinding, ledger.leases(OpenFinding)))
        if key not in known and len(known) >= MAX_FINDINGS:
            raise OpmedicError(
                f"{MAX_FINDINGS} findings are recorded, which is the limit; new ones must wait"
            )
        for about in known.setdefault(key, [" ".join(key)]):
            self._update(about, self._found(result), ledger)

    def _found(self, result: Result) -> Change[OpenFinding]:
        return lambda old: findings.found(
            old, result, time.time(), self._grace_seconds, self._settings, self._announcer.message
        )

    def _silenced(self, listed: OpenFinding, reason: str) -> Change[OpenFinding]:
        message = self._announcer.message(Announced.CLOSED, Ending.IGNORED, reason)
        return self._ending(listed, partial(findings.closed, message=message))

    def _unseen(self, listed: OpenFinding, aftermath: Aftermath) -> Change[OpenFinding]:
        end = partial(findings.unseen, aftermath=aftermath, announce=self._announcer.message)
        return self._ending(listed, end)

    def _ending(self, listed: OpenFinding, end: End) -> Change[OpenFinding]:
        def careful(old: OpenFinding, now: float) -> OpenFinding | None:
            if old.settings == self._settings:
                return end(replace(old, doubted_since=0), now)
            return findings.under_other_settings(old, now, end(old, now))

        return _if_still(listed, careful)

    def _close_if_over(self, missed: list[OpenFinding], ledger: Ledger) -> None:
        """That a sweep did not meet a finding proves nothing: it may not have got that far."""
        view = CachedView(ledger.api)
        for listed in missed:
            if aftermath := aftermath_of(listed, self._rules, view):
                change = self._unseen(listed, aftermath)
                if change(listed) != listed:
                    self._update(listed.about, change, ledger)

    def _update(self, about: str, change: Change[OpenFinding], ledger: Ledger) -> None:
        self._announcer.update(ledger, OpenFinding, about, change)


def _repaired(old: OpenFinding, now: float) -> OpenFinding | None:
    return findings.closed(old, now, None)


def _if_on_its_subject(repair: Result, old: OpenFinding | None) -> OpenFinding | None:
    """The pod that replaces a repaired one can fail, and be recorded, before the repair is."""
    is_same = old and old.summary.name == repair.finding.subject.name
    return _repaired(old, time.time()) if old and is_same else old


def _if_still(listed: OpenFinding, end: End) -> Change[OpenFinding]:
    """Leaves the record alone if another replica has learnt something newer."""

    def change(old: OpenFinding | None) -> OpenFinding | None:
        if not old or (old.phase, old.since) != (listed.phase, listed.since):
            return old
        return end(old, time.time())

    return change


def _digest_of_what_may_hide(rules: RuleSet, settings: Settings) -> str:
    off = sorted(name for name, mode in rules.modes.items() if mode == Mode.OFF)
    policies = [vars(each) for each in rules.policies.values() if each]
    text = repr([off, sorted(settings.excluded_namespaces), policies])
    return hashlib.sha256(text.encode()).hexdigest()[:12]
