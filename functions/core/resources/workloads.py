"""What makes pods."""

import abc
import re
from datetime import datetime

from functions.core.model.face import Face, flag, mapping, number, only, part, parts, text
from functions.core.model.objects import Kind, Listing, Object
from functions.core.model.once import grouped
from functions.core.model.view import View
from functions.core.resources.containers import Container
from functions.core.resources.edits import Edited
from functions.core.resources.options import Program
from functions.core.resources.pods import PLACEMENT_FIELDS, POD, Pod
from functions.core.resources.releases import Released
from functions.core.resources.selectors import Selector, as_query

_LONGEST_POD_PREFIX = 58  # five random characters follow


class TemplateVolume(Face):
    secret = text("secret.secretName")


class Workload(Edited, Released, abc.ABC):
    """What runs an operator's pods."""

    pod_labels = mapping("spec.template.metadata.labels")
    placement = only("spec.template.spec", *PLACEMENT_FIELDS)
    selector = part("spec.selector", Selector)
    wanted = number("spec.replicas")
    observed_generation = number("status.observedGeneration")
    existing = number("status.replicas")
    updated = number("status.updatedReplicas")
    available = number("status.availableReplicas")
    programs = parts("spec.template.spec.containers", Program)
    init_programs = parts("spec.template.spec.initContainers", Program)
    volumes = parts("spec.template.spec.volumes", TemplateVolume)
    uses_host_network = flag("spec.template.spec.hostNetwork")
    _account = text("spec.template.spec.serviceAccountName")
    _account_of_old = text("spec.template.spec.serviceAccount")

    @property
    def account(self) -> str:
        return self._account or self._account_of_old or "default"

    @property
    def is_scaled_to_zero(self) -> bool:
        return self.wanted == 0

    @property
    def is_observed(self) -> bool:
        """Its status is of the spec as it is now."""
        seen = self.observed_generation
        return seen is None or seen >= (self.generation or 0)

    @property
    def is_available(self) -> bool:
        return bool(self.available) and self.condition("Available").status != "False"

    @property
    def is_past_its_deadline(self) -> bool:
        return self.condition("Progressing").reason == "ProgressDeadlineExceeded"

    @property
    def has_old_pods(self) -> bool:
        return (self.updated or 0) < (self.existing or 0)

    @property
    def is_rolling_out(self) -> bool:
        return self.has_old_pods

    @property
    def is_settled(self) -> bool:
        """It runs all that its spec asks for, which may be nothing."""
        is_whole = self.is_available and (self.available or 0) >= (self.wanted or 1)
        return self.is_observed and (
            self.is_scaled_to_zero or (is_whole and not self.is_rolling_out)
        )

    @property
    def unsettled_since(self) -> datetime | None:
        """None if only its pods can tell, as when a finished rollout loses a replica."""
        if not self.is_observed:
            return self.last_write
        if not self.is_available:
            return self.condition("Available").since or self.created
        progress = self.condition("Progressing")
        if self.is_rolling_out or progress.reason not in ("", "NewReplicaSetAvailable"):
            return progress.updated or progress.since or self.created
        return None

    def describe(self) -> str:
        if not self.is_observed:
            return "Kubernetes has not yet acted on its latest change"
        if self.is_scaled_to_zero:
            return "scaled to 0"
        words = f"{self.available or 0} of {self.wanted or 1} available"
        if self.is_available and self.has_old_pods:
            words += ", but of the old version"
        return f"{words}; past its progress deadline" if self.is_past_its_deadline else words

    def pods(self, view: View) -> list[Pod]:
        """The newest first."""
        near = view.matching(POD, self.namespace, as_query(self.selector.labels))
        pods = filter(self.has_made, grouped(near, _workload_of).get(self.name, ()))
        return sorted(pods, key=lambda pod: pod.age_order, reverse=True)

    @abc.abstractmethod
    def has_made(self, pod: Pod) -> bool: ...

    @abc.abstractmethod
    def names_pod(self, name: str) -> bool:
        """Whether a pod of that name would be its own."""

    @abc.abstractmethod
    def pod_maker(self, view: View) -> Object | None:
        """The object whose conditions and Events tell of a pod that was refused."""


def _workload_of(pod: Pod) -> str:
    """A ReplicaSet is named after its Deployment, with a hash."""
    if replica_set := pod.owner(REPLICA_SET):
        return replica_set.name.rpartition("-")[0]
    return owner.name if (owner := pod.owner(STATEFUL_SET)) else ""


class Deployment(Workload):
    is_paused = flag("spec.paused")

    @property
    def is_rolling_out(self) -> bool:
        return self.has_old_pods and not self.is_paused

    def has_made(self, pod: Pod) -> bool:
        is_named = pod.owner(REPLICA_SET) and _workload_of(pod) == self.name
        return bool(is_named) and self.selector.selects(pod.labels)

    def names_pod(self, name: str) -> bool:
        """A long name is cut, into the hash or before it."""
        prefix = name[:-5]
        if len(prefix) == _LONGEST_POD_PREFIX:
            return prefix.startswith(f"{self.name}-"[:_LONGEST_POD_PREFIX]) and (
                "-" not in prefix[len(self.name) + 1 : -1]
            )
        return name.rsplit("-", 2)[0] == self.name and name.count("-") == self.name.count("-") + 2

    def pod_maker(self, view: View) -> Object | None:
        everyone = view.list(REPLICA_SET, self.namespace)
        own = [each for each in everyone if each.owner(DEPLOYMENT) == self.ref]
        return max(own, key=lambda each: each.age_order, default=None)


class StatefulSet(Workload):
    strategy = text("spec.updateStrategy.type")
    partition = number("spec.updateStrategy.rollingUpdate.partition")

    @property
    def is_rolling_out(self) -> bool:
        """Old pods are kept on purpose under OnDelete, and below a partition."""
        outdated = (self.existing or 0) - (self.updated or 0)
        return self.strategy != "OnDelete" and outdated > (self.partition or 0)

    @property
    def unsettled_since(self) -> datetime | None:
        """Its status has no times."""
        if not self.is_observed:
            return self.last_write
        return None if self.existing else self.last_write or self.created

    def has_made(self, pod: Pod) -> bool:
        return pod.owner(STATEFUL_SET) == self.ref

    def names_pod(self, name: str) -> bool:
        return bool(re.fullmatch(rf"{re.escape(self.name)}-\d+", name))

    def pod_maker(self, view: View) -> Object | None:
        return self


class ReplicaSet(Object):
    wanted = number("spec.replicas")


class Job(Object):
    init_containers = parts("spec.template.spec.initContainers", Container)

    @property
    def bundle_image(self) -> str:
        """Of one of OLM's unpack Jobs."""
        return next((each.image for each in self.init_containers if each.name == "pull"), "")

    def pods(self, view: View) -> list[Pod]:
        """The newest first."""
        pods = [pod for pod in view.list(POD, self.namespace) if pod.owner(JOB) == self.ref]
        return sorted(pods, key=lambda pod: pod.age_order, reverse=True)


DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments", Deployment, short_names=("deploy",))
STATEFUL_SET = Kind("apps/v1", "StatefulSet", "statefulsets", StatefulSet, short_names=("sts",))
WORKLOAD_KINDS: tuple[Kind[Workload], ...] = (DEPLOYMENT, STATEFUL_SET)
REPLICA_SET = Kind(
    "apps/v1",
    "ReplicaSet",
    "replicasets",
    ReplicaSet,
    short_names=("rs",),
    listing=Listing.ON_DEMAND,
)
JOB = Kind("batch/v1", "Job", "jobs", Job, listing=Listing.ON_DEMAND)
