"""Why a pod does not run, from its status and, where that is silent, its Events."""

import re
from dataclasses import replace
from datetime import datetime

from functions.core.model.objects import Explained, shortened
from functions.core.model.view import View
from functions.core.operators import cluster_messages
from functions.core.operators.allowances import MOMENT, START, has_lasted
from functions.core.operators.pods import crashes, ends, probes, pulls
from functions.core.operators.pods.causes import Advice, PodFault, Trouble
from functions.core.operators.recognised import reason_of
from functions.core.resources.pods import ContainerStatus, Pod
from functions.core.resources.records import warnings_about

_STARTING = ("", "ContainerCreating", "PodInitializing", "CrashLoopBackOff")
# The scheduler checks volumes and room last, so these are about nodes that fit otherwise.
_UNSCHEDULED = {
    "volume-not-bound": "(?i)persistentvolume|volume node affinity",
    "no-room": "Insufficient |Too many pods",
}


def worst_fault(pods: list[Pod], view: View, now: datetime) -> PodFault | None:
    """An ended pod counts only if no other has taken its place."""
    current = [pod for pod in pods if not pod.is_terminal] or pods
    return _worst([fault_of(pod, view, now) for pod in current])


def _worst(faults: list[PodFault | None]) -> PodFault | None:
    order, found = list(Trouble), filter(None, faults)
    return min(found, key=lambda f: (not f.is_lasting, order.index(f.trouble)), default=None)


def fault_of(pod: Pod, view: View, now: datetime) -> PodFault | None:
    is_late = has_lasted(START, now, pod.created, pod.condition("Ready").since, pod.deletion_time)
    if not pod.is_ready and not pod.is_terminal and (node := pod.unready_node(view)):
        return PodFault(pod, Trouble.NODE_LOST, "node-lost", node.describe_unready(), is_late)
    if pod.is_being_deleted:
        return None
    if pod.is_terminal and ends.end_of(pod, view).reason:  # its containers were only stopped
        return ends.end_fault(pod, view, is_late)
    containers = pod.init_containers + pod.containers
    if fault := _worst([_container_fault(pod, each, view, now, is_late) for each in containers]):
        return fault
    if pod.is_terminal:
        return ends.end_fault(pod, view, is_late)
    if pod.is_ready:
        return None
    return _silent_fault(pod, view, is_late) if pod.node_name else _unscheduled(pod, view, is_late)


def scheduling_code(message: str) -> str:
    codes = (code for code, form in _UNSCHEDULED.items() if re.search(form, message))
    return next(codes, "unschedulable")


def _container_fault(
    pod: Pod, container: ContainerStatus, view: View, now: datetime, is_late: bool
) -> PodFault | None:
    waiting = container.waiting
    if waiting.reason in pulls.REASONS:
        return pulls.pull_fault(pod, container, view, is_late)
    if waiting.reason not in _STARTING:
        return crashes.start_fault(pod, container, waiting, has_lasted(MOMENT, now, pod.created))
    return crashes.crash_fault(pod, container, view, now, is_late)


def _unscheduled(pod: Pod, view: View, is_late: bool) -> PodFault:
    if gates := ", ".join(each.name for each in pod.scheduling_gates):
        says = f"it has the scheduling gate {gates}"
        return PodFault(pod, Trouble.GATED, "scheduling-gated", says, is_late)
    told = pod.condition("PodScheduled")
    why = told if told.cause() else _last_warning(pod, view, "FailedScheduling")
    return PodFault(
        pod,
        Trouble.UNSCHEDULABLE,
        scheduling_code(why.message),
        reason_of(why, "no scheduler has placed it"),
        is_late,
        quote=shortened(why.message),
        particular_cure=None
        if why
        else Advice("Check that the scheduler in the pod's spec.schedulerName is running."),
    )


def _silent_fault(pod: Pod, view: View, is_late: bool) -> PodFault:
    containers = pod.init_containers + pod.containers
    if unready := [each for each in containers if each.is_running and not each.is_ready]:
        name = unready[0].name
        says = f"container {name} runs, but is not Ready"
        fault = PodFault(pod, Trouble.NOT_READY, "not-ready", says, is_late, name)
        return probes.with_probe(fault, unready[0], view)

    def told_by(why: Explained, trouble: Trouble, code: str, says: str = "") -> PodFault:
        quote = shortened(why.message)
        return PodFault(pod, trouble, code, says or reason_of(why), is_late, quote=quote)

    if pod.phase == "Pending":
        if (why := _last_warning(pod, view, "FailedMount", "FailedAttachVolume")).reason:
            is_in_use = cluster_messages.tells_of_a_volume_in_use(why.message)
            code = "volume-in-use" if is_in_use else "volume-not-mounted"
            cure = _for_a_missing_volume(why.message)
            return replace(told_by(why, Trouble.NO_MOUNT, code), particular_cure=cure)
        why = _last_warning(pod, view, "FailedCreatePodSandBox", "NetworkNotReady", "Failed")
        if why.reason:
            return told_by(why, Trouble.NOT_STARTED, "no-sandbox")
    why = next((e.waiting for e in containers if e.waiting.reason), pod.condition("Ready"))
    return told_by(
        why, Trouble.NOT_READY, "not-ready", f"{pod.phase}: {reason_of(why, 'not Ready')}"
    )


def _for_a_missing_volume(message: str) -> Advice | None:
    if re.search(r'secrets? "[^"]*(?:cert|tls)[^"]*" not found', message):
        return Advice(
            "Create that Secret, or repair what should issue it: most often cert-manager, a Job of "
            "the chart, or OpenShift's service CA."
        )
    is_missing = re.search(r'"[^"]+" not found|non-existent (?:secret|config) key', message)
    return Advice("Create what is missing in the pod's namespace.") if is_missing else None


def _last_warning(pod: Pod, view: View, *reasons: str) -> Explained:
    events = warnings_about(pod, view, *reasons)
    # The kubelet follows a mount's own error with a timeout that names no cause.
    events.sort(key=lambda each: each.message.startswith("Unable to attach or mount"))
    return events[0] if events else Explained({})
