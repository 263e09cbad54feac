"""Why an unpack Job gets nowhere. Its own status only says that time ran out."""

from dataclasses import dataclass
from datetime import datetime

from functions.core.model.findings import Facts, Link
from functions.core.model.objects import AnyKind, shortened
from functions.core.model.view import TolerantView
from functions.core.operators import cluster_messages
from functions.core.operators.pod_faults import CAUSES, pull_code, worst_fault
from functions.core.operators.recognised import with_recognised
from functions.core.operators.refusals import refusal_in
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
_SCOPES = ("NotBestEffort", "NotTerminating")  # the deadline is the Job's, not the pod's
_CODES = {"FailedScheduling": "unschedulable", "FailedMount": "volume-not-mounted"}
_LONGEST_POD_PREFIX = 58  # Kubernetes cuts it there, to add five random letters


@dataclass(frozen=True)
class UnpackCause(Facts):
    code: str
    says: str
    advice: str
    links: tuple[Link, ...] = ()
    is_lasting: bool = True
    # Another object shows that a new Job would meet it again.
    still_stands: bool = False
    quote: str = ""


def cause_of(job: Job, view: TolerantView, now: datetime) -> UnpackCause | None:
    if fault := worst_fault(job.pods(view), view, now):
        says = f"its pod {fault.trouble.value}: {fault.says}"
        return UnpackCause(
            fault.code, says, fault.advice, (fault.link,), fault.is_lasting, quote=fault.quote
        )
    if job.pods(view):
        return None
    if refusals := warnings_about(job, view, "FailedCreate"):
        return _refusal(job, shortened(refusals[0].message), view)
    if cause := _told_of_a_removed_pod(job, view):
        return cause
    # Events last an hour.
    for quota in (q for q in view.list(RESOURCE_QUOTA, job.namespace) if q.applies_to(*_SCOPES)):
        for resource in (each for each, amount in _NEEDS if quota.lacks_room_for(each, amount)):
            link = Link(quota.ref, quota.describe(resource))
            says = f"ResourceQuota {quota.name} has no room for its pod ({link.says})"
            return UnpackCause("over-quota", says, "Raise that quota.", (link,), still_stands=True)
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
        if code := pull_code(event.message) if is_pull else _CODES.get(event.reason):
            (trouble, advice), quote = CAUSES[code], shortened(event.message)
            says = with_recognised(f"its pod {trouble.value}", quote)
            return UnpackCause(code, says, advice, is_lasting=False, quote=quote)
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
    says, refusal = with_recognised("its pod is refused", message), refusal_in(message)
    return UnpackCause(
        refusal.code,
        says,
        refusal.advice,
        tuple(links[:1]),
        still_stands=bool(links),
        quote=message,
    )
