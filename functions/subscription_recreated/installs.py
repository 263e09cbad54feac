"""What the rules on Subscriptions ask about CSVs and plans, and the patch that two share."""

import json

from functions.core.findings import Patch
from functions.core.kinds import CSV, INSTALL_PLAN
from functions.core.model import Fields, Object, Ref
from functions.core.subscriptions import NOT_A_COPY, names, neighbours
from functions.core.view import View

# The phases of a CSV that OLM is about to remove.
LEAVING = ("Replacing", "Deleting")


def csv_exists(subscription: Object, field: str, view: View) -> bool:
    """Whether the CSV that this field of its status names is there."""
    name = subscription.text("status", field)
    return bool(name and view.get(Ref(CSV, subscription.namespace, name)))


def csvs_of_package(subscription: Object, view: View) -> list[Object]:
    package = subscription.text("spec", "name")
    csvs = view.list(CSV, subscription.namespace, NOT_A_COPY)
    return [csv for csv in csvs if package and _package_of(csv) == package]


def idle_plans(subscription: Object, view: View) -> list[Object] | None:
    """None if its current CSV exists or is on its way. Else the status-less plans that list it."""
    if csv_exists(subscription, "currentCSV", view):
        return None
    name = subscription.text("status", "currentCSV")
    plans = [
        plan
        for plan in view.list(INSTALL_PLAN, subscription.namespace)
        if name in plan.sequence("spec", "clusterServiceVersionNames")
    ]
    if any(plan.at("status") and plan.phase not in ("Complete", "Failed") for plan in plans):
        return None
    # Again, and last: a plan that finished meanwhile has made the CSV.
    if csv_exists(subscription, "currentCSV", view):
        return None
    return [plan for plan in plans if not plan.at("status")]


def resolve_again(subscription: Object) -> Patch:
    # These two fields and no more: a wider patch orphans a CSV or blocks the namespace.
    return Patch(subscription, {"status": {"state": None, "currentCSV": None}}, "status")


def describe_resolving_again(subscription: Object, view: View) -> str:
    remedy = "Remove status.state and status.currentCSV; OLM then makes a new plan."
    if csvs_of_package(subscription, view):
        return remedy
    return (
        f"{remedy} With no CSV left it installs the head of the channel, which may be newer than "
        f"{subscription.text('status', 'currentCSV')}."
    )


def blocked_by(subscription: Object, view: View) -> tuple[str, ...]:
    """A namespace resolves as a whole: while that fails, none of its Subscriptions moves."""
    others = neighbours(subscription, view)
    failing = any(each.shows("ResolutionFailed") for each in (subscription, *others))
    return names(others) if failing else ()


def _package_of(csv: Object) -> str:
    try:
        document = json.loads(
            csv.text("metadata", "annotations", "operatorframework.io/properties")
        )
    except (ValueError, RecursionError):
        return ""
    for item in Fields(document).each("properties"):
        if item.text("type") == "olm.package":
            return item.text("value", "packageName")
    return ""
