"""One URL, and the pace at which it is told: at once when it is quiet, slower in a burst."""

import hashlib
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from functions.core.model.errors import Bug, OpmedicError, SettingsError
from functions.core.records.outbox import FindingRecord
from functions.finding_changed.announcement import Incidents, announcement_of
from functions.finding_changed.message import MAX_SUMMARY, ChatMessage, compose
from functions.finding_changed.routes import Route
from functions.finding_changed.url_file import Line

if TYPE_CHECKING:
    from functions.finding_changed.channel import Channel

# The seconds that a URL rests after its first, second, ... attempt within the window.
PAUSES = (1, 2, 5, 15, 60, 120, 300)
WINDOW_SECONDS = 900
_HASH_ROUNDS = 100_000


class Recipient:
    """A line that is wrong fails like a URL that is down: news waits until it is corrected."""

    def __init__(self, line: Line) -> None:
        self.line, self.mistake = line, line.mistake
        self.attempts: deque[float] = deque(maxlen=len(PAUSES))
        self.is_behind = True  # the records may hold news for it
        self.not_before = 0.0
        self.sent: set[str] = set()  # ids that its place in the cluster does not show yet
        self.thread: threading.Thread | None = None
        self._digests: dict[str, str] = {}
        self._channel: Channel | None = None
        if not self.mistake:
            try:
                from functions.finding_changed import channel

                self._channel = channel.Channel(line.url)
            except Exception as error:
                self.mistake = safe_text(error)
        self.is_failing = bool(self.mistake)

    @property
    def choice(self) -> str:
        """What its tags choose, in words. Empty if it gets everything."""
        return "" if Route() in self.line.routes else "; ".join(map(str, self.line.routes))

    def chosen(self, records: Sequence[FindingRecord]) -> list[FindingRecord]:
        taken = {id(each) for route in self.line.routes for each in route.select(records)}
        return [each for each in records if id(each) in taken]

    def digest(self, salt: str) -> str:
        """Slow on purpose: others can read it, and a URL may hold a password that is guessable."""
        if salt not in self._digests:
            # With other tags it counts as a new URL, and so is told of what is open.
            text = " ".join(filter(None, [self.line.url, self.choice]))
            hashed = hashlib.pbkdf2_hmac("sha256", text.encode(), salt.encode(), _HASH_ROUNDS)
            self._digests[salt] = hashed.hex()[:10]
        return self._digests[salt]

    def seconds_to_rest(self) -> float:
        due = self.not_before
        if self.attempts:
            last = self.attempts[-1]
            recent = sum(last - each < WINDOW_SECONDS for each in self.attempts)
            due = max(due, last + PAUSES[recent - 1])
        return due - time.monotonic()

    def plan(
        self, untold: Sequence[FindingRecord], incidents: Incidents, cluster: str
    ) -> Iterator[tuple[Sequence[FindingRecord], list[ChatMessage]]]:
        """Each part of the news, with the messages that tell it. A pager takes no summary."""
        if not (self._channel and self._channel.tracks_incidents):
            room = min(self._channel.room, MAX_SUMMARY) if self._channel else MAX_SUMMARY
            yield untold, [compose(list(map(announcement_of, untold)), cluster, room)]
            return
        for record in sorted(untold, key=lambda each: not each.is_open(time.time())):
            message = compose([announcement_of(record)], cluster)
            tone = "success" if message.tone == "info" else message.tone  # only that resolves
            keys = incidents.changed_by(record)
            yield [record], [replace(message, tone=tone, incident=key) for key in keys]

    def send(self, message: ChatMessage) -> str | None:
        if not self._channel:
            raise SettingsError(self.mistake)
        return self._channel.send(message)


def safe_text(error: Exception) -> str:
    """A library's own text may quote the URL."""
    return str(error if isinstance(error, OpmedicError) else Bug.of(error, "failed"))
