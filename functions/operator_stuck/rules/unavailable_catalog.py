from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from functions.core.model.face import timestamp
from functions.core.model.findings import Facts, Finding, Grace, Link
from functions.core.model.objects import AnyRef, shortened
from functions.core.model.operators import (
    Stage,
    progressing,
    unchecked,
)
from functions.core.model.rule import Context, Said, Scan
from functions.core.model.view import TolerantView, View
from functions.core.operators import affected, cluster_messages, olm_messages, olm_v1_messages
from functions.core.operators.allowances import DEADLINE, START, has_lasted
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.olm_v1 import OlmV1, catalog_blamed_by
from functions.core.operators.operator import Operator
from functions.core.operators.pods import closer_look
from functions.core.operators.pods.causes import CURES, PodFault, Trouble
from functions.core.operators.pods.faults import fault_of, worst_fault
from functions.core.operators.pods.pulls import pull_cannot_pass, pull_code
from functions.core.operators.recognised import reason_of
from functions.core.operators.refusals import refusal_in
from functions.core.operators.rule import operator_rule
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
from functions.operator_stuck import catalog_cures, catalog_health, resolution
from functions.operator_stuck.function import EXPLAIN_OPERATOR

_PORT = ("50051", "grpc")
_NEVER_SERVES = (Trouble.OUT_OF_MEMORY, Trouble.NOT_PULLED, Trouble.CRASHING, Trouble.NOT_STARTED)
_EFFECT = (
    "While it is down, OLM cannot install or upgrade any operator in the namespaces that see it, "
    "even from another catalog."
)


@dataclass(frozen=True)
class CatalogFacts(Facts):
    catalog: AnyRef
    pod_fault: PodFault | None = None


def _with_all_it_blocks(finding: Finding, view: TolerantView) -> Finding:
    catalog = finding.subject
    if not isinstance(catalog, ClusterCatalog):
        return _with_what_olm_says(affected.through_catalog(finding, view), view)
    blocked = (each for each in view.list(EXTENSION) if catalog_blamed_by(each) == catalog.name)
    return finding.affecting(each.ref for each in blocked)


def _with_what_olm_says(finding: Finding, view: TolerantView) -> Finding:
    """Only a Subscription has the error of the connection, such as a failed DNS lookup."""
    name = finding.subject.namespace, finding.subject.name
    for sub in (view.get(ref) for ref in finding.affects if ref.kind == SUBSCRIPTION):
        failure = sub.condition("ResolutionFailed") if sub else None
        if failure and name in olm_messages.failing_catalogs(failure):
            said = shortened(failure.message)
            if said in finding.quote:
                return finding
            evidence = f"{finding.evidence}; OLM reports {reason_of(failure, 'a failure')}"
            quote = "; ".join(filter(None, [said, finding.quote]))
            return replace(finding, evidence=evidence, quote=quote)
    return finding


def _of_source(catalog: CatalogSource, view: View, context: Context) -> Iterator[Finding]:
    yield from _not_serving(catalog, TolerantView(view), context.now)
    yield from _not_renewed(catalog, context.now)


def _of_pod(pod: Pod, view: View, context: Context) -> Iterator[Finding]:
    yield from _stale(pod, TolerantView(view), context.now)
    yield from _not_yet_noticed(pod, TolerantView(view), context.now)


def _of_cluster_catalog(catalog: ClusterCatalog, view: View, context: Context) -> Iterator[Finding]:
    return _failing(catalog, context.now)


