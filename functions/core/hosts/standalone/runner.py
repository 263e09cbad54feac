"""One function's threads. They are its alone, so that a slow function delays no other."""

import random
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

from functions.core.hosts.service import FunctionService, RunReport
from functions.core.hosts.standalone.backlog import TaskBacklog
from functions.core.hosts.status import status_of
from functions.core.model.errors import Bug, Unavailable
from functions.core.model.function import Change
from functions.core.model.objects import Object

TICK_SECONDS = 60
BACKLOG_LIMIT = 1000
_WORKERS = 4
_FIRST_WATCH_SECONDS = 5
# The pause before a tick that was asked for. It doubles while they keep being asked for.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.5, 10
_HUNG_SECONDS = 300  # many times the deadline of any work


class FunctionRunner:
    def __init__(self, service: FunctionService) -> None:
        self.service = service
        self._backlog = TaskBacklog(BACKLOG_LIMIT)
        self._tick_wanted = threading.Event()
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._busy_since: dict[int, float] = {}

    def start(self, first_attempts: Sequence[threading.Event]) -> None:
        """The first tick follows the start of its watches, so that nothing falls in between."""
        tick: Callable[[], None] = partial(self._tick, first_attempts)
        for job in [tick] + [self._work] * _WORKERS:
            self._threads.append(
                threading.Thread(target=job, name=self.service.target, daemon=True)
            )
            self._threads[-1].start()

    def offer(self, change: Change[Object]) -> None:
        if not self._backlog.put(change):
            self.catch_up()

    def catch_up(self) -> None:
        """Changes were missed. A tick finds all that they would have."""
        self._tick_wanted.set()

    def stop(self) -> None:
        self._stopping.set()
        self._tick_wanted.set()
        self._backlog.close()
        self.service.stop_sweeping()

    def wait(self) -> None:
        """For the work in hand, after `stop`."""
        for thread in self._threads:
            thread.join()
        self.service.close()

    @property
    def is_hung(self) -> bool:
        oldest = min(self._busy_since.copy().values(), default=time.monotonic())
        return time.monotonic() - oldest > _HUNG_SECONDS

    def _work(self) -> None:
        while job := self._backlog.take():
            report = self._run("event", partial(self.service.on_change, job.change))
            self._backlog.finish(job, report.used_api, retry=_met_an_outage(report))

    def _tick(self, first_attempts: Sequence[threading.Event]) -> None:
        deadline = time.monotonic() + _FIRST_WATCH_SECONDS
        for attempt in first_attempts:
            attempt.wait(deadline - time.monotonic())
        pause, has_failed = _SHORTEST_PAUSE, False
        while True:
            self._tick_wanted.clear()
            if self._stopping.is_set():
                return
            # A little early, at random, so that the functions' sweeps do not all come at once.
            due = time.monotonic() + TICK_SECONDS * random.uniform(0.8, 1)
            had_failed = has_failed
            has_failed = _met_an_outage(self._run("sweep", self.service.on_tick))
            if has_failed and not had_failed:  # only once, for the server may be overloaded
                self.catch_up()
            if self._stopping.wait(pause):
                return
            is_wanted = self._tick_wanted.is_set()
            pause = min(pause * 2, _LONGEST_PAUSE) if is_wanted else _SHORTEST_PAUSE
            self._tick_wanted.wait(due - time.monotonic())

    def _run(self, trigger: str, work: Callable[[], RunReport]) -> RunReport:
        started = self._busy_since[threading.get_ident()] = time.monotonic()
        try:
            report = work()
        except Exception as crash:
            report = RunReport(errors=[Bug.of(crash)])
            self.service.telemetry.log("error", str(report.errors[0]))
        del self._busy_since[threading.get_ident()]
        self.service.telemetry.request(trigger, status_of(report)[0], time.monotonic() - started)
        for ref, due in report.look_again:
            if due - time.time() < 2 * TICK_SECONDS:  # or else a later tick plans it
                self._backlog.put_later(Change(ref, False, None), due + 0.01)
        return report


def _met_an_outage(report: RunReport) -> bool:
    return any(isinstance(error, Unavailable) for error in report.errors)
