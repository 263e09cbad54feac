"""The errors that an operator reports, in its log or in the conditions of its resources."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from functions.core.model.evidence import Evidence
from functions.core.model.findings import Link
from functions.core.model.objects import AnyKind, Condition, Object, shortened
from functions.core.operators.allowances import START
from functions.core.operators.custom_resources import Resources, resources_of
from functions.core.operators.logs.errors import Known
from functions.core.operators.logs.reading import Log, running_logs
from functions.core.operators.logs.recognition import errors_in
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.operator import Operator
from functions.core.resources.cluster import CRD
from functions.core.resources.custom import CustomResource
from functions.core.resources.pods import POD, Pod
from functions.core.resources.rbac import RBAC_KINDS
from functions.core.resources.workloads import WORKLOAD_KINDS, Workload

K = TypeVar("K", bound=Known, covariant=True)

# What a rule declares if it uses any module of this package.
WORK_GETS: tuple[AnyKind, ...] = (CRD, *WORKLOAD_KINDS)
WORK_LISTS: tuple[AnyKind, ...] = (POD, CRD, *RBAC_KINDS, *WORKLOAD_KINDS)
WORK_READS = (Evidence.LOGS, Evidence.CUSTOM_RESOURCES)

_BAD_IF_TRUE = re.compile(r"(?i)degraded|error|fail|stalled|notready|unavailable|missing")
_DOES_WITHOUT = re.compile(r"(?i)\b(optional|skipp(ing|ed)|disabled|ignor(ing|ed))\b")
_LONGEST_QUOTE = 400


@dataclass(frozen=True)
class Complaint(Generic[K]):
    error: K
    source: str  # such as "the log of pod x"
    quote: str
    last: datetime | None = None  # of a log's
    is_about_a_resource: bool = False


def logged(logs: Iterable[Log], *types: type[K]) -> list[Complaint[K]]:
    return [
        Complaint(e.error, f"the log of pod {log.pod.name}", e.quote, e.last, bool(e.about))
        for log in logs
        for e in log.errors(*types)
    ]


def in_conditions(operator: Operator, *types: type[K]) -> Iterator[Complaint[K]]:
    for resource in (each for kind in resources(operator) for each in kind.objects):
        for condition in [] if resource.is_paused else failing_conditions(resource):
            is_new = condition.since and not operator.has_lasted(START, condition.since)
            if is_new or _DOES_WITHOUT.search(condition.message):
                continue
            name = condition.type if condition.type.isalnum() else "a condition"
            quote = shortened(condition.message, _LONGEST_QUOTE)
            for error in errors_in(condition.message):
                if isinstance(error, types):
                    yield Complaint(error, f"{name} of {resource.ref}", quote, None, True)


def failing_conditions(resource: CustomResource) -> list[Condition]:
    """Without those that are left from an earlier spec."""
    conditions = resource.conditions
    newest = max((each.observed_generation or 0 for each in conditions), default=0)
    return [
        each
        for each in conditions
        if each.status == ("True" if _BAD_IF_TRUE.search(each.type) else "False")
        and (each.observed_generation or newest) == newest
    ]


def live_pods(operator: Operator, workload: Workload) -> list[Pod]:
    pods = workload.pods(operator.view)
    return [pod for pod in pods if not (pod.is_terminal or pod.is_being_deleted)]


def current_logs(operator: Operator, workload: Workload) -> list[Log]:
    if workload.is_scaled_to_zero or not operator.view.reach().logs:
        return []
    return running_logs(live_pods(operator, workload), operator.view, operator.now)


def resources(operator: Operator) -> list[Resources]:
    reach = operator.view.reach()
    names = (each.name for each in (operator.crds if reach.groups else []))
    return resources_of((e for e in names if reach.includes(e.partition(".")[2])), operator.view)


def subject_of(operator: Operator, workload: Workload) -> Object:
    """OLM's users know an operator by its CSV."""
    return (operator.csv if isinstance(operator, OlmV0) else None) or workload


def chain_to(operator: Operator, workload: Workload, *tail: Link) -> tuple[Link, ...]:
    links = (*operator.chain, Link(workload.ref, workload.describe()), *tail)
    return tuple({link.ref: link for link in links}.values())


def restart_advice(operator: Operator) -> str:
    """`rollout restart` edits the workload, and OLM undoes that."""
    how = ": delete its pod" if isinstance(operator, OlmV0) else ""
    return f"Restart the operator{how}."


def restart_commands(operator: Operator, workload: Workload) -> tuple[tuple[str, ...], ...]:
    if not isinstance(operator, OlmV0):
        kind = workload.kind.resource
        return (("rollout", "restart", kind, "-n", workload.namespace, workload.name),)
    pods = live_pods(operator, workload)
    return tuple(("delete", "pod", "-n", pod.namespace, pod.name) for pod in pods)
