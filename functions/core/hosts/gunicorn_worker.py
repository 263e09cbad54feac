"""gunicorn's threaded worker, changed so that half-sent requests block no other.

gunicorn reads a request in the thread that will answer it, and waits for it without end.
"""

import contextlib
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

from gunicorn.config import Keepalive, WorkerClass
from gunicorn.workers.gthread import ThreadWorker

from functions.core.hosts.slow_clients import SlowClients

_SPARE_THREADS = 64  # each is started only when it is needed
# Longer than Knative's clients keep an idle connection (90 s), so that they close it first. An
# event that is sent just as the server closes is lost.
_IDLE_SECONDS = 120
HUNG_SECONDS = 300  # many times the deadline of any work


class Worker(ThreadWorker):  # type: ignore[misc]
    # Held while a function works, so that THREADS still limits that. No limit without gunicorn.
    _turn: contextlib.AbstractContextManager[object] = contextlib.nullcontext()
    _clients = SlowClients()
    _working_since: ClassVar[dict[int, float]] = {}  # by thread

    @classmethod
    @contextlib.contextmanager
    def turn_of(cls, environ: Mapping[str, Any]) -> Iterator[None]:
        """For a request that has been read whole. Its connection stays, however long the work."""
        if connection := environ.get("gunicorn.socket"):
            cls._clients.spare(connection)
        with cls._turn:
            cls._working_since[threading.get_ident()] = time.monotonic()
            try:
                yield
            finally:
                del cls._working_since[threading.get_ident()]

    @classmethod
    def is_hung(cls) -> bool:
        """The spare threads would go on answering probes, with no thread left to do any work."""
        now = time.monotonic()
        return any(now - since > HUNG_SECONDS for since in cls._working_since.copy().values())

    def get_thread_pool(self) -> ThreadPoolExecutor:
        Worker._turn = threading.Semaphore(self.cfg.threads)
        return ThreadPoolExecutor(self.cfg.threads + _SPARE_THREADS)

    def handle(self, connection: Any) -> Any:
        with self._clients.serving(connection.sock):
            return super().handle(connection)

    def notify(self) -> None:
        """The main loop calls it at least once a second."""
        self._clients.cut_off()
        super().notify()


def install() -> None:
    # functions-framework passes on neither setting, so the defaults have to change.
    Keepalive.default = _IDLE_SECONDS
    WorkerClass.default = f"{__name__}.{Worker.__name__}"
