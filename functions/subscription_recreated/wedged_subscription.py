from collections.abc import Iterator

from functions.core.findings import Finding, Grace
from functions.core.kinds import CSV, INSTALL_PLAN
from functions.core.model import Object
from functions.core.rule import Context, rule
from functions.core.subscriptions import RESTORE_LABEL, SUBSCRIPTIONS, plan_ref
from functions.core.view import View
from functions.subscription_recreated import installs
from functions.subscription_recreated.duplicate_csv import duplicate_csv
from functions.subscription_recreated.failed_install_plan import failed_install_plan
from functions.subscription_recreated.orphan_csv import orphan_csv


@rule(SUBSCRIPTIONS, yields_to=(duplicate_csv, orphan_csv, failed_install_plan))
def wedged_subscription(subscription: Object, view: View, context: Context) -> Iterator[Finding]:
    plan, csv = plan_ref(subscription), subscription.text("status", "currentCSV")
    if not plan or not csv or subscription.is_being_deleted or view.get(plan):
        return
    idle_plans = installs.idle_plans(subscription, view)
    if idle_plans is None:
        return
    inherited = _status_predates(subscription)
    # Safe at once only where nothing can still be installing: OLM goes on executing a plan that
    # was deleted, and a patch in the middle of that orphans the new CSV.
    at_once = (
        inherited
        and RESTORE_LABEL not in subscription.labels
        and subscription.text("status", "installedCSV") == csv
        and not idle_plans
    )
    yield Finding(
        subscription,
        problem="OLM waits for an install plan that is gone, so this operator never installs.",
        evidence=f"the status names plan {plan.name} and CSV {csv}, and neither exists"
        + ("; the status is older than the Subscription" if inherited else ""),
        remedy=installs.describe_resolving_again(subscription, view),
        actions=(installs.resolve_again(subscription),),
        grace=Grace.NONE if at_once else Grace.BEFORE_REPAIR,
        # A new plan with no status may be about to run.
        state=" ".join([plan.name, csv, *sorted(idle.uid for idle in idle_plans)]),
        blocks=installs.blocked_by(subscription, view),
        absent=((INSTALL_PLAN, subscription.namespace), (CSV, subscription.namespace)),
        self_evident=subscription.shows("InstallPlanMissing")
        and subscription.text("status", "state") != "AtLatestKnown",
    )


def _status_predates(subscription: Object) -> bool:
    created = subscription.time("metadata", "creationTimestamp")
    times = [
        *(each.time("lastUpdated") for each in subscription.each("status", "catalogHealth")),
        *(each.time("lastTransitionTime") for each in subscription.each("status", "conditions")),
    ]
    return any(time and created and time < created for time in times)
