from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from functions.core.model.findings import Facts, Finding, Grace, Link
from functions.core.model.objects import AnyKind, Object, shortened
from functions.core.model.operators import (
    Stage,
    State,
    progressing,
)
from functions.core.model.rule import Context, Said, Scan
from functions.core.model.view import TolerantView, View
from functions.core.operators.allowances import DEADLINE, START, has_lasted
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.olm_v1 import OlmV1
from functions.core.operators.operator import Operator
from functions.core.operators.pods import closer_look
from functions.core.operators.pods.causes import PodFault
from functions.core.operators.pods.faults import worst_fault
from functions.core.operators.recognised import reason_of
from functions.core.operators.refusals import refusal_in
from functions.core.operators.rule import operator_rule
from functions.core.resources.catalogs import CATALOG_SOURCE
from functions.core.resources.csvs import CSV, Csv
from functions.core.resources.extensions import (
    CLUSTER_CATALOG,
    EXTENSION,
    Reconciled,
)
from functions.core.resources.workloads import DEPLOYMENT, Deployment
from functions.operator_stuck.function import EXPLAIN_OPERATOR

_CLASSIC = ("olm", "openshift-operator-lifecycle-manager", "operator-lifecycle-manager")
_CATALOG_OPERATOR, _OLM_OPERATOR = "catalog-operator", "olm-operator"
_CONTROLLER, _CATALOGD = "operator-controller-controller-manager", "catalogd-controller-manager"
# OLM's own Deployments, with the namespaces that they are usually in.
_HOMES = {
    _CATALOG_OPERATOR: _CLASSIC,
    _OLM_OPERATOR: _CLASSIC,
    _CONTROLLER: ("olmv1-system", "openshift-operator-controller"),
    _CATALOGD: ("olmv1-system", "openshift-catalogd"),
}
_SERVED_BY: dict[AnyKind, str] = {
    CSV: _OLM_OPERATOR,
    EXTENSION: _CONTROLLER,
    CLUSTER_CATALOG: _CATALOGD,
}
_HOSTED = "hypershift.openshift.io/"  # begins a label of a hosted cluster's control plane


@dataclass(frozen=True)
class OlmFacts(Facts):
    server: str  # the name of OLM's Deployment
    pod_fault: PodFault | None = None


def _of_deployment(deployment: Deployment, view: View, context: Context) -> Iterator[Finding]:
    if _is_olm(deployment, tolerant := TolerantView(view)):
        yield from _down(deployment, tolerant, context.now)


def _of_catalog(catalog: Object, view: View, context: Context) -> Iterator[Finding]:
    if _is_untouched(catalog, context.now):
        yield from _servers_down([catalog], TolerantView(view), context.now) or [
            _on_untouched(catalog)
        ]


def _of_deleted_csv(csv: Csv, view: View, context: Context) -> Iterator[Finding]:
    if has_lasted(START, context.now, csv.deletion_time):
        yield from _servers_down([csv], TolerantView(view), context.now)


@operator_rule(
    EXPLAIN_OPERATOR,
    Stage.OLM,
    gets=closer_look.GETS,
    lists=closer_look.LISTS,
    reads=closer_look.READS,
    explains=("stuck-uninstall",),  # OLM removes its own finalizers
    also={
        Scan(DEPLOYMENT, is_optional=True): _of_deployment,
        Scan(CATALOG_SOURCE): _of_catalog,
        Scan(CLUSTER_CATALOG, is_optional=True): _of_catalog,
        Scan(CSV, is_optional=True): _of_deleted_csv,
    },
)
def stalled_olm(operator: Operator, context: Context) -> Iterator[Said]:
    if isinstance(operator, OlmV0):
        yield from _behind_v0(operator, context)
    elif isinstance(operator, OlmV1):
        yield from _behind_v1(operator, context)


def _behind_v0(operator: OlmV0, context: Context) -> Iterator[Finding]:
    root, csv, now = operator.root, operator.csv, operator.now
    untouched = next((each for each in (csv, root) if each and _is_untouched(each, now)), None)
    if not untouched and not _merely_stands_still(operator, context):
        return
    waiting = untouched or (csv if csv and csv.phase != "Succeeded" else root)
    if down := _servers_down([waiting], operator.view, now):
        yield from (_led_by(operator.chain, each) for each in down)
    elif untouched and untouched is csv:
        yield _led_by(operator.chain[:-1], _on_untouched(untouched))
    elif untouched:
        alike = (each for each in operator.subscriptions if _is_untouched(each, now))
        yield _on_untouched(min(alike, key=lambda each: each.name))


