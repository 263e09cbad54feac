"""Keeps one watch open, whatever happens, and hands its changes to the functions that it wakes."""

import random
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

from functions.core.hosts.standalone.runner import FunctionRunner
from functions.core.kube.connection import Connection
from functions.core.kube.watch import Watch, Watched
from functions.core.model.errors import Bug, Expired, NotInstalled, OpmedicError, Unavailable
from functions.core.model.function import Change, Trigger, check_always
from functions.core.model.objects import Object
from functions.core.reporting.telemetry import Telemetry

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.25, 10
_BRIEF_SECONDS = 1  # a request that ends sooner is no sign of health
_STARTING, _WATCHING, _NOT_INSTALLED = "starting", "watching", "not installed"

Subscriber = tuple[Trigger[Any], FunctionRunner]


def watched_for(trigger: Trigger[Any]) -> Watched:
    labels = {trigger.label, trigger.kind.selector} - {""}
    return Watched(trigger.kind, ",".join(sorted(labels)))


class Watcher:
    def __init__(
        self,
        connection: Connection,
        watched: Watched,
        subscribers: Sequence[Subscriber],
        telemetry: Telemetry,
    ) -> None:
        self.watched = watched
        self.state = _STARTING  # one of the three, or else what has gone wrong
        self.first_attempt = threading.Event()
        self._connection = connection
        self._subscribers = subscribers
        self._telemetry = telemetry
        self._pause = _SHORTEST_PAUSE

    def start(self) -> None:
        threading.Thread(target=self._keep_watching, name=str(self.watched), daemon=True).start()

    def is_healthy(self) -> bool:
        return self.state in (_WATCHING, _NOT_INSTALLED)

    def _keep_watching(self) -> None:
        """After any failure it starts from the present: a restored etcd has other versions."""
        while True:
            try:
                self._follow()
            except Expired as error:
                if self._pause == _LONGEST_PAUSE:  # once is routine, but not time after time
                    self._enter(str(error))
            except OpmedicError as error:
                is_absent = isinstance(error, NotInstalled) and self.watched.kind.is_optional
                self._enter(_NOT_INSTALLED if is_absent else str(error))
            except Exception as crash:
                self._enter(str(Bug.of(crash)))
            self.first_attempt.set()
            self._back_off()

    def _follow(self) -> None:
        # These never look at the event's object, which for a plan or a CSV can be very large.
        metadata_only = all(
            trigger.deletions_only or trigger.objects_to_check is check_always
            for trigger, _ in self._subscribers
        )
        watch = Watch(self._connection, self.watched, metadata_only)
        follows_a_gap = True
        while True:
            started = time.monotonic()
            try:
                self._pass_on(watch.changes(), follows_a_gap)
            finally:
                if has_lasted := time.monotonic() - started > _BRIEF_SECONDS:
                    self._pause = _SHORTEST_PAUSE
            follows_a_gap = False
            if self._pause == _LONGEST_PAUSE:
                raise Unavailable(f"cannot watch {self.watched}: each request ends at once")
            if not has_lasted:
                self._back_off()

    def _pass_on(self, changes: Iterator[Change[Object] | None], follows_a_gap: bool) -> None:
        next(changes)
        if follows_a_gap:
            for _, runner in self._subscribers:
                runner.catch_up()
        self._enter(_WATCHING)
        self.first_attempt.set()
        for change in filter(None, changes):
            for trigger, runner in self._subscribers:
                if change.is_deleted or not trigger.deletions_only:
                    runner.offer(change)

    def _back_off(self) -> None:
        time.sleep(self._pause * random.uniform(0.5, 1))
        self._pause = min(self._pause * 2, _LONGEST_PAUSE)

    def _enter(self, state: str) -> None:
        if state != self.state:
            self.state = state
            level = "info" if self.is_healthy() else "error"
            self._telemetry.log(level, f"{self.watched}: {state}", watch=str(self.watched))
