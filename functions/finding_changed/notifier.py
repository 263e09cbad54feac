"""Records in, messages out.

Anyone can post an announcement, so one only makes notify look at the records, as it also does by
itself. Each URL is sent to on a thread of its own, so one that is down delays no other.
"""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge

from functions.core.kube.api import Api
from functions.core.kube.connection import Connection
from functions.core.model.settings import Settings
from functions.core.records.home import Home
from functions.core.records.ledger import Ledger
from functions.core.records.outbox import FindingRecord
from functions.core.records.told import NOTIFY, id_of
from functions.core.reporting.telemetry import Telemetry
from functions.finding_changed.announcement import Incidents
from functions.finding_changed.backlog import Backlog, Look
from functions.finding_changed.message import ChatMessage
from functions.finding_changed.recipient import Recipient, safe_text
from functions.finding_changed.url_file import Line, read_lines

LOOK_SECONDS = 30
RETRY_SECONDS = 5  # also how often the file is read
_TURN_SECONDS = 30  # after these, no further message of a turn is begun
_CLOSE_SECONDS = 10


class Notifier:
    """It starts no thread before its first use, so it may be made before a fork."""

    def __init__(
        self,
        settings: Settings,
        connection: Connection,
        registry: CollectorRegistry | None = None,
        home: Home | None = None,
    ) -> None:
        registry, home = registry or CollectorRegistry(), home or Home(settings)
        self.telemetry = Telemetry(NOTIFY, (), registry, sweeps=False)
        self._settings = settings
        self._backlog = Backlog(lambda: Ledger(Api(connection, 20, 10), home, NOTIFY))
        self._recipients: dict[Line, Recipient] = {}
        self._waiting: dict[str, str] = {}  # the `about` of each untold announcement, by its id
        self._has_looked = self._is_blind = self._is_hinted = False
        self._woken, self._closing = threading.Event(), threading.Event()
        self._starting = threading.Lock()
        self._thread = threading.Thread(target=self._run, name=NOTIFY, daemon=True)
        self._add_metrics(registry)

    def start(self) -> None:
        with self._starting:
            if self._settings.notify_file and not self._thread.ident:
                self._thread.start()

    def hint(self) -> None:
        """The records may have changed. It never waits."""
        self._is_hinted = True
        self._woken.set()
        self.start()

    def close(self) -> None:
        """Give each URL one last attempt. What is left stays in the records, for the next pod."""
        self._closing.set()
        self._woken.set()
        if self._thread.ident:
            self._thread.join(_CLOSE_SECONDS)

    def _run(self) -> None:
        next_look = 0.0
        while not self._closing.is_set():
            self._woken.clear()
            began, is_hinted, self._is_hinted = time.monotonic(), self._is_hinted, False
            recipients = self._follow_the_file()
            for each in recipients:
                each.is_behind |= is_hinted or began >= next_look
            idle = [each for each in recipients if each.is_behind and not each.thread]
            due = [each for each in idle if each.seconds_to_rest() <= 0]
            if due or (recipients and began >= next_look) or not self._has_looked:
                next_look = began + LOOK_SECONDS
                self._look(due)
                # However many hints are posted, it leaves the API server alone most of the time.
                self._closing.wait(min(max(0.1, 3 * (time.monotonic() - began)), RETRY_SECONDS))
            rests = [each.seconds_to_rest() for each in idle if each.is_behind and not each.thread]
            self._woken.wait(min([RETRY_SECONDS, *rests]))
        self._await_turns(_CLOSE_SECONDS / 2)
        if idle := [each for each in self._follow_the_file() if not each.thread]:
            self._look(idle)
        self._await_turns(_CLOSE_SECONDS)

    def _await_turns(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for thread in filter(None, [each.thread for each in self._recipients.values()]):
            thread.join(max(0, deadline - time.monotonic()))

    def _follow_the_file(self) -> list[Recipient]:
        recipients = {}
        for line in read_lines(self._settings.notify_file):
            recipient = recipients[line] = self._recipients.get(line) or Recipient(line)
            recipient.line = line  # it may have moved
            if recipient.mistake and line not in self._recipients:
                self.telemetry.log("error", f"{line.place} {recipient.mistake}")
            elif recipient.choice and line not in self._recipients:
                self.telemetry.log("info", f"{line.place} gets {recipient.choice}")
        self._recipients = recipients
        return list(recipients.values())

    def _look(self, due: Sequence[Recipient]) -> None:
        for each in due:
            each.not_before = time.monotonic() + RETRY_SECONDS  # unless it gets its turn
        try:
            look = self._backlog.look(list(self._recipients.values()))
            self._has_looked, self._is_blind = True, False
            self._count_waiting(look)
            for each in due:
                if not (look.untold(each) or each.sent):
                    each.is_behind, each.not_before = False, 0
                elif token := self._backlog.claim(each, look):
                    each.not_before = 0
                    each.thread = threading.Thread(
                        target=self._take_turn, args=[each, look, token], daemon=True
                    )
                    each.thread.start()
        except Exception as error:
            self._is_blind = True
            self.telemetry.log(
                "error", f"cannot read the pending announcements: {safe_text(error)}"
            )

    def _take_turn(self, recipient: Recipient, look: Look, token: str) -> None:
        cluster, deadline = self._settings.cluster_name, time.monotonic() + _TURN_SECONDS
        incidents, has_tried = (
            Incidents(recipient.chosen(look.records), cluster, look.told.salt),
            False,
        )
        try:
            untold = look.untold(recipient)
            for part, messages in recipient.plan(untold, incidents, cluster) if untold else ():
                has_tried |= bool(messages)
                if not all(self._send(recipient, each, part) for each in messages):
                    break
                recipient.sent |= set(map(id_of, part))
                if time.monotonic() > deadline:
                    break
            self._backlog.settle(recipient, look, token)
        except Exception as error:
            self.telemetry.log("error", f"cannot record what was sent: {safe_text(error)}")
        if has_tried:
            recipient.attempts.append(time.monotonic())
        recipient.thread = None
        self._woken.set()

    def _send(
        self, recipient: Recipient, message: ChatMessage, part: Sequence[FindingRecord]
    ) -> bool:
        about: dict[str, Any] = {"announcements": len(part), "title": message.title}
        place = recipient.line.place
        try:
            trouble = recipient.send(message)
        except Exception as error:
            recipient.is_failing = True
            self._messages.labels("failed").inc()
            self.telemetry.log("error", f"not sent yet: {place} {safe_text(error)}", **about)
            return False
        recipient.is_failing = bool(trouble)
        self._messages.labels("failed" if trouble else "sent").inc()
        self._fates.labels("folded").inc(len(part) if len(part) > 1 else 0)
        level, words = ("error", f"{place} {trouble}") if trouble else ("info", f"sent to {place}")
        self.telemetry.log(level, words, **about)
        return True

    def _count_waiting(self, look: Look) -> None:
        untold = (record for each in self._recipients.values() for record in look.untold(each))
        waiting, kept = {id_of(e): e.about for e in untold}, {e.about for e in look.records}
        self._fates.labels("accepted").inc(len(waiting.keys() - self._waiting.keys()))
        if self._recipients:
            self._fates.labels("lost").inc(len(set(self._waiting.values()) - kept))
        self._waiting = waiting

    def _count_failing(self) -> int:
        return sum(self._is_blind or each.is_failing for each in self._recipients.values())

    def _add_metrics(self, registry: CollectorRegistry) -> None:
        def counter(name: str, meaning: str, *outcomes: str) -> Counter:
            family = Counter(f"opmedic_notify_{name}", meaning, ["outcome"], registry=registry)
            for outcome in outcomes:  # from 0, or increase() would miss the first
                family.labels(outcome)
            return family

        def gauge(name: str, meaning: str, value: Callable[[], float]) -> None:
            Gauge(f"opmedic_notify_{name}", meaning, registry=registry).set_function(value)

        self._messages = counter("messages", "Attempts to send to one URL.", "sent", "failed")
        self._fates = counter(
            "announcements", "What became of announcements.", "accepted", "folded", "lost"
        )
        gauge("urls", "URLs in the file.", lambda: len(read_lines(self._settings.notify_file)))
        gauge(
            "failing_urls",
            "URLs that are wrong, or do not accept messages now.",
            self._count_failing,
        )
        gauge("backlog", "Announcements that some URL has yet to get.", lambda: len(self._waiting))
