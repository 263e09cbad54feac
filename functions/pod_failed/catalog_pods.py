"""What the two rules on catalog pods share."""

from dataclasses import replace

from functions.core.model.findings import Finding, Grace
from functions.core.resources.pods import Pod

NO_CATALOG = "so OLM creates no new one, and nothing installs or upgrades from this catalog"


def unless_held_by_finalizers(pod: Pod, finding: Finding) -> Finding:
    """Once a pod's grace period is 0, deleting it again does nothing."""
    if not pod.finalizers or pod.deletion_grace_seconds != 0:
        return finding
    finalizers = ", ".join(pod.finalizers)
    return replace(
        finding,
        code="held-by-finalizer",
        evidence=f"{finding.evidence}; it is deleted, but finalizers hold it: {finalizers}",
        remedy="Fix the controller that owns the finalizer. opmedic removes no finalizer.",
        repair=None,
        grace=Grace.BEFORE_REPORT,
    )
