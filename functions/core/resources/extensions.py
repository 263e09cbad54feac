"""OLM v1: ClusterExtensions and ClusterCatalogs."""

from datetime import datetime

from functions.core.model.face import moment, part, text
from functions.core.model.objects import Condition, Kind
from functions.core.resources.edits import Edited
from functions.core.resources.selectors import Selector

OLM_V1 = "olm.operatorframework.io/v1"
EXTENSION_LABEL = "olm.operatorframework.io/owner-name"


class Reconciled(Edited):
    @property
    def progress(self) -> Condition:
        return self.condition("Progressing")

    @property
    def is_failing(self) -> bool:
        return self.progress.reason not in ("", "Succeeded", "RollingOut") and not self.is_unseen

    @property
    def is_terminal(self) -> bool:
        """Its controller tries no more until the spec changes."""
        return self.is_failing and self.progress.status == "False"

    @property
    def is_unseen(self) -> bool:
        """Its controller has not yet looked at the spec as it is now."""
        seen = [each.observed_generation for each in self.conditions if each.observed_generation]
        return not self.conditions or (bool(seen) and max(seen) < (self.generation or 0))

    @property
    def edited(self) -> datetime | None:
        """None if the input does not tell."""
        return self.last_write or (None if self.conditions else self.created)


class Extension(Reconciled):
    install_namespace = text("spec.namespace")
    service_account = text("spec.serviceAccount.name")  # OLM ignores it from 1.11
    package = text("spec.source.catalog.packageName")
    wanted_version = text("spec.source.catalog.version")  # or a range
    catalog_selector = part("spec.source.catalog.selector", Selector)
    version = text("status.install.bundle.version")

    def describe(self) -> str:
        installed = f"{self.version} is installed" if self.version else "not installed"
        return f"{installed}; {self.progress.reason}" if self.is_failing else installed


class ClusterCatalog(Reconciled):
    image = text("spec.source.image.ref")
    availability = text("spec.availabilityMode")
    last_unpacked = moment("status.lastUnpacked")

    @property
    def is_switched_off(self) -> bool:
        return self.availability == "Unavailable"


EXTENSION = Kind(OLM_V1, "ClusterExtension", "clusterextensions", Extension, namespaced=False)
CLUSTER_CATALOG = Kind(
    OLM_V1, "ClusterCatalog", "clustercatalogs", ClusterCatalog, namespaced=False
)
