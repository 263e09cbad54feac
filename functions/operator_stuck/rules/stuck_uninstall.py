from collections.abc import Iterator
from dataclasses import replace

from functions.core.model.evidence import Evidence
from functions.core.model.findings import Finding, Link
from functions.core.model.objects import Object, shortened
from functions.core.model.operators import (
    Stage,
    Unproved,
)
from functions.core.model.rule import Context, Scan
from functions.core.model.view import TolerantView, View
from functions.core.operators import affected, cluster_messages
from functions.core.operators.allowances import START, has_lasted
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.operator import Operator
from functions.core.operators.recognised import reason_of, with_recognised
from functions.core.operators.rule import operator_rule, with_webhook
from functions.core.resources.cluster import CRD, NAMESPACE, Namespace
from functions.core.resources.csvs import CSV, Csv
from functions.core.resources.services import API_SERVICE, SERVICE, ApiService
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.operator_stuck.causes.uninstalls import (
    REMOVE_FINALIZERS,
    UninstallFacts,
    abandoned_resources,
    behind_webhooks,
    finalizers_of,
    operators_by_crd,
)
from functions.operator_stuck.function import EXPLAIN_OPERATOR

_WARNING = "Do not empty the namespace's own spec.finalizers: that leaves its objects behind."


def _with_its_operators(finding: Finding, view: TolerantView) -> Finding:
    subject = finding.subject
    if subject.kind == CRD:
        return finding
    if subject.kind != CSV:
        namespace = finding.links[0].ref.name
        return finding.affecting(each.ref for each in view.list(SUBSCRIPTION, namespace))
    subscriptions = [each.ref for each in affected.operators_with(subject.ref, view)]
    return finding.affecting(subscriptions or [subject.ref])


def _of_namespace(namespace: Namespace, view: View, context: Context) -> Iterator[Finding]:
    if has_lasted(START, context.now, namespace.deletion_time):
        tolerant = TolerantView(view)
        yield from (with_webhook(each, tolerant) for each in _namespace(namespace, tolerant))


def _of_csv(csv: Csv, view: View, context: Context) -> Iterator[Finding]:
    if has_lasted(START, context.now, csv.deletion_time) and csv.finalizers:
        yield _csv(csv)


def _of_crd(crd: Object, view: View, context: Context) -> Iterator[Finding]:
    return abandoned_resources(crd, TolerantView(view), context.now)


@operator_rule(
    EXPLAIN_OPERATOR,
    Stage.OLM,
    gets=(API_SERVICE, SERVICE),
    reads=(Evidence.CUSTOM_RESOURCES,),
    completes=_with_its_operators,
    also={
        Scan(NAMESPACE, is_optional=True): _of_namespace,
        Scan(CSV, is_optional=True): _of_csv,
        Scan(CRD, is_optional=True, is_metadata_only=True): _of_crd,
    },
)
def stuck_uninstall(operator: Operator, context: Context) -> Iterator[Unproved]:
    parts = [operator.root, operator.csv if isinstance(operator, OlmV0) else None]
    if going := next((each for each in parts if each and each.is_being_deleted), None):
        held = f", and waits for {', '.join(going.finalizers)}" if going.finalizers else ""
        why = f"{going.name} is being deleted{held}"
        yield operator.for_a_while(why, START, going.deletion_time)


def _csv(csv: Object) -> Finding:
    return Finding(
        csv,
        problem="This CSV was deleted, but is stuck terminating.",
        evidence=f"it waits for the finalizer {', '.join(csv.finalizers)}",
        remedy="Check that olm-operator runs, and read in its logs what it cannot delete; it then "
        "continues by itself. Removing the finalizer leaves the operator's cluster roles and "
        "webhook configurations behind.",
        code="csv-finalizer",
        facts=UninstallFacts(tuple(csv.finalizers)),
    )


def _namespace(namespace: Namespace, view: TolerantView) -> Iterator[Finding]:
    said = {each.type: each.message for each in namespace.conditions if each.status == "True"}
    held = said.get("NamespaceFinalizersRemaining", "")
    finalizers = finalizers_of(namespace)
    csvs = [each for each in view.list(CSV, namespace.name) if each.finalizers] if held else []
    if csvs and finalizers and set(finalizers) <= set(csvs[0].finalizers):
        finding = _csv(csvs[0])
        yield replace(finding, chain=(Link(namespace.ref, "Terminating"), *finding.links))
    elif finalizers:
        kinds = cluster_messages.remaining_resources(said.get("NamespaceContentRemaining", ""))
        yield behind_webhooks(_held_by_finalizers(namespace, finalizers, kinds, view), kinds, view)
    elif discovery := said.get("NamespaceDeletionDiscoveryFailure"):
        apis = cluster_messages.undiscovered_apis(discovery)
        finding = _on(
            namespace,
            "api-does-not-answer",
            f"an API does not answer: {', '.join(each.name for each in apis) or 'see its message'}",
            "Bring back the server behind that APIService, or delete the APIService if its "
            "operator is gone. The namespace then finishes terminating by itself.",
            discovery,
        )
        links = (Link(ref, "does not answer") for ref in apis)
        finding = replace(finding, chain=(Link(namespace.ref, "Terminating"), *links))
        silent = (each for each in map(view.get, apis) if each and not each.shows("Available"))
        api = next(silent, None)
        yield _on_api(api, finding) if api else finding
    elif content := said.get("NamespaceDeletionContentFailure"):
        yield _on(
            namespace,
            "content-not-deleted",
            with_recognised("some of its objects cannot be deleted", content),
            "Bring back the webhook or API that the message names, or remove what still refers to "
            "it. The namespace then finishes terminating by itself.",
            content,
        )


def _held_by_finalizers(
    namespace: Namespace, finalizers: list[str], kinds: list[str], view: TolerantView
) -> Finding:
    """No object shows who serves a finalizer, so it never says that nobody does."""
    says = f"objects wait for the finalizer {', '.join(finalizers)}; left are {', '.join(kinds)}"
    installed = view.index(operators_by_crd, "")
    if owner := next((installed[each] for each in kinds if each in installed), None):
        code = "finalizer-of-installed-operator"
        says += f"; their operator, {owner.name}, is installed in namespace {owner.namespace}"
        remedy = "Read that operator's logs to see what it cannot clean up. Leave the finalizer."
    else:
        code = "finalizer"
        remedy = (
            "Find the operator that owns the finalizer. If it runs, read its logs. If not, bring "
            f"it back, so that it can clean up. If it is gone for good, {REMOVE_FINALIZERS}"
        )
    return replace(
        _on(namespace, code, says, remedy),
        facts=UninstallFacts(tuple(finalizers), tuple(kinds)),
        commands=tuple(("get", "-n", namespace.name, each) for each in kinds),
    )


def _on_api(api: ApiService, finding: Finding) -> Finding:
    """It holds every namespace that is deleted, so it is one finding for all of them."""
    return replace(
        finding,
        subject=api,
        problem="This APIService does not answer, so no namespace can finish terminating.",
        evidence=f"{api.name}, served by Service {api.service.namespace}/{api.service.name}, is "
        f"not Available: {reason_of(api.condition('Available'))}",
        quote=shortened(api.condition("Available").message),
    )


def _on(namespace: Namespace, code: str, says: str, remedy: str, quote: str = "") -> Finding:
    problem = f"Namespace {namespace.name} is stuck Terminating."
    return Finding(
        namespace,
        problem,
        says,
        f"{remedy} {_WARNING}",
        code,
        UninstallFacts(),
        quote=shortened(quote),
    )
