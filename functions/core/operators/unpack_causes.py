"""Why an unpack Job gets nowhere. Its own status only says that time ran out."""

from dataclasses import dataclass
from datetime import datetime

from functions.core.model.findings import Facts, Link
from functions.core.model.objects import AnyKind, shortened
from functions.core.model.view import TolerantView
from functions.core.operators import cluster_messages
from functions.core.operators.operator import Setting
from functions.core.operators.pods import closer_look
from functions.core.operators.pods.causes import CURES, Advice, PodFault, Trouble
from functions.core.operators.pods.faults import scheduling_code, worst_fault
from functions.core.operators.pods.pulls import pull_code
from functions.core.operators.recognised import with_recognised
from functions.core.operators.refusals import refusal_in
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.pods import POD
from functions.core.resources.quotas import RESOURCE_QUOTA
from functions.core.resources.records import EVENT, newest_first, warnings_about
from functions.core.resources.workloads import Job

GETS: tuple[AnyKind, ...] = (*closer_look.GETS, NAMESPACE)
LISTS: tuple[AnyKind, ...] = (*closer_look.LISTS, RESOURCE_QUOTA)
READS = closer_look.READS
# What OLM's unpack pod asks of a quota.
QUOTA_NEEDS = (
    ("pods", "1"),
    ("count/pods", "1"),
    ("requests.cpu", "10m"),
    ("cpu", "10m"),
    ("requests.memory", "50Mi"),
    ("memory", "50Mi"),
)
_SCOPES = ("NotBestEffort", "NotTerminating")  # the deadline is the Job's, not the pod's
# These are in the images, so the same Job would end in the same way.
_WOULD_RECUR = (
    "wrong-architecture",
    "cpu-too-old",
    "broken-image",
    "missing-file",
    "wrong-flags",
    "bundle-too-large",
)
_UNFIT = (
    "wrong-architecture",
    "image-wrong-platform",
    "cpu-too-old",
    "broken-image",
    "wrong-flags",
)
# The flag of OLM's catalog-operator that names the program of each container.
_IMAGE_FLAGS = {"extract": "--opmImage", "util": "--util-image"}
# OLM writes the Job, so nobody can change its resources or its placement.
_INSTEAD = {
    "out-of-memory": "Raise the memory limit that it gets from a LimitRange in that namespace.",
    "unschedulable": "Add or free a node that the pod fits and whose taints it tolerates.",
    "no-room": "Free or add a node with room.",
    "missing-file": "Choose another version, or have the bundle fixed.",
}
_LONGEST_POD_PREFIX = 58  # Kubernetes cuts it there, to add five random letters


@dataclass(frozen=True)
class UnpackCause(Facts):
    code: str
    says: str
    advice: str
    links: tuple[Link, ...] = ()
    is_lasting: bool = True
    # Another object, or its log, shows that a new Job would meet it again.
    still_stands: bool = False
    quote: str = ""
    pod_fault: PodFault | None = None


def cause_of(job: Job, view: TolerantView, now: datetime) -> UnpackCause | None:
    if fault := worst_fault(job.pods(view), view, now):
        return _of_its_pod(closer_look.looked_into(fault, view, now))
    if job.pods(view):
        return None
    if refusals := warnings_about(job, view, "FailedCreate"):
        return _refusal(job, shortened(refusals[0].message), view)
    if cause := _told_of_a_removed_pod(job, view):
        return cause
    # Events last an hour.
    for quota in (q for q in view.list(RESOURCE_QUOTA, job.namespace) if q.applies_to(*_SCOPES)):
        for resource in (
            each for each, amount in QUOTA_NEEDS if quota.lacks_room_for(each, amount)
        ):
            link = Link(quota.ref, quota.describe(resource))
            says = f"ResourceQuota {quota.name} has no room for its pod ({link.says})"
            return UnpackCause("over-quota", says, "Raise that quota.", (link,), still_stands=True)
    return None


def advice_for(code: str, cure: Advice | None = None) -> str:
    cure = cure or CURES[code]
    if cure.setting == Setting.PULL_SECRET:
        return f"{cure.advice} The Job takes its pull secrets from the catalog's spec.secrets."
    return _INSTEAD.get(code, cure.advice)


def _of_its_pod(fault: PodFault) -> UnpackCause:
    advice = advice_for(fault.code, fault.cure)
    if fault.code in _UNFIT and (flag := _IMAGE_FLAGS.get(fault.container)):
        advice = f"Give OLM's catalog-operator an image in {flag} that runs on these nodes."
    elif fault.code == "image-wrong-platform":
        advice = "Publish the bundle's image for the nodes' architecture too."
    elif fault.code in _UNFIT:  # the bundle's container runs a program from that image
        advice = "Give OLM's catalog-operator an image in --util-image that runs on these nodes."
    trouble = "fails" if fault.trouble == Trouble.CRASHING else fault.trouble.value
    return UnpackCause(
        fault.code,
        f"its pod {trouble}: {fault.says}",
        advice,
        (fault.link, *fault.blamed),
        fault.is_lasting,
        still_stands=fault.code in _WOULD_RECUR,
        quote=fault.quote,
        pod_fault=fault,
    )


def _told_of_a_removed_pod(job: Job, view: TolerantView) -> UnpackCause | None:
    """A Job deletes its pod at the deadline, but the pod's Events stay."""
    prefix = f"{job.name}-"[:_LONGEST_POD_PREFIX]
    for event in newest_first(view.list(EVENT, job.namespace)):
        seen = event.last_seen
        is_earlier = seen and job.created and seen < job.created  # a namesake's
        if event.about_kind != POD.name or not event.about_name.startswith(prefix) or is_earlier:
            continue
        if event.message.startswith("Failed to pull"):
            trouble, code = Trouble.NOT_PULLED, pull_code(event.message)
        elif event.reason == "FailedScheduling":
            trouble, code = Trouble.UNSCHEDULABLE, scheduling_code(event.message)
        elif event.reason == "FailedMount":
            trouble, code = Trouble.NO_MOUNT, "volume-not-mounted"
        else:
            continue
        quote = shortened(event.message)
        says = with_recognised(f"its pod {trouble.value}", quote)
        return UnpackCause(code, says, advice_for(code), is_lasting=False, quote=quote)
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
