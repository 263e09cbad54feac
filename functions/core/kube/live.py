"""Reading the cluster as it is now."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import Any, TypeVar

from functions.core.kube import evidence
from functions.core.kube.api import Api, Query
from functions.core.kube.background import READERS
from functions.core.kube.recent import Recent
from functions.core.model.errors import Expired
from functions.core.model.evidence import ContainerRun, Sample, Tail
from functions.core.model.indexes import Indexes
from functions.core.model.objects import AnyKind, AnyRef, Kind, Object, Other, Ref
from functions.core.model.view import View

_RESTARTS = 3
T = TypeVar("T")


def listing(
    api: Api, query: Query[Other], token: str = "", after: str = ""
) -> Iterator[tuple[str, Other]]:
    """Each object past the key `after`, with the token of its page. One page is held at a time."""
    restarts_left, last, size = _RESTARTS, after, 0
    while True:
        try:
            page = api.page(query, token, size)
        except Expired as error:
            if not restarts_left:
                raise
            restarts_left, token, after = restarts_left - 1, error.token, last
            continue
        for obj in page.objects:
            if obj.list_key > after:
                last = obj.list_key
                yield token, obj
        token, size = page.next_token, page.size
        del page
        if not token:
            return


def objects(api: Api, query: Query[Other]) -> Iterator[Other]:
    return (obj for _, obj in listing(api, query))


class LiveView(View):
    """Asks the server every time, so that the order of a rule's reads holds."""

    def __init__(self, api: Api) -> None:
        self.api = api

    def metadata(self, kind: AnyKind) -> Sequence[Object]:
        return tuple(objects(self.api, Query(kind, metadata_only=True)))

    def matching(self, kind: Kind[Other], fields: str) -> Sequence[Other]:
        return tuple(objects(self.api, Query(kind, fields=fields)))

    def get(self, ref: Ref[Other]) -> Other | None:
        return self.api.get(ref)

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        return tuple(objects(self.api, Query(kind, namespace, label)))

    def logs(self, runs: Sequence[ContainerRun]) -> Sequence[Tail | None]:
        return evidence.tails(self.api, runs)

    def samples(self, kinds: Sequence[Kind[Other]]) -> Sequence[Sample[Other] | None]:
        return evidence.samples(self.api, kinds)


class NotingView(LiveView):
    """Keeps the last that it has read of each of `refs`."""

    def __init__(self, api: Api, refs: Iterable[AnyRef]) -> None:
        super().__init__(api)
        self._refs = frozenset(refs)
        self.noted: dict[AnyRef, Object] = {}

    def get(self, ref: Ref[Other]) -> Other | None:
        if found := super().get(ref):
            self._note([found])
        return found

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        listed = super().list(kind, namespace, label)
        self._note(listed)
        return listed

    def _note(self, read: Iterable[Object]) -> None:
        self.noted |= {each.ref: each for each in read if each.ref in self._refs}


class RecentView(LiveView):
    """Each answer may be a few seconds old."""

    def __init__(self, api: Api, recent: Recent) -> None:
        super().__init__(api)
        self._recent = recent

    def get(self, ref: Ref[Other]) -> Other | None:
        if not ref.name:
            return None
        found = self._recent.answer(ref, "", lambda: tuple(filter(None, [self.api.get(ref)])))
        return found[0] if found else None

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        read = functools.partial(super().list, kind, namespace, label)
        return self._recent.answer(kind.ref(namespace, ""), label, read)


class LastList:
    """The last list of one namespace's large objects. Several threads may share it."""

    def __init__(self) -> None:
        self.held: tuple[object, Sequence[Any]] = None, ()


class ThriftyView(LiveView):
    """As true as a live view, but large objects are listed again only if a version has changed.

    OLM marks all of a namespace's Subscriptions at once, and each one's event asks for its CSVs.
    """

    def __init__(self, api: Api, last: LastList) -> None:
        super().__init__(api)
        self._last = last

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        if not (kind.is_read_together and namespace):
            return super().list(kind, namespace, label)
        query, (asked, held) = Query(kind, namespace, label), self._last.held
        metadata = objects(self.api, replace(query, metadata_only=True))
        if asked != query or _versions(metadata) != _versions(held):
            held = super().list(kind, namespace, label)
            self._last.held = query, held
        return held


def _versions(listed: Iterable[Object]) -> set[tuple[str, str]]:
    return {(each.uid, each.resource_version) for each in listed}


class CachedView(LiveView):
    """Asks each question once. It asks `lists`, if given, for its lists."""

    def __init__(self, api: Api, lists: View | None = None, indexes: Indexes | None = None) -> None:
        super().__init__(api)
        self._lists = lists or LiveView(api)
        self._indexes = indexes or Indexes()
        self._answers: dict[object, Any] = {}
        self._read_ahead: dict[AnyRef, Future[Any]] = {}

    def index(self, build: Callable[[View, str], T], namespace: str) -> T:
        return self._indexes.get((build, namespace), lambda: build(self, namespace))

    def read_ahead(self, *refs: AnyRef) -> None:
        """In the time of one round trip. A read's error is raised when its object is asked for."""
        for ref in refs:
            key = ref if ref.name else (ref.kind, ref.namespace, "")
            if key in self._answers or ref in self._read_ahead:
                continue
            self._read_ahead[ref] = (
                READERS.submit(self.api.get, ref)
                if ref.name
                else READERS.submit(self._lists.list, ref.kind, ref.namespace)
            )
        wait(self._read_ahead.values())

    def listed(self, ref: Ref[Other]) -> Other | None:
        lists = (self._answers.get((ref.kind, each, ""), ()) for each in (ref.namespace, ""))
        return next((obj for each in lists for obj in each if obj.ref == ref), None)

    def get(self, ref: Ref[Other]) -> Other | None:
        if ref not in self._answers:
            ahead = self._read_ahead.get(ref) if ref.name else None
            self._answers[ref] = ahead.result() if ahead else super().get(ref)
        answer: Other | None = self._answers[ref]
        return answer

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        if (kind, namespace, label) not in self._answers:
            ahead = None if label else self._read_ahead.get(kind.ref(namespace, ""))
            listed = ahead.result() if ahead else self._lists.list(kind, namespace, label)
            self._answers[kind, namespace, label] = listed
        answer: Sequence[Other] = self._answers[kind, namespace, label]
        return answer
