from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from functions.core.model.face import timestamp
from functions.core.model.findings import Finding, Grace, Link
from functions.core.model.objects import Object, shortened
from functions.core.model.operators import State
from functions.core.model.rule import Context, Scan, rule
from functions.core.model.view import TolerantView, View
from functions.core.operators import affected, cluster_messages, olm_messages, olm_v1_messages
from functions.core.operators.allowances import DEADLINE, START, has_lasted
from functions.core.operators.pod_faults import (
    PodFault,
    Trouble,
    advice_on_refusal,
    fault_of,
    worst_fault,
)
from functions.core.resources.catalogs import (
    CATALOG_LABEL,
    CATALOG_PODS,
    CATALOG_SOURCE,
    CatalogSource,
    catalog_of,
    pods_of,
)
from functions.core.resources.extensions import (
    CLUSTER_CATALOG,
    EXTENSION,
    ClusterCatalog,
    Extension,
)
from functions.core.resources.pods import POD, Pod
from functions.core.resources.services import NETWORK_POLICY, SERVICE
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription
from functions.operator_stuck import catalog_health, resolution, state
from functions.operator_stuck.checks import GETS, LISTS, operator_check
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.operator_stuck.install import Install

_PORT = ("50051", "grpc")
_AFTERWARDS = (
    "OLM goes on by itself once the catalog is READY. If you delete the catalog instead, annotate "
    "each blocked Subscription, or it waits up to 15 minutes."
)


def _with_all_it_blocks(finding: Finding, view: TolerantView) -> Finding:
    catalog = finding.subject
    if not isinstance(catalog, ClusterCatalog):
        return _with_what_olm_says(affected.through_catalog(finding, view), view)
    blocked = (each for each in view.list(EXTENSION) if _blamed_by(each) == catalog.name)
    return finding.affecting(each.ref for each in blocked)


def _with_what_olm_says(finding: Finding, view: TolerantView) -> Finding:
    """Only a Subscription has the error of the connection, such as a failed DNS lookup."""
    name = finding.subject.namespace, finding.subject.name
    for sub in (view.get(ref) for ref in finding.affects if ref.kind == SUBSCRIPTION):
        failure = sub.condition("ResolutionFailed") if sub else None
        if failure and name in olm_messages.failing_catalogs(failure):
            said = shortened(failure.message)
            more = "" if said in finding.evidence else f"; OLM says: {said}"
            return replace(finding, evidence=finding.evidence + more)
    return finding


@rule(
    EXPLAIN_OPERATOR,
    *(CATALOG_SOURCE, CATALOG_PODS, SUBSCRIPTION),
    *(Scan(CLUSTER_CATALOG, is_optional=True), Scan(EXTENSION, is_optional=True)),
    gets=(*GETS, SERVICE, SUBSCRIPTION),
    lists=(*LISTS, NETWORK_POLICY),
    explains=("unresolvable-subscription", "stuck-extension", "unexplained-operator"),
    completes=_with_all_it_blocks,
)
def unavailable_catalog(obj: Object, view: View, context: Context) -> Iterator[Finding]:
    if isinstance(obj, CatalogSource):
        yield from _not_serving(obj, TolerantView(view), context.now)
        yield from _not_renewed(obj, context.now)
    elif isinstance(obj, Pod):
        yield from _stale(obj, TolerantView(view), context.now)
        yield from _not_yet_noticed(obj, TolerantView(view), context.now)
    elif isinstance(obj, ClusterCatalog):
        yield from _failing(obj, context.now)
    else:
        yield from _behind_operator(obj, view, context)


@operator_check
def _behind_operator(install: Install) -> Iterator[Finding]:
    view = install.view
    found: list[Finding] = []
    if extension := install.extension:
        cluster_catalog = view.get(CLUSTER_CATALOG.ref("", _blamed_by(extension)))
        found += _failing(cluster_catalog, install.now) if cluster_catalog else []
        if cluster_catalog and not found and state.judge(install)[0] == State.STUCK:
            found.append(_told_by_extension(cluster_catalog, extension))
    elif sub := install.subscription:
        refs = dict.fromkeys([*resolution.blamed_catalogs(install), sub.catalog])
        for catalog in filter(None, map(view.get, refs)):
            found += _not_serving(catalog, view, install.now)
        found = found or list(_told_by_olm(install, sub))
    for finding in found:
        yield replace(finding, chain=(*install.head, *finding.links))


def _blamed_by(extension: Extension) -> str:
    message = extension.progress.message if extension.is_failing else ""
    return olm_v1_messages.failing_cluster_catalog(message)


def _not_serving(catalog: CatalogSource, view: TolerantView, now: datetime) -> Iterator[Finding]:
    if catalog_health.is_down(catalog, view, now):
        yield _why_down(catalog, view, now)


