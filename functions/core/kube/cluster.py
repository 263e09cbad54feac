"""A live cluster as a walk sees it: what healthy objects ask is answered from a few lists.

Those lists are up to a sweep old, so they only rule objects out. Suspects are read again, and
share only the lists of the last few seconds, and the indexes, on which no repair rests.
"""

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, TypeVar, cast

from functions.core.kube.api import Api, Query
from functions.core.kube.live import CachedView, RecentView, listing, objects
from functions.core.kube.recent import Recent
from functions.core.model.errors import ApiError, Forbidden, NotFound
from functions.core.model.evidence import ContainerRun, Sample, Tail
from functions.core.model.face import Json, json_of
from functions.core.model.indexes import Indexes
from functions.core.model.objects import AnyKind, AnyRef, Kind, Listing, Object, Other, Ref
from functions.core.model.rule import Scan
from functions.core.model.view import MemoryView, View
from functions.core.resources.cluster import NODE, Node
from functions.core.resources.pods import POD, Pod

_MAX_NODES_IN_A_SELECTOR = 50
_MOST_REFUSALS = 20
T = TypeVar("T")


class Cluster:
    """For one walk. `listed` are the kinds that the rules may list, within `seconds` in all."""

    def __init__(
        self, api: Api, listed: Collection[AnyKind], namespace: str = "", seconds: float = 0
    ) -> None:
        self.gaps = api.gaps
        self._api = api
        self._namespace = namespace
        self._recent = Recent()
        limited = api.within(seconds) if seconds else api
        self.overview = Overview(limited, listed, namespace, self._recent)

    def scan(self, scan: Scan, token: str = "", after: str = "") -> Iterator[tuple[str, Object]]:
        if (held := self.overview.held(scan)) is not None:
            yield from (("", obj) for obj in held if obj.list_key > after)
            return
        query = _query(scan.kind, self._namespace, scan.label)
        for page, obj in listing(self._api, query, token, after):
            yield page, self.overview.lazily_whole(obj)

    def fresh(self) -> View:
        return CachedView(self._api, RecentView(self._api, self._recent), self.overview.indexes)

    def note_writes(self, written: Collection[AnyRef]) -> None:
        """Later suspects must not be judged by lists from before these."""
        self._recent.forget({ref.kind for ref in written}, {ref.namespace for ref in written})


