"""What one function remembers and announces. None of it decides a repair, or can fail one."""

import functools
import random
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from functions.core.engine.finding_log import FindingLog, Task
from functions.core.engine.follow_up import FollowUp
from functions.core.engine.rule_set import RuleSet
from functions.core.kube.api import Api
from functions.core.kube.connection import Connection
from functions.core.kube.overview import Overview
from functions.core.model.announcements import Announced, Deliver
from functions.core.model.errors import Bug, Forbidden, LoginFailed, OpmedicError, Unavailable
from functions.core.model.function import Change
from functions.core.model.objects import Listing, Object
from functions.core.model.results import Outcome, Result
from functions.core.model.settings import Settings
from functions.core.model.view import View
from functions.core.records.findings import OpenFinding
from functions.core.records.history import MAX_REPAIRS, RepairRecord, record_of
from functions.core.records.home import Home
from functions.core.records.ledger import Ledger, readable
from functions.core.records.outbox import KEPT_SECONDS, OPEN_LABEL, Open
from functions.core.reporting.announcer import Announcer
from functions.core.reporting.log import Logger
from functions.core.reporting.sink import HttpSink
from functions.core.resources.pods import POD
from functions.core.resources.records import Lease

_RECORD_SECONDS = 2  # of their own, since a repair at the deadline still deserves its record


