from collections.abc import Iterator
from dataclasses import dataclass, replace

from functions.core.model.findings import Facts, Finding, Link
from functions.core.model.objects import AnyRef, Explained, Object, shortened
from functions.core.model.operators import (
    Stage,
    Unproved,
    overdue,
    progressing,
    unchecked,
    waiting,
)
from functions.core.model.rule import Context, Said
from functions.core.operators.allowances import DEADLINE, MOMENT, START
from functions.core.operators.operator import Operator
from functions.core.operators.pods import closer_look
from functions.core.operators.pods.causes import PodFault, Trouble
from functions.core.operators.pods.crashes import SLOWEST_LOOP
from functions.core.operators.pods.ends import eviction_loop
from functions.core.operators.pods.faults import worst_fault
from functions.core.operators.pods.own_words import log_of
from functions.core.operators.pods.still_ready import fault_of_a_ready_pod, may_be_cut_off
from functions.core.operators.recognised import reason_of
from functions.core.operators.refusals import refusal_in
from functions.core.operators.rule import operator_rule
from functions.core.resources.config_maps import CONFIG_MAP
from functions.core.resources.pods import POD, Pod
from functions.core.resources.records import LEASE, warnings_about
from functions.core.resources.workloads import REPLICA_SET, StatefulSet, Workload
from functions.operator_stuck.causes.complaints import WORK_READS
from functions.operator_stuck.causes.crash import CRASH_GETS, CRASH_LISTS, cause_of_crash
from functions.operator_stuck.commands import nudging
from functions.operator_stuck.function import EXPLAIN_OPERATOR

_EVICTED = "The operator's pods are evicted, one after another."
_CRASHES = (Trouble.CRASHING, Trouble.OUT_OF_MEMORY)
# The cause of these may be a right, an API or a Lease.
_MAY_LIE_OUTSIDE = (
    "crashing",
    "not-ready",
    "killed-by-probe",
    "caches-not-synced",
    "forbidden",
    "missing-api",
    "undecodable-resource",
    "leadership-lost",
)
_BY_ITSELF = "The operator then recovers by itself."


@dataclass(frozen=True)
class RolloutFacts(Facts):
    workload: AnyRef


@operator_rule(
    EXPLAIN_OPERATOR,
    Stage.POD,
    gets=(*closer_look.GETS, *CRASH_GETS),
    lists=(*closer_look.LISTS, *CRASH_LISTS, REPLICA_SET, CONFIG_MAP, LEASE),
    reads=WORK_READS,
    # An operator that is down cannot say that it is upgradeable.
    explains=("blocked-upgrade",),
)
def failing_operator_pod(operator: Operator, context: Context) -> Iterator[Said]:
    if operator.is_switched_off:
        yield waiting("it is scaled to 0")
        return
    for workload in operator.workloads:
        if workload.is_settled and not _may_hide_crashes(operator, workload):
            continue
        pods = workload.pods(operator.view)
        fault = worst_fault(pods, operator.view, operator.now)
        if finding := _cause(operator, workload, pods, fault):
            yield finding
        elif operator.is_installed and not workload.is_settled:
            yield _unsettled(operator, workload, pods)
        elif operator.was_seen_down:
            yield progressing("it has gone down several times in the last minutes")
        elif may_be_cut_off(operator, pods):
            yield progressing("its log says that calls to the API server have just failed")


def _may_hide_crashes(operator: Operator, workload: Workload) -> bool:
    """A pod can be Ready between two crashes. Pods are read only then, so that health stays cheap.

    A workload's status shows that its only replica has just come back, but not one of several.
    A StatefulSet's shows neither. Where logs are read, so are pods.
    """
    if isinstance(workload, StatefulSet) or operator.view.reach().logs:
        return True
    since = workload.condition("Available").since
    is_back = bool(since) and not operator.has_lasted(SLOWEST_LOOP, since)
    return operator.was_seen_down or is_back or (workload.wanted or 0) > 1


def _cause(
    operator: Operator, workload: Workload, pods: list[Pod], fault: PodFault | None
) -> Finding | None:
    # A workload that has all its replicas can hide only a pod that is Ready between its crashes.
    is_spare = fault and workload.is_settled and fault.trouble not in _CRASHES
    if fault and fault.is_lasting and fault.trouble != Trouble.ENDED and not is_spare:
        return _on_pod(operator, workload, fault)
    if loop := eviction_loop(pods, operator.view, operator.now):
        finding = _on_pod(operator, workload, loop)
        return replace(finding, subject=workload, problem=_EVICTED)
    if workload.is_settled:
        fault = fault_of_a_ready_pod(operator, pods)
        return _on_pod(operator, workload, fault) if fault else None
    if refused := _refused(operator, workload, bool(pods)):
        return refused
    if fault:
        return _on_pod(operator, workload, fault) if fault.is_lasting else None
    if lingering := [pod for pod in pods if operator.has_lasted(START, pod.deletion_time)]:
        return _lingering(operator, workload, lingering[0])
    is_unseen = not pods and not operator.view.covers(POD, workload.namespace)
    if is_unseen and workload.is_observed and _is_overdue(operator, workload, pods):
        return Finding(
            workload,
            problem=f"The operator's {workload.kind.name} does not become available.",
            evidence=f"{workload.describe()}; its pods cannot be read, or are not in the input",
            remedy="Diagnose again with its pods and their Events. Only they show the cause.",
            code="pods-not-seen",
            facts=RolloutFacts(workload.ref),
            chain=_chain(operator, workload),
        )
    return None


