"""OperatorGroups."""

from collections.abc import Sequence

from functions.core.model.face import mapping, moment, part, text, texts
from functions.core.model.objects import Kind
from functions.core.resources.releases import Released
from functions.core.resources.selectors import Selector

UNPACK_TIMEOUT = "operatorframework.io/bundle-unpack-timeout"
UNPACK_RETRY_INTERVAL = "operatorframework.io/bundle-unpack-min-retry-interval"
EXCLUDES_GLOBAL_CATALOGS = "olm.operatorframework.io/exclude-global-namespace-resolution"


class OperatorGroup(Released):
    provided = text("metadata.annotations", "olm.providedAPIs")
    unpack_timeout = text("metadata.annotations", UNPACK_TIMEOUT)
    unpack_retry_interval = text("metadata.annotations", UNPACK_RETRY_INTERVAL)
    global_catalogs_excluded = text("metadata.annotations", EXCLUDES_GLOBAL_CATALOGS)
    service_account = text("spec.serviceAccountName")
    selector = part("spec.selector", Selector)
    written_selector = mapping("spec.selector")
    listed_targets = texts("spec.targetNamespaces")
    targets = texts("status.namespaces")  # all namespaces read [""]
    updated = moment("status.lastUpdated")

    @property
    def provided_apis(self) -> set[str]:
        """Each as Kind.version.group."""
        return set(filter(None, self.provided.split(",")))

    @property
    def install_modes(self) -> list[str]:
        """Those that a CSV must support to run under it."""
        return modes_for(self.targets or self.listed_targets, self.namespace)

    def overlaps(self, other: "OperatorGroup") -> bool:
        mine, theirs = {self.namespace, *self.targets}, {other.namespace, *other.targets}
        return "" in mine | theirs or bool(mine & theirs)

    def describe(self) -> str:
        return (
            f"targets {', '.join(each or 'all namespaces' for each in self.targets) or 'nothing'}"
        )


def modes_for(targets: Sequence[str], namespace: str) -> list[str]:
    """The install modes that a group in that namespace takes. No targets mean all."""
    if len(targets) > 1:
        return ["MultiNamespace", *(["OwnNamespace"] if namespace in targets else [])]
    modes = {"": "AllNamespaces", namespace: "OwnNamespace"}
    return [modes.get("".join(targets), "SingleNamespace")]


OPERATOR_GROUP = Kind(
    "operators.coreos.com/v1", "OperatorGroup", "operatorgroups", OperatorGroup, short_names=("og",)
)
