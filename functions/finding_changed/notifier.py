"""Announcements in, messages out: at once when it is quiet, and as summaries in a burst.

Announcements wait in one backlog. Each URL has a thread and its own place in that backlog, so one
that is down delays no other, and gets what it has missed when it is back.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge

from functions.core.model.announcements import Announced
from functions.core.model.errors import Bug, OpmedicError, SettingsError, Unavailable
from functions.core.model.settings import Settings
from functions.core.reporting.telemetry import Telemetry
from functions.finding_changed.announcement import Announcement, digest, read_announcement
from functions.finding_changed.message import Message, compose
from functions.finding_changed.url_file import Line, read_lines

TARGET = "notify"
MAX_BACKLOG = 2000
# The seconds that a URL rests after its first, second, ... attempt within the window.
PAUSES = (1, 2, 5, 15, 60, 120, 300)
WINDOW_SECONDS = 900
_MAX_REMEMBERED_IDS = 20_000
_REREAD_SECONDS = 5
_CLOSE_SECONDS = 10
_FATES = ("accepted", "repeated", "folded", "no-url", "refused", "lost")


@dataclass
class _Recipient:
    line: Line
    told: int  # how many announcements, of all so far, are behind it
    attempts: deque[float] = field(default_factory=lambda: deque(maxlen=len(PAUSES)))
    is_failing: bool = False
    is_retired: bool = False

    def seconds_to_rest(self) -> float:
        if not self.attempts:
            return 0
        last = self.attempts[-1]
        recent = sum(last - each < WINDOW_SECONDS for each in self.attempts)
        return last + PAUSES[recent - 1] - time.monotonic()


class Notifier:
    """It starts no thread before its first use, so it may be made before a fork."""

    def __init__(self, settings: Settings, registry: CollectorRegistry | None = None) -> None:
        registry = registry or CollectorRegistry()
        self.telemetry = Telemetry(TARGET, (), registry, sweeps=False)
        self._settings = settings
        self._changed = threading.Condition()
        self._recipients: dict[Line, _Recipient] = {}
        self._backlog: deque[Announcement] = deque()
        self._accepted = 0
        self._seen: dict[str, None] = {}
        self._is_closed = False
        self._awaits_a_url = False
        self._add_metrics(registry)

    def deliver(self, event_type: str, id: str, data: Mapping[str, Any]) -> None:  # noqa: A002
        """Never waits for the network. Raises Malformed, or Unavailable if there is no room."""
        news = read_announcement(Announced(event_type), data, self._settings.cluster_name)
        key = digest(event_type, id)
        with self._changed:
            if self._is_closed:
                raise Unavailable("notify is shutting down")
            self.reread()
            if key in self._seen:
                self._fates.labels("repeated").inc()
                return
            if not self._recipients:
                self._keep_for_the_first_url(news)
                return
            self._make_room()
            self._seen[key] = None
            if len(self._seen) > _MAX_REMEMBERED_IDS:
                del self._seen[next(iter(self._seen))]
            self._backlog.append(news)
            self._accepted += 1
            self._fates.labels("accepted").inc()
            self._changed.notify_all()

    def reread(self) -> int:
        """Follow the file, and say how many URLs it holds. A new one gets the whole backlog."""
        with self._changed:
            if self._is_closed:
                return len(self._recipients)
            lines = read_lines(self._settings.notify_file)
            for gone in self._recipients.keys() - set(lines):
                self._recipients.pop(gone).is_retired = True
                self._changed.notify_all()
            for line in lines:
                if line not in self._recipients:
                    new = self._recipients[line] = _Recipient(line, self._oldest)
                    threading.Thread(target=self._serve, args=[new], daemon=True).start()
                self._recipients[line].line = line  # it may have moved
            self._forget_what_all_were_told()
            return len(lines)

    def close(self) -> None:
        """Give each URL one last attempt at what waits for it."""
        with self._changed:
            if self._is_closed:
                return
            self._is_closed = True
            self._changed.notify_all()
            recipients = self._recipients.values()
            self._changed.wait_for(lambda: all(r.is_retired for r in recipients), _CLOSE_SECONDS)
            if self._backlog and self._recipients:
                self._fates.labels("lost").inc(len(self._backlog))
                self.telemetry.log(
                    "error",
                    "stopped with announcements that not every URL has got",
                    announcements=len(self._backlog),
                    title=compose(self._backlog).title,
                )

    @property
    def _oldest(self) -> int:
        return self._accepted - len(self._backlog)

    def _keep_for_the_first_url(self, news: Announcement) -> None:
        """Only what is still wrong. Each finding opens once, often before the Secret is made."""
        self._fates.labels("no-url").inc()
        kept = [each for each in self._backlog if each.finding_key != news.finding_key]
        if news.type in (Announced.OPENED, Announced.NOT_RECOVERED):
            kept.append(news)
            self._accepted += 1
        self._backlog = deque(kept[-MAX_BACKLOG:])
        if not self._awaits_a_url:
            self._awaits_a_url = True
            threading.Thread(target=self._await_a_url, daemon=True).start()

    def _await_a_url(self) -> None:
        with self._changed:
            while not (self._is_closed or self.reread()):
                self._changed.wait(_REREAD_SECONDS)
            self._awaits_a_url = False

    def _make_room(self) -> None:
        if len(self._backlog) < MAX_BACKLOG:
            return
        if all(each.told <= self._oldest for each in self._recipients.values()):
            self._fates.labels("refused").inc()
            raise Unavailable(f"{MAX_BACKLOG} announcements are waiting; send this one later")
        # Someone has been told of it, and a URL that is down must not silence the others.
        self._backlog.popleft()
        self._fates.labels("lost").inc()

    def _forget_what_all_were_told(self) -> None:
        told = min((each.told for each in self._recipients.values()), default=0)
        while self._oldest < told:
            self._backlog.popleft()

    def _serve(self, recipient: _Recipient) -> None:
        send = self._sender(recipient)
        while self._wait_for_turn(recipient):
            with self._changed:
                batch = list(self._backlog)[max(0, recipient.told - self._oldest) :]
                through, is_last = self._accepted, self._is_closed
            is_sent = self._attempt(recipient, send, batch)
            with self._changed:
                recipient.attempts.append(time.monotonic())
                if is_sent:
                    recipient.told = through
                    self._forget_what_all_were_told()
            if is_last:
                break
        with self._changed:
            recipient.is_retired = True
            self._changed.notify_all()

    def _wait_for_turn(self, recipient: _Recipient) -> bool:
        """False when there will be no other."""
        with self._changed:
            while not recipient.is_retired:
                has_news = recipient.told < self._accepted
                if self._is_closed:
                    return has_news
                rest = recipient.seconds_to_rest() if has_news else _REREAD_SECONDS
                if rest <= 0:
                    return True
                if not self._changed.wait(min(rest, _REREAD_SECONDS)):
                    self.reread()
            return False

    def _sender(self, recipient: _Recipient) -> Callable[[Message], str | None]:
        """A line that is wrong fails like a URL that is down: news waits until it is mended."""
        mistake = recipient.line.mistake
        if not mistake:
            try:
                from functions.finding_changed.channel import Channel

                return Channel(recipient.line.url).send
            except Exception as error:
                mistake = _safe_text(error)
        recipient.is_failing = True
        self.telemetry.log("error", f"{recipient.line.place} {mistake}")

        def refuse(_: Message) -> None:
            raise SettingsError(mistake)

        return refuse

    def _attempt(
        self,
        recipient: _Recipient,
        send: Callable[[Message], str | None],
        batch: list[Announcement],
    ) -> bool:
        message = compose(batch)
        about = {"announcements": len(batch), "title": message.title}
        try:
            mishap = send(message)
        except Exception as error:
            recipient.is_failing = True
            self._messages.labels("failed").inc()
            why = f"{recipient.line.place} {_safe_text(error)}"
            self.telemetry.log("error", f"not sent yet: {why}", **about)
            return False
        recipient.is_failing = bool(mishap)
        if mishap:
            self.telemetry.log("error", f"{recipient.line.place} {mishap}", **about)
        self._messages.labels("sent").inc()
        self._fates.labels("folded").inc(len(batch) if len(batch) > 1 else 0)
        self.telemetry.log("info", f"sent to {recipient.line.place}", **about)
        return True

    def _count_failing(self) -> int:
        with self._changed:
            return sum(each.is_failing for each in self._recipients.values())

    def _add_metrics(self, registry: CollectorRegistry) -> None:
        def counter(name: str, meaning: str, outcomes: tuple[str, ...]) -> Counter:
            family = Counter(f"opmedic_notify_{name}", meaning, ["outcome"], registry=registry)
            for outcome in outcomes:  # from 0, or increase() would miss the first
                family.labels(outcome)
            return family

        def gauge(name: str, meaning: str, value: Callable[[], float]) -> None:
            Gauge(f"opmedic_notify_{name}", meaning, registry=registry).set_function(value)

        self._messages = counter("messages", "Attempts to send to one URL.", ("sent", "failed"))
        self._fates = counter("announcements", "What became of announcements.", _FATES)
        gauge("urls", "URLs in the file.", self.reread)
        gauge("failing_urls", "URLs that are wrong, or failed last time.", self._count_failing)
        gauge("backlog", "Announcements that some URL has yet to get.", lambda: len(self._backlog))


def _safe_text(error: Exception) -> str:
    """A library's own text may quote the URL."""
    return str(error if isinstance(error, OpmedicError) else Bug.of(error, "made Apprise fail"))
