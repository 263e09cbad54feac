"""Probes that fail. The kubelet sends `Unhealthy` for each failure, and `Killing` for a kill."""

import re
from dataclasses import replace

from functions.core.model.objects import shortened
from functions.core.model.view import View
from functions.core.operators.allowances import DEADLINE, has_lasted
from functions.core.operators.operator import Setting
from functions.core.operators.pods.causes import Advice, PodFault
from functions.core.operators.recognised import with_recognised
from functions.core.resources.pods import ContainerStatus, Pod
from functions.core.resources.records import Event, warnings_about

# How a program ends that is told to stop. Go without a handler gives 2, as it does for a panic.
_STOPPED = (0, 137, 143)
_OWN_END = re.compile("panic|fatal")
_KILL = re.compile(r"failed (liveness|startup) probe")
_FAILURE = re.compile(r"(Liveness|Readiness|Startup) probe")
_CLOSED = re.compile(r'connection refused|strconv\.Atoi|port "[^"]*" not found|couldn\'t find port')
_WRONG_REQUEST = re.compile(r"statuscode: 40[0134]|HTTP response to HTTPS|malformed HTTP response")


def killing_probe(pod: Pod, container: ContainerStatus, view: View) -> str:
    """`liveness` or `startup`, if that ended the last run.

    The kubelet holds back Events that repeat, so one about an earlier run may be all that there is.
    """
    end = container.terminated or container.last_terminated
    for event in _events(pod, container, view, "Killing", "Unhealthy"):
        is_kill = event.reason == "Killing"
        found = (_KILL if is_kill else _FAILURE).search(event.message)
        if not found or (kind := found[1].lower()) == "readiness":
            continue
        seen, probe = event.last_seen, pod.spec_of(container).probe(kind)
        if (
            is_kill
            and seen
            and end.started
            and end.finished
            and end.started <= seen <= end.finished
        ):
            return kind
        is_old = end.started and has_lasted(3 * DEADLINE, end.started, seen)
        is_too_short = end.started and end.finished and end.finished - end.started < probe.patience
        was_stopped = end.exit_code in _STOPPED or (
            end.exit_code == 2 and not _OWN_END.search(end.message)
        )
        if was_stopped and not is_old and not (probe and is_too_short):
            return kind
    return ""


def with_probe(fault: PodFault, container: ContainerStatus, view: View, kind: str = "") -> PodFault:
    """With the last failure of that probe, or else of one that keeps the container unready."""
    wanted = (kind.capitalize(),) if kind else ("Readiness", "Startup")
    failures = (each.message for each in _events(fault.pod, container, view, "Unhealthy"))
    message = next((each for each in failures if each.startswith(wanted)), "")
    kind = kind or message.partition(" ")[0].lower()
    if not kind:
        return fault
    spec = fault.pod.spec_of(container)
    port, quote = spec.port_of(spec.probe(kind)), shortened(message)
    fault = replace(fault, probe=kind, says=with_recognised(fault.says, message), quote=quote)
    if _WRONG_REQUEST.search(message):
        advice = f"Correct the path, port or scheme of its {kind} probe."
        return replace(fault, particular_cure=Advice(advice, Setting.OTHER))
    if "statuscode: 5" in message:
        advice = "It reports itself as not healthy. Read its logs to see which check fails."
        return replace(fault, particular_cure=Advice(advice))
    if not port or not _CLOSED.search(message):
        return fault
    if not port.isdecimal():
        says = f"{fault.says}; the probe asks for a port named {port}, and the container has none"
        return replace(fault, code="probe-wrong-port", says=says, closed_port=port)
    declared = [each.number for each in spec.ports]
    others = f"; the container declares only {', '.join(declared)}" if declared else ""
    advice = (
        f"If the program serves its health checks on another port, correct the {kind} probe. "
        "Otherwise its logs show why it does not get that far; if it is only slow, give the probe "
        "more time."
    )
    fault = replace(
        fault,
        says=f"{fault.says}; nothing listens on port {port}{'' if port in declared else others}",
        closed_port=port,
        particular_cure=Advice(advice, Setting.OTHER),
    )
    return with_health_port(fault, str(spec.health_port or ""))


def with_health_port(fault: PodFault, port: str) -> PodFault:
    """`port` is where the program says, in a flag or in its log, that it serves its probes."""
    if not fault.closed_port or port in ("", fault.closed_port) or fault.health_port:
        return fault
    advice = f"Change the port of its {fault.probe} probe from {fault.closed_port} to {port}."
    return replace(
        fault,
        code="probe-wrong-port",
        says=f"{fault.says}; it serves its health checks on port {port}",
        health_port=port,
        particular_cure=Advice(advice, Setting.OTHER),
    )


def _events(pod: Pod, container: ContainerStatus, view: View, *reasons: str) -> list[Event]:
    return [each for each in warnings_about(pod, view, *reasons) if each.concerns(container.name)]
