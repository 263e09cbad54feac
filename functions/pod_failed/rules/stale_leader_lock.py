from collections.abc import Iterator
from dataclasses import replace

from functions.core.model.actions import Delete, Right
from functions.core.model.findings import Finding, Grace, Repair
from functions.core.model.objects import Ref, shortened
from functions.core.model.operators import Stage
from functions.core.model.rule import Context, rule
from functions.core.model.settings import Mode
from functions.core.model.view import TolerantView, View
from functions.core.operators import affected
from functions.core.operators.namespaces import is_in_a_deleted_namespace
from functions.core.operators.pods.ends import with_told_end
from functions.core.resources.cluster import NAMESPACE, NODE
from functions.core.resources.config_maps import CONFIG_MAP, ConfigMap
from functions.core.resources.pods import POD, Pod
from functions.core.resources.records import EVENT
from functions.pod_failed import holders
from functions.pod_failed.function import RELEASE_LEADER_LOCK
from functions.pod_failed.locks import releasing
from functions.pod_failed.recovery import ANOTHER_POD_LEADS

PROBLEM = "A dead leader still holds this lock, so no other pod of the operator can lead."


def _completed(finding: Finding, view: TolerantView) -> Finding:
    holder = finding.subject.holder if isinstance(finding.subject, ConfigMap) else None
    return affected.through_lock(with_told_end(finding, holder, view), view)


@rule(
    RELEASE_LEADER_LOCK,
    CONFIG_MAP,
    stage=Stage.LEADERSHIP,
    default=Mode.REPAIR,
    gets=(*affected.WORKLOAD_GETS, POD),
    lists=(POD, NODE, NAMESPACE, EVENT, *affected.WORKLOAD_LISTS),
    writes=(Right("delete", CONFIG_MAP), Right("delete", POD)),
    recovery=ANOTHER_POD_LEADS,
    explains=("failing-operator-pod",),
    completes=_completed,
    traces=affected.through_lock,
)
def stale_leader_lock(lock: ConfigMap, view: View, context: Context) -> Iterator[Finding]:
    # Safe because no pod can think itself the leader: one that merely has the holder's name does.
    if not (ref := lock.holder) or is_in_a_deleted_namespace(lock, view):
        return
    holder = view.get(ref)
    if not holder:
        if lock.is_lock:
            yield _released(_of_gone(lock, ref), ref, None)
        return
    if holder.uid != ref.uid or not holder.is_terminal:
        return
    if holder.is_being_deleted and not holder.is_slow_to_go(context.now):
        return  # every healthy restart passes through this
    if lock.is_lock:
        if holders.has_successor(holder, view):
            yield _released(_of_ended(lock, holder), ref, holder)
    elif holders.is_replica(holder) and lock.may_be_lock and holders.has_live_twin(holder, view):
        yield replace(
            _of_ended(lock, holder),
            code="possible-lock",
            problem="A dead pod owns this empty ConfigMap. If it is the operator's leader lock, "
            "no other pod can lead.",
            remedy=f"If the new pod logs that it waits for this lock, delete pod {holder.name}. "
            "Kubernetes then removes the ConfigMap.",
            repair=None,
            grace=Grace.BEFORE_REPORT,
        )


def _of_gone(lock: ConfigMap, holder: Ref[Pod]) -> Finding:
    return Finding(
        lock,
        PROBLEM,
        code="holder-gone",
        evidence=f"its holder, pod {holder.name}, no longer exists",
        remedy="Delete the lock; the waiting pod then leads.",
        grace=Grace.BEFORE_REPORT,
        fingerprint=holder.uid,
        assumes_missing=((POD, lock.namespace),),
    )


def _of_ended(lock: ConfigMap, holder: Pod) -> Finding:
    keep_holder = holder.is_being_deleted or not holders.is_disposable(holder)
    what = "the lock" if keep_holder else "the lock, then the dead pod"
    return Finding(
        lock,
        PROBLEM,
        code="holder-ended",
        evidence=f"its holder, pod {holder.name}, is {holder.describe_end()}",
        quote=shortened(holder.end.message),
        remedy=f"Delete {what}; the waiting pod then leads.",
        repair=None if keep_holder else Repair((Delete(holder),)),
        grace=Grace.BEFORE_REPORT if holder.is_being_deleted else Grace.NONE,
        guarded_by=(holder.ref,),
    )


def _released(finding: Finding, ref: Ref[Pod], holder: Pod | None) -> Finding:
    if not holders.name_can_come_back(ref.name, holder):
        return releasing(finding)
    return replace(
        finding,
        code="holder-may-return",
        remedy=f"Find out why pod {ref.name} is not replaced: a new pod of that name would lead. "
        "Delete the lock only after you have scaled the operator to 0, or two pods could lead.",
        repair=None,
        grace=Grace.BEFORE_REPORT,
    )
