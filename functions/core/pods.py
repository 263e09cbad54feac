"""What several rules need to know about pods and their nodes."""

from functions.core.findings import cause
from functions.core.kinds import CATALOG_SOURCE, NODE, POD
from functions.core.model import Fields, Object, Ref
from functions.core.rule import Scan

# The key alone: a polling source's update pod has an empty value.
CATALOG_LABEL = "olm.catalogSource"
CATALOG_PODS = Scan(POD, CATALOG_LABEL)

_CONTAINER_STATUSES = ("containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses")


def is_terminal(pod: Object) -> bool:
    # The phase is not enough: old kubelets set Failed while containers still ran.
    return pod.phase in ("Failed", "Succeeded") and not any(
        container.at("state", "running") is not None
        for statuses in _CONTAINER_STATUSES
        for container in pod.each("status", statuses)
    )


def describe_end(pod: Object) -> str:
    why = cause(Fields(pod.mapping("status")))
    return f"{pod.phase}{f' ({why})' if why else ''} with no container running"


def catalog_of(pod: Object) -> Ref | None:
    """The CatalogSource, if this is a catalog pod."""
    return pod.owner(CATALOG_SOURCE) if CATALOG_LABEL in pod.labels else None


def node_of(pod: Object) -> Ref | None:
    name = pod.text("spec", "nodeName")
    return Ref(NODE, "", name) if name else None


def describe_unready(node: Object) -> str:
    ready = node.condition("Ready")
    since = ready.text("lastTransitionTime")
    return f"node {node.name} is not Ready{f' since {since}' if since else ''}"
