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
    Service,
    Webhook,
    WebhookConfiguration,
)
from functions.core.resources.workloads import WORKLOAD_KINDS

# What a rule declares if it asks for an operator's hooks or conversions.
HOOK_GETS: tuple[AnyKind, ...] = (SERVICE, CRD)
HOOK_LISTS: tuple[AnyKind, ...] = (*WEBHOOK_KINDS, API_SERVICE, *WORKLOAD_KINDS)


@dataclass(frozen=True)
class Hook:
    declared_in: WebhookConfiguration | ApiService | Crd
    service: Ref[Service]
    webhook: Webhook | None = None  # of a configuration, which may have several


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
    service = SERVICE.ref(crd.conversion_namespace, crd.conversion_service)
    return Hook(crd, service) if service.name else None


def _declared(view: View) -> Iterator[tuple[WebhookConfiguration | ApiService, Hook]]:
    for each in (each for kind in WEBHOOK_KINDS for each in view.list(kind)):
        yield from ((each, Hook(each, hook.service.ref, hook)) for hook in each.webhooks)
    yield from ((api, Hook(api, api.service.ref)) for api in view.list(API_SERVICE))
