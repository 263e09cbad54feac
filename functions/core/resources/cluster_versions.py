"""OpenShift's ClusterVersion."""

from functions.core.model.face import flag, text
from functions.core.model.objects import Condition, Kind, Listing, Object


class ClusterVersion(Object):
    requested = text("spec.desiredUpdate.version")
    requested_image = text("spec.desiredUpdate.image")
    is_forced = flag("spec.desiredUpdate.force")
    accepted = text("status.desired.version")
    accepted_image = text("status.desired.image")

    @property
    def has_unaccepted_request(self) -> bool:
        """A request stays in the spec after the upgrade that it asked for."""
        if self.requested:
            return self.requested != self.accepted
        return self.requested_image not in ("", self.accepted_image)

    @property
    def refusals(self) -> list[Condition]:
        """Where it says why a release was not accepted. Before 4.11 that is in Failing."""
        shown = (("ReleaseAccepted", "False"), ("Failing", "True"))
        return [each for each in self.conditions if (each.type, each.status) in shown]


CLUSTER_VERSION = Kind(
    "config.openshift.io/v1",
    "ClusterVersion",
    "clusterversions",
    ClusterVersion,
    namespaced=False,
    listing=Listing.ON_DEMAND,
)
THE_CLUSTER_VERSION = CLUSTER_VERSION.ref("", "version")
