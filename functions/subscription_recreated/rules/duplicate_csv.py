from collections.abc import Iterator

from functions.core.model.findings import Finding
from functions.core.model.operators import Stage
from functions.core.model.rule import Context, rule
from functions.core.model.view import View
from functions.core.operators.subscription_checks import subscription_check
from functions.core.resources.catalogs import (
    CATALOG_SOURCE,
)
from functions.core.resources.csvs import CSV
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription, names
from functions.subscription_recreated.function import RESET_SUBSCRIPTION_STATUS


@rule(
    RESET_SUBSCRIPTION_STATUS,
    SUBSCRIPTION,
    stage=Stage.RESOLUTION,
    gets=(CATALOG_SOURCE,),
    lists=(CSV,),
    explains=("blocked-upgrade",),
)
@subscription_check
def duplicate_csv(subscription: Subscription, view: View, context: Context) -> Iterator[Finding]:
    # No repair is safe: deleting a CSV removes its Deployment, and only a person knows which.
    if not subscription.shows("ResolutionFailed"):
        return
    csvs = [csv for csv in subscription.csvs_of_package(view) if not csv.is_leaving]
    if len(csvs) < 2:
        return
    yield Finding(
        subscription,
        code="two-csvs",
        problem="Two versions of this operator are installed, so nothing in the namespace "
        "installs or upgrades.",
        evidence=f"resolution fails, and package {subscription.package} has the CSVs "
        f"{', '.join(names(csvs))}; the Subscription names "
        f"{subscription.installed_csv or 'none of them'}",
        remedy="Find out which CSV owns the running Deployment. Save the other, check that it "
        "owns nothing that you need, and delete it by hand. Leave the CRDs alone.",
        blocks=names(subscription.neighbours(view)),
    )
