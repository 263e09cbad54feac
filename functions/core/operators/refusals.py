"""Why the API server would not take a pod or another object, and what to do about it."""

from dataclasses import dataclass

from functions.core.model.findings import Facts
from functions.core.operators import cluster_messages

_ADVICE = {
    "over-quota": "Raise ResourceQuota {}, or free some of it.",
    "quota-needs-defaults": "Add a LimitRange with the defaults that ResourceQuota {} asks for.",
    "pod-security": "Make the pod meet the Pod Security level {}, or relax the namespace's label.",
    "webhook-down": "Bring back the server of webhook {}.",
    "limit-range": "Fit the pod's resources to the namespace's LimitRange, or change that.",
    "no-service-account": "Create the service account that is named.",
    "security-constraint": "Let its service account use a security constraint or policy that "
    "admits the pod.",
    "refused": "Fix or allow what the refusal names.",
}


@dataclass(frozen=True)
class RefusalFacts(Facts):
    code: str
    by: str = ""  # the quota, Pod Security level or webhook

    @property
    def advice(self) -> str:
        return _ADVICE[self.code].format(self.by)


def refusal_in(message: str) -> RefusalFacts:
    if quota := cluster_messages.refusing_quota(message):
        return RefusalFacts("over-quota" if quota[1] else "quota-needs-defaults", quota[0])
    if level := cluster_messages.refusing_security_level(message):
        return RefusalFacts("pod-security", level)
    if webhook := cluster_messages.unreachable_webhook(message):
        return RefusalFacts("webhook-down", webhook)
    if "usage per" in message or "limit to request ratio" in message:
        return RefusalFacts("limit-range")
    if "error looking up service account" in message:
        return RefusalFacts("no-service-account")
    if "security context constraint" in message or "security policy" in message:
        return RefusalFacts("security-constraint")
    return RefusalFacts("refused")
