"""Why a pod does not run, from its status and, where that is silent, its Events."""

import enum
from dataclasses import dataclass
from datetime import datetime

from functions.core.model.findings import Facts, Link
from functions.core.model.objects import Explained, shortened
from functions.core.model.view import View
from functions.core.operators import cluster_messages
from functions.core.operators.allowances import DEADLINE, MOMENT, START, has_lasted
from functions.core.operators.recognised import reason_of, with_recognised
from functions.core.resources.pods import ContainerStatus, Pod, Termination
from functions.core.resources.records import warnings_about

_CRASHES_OF_A_LOOP = 3
_CRASHES_OF_A_READY_POD = 5  # fewer are common while it waits for a certificate or a CRD
_BAD_IMAGE = ("InvalidImageName", "ErrImageNeverPull", "SignatureValidationFailed")
_NOT_PULLED = ("ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", *_BAD_IMAGE)
_NEVER_RAN = ("StartError", "ContainerCannotRun", "RunContainerError")
_SIGKILL = 137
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


# By a finding's code: the trouble, and the advice.
CAUSES = {
    "out-of-memory": (Trouble.OUT_OF_MEMORY, "Give it more memory."),
    "image-not-found": (
        Trouble.NOT_PULLED,
        "Correct the image's name or tag, or push it to the registry or mirror that the node uses.",
    ),
    "image-unauthorized": (
        Trouble.NOT_PULLED,
        "Give the pod a pull secret for that registry, and check the image's name: some "
        "registries also refuse an image that does not exist.",
    ),
    "image-not-pulled": (
        Trouble.NOT_PULLED,
        "Check that the image exists, and that the node has the mirror, certificate and pull "
        "secret for its registry.",
    ),
    "crashing": (Trouble.CRASHING, "Read the logs of its last run, and fix what they name."),
    "wrong-architecture": (
        Trouble.CRASHING,
        "Use an image for its node's architecture, or keep the pod to nodes that fit.",
    ),
    "killed-by-probe": (
        Trouble.CRASHING,
        "A failed probe makes the kubelet kill it. If its logs show that it is only slow, give it "
        "more CPU or the probe more time.",
    ),
    "killed": (
        Trouble.CRASHING,
        "It is killed from outside, most often for lack of memory, which a runtime may fail to "
        "report. If its node's kernel log names it, give it more memory.",
    ),
    "container-cannot-run": (
        Trouble.NOT_STARTED,
        "It never ran, so it has no log. Fix what the runtime's error names, such as a command "
        "that is not in the image.",
    ),
    "container-not-started": (
        Trouble.NOT_STARTED,
        "Create what is missing, such as a Secret or a ConfigMap, or fix the container's settings.",
    ),
    "no-sandbox": (
        Trouble.NOT_STARTED,
        "Look at the network plugin and the container runtime of its node.",
    ),
    "unschedulable": (
        Trouble.UNSCHEDULABLE,
        "Free or add a node that fits, or change the pod's requests, node selector or tolerations.",
    ),
    "volume-not-mounted": (
        Trouble.NO_MOUNT,
        "Create the Secret, ConfigMap or volume that is missing.",
    ),
    "volume-in-use": (
        Trouble.NO_MOUNT,
        "Stop the pod that holds the volume; a rolling update never does.",
    ),
    "node-lost": (
        Trouble.NODE_LOST,
        "Bring the node back, or remove it, so that the pod is recreated elsewhere.",
    ),
    "not-ready": (Trouble.NOT_READY, "Read its logs and Events to see what it waits for."),
    "ended": (Trouble.ENDED, "Fix what ended it, such as pressure on its node."),
}


@dataclass(frozen=True)
class PodFault(Facts):
    pod: Pod
    code: str
    says: str
    is_lasting: bool  # it cannot pass by itself, or has had its time
    container: str = ""
    quote: str = ""

    @property
    def trouble(self) -> Trouble:
        return CAUSES[self.code][0]

    @property
    def advice(self) -> str:
        return CAUSES[self.code][1]

    @property
    def link(self) -> Link:
        return Link(self.pod.ref, self.says, self.quote)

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
        return PodFault(pod, "node-lost", node.describe_unready(), is_late)
    if pod.is_being_deleted:
        return None
    for container in pod.init_containers + pod.containers:
        if fault := _container_fault(pod, container, view, now, is_late):
            return fault
    if pod.is_terminal:
        return PodFault(pod, "ended", pod.describe_end(), is_late, quote=shortened(pod.end.message))
    if pod.is_ready:
        return None
    if not pod.node_name:
        told = pod.condition("PodScheduled")
        why = told if told.cause() else _last_warning(pod, view, "FailedScheduling")
        says = reason_of(why, "no scheduler has placed it")
        return PodFault(pod, "unschedulable", says, is_late, quote=shortened(why.message))
    return _silent_fault(pod, view, is_late)


def pull_code(message: str) -> str:
    if cluster_messages.tells_of_a_refused_pull(message):
        return "image-unauthorized"
    is_missing = cluster_messages.tells_of_a_missing_image(message)
    return "image-not-found" if is_missing else "image-not-pulled"


