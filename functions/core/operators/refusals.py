"""Why the API server would not take a pod or another object, and what to do about it."""

import re
from dataclasses import dataclass

from functions.core.model.findings import Facts
from functions.core.operators import cluster_messages
from functions.core.operators.operator import Setting

_ADVICE = {
    "over-quota": "Raise ResourceQuota {}, or free some of it.",
    "quota-needs-defaults": "Add a LimitRange with the defaults that ResourceQuota {} asks for.",
    "pod-security": "Make the pod meet the Pod Security level {}, or relax the namespace's label.",
    "webhook-down": "Bring back the server of webhook {}.",
    "limit-range": "Fit the pod's resources to the namespace's LimitRange, or change that.",
    "no-service-account": "Create the service account that the error names.",
    "security-constraint": "Let its service account use a security constraint or policy that "
    "admits the pod.",
    "no-priority-class": "Create PriorityClass {}, or take it out of the pod.",
    "denied-by-policy": "Meet what {} asks for, or exempt this namespace from it.",
    "refused": "Fix or allow what the error message names.",
}

# Where a change of the pod itself is one of the cures.
_SETTINGS = {"pod-security": Setting.OTHER, "limit-range": Setting.RESOURCES}


@dataclass(frozen=True)
class RefusalFacts(Facts):
    code: str
    by: str = ""  # the quota, Pod Security level, webhook, policy or class
    asked: tuple[tuple[str, str], ...] = ()  # of a quota: each resource that is short, and how much

    @property
    def advice(self) -> str:
        return _ADVICE[self.code].format(self.by)

    @property
    def setting(self) -> Setting | None:
        return _SETTINGS.get(self.code)


def refusal_in(message: str) -> RefusalFacts:
    if quota := cluster_messages.refusing_quota(message):
        name, asked = quota
        return RefusalFacts(
            "over-quota" if asked else "quota-needs-defaults", name, (*asked.items(),)
        )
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
    if found := re.search(r"no PriorityClass with name ([-a-z0-9.]+) was found", message):
        return RefusalFacts("no-priority-class", found[1])
    if found := re.search(
        r"""(webhook|ValidatingAdmissionPolicy) ["']([-\w.]+).* denied""", message
    ):
        return RefusalFacts("denied-by-policy", f"{found[1]} {found[2]}")
    return RefusalFacts("refused")