@operator_rule(
    EXPLAIN_OPERATOR,
    Stage.CATALOG,
    gets=(*resolution.GETS, SERVICE, SUBSCRIPTION, *closer_look.GETS),
    lists=(*resolution.LISTS, CATALOG_SOURCE, *closer_look.LISTS),
    reads=closer_look.READS,
    completes=_with_all_it_blocks,
    also={
        Scan(CATALOG_SOURCE): _of_source,
        CATALOG_PODS: _of_pod,
        Scan(CLUSTER_CATALOG, is_optional=True): _of_cluster_catalog,
    },
)
def unavailable_catalog(operator: Operator, context: Context) -> Iterator[Said]:
    said: list[Said] = []
    if isinstance(operator, OlmV1) and (catalog := operator.blamed_catalog):
        said += _failing(catalog, operator.now)
        if not said and operator.has_failed_for_long:
            said.append(_told_by_extension(catalog, operator.root))
    elif isinstance(operator, OlmV0) and (sub := operator.subscription):
        said += _of_subscription(operator, sub)
        if not any(isinstance(each, Finding) for each in said):
            said += _told_by_olm(operator, sub)
    for each in said:
        yield (
            replace(each, chain=(operator.chain[0], *each.links))
            if isinstance(each, Finding)
            else each
        )


def _of_subscription(operator: OlmV0, sub: Subscription) -> Iterator[Said]:
    view, blamed = operator.view, resolution.blamed_catalogs(operator)
    for ref in dict.fromkeys([*blamed, sub.catalog]):
        catalog, is_said = view.get(ref), ref in blamed or sub.shows("CatalogSourcesUnhealthy")
        if catalog and catalog_health.shows_trouble(catalog):
            down: list[Said] = list(_not_serving(catalog, view, operator.now))
            yield from down or [progressing(f"catalog {ref.name} is not READY")]
        elif not catalog and is_said and not view.is_gone(ref):
            yield unchecked(CATALOG_SOURCE)


def _not_serving(catalog: CatalogSource, view: TolerantView, now: datetime) -> Iterator[Finding]:
    if catalog_health.is_down(catalog, view, now):
        yield _why_down(catalog, view, now)


def _not_yet_noticed(pod: Pod, view: TolerantView, now: datetime) -> Iterator[Finding]:
    """The connection state is only what OLM saw last, and may be blank or out of date."""
    ref = catalog_of(pod) if not pod.is_ready and pod.labels[CATALOG_LABEL] else None
    catalog = view.get(ref) if ref else None
    if catalog and not catalog_health.shows_trouble(catalog):
        fault = catalog_health.failing_server(catalog, view, now)
        if fault and fault.trouble in _NEVER_SERVES:
            yield _why_down(catalog, view, now)


def _why_down(catalog: CatalogSource, view: TolerantView, now: datetime) -> Finding:
    pods = pods_of(catalog.ref, view) if catalog.runs_a_pod else []
    status, grace, fault = catalog.status, Grace.NONE, None
    says, quote = reason_of(status), shortened(status.message)
    links: tuple[Link, ...] = ()
    if status.reason in (catalog_health.BAD_SPEC, catalog_health.NO_CONFIG_MAP):
        code, remedy = "invalid-spec", "Fix its spec, or create the ConfigMap that it names."
    elif fault := worst_fault(pods, view, now):
        fault = closer_look.looked_into(fault, view, now)
        says, quote = f"its pod {fault.trouble.value}: {fault.says}", fault.quote
        code, remedy = fault.code, catalog_cures.for_its_pod(catalog, fault)
        links = (fault.link, *fault.blamed)
    elif status.reason == catalog_health.NO_SERVER:
        refusal = refusal_in(status.message)
        code, remedy = refusal.code, refusal.advice
        if code == "pod-security" and not catalog.is_openshift_default:
            remedy = "Set its spec.grpcPodConfig.securityContextConfig to restricted."
    else:
        code, says, remedy, links = _unreachable(catalog, pods, view)
        quote, grace = "", Grace.BEFORE_REPORT  # nothing dates it
    return Finding(
        catalog,
        problem=f"Catalog {catalog.name} does not serve. {_EFFECT}",
        evidence=f"the connection is {catalog.connection_state or 'not made'}; {says}",
        remedy=f"{remedy} {catalog_cures.afterwards(catalog)}",
        chain=(Link(catalog.ref, catalog.describe() if links else says), *links),
        code=code,
        facts=CatalogFacts(catalog.ref, fault),
        quote=quote,
        grace=grace,
        commands=fault.commands if fault else (),
    )


