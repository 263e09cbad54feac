"""Empties the records' outboxes, on a thread of its own, so that no sink holds up a repair."""

import importlib.metadata
import os
import secrets
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any, TypeVar

from functions.core.model.announcements import Announced, Deliver
from functions.core.model.errors import Bug, OpmedicError
from functions.core.model.face import timestamp
from functions.core.records.ledger import SKEW_SECONDS, Change, Ledger
from functions.core.records.outbox import FindingRecord, Message
from functions.core.reporting.sink import SEND_SECONDS

CLAIM_SECONDS = 20
_FAILURES_IN_A_ROW = 3

Address = tuple[type[FindingRecord], str]
F = TypeVar("F", bound=FindingRecord)


class Announcer:
    """Claim, send, strike out. A crash before the last gives a repeat, with the same id.

    `listener` is in this process. It hears once of each announcement that is stored here.
    """

    def __init__(
        self,
        sink: Deliver | None,
        listener: Deliver | None,
        cluster: str,
        ledger: Callable[[], Ledger],
        warn: Callable[[str], None],
    ) -> None:
        self._sink, self._listener = sink, listener
        self._cluster = cluster
        self._ledger = ledger
        self._warn = warn
        self._token = secrets.token_hex(8)
        self._queue: dict[Address, set[str]] = {}  # with the ids that it is queued for
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def message(self, type_: Announced, outcome: str, reason: str) -> Message:
        """Claimed from the start, which saves a write."""
        message = Message.new(type_, outcome, reason, has_sink=bool(self._sink))
        return self._claimed(message, message.time) if self._sink else message

    def update(
        self, ledger: Ledger, type_: type[F], about: str, change: Change[F], guess: bool = False
    ) -> F | None:
        """As `Ledger.update`, and passes on what the change has announced."""
        before: Message | None = None

        def noting(old: F | None) -> F | None:
            nonlocal before
            before = old.latest if old else None
            return change(old)

        if record := ledger.update(type_, about, noting, guess):
            self.send_soon([record])
            if self._listener and (news := record.latest) and news != before:
                self._listener(news.type, news.id, self._data(record, news))
        return record

    def send_soon(self, records: Iterable[FindingRecord]) -> None:
        now = int(time.time())
        waiting = [(unsent, each) for each in records if (unsent := each.unsent(now))]
        if not (waiting and self._sink):
            return
        # Those that have failed go last, so that what a sink refuses holds up nothing else.
        waiting.sort(key=lambda pair: (pair[0][0].attempts, pair[0][0].time))
        with self._lock:
            for unsent, each in waiting:
                self._queue.setdefault((type(each), each.about), set()).update(m.id for m in unsent)
            if not self._thread:
                self._thread = threading.Thread(
                    target=self._run, args=[self._sink], name="announcer", daemon=True
                )
                self._thread.start()

    def wait(self, seconds: float) -> None:
        if thread := self._thread:
            thread.join(seconds)

    @property
    def _name(self) -> str:
        return f"{self._token}-{os.getpid()}"  # workers are forked after this object is made

    def _run(self, sink: Deliver) -> None:
        failures = 0
        while address := self._next(give_up=failures >= _FAILURES_IN_A_ROW):
            try:
                while self._send_oldest(address, sink):
                    failures = 0
            except Exception as error:  # a library's own text might quote a credential
                failures += 1
                why = error if isinstance(error, OpmedicError) else Bug.of(error, "it failed")
                self._warn(f"an announcement waits for a later sweep: {why}")

    def _next(self, give_up: bool) -> Address | None:
        with self._lock:
            if give_up or not self._queue:
                self._queue.clear()
                self._thread = None
                return None
            address = next(iter(self._queue))
            del self._queue[address]
            return address

    def _send_oldest(self, address: Address, sink: Deliver) -> bool:
        """True if the record has more to send."""
        record = self._ledger().update(*address, self._claim)
        if not (record and record.outbox and record.outbox[0].claimed_by == self._name):
            return False
        message = record.outbox[0]
        left = [replace(message, attempts=message.attempts + 1, claimed_until=0)]

        def settle(old: FindingRecord | None) -> FindingRecord | None:
            if not (old and old.outbox and old.outbox[0].id == message.id):
                return old
            return replace(old, outbox=[*left, *old.outbox[1:]])

        try:
            sink(message.type, message.id, self._data(record, message))
            left.clear()
        finally:
            record = self._ledger().update(*address, settle, guess=True)
        self._unqueue(address, message)
        return bool(record and record.outbox)

    def _unqueue(self, address: Address, sent: Message) -> None:
        """A sweep queues a message again if it meets it while it is being sent."""
        with self._lock:
            ids = self._queue.get(address, set())
            ids.discard(sent.id)
            if not ids:
                self._queue.pop(address, None)

    def _claim(self, record: FindingRecord | None) -> FindingRecord | None:
        if not record:
            return None
        now = int(time.time())
        unsent = record.unsent(now)
        if unsent:
            left = unsent[0].claimed_until - now
            enough = 2 * SEND_SECONDS if unsent[0].claimed_by == self._name else 0
            if not enough < left <= CLAIM_SECONDS + SKEW_SECONDS:
                unsent[0] = self._claimed(unsent[0], now)
        return replace(record, outbox=unsent)

    def _claimed(self, message: Message, now: int) -> Message:
        return replace(message, claimed_by=self._name, claimed_until=now + CLAIM_SECONDS)

    def _data(self, record: FindingRecord, message: Message) -> dict[str, Any]:
        return {
            **record.finding,
            **asdict(record.told_under),
            "subject": asdict(record.summary.plain),
            "cluster": self._cluster,
            "time": timestamp(datetime.fromtimestamp(message.time, UTC)),
            "version": importlib.metadata.version("opmedic"),
            "outcome": message.outcome,
            "reason": message.reason,
            "steps": record.step_summaries(),
        }
