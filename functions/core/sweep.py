"""Checking a function's whole concern."""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import ClassVar

from functions.core.errors import OpmedicError, OutOfTime, Unavailable, UnreadableRecord
from functions.core.executor import Executor
from functions.core.grace import waiting_objects
from functions.core.ledger import Ledger, Record, holds, parse
from functions.core.model import Object, Ref
from functions.core.screen import Snapshot, is_suspect
from functions.core.survey import OnError, Position, walk

REQUESTS_PER_SECOND = 250
_WORKERS = 4
# The share of its time that a sweep leaves for the checks under way, and gives to the screen.
_WIND_DOWN, _SCREENING = 0.2, 0.4
_CURSOR_SECONDS = 2


@dataclass(frozen=True)
class Cursor(Record):
    """Where a sweep ran out of time, so that the next begins there."""

    TYPE: ClassVar[str] = "cursor"

    scan: str
    token: str
    after: str

    @property
    def lifetime(self) -> int:
        return 86400


class Sweep:
    """One sweep, within the deadline of the executor's Api. No failure stops the rest."""

    def __init__(
        self,
        executor: Executor,
        on_error: OnError,
        namespace: str = "",
        on_object: Callable[[Object], None] = lambda _: None,
    ) -> None:
        self._executor = executor
        self._api = executor.api
        self._on_error = on_error
        self._on_object = on_object
        self._namespace = namespace
        self._seconds = self._api.seconds_left
        self._position: Position | None = None
        self._is_complete = False

    def run(self) -> bool:
        """True if it got all the way round."""
        leases = self._leases()
        self._position = start = _start(leases) if self._seconds < math.inf else None
        with ThreadPoolExecutor(_WORKERS) as pool:
            running: deque[Future[None]] = deque()
            with contextlib.suppress(OutOfTime):
                for ref in self._suspects(waiting_objects(leases)):
                    running.append(pool.submit(self._check, ref))
                    if len(running) >= _WORKERS:
                        running.popleft().result()
        if not self._executor.preview:
            if start or not self._is_complete:
                self._save_cursor()
            self._clean_up(leases)
        return self._is_complete

    def _leases(self) -> list[Object]:
        try:
            return self._executor.ledger.leases()
        except Unavailable:
            raise
        except OpmedicError:
            return []  # each repair that needs a record says why it cannot have one

    def _suspects(self, waiting: set[Ref]) -> Iterator[Ref]:
        """Those that wait for grace are among them, so that one that has healed is forgotten."""
        concern = self._executor.concern
        context = concern.context()
        snapshot = Snapshot(self._api.within(self._seconds * _SCREENING), self._namespace)
        for position, obj in walk(
            self._api, concern.scans, self._on_error, self._namespace, self._position
        ):
            self._on_object(obj)
            if obj.ref in waiting or is_suspect(concern, obj, snapshot, context):
                waiting.discard(obj.ref)
                yield obj.ref
            self._position = position
            self._stop_if_late()
        self._is_complete = True
        for ref in waiting:
            self._stop_if_late()
            if self._namespace in ("", ref.namespace):
                yield ref

    def _stop_if_late(self) -> None:
        if self._api.seconds_left < self._seconds * _WIND_DOWN:
            raise OutOfTime

    def _check(self, ref: Ref) -> None:
        try:
            self._executor.check(ref)
        except OpmedicError as error:
            self._on_error(ref, error)
        except Exception as error:  # a bug that one object sets off must not cost the others
            self._on_error(ref, OpmedicError(f"cannot check {ref}: {type(error).__name__}"))

    def _save_cursor(self) -> None:
        cursor = (
            None if self._is_complete or not self._position else Cursor(**asdict(self._position))
        )
        api, executor = self._api.within(_CURSOR_SECONDS), self._executor
        with contextlib.suppress(OpmedicError):
            Ledger(api, executor.home, executor.concern.function).update(
                Cursor, "", lambda _: cursor
            )

    def _clean_up(self, leases: list[Object]) -> None:
        with contextlib.suppress(OpmedicError):  # the next sweep tries again
            for lease in leases:
                self._executor.ledger.remove_if_idle(lease, datetime.now(UTC))


def _start(leases: list[Object]) -> Position | None:
    for lease in leases:
        with contextlib.suppress(UnreadableRecord):
            if holds(lease, Cursor) and (cursor := parse(Cursor, lease)):
                return Position(**asdict(cursor))
    return None