def _unreachable(
    catalog: CatalogSource, pods: list[Pod], view: TolerantView
) -> tuple[str, str, str, tuple[Link, ...]]:
    """The code, the evidence, the remedy, and the rest of the chain."""
    if not catalog.runs_a_pod:
        return (
            "address-unreachable",
            f"OLM cannot reach {catalog.address}",
            "Bring that server back.",
            (),
        )
    if not pods:
        is_gone = view.covers(POD, catalog.namespace)
        says = "it has no pod" if is_gone else "OLM cannot reach its pod"
        return "no-pod", says, "Look at its pod, and at the logs of OLM's catalog-operator.", ()
    pod = pods[0]
    if pod.is_being_deleted:
        link = Link(pod.ref, "terminating")
        says = f"its pod {pod.name} does not finish terminating"
        return "stuck-terminating", says, "Look at its node.", (link,)
    service = view.get(service_ref := SERVICE.ref(catalog.namespace, catalog.service_name))
    if service and not any(service.selector.items() <= each.labels.items() for each in pods):
        selector = ", ".join(f"{key}={value}" for key, value in service.selector.items())
        return (
            "service-selects-no-pod",
            f"its pod {pod.name} is Ready, but Service {service.name} selects {selector}, and so "
            "has no endpoint",
            "Delete that Service and the pod; OLM recreates both.",
            (Link(service_ref, "selects no pod"),),
        )
    policies = [each for each in view.list(NETWORK_POLICY, pod.namespace) if each.isolates(pod)]
    if policies and not any(each.admits_everyone(*_PORT) for each in policies):
        names = ", ".join(each.name for each in policies)
        return (
            "network-policy",
            f"its pod {pod.name} is Ready, but is selected by NetworkPolicy {names}",
            f"Add a NetworkPolicy that lets OLM reach catalog pods on port {_PORT[0]}.",
            (Link(pod.ref, "Ready"), Link(policies[0].ref, "restricts traffic to the pod")),
        )
    return (
        "pod-unreachable",
        f"its pod {pod.name} is Ready, but OLM cannot reach it",
        "Check its Service, DNS, any egress NetworkPolicy in OLM's namespace, and that NO_PROXY of "
        "the catalog-operator has .svc.",
        (Link(pod.ref, "Ready, but unreachable"),),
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
            evidence=reason_of(catalog.status),
            remedy=f"{refusal_in(message).advice} Keep the old pod: it is the only one that "
            "serves the catalog. OLM tries again within 15 minutes.",
            code="new-pod-refused",
            facts=CatalogFacts(catalog.ref),
            quote=shortened(message),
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
        fault = closer_look.looked_into(fault, view, now)
        yield Finding(
            catalog,
            problem=f"Catalog {catalog.name} serves stale content, so no new version arrives.",
            evidence=f"its update pod {pod.name} {fault.trouble.value}: {fault.says}",
            remedy=f"{catalog_cures.for_its_pod(catalog, fault)} Do not delete the old pod: it is "
            "the only one that serves the catalog. OLM continues by itself once the new one "
            "starts.",
            code="update-pod-fails",
            facts=CatalogFacts(ref, fault),
            quote=fault.quote,
            chain=(Link(ref, "READY, with old content"), fault.link, *fault.blamed),
            commands=fault.commands,
        )


def _told_by_olm(operator: OlmV0, sub: Subscription) -> Iterator[Finding]:
    """What only a Subscription's message shows."""
    if not (failure := resolution.failure(operator)):
        return
    blamed, view = resolution.blamed_catalogs(operator), operator.view
    if (package := olm_messages.package_with_broken_graph(failure)) is not None:
        user = next((each for each in operator.subscriptions if each.package == package), sub)
        ref = blamed[0] if blamed else user.catalog
        code = "broken-upgrade-graph"
        problem = f"Catalog {ref.name} has a channel whose upgrade graph is broken."
        remedy = "Point it at an earlier or a fixed image."
    elif blamed and not view.is_gone(blamed[0]):
        code, ref, remedy = "unreadable", blamed[0], "Look at its pod and its logs."
        problem = f"OLM cannot read catalog {ref.name}. {_EFFECT}"
        seen = view.get(ref)
        since = [sub.created, seen.connection_changed if seen else None]
        is_felt = not operator.csv and operator.has_lasted(2 * DEADLINE, *since)
        is_felt = is_felt or bool(seen and resolution.answers_with_an_error(operator, seen))
        if (seen and not seen.is_connected) or not is_felt:
            return
    else:
        return
    unread = {"metadata": {"namespace": ref.namespace, "name": ref.name}}
    catalog = view.get(ref) or CATALOG_SOURCE.parse(unread)
    says, quote = f"OLM reports {reason_of(failure, 'a failure')}", shortened(failure.message)
    if code == "broken-upgrade-graph" and catalog.is_openshift_default:
        remedy = "Wait for its publisher to fix the image."
    remedy = f"{remedy} {catalog_cures.afterwards(catalog)}"
    yield Finding(catalog, problem, says, remedy, code, CatalogFacts(ref), quote=quote)


def _told_by_extension(catalog: ClusterCatalog, extension: Extension) -> Finding:
    code = "unreadable"
    remedy = (
        "Check that catalogd runs, and that operator-controller reaches it and trusts its "
        "certificate. If the catalog is not needed, set spec.availabilityMode to Unavailable. OLM "
        "then continues by itself, within about 17 minutes."
    )
    says = f"extension {extension.name} reports {reason_of(extension.progress)}"
    if olm_v1_messages.tells_of_lost_content(extension.progress.message):
        code, says = "content-lost", f"catalogd answers 404 for it, and {says}"
        remedy = (
            "catalogd does not have its content, as after a restart. Save the ClusterCatalog, "
            "delete it and create it again, so that catalogd unpacks it again. Installed "
            "extensions keep running. Never delete an extension: that deletes its CRDs."
        )
    return Finding(
        catalog,
        problem=f"OLM cannot read ClusterCatalog {catalog.name}, which fails every extension "
        "whose selector matches it.",
        evidence=says,
        remedy=remedy,
        code=code,
        facts=CatalogFacts(catalog.ref),
        quote=shortened(extension.progress.message),
        grace=Grace.BEFORE_REPORT,
    )


def _failing(catalog: ClusterCatalog, now: datetime) -> Iterator[Finding]:
    if not catalog.is_failing or catalog.is_switched_off or catalog.is_being_deleted:
        return
    message, is_stale = catalog.progress.message, catalog.shows("Serving")
    is_hopeless = catalog.is_terminal or pull_cannot_pass(message)
    if not is_hopeless and not has_lasted(START, now, catalog.created, catalog.edited):
        return
    if catalog.is_terminal:
        code, remedy = "invalid-spec", "Fix spec.source.image.ref."
    elif olm_v1_messages.tells_of_unstorable_content(message):
        code = "invalid-content"
        remedy = "Use an image whose content is valid, and check that catalogd has free disk space."
    else:
        code = pull_code(message)
        remedy = f"{CURES[code].advice} catalogd pulls it with its own credentials and CAs."
    effect = "does not serve, which fails every extension whose selector matches it"
    if is_stale:
        age = f" from {timestamp(catalog.last_unpacked)}" if catalog.last_unpacked else ""
        effect = f"serves stale content{age}"
    yield Finding(
        catalog,
        problem=f"ClusterCatalog {catalog.name} {effect}.",
        evidence=f"{catalog.image}: {reason_of(catalog.progress)}",
        remedy=f"{remedy} If it is not needed, set spec.availabilityMode to Unavailable. OLM then "
        "continues by itself, within about 17 minutes.",
        code=code,
        facts=CatalogFacts(catalog.ref),
        quote=shortened(message),
        grace=Grace.NONE if is_hopeless else Grace.BEFORE_REPORT,
    )
