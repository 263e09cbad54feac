"""Subscriptions, and the way from one to its catalog, its plan and its CSVs."""

from collections.abc import Iterable

from functions.core.model.face import Face, moment, only, parts, text
from functions.core.model.objects import Condition, Kind, Object, Ref
from functions.core.model.view import View
from functions.core.resources.catalogs import CATALOG_SOURCE, OLM, CatalogSource
from functions.core.resources.csvs import CSV, Csv
from functions.core.resources.install_plans import INSTALL_PLAN, InstallPlan
from functions.core.resources.releases import Released

RETRY_ANNOTATION = "opmedic/unpack-retry"
GENERATED_BY = "olm.generated-by"  # the plan that made the Subscription of a dependency
RESTORE_LABEL = "velero.io/restore-name"


class CatalogHealth(Face):
    namespace = text("catalogSourceRef.namespace")
    updated = moment("lastUpdated")


class Subscription(Released):
    unpack_retry = text("metadata.annotations", RETRY_ANNOTATION)
    generated_by = text("metadata.annotations", GENERATED_BY)
    package = text("spec.name")
    source = text("spec.source")
    source_namespace = text("spec.sourceNamespace")
    starting_csv = text("spec.startingCSV")
    channel = text("spec.channel")
    approval = text("spec.installPlanApproval")
    resources = only("spec.config.resources", "limits", "requests")
    placement = only("spec.config", "nodeSelector", "tolerations")
    state = text("status.state")
    current_csv = text("status.currentCSV")
    installed_csv = text("status.installedCSV")
    last_updated = moment("status.lastUpdated")
    plan_name = text("status.installPlanRef.name")
    legacy_plan_name = text("status.installplan.name")
    catalog_health = parts("status.catalogHealth", CatalogHealth)

    @property
    def catalog(self) -> Ref[CatalogSource]:
        return CATALOG_SOURCE.ref(self.source_namespace or self.namespace, self.source)

    @property
    def plan_ref(self) -> Ref[InstallPlan] | None:
        # OLM keeps a plan beside its Subscription, whatever namespace a restored status names.
        return INSTALL_PLAN.ref(self.namespace, self.plan_name) if self.plan_name else None

    @property
    def status_is_inherited(self) -> bool:
        """OLM has written the status of a deleted Subscription onto its namesake."""
        times = [*(h.updated for h in self.catalog_health), *(c.since for c in self.conditions)]
        return any(time and self.created and time < self.created for time in times)

    @property
    def is_manual(self) -> bool:
        return self.approval == "Manual"

    @property
    def looks_settled(self) -> bool:
        """OLM has installed what it chose, and reports no trouble. A wedge can look so too."""
        return (
            self.state == "AtLatestKnown"
            and bool(self.installed_csv)
            and self.installed_csv == self.current_csv
            and not self.is_being_deleted
            and not any(
                each.status == "True" and not each.type.endswith("Deprecated")
                for each in self.conditions
            )
        )

    @property
    def awaits_approval(self) -> bool:
        pending = self.condition("InstallPlanPending")
        return (pending.status, pending.reason) == ("True", "RequiresApproval")

    @property
    def troubles(self) -> list[Condition]:
        """The conditions in which OLM says that something is wrong."""
        shown = (each for each in self.conditions if each.status == "True")
        return [each for each in shown if each.type.endswith(("Failed", "Unhealthy", "Missing"))]

    def describe(self) -> str:
        troubles = ("ResolutionFailed", "BundleUnpackFailed", "BundleUnpacking")
        shown = [each for each in troubles if self.shows(each)]
        return ", ".join(filter(None, [self.state, *shown[:1]])) or "nothing is installed"

    def plan(self, view: View) -> InstallPlan | None:
        return view.get(self.plan_ref) if self.plan_ref else None

    def csv(self, name: str, view: View) -> Csv | None:
        return view.get(CSV.ref(self.namespace, name)) if name else None

    def csvs_of_package(self, view: View) -> list[Csv]:
        csvs = view.list(CSV, self.namespace)
        return [csv for csv in csvs if self.package and csv.package == self.package]

    def neighbours(self, view: View) -> list["Subscription"]:
        """The other Subscriptions of its namespace, which OLM resolves together with it."""
        everyone = view.list(SUBSCRIPTION, self.namespace)
        return [other for other in everyone if other.name != self.name]


SUBSCRIPTION = Kind(OLM, "Subscription", "subscriptions", Subscription, short_names=("sub",))


def names(objects: Iterable[Object]) -> tuple[str, ...]:
    return tuple(sorted(obj.name for obj in objects))
