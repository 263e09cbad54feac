"""Nodes, and the other cluster-scoped kinds of Kubernetes itself."""

from collections.abc import Mapping
from typing import Any

from functions.core.model.evidence import Served
from functions.core.model.face import Face, Field, Kept, exists, flag, part, parts, text, timestamp
from functions.core.model.fields import of_type
from functions.core.model.objects import Kind, Listing, Object
from functions.core.resources.custom import CustomKind
from functions.core.resources.edits import Edited
from functions.core.resources.services import Client


class Taint(Face):
    key = text("key")
    value = text("value")
    effect = text("effect")


class Node(Object):
    taints = parts("spec.taints", Taint)
    is_cordoned = flag("spec.unschedulable")

    @property
    def is_ready(self) -> bool:
        return self.shows("Ready")

    @property
    def is_under_pressure(self) -> bool:
        return any(map(self.shows, ("DiskPressure", "MemoryPressure", "PIDPressure")))

    def describe_unready(self) -> str:
        since = self.condition("Ready").since
        return f"node {self.name} is not Ready{f' since {timestamp(since)}' if since else ''}"


class Namespace(Object):
    phase = text("status.phase")

    @property
    def is_terminating(self) -> bool:
        return self.is_being_deleted or self.phase == "Terminating"


def _schema_down_to(*path: str) -> Kept:
    if not path:
        return Kept(is_whole=True)
    keys = ("type", "additionalProperties", "x-kubernetes-preserve-unknown-fields")
    properties = Kept({path[0]: _schema_down_to(*path[1:])})
    return Kept({key: Kept(is_whole=True) for key in keys} | {"properties": properties})


class CrdVersion(Face):
    name = text("name")
    is_served = flag("served")
    is_stored = flag("storage")
    has_status_subresource = exists("subresources.status")
    # Schemas are large, and only a CatalogSource's spec.grpcPodConfig matters.
    placement_schema: Field[Mapping[str, Any]] = Field(
        "schema.openAPIV3Schema",
        lambda value: of_type(dict, value),
        _schema_down_to("spec", "grpcPodConfig"),
    )


class CrdWrite(Face):
    set_a_webhook = exists("fieldsV1.f:spec.f:conversion.f:webhook")


class Crd(Edited):
    group = text("spec.group")
    kind_name = text("spec.names.kind")
    plural = text("spec.names.plural")
    scope = text("spec.scope")
    versions = parts("spec.versions", CrdVersion)
    conversion = part("spec.conversion.webhook.clientConfig", Client)
    is_conversion_whole = flag("spec.conversion.webhook.conversionReviewVersions")
    _writes = parts("metadata.managedFields", CrdWrite)

    @property
    def may_have_a_webhook(self) -> bool:
        """Its metadata alone shows this, which spares a read of its schemas."""
        return bool(self.conversion) or any(each.set_a_webhook for each in self._writes)

    @property
    def served_version(self) -> CrdVersion:
        """The stored one if it can, since reading that seldom needs a conversion webhook."""
        served = (each for each in self.versions if each.is_served)
        return max(served, key=lambda each: each.is_stored, default=CrdVersion({}))

    @property
    def custom_kind(self) -> CustomKind | None:
        """None if it serves nothing."""
        version = self.served_version
        names = self.group, version.name, self.plural, self.kind_name
        is_namespaced = self.scope != "Cluster"
        return CustomKind.of(Served(*names, is_namespaced, version.has_status_subresource))


NODE = Kind("v1", "Node", "nodes", Node, namespaced=False, short_names=("no",))
NAMESPACE = Kind("v1", "Namespace", "namespaces", Namespace, namespaced=False, short_names=("ns",))
PRIORITY_CLASS = Kind(
    "scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", Object, namespaced=False
)
CRD = Kind(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "customresourcedefinitions",
    Crd,
    namespaced=False,
    short_names=("crd",),
    listing=Listing.ON_DEMAND,
)
