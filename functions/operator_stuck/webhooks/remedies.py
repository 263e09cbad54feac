"""What to do about each fault, in the terms of whoever installed the operator."""

import re
from collections.abc import Sequence

from functions.core.operators.hooks import Hook
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.operator import Operator, Setting
from functions.core.operators.workload import WorkloadOperator
from functions.core.resources.cluster import Crd
from functions.operator_stuck.webhooks.faults import Code, WebhookFacts, WebhookFault
from functions.operator_stuck.webhooks.routes import CallPath, names

_OF_A_CERTIFICATE = re.compile(r"cert|tls")
# These need a change in what was installed.
_CHANGES = {
    Code.NO_SERVICE: "Restore the Service, or have the webhook name {own}.",
    Code.OTHER_NAMESPACE: "Set the namespace of the Service that it calls to {found_in}, and "
    "check that the certificate is issued for that namespace too.",
    Code.NO_PORT: "Make the port that it calls, the Service's port and the pods' port agree.",
    Code.NO_PODS: "Give the Service a selector that fits the labels of the webhook's pods, or "
    "install the webhook's server if that is missing.",
    Code.OTHER_PODS: "Give the Service a selector that fits the webhook's pods and no others.",
    Code.SCALED_TO_ZERO: "Scale {servers} up. If it should stay off, remove its webhooks too.",
    Code.NOT_LISTENING: "Set the Service's targetPort to the port that the server listens on, and "
    "check in its log that its webhook server is turned on.",
    Code.NO_PATH: "Install the webhook's configuration and its server from the same version, and "
    "check that this webhook is turned on in the server.",
}
_STEPS = {
    Code.NOT_READY: "Bring back the pods behind the Service: their status and Events show why "
    "none is Ready.",
    Code.UNREACHABLE: "Let the control plane reach {port} of the webhook's pods: allow it in "
    "NetworkPolicies and in the firewall between the control plane and the nodes. If the control "
    "plane has no route to pods, run the server with hostNetwork.",
    Code.CALLS_FAIL: "opmedic does not know the cause. Start from the caller's message, and the "
    "log of {servers}.",
}
_RENEWED = (Code.CA_EXPIRED, Code.CA_NOT_YET_VALID, Code.EXPIRED)


def facts_of(hooks: Sequence[Hook], route: CallPath, found_in: str = "") -> WebhookFacts:
    return WebhookFacts(
        tuple(dict.fromkeys(each.declared_in.ref for each in hooks)),
        tuple(dict.fromkeys(each.webhook.name for each in hooks if each.webhook)),
        route.hook.service,
        tuple(each.ref for each in route.servers),
        _secrets(route),
        found_in,
    )


def remedy_for(fault: WebhookFault, route: CallPath, operator: Operator | None) -> str:
    servers = names(route.servers) or "the webhook's server"
    port = f"port {route.target}" if route.target else "the port"
    if fault.code in _STEPS:
        return _STEPS[fault.code].format(servers=servers, port=port)
    if fault.code in _CHANGES:
        own = _own_service(operator) if fault.code == Code.NO_SERVICE else ""
        change = _CHANGES[fault.code].format(servers=servers, found_in=fault.found_in, own=own)
        is_gone = fault.code == Code.NO_SERVICE and isinstance(route.hook.declared_in, Crd)
        keep = " Do not delete the CRD: that deletes its objects." if is_gone else ""
        return f"{change} {where_to_change(operator)}".strip() + keep
    clocks = "Check the nodes' clocks. " if fault.code == Code.CA_NOT_YET_VALID else ""
    if isinstance(operator, OlmV0):
        return clocks + _under_olm(fault.code, route, servers)
    return clocks + _for_a_certificate(fault.code, route, servers, operator)


def _own_service(operator: Operator | None) -> str:
    """The one that its other webhooks call."""
    called = {each.service for each in (*operator.hooks, *operator.conversions)} if operator else ()
    found = [each for each in called if operator and operator.view.get(each)]
    return f"the operator's {found[0]}" if len(found) == 1 else "the one that the operator has"