class Overview(View):
    def __init__(
        self, api: Api, listed: Collection[AnyKind], namespace: str, recent: Recent | None = None
    ) -> None:
        self._api = api
        self._listed = listed
        self._namespace = namespace
        self._on_demand = RecentView(api, recent or Recent())
        self._lists: dict[tuple[AnyKind, str], MemoryView | ApiError] = {}
        self._whole: dict[AnyKind, View] = {}
        self._granted: set[tuple[str, AnyKind]] = set()
        self._refusals: Counter[tuple[str, AnyKind]] = Counter()
        self.indexes = Indexes()

    def index(self, build: Callable[[View, str], T], namespace: str) -> T:
        return self.indexes.get((build, namespace), lambda: build(self, namespace))

    def metadata(self, kind: AnyKind) -> Sequence[Object]:
        return self.indexes.get(kind, lambda: self._on_demand.metadata(kind))

    def matching(self, kind: Kind[Other], fields: str) -> Sequence[Other]:
        return self._on_demand.matching(kind, fields)

    def get(self, ref: Ref[Other]) -> Other | None:
        kind: AnyKind = ref.kind
        if kind == POD and POD in self._listed and (pod := self._running_pod(ref)):
            return cast(Other, pod)
        if kind in self._listed and kind.listing != Listing.ON_DEMAND and self._is_walked(ref):
            found = self._all(kind, "").get(ref)
            if found or not kind.selector:  # else it may be one that the selector left out
                return found
        return self._ask(("get", kind), lambda: self._on_demand.get(ref))

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        is_on_demand = kind.listing == Listing.ON_DEMAND
        if (is_on_demand and not label) or not self._is_walked(kind.ref(namespace, "")):
            read = functools.partial(self._on_demand.list, kind, namespace, label)
            return self._ask((f"list {label}", kind), read)
        return self._all(kind, label if is_on_demand else "").list(kind, namespace, label)

    def logs(self, runs: Sequence[ContainerRun]) -> Sequence[Tail | None]:
        return self._on_demand.logs(runs)

    def samples(self, kinds: Sequence[Kind[Other]]) -> Sequence[Sample[Other] | None]:
        return self._on_demand.samples(kinds)

    def held(self, scan: Scan) -> Sequence[Object] | None:
        """The objects of a scan, if rules list them anyway, or have done so already."""
        if scan.is_metadata_only:
            return self.metadata(scan.kind)
        listed = self._lists.get((scan.kind, scan.label))
        return listed.list(scan.kind) if isinstance(listed, MemoryView) else None

    def lazily_whole(self, obj: Other) -> Other:
        """If only its metadata was listed, reading any other field reads the object."""
        if obj.kind.listing != Listing.METADATA:
            return obj
        known = {"metadata": json_of(obj).get("metadata")}
        return obj.kind.face(obj.kind, _Partial(known, self._reader(obj.ref)))

    def _ask(self, right: tuple[str, AnyKind], read: Callable[[], T]) -> T:
        """A right may be granted in some namespaces only, but a thousand refusals would be slow."""
        if self._refusals[right] >= _MOST_REFUSALS and right not in self._granted:
            raise Forbidden(f"forbidden: cannot read {right[1].resource}")
        try:
            answer = read()
        except Forbidden:
            self._refusals[right] += 1
            raise
        self._granted.add(right)
        return answer

    def _is_walked(self, ref: Ref[Object]) -> bool:
        return not ref.kind.namespaced or self._namespace in ("", ref.namespace)

    def _reader(self, ref: Ref[Object], part: str = "") -> Callable[[], Json]:
        def read() -> Json:
            if not (obj := self._whole_object(ref)):
                raise NotFound(f"{ref} was deleted while it was being read")
            return dict(json_of(obj).get(part, {}) if part else json_of(obj))

        return read

    def _whole_object(self, ref: Ref[Object]) -> Object | None:
        kind = ref.kind
        if kind.is_read_together and kind not in self._whole:
            self._whole[kind] = self._on_demand  # for good, if the list fails
            with contextlib.suppress(ApiError):
                self._whole[kind] = MemoryView(objects(self._api, Query(kind, self._namespace)))
        return self._whole.get(kind, self._on_demand).get(ref)

    def _all(self, kind: AnyKind, label: str) -> MemoryView:
        if (kind, label) not in self._lists:
            try:
                listed = objects(self._api, _query(kind, self._namespace, label))
                self._lists[kind, label] = MemoryView(map(self.lazily_whole, listed))
            except ApiError as error:
                self._lists[kind, label] = error  # so that it is not tried for every object
        if isinstance(answer := self._lists[kind, label], ApiError):
            raise answer.with_traceback(None)
        return answer

    def _running_pod(self, ref: Ref[Object]) -> Pod | None:
        if not (uid := self._running_on_ready_nodes.get(f"{ref.namespace}/{ref.name}")):
            return None
        identity = {"namespace": ref.namespace, "name": ref.name, "uid": uid}
        known = {
            "metadata": _Partial(identity, self._reader(ref, "metadata")),
            "status": _Partial({"phase": "Running"}, self._reader(ref, "status")),
        }
        return _PodOnAReadyNode(POD, _Partial(known, self._reader(ref)))  # type: ignore[arg-type]

    @functools.cached_property
    def _running_on_ready_nodes(self) -> dict[str, str]:
        """Pods' uids. The selector shows that these pods are healthy, so only metadata is read."""
        uids: dict[str, str] = {}
        with contextlib.suppress(ApiError):  # pods that were not listed are read one by one
            unready = [node.name for node in self.list(NODE) if not node.is_ready]
            if len(unready) <= _MAX_NODES_IN_A_SELECTOR:
                terms = ["status.phase=Running", *(f"spec.nodeName!={name}" for name in unready)]
                query = Query(POD, self._namespace, fields=",".join(terms), metadata_only=True)
                uids.update((pod.list_key, pod.uid) for pod in objects(self._api, query))
        return uids


class _PodOnAReadyNode(Pod):
    def unready_node(self, view: View) -> Node | None:
        return None


class _Partial(dict[str, Any]):
    """The part of an object that a list has given. It reads the rest when asked for it."""

    def __init__(self, known: Json, read_all: Callable[[], Json]) -> None:
        super().__init__(known)
        self._read_all = read_all

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else self._read_all().get(key, default)


def _query(kind: Kind[Other], namespace: str, label: str) -> Query[Other]:
    return Query(kind, namespace, label, metadata_only=kind.listing == Listing.METADATA)
