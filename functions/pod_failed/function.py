"""The two functions, and which objects a pod's event makes each check."""

from collections.abc import Iterable

from functions.core.model.function import Change, Function, Lookup, Trigger, check_if_suspect
from functions.core.model.objects import AnyRef, Query
from functions.core.operators.affected import WORKLOAD_LISTS
from functions.core.resources.catalogs import CATALOG_LABEL, catalog_of
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.config_maps import CONFIG_MAP, LOCK_SUFFIX, ConfigMap
from functions.core.resources.pods import POD, Pod
from functions.core.resources.subscriptions import SUBSCRIPTION

_MOST_READ_SINGLY = 8


def _suspect_catalog_pod(change: Change[Pod], lookup: Lookup) -> list[AnyRef]:
    suspects = check_if_suspect(change, lookup)
    if suspects and change.object and (catalog := catalog_of(change.object)):
        # The check needs the pod, and the others for their opt-outs.
        namespace = NAMESPACE.ref("", change.ref.namespace)
        lookup.read_ahead(change.ref, catalog, namespace, Query(SUBSCRIPTION))
    return suspects


def _locks_of_pod(change: Change[Pod], lookup: Lookup) -> list[AnyRef]:
    if change.object and catalog_of(change.object):  # a catalog's server elects no leader
        return []
    pod = lookup.object_of(change)
    if pod and not pod.is_terminal and not _node_has_fallen_silent(pod):
        return []
    namespace = change.ref.namespace
    locks = [each.ref for each in _may_be_locks(namespace, lookup) if each.holder == change.ref]
    if locks:
        # The check needs the holder, and the others for their opt-outs.
        operators = (Query(kind, namespace) for kind in WORKLOAD_LISTS)
        lookup.read_ahead(*locks, change.ref, NAMESPACE.ref("", namespace), *operators)
    return [*locks]


def _may_be_locks(namespace: str, lookup: Lookup) -> Iterable[ConfigMap]:
    """A lock has no label to select on, and even the metadata of other ConfigMaps can be large."""
    empty = [row["Name"] for row in lookup.table(CONFIG_MAP, namespace) if not row.get("Data")]
    if len(empty) > _MOST_READ_SINGLY:  # then a lock of another name is left to the sweep
        empty = [name for name in empty if name.endswith(LOCK_SUFFIX)]
    if len(empty) > _MOST_READ_SINGLY:
        return lookup.list_metadata(CONFIG_MAP, namespace)
    return filter(None, (lookup.view.get(CONFIG_MAP.ref(namespace, name)) for name in empty))


def _node_has_fallen_silent(pod: Pod) -> bool:
    """The node controller then marks a pod not Ready, though its containers still read ready."""
    return (
        pod.condition("Ready").status == "False"
        and bool(pod.containers)
        and all(container.is_ready for container in pod.containers)
        and not pod.has_readiness_gates
    )


REPLACE_CATALOG_POD = Function(
    "replace_catalog_pod", (Trigger(POD, _suspect_catalog_pod, label=CATALOG_LABEL),)
)
RELEASE_LEADER_LOCK = Function("release_leader_lock", (Trigger(POD, _locks_of_pod),))
