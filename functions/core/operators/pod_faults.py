"""Why a pod does not run, from its status and, where that is silent, its Events."""

import enum
from dataclasses import dataclass
from datetime import datetime

from functions.core.model.objects import shortened
from functions.core.model.view import View
from functions.core.operators.allowances import DEADLINE, MOMENT, START, has_lasted
from functions.core.operators.cluster_messages import (
    pull_cannot_pass,
    refusing_quota,
    refusing_security_level,
    tells_of_a_foreign_binary,
    tells_of_a_volume_in_use,
    unreachable_webhook,
)
from functions.core.resources.pods import ContainerStatus, Pod
from functions.core.resources.records import warnings_about

_CRASHES_OF_A_LOOP = 3
_CRASHES_OF_A_READY_POD = 5  # fewer are common while it waits for a certificate or a CRD
_BAD_IMAGE = ("InvalidImageName", "ErrImageNeverPull", "SignatureValidationFailed")
_NOT_PULLED = ("ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", *_BAD_IMAGE)
_STARTING = ("", "ContainerCreating", "PodInitializing", "CrashLoopBackOff")


class Trouble(enum.Enum):
    """Each as it ends the sentence "The pod ...". The most telling come first."""

    OUT_OF_MEMORY = "runs out of memory"
    NOT_PULLED = "cannot pull its image"
    CRASHING = "keeps crashing"
    NOT_STARTED = "cannot start its container"
    UNSCHEDULABLE = "fits on no node"
    NO_MOUNT = "cannot mount a volume"
    NODE_LOST = "is on a node that does not answer"
    NOT_READY = "does not become Ready"
    ENDED = "has ended"


ADVICE = {
    Trouble.OUT_OF_MEMORY: "Give it more memory.",
    Trouble.NOT_PULLED: "Check that the image exists, and that the node has the mirror, "
    "certificate and pull secret for its registry.",
    Trouble.CRASHING: "Read the logs of its last run, and mend what they name.",
    Trouble.NOT_STARTED: "Make what the message names, such as a Secret or a ConfigMap, or mend "
    "the container's settings.",
    Trouble.UNSCHEDULABLE: "Free or add a node that fits, or change the pod's requests, node "
    "selector or tolerations.",
    Trouble.NO_MOUNT: "Make the Secret, ConfigMap or volume that the message names.",
    Trouble.NODE_LOST: "Bring the node back, or remove it, so that the pod is made elsewhere.",
    Trouble.NOT_READY: "Read its logs and Events to see what it waits for.",
    Trouble.ENDED: "Mend what ended it, such as pressure on its node.",
}


@dataclass(frozen=True)
class PodFault:
    pod: Pod
    trouble: Trouble
    says: str
    is_lasting: bool  # it cannot pass by itself, or has had its time
    container: str = ""
    own_advice: str = ""  # where the usual one for its trouble would mislead

    @property
    def advice(self) -> str:
        if tells_of_a_foreign_binary(self.says):
            return "Use an image for its node's architecture, or keep the pod to nodes that fit."
        return self.own_advice or ADVICE[self.trouble]

    @property
    def commands(self) -> tuple[tuple[str, ...], ...]:
        pod = self.pod
        if self.trouble not in (Trouble.CRASHING, Trouble.NOT_READY) or not self.container:
            return ()
        logs = ("logs", "-n", pod.namespace, pod.name, f"--container={self.container}")
        return ((*logs, "--previous") if self.trouble == Trouble.CRASHING else logs,)


def worst_fault(pods: list[Pod], view: View, now: datetime) -> PodFault | None:
    """An ended pod counts only if no other has taken its place."""
    current = [pod for pod in pods if not pod.is_terminal] or pods
    faults = filter(None, (fault_of(pod, view, now) for pod in current))
    order = list(Trouble)
    return min(faults, key=lambda f: (not f.is_lasting, order.index(f.trouble)), default=None)


def fault_of(pod: Pod, view: View, now: datetime) -> PodFault | None:
    is_late = has_lasted(START, now, pod.created, pod.condition("Ready").since, pod.deletion_time)
    if not pod.is_ready and not pod.is_terminal and (node := pod.unready_node(view)):
        return PodFault(pod, Trouble.NODE_LOST, node.describe_unready(), is_late)
    if pod.is_being_deleted:
        return None
    for container in pod.init_containers + pod.containers:
        if fault := _container_fault(pod, container, view, now, is_late):
            return fault
    if pod.is_terminal:
        return PodFault(pod, Trouble.ENDED, pod.describe_end(), is_late)
    if pod.is_ready:
        return None
    if not pod.node_name:
        scheduled = pod.condition("PodScheduled")
        why = scheduled.cause() or _last_warning(pod, view, "FailedScheduling")
        return PodFault(pod, Trouble.UNSCHEDULABLE, why or "no scheduler has placed it", is_late)
    return _silent_fault(pod, view, is_late)


def is_between_crashes(pod: Pod, now: datetime) -> bool:
    """Ready for now, but it has crashed often, and has not yet outlived its last short run."""
    return pod.is_ready and any(
        (each.restarts or 0) >= _CRASHES_OF_A_READY_POD
        and (end := each.last_terminated).started
        and end.finished
        and (run := end.finished - end.started) < DEADLINE
        and not has_lasted(run + MOMENT, now, each.running_since or end.finished)
        for each in pod.containers
    )


