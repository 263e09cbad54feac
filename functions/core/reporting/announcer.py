"""Empties the records' outboxes, on a thread of its own, so that no sink holds up a repair."""

import importlib.metadata
import os
import secrets
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from functions.core.model.announcements import Announced, Deliver
from functions.core.model.errors import Bug, OpmedicError
from functions.core.model.face import timestamp
from functions.core.records.ledger import SKEW_SECONDS, Ledger
from functions.core.records.outbox import FindingRecord, Message, clipped
from functions.core.reporting.sink import SEND_SECONDS

CLAIM_SECONDS = 20
RETRIED_SECONDS = 86400
# What is made where there is no sink, as on a laptop, waits this long for a function that has one.
HANDED_OVER_SECONDS = 600
_FAILURES_IN_A_ROW = 3

Address = tuple[type[FindingRecord], str]


class Announcer:
    """Claim, send, strike out. A crash before the last gives a repeat, with the same id."""

    def __init__(
        self,
        destinations: Mapping[str, Deliver],
        cluster: str,
        ledger: Callable[[], Ledger],
        warn: Callable[[str], None],
    ) -> None:
        self.can_send = bool(destinations)
        self._destinations = destinations
        self._cluster = cluster
        self._ledger = ledger
        self._warn = warn
        self._token = secrets.token_hex(8)
        self._queue: dict[Address, None] = {}
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def message(self, type_: Announced, outcome: str, reason: str) -> Message:
        """Claimed from the start, which saves a write."""
        now = int(time.time())
        return Message(
            id=str(uuid.uuid4()),
            type=str(type_),
            time=now,
            expires=now + (RETRIED_SECONDS if self.can_send else HANDED_OVER_SECONDS),
            outcome=str(outcome),
            reason=clipped(reason),
            sent_to=[],
            attempts=0,
            claimed_by=self._name,
            claimed_until=now + CLAIM_SECONDS if self.can_send else 0,
        )

    def send_soon(self, records: Iterable[FindingRecord]) -> None:
        now = int(time.time())
        waiting = [(unsent[0], each) for each in records if (unsent := each.unsent(now))]
        if not (waiting and self.can_send):
            return
        # Those that have failed go last, so that what a sink refuses holds up nothing else.
        waiting.sort(key=lambda pair: (pair[0]["attempts"], pair[0]["time"]))
        with self._lock:
            self._queue |= {(type(each), each.about): None for _, each in waiting}
            if not self._thread:
                self._thread = threading.Thread(target=self._run, name="announcer", daemon=True)
                self._thread.start()

    def wait(self, seconds: float) -> None:
        if thread := self._thread:
            thread.join(seconds)

    @property
    def _name(self) -> str:
        return f"{self._token}-{os.getpid()}"  # workers are forked after this object is made

    def _run(self) -> None:
        failures = 0
        while address := self._next(give_up=failures >= _FAILURES_IN_A_ROW):
            try:
                while self._send_oldest(address):
                    failures = 0
            except Exception as error:  # a destination's own text might quote a credential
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

    def _send_oldest(self, address: Address) -> bool:
        """True if the record has more to send."""
        record = self._ledger().update(*address, self._claim)
        if not (record and record.outbox and record.outbox[0]["claimed_by"] == self._name):
            return False
        message: Message = record.outbox[0]
        sent_to, failure = list(message["sent_to"]), None
        for name, deliver in self._destinations.items():
            try:
                if name not in sent_to:
                    deliver(message["type"], message["id"], self._data(record, message))
                    sent_to.append(name)
            except Exception as error:
                failure = error
        released = {"sent_to": sent_to, "attempts": message["attempts"] + 1, "claimed_until": 0}

        def settle(old: FindingRecord | None) -> FindingRecord | None:
            if not (old and old.outbox and old.outbox[0]["id"] == message["id"]):
                return old
            first = [old.outbox[0] | released] if failure else []
            return replace(old, outbox=[*first, *old.outbox[1:]])

        record = self._ledger().update(*address, settle, guess=True)
        if failure:
            raise failure
        return bool(record and record.outbox)

    def _claim(self, record: FindingRecord | None) -> FindingRecord | None:
        if not record:
            return None
        now = int(time.time())
        unsent = record.unsent(now)
        if unsent:
            left = unsent[0]["claimed_until"] - now
            enough = 2 * SEND_SECONDS if unsent[0]["claimed_by"] == self._name else 0
            if not enough < left <= CLAIM_SECONDS + SKEW_SECONDS:
                unsent[0] = unsent[0] | {
                    "claimed_by": self._name,
                    "claimed_until": now + CLAIM_SECONDS,
                }
        return replace(record, outbox=unsent)

    def _data(self, record: FindingRecord, message: Message) -> dict[str, Any]:
        return {
            **record.finding,
            "cluster": self._cluster,
            "time": timestamp(datetime.fromtimestamp(message["time"], UTC)),
            "version": importlib.metadata.version("opmedic"),
            "outcome": message["outcome"],
            "reason": message["reason"],
            "steps": record.step_summaries(),
        }
