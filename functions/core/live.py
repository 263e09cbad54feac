"""Reading the cluster as it is now."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

from functions.core.api import Api, Query
from functions.core.errors import Expired
from functions.core.model import Kind, Object, Ref

_RESTARTS = 3
_READERS = ThreadPoolExecutor(24, "reader")


def list_key(obj: Object) -> str:
    """Lists come in the order of this key."""
    return f"{obj.namespace}/{obj.name}"


def listing(
    api: Api, query: Query, token: str = "", after: str = ""
) -> Iterator[tuple[str, Object]]:
    """Each object past the key `after`, with the token of its page. One page is held at a time."""
    restarts_left, last = _RESTARTS, after
    while True:
        try:
            page = api.page(query, token)
        except Expired as error:
            if not restarts_left:
                raise
            restarts_left, token, after = restarts_left - 1, error.token, last
            continue
        for obj in page.objects:
            if list_key(obj) > after:
                last = list_key(obj)
                yield token, obj
        token = page.next_token
        del page
        if not token:
            return


def objects(api: Api, query: Query) -> Iterator[Object]:
    return (obj for _, obj in listing(api, query))


class LiveView:
    """Asks the server every time, so that the order of a rule's reads holds."""

    def __init__(self, api: Api) -> None:
        self.api = api

    def get(self, ref: Ref) -> Object | None:
        return self.api.get(ref)

    def list(self, kind: Kind, namespace: str = "", label: str = "") -> Sequence[Object]:
        return tuple(objects(self.api, Query(kind, namespace, label)))

    def covers(self, kind: Kind, namespace: str = "") -> bool:
        return True


class CachedView(LiveView):
    """Asks each question once. For one event or one object, never longer."""

    def __init__(self, api: Api) -> None:
        super().__init__(api)
        self._objects: dict[Ref, Object | None] = {}
        self._lists: dict[tuple[Kind, str, str], Sequence[Object]] = {}
        self._read_ahead: dict[Ref, Future[Object | None]] = {}

    def read_together(self, *refs: Ref) -> None:
        """In the time of one round trip. A read's error is raised when its object is asked for."""
        self._read_ahead |= {ref: _READERS.submit(self.api.get, ref) for ref in refs}
        wait(self._read_ahead.values())

    def get(self, ref: Ref) -> Object | None:
        if ref in self._read_ahead:
            return self._read_ahead[ref].result()
        if ref not in self._objects:
            self._objects[ref] = super().get(ref)
        return self._objects[ref]

    def list(self, kind: Kind, namespace: str = "", label: str = "") -> Sequence[Object]:
        if (kind, namespace, label) not in self._lists:
            self._lists[kind, namespace, label] = super().list(kind, namespace, label)
        return self._lists[kind, namespace, label]
