"""What the healthy objects of a walk ask, answered from a few lists.

Those lists are up to a sweep old, so they only rule objects out. Several threads may share them.
"""

import contextlib
import functools
import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import wait
from typing import Any, TypeVar, cast

from functions.core.kube.api import Api
from functions.core.kube.live import RecentView, objects, or_its_error, unless_failed
from functions.core.kube.recent import Recent
from functions.core.model.errors import ApiError, Forbidden, NotFound, NotInstalled
from functions.core.model.evidence import ContainerRun, Sample, Served, Tail
from functions.core.model.face import Json, json_of
from functions.core.model.gaps import Gaps
from functions.core.model.objects import AnyKind, Kind, Listing, Object, Other, Query, Question, Ref
from functions.core.model.once import Listed, Once
from functions.core.model.rule import Scan
from functions.core.model.view import MemoryView, View
from functions.core.resources.cluster import NODE, Node
from functions.core.resources.config_maps import CONFIG_MAP
from functions.core.resources.pods import POD, Pod

_MAX_NODES_IN_A_SELECTOR = 50
_MOST_REFUSALS = 20
_MOST_HOLDERS_READ_SINGLY = 100
T = TypeVar("T")


class Overview(View):
    """`listed` are the kinds that the rules may list. `scans` are those of the walk.

    Its long lists may take `seconds` in all. After that, each object that needs one is a suspect.
    """

    def __init__(
        self,
        api: Api,
        listed: Collection[AnyKind],
        namespace: str,
        recent: Recent | None = None,
        scans: Collection[Scan] = (),
        seconds: float = math.inf,
    ) -> None:
        self._api = api
        self._listed = listed
        self._seconds = seconds
        self._namespace = namespace
        self._scanned = {each.kind for each in scans if not each.is_metadata_only}
        self._on_demand = RecentView(api, recent or Recent())
        self._answers, self._lists, self._whole = Once(), Once(), Once()
        self._granted: set[tuple[str, AnyKind]] = set()
        self._refusals: Counter[tuple[str, AnyKind]] = Counter()
        self._down: dict[tuple[AnyKind, str], ApiError] = {}
        self.indexes = Once()

    def index(self, build: Callable[[View, str], T], namespace: str) -> T:
        return self.indexes.get((build, namespace), lambda: build(self, namespace))

    def get(self, ref: Ref[Other]) -> Other | None:
        kind: AnyKind = ref.kind
        if kind == POD and POD in self._listed and (pod := self._running_pod(ref)):
            return cast(Other, pod)
        if self._is_in_a_list(ref):
            found = self._all(kind).get(ref)
            if found or not kind.selector:  # else it may be one that the selector left out
                return found
        return self._ask(("get", kind), lambda: self._on_demand.get(ref))

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        is_on_demand = kind.listing == Listing.ON_DEMAND
        if is_on_demand and not (label or namespace):
            return self._kept(Query(kind))
        if (is_on_demand and not label) or not self._is_walked(kind, namespace):
            read = functools.partial(self._on_demand.list, kind, namespace, label)
            return self._ask((f"list {label}", kind), read)
        return self._all(kind, label).list(kind, namespace, label)

    def matching(
        self, kind: Kind[Other], namespace: str = "", labels: str = "", fields: str = ""
    ) -> Sequence[Other]:
        if error := self._down.get((kind, namespace)):
            self._api.gaps.note_read(kind, error, fields)
            raise error.with_traceback(None)
        read = functools.partial(self._on_demand.matching, kind, namespace, labels, fields)
        try:
            return self._ask(("list ", kind), read)
        except ApiError as failure:
            if kind.is_aggregated:  # or each operator would wait for a server that is down
                self._down[kind, namespace] = failure
            raise

    def metadata(self, kind: AnyKind) -> Sequence[Object]:
        return self._kept(Query(kind, metadata_only=True))

    def served(self) -> Sequence[Served]:
        return self._answers.get(Served, self._on_demand.served)

    def logs(self, runs: Sequence[ContainerRun]) -> Sequence[Tail | None]:
        return self._on_demand.logs(runs)

    def samples(self, kinds: Sequence[Kind[Other]]) -> Sequence[Sample[Other] | None]:
        return self._on_demand.samples(kinds)

    def read_ahead(self, *questions: Question) -> None:
        single = [e for e in questions if isinstance(e, Ref) and not self._is_in_a_list(e)]
        wait([self._api.crew.readers.submit(self.get, ref) for ref in single] if single[1:] else [])

    def start_listing(self, query: Query[Object]) -> None:
        self._api.crew.readers.submit(self._answer, query)

    def query_for(self, scan: Scan) -> Query[Object]:
        """The one list from which it answers for the objects of that scan."""
        kind = scan.kind
        if scan.is_metadata_only:
            return Query(kind, metadata_only=True)
        is_needed_whole = kind.is_read_together and kind in self._scanned
        label = scan.label if kind.listing == Listing.ON_DEMAND else ""
        is_partial = kind.listing == Listing.METADATA and not is_needed_whole
        return Query(kind, self._namespace, label, metadata_only=is_partial)

    def held(self, scan: Scan, waits: bool) -> Sequence[Object] | None:
        """The objects of a scan, if their list has been read, or if it `waits` for that."""
        if scan.is_metadata_only:
            return self.metadata(scan.kind)
        if not waits and self.query_for(scan) not in self._answers.known:
            return None
        try:
            return self._all(scan.kind, scan.label).list(scan.kind, "", scan.label)
        except (Forbidden, NotInstalled):
            raise
        except ApiError:  # the pages before the error are still worth a scan
            return None

    def lazily_whole(self, obj: Other) -> Other:
        """If only its metadata was listed, reading any other field reads the object."""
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

    def _is_in_a_list(self, ref: Ref[Object]) -> bool:
        is_listed = ref.kind in self._listed and ref.kind.listing != Listing.ON_DEMAND
        return is_listed and self._is_walked(ref.kind, ref.namespace)

    def _is_walked(self, kind: AnyKind, namespace: str) -> bool:
        return not kind.namespaced or self._namespace in ("", namespace)

    def _answer(self, query: Query[Other]) -> Sequence[Other] | ApiError:
        """An error is kept too, so that the list is not tried for every object."""

        def read() -> Listed[Other]:
            return Listed(self._timed(query, self._api.noting_in(Gaps())))

        return self._answers.get(query, lambda: or_its_error(read))

    def _timed(self, query: Query[Other], api: Api) -> Iterator[Other]:
        started = time.monotonic()
        try:
            yield from objects(api.within(min(self._seconds, api.seconds_left)), query)
        finally:
            self._seconds -= time.monotonic() - started

    def _kept(self, query: Query[Other]) -> Sequence[Other]:
        """A list that was started ahead is a gap only once a rule has asked for it."""
        answer = self._answer(query)
        self._api.gaps.note_read(query.kind, answer if isinstance(answer, ApiError) else None)
        return unless_failed(answer)

    def _all(self, kind: AnyKind, label: str = "") -> MemoryView:
        def by_name() -> MemoryView:
            query = self.query_for(Scan(kind, label))
            listed = self._kept(query)
            return MemoryView(map(self.lazily_whole, listed) if query.metadata_only else listed)

        return self._lists.get((kind, label if kind.listing == Listing.ON_DEMAND else ""), by_name)

    def _reader(self, ref: Ref[Object], part: str = "") -> Callable[[], Json]:
        def read() -> Json:
            view = self._whole.get(ref.kind, lambda: self._view_of_whole(ref.kind))
            if not (obj := view.get(ref)):
                raise NotFound(f"{ref} was deleted while it was being read")
            return dict(json_of(obj).get(part, {}) if part else json_of(obj))

        return read

    def _view_of_whole(self, kind: AnyKind) -> View:
        if kind.is_read_together:
            with contextlib.suppress(ApiError):
                return MemoryView(self._timed(Query(kind, self._namespace), self._api))
        return self._on_demand

    def _running_pod(self, ref: Ref[Object]) -> Pod | None:
        if not (uid := self.running_pods().get(f"{ref.namespace}/{ref.name}")):
            return None
        identity = {"namespace": ref.namespace, "name": ref.name, "uid": uid}
        known = {
            "metadata": _Partial(identity, self._reader(ref, "metadata")),
            "status": _Partial({"phase": "Running"}, self._reader(ref, "status")),
        }
        return _PodOnAReadyNode(POD, _Partial(known, self._reader(ref)))  # type: ignore[arg-type]

    def running_pods(self) -> dict[str, str]:
        """Pods' uids. The selector shows that these pods are healthy, so only metadata is read."""
        return self._answers.get(POD, self._running_on_ready_nodes)

    def _has_many_locks(self) -> bool:
        """The holders of a few are less to read than all running pods."""
        listed = (
            self._answer(self.query_for(Scan(CONFIG_MAP))) if CONFIG_MAP in self._scanned else ()
        )
        locks = () if isinstance(listed, ApiError) else (e for e in listed if e.owner(POD))
        return sum(1 for _ in locks) > _MOST_HOLDERS_READ_SINGLY

    def _running_on_ready_nodes(self) -> dict[str, str]:
        uids: dict[str, str] = {}
        if not self._has_many_locks():
            return uids
        with contextlib.suppress(ApiError):  # pods that were not listed are read one by one
            nodes = unless_failed(self._answer(Query(NODE, self._namespace)))  # so it is no gap
            unready = [node.name for node in nodes if not node.is_ready]
            if len(unready) <= _MAX_NODES_IN_A_SELECTOR:
                terms = ["status.phase=Running", *(f"spec.nodeName!={name}" for name in unready)]
                query = Query(POD, self._namespace, fields=",".join(terms), metadata_only=True)
                uids.update((pod.list_key, pod.uid) for pod in self._timed(query, self._api))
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
