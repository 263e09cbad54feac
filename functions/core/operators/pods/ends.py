"""Why a pod has ended, and whether its workload loses one pod after another."""

import itertools
import re
from dataclasses import replace
from datetime import datetime, timedelta

from functions.core.model.findings import Finding
from functions.core.model.objects import AnyRef, Explained, shortened
from functions.core.model.view import View
from functions.core.operators.allowances import MOMENT
from functions.core.operators.pods.causes import PodFault, Trouble
from functions.core.operators.pods.crashes import may_end_again
from functions.core.resources.pods import POD, Pod, why_ended
from functions.core.resources.records import warnings_about

_ENDS_OF_A_LOOP = 3
_AT_ONCE = timedelta(seconds=10)
_CODES = {
    "over-storage-limit": "ephemeral (?:local )?storage (?:usage|limit)|Usage of EmptyDir",
    "node-pressure": "node was low on resource",
    "rejected-by-node": "Pod was rejected|node had condition|Predicate|^OutOf|AdmissionError",
}


def end_of(pod: Pod, view: View) -> Explained:
    """A pod that exits with 0 when it is evicted for its storage limit has only an Event."""
    told = (
        [] if pod.end.cause() else warnings_about(pod, view, "Evicted", "Preempted", "Preempting")
    )
    return told[0] if told else pod.end


def with_told_end(finding: Finding, pod: AnyRef | None, view: View) -> Finding:
    """For a finding that quotes how a pod ended. A repair may have deleted the pod by now."""
    if finding.quote or not pod:
        return finding
    gone = POD.parse({"metadata": {"namespace": pod.namespace, "name": pod.name}})
    if not (end := end_of(gone, view)):
        return finding
    evidence = f"{finding.evidence}; an Event says {why_ended(end)}"
    return replace(finding, evidence=evidence, quote=shortened(end.message))


def end_fault(pod: Pod, view: View, is_lasting: bool) -> PodFault:
    end = end_of(pod, view)
    code = next((code for code, form in _CODES.items() if re.search(form, end.cause())), "ended")
    says = pod.describe_end(end)
    return PodFault(pod, Trouble.ENDED, code, says, is_lasting, quote=shortened(end.message))


def _were_rejected_before_the_taint(pods: list[Pod], now: datetime) -> bool:
    """A node under pressure rejects pods for a moment, until its taint keeps the next one away."""
    births = [pod.created for pod in pods if pod.was_rejected and pod.created]
    if not births or max(births) - min(births) >= _AT_ONCE:
        return False
    return now - max(births) < MOMENT or any(not pod.is_terminal for pod in pods)


def eviction_loop(pods: list[Pod], view: View, now: datetime) -> PodFault | None:
    """Each new pod starts well, so only those that it has replaced show the loop.

    `pods` are one workload's, the newest first. Nodes that shut down one by one make no loop.
    """
    ended = [pod for pod in pods if pod.is_terminal and not pod.is_being_deleted]
    if _were_rejected_before_the_taint(pods, now):
        ended = [pod for pod in ended if not pod.was_rejected]
    last = ended[:_ENDS_OF_A_LOOP]
    births = [pod.created for pod in last if pod.created]
    if len(births) < _ENDS_OF_A_LOOP:
        return None
    later = (pod.created for pod in pods if pod.created and not pod.is_terminal)
    replaced = min((each for each in later if each >= births[0]), default=None)
    if not replaced and any(pod.is_ready for pod in pods):
        return None
    lives = [new - old for new, old in itertools.pairwise([replaced or now, *births])]
    # Replicas that were made together, and ran until one node's trouble ended them all.
    is_one_batch = births[0] - births[-1] < _AT_ONCE and lives[0] > MOMENT
    if is_one_batch or not may_end_again(max(lives), replaced or now, now):
        return None
    faults = [end_fault(pod, view, is_lasting=True) for pod in last]
    ends = [end_of(pod, view) for pod in last]
    evictions = [
        fault
        for fault, end in zip(faults, ends, strict=True)
        if fault.code != "ended" or end.reason == "Evicted"
    ]
    if not evictions or any("node shutdown" in end.message for end in ends):
        return None
    says = f"{len(ended)} of its pods have ended, and {evictions[0].pod.name} is"
    return replace(evictions[0], says=f"{says} {evictions[0].says}")
