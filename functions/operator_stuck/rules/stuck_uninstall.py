from collections.abc import Iterator
from dataclasses import replace

from functions.core.model.findings import Finding, Link
from functions.core.model.objects import Object, shortened
from functions.core.model.rule import Context, Scan, rule
from functions.core.model.view import TolerantView, View
from functions.core.operators import affected, cluster_messages
from functions.core.operators.allowances import START, has_lasted
from functions.core.resources.cluster import NAMESPACE, Namespace
from functions.core.resources.csvs import CSV
from functions.core.resources.services import API_SERVICE, WEBHOOK_KINDS, ApiService
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.operator_stuck.checks import with_webhook
from functions.operator_stuck.function import EXPLAIN_OPERATOR

_BUILT_IN_FINALIZERS = ("kubernetes.io/", "batch.kubernetes.io/", "foregroundDeletion", "orphan")
_WARNING = "Do not empty the namespace's own spec.finalizers: that leaves its objects behind."


def _with_its_operators(finding: Finding, view: TolerantView) -> Finding:
    subject = finding.subject
    if subject.kind != CSV:
        namespace = finding.links[0].ref.name
        return finding.affecting(each.ref for each in view.list(SUBSCRIPTION, namespace))
    subscriptions = [each.ref for each in affected.operators_with(subject.ref, view)]
    return finding.affecting(subscriptions or [subject.ref])


@rule(
    EXPLAIN_OPERATOR,
    *(Scan(NAMESPACE, is_optional=True), Scan(CSV, is_optional=True)),
    gets=(API_SERVICE,),
    lists=(SUBSCRIPTION, CSV, *WEBHOOK_KINDS),
    explains=("unexplained-operator",),
    completes=_with_its_operators,
)
def stuck_uninstall(obj: Object, view: View, context: Context) -> Iterator[Finding]:
    if not has_lasted(START, context.now, obj.deletion_time):
        return
    if isinstance(obj, Namespace):
        tolerant = TolerantView(view)
        yield from (with_webhook(each, tolerant) for each in _namespace(obj, tolerant))
    elif obj.finalizers:
        yield _csv(obj)


def _csv(csv: Object) -> Finding:
    return Finding(
        csv,
        problem="This CSV was deleted, but does not go.",
        evidence=f"it waits for the finalizer {', '.join(csv.finalizers)}",
        remedy="Check that olm-operator runs, and read in its logs what it cannot delete; it then "
        "goes on by itself. Removing the finalizer leaves the operator's cluster roles and webhook "
        "configurations behind.",
    )


def _namespace(namespace: Namespace, view: TolerantView) -> Iterator[Finding]:
    said = {each.type: each.message for each in namespace.conditions if each.status == "True"}
    held = said.get("NamespaceFinalizersRemaining", "")
    finalizers = cluster_messages.remaining_finalizers(held)
    finalizers = [each for each in finalizers if not each.startswith(_BUILT_IN_FINALIZERS)]
    csvs = [each for each in view.list(CSV, namespace.name) if each.finalizers] if held else []
    if csvs and finalizers and set(finalizers) <= set(csvs[0].finalizers):
        finding = _csv(csvs[0])
        yield replace(finding, chain=(Link(namespace.ref, "Terminating"), *finding.links))
    elif finalizers:
        kinds = cluster_messages.remaining_resources(said.get("NamespaceContentRemaining", ""))
        finding = _on(
            namespace,
            f"nobody serves the finalizer {', '.join(finalizers)}; left are {', '.join(kinds)}",
            "Bring back the operator that owns the finalizer, so that it can clean up. If it is "
            "gone for good, remove the finalizer from those objects; what it would have cleaned "
            "up, such as cloud resources, then stays. Next time delete them before the operator.",
        )
        yield replace(finding, commands=tuple(("get", "-n", namespace.name, k) for k in kinds))
    elif discovery := said.get("NamespaceDeletionDiscoveryFailure"):
        finding = _on(
            namespace,
            f"an API does not answer: {shortened(discovery)}",
            "Bring back the server behind that APIService, or delete the APIService if its "
            "operator is gone. The namespace then goes by itself.",
        )
        apis = cluster_messages.undiscovered_apis(discovery)
        links = (Link(ref, "does not answer") for ref in apis)
        finding = replace(finding, chain=(Link(namespace.ref, "Terminating"), *links))
        silent = (each for each in map(view.get, apis) if each and not each.shows("Available"))
        api = next(silent, None)
        yield _on_api(api, finding) if api else finding
    elif content := said.get("NamespaceDeletionContentFailure"):
        yield _on(
            namespace,
            shortened(content),
            "Bring back the webhook or API that the message names, or remove what still refers to "
            "it. The namespace then goes by itself.",
        )


def _on_api(api: ApiService, finding: Finding) -> Finding:
    """It holds every namespace that is deleted, so it is one finding for all of them."""
    return replace(
        finding,
        subject=api,
        problem="This APIService does not answer, so no namespace can finish terminating.",
        evidence=f"{api.name}, served by Service {api.service.namespace}/{api.service.name}, is "
        f"not Available: {api.condition('Available').cause()}",
    )


def _on(namespace: Namespace, says: str, remedy: str) -> Finding:
    problem = f"Namespace {namespace.name} is stuck Terminating."
    return Finding(namespace, problem, says, f"{remedy} {_WARNING}")
