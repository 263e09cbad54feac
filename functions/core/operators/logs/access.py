"""What the API server says when it refuses a request."""

import re
from collections.abc import Iterator

from functions.core.operators.logs.errors import (
    AskedRule,
    Denied,
    Escalation,
    Known,
    OwnerDenied,
    Unauthorized,
)

_NAME = r"[a-z0-9][-a-z0-9.]{0,252}"
_RBAC_NAME = r"[A-Za-z0-9][-A-Za-z0-9_.:@]{0,252}"
_VERB = (
    "get|list|watch|create|update|patch|delete|deletecollection"
    "|use|bind|escalate|impersonate|approve|sign"
)
_DENIED = re.compile(
    rf'User "(?P<user>{_RBAC_NAME})" cannot (?P<verb>{_VERB}) '
    rf'resource "(?P<resource>{_NAME})(?:/(?P<subresource>{_NAME}))?" '
    rf'in API group "(?P<group>{_NAME}|)" '
    rf'(?:at the cluster scope|in the namespace "(?P<namespace>{_NAME})")'
)
_OBJECT = re.compile(rf'"({_RBAC_NAME})" is forbidden: $')
_MISSING_ROLE = re.compile(
    rf'\b(cluster)?role\.rbac\.authorization\.k8s\.io "({_RBAC_NAME})" not found'
)
_PLATFORMS = {"GKEAutopilot authz": "GKE Autopilot", "GKE Warden authz": "GKE Autopilot"}
_ESCALATION = re.compile(
    rf'\b((?:cluster)?role(?:binding)?s)\.rbac\.authorization\.k8s\.io "({_RBAC_NAME})" '
    rf'is forbidden: user "({_RBAC_NAME})" \(groups=[^)]{{0,1000}}\) is attempting to grant RBAC'
)
_WORDS = r'\[((?:"[-a-z0-9./*]{0,253}" ?){1,40})\]'
_GRANT = re.compile(
    rf"\{{APIGroups:{_WORDS}, Resources:{_WORDS}, "
    rf"(?:ResourceNames:\[[^\]]{{0,1000}}\], )?Verbs:{_WORDS}"
)
_MOST_GRANTS = 8
_OWNER = re.compile(
    rf'\b([a-z]{{1,63}})(?:\.{_NAME})? "{_RBAC_NAME}" is forbidden: cannot set blockOwnerDeletion'
)
_UNAUTHORIZED = re.compile(
    r"(?:failed to list \S{1,200}|resource lock \S{1,320}|server groups|server APIs): Unauthorized"
    r"|the server has asked for the client to provide credentials(?! \( ?pods/log)"
    r"|Failure executing: \w{1,7} at: \S{1,500} Message: Unauthorized|APIUnauthorizedError"
)


def refusals(text: str) -> Iterator[Known]:
    for found in _DENIED.finditer(text):
        # An operator that may not record Events still does its work.
        if not (found["resource"] == "events" and found["verb"] in ("create", "patch", "update")):
            yield _denied(found, text)
    if "attempting to grant" in text and (escalation := _ESCALATION.search(text)):
        grants = dict.fromkeys(_grant(*each) for each in _GRANT.findall(text))
        resource, name, user = escalation.groups()
        yield Escalation(user, tuple(grants)[:_MOST_GRANTS], resource, name)
    if "blockOwnerDeletion" in text and (owned := _OWNER.search(text)):
        yield OwnerDenied(owned[1])
    if _UNAUTHORIZED.search(text):
        yield Unauthorized()


def _denied(found: re.Match[str], text: str) -> Denied:
    name = _OBJECT.search(text, max(0, found.start() - 300), found.start())
    rest = text[found.end() : found.end() + 1000].partition("\n")[0].partition('User "')[0]
    roles = {
        ("ClusterRole" if wide else "Role", role) for wide, role in _MISSING_ROLE.findall(rest)
    }
    return Denied(
        **found.groupdict(""),
        name=name[1] if name else "",
        missing_roles=tuple(sorted(roles)),
        denied_by=next((each for words, each in _PLATFORMS.items() if words in rest), ""),
    )


def _grant(*lists: str) -> AskedRule:
    return AskedRule(*(tuple(re.findall(r'"([^" ]*)"', each)) for each in lists))
