"""Containers that end again and again, or never begin to run."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from functions.core.model.objects import Explained, shortened
from functions.core.model.view import View
from functions.core.operators.allowances import DEADLINE, MOMENT, has_lasted
from functions.core.operators.operator import Setting
from functions.core.operators.pods import probes
from functions.core.operators.pods.causes import Advice, PodFault, Trouble
from functions.core.operators.recognised import reason_of, with_recognised
from functions.core.resources.pods import ContainerStatus, Pod

# Ends that are further apart than this are no loop.
SLOWEST_LOOP = timedelta(hours=1)
_CRASHES_OF_A_LOOP = 3
_CRASHES_OF_A_READY_POD = 5  # fewer are common while it waits for a certificate or a CRD
_NEVER_RAN = ("StartError", "ContainerCannotRun")
_LOST_BY_THE_NODE = ("Unknown", "ContainerStatusUnknown")  # as at a reboot
_SIGKILL = 137
_POD_LIMIT = Advice("Raise the memory limit in the pod's own spec.resources.", Setting.OTHER)
_NO_COMMAND = re.compile(
    r"executable file .{0,200}not found|exec: .{0,400}(?:no such file|permission denied)"
    "|no command specified"
)


def may_end_again(lasted: timedelta, since: datetime | None, now: datetime) -> bool:
    """The present run has not yet clearly outlived the last."""
    return lasted < SLOWEST_LOOP and not has_lasted(lasted * 1.5 + MOMENT, now, since)


def start_fault(pod: Pod, container: ContainerStatus, why: Explained, is_lasting: bool) -> PodFault:
    message, cure = why.message, None
    if "exec format error" in message.lower():
        code = "wrong-architecture"
    elif _NO_COMMAND.search(message):
        code = "container-cannot-run"
        advice = "Correct the container's command, or use an image that has it."
        cure = Advice(advice, Setting.IMAGE)
    elif "runAsNonRoot" in message or "breaks non-root policy" in message:
        code = "runs-as-root"
    elif why.reason in (*_NEVER_RAN, "RunContainerError"):
        code = "container-cannot-run"
    else:
        code = "container-not-started"
        if re.search(r'(?i)(?:secret|configmap)s? "[^"]+" not found|couldn\'t find key', message):
            cure = Advice(f"Create what is missing in namespace {pod.namespace}.")
    return PodFault(
        pod,
        Trouble.NOT_STARTED,
        code,
        f"container {container.name} cannot start: {reason_of(why)}",
        is_lasting,
        container.name,
        shortened(message),
        pod.spec_of(container).image,
        particular_cure=cure,
    )


def crash_fault(
    pod: Pod, container: ContainerStatus, view: View, now: datetime, is_late: bool
) -> PodFault | None:
    end, restarts = container.terminated or container.last_terminated, container.restarts or 0
    is_looping = _is_looping(pod, container)
    if container.is_running and container.is_ready:
        is_down = is_looping and _is_between_crashes(container, now)
    elif container.is_running:
        is_down = is_looping and bool(end.finished) and not has_lasted(DEADLINE, now, end.finished)
    else:
        has_failed = bool(container.terminated.exit_code) or (
            is_looping and _should_run(pod, container)
        )
        is_down = container.waiting.reason == "CrashLoopBackOff" or has_failed
    if not is_down:
        return None
    name, is_lasting = container.name, is_looping or is_late
    if end.reason in _NEVER_RAN:
        return start_fault(pod, container, end, is_lasting)
    tally = f"{restarts} restart{'' if restarts == 1 else 's'}"
    tally += ", and is Ready only between them" if container.is_ready else ""
    exit_code = "" if end.exit_code is None else f" with code {end.exit_code}"
    says = f"container {name} exits{exit_code} ({container.waiting.reason or end.reason}), {tally}"
    spec, quote = pod.spec_of(container), shortened(end.message, 500)
    fault = PodFault(
        pod,
        Trouble.CRASHING,
        "crashing",
        with_recognised(says, quote),
        is_lasting,
        name,
        quote,
        spec.image,
        memory_limit=spec.memory_limit or pod.memory_limit,
        is_pod_limit=bool(pod.memory_limit and not spec.memory_limit),
    )
    if end.reason == "OOMKilled":
        return _out_of_memory(fault, tally)
    if probe := probes.killing_probe(pod, container, view):
        says = f"the kubelet kills container {name} because its {probe} probe fails, {tally}"
        killed = replace(fault, code="killed-by-probe", says=says)
        return probes.with_probe(killed, container, view, probe)
    if end.exit_code == _SIGKILL:
        limit = f"; its memory limit is {fault.memory_limit}" if fault.memory_limit else ""
        whose = " for the whole pod" if fault.is_pod_limit else ""
        cure = _POD_LIMIT if fault.is_pod_limit else None
        return replace(fault, code="killed", says=fault.says + limit + whose, particular_cure=cure)
    return fault


def _should_run(pod: Pod, container: ContainerStatus) -> bool:
    """It has exited, perhaps with 0, and the kubelet is about to start it again."""
    is_main = any(each.name == container.name for each in pod.containers)
    return is_main and bool(container.terminated) and not pod.is_terminal


def _is_looping(pod: Pod, container: ContainerStatus) -> bool:
    """The count covers the pod's whole life, so after a long run it alone shows no loop."""
    end, restarts = container.terminated or container.last_terminated, container.restarts or 0
    if end.reason in _NEVER_RAN or not (end.started and end.finished):  # the first is dated 1970
        return restarts >= _CRASHES_OF_A_LOOP
    run = end.finished - end.started
    if run < DEADLINE:
        return restarts >= _CRASHES_OF_A_LOOP
    if restarts < _CRASHES_OF_A_READY_POD or run >= SLOWEST_LOOP or not pod.created:
        return False
    # Slow crashes are a loop if runs like the last one account for the pod's life.
    return run / 2 <= (end.finished - pod.created) / restarts <= run * 2


def _is_between_crashes(container: ContainerStatus, now: datetime) -> bool:
    end = container.last_terminated
    if (container.restarts or 0) < _CRASHES_OF_A_READY_POD or not (end.started and end.finished):
        return False
    since = container.running_since or end.finished
    is_own_end = end.reason not in (*_NEVER_RAN, *_LOST_BY_THE_NODE)
    return is_own_end and may_end_again(end.finished - end.started, since, now)


def _out_of_memory(fault: PodFault, tally: str) -> PodFault:
    limit, cure = fault.memory_limit, None
    if fault.is_pod_limit:
        where = f"at the whole pod's {limit} memory limit"
        cure = _POD_LIMIT
    elif limit:
        where = f"at its {limit} memory limit"
    else:
        where = "when its node ran out of memory"
        advice = "Request the memory that it uses, so that it gets a node with enough."
        cure = Advice(advice, Setting.RESOURCES)
    return replace(
        fault,
        trouble=Trouble.OUT_OF_MEMORY,
        code="out-of-memory",
        says=f"container {fault.container} was killed {where} (OOMKilled), {tally}",
        quote="",
        particular_cure=cure,
    )
