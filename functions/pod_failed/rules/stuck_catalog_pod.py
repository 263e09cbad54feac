from collections.abc import Iterator

from functions.core.model.actions import Delete, Right
from functions.core.model.face import timestamp
from functions.core.model.findings import Finding, Grace, Repair
from functions.core.model.operators import Stage
from functions.core.model.rule import Context, rule
from functions.core.model.settings import Mode
from functions.core.model.view import View
from functions.core.operators import affected
from functions.core.operators.recoveries import CATALOG_SERVES
from functions.core.resources.catalogs import (
    CATALOG_PODS,
    CATALOG_SOURCE,
    catalog_of,
)
from functions.core.resources.cluster import NODE
from functions.core.resources.pods import POD, Pod
from functions.pod_failed.catalog_pods import NO_CATALOG, unless_held_by_finalizers
from functions.pod_failed.function import REPLACE_CATALOG_POD


@rule(
    REPLACE_CATALOG_POD,
    CATALOG_PODS,
    stage=Stage.CATALOG,
    default=Mode.REPAIR,
    gets=(NODE, CATALOG_SOURCE),
    writes=(Right("delete", POD),),
    recovery=CATALOG_SERVES,
    explains=("dead-catalog-pod",),
    lists=(*affected.CATALOG_LISTS,),
    completes=affected.through_catalog,
)
def stuck_catalog_pod(pod: Pod, view: View, context: Context) -> Iterator[Finding]:
    # Safe because someone has deleted the pod already, and two copies of a catalog do no harm.
    due = pod.deletion_time
    if not due or due > context.now or not pod.node or not (catalog := catalog_of(pod)):
        return
    node = view.get(pod.node)
    if node and node.is_ready:
        return
    lost = node.describe_unready() if node else f"node {pod.node_name} is gone"
    finding = Finding(
        pod,
        code="node-lost",
        problem=f"The pod of catalog {catalog.name} is stuck terminating, {NO_CATALOG}.",
        evidence=f"it should have been gone at {timestamp(due)}, and {lost}",
        remedy="Delete the pod with grace period 0; OLM creates a new one.",
        repair=Repair((Delete(pod, force=True),)),
        grace=Grace.BEFORE_REPORT,
        fingerprint=lost,
        target=catalog,
        guarded_by=(catalog,),
        assumes_missing=() if node else ((NODE, ""),),
    )
    yield unless_held_by_finalizers(pod, finding)
