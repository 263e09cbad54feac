"""What the API server calls through a Service: admission webhooks, conversions and APIServices."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from functions.core.model.objects import AnyKind, Ref
from functions.core.model.view import TolerantView, View
from functions.core.resources.cluster import CRD, Crd
from functions.core.resources.csvs import OWNER_LABEL
from functions.core.resources.extensions import EXTENSION_LABEL
from functions.core.resources.services import (
    API_SERVICE,
    SERVICE,
    WEBHOOK_KINDS,
    ApiService,
    Client,
    Service,
    Webhook,
    WebhookConfiguration,
)
from functions.core.resources.workloads import WORKLOAD_KINDS

# What a rule declares if it asks for an operator's hooks or conversions.
HOOK_GETS: tuple[AnyKind, ...] = (SERVICE, CRD)
HOOK_LISTS: tuple[AnyKind, ...] = (*WEBHOOK_KINDS, API_SERVICE, CRD, *WORKLOAD_KINDS)
_HTTPS = 443


@dataclass(frozen=True)
class Hook:
    declared_in: WebhookConfiguration | ApiService | Crd
    client: Client
    webhook: Webhook | None = None  # of a configuration, which may have several

    def __str__(self) -> str:
        if self.webhook:
            return f"webhook {self.webhook.name}"
        what = "the conversion webhook of" if isinstance(self.declared_in, Crd) else "APIService"
        return f"{what} {self.declared_in.name}"

    @property
    def service(self) -> Ref[Service]:
        return self.client.service.ref

    @property
    def port(self) -> int:
        return self.client.service.port or _HTTPS

    @property
    def fails_closed(self) -> bool:
        return self.webhook.fails_closed if self.webhook else True

    @property
    def is_ever_called(self) -> bool:
        if isinstance(self.declared_in, Crd):
            return len(self.declared_in.versions) > 1
        return self.webhook.is_ever_called if self.webhook else True

    @property
    def needs_a_ca(self) -> bool:
        """False also if the input may have left the caBundle out."""
        if isinstance(self.declared_in, Crd):
            return self.declared_in.is_conversion_whole
        if isinstance(self.declared_in, ApiService):
            return self.declared_in.is_whole and not self.declared_in.skips_verification
        return bool(self.webhook and self.webhook.is_whole)


@dataclass(frozen=True)
class Hooks:
    """An index. Those that are called by URL are left out."""

    by_namespace: dict[str, list[Hook]]  # of the Service
    by_release: dict[str, list[Hook]]


def all_hooks(view: View, _namespace: str) -> Hooks:
    hooks = Hooks(defaultdict(list), defaultdict(list))
    for declared_in, hook in _declared(TolerantView(view)):
        if hook.service.name:
            hooks.by_namespace[hook.service.namespace].append(hook)
            release = declared_in.label(OWNER_LABEL, EXTENSION_LABEL) or declared_in.release
            hooks.by_release[release].append(hook)
    return hooks


def conversion_of(crd: Crd) -> Hook | None:
    return Hook(crd, crd.conversion) if crd.conversion.service.name else None


def _declared(view: View) -> Iterator[tuple[WebhookConfiguration | ApiService, Hook]]:
    for each in (each for kind in WEBHOOK_KINDS for each in view.list(kind)):
        yield from ((each, Hook(each, hook.client, hook)) for hook in each.webhooks)
    yield from ((api, Hook(api, api.client)) for api in view.list(API_SERVICE))
