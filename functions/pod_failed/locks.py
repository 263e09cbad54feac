"""The repair that two rules on locks share."""

from dataclasses import replace

from functions.core.model.actions import Delete
from functions.core.model.findings import Finding, Grace, Repair
from functions.core.resources.cluster import NAMESPACE


def releasing(finding: Finding) -> Finding:
    """The finding, with the lock's deletion as its first action."""
    lock = finding.subject
    if lock.is_being_deleted:
        finalizers = ", ".join(lock.finalizers)
        return replace(
            finding,
            code="held-by-finalizer",
            remedy=f"The lock is deleted already; fix the owner of its finalizers ({finalizers}).",
            repair=None,
            grace=Grace.BEFORE_REPORT,
        )
    namespace = NAMESPACE.ref("", lock.namespace)
    return replace(finding, repair=Repair((Delete(lock), *finding.actions), event_on=namespace))