def _container_fault(
    pod: Pod, container: ContainerStatus, view: View, now: datetime, is_late: bool
) -> PodFault | None:
    waiting, name = container.waiting, container.name
    if waiting.reason in _NOT_PULLED:
        message = waiting.message
        if waiting.reason == "ImagePullBackOff":  # this only says that it waits
            failures = (each.message for each in warnings_about(pod, view, "Failed"))
            message = next((m for m in failures if m.startswith("Failed to pull")), message)
        image = pod.spec_of(container).image or container.image
        why = message.replace(image, "")
        is_lasting = (
            is_late or waiting.reason in _BAD_IMAGE or cluster_messages.pull_cannot_pass(why)
        )
        says = with_recognised(f"cannot pull {image}: {waiting.reason}", why)
        return PodFault(pod, pull_code(why), says, is_lasting, name, shortened(message))
    if waiting.reason not in _STARTING:
        says, quote = f"container {name} cannot start: {reason_of(waiting)}", waiting.message
        is_lasting = has_lasted(MOMENT, now, pod.created)
        code = "container-cannot-run" if waiting.reason in _NEVER_RAN else "container-not-started"
        return PodFault(pod, code, says, is_lasting, name, shortened(quote))
    return _crash(pod, container, view, now, is_late)


def _is_between_crashes(container: ContainerStatus, now: datetime) -> bool:
    """Ready for now, but it has crashed often, and has not yet outlived its last short run."""
    end = container.last_terminated
    if (container.restarts or 0) < _CRASHES_OF_A_READY_POD or not (end.started and end.finished):
        return False
    run = end.finished - end.started
    since = container.running_since or end.finished
    return run < DEADLINE and not has_lasted(run + MOMENT, now, since)


def _crash(
    pod: Pod, container: ContainerStatus, view: View, now: datetime, is_late: bool
) -> PodFault | None:
    end, restarts = container.terminated or container.last_terminated, container.restarts or 0
    # The count covers the pod's whole life, so after a long run it shows no loop.
    never_ran = end.reason in _NEVER_RAN  # its start is then dated 1970
    ran_long = not never_ran and end.finished and has_lasted(DEADLINE, end.finished, end.started)
    is_looping = restarts >= _CRASHES_OF_A_LOOP and not ran_long
    if container.is_running and container.is_ready:
        is_down = _is_between_crashes(container, now)
    elif container.is_running:
        is_down = is_looping and bool(end.finished) and not has_lasted(DEADLINE, now, end.finished)
    else:
        has_failed = bool(container.terminated.exit_code) and not pod.status.reason
        is_down = container.waiting.reason == "CrashLoopBackOff" or has_failed
    if not is_down:
        return None
    name, is_lasting = container.name, is_looping or is_late
    tally = f"{restarts} restart{'' if restarts == 1 else 's'}"
    limit = pod.spec_of(container).memory_limit
    if end.reason == "OOMKilled":
        where = f"at its {limit} memory limit" if limit else "when its node ran out of memory"
        says = f"container {name} was killed {where} (OOMKilled), {tally}"
        return PodFault(pod, "out-of-memory", says, is_lasting, name)
    probes = [e.message for e in warnings_about(pod, view, "Unhealthy") if "Readi" not in e.message]
    code = _crash_code(end, has_failed_a_probe=bool(probes))
    quote = "; ".join(filter(None, [shortened(end.message, 600), *map(shortened, probes[:1])]))
    exit_code = "" if end.exit_code is None else f" with code {end.exit_code}"
    says = f"container {name} exits{exit_code} ({container.waiting.reason or end.reason}), {tally}"
    if code == "killed" and limit:
        says += f"; its memory limit is {limit}"
    return PodFault(pod, code, with_recognised(says, quote), is_lasting, name, quote)


def _crash_code(end: Termination, has_failed_a_probe: bool) -> str:
    if cluster_messages.tells_of_a_foreign_binary(end.message):
        return "wrong-architecture"
    if end.reason in _NEVER_RAN:
        return "container-cannot-run"
    if has_failed_a_probe:
        return "killed-by-probe"
    return "killed" if end.exit_code == _SIGKILL else "crashing"


def _silent_fault(pod: Pod, view: View, is_late: bool) -> PodFault:
    containers = pod.init_containers + pod.containers
    if unready := [each.name for each in containers if each.is_running and not each.is_ready]:
        probe = _last_warning(pod, view, "Unhealthy").message
        says = with_recognised(f"container {unready[0]} runs, but is not Ready", probe)
        return PodFault(pod, "not-ready", says, is_late, unready[0], shortened(probe))
    if pod.phase == "Pending":
        if (why := _last_warning(pod, view, "FailedMount", "FailedAttachVolume")).reason:
            is_in_use = cluster_messages.tells_of_a_volume_in_use(why.message)
            code = "volume-in-use" if is_in_use else "volume-not-mounted"
            return PodFault(pod, code, reason_of(why), is_late, quote=shortened(why.message))
        why = _last_warning(pod, view, "FailedCreatePodSandBox", "NetworkNotReady", "Failed")
        if why.reason:
            return PodFault(pod, "no-sandbox", reason_of(why), is_late, "", shortened(why.message))
    told = next((e.waiting for e in containers if e.waiting.reason), pod.condition("Ready"))
    says = f"{pod.phase}: {reason_of(told, 'not Ready')}"
    return PodFault(pod, "not-ready", says, is_late, quote=shortened(told.message))


def _last_warning(pod: Pod, view: View, *reasons: str) -> Explained:
    events = warnings_about(pod, view, *reasons)
    # The kubelet follows a mount's own error with a timeout that names no cause.
    events.sort(key=lambda each: each.message.startswith("Unable to attach or mount"))
    return events[0] if events else Explained({})
