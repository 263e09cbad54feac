"""Reading the cluster as it is now."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import wait
from typing import TypeVar, cast

from functions.core.kube import discovery, evidence
from functions.core.kube.api import Api
from functions.core.kube.recent import Recent
from functions.core.model.errors import ApiError, Expired
from functions.core.model.evidence import ContainerRun, Sample, Served, Tail
from functions.core.model.objects import AnyKind, AnyRef, Kind, Object, Other, Query, Question, Ref
from functions.core.model.once import Listed, Once, grouped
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
            if (key := obj.list_key) > after:
                last = key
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

    def get(self, ref: Ref[Other]) -> Other | None:
        return self.api.get(ref)

    def find(self, query: Query[Other]) -> Sequence[Other]:
        return Listed(objects(self.api, query))

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        return self.find(Query(kind, namespace, label))

    def metadata(self, kind: AnyKind) -> Sequence[Object]:
        return self.find(Query(kind, metadata_only=True))

    def matching(
        self, kind: Kind[Other], namespace: str = "", labels: str = "", fields: str = ""
    ) -> Sequence[Other]:
        return self.find(Query(kind, namespace, labels, fields, may_be_widened=True))

    def served(self) -> Sequence[Served]:
        return discovery.served(self.api)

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

    def find(self, query: Query[Other]) -> Sequence[Other]:
        listed = super().find(query)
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
        found = self._recent.answer(ref, lambda: tuple(filter(None, [self.api.get(ref)])))
        return found[0] if found else None

    def find(self, query: Query[Other]) -> Sequence[Other]:
        query = self._recent.widened(query)
        return self._recent.answer(query, functools.partial(super().find, query))


class CachedView(LiveView):
    """Asks each question once, and `lists`, if given, for its lists. Threads may share it."""

    def __init__(
        self, api: Api, lists: LiveView | None = None, indexes: Once | None = None
    ) -> None:
        super().__init__(api)
        self._lists = lists or LiveView(api)
        self._indexes = indexes or Once()
        self._answers = Once()

    def index(self, build: Callable[[View, str], T], namespace: str) -> T:
        return self._indexes.get((build, namespace), lambda: build(self, namespace))

    def read_ahead(self, *questions: Question) -> None:
        """In the time of one round trip. A read's error is raised when its answer is asked for."""
        new = [each for each in dict.fromkeys(questions) if each not in self._answers.known]
        others = [self.api.crew.readers.submit(self._answer, each) for each in new[1:]]
        for each in new[:1]:
            self._answer(each)
        wait(others)

    def learn_from(self, view: View) -> None:
        """What that view has read is not read again."""
        if isinstance(view, CachedView):
            self._answers.known |= view._answers.known.copy()

    def listed(self, ref: Ref[Other]) -> Other | None:
        for namespace in (ref.namespace, ""):
            listed = self._answers.known.get(Query(ref.kind, namespace))
            if isinstance(listed, Listed) and (found := grouped(listed, _ref_of).get(ref)):
                return cast(Other, found[0])
        return None

    def get(self, ref: Ref[Other]) -> Other | None:
        return cast(Other | None, unless_failed(self._answer(ref)))

    def find(self, query: Query[Other]) -> Sequence[Other]:
        return cast(Sequence[Other], unless_failed(self._answer(query)))

    def _answer(self, question: Question) -> object:
        def ask() -> object:
            if isinstance(question, Ref):
                return self.api.get(question)
            return self._lists.find(question)

        return self._answers.get(question, lambda: or_its_error(ask))


def _ref_of(obj: Object) -> AnyRef:
    return obj.ref


def or_its_error(read: Callable[[], T]) -> T | ApiError:
    try:
        return read()
    except ApiError as error:
        return error.with_traceback(None)


def unless_failed(answer: T | ApiError) -> T:
    if isinstance(answer, ApiError):
        raise answer.with_traceback(None)
    return answer
