from collections.abc import Iterator

from functions.core.model.actions import Delete, Right
from functions.core.model.findings import Finding, Grace, Repair
from functions.core.model.rule import Context, rule
from functions.core.model.settings import Mode
from functions.core.model.view import View
from functions.core.operators import affected
from functions.core.resources.cluster import NODE
from functions.core.resources.config_maps import CONFIG_MAP, ConfigMap
from functions.core.resources.pods import POD, Pod
from functions.pod_failed.function import RELEASE_LEADER_LOCK
from functions.pod_failed.locks import releasing
from functions.pod_failed.recovery import ANOTHER_POD_LEADS

PROBLEM = "A dead leader still holds this lock, so the operator's new pod waits and does nothing."
_REPLICA_CONTROLLERS = ("ReplicaSet", "StatefulSet", "DaemonSet")


@rule(
    RELEASE_LEADER_LOCK,
    CONFIG_MAP,
    default=Mode.REPAIR,
    gets=(POD,),
    lists=(POD, NODE, *affected.WORKLOAD_LISTS),
    writes=(Right("delete", CONFIG_MAP), Right("delete", POD)),
    recovery=ANOTHER_POD_LEADS,
    explains=("failing-operator-pod",),
    completes=affected.through_lock,
)
def stale_leader_lock(lock: ConfigMap, view: View, context: Context) -> Iterator[Finding]:
    # Safe because no pod can think itself the leader: one that merely has the holder's name does.
    if not (ref := lock.holder):
        return
    holder = view.get(ref)
    if not holder and lock.is_lock:
        yield releasing(
            Finding(
                lock,
                PROBLEM,
                evidence=f"its holder, pod {ref.name}, no longer exists",
                remedy="Delete the lock; the waiting pod then leads.",
                grace=Grace.BEFORE_REPORT,
                fingerprint=ref.uid,
                assumes_missing=((POD, lock.namespace),),
            )
        )
    elif holder and holder.uid == ref.uid and holder.is_terminal and lock.is_lock:
        keep_holder = holder.is_being_deleted or not _is_disposable(holder)
        what = "the lock" if keep_holder else "the lock, then the dead pod"
        yield releasing(
            Finding(
                lock,
                PROBLEM,
                evidence=f"its holder, pod {ref.name}, is {holder.describe_end()}",
                remedy=f"Delete {what}; the waiting pod then leads.",
                repair=None if keep_holder else Repair((Delete(holder),)),
                guarded_by=(ref,),
            )
        )


def _is_disposable(pod: Pod) -> bool:
    """Any other owner, such as a Job or a pipeline, may read its result from the finished pod."""
    return all(
        owner.api_version.startswith("apps/") and owner.kind in _REPLICA_CONTROLLERS
        for owner in pod.owners
    )
