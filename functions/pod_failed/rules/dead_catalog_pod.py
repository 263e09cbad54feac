from collections.abc import Iterator

from functions.core.model.actions import Delete, Right
from functions.core.model.findings import Finding, Grace, Repair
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
from functions.core.resources.pods import POD, Pod
from functions.pod_failed.catalog_pods import NO_CATALOG, is_overdue, unless_held_by_finalizers
from functions.pod_failed.function import REPLACE_CATALOG_POD


@rule(
    REPLACE_CATALOG_POD,
    CATALOG_PODS,
    default=Mode.REPAIR,
    gets=(CATALOG_SOURCE,),
    writes=(Right("delete", POD),),
    recovery=CATALOG_SERVES,
    explains=("unavailable-catalog",),
    lists=(*affected.CATALOG_LISTS,),
    completes=affected.through_catalog,
)
def dead_catalog_pod(pod: Pod, view: View, context: Context) -> Iterator[Finding]:
    # Safe because a terminal pod never runs again, and a catalog pod keeps no data.
    if not pod.is_terminal or not (catalog := catalog_of(pod)):
        return
    if pod.is_being_deleted and not is_overdue(pod, context):
        return
    finding = Finding(
        pod,
        problem=f"The pod of catalog {catalog.name} is dead but still there, {NO_CATALOG}.",
        evidence=f"the pod is {pod.describe_end()}",
        remedy="Delete the pod; OLM makes the next.",
        repair=Repair((Delete(pod, force=pod.is_being_deleted),)),
        grace=Grace.BEFORE_REPORT if pod.is_being_deleted else Grace.NONE,
        target=catalog,
        guarded_by=(catalog,),
    )
    yield unless_held_by_finalizers(pod, finding)