def _behind_v1(operator: OlmV1, context: Context) -> Iterator[Said]:
    extension, view, now = operator.root, operator.view, operator.now
    waiting: list[Object] = [operator.blamed_catalog] if operator.blamed_catalog else []
    if extension.is_unseen or extension.is_being_deleted or _merely_stands_still(operator, context):
        waiting.append(extension)
    if down := _servers_down(waiting, view, now):
        yield from (_led_by(operator.chain, each) for each in down)
    elif _is_untouched(extension, now):
        yield _on_untouched(extension)
    elif extension.is_unseen:
        yield progressing("OLM has not looked at its spec")


def _led_by(lead: tuple[Link, ...], finding: Finding) -> Finding:
    return replace(finding, chain=(*lead, *finding.links))


def _merely_stands_still(operator: Operator, context: Context) -> bool:
    """It is stuck in a stage that is OLM's work, and no status of its own gives a reason."""
    if operator.root.shows("ResolutionFailed") or not all(w.is_settled for w in operator.workloads):
        return False
    said = context.ask([each for each in Stage if Stage.OLM < each < Stage.POD])
    return any(isinstance(each, Finding) or each.state == State.STUCK for each in said)


def _is_olm(deployment: Deployment, view: TolerantView) -> bool:
    """Outside its usual namespaces, the name alone could be a tenant's or a hosted cluster's."""
    name, namespace = deployment.name, deployment.namespace
    if name not in _HOMES or namespace in _HOMES[name]:
        return name in _HOMES
    is_hosted = any(key.startswith(_HOSTED) for key in deployment.labels)
    if is_hosted or any(view.get(DEPLOYMENT.ref(home, name)) for home in _HOMES[name]):
        return False
    pair = (_CATALOG_OPERATOR, _OLM_OPERATOR)
    return name not in pair or all(view.get(DEPLOYMENT.ref(namespace, each)) for each in pair)


def _is_untouched(obj: Object, now: datetime) -> bool:
    if isinstance(obj, Reconciled):
        return obj.is_unseen and has_lasted(START, now, obj.edited)
    is_blank = not obj.phase if isinstance(obj, Csv) else not obj.has_status
    return is_blank and has_lasted(DEADLINE, now, obj.created)


def _servers_down(waiting: Iterable[Object], view: TolerantView, now: datetime) -> list[Finding]:
    names = dict.fromkeys(_SERVED_BY.get(each.kind, _CATALOG_OPERATOR) for each in waiting)
    refs = (DEPLOYMENT.ref(namespace, name) for name in names for namespace in _HOMES[name])
    servers = list(filter(None, map(view.get, refs)))
    if names and not servers:
        servers = [d for d in view.list(DEPLOYMENT) if d.name in names and _is_olm(d, view)]
    return [finding for each in servers for finding in _down(each, view, now)]


def _down(deployment: Deployment, view: TolerantView, now: datetime) -> Iterator[Finding]:
    if deployment.available:
        return
    fault = worst_fault(deployment.pods(view), view, now)
    is_lasting = deployment.is_scaled_to_zero or (fault and fault.is_lasting)
    if not is_lasting and not has_lasted(START, now, deployment.unsettled_since):
        return
    code, says, remedy, quote = "no-pod", deployment.describe(), "Find out why it has no pod.", ""
    chain = [Link(deployment.ref, says)]
    if deployment.is_scaled_to_zero:
        code, remedy = "scaled-to-zero", "Scale it up again."
    elif fault:
        fault = closer_look.looked_into(fault, view, now)
        says = f"{says}; its pod {fault.trouble.value}: {fault.says}"
        code, remedy, quote = fault.code, fault.advice, fault.quote
        chain += [fault.link, *fault.blamed]
    elif deployment.shows("ReplicaFailure"):
        failure = deployment.condition("ReplicaFailure")
        says, quote = f"{says}; {reason_of(failure)}", shortened(failure.message)
        code, remedy = refusal_in(quote).code, refusal_in(quote).advice
    yield Finding(
        deployment,
        problem=f"OLM's own {deployment.name} is down, so nothing installs, upgrades or "
        "uninstalls, and the statuses that it wrote may be out of date.",
        evidence=says,
        remedy=f"{remedy} OLM then catches up by itself.",
        code=code,
        facts=OlmFacts(deployment.name, fault),
        quote=quote,
        chain=tuple(chain),
        commands=fault.commands if fault else (),
    )


def _on_untouched(obj: Object) -> Finding:
    server = _SERVED_BY.get(obj.kind, _CATALOG_OPERATOR)
    return Finding(
        obj,
        problem=f"OLM has not touched this {obj.kind.name}, so OLM itself may be down.",
        evidence=f"{server} has written no status for its spec as it is now",
        remedy=f"Look at the pod and the logs of OLM's {server}. It catches up once it works. "
        "A hosted cluster has no OLM pods: they run on its management cluster.",
        code="untouched",
        facts=OlmFacts(server),
        grace=Grace.BEFORE_REPORT,
    )
