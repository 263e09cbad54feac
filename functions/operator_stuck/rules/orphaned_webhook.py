from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from functions.core.model.findings import Facts, Finding, Grace, Link
from functions.core.model.objects import Object, Ref, Scope, shortened
from functions.core.model.operators import (
    Stage,
)
from functions.core.model.rule import Context, Scan, rule
from functions.core.model.view import TolerantView, View
from functions.core.operators.affected import operators_with
from functions.core.operators.allowances import START, has_lasted
from functions.core.operators.recognised import reason_of
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.csvs import CSV, owning_csv
from functions.core.resources.pods import POD
from functions.core.resources.services import (
    API_SERVICE,
    SERVICE,
    WEBHOOK_KINDS,
    ApiService,
    Service,
    WebhookConfiguration,
)
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.core.resources.workloads import DEPLOYMENT
from functions.operator_stuck.function import EXPLAIN_OPERATOR

_OUTLIVED, _UNSERVED = "has outlived its operator", "has no server behind it"
_REINSTALL = "Reinstall the operator."
_RESTORE = "If the operator still runs, restore its Service, with a selector that fits its pods."


@dataclass(frozen=True)
class BackendFacts(Facts):
    service: Ref[Service]


@rule(
    EXPLAIN_OPERATOR,
    *(Scan(kind, is_optional=True) for kind in (*WEBHOOK_KINDS, API_SERVICE)),
    stage=Stage.WEBHOOK,
    gets=(SERVICE, CSV, NAMESPACE),
    lists=(DEPLOYMENT, POD, CSV, SUBSCRIPTION, API_SERVICE, *WEBHOOK_KINDS),
    # Whatever the API server refuses because of it. Their chains lead here.
    explains=(
        "stuck-uninstall",
        "blocked-unpack",
        "blocked-install-plan",
        "unmet-requirement",
        "failing-operator-pod",
        "stuck-extension",
    ),
)
def orphaned_webhook(obj: Object, view: View, context: Context) -> Iterator[Finding]:
    """OLM makes one object for each webhook and API version, so those of a Service are one."""
    tolerant = TolerantView(view)
    for own in _orphan(obj, tolerant, context.now):
        others = (each for each in tolerant.list(obj.kind) if each.ref != obj.ref)
        found = (finding for each in others for finding in _orphan(each, tolerant, context.now))
        alike = [own, *(each for each in found if each.facts == own.facts)]
        first, *rest = sorted(alike, key=lambda each: each.subject.name)
        more = (
            f"; the same is true of {', '.join(each.subject.name for each in rest)}" if rest else ""
        )
        commands = tuple(command for each in (first, *rest) for command in each.commands)
        yield replace(first, evidence=first.evidence + more, commands=commands)


def _orphan(obj: Object, view: TolerantView, now: datetime) -> Iterator[Finding]:
    if obj.is_being_deleted or not has_lasted(START, now, obj.created):
        return iter(())
    if isinstance(obj, ApiService):
        return _api_service(obj, view, now)
    return _configuration(obj, view) if isinstance(obj, WebhookConfiguration) else iter(())


def _api_service(api: ApiService, view: TolerantView, now: datetime) -> Iterator[Finding]:
    available, service = api.condition("Available"), api.service.ref
    if (
        not service.name
        or available.status != "False"
        or not has_lasted(START, now, available.since)
    ):
        return
    is_said = available.reason == "ServiceNotFound"
    gone = None if is_said else _what_is_gone(service, view)
    if not (is_said or gone) or _has_its_csv(api, view):
        return
    link = Link(service, reason_of(available), shortened(available.message))
    is_alone = _nothing_runs_beside(service, view)
    yield Finding(
        api,
        problem=f"This APIService {_OUTLIVED if is_alone else _UNSERVED}, so discovery fails and "
        "no namespace can finish terminating.",
        evidence=f"{api.name} is not Available: {link.says}",
        remedy=f"{_REINSTALL if is_alone else _RESTORE} If it is gone for good, delete the "
        "APIService; that deletes no stored object. Namespaces then go by themselves.",
        code="operator-gone" if is_alone else "no-backend",
        facts=BackendFacts(service),
        chain=(Link(api.ref, "not Available"), link),
        commands=(("delete", API_SERVICE.resource, api.name),) if is_alone else (),
        assumes_missing=gone[1] if gone else (),
        quote=link.quote,
    )


