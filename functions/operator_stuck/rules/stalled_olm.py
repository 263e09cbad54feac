from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime

from functions.core.model.findings import Finding, Grace, Link
from functions.core.model.objects import AnyKind, Object
from functions.core.model.operators import State
from functions.core.model.rule import Context, Scan, rule
from functions.core.model.view import TolerantView, View
from functions.core.operators.allowances import DEADLINE, START, has_lasted
from functions.core.operators.olm_v1_messages import failing_cluster_catalog
from functions.core.operators.pod_faults import advice_on_refusal, worst_fault
from functions.core.resources.catalogs import CATALOG_SOURCE, CatalogSource
from functions.core.resources.csvs import CSV, Csv
from functions.core.resources.extensions import (
    CLUSTER_CATALOG,
    EXTENSION,
    ClusterCatalog,
    Reconciled,
)
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.core.resources.workloads import DEPLOYMENT, Deployment
from functions.operator_stuck import state
from functions.operator_stuck.checks import DEPLOYMENTS, GETS, LISTS, OPERATORS, operator_check
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.operator_stuck.install import Install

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


@rule(
    EXPLAIN_OPERATOR,
    *(*OPERATORS, CATALOG_SOURCE, Scan(CLUSTER_CATALOG, is_optional=True), DEPLOYMENTS),
    gets=GETS,
    lists=LISTS,
    explains=("operator-group", "unavailable-catalog", "stuck-uninstall", "unexplained-operator"),
)
def stalled_olm(obj: Object, view: View, context: Context) -> Iterator[Finding]:
    tolerant, now = TolerantView(view), context.now
    if isinstance(obj, Deployment):
        if _is_olm(obj, tolerant):
            yield from _down(obj, tolerant, now)
    elif isinstance(obj, CatalogSource | ClusterCatalog):
        if _is_untouched(obj, now):
            yield from _servers_down([obj], tolerant, now) or [_on_untouched(obj)]
    elif isinstance(obj, Csv) and has_lasted(START, now, obj.deletion_time):
        yield from _servers_down([obj], tolerant, now)
    else:
        yield from _behind_operator(obj, view, context)


@operator_check
def _behind_operator(install: Install) -> Iterator[Finding]:
    operator, csv, now = install.operator, install.csv, install.now
    if install.extension and install.extension.is_failing:
        name = failing_cluster_catalog(install.extension.progress.message)
        catalogs = filter(None, [install.view.get(CLUSTER_CATALOG.ref("", name))])
        for each in _servers_down(catalogs, install.view, now):
            yield replace(each, chain=(*install.head, *each.links))
    untouched = [each for each in (csv, operator) if each and _is_untouched(each, now)]
    is_frozen = install.extension and (install.extension.is_unseen or operator.is_being_deleted)
    if not untouched and not is_frozen and not _merely_stands_still(install):
        return
    waiting = untouched or [csv if csv and csv.phase != "Succeeded" else operator]
    if down := _servers_down(waiting[:1], install.view, now):
        yield from (replace(each, chain=(*install.chain_to_csv, *each.links)) for each in down)
    elif untouched:
        alike = install.subscriptions if untouched[0].kind == SUBSCRIPTION else untouched[:1]
        first = min((each for each in alike if _is_untouched(each, now)), key=lambda o: o.name)
        finding = _on_untouched(first)
        lead = install.chain_to_csv[:-1] if untouched[0] is csv else ()
        yield replace(finding, chain=(*lead, *finding.links))


def _merely_stands_still(install: Install) -> bool:
    """It is overdue, and no status of its own gives a reason."""
    has_reason = install.operator.shows("ResolutionFailed") or not all(
        each.is_settled for each in install.deployments
    )
    return not has_reason and state.judge(install)[0] == State.STUCK


def _is_olm(deployment: Deployment, view: TolerantView) -> bool:
    name, namespace = deployment.name, deployment.namespace
    if name != _CATALOG_OPERATOR or namespace in _CLASSIC:
        return name in _HOMES
    # That name alone could be anybody's.
    return bool(view.get(DEPLOYMENT.ref(namespace, _OLM_OPERATOR)))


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
    says, remedy = deployment.describe(), "Find out why it has no pod."
    chain = [Link(deployment.ref, says)]
    if deployment.is_scaled_to_zero:
        remedy = "Scale it up again."
    elif fault:
        says, remedy = f"{says}; its pod {fault.trouble.value}: {fault.says}", fault.advice
        chain.append(Link(fault.pod.ref, fault.says))
    elif deployment.shows("ReplicaFailure"):
        refusal = deployment.condition("ReplicaFailure").cause()
        says, remedy = f"{says}; {refusal}", advice_on_refusal(refusal)
    yield Finding(
        deployment,
        problem=f"OLM's own {deployment.name} is down, so nothing installs, upgrades or "
        "uninstalls, and the statuses that it wrote may be out of date.",
        evidence=says,
        remedy=f"{remedy} OLM then catches up by itself.",
        chain=tuple(chain),
        commands=fault.commands if fault else (),
    )


def _on_untouched(obj: Object) -> Finding:
    server = _SERVED_BY.get(obj.kind, _CATALOG_OPERATOR)
    return Finding(
        obj,
        problem=f"OLM has not touched this {obj.kind.name}, so OLM itself may be down.",
        evidence=f"{server} has written no status for its spec as it is now",
        remedy=f"Look at the pod and the logs of OLM's {server}. It catches up once it works.",
        grace=Grace.BEFORE_REPORT,
    )
