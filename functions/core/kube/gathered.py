"""The logs and custom resources that one diagnosis, sweep or event has read, within its limits."""

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

from functions.core.kube.background import Readers
from functions.core.model.errors import ApiError, OutOfTime

Key = TypeVar("Key", bound=Hashable)
T = TypeVar("T")

MOST_READS = 4000
MOST_BYTES = 32 * 2**20
MOST_SECONDS = 30  # for each thread, so that silent kubelets cannot hold up a diagnosis


@dataclass
class _Left:
    reads: int
    bytes: int
    seconds: float


class Gathered:
    """Several threads may share it."""

    def __init__(self, threads: Readers) -> None:
        self._threads = threads
        self._answers: dict[Hashable, Future[Any]] = {}
        self._left = _Left(MOST_READS, MOST_BYTES, MOST_SECONDS * threads.size)
        self._lock = threading.Lock()

    def answers(self, keys: Sequence[Key], read: Callable[[Key], T]) -> list[T | ApiError]:
        """Side by side, and each key once. Past a limit, the answer is OutOfTime."""
        with self._lock:
            new = [key for key in dict.fromkeys(keys) if key not in self._answers]
            self._answers |= {key: self._threads.submit(self._read, read, key) for key in new}
        return [self._answers[key].result() for key in keys]

    def spend(self, size: int) -> None:
        with self._lock:
            self._left.bytes -= size

    def _read(self, read: Callable[[Key], T], key: Key) -> T | ApiError:
        with self._lock:
            if min(self._left.reads, self._left.bytes, self._left.seconds) <= 0:
                return OutOfTime()
            self._left.reads -= 1
        started = time.monotonic()
        try:
            return read(key)
        except ApiError as error:
            return error.with_traceback(None)
        finally:
            with self._lock:
                self._left.seconds -= time.monotonic() - started
