"""Why an unpack Job gets nowhere. Its own status only says that time ran out."""

from dataclasses import dataclass
from datetime import datetime

from functions.core.model.findings import Link
from functions.core.model.objects import AnyKind, shortened
from functions.core.model.view import TolerantView
from functions.core.operators import cluster_messages
from functions.core.operators.pod_faults import ADVICE, Trouble, advice_on_refusal, worst_fault
from functions.core.resources.cluster import NAMESPACE, NODE
from functions.core.resources.pods import POD
from functions.core.resources.quotas import RESOURCE_QUOTA
from functions.core.resources.records import EVENT, newest_first, warnings_about
from functions.core.resources.workloads import Job

GETS: tuple[AnyKind, ...] = (NODE, NAMESPACE)
LISTS: tuple[AnyKind, ...] = (POD, EVENT, RESOURCE_QUOTA)
# What OLM's unpack pod asks of a quota.
_NEEDS = (
    *(("pods", "1"), ("count/pods", "1")),
    *(("requests.cpu", "10m"), ("cpu", "10m"), ("requests.memory", "50Mi"), ("memory", "50Mi")),
)
_TROUBLES = {"FailedScheduling": Trouble.UNSCHEDULABLE, "FailedMount": Trouble.NO_MOUNT}
_LONGEST_POD_PREFIX = 58  # Kubernetes cuts it there, to add five random letters


@dataclass(frozen=True)
class UnpackCause:
    says: str
    advice: str
    links: tuple[Link, ...] = ()
    is_lasting: bool = True
    # Another object shows that a new Job would meet it again.
    still_stands: bool = False


def cause_of(job: Job, view: TolerantView, now: datetime) -> UnpackCause | None:
    if fault := worst_fault(job.pods(view), view, now):
        link = Link(fault.pod.ref, fault.says)
        says = f"its pod {fault.trouble.value}: {fault.says}"
        return UnpackCause(says, fault.advice, (link,), fault.is_lasting)
    if job.pods(view):
        return None
    if refusals := warnings_about(job, view, "FailedCreate"):
        return _refusal(job, shortened(refusals[0].message), view)
    if cause := _told_of_a_removed_pod(job, view):
        return cause
    # Events last an hour.
    for quota in view.list(RESOURCE_QUOTA, job.namespace):
        for resource in (each for each, amount in _NEEDS if quota.lacks_room_for(each, amount)):
            link = Link(quota.ref, quota.describe(resource))
            says = f"ResourceQuota {quota.name} has no room for its pod ({link.says})"
            return UnpackCause(says, "Raise that quota.", (link,), still_stands=True)
    return None


def _told_of_a_removed_pod(job: Job, view: TolerantView) -> UnpackCause | None:
    """A Job deletes its pod at the deadline, but the pod's Events stay."""
    prefix = f"{job.name}-"[:_LONGEST_POD_PREFIX]
    for event in newest_first(view.list(EVENT, job.namespace)):
        seen = event.last_seen
        is_earlier = seen and job.created and seen < job.created  # a namesake's
        if event.about_kind != POD.name or not event.about_name.startswith(prefix) or is_earlier:
            continue
        is_pull = event.message.startswith("Failed to pull")
        if trouble := Trouble.NOT_PULLED if is_pull else _TROUBLES.get(event.reason):
            says = f"its pod {trouble.value}: {shortened(event.message)}"
            return UnpackCause(says, ADVICE[trouble], is_lasting=False)
    return None


def _refusal(job: Job, message: str, view: TolerantView) -> UnpackCause:
    links: list[Link] = []
    if refusing := cluster_messages.refusing_quota(message):
        name, asked = refusing
        links = [
            Link(quota.ref, quota.describe(resource))
            for quota in view.list(RESOURCE_QUOTA, job.namespace)
            for resource, amount in asked.items()
            if quota.name == name and quota.lacks_room_for(resource, amount)
        ]
    elif level := cluster_messages.refusing_security_level(message):
        namespace = view.get(NAMESPACE.ref("", job.namespace))
        if namespace and namespace.labels.get("pod-security.kubernetes.io/enforce") == level:
            links = [Link(namespace.ref, f"enforces the Pod Security level {level}")]
    says, advice = f"its pod is refused: {message}", advice_on_refusal(message)
    return UnpackCause(says, advice, tuple(links[:1]), still_stands=bool(links))
