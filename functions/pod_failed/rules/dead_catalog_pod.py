from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from functions.core.model.actions import Delete, Right
from functions.core.model.findings import Finding, Grace, Link, Repair
from functions.core.model.objects import shortened
from functions.core.model.operators import Stage
from functions.core.model.rule import Context, rule
from functions.core.model.settings import Mode
from functions.core.model.view import TolerantView, View
from functions.core.operators import affected
from functions.core.operators.pods.ends import with_told_end
from functions.core.operators.recoveries import CATALOG_SERVES
from functions.core.resources.catalogs import (
    CATALOG_PODS,
    CATALOG_SOURCE,
    catalog_of,
)
from functions.core.resources.cluster import NODE
from functions.core.resources.pods import POD, Pod
from functions.core.resources.records import EVENT
from functions.pod_failed.catalog_pods import NO_CATALOG, unless_held_by_finalizers
from functions.pod_failed.function import REPLACE_CATALOG_POD

# A node under pressure rejects pods a moment before its taint keeps the scheduler away.
_TIME_TO_TAINT = timedelta(seconds=10)


def _completed(finding: Finding, view: TolerantView) -> Finding:
    pod = finding.subject
    if isinstance(pod, Pod) and pod.phase == "Succeeded":  # a Failed one keeps its reason
        finding = with_told_end(finding, pod.ref, view)
    return affected.through_catalog(finding, view)


@rule(
    REPLACE_CATALOG_POD,
    CATALOG_PODS,
    stage=Stage.CATALOG,
    default=Mode.REPAIR,
    gets=(CATALOG_SOURCE, NODE),
    writes=(Right("delete", POD),),
    recovery=CATALOG_SERVES,
    lists=(EVENT, *affected.CATALOG_LISTS),
    completes=_completed,
    traces=affected.through_catalog,
)
def dead_catalog_pod(pod: Pod, view: View, context: Context) -> Iterator[Finding]:
    # Safe because a terminal pod never runs again, and a catalog pod keeps no data.
    if not pod.is_terminal or not (catalog := catalog_of(pod)):
        return
    if pod.is_being_deleted and not pod.is_slow_to_go(context.now):
        return
    finding = Finding(
        pod,
        code="pod-rejected" if pod.was_rejected else "pod-ended",
        problem=f"The pod of catalog {catalog.name} is dead but still there, {NO_CATALOG}.",
        evidence=f"the pod is {pod.describe_end()}",
        quote=shortened(pod.end.message),
        remedy="Delete the pod; OLM creates a new one.",
        repair=Repair(
            (Delete(pod, force=pod.is_being_deleted),), not_before=_taint_time(pod, context)
        ),
        grace=Grace.BEFORE_REPORT if pod.is_being_deleted else Grace.NONE,
        target=catalog,
        guarded_by=(catalog,),
    )
    node = view.get(pod.node) if pod.was_rejected and pod.node else None
    if node and node.is_under_pressure:
        # Its catalog may be the cause: with a blanket toleration, the next pod goes there too.
        link = Link(catalog, f"its pod was sent to node {node.name}, which is under pressure")
        finding = replace(finding, chain=(link, *finding.links))
    yield unless_held_by_finalizers(pod, finding)


def _taint_time(pod: Pod, context: Context) -> datetime | None:
    """When a new pod would no longer be sent back to the node that rejected this one."""
    # A creation time far in the future comes from a wrong clock, and is not waited for.
    if pod.was_rejected and pod.created and abs(context.now - pod.created) < _TIME_TO_TAINT:
        return pod.created + _TIME_TO_TAINT
    return None
