"""ClusterServiceVersions."""

from datetime import datetime
from itertools import pairwise, takewhile

from functions.core.model.face import Face, Field, flag, moment, part, parts, text
from functions.core.model.fields import parse_json
from functions.core.model.objects import Condition, Explained, Kind, Listing, Object, Ref, shortened
from functions.core.resources.catalogs import OLM

OWNER_LABEL = "olm.owner"
COPY_LABEL = "olm.copiedFrom"
_PROPERTIES = "operatorframework.io/properties"


def _package_in(properties: object) -> str:
    packages = (
        p for p in parse_json(properties).each("properties") if p.at("type") == "olm.package"
    )
    return next((each.text("value", "packageName") for each in packages), "")


def _limits_openshift(properties: object) -> bool:
    return "olm.maxOpenShiftVersion" in str(properties)


class Named(Face):
    name = text("name")


class CsvContainer(Named):
    image = text("image")


class CsvDeployment(Named):
    containers = parts("spec.template.spec.containers", CsvContainer)
    init_containers = parts("spec.template.spec.initContainers", CsvContainer)


class OwnedApi(Named):
    kind = text("kind")
    version = text("version")
    group = text("group")  # a CRD's is in its name

    @property
    def key(self) -> str:
        """As an OperatorGroup spells it."""
        return f"{self.kind}.{self.version}.{self.group or self.name.partition('.')[2]}"


class InstallMode(Face):
    type = text("type")
    is_supported = flag("supported")


class WebhookDefinition(Face):
    type = text("type")


class Dependent(Face):
    status = text("status")
    message = text("message")


class CsvRequirement(Dependent):
    kind = text("kind")
    name = text("name")
    group = text("group")
    version = text("version")
    dependents = parts("dependents", Dependent)

    @property
    def is_met(self) -> bool:
        return self.status in ("Present", "DeploymentFound")

    def describe(self) -> str:
        return f"{self.kind} {self.name} is {self.status}"

    @property
    def details(self) -> str:
        denied = [each.message for each in self.dependents if each.status != "Satisfied"]
        return shortened("; ".join(filter(None, [self.message, *denied])), 600)


class Transition(Explained):
    phase = text("phase")
    time = moment("lastTransitionTime")

    @property
    def is_unmet(self) -> bool:
        return self.reason == "RequirementsNotMet"


class Csv(Object):
    package = Field("metadata.annotations", _package_in, key=_PROPERTIES)
    limits_openshift = Field("metadata.annotations", _limits_openshift, key=_PROPERTIES)
    replaces = text("spec.replaces")
    version = text("spec.version")
    install_modes = parts("spec.installModes", InstallMode)
    deployments = parts("spec.install.spec.deployments", CsvDeployment)
    owned_crds = parts("spec.customresourcedefinitions.owned", OwnedApi)
    owned_api_services = parts("spec.apiservicedefinitions.owned", OwnedApi)
    webhook_definitions = parts("spec.webhookdefinitions", WebhookDefinition)
    phase = text("status.phase")
    status = part("status", Transition)
    history = parts("status.conditions", Transition)  # the last 20
    requirements = parts("status.requirementStatus", CsvRequirement)

    @property
    def is_copy(self) -> bool:
        return COPY_LABEL in self.labels or self.status.reason == "Copied"

    @property
    def owned_apis(self) -> list[OwnedApi]:
        return self.owned_crds + self.owned_api_services

    @property
    def predecessor(self) -> "Ref[Csv]":
        return CSV.ref(self.namespace, self.replaces)

    @property
    def converts(self) -> bool:
        """If it is deleted and has no successor, OLM takes the conversion off its CRDs. Their
        objects are then read in the wrong version."""
        return any(each.type == "ConversionWebhook" for each in self.webhook_definitions)

    @property
    def unsettled_since(self) -> datetime | None:
        """When it last left Succeeded. OLM's retries reset the time in the status itself."""
        history = self.history
        since = list(takewhile(lambda each: each.phase != "Succeeded", reversed(history)))
        if len(since) == len(history):
            return self.created
        return since[-1].time if since else self.status.time

    @property
    def supplied(self) -> datetime | None:
        """When it got what it had required, if it ever had to wait for that."""
        steps = pairwise(self.history)
        times = [now.time for before, now in steps if before.is_unmet and not now.is_unmet]
        return times[-1] if times else None

    @property
    def falls(self) -> list[Transition]:
        """Each time that it has left Succeeded, other than for a successor."""
        steps = (now for before, now in pairwise(self.history) if before.phase == "Succeeded")
        return [each for each in steps if each.phase in ("Failed", "Pending")]

    def describe(self) -> str:
        if self.phase == "Succeeded" or not self.status.reason:
            return self.phase or "no phase"
        return f"{self.phase} ({self.status.reason})"

    @property
    def is_leaving(self) -> bool:
        """OLM is about to remove it."""
        return self.phase in ("Replacing", "Deleting")


CSV = Kind(
    OLM,
    "ClusterServiceVersion",
    "clusterserviceversions",
    Csv,
    short_names=("csv",),
    listing=Listing.METADATA,
    is_read_together=True,
    selector=f"!{COPY_LABEL}",  # large clusters have a copy of each CSV in every namespace
)


class OperatorCondition(Object):
    """What a running operator tells OLM. It has its CSV's name."""

    declared = parts("spec.conditions", Condition)
    overrides = parts("spec.overrides", Condition)

    @property
    def override(self) -> Condition:
        """An administrator's. OLM reads it first, and any status but True holds the upgrade."""
        return next((each for each in self.overrides if each.type == "Upgradeable"), Condition({}))

    @property
    def upgradeable(self) -> Condition:
        found = (each for each in self.declared + self.conditions if each.type == "Upgradeable")
        return next(found, Condition({}))


OPERATOR_CONDITION = Kind(
    "operators.coreos.com/v2",
    "OperatorCondition",
    "operatorconditions",
    OperatorCondition,
    listing=Listing.ON_DEMAND,
)


def owning_csv(obj: Object) -> Ref[Csv] | None:
    """By OLM's owner labels, which objects outside a namespace have too."""
    labels = obj.labels
    if OWNER_LABEL in labels and labels.get("olm.owner.kind", CSV.name) == CSV.name:
        return CSV.ref(labels.get("olm.owner.namespace", obj.namespace), labels[OWNER_LABEL])
    return obj.owner(CSV)
