from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from functions.core.model.evidence import Evidence
from functions.core.model.findings import Finding, Grace, Link
from functions.core.model.objects import Object, Ref, shortened
from functions.core.model.operators import (
    Stage,
)
from functions.core.model.rule import Context, Scan, rule
from functions.core.model.view import TolerantView, View
from functions.core.operators.affected import operators_with
from functions.core.operators.allowances import START, has_lasted
from functions.core.operators.hooks import Hook
from functions.core.operators.recognised import reason_of
from functions.core.operators.serving import (
    SERVING_GETS,
    SERVING_LISTS,
    operator_behind,
)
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
from functions.core.resources.workloads import DEPLOYMENT
from functions.operator_stuck.causes.uninstalls import with_held_finalizers
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.operator_stuck.webhooks.faults import REFUSED_BECAUSE, Code, WebhookFault
from functions.operator_stuck.webhooks.remedies import facts_of, remedy_for
from functions.operator_stuck.webhooks.routes import CallPath, dead_end

_OUTLIVED, _UNSERVED = "was left behind by its operator", "has no server behind it"
_GONE = "operator-gone"
_REINSTALL = "Reinstall the operator."
_RESTORE = "If the operator still runs, restore its Service, with a selector that fits its pods."


@rule(
    EXPLAIN_OPERATOR,
    *(Scan(kind, is_optional=True) for kind in (*WEBHOOK_KINDS, API_SERVICE)),
    stage=Stage.WEBHOOK,
    gets=(SERVICE, CSV, NAMESPACE, *SERVING_GETS),
    lists=(DEPLOYMENT, POD, CSV, SERVICE, NAMESPACE, *SERVING_LISTS),
    reads=(Evidence.CUSTOM_RESOURCES,),
    explains=REFUSED_BECAUSE,
    completes=with_held_finalizers,
)
def orphaned_webhook(obj: Object, view: View, context: Context) -> Iterator[Finding]:
    """OLM makes one object for each webhook and API version, so those of a Service are one."""
    tolerant = TolerantView(view)
    for route, _ in _orphan(obj, tolerant, context.now):
        alike = [
            (other.hook, finding)
            for each in [obj, *(each for each in tolerant.list(obj.kind) if each.ref != obj.ref)]
            for other, finding in _orphan(each, tolerant, context.now)
            if other.hook.service == route.hook.service
        ]
        first, *rest = sorted((each for _, each in alike), key=lambda each: each.subject.name)
        more = (
            f"; the same is true of {', '.join(each.subject.name for each in rest)}" if rest else ""
        )
        fault = dead_end(route)
        yield replace(
            first,
            evidence=first.evidence + more,
            facts=facts_of([hook for hook, _ in alike], route, fault.found_in if fault else ""),
            commands=tuple(command for each in (first, *rest) for command in each.commands),
        )


def _orphan(obj: Object, view: TolerantView, now: datetime) -> Iterator[tuple[CallPath, Finding]]:
    if obj.is_being_deleted or not has_lasted(START, now, obj.created):
        return
    if isinstance(obj, ApiService) and obj.service.name:
        route = CallPath(Hook(obj, obj.client), view)
        yield from ((route, each) for each in _api_service(obj, route, now))
    if not isinstance(obj, WebhookConfiguration):
        return
    for webhook in obj.webhooks:
        if webhook.fails_closed and webhook.is_ever_called and webhook.service.name:
            route = CallPath(Hook(obj, webhook.client, webhook), view)
            if fault := dead_end(route):
                yield from ((route, each) for each in _configuration(route, fault, now))
                return


def _api_service(api: ApiService, route: CallPath, now: datetime) -> Iterator[Finding]:
    available, service = api.condition("Available"), api.service.ref
    if available.status != "False" or not has_lasted(START, now, available.since):
        return
    is_said, fault = available.reason == "ServiceNotFound", dead_end(route)
    if not (is_said or fault) or _has_its_csv(api, route.view):
        return
    link = Link(service, reason_of(available), shortened(available.message))
    code, cure = _cure(route, fault or WebhookFault(Code.NO_SERVICE, ""), now)
    is_alone = code == _GONE
    yield Finding(
        api,
        problem=f"This APIService {_OUTLIVED if is_alone else _UNSERVED}, so discovery fails and "
        "no namespace can finish terminating.",
        evidence=f"{api.name} is not Available: {link.says}{f'; {fault.says}' if fault else ''}",
        remedy=f"{cure} If it is gone for good, delete the APIService; that deletes no stored "
        "object. Namespaces then finish terminating by themselves.",
        code=code,
        chain=(Link(api.ref, "not Available"), link),
        commands=(("delete", API_SERVICE.resource, api.name),) if is_alone else (),
        assumes_missing=fault.assumes_missing if fault and not is_said else (),
        quote=link.quote,
    )


def _configuration(route: CallPath, fault: WebhookFault, now: datetime) -> Iterator[Finding]:
    configuration, service = route.hook.declared_in, route.hook.service
    code, cure = _cure(route, fault, now)
    finding = Finding(
        configuration,
        problem=f"This webhook {_OUTLIVED if code == _GONE else _UNSERVED} and fails closed, so "
        "the API server refuses every request that it matches.",
        evidence=f"{route.hook} has failurePolicy Fail, and {fault.says}",
        remedy=f"{cure} If the operator is gone for good, save this configuration and delete it; "
        "requests that it used to check are then accepted unchecked.",
        code=code,
        chain=(Link(configuration.ref, "fails closed"), Link(service, fault.says)),
        grace=Grace.BEFORE_REPORT,  # a reinstall leaves it alone for a moment
        assumes_missing=fault.assumes_missing,
    )
    if _has_its_csv(configuration, route.view):
        yield from _unnoticed_by_olm(finding, service, route.view)
    else:
        yield finding


def _cure(route: CallPath, fault: WebhookFault, now: datetime) -> tuple[str, str]:
    """The finding's code, and the first step."""
    operator = operator_behind(route.hook, route.view, now, fault.found_in)
    if fault.found_in or operator:
        return fault.code.value, remedy_for(fault, route, operator)
    is_alone = _nothing_runs_beside(route.hook.service, route.view)
    return (_GONE, _REINSTALL) if is_alone else ("no-backend", _RESTORE)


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
            "Service and webhook again; until then, requests skip the webhook's checks.",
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