class Journal:
    """Several threads may share it. `listener` hears of each announcement that it stores."""

    def __init__(
        self,
        function: str,
        rules: RuleSet,
        settings: Settings,
        connection: Connection,
        home: Home,
        log: Logger,
        listener: Deliver | None = None,
    ) -> None:
        self._function, self._log = function, log
        self._connection, self._home = connection, home
        self.announcer = Announcer(
            HttpSink(settings.sink, function) if settings.sink else None,
            listener,
            settings.cluster_name,
            lambda: self._ledger(Api(connection, 10, 5)),
            functools.partial(log, "warning"),
        )
        self.follow_up = FollowUp(rules, settings, home, self.announcer, log)
        self._findings = FindingLog(rules, settings, self.announcer)
        self._cheap_to_list = {s.kind for s in rules.scans if s.kind.listing == Listing.WHOLE}
        self._unwritten: deque[RepairRecord] = deque(maxlen=MAX_REPAIRS)
        # The repairs that await recovery, as a hint at which events are worth a call.
        self._awaited: dict[str, RepairRecord] = {}

    def note_repair(self, api: Api, result: Result) -> RepairRecord | None:
        """Also a write that got no clear answer, and so may have been made."""
        is_repaired = result.outcome == Outcome.REPAIRED
        if not (is_repaired or any(step.may_have_written for step in result.steps)):
            return None
        follow = is_repaired and bool(self.follow_up.recovery_of(result.finding.rule))
        record = record_of(result, time.time(), self._function, self._home.user, follow)
        if is_repaired:
            message = self.announcer.message(Announced.REPAIRED, result.outcome, result.reason)
            record = record.announcing(message)
        if follow and len(self._awaited) < MAX_REPAIRS:
            self._awaited[record.id] = record
        self._do("record a repair", [functools.partial(self._write, record)], api, _RECORD_SECONDS)
        return record

    def note_finding(self, api: Api, result: Result) -> None:
        """For an event's result. Those of a sweep are noted together, after it."""
        self._do("record a finding", self._findings.after_event(result), api, _RECORD_SECONDS)

    def awaiting(self, change: Change[Object]) -> list[RepairRecord]:
        """The repairs whose recovery this event may show. It costs no API call."""
        obj = change.object
        if not (self._awaited and obj) or change.is_deleted:
            return []
        if obj.kind == POD and not obj.shows("Ready"):
            return []
        uids = {obj.uid, *(owner.uid for owner in obj.owners)}
        return [each for each in list(self._awaited.values()) if uids.intersection(each.related)]

    def check(self, api: Api, records: Iterable[RepairRecord], view: View) -> None:
        checks = (functools.partial(self._check, each, view) for each in records)
        self._do("check a recovery", checks, api, api.seconds_left)

    def after_sweep(
        self,
        api: Api,
        leases: list[Lease],
        results: Sequence[Result] | None,
        namespace: str = "",
    ) -> None:
        """`leases` are from before the sweep. Without `results`, open findings are left alone."""
        now, seconds = time.time(), max(api.seconds_left, 2 * _RECORD_SECONDS)
        api = api.within(seconds)
        repairs, findings = readable(RepairRecord, leases), readable(OpenFinding, leases)
        self.announcer.send_soon([*repairs, *findings])
        self._do("record a repair", self._late_writes(), api, seconds / 4)
        if results is not None:
            changes = self._findings.after_sweep(findings, repairs, results, namespace)
            self._do("record a finding", changes, api, api.seconds_left / 2)

        followed = [each for each in repairs if each.is_followed(now)]
        listed = {each.id for each in repairs}
        newer = [each for each in list(self._awaited.values()) if each.id not in listed]
        self._awaited = {each.id: each for each in followed + newer if each.is_followed(now)}
        followed = [each for each in followed if namespace in ("", each.target.namespace)]
        random.shuffle(followed)  # if time runs out, others get their turn in the next sweep
        view = Overview(api, self._cheap_to_list, namespace)  # a few lists serve any number
        self._do("remove an old repair's record", self._removals(repairs), api, seconds / 8)
        self.check(api, followed, view)

    def open_now(self) -> Open:
        """From the cluster, so that it is right after a restart and on every replica."""
        api, now = Api(self._connection, _RECORD_SECONDS), time.time()
        leases = self._home.having(api, {"opmedic/function": self._function, OPEN_LABEL: "true"})
        return Open(
            {each.key for each in readable(OpenFinding, leases)},
            {each.key for each in readable(RepairRecord, leases) if each.is_followed(now)},
        )

    def _ledger(self, api: Api) -> Ledger:
        return Ledger(api, self._home, self._function)

    def _do(self, what: str, tasks: Iterable[Task], api: Api, seconds: float) -> None:
        """What is left undone is the next sweep's to do."""
        ledger, failure = self._ledger(api.within(seconds)), None
        for task in tasks:
            try:
                task(ledger)
            except OpmedicError as error:
                failure = error
                if isinstance(error, Unavailable | Forbidden | LoginFailed):
                    break
            except Exception as crash:
                failure = Bug.of(crash)
        if failure:
            self._log("warning", f"cannot {what}: {failure}")

    def _write(self, record: RepairRecord, ledger: Ledger) -> None:
        def complete(old: RepairRecord | None) -> RepairRecord:
            if not old:
                return record
            # The intent's time, which is before all that the write has set off.
            return replace(record, time=old.time) if old.is_intent else old

        try:
            self.announcer.update(ledger, RepairRecord, record.about, complete, guess=True)
        except (Unavailable, Forbidden, LoginFailed):
            self._unwritten.append(record)
            raise

    def _late_writes(self) -> Iterator[Task]:
        for _ in range(len(self._unwritten)):
            yield functools.partial(self._write, self._unwritten.popleft())

    def _check(self, record: RepairRecord, view: View, ledger: Ledger) -> None:
        stored = self.follow_up.note(ledger, record, self.follow_up.verdict(record, view))
        if stored and stored.is_followed(time.time()):
            self._awaited[record.id] = stored
        else:
            self._awaited.pop(record.id, None)

    def _removals(self, repairs: list[RepairRecord]) -> Iterator[Task]:
        """Past the limit the oldest go, and first those whose story has ended."""
        now = time.time()
        ranked = sorted(repairs, key=lambda each: (each.is_followed(now), each.time), reverse=True)
        for place, record in enumerate(ranked):
            if place >= MAX_REPAIRS or now >= record.time + KEPT_SECONDS:
                yield functools.partial(_remove, record)


def _remove(record: RepairRecord, ledger: Ledger) -> None:
    ledger.update(RepairRecord, record.about, lambda _: None)
