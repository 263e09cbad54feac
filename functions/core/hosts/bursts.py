"""OLM marks all of a namespace's Subscriptions at once, and each one's check lists the others.

So such events share their lists. An event may use those that were read after its own version was
seen, as if it had been handled then. A second event about that object reads anew, and so does the
run before a write.
"""

import contextlib
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

from functions.core.kube.api import Api
from functions.core.kube.live import LiveView, RecentView
from functions.core.kube.recent import SECONDS, Recent
from functions.core.model.errors import Forbidden
from functions.core.model.function import Change
from functions.core.model.objects import Object, Other, Query
from functions.core.model.once import cached_property
from functions.core.resources.csvs import CSV
from functions.core.resources.subscriptions import SUBSCRIPTION


@dataclass(frozen=True)
class _Burst:
    began: float
    unheard: set[tuple[str, str]]  # each object's uid and version, until its event comes
    lists: Recent


class Bursts:
    """Several threads may share it."""

    def __init__(self) -> None:
        self._by_namespace: dict[Query[Object], _Burst] = {}
        self._lock = threading.Lock()

    def lists_for(self, change: Change[Object], api: Api) -> LiveView:
        if change.object and not change.is_deleted and change.ref.kind in (SUBSCRIPTION, CSV):
            return _Joining(api, self, change.object)
        return LiveView(api)

    def forget(self) -> None:
        """After a repair. A list that is under way then goes into the old dictionary."""
        self._by_namespace = {}

    def join(self, obj: Object, api: Api) -> Recent:
        siblings, version = Query(obj.kind, obj.namespace), (obj.uid, obj.resource_version)
        with self._lock:
            now, held = time.monotonic(), self._by_namespace
            for over in [key for key, each in held.items() if now >= each.began + SECONDS]:
                del held[over]
            if (burst := held.get(siblings)) and version in burst.unheard:
                burst.unheard.remove(version)
                return burst.lists
        lists, versions = Recent(), set()
        with contextlib.suppress(Forbidden):  # the rules that are on may need no such list
            listed = RecentView(api, lists).find(siblings)
            versions = {(each.uid, each.resource_version) for each in listed}
        if unheard := versions - {version}:
            with self._lock:
                held[siblings] = _Burst(now, unheard, lists)
        return lists


class _Joining(LiveView):
    """Only once it is asked for a list, which a healthy object's event never does."""

    def __init__(self, api: Api, bursts: Bursts, obj: Object) -> None:
        super().__init__(api)
        self._bursts, self._object = bursts, obj

    def find(self, query: Query[Other]) -> Sequence[Other]:
        return self._shared.find(query)

    @cached_property
    def _shared(self) -> RecentView:
        return RecentView(self.api, self._bursts.join(self._object, self.api))
