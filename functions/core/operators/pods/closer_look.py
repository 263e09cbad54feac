"""What a pod's log and its surroundings add to a fault. Only a fault that is reported gets this."""

from dataclasses import replace
from datetime import datetime

from functions.core.model.evidence import Evidence
from functions.core.model.findings import Link
from functions.core.model.objects import AnyKind
from functions.core.model.view import TolerantView
from functions.core.operators.pods.causes import Advice, PodFault
from functions.core.operators.pods.own_words import with_own_words
from functions.core.operators.pods.pulls import with_mirrors
from functions.core.resources.catalogs import catalog_of
from functions.core.resources.cluster import NODE
from functions.core.resources.mirrors import DIGEST_MIRRORS, TAG_MIRRORS
from functions.core.resources.pods import POD, Pod
from functions.core.resources.records import EVENT
from functions.core.resources.services import NETWORK_POLICY, NetworkPolicy

# What a rule declares that reports a pod's fault.
GETS: tuple[AnyKind, ...] = (NODE,)
LISTS: tuple[AnyKind, ...] = (POD, EVENT, NETWORK_POLICY, *DIGEST_MIRRORS, TAG_MIRRORS)
READS = (Evidence.LOGS,)
# A policy sees the port behind the Service, which is one of these on nearly every cluster.
_API_PORTS = ("443", "6443")


def looked_into(fault: PodFault, view: TolerantView, now: datetime) -> PodFault:
    fault = with_own_words(with_mirrors(fault, view), view, now)
    if fault.code in ("wrong-architecture", "image-wrong-platform"):
        return _with_architecture(fault, view)
    if fault.code == "api-server-unreachable":
        return _with_policies(fault, view)
    return _with_a_hint(fault, view) if fault.code == "crashing" and not fault.quote else fault


def _with_a_hint(fault: PodFault, view: TolerantView) -> PodFault:
    """With no log, the surroundings only suggest what to look for in it."""
    policies, may_allow = _in_the_way(fault.pod, view)
    if policies and not may_allow and not catalog_of(fault.pod):  # a catalog needs no API server
        name = policies[0].name
        hint = (
            f"If they show a time-out, NetworkPolicy {name} may block its traffic to the API "
            "server."
        )
    elif (architecture := _with_architecture(fault, view).architecture) not in ("", "amd64"):
        hint = f"If they say `exec format error`, its image is not built for {architecture}."
    else:
        return fault
    return replace(fault, particular_cure=Advice(f"{fault.advice} {hint}"))


def _with_architecture(fault: PodFault, view: TolerantView) -> PodFault:
    node = view.get(fault.pod.node) if fault.pod.node else None
    architecture = node.labels.get("kubernetes.io/arch") if node else None
    if not node or not architecture:
        return fault
    says = f"{fault.says}; node {node.name} is {architecture}"
    return replace(fault, says=says, architecture=architecture)


def _in_the_way(pod: Pod, view: TolerantView) -> tuple[list[NetworkPolicy], bool]:
    """The policies that limit its way to the API server, and whether a rule may yet allow that."""
    everyone = () if pod.uses_host_network else view.list(NETWORK_POLICY, pod.namespace)
    policies = [each for each in everyone if each.limits_egress_of(pod)]
    rules = [rule for each in policies for rule in each.egress]
    is_open = all(any(r.is_to_anywhere and r.has_port(port) for r in rules) for port in _API_PORTS)
    may_allow = any(r.may_leave_the_pods and any(map(r.has_port, _API_PORTS)) for r in rules)
    return [] if is_open else policies, may_allow


def _with_policies(fault: PodFault, view: TolerantView) -> PodFault:
    policies, may_allow = _in_the_way(fault.pod, view)
    if not policies:
        return fault
    verdict = "and its rules may not cover" if may_allow else "and no rule allows"
    names = ", ".join(each.name for each in policies)
    return replace(
        fault,
        code="api-server-blocked-by-policy",
        says=f"{fault.says}; NetworkPolicy {names} limits its egress, {verdict} the API server",
        blamed=tuple(Link(each.ref, "limits the pod's egress") for each in policies),
    )
