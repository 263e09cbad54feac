"""The logs and custom resources that one diagnosis, sweep or event has read, within its limits."""

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

from functions.core.kube.background import GATHERERS
from functions.core.model.errors import ApiError, OutOfTime

Key = TypeVar("Key", bound=Hashable)
T = TypeVar("T")

MOST_READS = 1000
MOST_BYTES = 32 * 2**20
MOST_SECONDS = 30  # of waiting, so that kubelets which do not answer cannot hold up a diagnosis


@dataclass
class _Left:
    reads: int
    bytes: int
    seconds: float


class Gathered:
    """Several threads may share it."""

    def __init__(self) -> None:
        self._answers: dict[Hashable, Future[Any]] = {}
        self._left = _Left(MOST_READS, MOST_BYTES, MOST_SECONDS)
        self._lock = threading.Lock()

    def answers(self, keys: Sequence[Key], read: Callable[[Key], T]) -> list[T | ApiError]:
        """Side by side, and each key once. Past a limit, the answer is OutOfTime."""
        started = time.monotonic()
        with self._lock:
            new = [key for key in dict.fromkeys(keys) if key not in self._answers]
            self._answers |= {key: GATHERERS.submit(self._read, read, key) for key in new}
        answers = [self._answers[key].result() for key in keys]
        with self._lock:
            self._left.seconds -= time.monotonic() - started if new else 0
        return answers

    def spend(self, size: int) -> None:
        with self._lock:
            self._left.bytes -= size

    def _read(self, read: Callable[[Key], T], key: Key) -> T | ApiError:
        with self._lock:
            if min(self._left.reads, self._left.bytes, self._left.seconds) <= 0:
                return OutOfTime()
            self._left.reads -= 1
        try:
            return read(key)
        except ApiError as error:
            return error.with_traceback(None)
