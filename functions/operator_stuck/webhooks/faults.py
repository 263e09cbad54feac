"""The faults, and what a finding knows of one."""

import enum
from dataclasses import dataclass

from functions.core.model.findings import Facts
from functions.core.model.objects import AnyRef, Ref, Scope
from functions.core.resources.services import Service

# The rules that find what goes wrong because of a dead webhook. Their chains lead to it.
REFUSED_BECAUSE = (
    "stuck-uninstall",
    "blocked-unpack",
    "blocked-install-plan",
    "unmet-requirement",
    "failing-operator-pod",
    "stuck-extension",
    "failing-webhook",
)


class Code(enum.StrEnum):
    NO_SERVICE = "no-service"
    OTHER_NAMESPACE = "service-in-other-namespace"
    NO_PORT = "no-such-port"
    NO_PODS = "selects-no-pod"
    OTHER_PODS = "selects-other-pods"
    SCALED_TO_ZERO = "server-scaled-to-zero"
    NOT_READY = "no-ready-backend"
    NO_CA = "ca-bundle-empty"
    CA_EXPIRED = "ca-bundle-expired"
    CA_NOT_YET_VALID = "ca-bundle-not-yet-valid"
    EXPIRED = "certificate-expired"
    UNTRUSTED = "certificate-untrusted"
    WRONG_NAME = "certificate-for-other-name"
    REFUSED_CERTIFICATE = "certificate-refused"  # only the server tells, and it does not know why
    NOT_LISTENING = "connection-refused"
    UNREACHABLE = "unreachable"
    NO_PATH = "path-not-served"
    CALLS_FAIL = "calls-fail"


@dataclass(frozen=True)
class WebhookFault:
    code: Code
    says: str
    quote: str = ""
    found_in: str = ""  # the namespace that has the Service
    assumes_missing: tuple[Scope, ...] = ()  # as in a Finding


@dataclass(frozen=True)
class WebhookFacts(Facts):
    declared_in: tuple[AnyRef, ...]  # the configurations, CRDs and APIServices with this fault
    webhooks: tuple[str, ...]  # the names of those in the configurations
    service: Ref[Service]
    servers: tuple[AnyRef, ...]  # the workloads that the Service selects
    secrets: tuple[str, ...] = ()  # that they mount, and that by their names hold a certificate
    found_in: str = ""  # as in a Fault
