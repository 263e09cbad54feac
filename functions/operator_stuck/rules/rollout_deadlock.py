from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from functions.core.model.face import parse_time
from functions.core.model.findings import Facts, Finding, Link
from functions.core.model.objects import AnyRef
from functions.core.model.operators import (
    Stage,
)
from functions.core.model.rule import Context, Scan, rule
from functions.core.model.view import TolerantView, View
from functions.core.operators import affected
from functions.core.operators.allowances import START, has_lasted
from functions.core.operators.pods import closer_look
from functions.core.operators.pods.faults import fault_of
from functions.core.resources.config_maps import CONFIG_MAP
from functions.core.resources.pods import Pod
from functions.core.resources.records import LEASE
from functions.core.resources.workloads import DEPLOYMENT, REPLICA_SET, Deployment
from functions.operator_stuck.function import EXPLAIN_OPERATOR


@dataclass(frozen=True)
class DeadlockFacts(Facts):
    leader: AnyRef  # the old pod
    lock: AnyRef


@rule(
    EXPLAIN_OPERATOR,
    Scan(DEPLOYMENT, is_optional=True),
    stage=Stage.LEADERSHIP,
    gets=closer_look.GETS,
    reads=closer_look.READS,
    lists=(*closer_look.LISTS, LEASE, CONFIG_MAP, *affected.WORKLOAD_LISTS),
    explains=("failing-operator-pod",),  # the new pod is not Ready only because it waits
    completes=affected.through_deployment,
)
def rollout_deadlock(deployment: Deployment, view: View, context: Context) -> Iterator[Finding]:
    if deployment.is_settled or not deployment.available or not deployment.has_old_pods:
        return
    view = TolerantView(view)
    pods = [pod for pod in deployment.pods(view) if not (pod.is_terminal or pod.is_being_deleted)]
    fault = fault_of(pods[0], view, context.now) if pods else None
    if not fault or fault.code != "not-ready" or not (fault.is_lasting and fault.container):
        return
    if closer_look.looked_into(fault, view, context.now).code != fault.code:
        return  # its log shows that it waits for something else
    new = fault.pod
    for old in (p for p in pods if p.is_ready and p.owner(REPLICA_SET) != new.owner(REPLICA_SET)):
        if lock := _held_by(old, view, context.now):
            yield Finding(
                deployment,
                problem="The rollout is deadlocked: the new pod is not Ready until it is the "
                "leader, and the old leader stays until the new pod is Ready.",
                evidence=f"the old pod {old.name} holds {lock}; in the new pod {new.name}, "
                f"{fault.says}",
                remedy=f"If the new pod's logs show that it waits to lead, delete pod {old.name} "
                "and scale its ReplicaSet to 0. For a permanent fix, use the Recreate strategy, "
                "or let a standby pod report Ready. Do not delete the lock or Lease: two pods "
                "would lead.",
                code="old-pod-leads",
                facts=DeadlockFacts(old.ref, lock),
                quote=fault.quote,
                chain=(
                    Link(deployment.ref, deployment.describe()),
                    Link(new.ref, "runs, but is not Ready"),
                    Link(lock, f"held by the old pod {old.name}"),
                ),
                commands=fault.commands,
            )
            return


def _held_by(pod: Pod, view: View, now: datetime) -> AnyRef | None:
    identity = pod.node_name if pod.uses_host_network else pod.name

    def is_held(holder: str, renewed: datetime | None) -> bool:
        is_its = holder.partition("_")[0] in (pod.name, identity)
        return is_its and not has_lasted(START, now, renewed)

    for lease in view.list(LEASE, pod.namespace):
        if is_held(lease.holder, lease.renewed):
            return lease.ref
    locks = view.list(CONFIG_MAP, pod.namespace)
    for each in locks:
        record = each.leader_record
        if is_held(record.text("holderIdentity"), parse_time(record.text("renewTime"))):
            return each.ref
    return next((each.ref for each in locks if each.holder == pod.ref and each.is_lock), None)