def advice_on_refusal(message: str) -> str:
    """For a pod or another object that the API server would not take."""
    if quota := refusing_quota(message):
        if quota[1]:
            return f"Raise ResourceQuota {quota[0]}, or free some of it."
        return f"Add a LimitRange with the defaults that ResourceQuota {quota[0]} asks for."
    if level := refusing_security_level(message):
        return f"Make the pod meet the Pod Security level {level}, or relax the namespace's label."
    if webhook := unreachable_webhook(message):
        return f"Bring back the server of webhook {webhook}."
    if "usage per" in message or "limit to request ratio" in message:
        return "Fit the pod's resources to the namespace's LimitRange, or change that."
    if "error looking up service account" in message:
        return "Make the service account that is named."
    if "security context constraint" in message or "security policy" in message:
        return "Let its service account use a security constraint or policy that admits the pod."
    return "Mend or allow what the refusal names."


def _container_fault(
    pod: Pod, container: ContainerStatus, view: View, now: datetime, is_late: bool
) -> PodFault | None:
    waiting, name = container.waiting, container.name
    if waiting.reason in _NOT_PULLED:
        why = waiting.cause()
        if waiting.reason == "ImagePullBackOff":  # this only says that it waits
            failures = (each.message for each in warnings_about(pod, view, "Failed"))
            detail = next((each for each in failures if each.startswith("Failed to pull")), "")
            why = f"{waiting.reason}: {shortened(detail)}" if detail else why
        image = pod.spec_of(container).image or container.image
        is_hopeless = waiting.reason in _BAD_IMAGE or pull_cannot_pass(why.replace(image, ""))
        says = f"cannot pull {image}: {why}"
        return PodFault(pod, Trouble.NOT_PULLED, says, is_late or is_hopeless, name)
    if waiting.reason not in _STARTING:
        says = f"container {name} cannot start: {waiting.cause()}"
        return PodFault(pod, Trouble.NOT_STARTED, says, has_lasted(MOMENT, now, pod.created), name)
    return _crash(pod, container, view, now, is_late)


def _crash(
    pod: Pod, container: ContainerStatus, view: View, now: datetime, is_late: bool
) -> PodFault | None:
    end, restarts = container.terminated or container.last_terminated, container.restarts or 0
    # The count covers the pod's whole life, so after a long run it shows no loop.
    ran_long = bool(end.finished) and has_lasted(DEADLINE, end.finished or now, end.started)
    is_looping = restarts >= _CRASHES_OF_A_LOOP and not ran_long
    if container.is_running:  # perhaps only between two crashes
        is_down = is_looping and bool(end.finished) and not has_lasted(DEADLINE, now, end.finished)
    else:
        has_failed = bool(container.terminated.exit_code) and not pod.status.reason
        is_down = container.waiting.reason == "CrashLoopBackOff" or has_failed
    if not is_down:
        return None
    name, is_lasting = container.name, is_looping or is_late
    tally = f"{restarts} restart{'' if restarts == 1 else 's'}"
    if end.reason == "OOMKilled":
        limit = pod.spec_of(container).memory_limit
        where = f"at its {limit} memory limit" if limit else "when its node ran out of memory"
        says = f"container {name} was killed {where} (OOMKilled), {tally}"
        return PodFault(pod, Trouble.OUT_OF_MEMORY, says, is_lasting, name)
    state = container.waiting.reason or end.reason
    code = "" if end.exit_code is None else f" with code {end.exit_code}"
    says = f"container {name} exits{code} ({state}), {tally}"
    if end.message:
        says += f"; its last words: {shortened(end.message, 600)}"
    advice = ""
    if probes := [e for e in warnings_about(pod, view, "Unhealthy") if "Readi" not in e.message]:
        says += f"; {shortened(probes[0].message)}"
        advice = "A failed probe makes the kubelet kill it. If its logs show that it is only slow, "
        advice += "give it more CPU or the probe more time."
    return PodFault(pod, Trouble.CRASHING, says, is_lasting, name, advice)


def _silent_fault(pod: Pod, view: View, is_late: bool) -> PodFault:
    containers = pod.init_containers + pod.containers
    if unready := [each.name for each in containers if each.is_running and not each.is_ready]:
        probe = _last_warning(pod, view, "Unhealthy")
        says = f"container {unready[0]} runs, but is not Ready{f': {probe}' if probe else ''}"
        return PodFault(pod, Trouble.NOT_READY, says, is_late, unready[0])
    if pod.phase == "Pending":
        if why := _last_warning(pod, view, "FailedMount", "FailedAttachVolume"):
            advice = "Stop the pod that holds the volume; a rolling update never does."
            advice = advice if tells_of_a_volume_in_use(why) else ""
            return PodFault(pod, Trouble.NO_MOUNT, why, is_late, own_advice=advice)
        if why := _last_warning(pod, view, "FailedCreatePodSandBox", "NetworkNotReady", "Failed"):
            advice = "Look at the network plugin and the container runtime of its node."
            return PodFault(pod, Trouble.NOT_STARTED, why, is_late, own_advice=advice)
    why = next((each.waiting.reason for each in containers if each.waiting.reason), "")
    says = f"{pod.phase}: {why or pod.condition('Ready').cause() or 'not Ready'}"
    return PodFault(pod, Trouble.NOT_READY, says, is_late)


def _last_warning(pod: Pod, view: View, *reasons: str) -> str:
    events = warnings_about(pod, view, *reasons)
    # The kubelet follows a mount's own error with a timeout that names no cause.
    events.sort(key=lambda each: each.message.startswith("Unable to attach or mount"))
    return f"{events[0].reason}: {shortened(events[0].message)}" if events else ""
