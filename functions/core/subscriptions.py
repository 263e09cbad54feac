"""What several rules need to know about Subscriptions and their plans."""

from functions.core.kinds import INSTALL_PLAN, SUBSCRIPTION
from functions.core.model import Fields, Object, Ref
from functions.core.rule import Scan
from functions.core.view import View

SUBSCRIPTIONS = Scan(SUBSCRIPTION)
RESTORE_LABEL = "velero.io/restore-name"
NOT_A_COPY = "!olm.copiedFrom"  # large clusters have a copy of each CSV in every namespace


def plan_ref(subscription: Object) -> Ref | None:
    reference = Fields(subscription.mapping("status", "installPlanRef"))
    name = reference.text("name")
    # OLM keeps a plan beside its Subscription, whatever namespace a restored status names.
    return Ref(INSTALL_PLAN, subscription.namespace, name, reference.text("uid")) if name else None


def plan_of(subscription: Object, view: View) -> Object | None:
    ref = plan_ref(subscription)
    return view.get(ref) if ref else None


def neighbours(subscription: Object, view: View) -> list[Object]:
    """The other Subscriptions of its namespace, which OLM resolves together with it."""
    everyone = view.list(SUBSCRIPTION, subscription.namespace)
    return [other for other in everyone if other.name != subscription.name]


def names(objects: list[Object]) -> tuple[str, ...]:
    return tuple(sorted(obj.name for obj in objects))


def tells_of_unpacking(condition: Fields) -> bool:
    return "bundle unpacking failed" in condition.text("message").lower()


def failed_bundles(plan: Object) -> list[str]:
    """The CSVs that a plan of OLM before 0.25 could not unpack."""
    return [
        lookup.text("identifier")
        for lookup in plan.each("status", "bundleLookups")
        for condition in lookup.each("conditions")
        if (condition.text("type"), condition.text("status")) == ("BundleLookupFailed", "True")
    ]


def failed_unpacking(plan: Object) -> bool:
    return plan.phase == "Failed" and bool(
        failed_bundles(plan) or tells_of_unpacking(plan.condition("Installed"))
    )
