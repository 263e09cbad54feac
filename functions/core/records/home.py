"""Where the Leases are kept: in opmedic's namespace, or in memory for a run that writes nothing."""

import itertools
import threading
from typing import Any

from functions.core.kube.api import Api
from functions.core.kube.live import objects
from functions.core.model.errors import Conflict, Forbidden
from functions.core.model.objects import AnyRef, Query, Ref
from functions.core.model.settings import Settings
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.rbac import CLUSTER_ROLE_BINDING
from functions.core.resources.records import LEASE, Lease

DEFAULT_NAMESPACE = "opmedic"
_PART_OF_OPMEDIC = "app.kubernetes.io/part-of=opmedic"
_ROLE_FOR_PEOPLE = "opmedic-diagnose"
_REMEMBERED = 128


class Home:
    """`user` is who runs the command line; none for a function."""

    is_in_cluster = True

    def __init__(self, settings: Settings, user: str = "") -> None:
        self.user = user
        self._known, self._has_searched = settings.namespace, False
        self.last_seen: dict[AnyRef, Lease] = {}  # guesses, on which no decision rests
        # The objects whose grace runs, as far as this process has seen. Sweeps tell it the rest.
        self.waiting: set[AnyRef] = set()

    def remember(self, ref: Ref[Lease], lease: Lease | None) -> Lease | None:
        if len(self.last_seen) >= _REMEMBERED:
            self.last_seen.clear()
        if lease:
            self.last_seen[ref] = lease
        else:
            self.last_seen.pop(ref, None)
        return lease

    def name(self, api: Api) -> str:
        self._known = self._known or api.connection.account_namespace
        if not self._known and api.get(NAMESPACE.ref("", DEFAULT_NAMESPACE)):
            self._known = DEFAULT_NAMESPACE
        if not (self._known or self._has_searched):
            self._known, self._has_searched = _installed_in(api), True
        return self._known or api.connection.context_namespace

    def get(self, api: Api, ref: Ref[Lease]) -> Lease | None:
        return api.get(ref)

    def having(self, api: Api, labels: dict[str, str]) -> list[Lease]:
        selector = ",".join(f"{key}={value}" for key, value in labels.items())
        return list(objects(api, Query(LEASE, self.name(api), selector)))

    def put(self, api: Api, ref: Ref[Lease], body: dict[str, Any], by_name: bool = False) -> Lease:
        """A role can limit a create to one name only if it is sent `by_name`, as a PUT."""
        is_stored = "resourceVersion" in body["metadata"]
        return (api.update if is_stored or by_name else api.create)(ref, body)

    def delete(self, api: Api, lease: Lease) -> None:
        preconditions = {"uid": lease.uid, "resourceVersion": lease.resource_version}
        api.delete(lease.ref, {"preconditions": preconditions})


def _installed_in(api: Api) -> str:
    """By the accounts that its ClusterRoleBindings name, since no tenant can make one of those."""
    try:
        bindings = list(objects(api, Query(CLUSTER_ROLE_BINDING, "", _PART_OF_OPMEDIC)))
    except Forbidden:
        return ""
    ours = (each for each in bindings if each.role_name != _ROLE_FOR_PEOPLE)
    namespaces = {namespace for each in ours for namespace, _ in each.accounts}
    return namespaces.pop() if len(namespaces) == 1 else ""


class MemoryHome(Home):
    """For a dry run from a laptop. It must not disturb an install, yet its grace has to pass."""

    is_in_cluster = False

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._leases: dict[str, Lease] = {}
        self._versions = itertools.count(1)
        self._lock = threading.Lock()

    def name(self, api: Api) -> str:
        return DEFAULT_NAMESPACE

    def get(self, api: Api, ref: Ref[Lease]) -> Lease | None:
        return self._leases.get(ref.name)

    def having(self, api: Api, labels: dict[str, str]) -> list[Lease]:
        return [e for e in list(self._leases.values()) if labels.items() <= e.labels.items()]

    def put(self, api: Api, ref: Ref[Lease], body: dict[str, Any], by_name: bool = False) -> Lease:
        with self._lock:
            self._expect(ref, body["metadata"].get("resourceVersion"))
            own = {"namespace": ref.namespace, "resourceVersion": str(next(self._versions))}
            self._leases[ref.name] = LEASE.parse(body | {"metadata": body["metadata"] | own})
            return self._leases[ref.name]

    def delete(self, api: Api, lease: Lease) -> None:
        with self._lock:
            self._expect(lease.ref, lease.resource_version)
            del self._leases[lease.name]

    def _expect(self, ref: Ref[Lease], version: str | None) -> None:
        stored = self._leases.get(ref.name)
        if (stored.resource_version if stored else None) != version:
            raise Conflict(f"{ref} has changed")
