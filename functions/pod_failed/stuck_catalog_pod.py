from collections.abc import Iterator

from functions.core.findings import Delete, Finding, Grace
from functions.core.kinds import NODE
from functions.core.model import Object
from functions.core.pods import CATALOG_PODS, catalog_of, describe_unready, node_of
from functions.core.rule import Context, rule
from functions.core.view import View
from functions.pod_failed.catalog_pods import NO_CATALOG, is_overdue, unless_held_by_finalizers


@rule(CATALOG_PODS)
def stuck_catalog_pod(pod: Object, view: View, context: Context) -> Iterator[Finding]:
    # Safe because someone has deleted the pod already, and two copies of a catalog do no harm.
    catalog, node_ref = catalog_of(pod), node_of(pod)
    if not catalog or not node_ref or not is_overdue(pod, context):
        return
    node = view.get(node_ref)
    if node and node.shows("Ready"):
        return
    lost = describe_unready(node) if node else f"node {node_ref.name} is gone"
    yield unless_held_by_finalizers(
        Finding(
            pod,
            problem=f"The pod of catalog {catalog.name} is stuck terminating, {NO_CATALOG}.",
            evidence=f"it was due to go at {pod.text('metadata', 'deletionTimestamp')}, and {lost}",
            remedy="Delete the pod with grace period 0; OLM makes the next.",
            actions=(Delete(pod, force=True),),
            grace=Grace.BEFORE_REPORT,
            state=lost,
            target=catalog,
            guards=(catalog,),
            absent=() if node else ((NODE, ""),),
        )
    )