def _not_yet_noticed(pod: Pod, view: TolerantView, now: datetime) -> Iterator[Finding]:
    """The connection state is only what OLM saw last, and may be blank or out of date."""
    ref = catalog_of(pod) if not pod.is_ready and pod.labels[CATALOG_LABEL] else None
    catalog = view.get(ref) if ref else None
    if catalog and not catalog_health.shows_trouble(catalog):
        fault = catalog_health.failing_server(catalog, view, now)
        if fault and fault.trouble in (Trouble.OUT_OF_MEMORY, Trouble.NOT_PULLED, Trouble.CRASHING):
            yield _why_down(catalog, view, now)


def _advice(fault: PodFault) -> str:
    if fault.trouble == Trouble.NOT_PULLED:
        return f"{fault.advice} The pod takes its pull secrets from the catalog's spec.secrets."
    return fault.advice


def _why_down(catalog: CatalogSource, view: TolerantView, now: datetime) -> Finding:
    pods = pods_of(catalog.ref, view) if catalog.runs_a_pod else []
    status, grace, fault = catalog.status, Grace.NONE, None
    links: tuple[Link, ...] = ()
    if status.reason in (catalog_health.BAD_SPEC, catalog_health.NO_CONFIG_MAP):
        says, remedy = status.cause(), "Mend its spec, or make the ConfigMap that it names."
    elif fault := worst_fault(pods, view, now):
        says, remedy = f"its pod {fault.trouble.value}: {fault.says}", _advice(fault)
        links = (Link(fault.pod.ref, fault.says),)
    elif status.reason == catalog_health.NO_SERVER:
        says, remedy = status.cause(), advice_on_refusal(status.message)
        if cluster_messages.refusing_security_level(status.message):
            remedy = "Set its spec.grpcPodConfig.securityContextConfig to restricted."
    else:
        says, remedy, links = _unreachable(catalog, pods, view)
        grace = Grace.BEFORE_REPORT  # nothing dates it
    return Finding(
        catalog,
        problem=f"Catalog {catalog.name} does not serve. No Subscription resolves that can see "
        "it, even one that uses another catalog.",
        evidence=f"the connection is {catalog.connection_state or 'not made'}; {says}",
        remedy=f"{remedy} {_AFTERWARDS}",
        chain=(Link(catalog.ref, catalog.describe() if links else says), *links),
        grace=grace,
        commands=fault.commands if fault else (),
    )


def _unreachable(
    catalog: CatalogSource, pods: list[Pod], view: TolerantView
) -> tuple[str, str, tuple[Link, ...]]:
    if not catalog.runs_a_pod:
        return f"OLM cannot reach {catalog.address}", "Bring that server back.", ()
    if not pods:
        is_gone = view.covers(POD, catalog.namespace)
        says = "it has no pod" if is_gone else "OLM cannot reach its pod"
        return says, "Look at its pod, and at the logs of OLM's catalog-operator.", ()
    pod = pods[0]
    if pod.is_being_deleted:
        link = Link(pod.ref, "terminating")
        return f"its pod {pod.name} does not finish terminating", "Look at its node.", (link,)
    service = view.get(service_ref := SERVICE.ref(catalog.namespace, catalog.service_name))
    if service and not any(service.selector.items() <= each.labels.items() for each in pods):
        selector = ", ".join(f"{key}={value}" for key, value in service.selector.items())
        return (
            f"its pod {pod.name} is Ready, but Service {service.name} selects {selector}, and so "
            "has no endpoint",
            "Delete that Service and the pod; OLM makes both anew.",
            (Link(service_ref, "selects no pod"),),
        )
    policies = [each for each in view.list(NETWORK_POLICY, pod.namespace) if each.isolates(pod)]
    if policies and not any(each.admits_everyone(*_PORT) for each in policies):
        names = ", ".join(each.name for each in policies)
        return (
            f"its pod {pod.name} is Ready, but is selected by NetworkPolicy {names}",
            f"Add a NetworkPolicy that lets OLM reach catalog pods on port {_PORT[0]}.",
            (Link(pod.ref, "Ready"), Link(policies[0].ref, "restricts traffic to the pod")),
        )
    return (
        f"its pod {pod.name} is Ready, but OLM cannot reach it",
        "Check its Service, DNS, any egress NetworkPolicy in OLM's namespace, and that NO_PROXY of "
        "the catalog-operator has .svc.",
        (Link(pod.ref, "Ready, but out of reach"),),
    )


