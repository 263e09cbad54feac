"""A live cluster as a walk sees it: first through an overview, and then afresh for each suspect.

Suspects share only the lists of the last few seconds, and the indexes, on which no repair rests.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from functions.core.kube.api import Api
from functions.core.kube.live import CachedView, RecentView, listing
from functions.core.kube.overview import Overview
from functions.core.kube.recent import Recent
from functions.core.model.objects import AnyKind, AnyRef, Kind, Listing, Object, Other, Query
from functions.core.model.rule import Scan
from functions.core.model.view import View
from functions.core.resources.cluster import CRD
from functions.core.resources.pods import POD
from functions.core.resources.records import LEASE

T = TypeVar("T")
R = TypeVar("R")
_FAR_AHEAD = 2000  # so that no object waits for those of an earlier scan


class _FrugalOverview(Overview):
    """A sweep runs every minute, so its calls must not grow with the cluster."""

    def _has_many_locks(self) -> bool:
        return True

    def matching(
        self, kind: Kind[Other], namespace: str = "", labels: str = "", fields: str = ""
    ) -> Sequence[Other]:
        if kind.is_aggregated:  # its server does the work of a whole list for each part of one
            return self.list(kind, namespace)
        return super().matching(kind, namespace, labels, fields)


class Cluster:
    """For one sweep, which reads one list at a time, and holds only one page of a scan.

    `listed` are the kinds that the rules may list, within `seconds` in all. It checks objects
    `ahead` of the one in hand, which pays if each has a log to read.
    """

    _OVERVIEW: type[Overview] = _FrugalOverview
    _HOLDS_ITS_SCANS = False

    def __init__(
        self,
        api: Api,
        listed: Collection[AnyKind],
        namespace: str = "",
        seconds: float = math.inf,
        scans: Collection[Scan] = (),
        ahead: int = 0,
    ) -> None:
        self.gaps = api.gaps
        self._api = api
        self._listed, self._scans = listed, scans
        self._namespace = namespace
        self._recent = Recent()
        self._ahead = ahead
        self.overview = self._OVERVIEW(api, listed, namespace, self._recent, scans, seconds)

    def scan(self, scan: Scan, token: str = "", after: str = "") -> Iterator[tuple[str, Object]]:
        if (held := self.overview.held(scan, self._HOLDS_ITS_SCANS)) is not None:
            yield from (("", obj) for obj in held if obj.list_key > after)
            return
        query = replace(self.overview.query_for(scan), label=scan.label)
        for page, obj in listing(self._api, query, token, after):
            yield page, self.overview.lazily_whole(obj) if query.metadata_only else obj

    def fresh(self) -> View:
        return CachedView(self._api, RecentView(self._api, self._recent), self.overview.indexes)

    def map(self, task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        if not self._ahead:
            return map(task, items)
        return self._api.crew.checkers.map(task, items, self._ahead)

    def note_writes(self, written: Collection[AnyRef]) -> None:
        """Later suspects must not be judged by lists from before these."""
        self._recent.forget({ref.kind for ref in written}, {ref.namespace for ref in written})


class FarCluster(Cluster):
    """For a diagnosis, where a person waits for each round trip. All reads go side by side."""

    _OVERVIEW = Overview
    _HOLDS_ITS_SCANS = True

    def start_reading(self) -> None:
        kinds = (Scan(kind) for kind in self._listed if kind.listing != Listing.ON_DEMAND)
        queries = [self.overview.query_for(each) for each in (*self._scans, *kinds)]
        for query in dict.fromkeys([*queries, *([Query(LEASE)] * (LEASE in self._listed))]):
            self.overview.start_listing(query)
        if CRD in self._listed:
            self._api.crew.readers.submit(self.overview.served)
        if POD in self._listed:  # that list takes longest, and locks are scanned last
            self._api.crew.checkers.submit(self.overview.running_pods)

    def open_connections(self) -> None:
        """For the logs, while the lists are on their way. A new one costs two round trips."""
        threads = self._api.crew.gatherers
        for _ in range(threads.size):
            threads.submit(self._api.document, "/version", "application/json")

    def map(self, task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        return self._api.crew.checkers.map(task, items, _FAR_AHEAD)
