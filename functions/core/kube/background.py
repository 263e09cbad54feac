"""Threads for requests that need not wait for each other."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Readers:
    """Unlike a ThreadPoolExecutor's, its threads are daemons: Ctrl-C waits for no answer."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._tasks: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = queue.SimpleQueue()
        self._idle, self._unstarted = threading.Semaphore(0), threading.Semaphore(size)

    def submit(self, task: Callable[..., R], *arguments: Any) -> Future[R]:
        future: Future[R] = Future()
        self._tasks.put((future, partial(task, *arguments)))
        if not self._idle.acquire(blocking=False) and self._unstarted.acquire(blocking=False):
            threading.Thread(target=self._work, daemon=True).start()
        return future

    def map(self, task: Callable[[T], R], items: Iterable[T], most_ahead: int) -> Iterator[R]:
        """In order. If the caller stops, the tasks that have not begun never do."""
        ahead: deque[Future[R]] = deque()
        try:
            for future in _submitted(self, task, items):
                ahead.append(future)
                while ahead and (ahead[0].done() or len(ahead) > most_ahead):
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            for future in ahead:
                future.cancel()

    def _work(self) -> None:
        while True:
            _run(*self._tasks.get())
            self._idle.release()


def _submitted(threads: Readers, task: Callable[[T], R], items: Iterable[T]) -> Iterator[Future[R]]:
    """If the items end in an error, it comes after the results of those before it."""
    try:
        yield from (threads.submit(task, item) for item in items)
    except Exception as error:
        failed: Future[R] = Future()
        failed.set_exception(error)
        yield failed


def _run(future: Future[R], task: Callable[[], R]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(task())
        except BaseException as error:
            future.set_exception(error)


class Crew:
    """The threads for one cluster, of `share` that are read at once. Each thread needs a socket.

    A task waits only for those of a pool further down, so none waits for a thread of its own pool.
    """

    def __init__(self, share: int = 1) -> None:
        self.checkers = Readers(max(48 // share, 2))  # of a diagnosis
        self.readers = Readers(max(32 // share, 2))
        self.gatherers = Readers(
            max(32 // share, 2)
        )  # of logs and custom resources, which are slow


CREW = Crew()
WRITERS = ThreadPoolExecutor(24, "writer")  # a write may wait for its turn at a Lease