def _not_renewed(catalog: CatalogSource, now: datetime) -> Iterator[Finding]:
    """Its old pod still answers, but the next is refused."""
    message = catalog.status.message
    is_refused = catalog.status.reason == catalog_health.NO_SERVER and (
        cluster_messages.tells_of_a_refusal(message)
    )
    if catalog.is_connected and is_refused and has_lasted(START, now, catalog.connection_changed):
        yield Finding(
            catalog,
            problem=f"Catalog {catalog.name} serves stale content, since its new pod is refused.",
            evidence=catalog.status.cause(),
            remedy=f"{advice_on_refusal(message)} Keep the old pod: it is all that serves. "
            "OLM tries again within 15 minutes.",
            grace=Grace.BEFORE_REPORT,
        )


def _stale(pod: Pod, view: TolerantView, now: datetime) -> Iterator[Finding]:
    """A poll starts a second pod, whose label is empty, and waits for it."""
    ref = catalog_of(pod)
    if not ref or pod.labels[CATALOG_LABEL] or pod.is_ready or pod.is_terminal:
        return
    fault = fault_of(pod, view, now)
    catalog = view.get(ref) if fault and fault.is_lasting else None
    if fault and catalog and catalog.is_connected:
        yield Finding(
            catalog,
            problem=f"Catalog {catalog.name} serves stale content, so no new version arrives.",
            evidence=f"its update pod {pod.name} {fault.trouble.value}: {fault.says}",
            remedy=f"{_advice(fault)} Do not delete the old pod: it is all that serves. "
            "OLM goes on by itself once the new one starts.",
            chain=(Link(ref, "READY, with old content"), Link(pod.ref, fault.says)),
            commands=fault.commands,
        )


def _told_by_olm(install: Install, sub: Subscription) -> Iterator[Finding]:
    """What only a Subscription's message shows."""
    if not (failure := resolution.failure(install)):
        return
    blamed, view = resolution.blamed_catalogs(install), install.view
    if (package := olm_messages.package_with_broken_graph(failure)) is not None:
        user = next((each for each in install.subscriptions if each.package == package), sub)
        ref = blamed[0] if blamed else user.catalog
        problem = f"Catalog {ref.name} has a channel whose upgrade graph is broken."
        remedy = "Point it at an earlier or a mended image. OLM then goes on by itself."
    elif blamed and not view.is_gone(blamed[0]):
        ref, remedy = blamed[0], f"Look at its pod and its logs. {_AFTERWARDS}"
        problem = (
            f"OLM cannot read catalog {ref.name}, so no Subscription resolves that can see it."
        )
        seen = view.get(ref)
        since = [sub.created, seen.connection_changed if seen else None]
        is_felt = not install.csv and install.has_lasted(2 * DEADLINE, *since)
        is_felt = is_felt or bool(seen and resolution.answers_with_an_error(install, seen))
        if (seen and not seen.is_connected) or not is_felt:
            return
    else:
        return
    unread = {"metadata": {"namespace": ref.namespace, "name": ref.name}}
    catalog = view.get(ref) or CATALOG_SOURCE.parse(unread)
    yield Finding(catalog, problem, shortened(failure.message), remedy)


def _told_by_extension(catalog: ClusterCatalog, extension: Extension) -> Finding:
    return Finding(
        catalog,
        problem=f"OLM cannot read ClusterCatalog {catalog.name}, which fails every extension whose "
        "selector takes it in.",
        evidence=extension.progress.cause(),
        remedy="Check that catalogd runs, and that operator-controller reaches it and trusts its "
        "certificate. If the catalog is not needed, set spec.availabilityMode to Unavailable. OLM "
        "then goes on by itself, within about 17 minutes.",
        grace=Grace.BEFORE_REPORT,
    )


def _failing(catalog: ClusterCatalog, now: datetime) -> Iterator[Finding]:
    if not catalog.is_failing or catalog.is_switched_off or catalog.is_being_deleted:
        return
    message, is_stale = catalog.progress.message, catalog.shows("Serving")
    is_hopeless = catalog.is_terminal or cluster_messages.pull_cannot_pass(message)
    if not is_hopeless and not has_lasted(START, now, catalog.created, catalog.edited):
        return
    if catalog.is_terminal:
        remedy = "Mend spec.source.image.ref."
    elif olm_v1_messages.tells_of_unstorable_content(message):
        remedy = "Use an image whose content is valid, and check that catalogd has disk left."
    else:
        remedy = "Check the image's name, and give catalogd the credentials and CA to pull it."
    effect = "does not serve, which fails every extension whose selector takes it in"
    if is_stale:
        age = f" from {timestamp(catalog.last_unpacked)}" if catalog.last_unpacked else ""
        effect = f"serves stale content{age}"
    yield Finding(
        catalog,
        problem=f"ClusterCatalog {catalog.name} {effect}.",
        evidence=f"{catalog.image}: {catalog.progress.cause()}",
        remedy=f"{remedy} If it is not needed, set spec.availabilityMode to Unavailable. OLM then "
        "goes on by itself, within about 17 minutes.",
        grace=Grace.NONE if is_hopeless else Grace.BEFORE_REPORT,
    )
