from collections.abc import Iterator

from functions.core.model.findings import Finding, Grace
from functions.core.model.operators import Stage
from functions.core.model.rule import Context, rule
from functions.core.model.view import View
from functions.core.operators.recoveries import OPERATOR_IS_INSTALLED
from functions.core.operators.subscription_checks import subscription_check
from functions.core.resources.catalogs import (
    CATALOG_SOURCE,
)
from functions.core.resources.csvs import CSV
from functions.core.resources.install_plans import INSTALL_PLAN
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription
from functions.subscription_recreated import installs
from functions.subscription_recreated.function import RESET_SUBSCRIPTION_STATUS
from functions.subscription_recreated.reset import (
    IF_UNINSTALLED,
    PATCH_STATUS,
    REINSTALLING_RULE,
    reset_of,
)


@rule(
    RESET_SUBSCRIPTION_STATUS,
    SUBSCRIPTION,
    stage=Stage.PLAN,
    gets=(INSTALL_PLAN, CSV, CATALOG_SOURCE),
    lists=(INSTALL_PLAN, CSV),
    writes=(PATCH_STATUS,),
    recovery=OPERATOR_IS_INSTALLED,
)
@subscription_check
def missing_csv(subscription: Subscription, view: View, context: Context) -> Iterator[Finding]:
    # Safe because no plan is at work. But someone may have deleted the CSV to uninstall the
    # operator, which is why the default is to report.
    plan, csv = subscription.plan(view), subscription.current_csv
    if not plan or plan.phase != "Complete" or not csv:
        return
    idle_plans = installs.idle_plans(subscription, view)
    if idle_plans is None:
        return
    reset = reset_of(subscription, csv, view)
    yield Finding(
        subscription,
        code="csv-deleted",
        problem="The operator's CSV is gone, and OLM does not install it again.",
        evidence=f"plan {plan.name} is Complete, but CSV {csv} does not exist",
        remedy=f"{reset.remedy} {IF_UNINSTALLED}",
        repair=reset.repair(needs_consent_of=REINSTALLING_RULE),
        grace=Grace.BEFORE_REPORT,  # an uninstall deletes the Subscription a moment later
        fingerprint=" ".join([plan.uid, csv, *sorted(idle.uid for idle in idle_plans)]),
        blocks=installs.blocked_by(subscription, view),
        assumes_missing=((CSV, subscription.namespace),),
    )
