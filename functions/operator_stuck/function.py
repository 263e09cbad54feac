"""The function, and which objects each event makes it check. Ticks see to the rest."""

from functions.core.model.function import Change, Function, Lookup, Trigger
from functions.core.model.objects import AnyRef, Object
from functions.core.model.view import TolerantView
from functions.core.operators.affected import operators_with
from functions.core.operators.allowances import MOMENT, has_lasted
from functions.core.operators.products import may_be_a_part, products_in
from functions.core.operators.recognition import is_from_olm, may_be_an_operator
from functions.core.operators.subscription_checks import check_unless_settled
from functions.core.resources.catalogs import CATALOG_SOURCE
from functions.core.resources.csvs import CSV, Csv, owning_csv
from functions.core.resources.extensions import CLUSTER_CATALOG, EXTENSION
from functions.core.resources.install_plans import INSTALL_PLAN, InstallPlan
from functions.core.resources.operator_groups import OPERATOR_GROUP
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription
from functions.core.resources.workloads import DEPLOYMENT, STATEFUL_SET, Workload


def _subscriptions_of_plan(change: Change[InstallPlan], lookup: Lookup) -> list[AnyRef]:
    if not change.is_deleted and change.object and change.object.phase == "Complete":
        return lookup.seen_waiting_in(change.ref.namespace)
    subscriptions = TolerantView(lookup.view).list(SUBSCRIPTION, change.ref.namespace)
    naming = [each for each in subscriptions if each.plan_ref == change.ref]
    # One that is up to date names the latest plan too, and has no part in it.
    return [each.ref for each in naming if each.state != "AtLatestKnown" or _minds_its_plan(each)]


def _minds_its_plan(subscription: Subscription) -> bool:
    return subscription.shows("InstallPlanPending") or subscription.shows("InstallPlanFailed")


def _one_subscription_beside(change: Change[Object], lookup: Lookup) -> list[AnyRef]:
    """A faulty group holds them all, so the check of any finds it."""
    subscriptions = TolerantView(lookup.view).list(SUBSCRIPTION, change.ref.namespace)
    return [each.ref for each in subscriptions[:1]]


def _operator_of_csv(change: Change[Csv], lookup: Lookup) -> list[AnyRef]:
    csv = change.object
    if csv and csv.is_copy:
        return []
    if not change.is_deleted and csv and csv.phase == "Succeeded" and not csv.is_being_deleted:
        return lookup.seen_waiting_in(change.ref.namespace)
    return [*_operators_with(change.ref, lookup), *([] if change.is_deleted else [change.ref])]


def _operator_of_workload(change: Change[Workload], lookup: Lookup) -> list[AnyRef]:
    workload = change.object or lookup.object_of(change)
    if not workload:
        return []
    if not change.is_deleted and workload.is_settled:
        waiting = lookup.seen_waiting_in(change.ref.namespace)
        return [ref for ref in waiting if ref == change.ref or is_from_olm(workload)]
    if csv := owning_csv(workload):
        return _operators_with(csv, lookup) or [csv]
    # Every application's rollout comes here, and telling it from an operator takes a few lists.
    is_new = workload.unsettled_since and not has_lasted(
        MOMENT, lookup.now, workload.unsettled_since
    )
    if change.is_deleted or is_new or not (may_be_an_operator(workload) or may_be_a_part(workload)):
        return []
    root = lookup.index(products_in, workload).roots.get(workload.ref)
    return [root.ref] if root else []


def _operators_with(csv: AnyRef, lookup: Lookup) -> list[AnyRef]:
    return [each.ref for each in operators_with(csv, TolerantView(lookup.view))]


EXPLAIN_OPERATOR = Function(
    "explain_operator",
    (
        Trigger(SUBSCRIPTION, check_unless_settled),
        Trigger(CSV, _operator_of_csv, label=CSV.selector, lists=(SUBSCRIPTION,)),
        Trigger(INSTALL_PLAN, _subscriptions_of_plan, lists=(SUBSCRIPTION,)),
        Trigger(OPERATOR_GROUP, _one_subscription_beside, lists=(SUBSCRIPTION,)),
        Trigger(CATALOG_SOURCE),
        Trigger(DEPLOYMENT, _operator_of_workload, lists=(SUBSCRIPTION,)),
        Trigger(STATEFUL_SET, _operator_of_workload),
        Trigger(EXTENSION),
        Trigger(CLUSTER_CATALOG),
    ),
)
