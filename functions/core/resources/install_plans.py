"""InstallPlans."""

from functions.core.model.face import Face, flag, moment, part, parts, text, texts
from functions.core.model.objects import Condition, Explained, Kind, Object
from functions.core.resources.catalogs import OLM


class BundleLookup(Face):
    csv = text("identifier")
    image = text("path")
    conditions = parts("conditions", Condition)

    @property
    def has_failed(self) -> bool:
        return any((c.type, c.status) == ("BundleLookupFailed", "True") for c in self.conditions)


class PlanStep(Face):
    csv = text("resolving")
    kind = text("resource.kind")
    name = text("resource.name")
    status = text("status")


class InstallPlan(Object):
    is_approved = flag("spec.approved")
    started = moment("status.startTime")
    steps = parts("status.plan", PlanStep)
    csv_names = texts("spec.clusterServiceVersionNames")
    status = part("status", Explained)
    phase = text("status.phase")
    bundle_lookups = parts("status.bundleLookups", BundleLookup)

    @property
    def is_unfinished(self) -> bool:
        """A plan with no status at all may never run, and does not count."""
        return self.has_status and self.phase not in ("Complete", "Failed")

    @property
    def is_blank(self) -> bool:
        """OLM writes a plan's steps once, just after making it, and skips a plan without them."""
        return not (self.phase or self.steps or self.bundle_lookups)

    @property
    def awaits_approval(self) -> bool:
        return self.phase == "RequiresApproval" and not self.is_approved

    @property
    def is_unpacking(self) -> bool:
        """Before 0.25 a plan is made first, and waits for its bundles."""
        return self.phase == "Installing" and bool(self.bundle_lookups) and not self.steps

    @property
    def error(self) -> str:
        installed = self.condition("Installed")
        # Once the OperatorGroup works, OLM overwrites its complaint with this reason alone.
        has_failed = installed.status == "False" and installed.cause() != "Unknown"
        return (installed.cause() if has_failed else "") or self.status.cause()

    @property
    def next_step(self) -> PlanStep | None:
        """Steps run in order, so in a plan that stopped this is the one that failed."""
        undone = (each for each in self.steps if each.status not in ("Created", "Present"))
        return next(undone, None)

    @property
    def failed_bundles(self) -> list[str]:
        """The CSVs that a plan of OLM before 0.25 could not unpack."""
        return [lookup.csv for lookup in self.bundle_lookups if lookup.has_failed]


INSTALL_PLAN = Kind(OLM, "InstallPlan", "installplans", InstallPlan, short_names=("ip",))
