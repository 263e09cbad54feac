"""A tick's work: walk through all that a function scans, and check each suspect."""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import ClassVar

from functions.core.engine.executor import Executor
from functions.core.engine.rule_set import OnState
from functions.core.engine.walk import Position, Walk
from functions.core.kube.cluster import Cluster
from functions.core.model.errors import Bug, OpmedicError, OutOfTime, Unavailable
from functions.core.model.gaps import Cause
from functions.core.model.objects import AnyRef, Object
from functions.core.model.rule import Scan
from functions.core.records.grace import waiting_objects
from functions.core.records.ledger import Record, readable
from functions.core.resources.records import Lease

REQUESTS_PER_SECOND = 250
_WORKERS, _AHEAD = 4, 8
# The share of its time that a sweep leaves for the checks under way, and gives to the overview.
_WIND_DOWN, _OVERVIEW = 0.2, 0.4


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
        namespace: str = "",
        on_object: Callable[[Object], None] = lambda _: None,
        on_state: OnState | None = None,
    ) -> None:
        self._executor, self._ledger, self._api = executor, executor.ledger, executor.ledger.api
        self._rules = rules = executor.gates.rules
        self._namespace = namespace
        self._gaps = self._api.gaps
        self._seconds = self._api.seconds_left
        reads_evidence = bool(rules.evidence and (rules.reach.logs or rules.reach.groups))
        self._cluster = Cluster(
            self._api,
            rules.listed_kinds,
            namespace,
            self._seconds * _OVERVIEW,
            rules.scans,
            _AHEAD * reads_evidence,
        )
        self._walk = Walk(
            self._cluster, rules, datetime.now(UTC), on_object, self._pass_over, on_state
        )
        self._start: Position | None = None
        self._position: Position | None = None
        self._is_complete = False
        self.leases: list[Lease] = []  # the function's records, as they were when it began

    def run(self) -> bool:
        """True if it got all the way round."""
        self.leases = leases = self._leases()
        self._position = self._start = self._read_cursor()
        waiting = waiting_objects(leases, self._rules.kinds)
        self._ledger.home.waiting = set(waiting)
        with ThreadPoolExecutor(_WORKERS) as pool:
            running: deque[Future[None]] = deque()
            try:
                for ref in self._suspects(waiting):
                    running.append(pool.submit(self._check, ref))
                    if len(running) >= _WORKERS:
                        running.popleft().result()
            except OutOfTime:
                self._gaps.add("the sweep", Cause.UNFINISHED, f"out of time {self._whereabouts()}")
        for check in running:
            check.result()
        if not self._executor.gates.preview:
            if self._start or not self._is_complete:
                self._save_cursor()
            self._clean_up(leases)
        return self._is_complete

    def _read_cursor(self) -> Position | None:
        if self._seconds == math.inf:
            return None
        if not self._executor.gates.preview and self._ledger.remove_if_unreadable(
            Cursor, self.leases
        ):
            self._gaps.add(
                "the sweep",
                Cause.UNFINISHED,
                "the saved position was damaged, so it began at the start",
            )
        cursors = readable(Cursor, self.leases)
        return Position(**asdict(cursors[0])) if cursors else None

    def _pass_over(self, failed: Scan) -> None:
        # A page that came late gets a whole sweep's time next. One that has had it is passed.
        if self._position != self._start:
            self._stop_if_late()
        self._position = self._walk.past(failed)

    def _leases(self) -> list[Lease]:
        try:
            return self._ledger.leases()
        except Unavailable:
            raise
        except OpmedicError:
            return []  # each repair that needs a record says why it cannot have one

    def _suspects(self, waiting: set[AnyRef]) -> Iterator[AnyRef]:
        """Those that wait for grace are among them, so that one that has healed is forgotten."""
        for position, ref, is_suspect in self._walk.steps(self._position):
            if is_suspect or ref in waiting:
                waiting.discard(ref)
                yield ref
            self._position = position
            self._stop_if_late()
        self._is_complete = True
        for ref in waiting:
            self._stop_if_late()
            if self._namespace in ("", ref.namespace):
                yield ref

    def _whereabouts(self) -> str:
        if self._is_complete or not self._position:
            return "among the objects that wait" if self._is_complete else "at the start"
        return f"in {self._position.scan}, after {self._position.after or 'none of them'}"

    def _stop_if_late(self) -> None:
        if self._api.seconds_left < self._seconds * _WIND_DOWN:
            raise OutOfTime

    def _check(self, ref: AnyRef) -> None:
        try:
            results = self._executor.check(ref, self._cluster.fresh())
            if written := [step.action.object.ref for each in results for step in each.steps]:
                self._cluster.note_writes(written)
        except OpmedicError as error:
            self._gaps.note_failure(ref, error)
        except Exception as crash:  # a bug that one object sets off must not cost the others
            self._gaps.note_failure(ref, Bug.of(crash, f"cannot check {ref}"))

    def _save_cursor(self) -> None:
        position = None if self._is_complete else self._position
        cursor = Cursor(**asdict(position)) if position else None
        try:
            self._ledger.past_the_deadline().update(Cursor, "", lambda _: cursor)
        except OpmedicError as error:
            if cursor:
                self._gaps.add(
                    "the sweep",
                    Cause.UNFINISHED,
                    f"the next sweep cannot continue from there: {error}",
                )

    def _clean_up(self, leases: list[Lease]) -> None:
        with contextlib.suppress(OpmedicError):  # the next sweep tries again
            for lease in leases:
                self._ledger.remove_if_idle(lease, datetime.now(UTC))