def _unsettled(operator: Operator, workload: Workload, pods: list[Pod]) -> Unproved:
    why = f"{workload.kind.name} {workload.name}: {workload.describe()}"
    if _is_overdue(operator, workload, pods):
        return overdue(why)
    is_dated = workload.unsettled_since or not workload.is_observed
    is_seen = pods or operator.view.covers(POD, workload.namespace)
    return progressing(why) if is_dated or is_seen else unchecked(POD)


def _is_overdue(operator: Operator, workload: Workload, pods: list[Pod]) -> bool:
    if not workload.is_observed:
        return operator.has_lasted(START, workload.unsettled_since)
    # The workload's times may be from before the cure, so a new pod gets its first minute.
    if any(pod.created and not operator.has_lasted(MOMENT, pod.created) for pod in pods):
        return False
    changes = (pod.deletion_time or pod.condition("Ready").since or pod.created for pod in pods)
    since = [workload.unsettled_since] if workload.unsettled_since else list(changes)
    allowance = DEADLINE if workload.is_available else START
    return workload.is_past_its_deadline or operator.has_lasted(allowance, *since)


def _chain(operator: Operator, workload: Workload, *tail: Link) -> tuple[Link, ...]:
    """An object that is there twice keeps the later words."""
    links = (*operator.chain, Link(workload.ref, workload.describe()), *tail)
    return tuple({link.ref: link for link in links}.values())


def _on_pod(operator: Operator, workload: Workload, symptom: PodFault) -> Finding:
    fault = closer_look.looked_into(symptom, operator.view, operator.now)
    if fault.code in _MAY_LIE_OUTSIDE and (outside := _from_outside(operator, workload, symptom)):
        return outside
    then = operator.how_to_change(fault.cure.setting) if fault.cure.setting else ""
    # The lock is in the way, unless the pod that fails is its holder and runs.
    is_lost = fault.trouble == Trouble.NODE_LOST
    locks = operator.locks if is_lost or fault.trouble == Trouble.NOT_READY else []
    held = (lock for lock in locks if is_lost or lock.holder != fault.pod.ref)
    links = [Link(lock.ref, "keeps another pod from leading") for lock in held]
    return Finding(
        fault.pod,
        problem=f"The operator's pod {fault.trouble.value}.",
        evidence=fault.says,
        remedy=f"{fault.advice} {then}".strip(),
        code=fault.code,
        facts=fault,
        chain=_chain(operator, workload, fault.link, *fault.blamed, *links[:1]),
        commands=fault.commands,
        quote=fault.quote,
    )


def _from_outside(operator: Operator, workload: Workload, fault: PodFault) -> Finding | None:
    log = log_of(fault, operator.view, operator.now)
    if not (cause := cause_of_crash(operator, workload, [log] if log else [])):
        return None
    lead = _chain(operator, workload, fault.link)
    rest = (each for each in cause.links if each.ref not in {link.ref for link in lead})
    return replace(
        cause,
        subject=fault.pod,
        problem=f"{cause.problem} Its pod {fault.trouble.value}.",
        evidence=f"{fault.says}; {cause.evidence}",
        chain=(*lead, *rest),
        commands=cause.commands or fault.commands,
        quote=cause.quote or fault.quote,
    )


def _lingering(operator: Operator, workload: Workload, pod: Pod) -> Finding:
    held = f", held by the finalizer {', '.join(pod.finalizers)}" if pod.finalizers else ""
    says = f"it is still terminating on node {pod.node_name}{held}"
    return Finding(
        pod,
        problem="The operator's old pod is stuck terminating, and its rollout waits for it.",
        evidence=says,
        remedy="Look at that node's kubelet, and at whoever owns a finalizer. Force the deletion "
        f"only once its containers have stopped, or two pods may lead at once. {_BY_ITSELF}",
        code="stuck-terminating",
        facts=RolloutFacts(workload.ref),
        chain=_chain(operator, workload, Link(pod.ref, says)),
    )


def _refused(operator: Operator, workload: Workload, has_pods: bool) -> Finding | None:
    if not operator.has_lasted(MOMENT, workload.created):
        return None
    maker = workload.pod_maker(operator.view)
    for each in filter(None, [maker, workload]):
        if each.shows("ReplicaFailure"):
            failure = each.condition("ReplicaFailure")
            is_new = failure.since and not operator.has_lasted(MOMENT, failure.since)
            return None if is_new else _on_workload(operator, workload, failure, maker)
    if (progress := workload.condition("Progressing")).reason == "ReplicaSetCreateError":
        return _on_workload(operator, workload, progress, None)
    events = warnings_about(maker, operator.view, "FailedCreate") if maker and not has_pods else []
    return _on_workload(operator, workload, events[0], maker) if events else None


def _on_workload(
    operator: Operator, workload: Workload, why: Explained, maker: Object | None
) -> Finding:
    refusal, last = refusal_in(why.message), maker or workload
    where = f"{operator.how_to_change(refusal.setting)} " if refusal.setting else ""
    link = Link(last.ref, reason_of(why), shortened(why.message))
    return Finding(
        workload,
        problem="The operator's pod is refused by the API server, so it is never created.",
        evidence=link.says,
        remedy=f"{refusal.advice} {where}Then annotate the {last.kind.name}, which may otherwise "
        "wait many minutes before it tries again.",
        code=refusal.code,
        facts=refusal,
        chain=_chain(operator, workload, link),
        commands=(nudging(maker),) if maker else (),
        quote=link.quote,
    )
