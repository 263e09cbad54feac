"""Services, the policies that guard their pods, and what the API server calls through them."""

from collections.abc import Mapping
from typing import Any

from functions.core.model.face import Face, Field, mapping, part, parts, text, texts
from functions.core.model.objects import Kind, Listing, Object, Ref
from functions.core.resources.releases import Released
from functions.core.resources.selectors import Selector


class Service(Released):
    selector = mapping("spec.selector")

    def selects(self, labels: Mapping[str, Any]) -> bool:
        """One with no selector has endpoints that are set by hand."""
        return bool(self.selector) and self.selector.items() <= labels.items()


class PolicyPort(Face):
    port = Field("port", lambda value: "" if value is None else str(value))


class IngressRule(Face):
    ports = parts("ports", PolicyPort)
    sources = Field("from", bool)


class NetworkPolicy(Object):
    pod_selector = part("spec.podSelector", Selector)
    types = texts("spec.policyTypes")
    ingress = parts("spec.ingress", IngressRule)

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

    @property
    def ref(self) -> Ref[Service]:
        return SERVICE.ref(self.namespace, self.name)


class Webhook(Face):
    name = text("name")
    failure_policy = text("failurePolicy")
    service = part("clientConfig.service", ServiceName)

    @property
    def fails_closed(self) -> bool:
        return self.failure_policy != "Ignore"


class WebhookConfiguration(Released):
    webhooks = parts("webhooks", Webhook)


class ApiService(Released):
    service = part("spec.service", ServiceName)


SERVICE = Kind(
    "v1", "Service", "services", Service, short_names=("svc",), listing=Listing.ON_DEMAND
)
NETWORK_POLICY = Kind(
    *("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", NetworkPolicy),
    short_names=("netpol",),
    listing=Listing.ON_DEMAND,
)
WEBHOOK_KINDS = tuple(
    Kind(
        *("admissionregistration.k8s.io/v1", name, f"{name.lower()}s", WebhookConfiguration),
        namespaced=False,
    )
    for name in ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")
)
API_SERVICE = Kind(
    "apiregistration.k8s.io/v1", "APIService", "apiservices", ApiService, namespaced=False
)
