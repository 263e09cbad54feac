"""Which Leases are a workload's. A Lease's name says little, but its holder starts with a pod's."""

import re
from collections import defaultdict

from functions.core.model.view import TolerantView, View
from functions.core.operators.products import stem_of
from functions.core.resources.records import LEASE, Lease
from functions.core.resources.workloads import Workload

_ALWAYS_KEPT = 58  # of a name from which a pod's is generated
_GENERATED_NAME = re.compile(r".+-[bcdf4-9vwxz2]{6,10}-[b-df-hj-np-tv-z2-9]{5}(?=-)")


def leases_of(workload: Workload, view: View) -> list[Lease]:
    """In any namespace, and whether the pod that they name is live or gone."""
    index = view.index(_by_holder, "")
    if index is None:  # a tenant may list only its own
        index = view.index(_by_holder, workload.namespace) or {}
    named = [
        lease
        for lease in index.get(workload.name, index.get(workload.name[:_ALWAYS_KEPT], []))
        if workload.names_pod(pod_named_by(lease)) and not _is_a_namesakes(lease, workload, view)
    ]
    nodes = {pod.node_name for pod in workload.pods(view)} if workload.uses_host_network else ()
    return named + [
        lease
        for node in sorted(nodes)
        for lease in index.get(node, [])
        if lease.holder.partition("_")[0] == node and lease.namespace == workload.namespace
        # There, Kubernetes's own programs hold Leases under their node's name too.
        if lease.namespace != "kube-system" or (stem_of(workload.name) or "/") in lease.name
    ]


def pod_named_by(lease: Lease) -> str:
    """Most holders are POD or POD_UUID, and cert-manager's is POD-external-..."""
    identity = lease.holder.partition("_")[0]
    generated = _GENERATED_NAME.match(identity)
    return generated[0] if generated else identity


def _is_a_namesakes(lease: Lease, workload: Workload, view: View) -> bool:
    is_abroad = lease.namespace != workload.namespace
    return is_abroad and bool(view.get(workload.kind.ref(lease.namespace, workload.name)))


def _beginnings(holder: str) -> list[str]:
    words = holder.partition("_")[0].split("-")
    return ["-".join(words[:length]) for length in range(1, len(words) + 1)]


def _by_holder(source: View, namespace: str) -> dict[str, list[Lease]] | None:
    view, index = TolerantView(source), defaultdict(list)
    for lease in view.list(LEASE, namespace):
        for key in {*_beginnings(lease.holder), lease.holder[:_ALWAYS_KEPT]}:
            index[key].append(lease)
    return None if view.was_refused(LEASE, namespace) else index
