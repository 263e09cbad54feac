from collections.abc import Iterator

from functions.core.model.actions import Patch
from functions.core.model.face import timestamp
from functions.core.model.findings import Finding, Grace, Repair
from functions.core.model.objects import Scope
from functions.core.model.operators import Stage
from functions.core.model.rule import Context, rule
from functions.core.model.view import View
from functions.core.operators.recoveries import OPERATOR_IS_INSTALLED
from functions.core.operators.subscription_checks import subscription_check
from functions.core.resources.catalogs import (
    CATALOG_SOURCE,
)
from functions.core.resources.csvs import CSV, Csv
from functions.core.resources.install_plans import INSTALL_PLAN
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription, names
from functions.subscription_recreated.function import RESET_SUBSCRIPTION_STATUS
from functions.subscription_recreated.reset import (
    PATCH_STATUS,
)


@rule(
    RESET_SUBSCRIPTION_STATUS,
    SUBSCRIPTION,
    stage=Stage.RESOLUTION,
    gets=(INSTALL_PLAN, CSV, CATALOG_SOURCE),
    lists=(INSTALL_PLAN, CSV),
    writes=(PATCH_STATUS,),
    recovery=OPERATOR_IS_INSTALLED,
    explains=("blocked-upgrade",),
)
@subscription_check
def orphan_csv(subscription: Subscription, view: View, context: Context) -> Iterator[Finding]:
    # Safe because nothing is deleted, and no other Subscription has a claim on the CSV.
    unresolved = subscription.shows("ResolutionFailed")
    if not unresolved and not subscription.installed_csv:
        return
    if subscription.csv(subscription.installed_csv, view):
        return
    csvs = subscription.csvs_of_package(view)
    if len(csvs) != 1 or csvs[0].is_being_deleted or csvs[0].phase == "Deleting":
        return
    (csv,), others = csvs, subscription.neighbours(view)
    if csv.name in _named_by([subscription, *others]):
        return
    if any(other.package == subscription.package for other in others):
        return

    evidence = f"no Subscription names {csv.name}, the one CSV of package {subscription.package}"
    missing: list[Scope] = [(CSV, csv.namespace), (SUBSCRIPTION, csv.namespace)]
    # A CSV left Replacing counts before resolution fails too: a reset would only make it fail.
    if csv.phase == "Replacing" and not _may_get_a_successor(csv, subscription, others, view):
        evidence += "; it is Replacing, but its successor is gone"
        missing.append((INSTALL_PLAN, csv.namespace))
    elif csv.phase == "Replacing" or not unresolved:
        return
    status = {
        "installedCSV": csv.name,
        "currentCSV": csv.name,
        "lastUpdated": timestamp(context.now),
    }
    yield Finding(
        subscription,
        code="left-replacing" if csv.phase == "Replacing" else "not-referenced",
        problem="The operator runs, but this Subscription has lost track of it, so nothing in the "
        "namespace installs or upgrades.",
        evidence=f"resolution fails, and {evidence}" if unresolved else evidence,
        remedy=f"Adopt {csv.name} in the status. Nothing is deleted; OLM may then upgrade it.",
        repair=Repair((Patch(subscription, {"status": status}, "status"),)),
        grace=Grace.BEFORE_REPAIR,
        fingerprint=csv.uid,
        assumes_missing=tuple(missing),
        guarded_by=(csv.ref,),
        blocks=names(others),
    )


def _named_by(subscriptions: list[Subscription]) -> set[str]:
    return {name for each in subscriptions for name in (each.installed_csv, each.current_csv)}


def _may_get_a_successor(
    csv: Csv, subscription: Subscription, others: list[Subscription], view: View
) -> bool:
    own_plan = subscription.plan(view)
    if own_plan and own_plan.phase != "Complete":  # a Failed one has to be dealt with first
        return True
    # A plan does not say which package a CSV is of, so any that no neighbour names counts.
    no_successors = {csv.name, *_named_by(others)}
    plans = view.list(INSTALL_PLAN, csv.namespace)
    if any(plan.is_unfinished and set(plan.csv_names) - no_successors for plan in plans):
        return True
    # Last: a plan that finished meanwhile has made its CSV.
    return any(
        each.name == subscription.current_csv or each.replaces == csv.name
        for each in view.list(CSV, csv.namespace)
    )
