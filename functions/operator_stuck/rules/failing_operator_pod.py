from collections.abc import Iterator

from functions.core.model.findings import Finding, Link
from functions.core.model.objects import Object, shortened
from functions.core.model.operators import State
from functions.core.model.rule import rule
from functions.core.operators.allowances import MOMENT, START
from functions.core.operators.pod_faults import (
    PodFault,
    Trouble,
    advice_on_refusal,
    worst_fault,
)
from functions.core.resources.config_maps import CONFIG_MAP
from functions.core.resources.pods import POD, Pod
from functions.core.resources.records import warnings_about
from functions.core.resources.workloads import DEPLOYMENT, REPLICA_SET, Deployment
from functions.operator_stuck import state
from functions.operator_stuck.checks import GETS, LISTS, OPERATORS, nudging, operator_check
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.operator_stuck.install import Install

_BY_ITSELF = "The operator then recovers by itself."
_CURED_OUTSIDE = (Trouble.NO_MOUNT, Trouble.NODE_LOST, Trouble.ENDED)  # no spec has to change
_NUDGE = (
    "OLM holds a change of the CSV or the Subscription back from a Deployment that is unavailable: "
    "make the same change in the Deployment, or delete it, and OLM makes it anew within 5 minutes."
)


@rule(
    EXPLAIN_OPERATOR,
    *OPERATORS,
    gets=GETS,
    lists=(*LISTS, REPLICA_SET, CONFIG_MAP),
    explains=("blocked-upgrade", "unexplained-operator"),
)
@operator_check
def failing_operator_pod(install: Install) -> Iterator[Finding]:
    if install.blocking_csv:
        return  # the pods are the old version's, and blocked-upgrade quotes their fault
    is_flapping = bool(install.csv and state.is_flapping(install.csv, install))
    for deployment in install.deployments:
        if deployment.is_settled and not (is_flapping or state.crashes_on(deployment, install)):
            continue
        chain = (*install.chain_to_csv, Link(deployment.ref, deployment.describe()))
        pods = deployment.pods(install.view)
        fault = worst_fault(pods, install.view, install.now)
        if fault and fault.is_lasting and fault.trouble != Trouble.ENDED:
            yield _on_pod(install, deployment, fault, chain)
        elif refusal := _refusal(install, deployment, bool(pods)):
            yield _on_deployment(deployment, *refusal, chain)
        elif fault and fault.is_lasting:
            yield _on_pod(install, deployment, fault, chain)
        elif not fault and not deployment.is_settled:
            yield from _without_a_fault(install, deployment, pods, chain)


def _without_a_fault(
    install: Install, deployment: Deployment, pods: list[Pod], chain: tuple[Link, ...]
) -> Iterator[Finding]:
    if lingering := [pod for pod in pods if install.has_lasted(START, pod.deletion_time)]:
        pod = lingering[0]
        held = f", held by the finalizer {', '.join(pod.finalizers)}" if pod.finalizers else ""
        says = f"it is still terminating on node {pod.node_name}{held}"
        yield Finding(
            pod,
            problem="The operator's old pod does not go, and its rollout waits for that.",
            evidence=says,
            remedy="Look at that node's kubelet, and at whoever owns a finalizer. Force the "
            f"deletion only once its containers have stopped, or two may lead. {_BY_ITSELF}",
            chain=(*chain, Link(pod.ref, says)),
        )
    is_late = install.has_lasted(START, deployment.unsettled_since)
    is_unseen = not pods and not install.view.covers(POD, deployment.namespace)
    if is_unseen and is_late and state.judge(install)[0] == State.STUCK:
        yield Finding(
            deployment,
            problem="The operator's Deployment does not become available.",
            evidence=f"{deployment.describe()}; its pods cannot be read, or are not in the input",
            remedy="Only its pods and their Events show why: diagnose again with those.",
            chain=chain,
        )


def _on_pod(
    install: Install, deployment: Deployment, fault: PodFault, chain: tuple[Link, ...]
) -> Finding:
    remedy = [fault.advice]
    if install.subscription and fault.trouble in (Trouble.OUT_OF_MEMORY, Trouble.UNSCHEDULABLE):
        remedy.append("Set that in the Subscription's spec.config, since OLM undoes other edits.")
    if fault.trouble in _CURED_OUTSIDE or not install.csv:
        remedy.append(_BY_ITSELF)
    else:
        remedy.append(_NUDGE)
    links = [Link(fault.pod.ref, fault.says)]
    if fault.trouble in (Trouble.NOT_READY, Trouble.NODE_LOST):
        links += _locks_in_the_way(install, deployment, fault)[:1]
    return Finding(
        fault.pod,
        problem=f"The operator's pod {fault.trouble.value}.",
        evidence=fault.says,
        remedy=" ".join(remedy),
        chain=(*chain, *links),
        commands=fault.commands,
    )


def _locks_in_the_way(install: Install, deployment: Deployment, fault: PodFault) -> list[Link]:
    """The operator's lock, unless the pod that fails is its leader and runs."""
    return [
        Link(lock.ref, "keeps another pod from leading")
        for lock in install.view.list(CONFIG_MAP, deployment.namespace)
        if (lock.holder != fault.pod.ref or fault.trouble == Trouble.NODE_LOST)
        and lock.may_be_lock_of(deployment.name)
        and lock.is_lock
    ]


def _refusal(
    install: Install, deployment: Deployment, has_pods: bool
) -> tuple[str, Object | None] | None:
    """Why no pod is made, and the ReplicaSet that tries."""
    if not install.has_lasted(MOMENT, deployment.created):
        return None
    everyone = install.view.list(REPLICA_SET, deployment.namespace)
    own = [each for each in everyone if each.owner(DEPLOYMENT) == deployment.ref]
    newest = max(own, key=lambda each: each.age_order, default=None)
    for each in filter(None, [newest, deployment]):
        failure = each.condition("ReplicaFailure")
        if failure.status == "True":
            is_new = failure.since and not install.has_lasted(MOMENT, failure.since)
            return None if is_new else (failure.cause(), newest)
    if deployment.condition("Progressing").reason == "ReplicaSetCreateError":
        return deployment.condition("Progressing").cause(), None
    events = warnings_about(newest, install.view, "FailedCreate") if newest and not has_pods else []
    return (shortened(events[0].message), newest) if events else None


def _on_deployment(
    deployment: Deployment, why: str, replica_set: Object | None, chain: tuple[Link, ...]
) -> Finding:
    last = Link((replica_set or deployment).ref, why)
    return Finding(
        deployment,
        problem="The operator's pod is refused, so there is none to look at.",
        evidence=why,
        remedy=f"{advice_on_refusal(why)} Then annotate the ReplicaSet, which may otherwise wait "
        "many minutes before it tries again.",
        chain=(*(each for each in chain if each.ref != last.ref), last),
        commands=(nudging(replica_set),) if replica_set else (),
    )
