from collections.abc import Iterator

from functions.core.model.findings import Finding, Grace
from functions.core.model.operators import Stage
from functions.core.model.rule import Context, rule
from functions.core.model.settings import Mode
from functions.core.model.view import View
from functions.core.operators.recoveries import OPERATOR_IS_INSTALLED
from functions.core.operators.subscription_checks import subscription_check
from functions.core.resources.catalogs import (
    CATALOG_SOURCE,
)
from functions.core.resources.csvs import CSV
from functions.core.resources.install_plans import INSTALL_PLAN
from functions.core.resources.subscriptions import RESTORE_LABEL, SUBSCRIPTION, Subscription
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
    default=Mode.REPAIR,
    gets=(INSTALL_PLAN, CSV, CATALOG_SOURCE),
    lists=(INSTALL_PLAN, CSV),
    writes=(PATCH_STATUS,),
    recovery=OPERATOR_IS_INSTALLED,
)
@subscription_check
def wedged_subscription(
    subscription: Subscription, view: View, context: Context
) -> Iterator[Finding]:
    plan, csv = subscription.plan_name, subscription.current_csv
    if not plan or not csv or subscription.plan(view):
        return
    idle_plans = installs.idle_plans(subscription, view)
    if idle_plans is None:
        return
    inherited, restored = subscription.status_is_inherited, RESTORE_LABEL in subscription.labels
    lost_csv = installs.lost_csv(subscription, view)
    # Old times and the restore label stay for good, but explain only a wedge that began at once.
    came_wedged = (inherited or restored) and installs.never_had_its_csv(subscription, context.now)
    # This Subscription may have had a working operator, whose CSV someone has deleted since.
    was_removed = bool(lost_csv) and not came_wedged
    # OLM goes on executing a deleted plan, and a patch in the middle of that orphans the new CSV.
    nothing_is_installing = subscription.installed_csv == csv and not idle_plans
    if was_removed:
        grace = Grace.BEFORE_REPORT  # an uninstall deletes the Subscription a moment later
    elif not restored and nothing_is_installing:
        grace = Grace.NONE
    elif subscription.shows("InstallPlanFailed") or subscription.shows("InstallPlanPending"):
        grace = Grace.BEFORE_REPORT  # OLM has yet to miss the plan, and may then make a new one
    else:
        grace = Grace.BEFORE_REPAIR
    reset = reset_of(subscription, lost_csv, view)
    yield Finding(
        subscription,
        code="csv-deleted" if was_removed else "plan-gone",
        problem="OLM waits for an install plan that is gone, so this operator never installs.",
        evidence=f"the status names plan {plan} and CSV {csv}, and neither exists"
        + ("; the status is older than the Subscription" if inherited and came_wedged else "")
        + (
            f"; {lost_csv} was installed, and may have been deleted on purpose"
            if was_removed
            else ""
        ),
        remedy=f"{reset.remedy} {IF_UNINSTALLED}" if was_removed else reset.remedy,
        repair=reset.repair(needs_consent_of=REINSTALLING_RULE if was_removed else ""),
        grace=grace,
        # A new plan with no status may be about to run.
        fingerprint=" ".join([plan, csv, *sorted(idle.uid for idle in idle_plans)]),
        blocks=installs.blocked_by(subscription, view),
        assumes_missing=((INSTALL_PLAN, subscription.namespace), (CSV, subscription.namespace)),
        shown_by_status=subscription.shows("InstallPlanMissing")
        and subscription.state != "AtLatestKnown",
    )
