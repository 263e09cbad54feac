from collections.abc import Iterator

from functions.core.findings import Finding, Grace
from functions.core.kinds import CSV
from functions.core.model import Object
from functions.core.rule import Context, rule
from functions.core.subscriptions import SUBSCRIPTIONS, plan_of
from functions.core.view import View
from functions.subscription_recreated import installs
from functions.subscription_recreated.duplicate_csv import duplicate_csv
from functions.subscription_recreated.orphan_csv import orphan_csv


@rule(SUBSCRIPTIONS, yields_to=(duplicate_csv, orphan_csv))
def missing_csv(subscription: Object, view: View, context: Context) -> Iterator[Finding]:
    # Safe because no plan is at work. But someone may have deleted the CSV to uninstall the
    # operator, which is why the default is to report.
    plan, csv = plan_of(subscription, view), subscription.text("status", "currentCSV")
    if not plan or plan.phase != "Complete" or not csv or subscription.is_being_deleted:
        return
    idle_plans = installs.idle_plans(subscription, view)
    if idle_plans is None:
        return
    yield Finding(
        subscription,
        problem="The operator's CSV is gone, and OLM does not install it again.",
        evidence=f"plan {plan.name} is Complete, but CSV {csv} does not exist",
        remedy=f"{installs.describe_resolving_again(subscription, view)} "
        "If the operator was meant to go, delete the Subscription instead.",
        actions=(installs.resolve_again(subscription),),
        grace=Grace.BEFORE_REPAIR,
        state=" ".join([plan.uid, csv, *sorted(idle.uid for idle in idle_plans)]),
        blocks=installs.blocked_by(subscription, view),
        absent=((CSV, subscription.namespace),),
    )
