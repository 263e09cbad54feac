"""Noticing what an account may not read, since a rule that can do without it carries on."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from functions.core.engine.walk import Source
from functions.core.model.errors import Forbidden
from functions.core.model.objects import AnyKind, Kind, Object, Other, Ref
from functions.core.model.rule import Scan
from functions.core.model.view import View

OnRefusal = Callable[[AnyKind], None]
T = TypeVar("T")
_MOST_REFUSALS = 20


class ObservedSource:
    def __init__(self, source: Source, on_refusal: OnRefusal) -> None:
        self._source = source
        self._on_refusal = on_refusal
        self.overview = _ObservedView(_GivingUp(source.overview), on_refusal)

    def scan(self, scan: Scan, token: str = "", after: str = "") -> Iterator[tuple[str, Object]]:
        with _observing(scan.kind, self._on_refusal):
            yield from self._source.scan(scan, token, after)

    def fresh(self) -> View:
        return _ObservedView(self._source.fresh(), self._on_refusal)


class _ObservedView(View):
    def __init__(self, view: View, on_refusal: OnRefusal) -> None:
        self._view = view
        self._on_refusal = on_refusal

    def get(self, ref: Ref[Other]) -> Other | None:
        with _observing(ref.kind, self._on_refusal):
            return self._view.get(ref)

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        with _observing(kind, self._on_refusal):
            return self._view.list(kind, namespace, label)

    def covers(self, kind: AnyKind, namespace: str = "") -> bool:
        return self._view.covers(kind, namespace)


class _GivingUp(View):
    """A right may be granted in some namespaces only, but a thousand refusals would be slow."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._granted: set[tuple[str, AnyKind]] = set()
        self._refusals: Counter[tuple[str, AnyKind]] = Counter()

    def get(self, ref: Ref[Other]) -> Other | None:
        return self._ask(("get", ref.kind), lambda: self._view.get(ref))

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        right = (f"list {label}", kind)
        return self._ask(right, lambda: self._view.list(kind, namespace, label))

    def covers(self, kind: AnyKind, namespace: str = "") -> bool:
        return self._view.covers(kind, namespace)

    def _ask(self, right: tuple[str, AnyKind], read: Callable[[], T]) -> T:
        if self._refusals[right] >= _MOST_REFUSALS and right not in self._granted:
            refusal = Forbidden(f"forbidden: cannot read {right[1].resource}")
            refusal.resource = right[1].resource
            raise refusal
        try:
            answer = read()
        except Forbidden:
            self._refusals[right] += 1
            raise
        self._granted.add(right)
        return answer


@contextlib.contextmanager
def _observing(kind: AnyKind, on_refusal: OnRefusal) -> Iterator[None]:
    try:
        yield
    except Forbidden:
        on_refusal(kind)
        raise
