"""Steps that several cures of OLM's install path share."""

from collections.abc import Iterator

from functions.core.cures.steps import change, delete, edit, expect, nudge, wait_until_gone
from functions.core.model.fixes import FixStep
from functions.core.resources.csvs import Csv
from functions.core.resources.install_plans import InstallPlan
from functions.core.resources.subscriptions import Subscription

CRDS_STAY = "Its CRDs and their objects stay."


def adopting(sub: Subscription, csv: Csv) -> FixStep:
    old = {"installedCSV": sub.installed_csv, "currentCSV": sub.current_csv}
    return edit(
        sub,
        f"Name {csv.name} in the status of Subscription {sub.name}, so that OLM continues from it.",
        *(change(("status", key), was, csv.name) for key, was in old.items() if was != csv.name),
    )


def planning_again(sub: Subscription) -> FixStep:
    """These two fields and no more: a wider patch orphans a CSV or blocks the namespace."""
    return edit(
        sub,
        f"Reset the status of Subscription {sub.name}, so that OLM creates a new plan.",
        change("status.state", "UpgradePending", None),
        change("status.currentCSV", sub.current_csv, None),
        # In the middle of a newer plan, it would orphan that plan's CSV.
        only_if=[expect("status.installPlanRef.name", sub.plan_name or None)],
    )


def pinning(sub: Subscription, version: str) -> Iterator[FixStep]:
    """With no CSV left, OLM installs the startingCSV however old it is, or else the newest."""
    if sub.starting_csv != version:
        instead = sub.starting_csv or "the newest version"
        yield edit(
            sub,
            f"Set the startingCSV of Subscription {sub.name} to {version}. Otherwise OLM would "
            f"install {instead}.",
            change("spec.startingCSV", sub.starting_csv, version),
            at_source=bool(sub.starting_csv),  # no tool puts back a field that it never set
        )


def removing(csv: Csv, loses: str) -> Iterator[FixStep]:
    """Not once it has recovered. A CSV that fails goes round through the other phases."""
    is_not_well = expect("status.phase", None, "Pending", "InstallReady", "Installing", "Failed")
    yield delete(
        csv, f"Delete CSV {csv.name}.", only_if=[is_not_well], loses=f"{loses} {CRDS_STAY}"
    )
    yield wait_until_gone(csv, f"Wait until CSV {csv.name} is gone.")


def dropping(plan: InstallPlan) -> FixStep:
    says = f"Delete InstallPlan {plan.name}, which OLM does not run."
    return delete(plan, says, only_if=[expect("status.phase", plan.phase or None)])


def waking(sub: Subscription) -> FixStep:
    return nudge(sub, f"Annotate Subscription {sub.name}, so that OLM looks at it now.")
