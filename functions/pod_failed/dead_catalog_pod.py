from collections.abc import Iterator

from functions.core.findings import Delete, Finding, Grace
from functions.core.model import Object
from functions.core.pods import CATALOG_PODS, catalog_of, describe_end, is_terminal
from functions.core.rule import Context, rule
from functions.core.view import View
from functions.pod_failed.catalog_pods import NO_CATALOG, is_overdue, unless_held_by_finalizers
from functions.pod_failed.stuck_catalog_pod import stuck_catalog_pod


@rule(CATALOG_PODS, yields_to=(stuck_catalog_pod,))
def dead_catalog_pod(pod: Object, view: View, context: Context) -> Iterator[Finding]:
    # Safe because a terminal pod never runs again, and a catalog pod keeps no data.
    catalog = catalog_of(pod)
    if not catalog or not is_terminal(pod):
        return
    if pod.is_being_deleted and not is_overdue(pod, context):
        return
    yield unless_held_by_finalizers(
        Finding(
            pod,
            problem=f"The pod of catalog {catalog.name} is dead but still there, {NO_CATALOG}.",
            evidence=f"the pod is {describe_end(pod)}",
            remedy="Delete the pod; OLM makes the next.",
            actions=(Delete(pod, force=pod.is_being_deleted),),
            grace=Grace.BEFORE_REPORT if pod.is_being_deleted else Grace.NONE,
            target=catalog,
            guards=(catalog,),
        )
    )