def _configuration(configuration: WebhookConfiguration, view: TolerantView) -> Iterator[Finding]:
    for webhook in configuration.webhooks:
        service = webhook.service.ref
        gone = _what_is_gone(service, view) if webhook.fails_closed and service.name else None
        if not gone:
            continue
        is_alone = _nothing_runs_beside(service, view)
        finding = Finding(
            configuration,
            problem=f"This webhook {_OUTLIVED if is_alone else _UNSERVED} and fails closed, so the "
            "API server refuses every request that it matches.",
            evidence=f"webhook {webhook.name} has failurePolicy Fail, and {gone[0]}",
            remedy=f"{_REINSTALL if is_alone else _RESTORE} If it is gone for good, save this "
            "configuration and delete it; what it used to check is then let through.",
            code="operator-gone" if is_alone else "no-backend",
            facts=BackendFacts(service),
            chain=(Link(configuration.ref, "fails closed"), Link(service, gone[0])),
            grace=Grace.BEFORE_REPORT,  # a reinstall leaves it alone for a moment
            assumes_missing=gone[1],
        )
        if _has_its_csv(configuration, view):
            yield from _unnoticed_by_olm(finding, service, view)
        else:
            yield finding
        return


def _unnoticed_by_olm(
    finding: Finding, service: Ref[Service], view: TolerantView
) -> Iterator[Finding]:
    """OLM checks that a CSV's webhooks exist, but not that their Service does."""
    ref = owning_csv(finding.subject)
    csv = view.get(ref) if ref else None
    if csv and csv.phase == "Succeeded" and view.is_gone(service):
        yield replace(
            finding,
            problem=f"This webhook of {csv.name} has lost its Service and fails closed, so the "
            "API server refuses every request that it matches.",
            remedy="Save this configuration and delete it. OLM then installs the operator's "
            "Service and webhook again; what the webhook checks is let through meanwhile.",
            code="service-deleted",
        ).affecting([each.ref for each in operators_with(csv.ref, view)] or [csv.ref])


def _has_its_csv(obj: Object, view: TolerantView) -> bool:
    """Then the operator is there, however unwell, and other rules say why."""
    ref = owning_csv(obj)
    return bool(ref and (view.get(ref) or view.was_refused(CSV, ref.namespace)))


def _nothing_runs_beside(service: Ref[Service], view: TolerantView) -> bool:
    """Any workload in the Service's namespace could be the operator."""
    namespace = service.namespace
    if view.list(DEPLOYMENT, namespace) or any(
        not p.is_terminal for p in view.list(POD, namespace)
    ):
        return False
    is_seen = all(view.covers(kind, namespace) for kind in (DEPLOYMENT, SERVICE))
    return is_seen or view.is_gone(NAMESPACE.ref("", namespace))


def _what_is_gone(ref: Ref[Service], view: TolerantView) -> tuple[str, tuple[Scope, ...]] | None:
    namespace, service = ref.namespace, view.get(ref)
    if view.was_refused(SERVICE, namespace):
        return None
    if not service:
        # An input without that namespace's Services shows nothing, unless the namespace is gone.
        if not view.covers(SERVICE, namespace):
            is_gone = view.is_gone(NAMESPACE.ref("", namespace))
            return (
                (f"the namespace of its Service {namespace}/{ref.name} does not exist", ())
                if is_gone
                else None
            )
        return f"its Service {namespace}/{ref.name} does not exist", ((SERVICE, namespace),)
    wanted = service.selector.items()
    if (
        not wanted
        or any(wanted <= each.pod_labels.items() for each in view.list(DEPLOYMENT, namespace))
        or any(wanted <= pod.labels.items() for pod in view.list(POD, namespace))
        or any(view.was_refused(kind, namespace) for kind in (DEPLOYMENT, POD))
    ):
        return None
    says = f"no Deployment or pod is behind its Service {namespace}/{ref.name}"
    return says, ((DEPLOYMENT, namespace), (POD, namespace))
