"""CatalogSources and their pods."""

from functions.core.model.face import Field, mapping, moment, part, text, texts
from functions.core.model.fields import each_of, parse_json
from functions.core.model.objects import Explained, Kind, Object, Ref
from functions.core.model.once import grouped
from functions.core.model.rule import Scan
from functions.core.model.view import View
from functions.core.resources.pods import POD, Pod

OLM = "operators.coreos.com/v1alpha1"
# The key alone: a polling source's update pod has an empty value.
CATALOG_LABEL = "olm.catalogSource"
CATALOG_PODS = Scan(POD, CATALOG_LABEL)
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

_MARKETPLACE_CATALOGS = (
    "certified-operators",
    "community-operators",
    "redhat-marketplace",
    "redhat-operators",
)


class CatalogSource(Object):
    # These two tell whose placement it is.
    managed_fields = Field("metadata.managedFields", each_of)
    last_applied = Field("metadata.annotations", parse_json, key=LAST_APPLIED)
    architectures = text("metadata.annotations", "opmedic/architectures")
    manager = text("metadata.annotations", "operatorframework.io/managed-by")
    # OLM gives the pod this class, whatever spec.grpcPodConfig says.
    annotated_priority_class = text("metadata.annotations", "operatorframework.io/priorityclass")
    source_type = text("spec.sourceType")
    image = text("spec.image")
    pod_config = mapping("spec.grpcPodConfig")
    address = text("spec.address")
    secrets = texts("spec.secrets")  # only their names
    update_strategy = mapping("spec.updateStrategy")
    config_map = text("spec.configMap")
    status = part("status", Explained)
    service_name = text("status.registryService.serviceName")
    connection_changed = moment("status.connectionState.lastConnect")

    @property
    def is_connected(self) -> bool:
        return self.connection_state in ("READY", "IDLE")

    def describe(self) -> str:
        return self.connection_state or self.status.reason or "no status"

    connection_state = text("status.connectionState.lastObservedState")

    @property
    def serves_a_config_map(self) -> bool:
        return self.source_type in ("configmap", "internal")

    @property
    def runs_a_pod(self) -> bool:
        """An address has no pod. OLM ignores an address beside an image."""
        return (self.serves_a_config_map or bool(self.image)) and not self.is_being_deleted

    @property
    def is_openshift_default(self) -> bool:
        """The marketplace operator marks its catalogs, but finds them by name without the mark."""
        return self.manager == "marketplace-operator" or (
            self.namespace == "openshift-marketplace" and self.name in _MARKETPLACE_CATALOGS
        )


CATALOG_SOURCE = Kind(
    OLM, "CatalogSource", "catalogsources", CatalogSource, short_names=("catsrc",)
)


def catalog_of(pod: Pod) -> Ref[CatalogSource] | None:
    """The CatalogSource, if this is a catalog pod."""
    return pod.owner(CATALOG_SOURCE) if CATALOG_LABEL in pod.labels else None


def pods_of(catalog: Ref[CatalogSource], view: View) -> list[Pod]:
    pods = view.list(POD, catalog.namespace, CATALOG_LABEL)
    return list(grouped(pods, catalog_of).get(catalog, ()))
