"""Services, the policies that guard their pods, and what the API server calls through them."""

from collections.abc import Mapping
from typing import Any

from functions.core.model.face import (
    Face,
    Field,
    exists,
    flag,
    mapping,
    number,
    part,
    parts,
    text,
    texts,
)
from functions.core.model.objects import Kind, Listing, Object, Ref
from functions.core.resources.edits import Edited
from functions.core.resources.releases import Released
from functions.core.resources.selectors import Selector


class ServicePort(Face):
    port = number("port")
    _target = Field("targetPort", lambda value: str(value or ""))

    @property
    def target(self) -> str:
        """A pod's port, by number or by name."""
        return self._target or str(self.port)


class Service(Edited, Released):
    selector = mapping("spec.selector")
    ports = parts("spec.ports", ServicePort)
    is_an_alias = flag("spec.externalName")

    def target_of(self, port: int) -> str:
        """Empty if it has no such port."""
        return next((each.target for each in self.ports if each.port == port), "")

    def selects(self, labels: Mapping[str, Any]) -> bool:
        """One with no selector has endpoints that are set by hand."""
        return bool(self.selector) and self.selector.items() <= labels.items()


class PolicyPort(Face):
    port = Field("port", lambda value: "" if value is None else str(value))


class IngressRule(Face):
    ports = parts("ports", PolicyPort)
    sources = Field("from", bool)


class Destination(Face):
    addresses = text("ipBlock.cidr")
    exceptions = texts("ipBlock.except")


class EgressRule(Face):
    ports = parts("ports", PolicyPort)
    destinations = parts("to", Destination)

    @property
    def is_to_anywhere(self) -> bool:
        return not self.destinations or any(
            each.addresses.endswith("/0") and not each.exceptions for each in self.destinations
        )

    @property
    def may_leave_the_pods(self) -> bool:
        return not self.destinations or any(each.addresses for each in self.destinations)

    def has_port(self, port: str) -> bool:
        return not self.ports or any(each.port in ("", port) for each in self.ports)


class NetworkPolicy(Object):
    pod_selector = part("spec.podSelector", Selector)
    types = texts("spec.policyTypes")
    ingress = parts("spec.ingress", IngressRule)
    egress = parts("spec.egress", EgressRule)

    def limits_egress_of(self, pod: Object) -> bool:
        is_about_egress = "Egress" in self.types if self.types else bool(self.egress)
        return is_about_egress and self.pod_selector.selects(pod.labels)

    def isolates(self, pod: Object) -> bool:
        return "Ingress" in (self.types or ["Ingress"]) and self.pod_selector.selects(pod.labels)

    def admits_everyone(self, *ports: str) -> bool:
        return any(
            not each.sources and (not each.ports or any(p.port in ("", *ports) for p in each.ports))
            for each in self.ingress
        )


class ServiceName(Face):
    namespace = text("namespace")
    name = text("name")
    port = number("port")

    @property
    def ref(self) -> Ref[Service]:
        return SERVICE.ref(self.namespace, self.name)


class Client(Face):
    """How the API server calls a webhook or an APIService."""

    service = part("service", ServiceName)
    ca_bundle = text("caBundle")


class WebhookRule(Face):
    groups = texts("apiGroups")
    resources = texts("resources")
    operations = texts("operations")

    @property
    def covers_pods(self) -> bool:
        """Their creation."""
        asked = (self.groups, ""), (self.resources, "pods"), (self.operations, "CREATE")
        return all({name, "*", "*/*"}.intersection(listed) for listed, name in asked)


class Webhook(Face):
    name = text("name")
    failure_policy = text("failurePolicy")
    client = part("clientConfig", Client)
    rules = parts("rules", WebhookRule)
    # A required field. Without it, as in an older archive, no other that is missing proves a thing.
    is_whole = flag("admissionReviewVersions")

    @property
    def service(self) -> ServiceName:
        return self.client.service

    @property
    def is_ever_called(self) -> bool:
        return bool(self.rules) or not self.is_whole

    @property
    def fails_closed(self) -> bool:
        return self.failure_policy != "Ignore"


class WebhookConfiguration(Edited, Released):
    webhooks = parts("webhooks", Webhook)


class ApiService(Edited, Released):
    client = part("spec", Client)
    skips_verification = flag("spec.insecureSkipTLSVerify")
    is_whole = exists("spec.groupPriorityMinimum")  # as in a Webhook

    @property
    def service(self) -> ServiceName:
        return self.client.service


SERVICE = Kind(
    "v1", "Service", "services", Service, short_names=("svc",), listing=Listing.ON_DEMAND
)
NETWORK_POLICY = Kind(
    "networking.k8s.io/v1",
    "NetworkPolicy",
    "networkpolicies",
    NetworkPolicy,
    short_names=("netpol",),
    listing=Listing.ON_DEMAND,
)
WEBHOOK_KINDS = tuple(
    Kind(
        "admissionregistration.k8s.io/v1",
        name,
        f"{name.lower()}s",
        WebhookConfiguration,
        namespaced=False,
    )
    for name in ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")
)
API_SERVICE = Kind(
    "apiregistration.k8s.io/v1", "APIService", "apiservices", ApiService, namespaced=False
)
