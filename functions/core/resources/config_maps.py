"""ConfigMaps, and which of them are leader-for-life locks."""

from functions.core.model.face import Field, flag, has_content
from functions.core.model.fields import parse_json
from functions.core.model.objects import Kind, Listing, Object, Ref
from functions.core.resources.pods import POD, Pod

LOCK_SUFFIX = "-lock"
_LEASE_ANNOTATION = "control-plane.alpha.kubernetes.io/leader"


class ConfigMap(Object):
    """The chart's admission-deletes.yaml has the same test for a lock."""

    has_text = has_content("data")
    has_binary = has_content("binaryData")
    is_immutable = flag("immutable")
    # Where an older controller-runtime keeps what a Lease holds today.
    leader_record = Field("metadata.annotations", parse_json, key=_LEASE_ANNOTATION)

    @property
    def has_data(self) -> bool:
        return self.has_text or self.has_binary

    @property
    def is_named_as_lock(self) -> bool:
        return self.name.endswith(LOCK_SUFFIX)

    @property
    def is_lock(self) -> bool:
        """Whoever owns it. Ask this last: it needs more than a list of metadata has."""
        # The libraries write no label or annotation, but a policy engine may add some to all.
        is_bare = all(key.startswith("opmedic/") for key in [*self.labels, *self.annotations])
        return (is_bare or self.is_named_as_lock) and self.may_be_lock

    @property
    def may_be_lock(self) -> bool:
        """Whatever its name and labels."""
        if _LEASE_ANNOTATION in self.annotations:
            return False
        return not (self.has_data or self.is_immutable)

    @property
    def holder(self) -> Ref[Pod] | None:
        """The pod that is its one owner. zio-k8s marks it as controller; operator-lib does not."""
        return self.owner(POD) if len(self.owners) == 1 else None

    def may_be_lock_of(self, deployment: str) -> bool:
        """A lock is named after its operator, and its holder after the Deployment."""
        if holder := self.holder:
            return holder.name.rsplit("-", 2)[0] == deployment
        return self.is_named_as_lock and deployment.startswith(self.name.removesuffix(LOCK_SUFFIX))


CONFIG_MAP = Kind(
    "v1", "ConfigMap", "configmaps", ConfigMap, short_names=("cm",), listing=Listing.METADATA
)
