"""Pods, and what their status proves."""

import re
from datetime import datetime, timedelta

from functions.core.model.face import Face, exists, flag, moment, number, only, part, parts, text
from functions.core.model.objects import Explained, Kind, Listing, Object, Ref
from functions.core.model.view import View
from functions.core.resources.cluster import NODE, Node
from functions.core.resources.containers import Container

PLACEMENT_FIELDS = ("nodeSelector", "tolerations", "affinity", "priorityClassName")
# A pod that is being deleted turns Succeeded or Failed shortly before it goes, and with a short
# grace period that is after its deletionTimestamp.
_TIME_TO_GO = timedelta(seconds=30)
_REJECTED = re.compile("Pod was rejected|The node had condition")
# The kubelet's own reasons to end a pod.
_KNOWN_END = re.compile(
    r"node was low on resource: [-a-z]+|node had condition: \[[A-Za-z ]+\]|node shutdown"
    r"|ephemeral local storage usage exceeds the total limit of containers \d+[A-Za-z]{0,2}"
    r"|exceeded its local ephemeral storage limit|Predicate [A-Za-z]+ failed"
    r'|Usage of EmptyDir volume "[-a-z0-9]+" exceeds the limit "\d+[A-Za-z]{0,2}"'
)


def why_ended(end: Explained) -> str:
    """Its reason, and the part of its message that is the kubelet's own."""
    known = _KNOWN_END.search(end.message)
    return ": ".join(filter(None, [end.reason, known and known[0]]))


class Termination(Explained):
    exit_code = number("exitCode")
    started = moment("startedAt")
    finished = moment("finishedAt")


class SchedulingGate(Face):
    name = text("name")


class ContainerStatus(Face):
    image = text("image")
    restarts = number("restartCount")
    name = text("name")
    is_ready = flag("ready")
    is_running = exists("state.running")
    running_since = moment("state.running.startedAt")
    waiting = part("state.waiting", Explained)
    terminated = part("state.terminated", Termination)
    exit_code = number("state.terminated.exitCode")
    last_terminated = part("lastState.terminated", Termination)


class Pod(Object):
    deletion_grace_seconds = number("metadata.deletionGracePeriodSeconds")
    node_name = text("spec.nodeName")
    placement = only("spec", *PLACEMENT_FIELDS)
    has_readiness_gates = flag("spec.readinessGates")
    uses_host_network = flag("spec.hostNetwork")
    scheduling_gates = parts("spec.schedulingGates", SchedulingGate)
    memory_limit = text("spec.resources.limits.memory")
    container_specs = parts("spec.containers", Container)
    init_container_specs = parts("spec.initContainers", Container)
    phase = text("status.phase")
    address = text("status.podIP")
    status = part("status", Explained)
    containers = parts("status.containerStatuses", ContainerStatus)
    init_containers = parts("status.initContainerStatuses", ContainerStatus)
    ephemeral_containers = parts("status.ephemeralContainerStatuses", ContainerStatus)

    @property
    def is_terminal(self) -> bool:
        # The phase is not enough: old kubelets set Failed while containers still ran.
        return self.phase in ("Failed", "Succeeded") and not any(
            container.is_running
            for container in self.containers + self.init_containers + self.ephemeral_containers
        )

    @property
    def is_ready(self) -> bool:
        return self.shows("Ready")

    def spec_of(self, container: ContainerStatus) -> Container:
        specs = self.init_container_specs + self.container_specs
        return next((each for each in specs if each.name == container.name), Container({}))

    @property
    def node(self) -> Ref[Node] | None:
        return NODE.ref("", self.node_name) if self.node_name else None

    def unready_node(self, view: View) -> Node | None:
        node = view.get(self.node) if self.node else None
        return node if node and not node.is_ready else None

    def is_slow_to_go(self, now: datetime) -> bool:
        """It was deleted, and a healthy node would have removed it by now."""
        return self.deletion_time is not None and self.deletion_time + _TIME_TO_GO <= now

    @property
    def was_rejected(self) -> bool:
        """Its node refused to run it."""
        return bool(_REJECTED.search(self.status.message))

    @property
    def end(self) -> Explained:
        """Why it ended. A pod that exits with 0 when it is evicted has only the condition."""
        is_silent = not self.status.cause() and self.shows("DisruptionTarget")
        return self.condition("DisruptionTarget") if is_silent else self.status

    def describe_end(self, end: Explained | None = None) -> str:
        """Without free text, which is in `end.message`. An Event may tell what the pod does not."""
        why = why_ended(end or self.end)
        return f"{self.phase}{f' ({why})' if why else ''} with no container running"


POD = Kind("v1", "Pod", "pods", Pod, short_names=("po",), listing=Listing.ON_DEMAND)
