from collections.abc import Iterator

from functions.core.findings import Finding, Grace, Patch
from functions.core.kinds import CSV, SUBSCRIPTION
from functions.core.model import Object, timestamp
from functions.core.rule import Context, rule
from functions.core.subscriptions import SUBSCRIPTIONS, names, neighbours
from functions.core.view import View
from functions.subscription_recreated.installs import LEAVING, csv_exists, csvs_of_package


@rule(SUBSCRIPTIONS)
def orphan_csv(subscription: Object, view: View, context: Context) -> Iterator[Finding]:
    # Safe because nothing is deleted, and no other Subscription has a claim on the CSV.
    if not subscription.shows("ResolutionFailed") or subscription.is_being_deleted:
        return
    if csv_exists(subscription, "installedCSV", view):
        return
    csvs = csvs_of_package(subscription, view)
    if len(csvs) != 1 or csvs[0].is_being_deleted or csvs[0].phase in LEAVING:
        return
    (csv,), others = csvs, neighbours(subscription, view)
    package = subscription.text("spec", "name")
    named = [
        each.text("status", field)
        for each in (subscription, *others)
        for field in ("installedCSV", "currentCSV")
    ]
    if csv.name in named or any(other.text("spec", "name") == package for other in others):
        return
    status = {"installedCSV": csv.name, "currentCSV": csv.name}
    yield Finding(
        subscription,
        problem="The operator runs, but this Subscription has lost track of it, so nothing in the "
        "namespace installs or upgrades.",
        evidence=f"resolution fails, and no Subscription names {csv.name}, the one CSV of package "
        f"{package}",
        remedy=f"Adopt {csv.name} in the status. Nothing is deleted; OLM may then upgrade it.",
        actions=(
            Patch(
                subscription,
                {"status": {**status, "lastUpdated": timestamp(context.now)}},
                "status",
            ),
        ),
        grace=Grace.BEFORE_REPAIR,
        state=csv.uid,
        absent=((CSV, csv.namespace), (SUBSCRIPTION, csv.namespace)),
        guards=(csv.ref,),
        blocks=names(others),
    )
