"""The changes that wait for one function: one for each object, however often it changes."""

import heapq
import itertools
import threading
import time
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass

from functions.core.model.function import Change
from functions.core.model.objects import Object

# After a check that cost API calls, an object rests. While it keeps changing, each rest doubles.
_FIRST_REST, _LONGEST_REST = 0.1, 2.0
_RETRY_SECONDS, _RETRIES = 1.0, 3


@dataclass(frozen=True)
class Task:
    key: Hashable
    change: Change[Object]


@dataclass
class _Entry:
    """An object that waits, is in hand or rests."""

    change: Change[Object] | None  # the latest that nobody has taken
    rest: float = 0
    retries: int = 0


class TaskBacklog:
    """A first change is given out at once. No two threads get the same key at a time."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._entries: dict[Hashable, _Entry] = {}
        self._ready: deque[Hashable] = deque()
        self._later: list[tuple[float, int, Hashable]] = []
        self._order = itertools.count()
        self._changed = threading.Condition()
        self._is_closed = False

    def put(self, change: Change[Object]) -> bool:
        """False if it is full."""
        # With the uid, so that a new pod of the same name cannot hide the deletion of the old.
        key = change.ref, change.ref.uid
        with self._changed:
            if entry := self._entries.get(key):
                entry.change = change
            elif len(self._entries) < self._limit:
                self._entries[key] = _Entry(change)
                self._give_out(key, 0)
            else:
                return False
        return True

    def put_later(self, change: Change[Object], unix_time: float) -> None:
        """If there is room to spare."""
        key = change.ref, unix_time
        with self._changed:
            if key not in self._entries and len(self._entries) < self._limit // 2:
                self._entries[key] = _Entry(change)
                self._give_out(key, unix_time - time.time())

    def take(self) -> Task | None:
        """Waits for a job, which must then be given to `finish`. None once it is closed."""
        with self._changed:
            while not self._is_closed:
                now = time.monotonic()
                while self._later and self._later[0][0] <= now:
                    self._ready.append(heapq.heappop(self._later)[2])
                while self._ready:
                    key = self._ready.popleft()
                    entry = self._entries[key]
                    if change := entry.change:
                        entry.change = None
                        if self._ready or self._later:
                            self._changed.notify()  # another thread must see to those
                        return Task(key, change)
                    del self._entries[key]
                self._changed.wait(self._later[0][0] - now if self._later else None)
            return None

    def finish(self, job: Task, was_costly: bool, retry: bool = False) -> None:
        with self._changed:
            entry = self._entries[job.key]
            if retry and entry.retries < _RETRIES:
                entry.change = entry.change or job.change
                entry.retries += 1
                self._give_out(job.key, _RETRY_SECONDS * entry.retries)
            elif was_costly:
                entry.rest = min(entry.rest * 2 or _FIRST_REST, _LONGEST_REST)
                self._give_out(job.key, entry.rest)
            elif entry.change:
                self._give_out(job.key, 0)
            else:
                del self._entries[job.key]

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    def _give_out(self, key: Hashable, in_seconds: float) -> None:
        if in_seconds > 0:
            heapq.heappush(self._later, (time.monotonic() + in_seconds, next(self._order), key))
        else:
            self._ready.append(key)
        self._changed.notify()
