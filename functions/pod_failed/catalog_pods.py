"""What the two rules on catalog pods share."""

from dataclasses import replace

from functions.core.findings import Finding, Grace
from functions.core.model import Object
from functions.core.rule import Context

NO_CATALOG = "so OLM makes no new one, and nothing installs or upgrades from this catalog"


def is_overdue(pod: Object, context: Context) -> bool:
    deadline = pod.time("metadata", "deletionTimestamp")
    return deadline is not None and deadline <= context.now


def unless_held_by_finalizers(finding: Finding) -> Finding:
    """Once a pod's grace period is 0, deleting it again does nothing."""
    pod = finding.subject
    finalizers = ", ".join(map(str, pod.sequence("metadata", "finalizers")))
    if not finalizers or pod.at("metadata", "deletionGracePeriodSeconds") != 0:
        return finding
    return replace(
        finding,
        evidence=f"{finding.evidence}; it is deleted, but finalizers hold it: {finalizers}",
        remedy="Mend the controller that owns the finalizer. opmedic removes no finalizer.",
        actions=(),
        grace=Grace.BEFORE_REPORT,
    )
