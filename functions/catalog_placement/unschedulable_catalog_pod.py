import re
from collections.abc import Iterator

from functions.catalog_placement.cures import cure_for_architecture, cure_for_scheduling
from functions.core.findings import Finding, Grace, cause
from functions.core.model import Fields, Object
from functions.core.pods import CATALOG_PODS, catalog_of, is_terminal
from functions.core.rule import Context, rule
from functions.core.view import View

# A binary that cannot run, or an image that Docker, containerd or CRI-O cannot pull for this CPU.
_WRONG_ARCHITECTURE = re.compile(
    "exec format error|no matching manifest for|no match for platform"
    "|no image found in (manifest list|image index) for architecture",
    re.IGNORECASE,
)


@rule(CATALOG_PODS)
def unschedulable_catalog_pod(pod: Object, view: View, context: Context) -> Iterator[Finding]:
    # Only reports: OLM would make the same pod again, so only another placement helps.
    catalog = catalog_of(pod)
    if not catalog or is_terminal(pod) or pod.is_being_deleted:
        return
    scheduled = pod.condition("PodScheduled")
    if scheduled.text("reason") == "Unschedulable" and not pod.text("spec", "nodeName"):
        problem, grace = "fits on no node", Grace.BEFORE_REPORT
        evidence, remedy = f"the pod is {cause(scheduled)}", cure_for_scheduling(pod, view)
    elif failure := _architecture_failure(pod):
        problem, grace = "is on a CPU architecture that its image lacks", Grace.NONE
        evidence = f"on node {pod.text('spec', 'nodeName')}, {failure}"
        remedy = cure_for_architecture(pod, view)
    else:
        return
    yield Finding(
        pod,
        problem=f"The pod of catalog {catalog.name} {problem}, so it cannot serve.",
        evidence=evidence,
        remedy=remedy,
        grace=grace,
        target=catalog,
        guards=(catalog,),
    )


def _architecture_failure(pod: Object) -> str:
    containers = pod.each("status", "initContainerStatuses") + pod.each(
        "status", "containerStatuses"
    )
    for container in containers:
        if container.at("ready"):
            continue
        for path in (("state", "waiting"), ("state", "terminated"), ("lastState", "terminated")):
            state = Fields(container.mapping(*path))
            if found := _WRONG_ARCHITECTURE.search(state.text("message")):
                # The rest of the message is the container's log, which is not for ours.
                return f"container {container.text('name')} fails with: {found[0]}"
    return ""
