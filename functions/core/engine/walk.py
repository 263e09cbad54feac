"""The one walk through everything that a set of rules scans, in a cluster or in a dump."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Protocol, TypeVar

from functions.core.engine.rule_set import OnState, RuleSet
from functions.core.model.errors import ApiError, Forbidden, NotInstalled, OutOfTime
from functions.core.model.gaps import Gaps
from functions.core.model.objects import AnyRef, Object
from functions.core.model.rule import Scan
from functions.core.model.view import View

T = TypeVar("T")
R = TypeVar("R")


class ViewSource(Protocol):
    gaps: Gaps

    @property
    def overview(self) -> View:
        """Cheap to ask, but possibly stale."""

    def scan(self, scan: Scan, token: str = "", after: str = "") -> Iterator[tuple[str, Object]]:
        """Each object past the key `after`, with the token of its page."""

    def fresh(self) -> View: ...

    def map(self, task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """The results come in order, but the tasks may run side by side."""


@dataclass(frozen=True)
class Position:
    """Where a walk stands: in which scan, on which page, and past which object."""

    scan: str = ""
    token: str = ""
    after: str = ""


def name_of(scan: Scan) -> str:
    return f"{scan.kind.plural} {scan.label}".strip()


@dataclass(frozen=True)
class Walk:
    source: ViewSource
    rules: RuleSet
    now: datetime
    on_object: Callable[[Object], None] = lambda _: None
    on_failed_scan: Callable[[Scan], None] = lambda _: None
    on_state: OnState | None = None

    def steps(self, start: Position | None = None) -> Iterator[tuple[Position, AnyRef, bool]]:
        """Each object, and whether it is a suspect: one that needs a closer look."""

        def judged(each: tuple[Position, Object]) -> tuple[Position, Object, bool]:
            return *each, self.is_suspect(each[1], self.source.overview)

        for position, obj, is_suspect in self.once_around(start, partial(self.source.map, judged)):
            self.on_object(obj)
            yield position, obj.ref, is_suspect

    def is_suspect(self, obj: Object, view: View) -> bool:
        return self.rules.is_suspect(obj, view, self.now, self.on_state)

    def past(self, scan: Scan) -> Position:
        scans = self.rules.scans
        return Position(name_of(scans[(scans.index(scan) + 1) % len(scans)]))

    def once_around(
        self,
        start: Position | None,
        through: Callable[[Iterator[tuple[Position, Object]]], Iterator[T]],
    ) -> Iterator[T]:
        """From `start` to the end, then from the beginning up to `start`."""
        scans = self.rules.scans
        names = list(map(name_of, scans))
        start = start if start and start.scan in names else Position()
        first = names.index(start.scan) if start.scan else 0
        order = [*range(first, len(scans)), *range(first)]
        # (scan, where to begin, the last key to give)
        legs = [(index, start if index == first else Position(), "") for index in order]
        if start.after:
            legs.append((first, Position(), start.after))

        for index, begin, last in legs:
            try:
                yield from through(self._scanned(scans[index], begin, last))
            except OutOfTime:
                raise
            except ApiError as error:
                self.source.gaps.note_failure(scans[index], error)
                if not (scans[index].is_optional and isinstance(error, Forbidden | NotInstalled)):
                    self.on_failed_scan(scans[index])

    def _scanned(self, scan: Scan, begin: Position, last: str) -> Iterator[tuple[Position, Object]]:
        for token, obj in self.source.scan(scan, begin.token, begin.after):
            if last and obj.list_key > last:
                break
            yield Position(name_of(scan), token, obj.list_key), obj
