from collections.abc import Iterator

from functions.core.model.findings import Finding
from functions.core.model.operators import Stage
from functions.core.model.rule import Context, rule
from functions.core.model.view import View
from functions.core.operators import affected
from functions.core.resources.cluster import NODE
from functions.core.resources.config_maps import CONFIG_MAP, ConfigMap
from functions.core.resources.pods import POD
from functions.pod_failed.function import RELEASE_LEADER_LOCK
from functions.pod_failed.holders import has_successor


@rule(
    RELEASE_LEADER_LOCK,
    CONFIG_MAP,
    stage=Stage.LEADERSHIP,
    gets=(POD, NODE),
    explains=("failing-operator-pod",),
    lists=(
        POD,
        *affected.WORKLOAD_LISTS,
    ),
    completes=affected.through_lock,
)
def unreachable_leader(lock: ConfigMap, view: View, context: Context) -> Iterator[Finding]:
    # No repair is safe: the holder may still run, and a leader never looks at its lock again.
    ref = lock.holder
    holder = view.get(ref) if ref else None
    if not ref or not holder or holder.uid != ref.uid or holder.is_terminal:
        return
    if (node := holder.unready_node(view)) and lock.is_lock and has_successor(holder, view):
        yield Finding(
            lock,
            code="node-lost",
            problem="The leader is on a node that does not answer, and no other pod can take over.",
            evidence=f"its holder, pod {holder.name}, has not ended, and {node.describe_unready()}",
            remedy=(
                "Do not delete the lock: the holder may still run, and two pods would lead. "
                f"Bring node {node.name} back, or fence it: make sure that it is powered off, then "
                "delete the Node or taint it node.kubernetes.io/out-of-service=nodeshutdown:"
                "NoExecute. Kubernetes then removes the holder and its lock."
            ),
            guarded_by=(holder.ref,),
        )
