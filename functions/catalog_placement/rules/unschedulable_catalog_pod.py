import re
from collections.abc import Iterator

from functions.catalog_placement.function import PLACE_CATALOG_PODS
from functions.catalog_placement.remedies import remedy_for_architecture, remedy_for_scheduling
from functions.core.model.findings import Finding, Grace
from functions.core.model.objects import shortened
from functions.core.model.operators import Stage
from functions.core.model.rule import Context, rule
from functions.core.model.view import View
from functions.core.operators import affected
from functions.core.resources.catalogs import CATALOG_PODS, CATALOG_SOURCE, catalog_of
from functions.core.resources.cluster import NODE
from functions.core.resources.pods import Pod

# A binary that cannot run, or an image that Docker, containerd or CRI-O cannot pull for this CPU.
_WRONG_ARCHITECTURE = re.compile(
    "exec format error|no matching manifest for|no match for platform"
    "|no image found in (manifest list|image index) for architecture",
    re.IGNORECASE,
)
_NODES_AVAILABLE = re.compile(r"\d+/\d+ nodes are available")


@rule(
    PLACE_CATALOG_PODS,
    CATALOG_PODS,
    stage=Stage.CATALOG,
    gets=(CATALOG_SOURCE,),
    lists=(NODE, *affected.CATALOG_LISTS),
    completes=affected.through_catalog,
)
def unschedulable_catalog_pod(pod: Pod, view: View, context: Context) -> Iterator[Finding]:
    # Only reports: OLM would make the same pod again, so only another placement helps.
    catalog = catalog_of(pod)
    if not catalog or pod.is_terminal or pod.is_being_deleted:
        return
    scheduled = pod.condition("PodScheduled")
    if scheduled.reason == "Unschedulable" and not pod.node_name:
        code, problem, grace = "unschedulable", "fits on no node", Grace.BEFORE_REPORT
        tally = _NODES_AVAILABLE.match(scheduled.message)
        evidence = f"the pod is Unschedulable{f' ({tally[0]})' if tally else ''}"
        quote, remedy = shortened(scheduled.message), remedy_for_scheduling(pod, view)
    elif failure := _architecture_failure(pod):
        code, quote = "wrong-architecture", ""
        problem, grace = "is on a CPU architecture that its image is not built for", Grace.NONE
        evidence = f"on node {pod.node_name}, {failure}"
        remedy = remedy_for_architecture(pod, view)
    else:
        return
    yield Finding(
        pod,
        code=code,
        problem=f"The pod of catalog {catalog.name} {problem}, so it cannot serve.",
        evidence=evidence,
        quote=quote,
        remedy=remedy,
        grace=grace,
        target=catalog,
        guarded_by=(catalog,),
    )


def _architecture_failure(pod: Pod) -> str:
    for container in pod.init_containers + pod.containers:
        if container.is_ready:
            continue
        for state in (container.waiting, container.terminated, container.last_terminated):
            if found := _WRONG_ARCHITECTURE.search(state.message):
                # The rest of the message is the container's log, which is not for ours.
                return f"container {container.name} fails with: {found[0]}"
    return ""
