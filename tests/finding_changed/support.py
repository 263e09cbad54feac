import json
import time
import uuid

from functions.core.model.announcements import Announced
from functions.core.model.recovery import Progress
from functions.core.records.findings import OpenFinding, Phase
from functions.core.records.history import Identity, RepairRecord, Write
from functions.core.records.outbox import Message, Name
from functions.sandbox.events import EventRequest


def data(name="etcd", /, **overrides):
    pod = {"kind": "Pod", "namespace": "team-a", "name": f"{name}-0"}
    operator = {"kind": "Subscription", "namespace": "team-a", "name": name}
    return {
        **pod,
        "rule": "failing-operator-pod",
        "problem": "It is killed at its memory limit.",
        "evidence": "OOMKilled, exit code 137",
        "remedy": "Raise the limit.",
        "blocks": [],
        "affects": [operator],
        "chain": [{**operator, "says": "not installed"}, {**pod, "says": "OOMKilled"}],
    } | overrides


def _about(name, type_, outcome, age, overrides):
    news = Message(str(uuid.uuid4()), type_, int(time.time() - age), outcome, "no repair is safe")
    lasts_under = Name("Deployment", "team-a", name)
    return {"finding": data(name, **overrides), "lasts_under": lasts_under, "latest": news}


def finding(name="etcd", ending="", age=0, /, **overrides):
    """A record that is open, or closed with this outcome."""
    return OpenFinding(
        **_about(name, Announced.CLOSED if ending else Announced.OPENED, ending, age, overrides),
        outcome="reported",
        reason="",
        phase=Phase.CLOSED if ending else Phase.OPEN,
        since=time.time() - age,
        came_back=False,
        is_announced=not ending,
    )


def repair(name="etcd", recovery=Progress.PENDING, **overrides):
    types = {Progress.PENDING: Announced.REPAIRED, Progress.NOT_RECOVERED: Announced.NOT_RECOVERED}
    target = Identity("Deployment", "team-a", name, "uid")
    step = {"verb": "delete", "subresource": "", "outcome": "done", "reason": ""}
    return RepairRecord(
        **_about(name, types.get(recovery, Announced.CLOSED), recovery, 0, overrides),
        **dict.fromkeys(["function", "user", "reason", "recovery_says"], ""),
        id=name,
        time=time.time(),
        recovery_time=time.time(),
        outcome="repaired",
        pods=[],
        steps=[Write("Pod", "team-a", f"{name}-0", **step)],
        target=target,
        event_on=target,
        related=[],
        recovery=recovery,
    )


def event(body, type_=Announced.OPENED):
    attributes = {"specversion": "1.0", "id": str(uuid.uuid4()), "type": str(type_)}
    headers = {f"Ce-{name}": value for name, value in attributes.items()}
    headers |= {"Ce-Source": "/opmedic/explain_operator", "Content-Type": "application/json"}
    return EventRequest(headers, json.dumps(body).encode())