def before_a_restart(fault: WebhookFault, hooks: Sequence[Hook]) -> str:
    """Restarting the server of a webhook on pods can turn a fault into a deadlock."""
    closed = (each.webhook for each in hooks if each.webhook and each.fails_closed)
    on_pods = any(rule.covers_pods for each in closed for rule in each.rules)
    if not on_pods or fault.code in _CHANGES or fault.code in _STEPS:
        return ""
    return (
        f" This webhook checks pods. Unless it leaves out namespace {hooks[0].service.namespace}, "
        "it refuses its own new pod: then set its failurePolicy to Ignore until that is Ready."
    )


def where_to_change(operator: Operator | None) -> str:
    if isinstance(operator, WorkloadOperator):
        return operator.how_to_change(Setting.OTHER)
    return "OLM may undo an edit, so a lasting fix may need another version." if operator else ""


def _under_olm(code: Code, route: CallPath, servers: str) -> str:
    name = route.hook.service.name
    if code in _RENEWED or code == Code.NO_CA:
        return (
            f"Delete the Secret {name}-cert, and let OLM create a new certificate and caBundle. If "
            "it does not, read the log of olm-operator."
        )
    own = (
        "serves a certificate of its own in place of OLM's. Install a version of the operator "
        "that fixes this, or the previous one."
    )
    if code == Code.WRONG_NAME:
        return f"This version {own}"
    return f"Restart {servers}, so that it loads OLM's certificate. If calls still fail, it {own}"


def _for_a_certificate(code: Code, route: CallPath, servers: str, operator: Operator | None) -> str:
    injector, secrets = _injector(route.hook), _secrets(route)
    secret = f"the Secret {secrets[0]}" if len(secrets) == 1 else "the certificate's Secret"
    if code == Code.WRONG_NAME:
        service = route.hook.service
        host = f"{service.name}.{service.namespace}.svc"
        issue = f"Issue the certificate for {host}, and restart {servers}."
        return f"{issue} {where_to_change(operator)}".strip()
    if injector:
        if code == Code.NO_CA:
            return f"The caBundle is filled in by a CA injector. {injector}"
        return (
            f"Restart {servers}, since it may still serve an old certificate. If calls still "
            f"fail, the certificate was not renewed or its CA was not injected. {injector}"
        )
    again = (
        "run `helm upgrade`" if operator and operator.installer == "helm" else "install it again"
    )
    by_a_job = f"If its installer creates the certificate, as with a Job, {again} first."
    if code == Code.NO_CA:
        return (
            "Restart the operator, since many fill in the caBundle as they start, and read its "
            f"log. {by_a_job} Check that no GitOps tool resets the field."
        )
    if code in _RENEWED:
        return (
            f"Save and delete {secret}. Unless the operator creates its own certificate, {again}, "
            f"with a new certificate if you supplied this one. Then restart {servers}."
        )
    return (
        f"Restart {servers}, so that it loads its current certificate. If calls still fail, check "
        f"that the one in {secret} has not expired, and set the caBundle to its CA."
    )


def _injector(hook: Hook) -> str:
    """What to check, if an annotation asks another program for the CA."""
    asked = [key for key in hook.declared_in.annotations if "inject-ca" in key]
    if not asked:
        return ""
    if "openshift.io/" in asked[0]:
        return (
            "Check that OpenShift's service-ca operator runs, and has created the Service's Secret."
        )
    if asked[0].startswith("cert-manager.io/"):
        return (
            "Check that cert-manager's cainjector runs, and that what the annotation "
            f"{asked[0]} names exists and is Ready."
        )
    return f"Check the injector that reads the annotation {asked[0]}, and what that names."


def _secrets(route: CallPath) -> tuple[str, ...]:
    mounted = (volume.secret for each in route.servers for volume in each.volumes)
    return tuple(dict.fromkeys(filter(_OF_A_CERTIFICATE.search, mounted)))
