from collections.abc import Iterator

from functions.core.model.findings import Finding, Link
from functions.core.model.objects import Explained, shortened
from functions.core.model.operators import Stage
from functions.core.model.rule import Context, rule
from functions.core.model.view import TolerantView, View
from functions.core.operators.cluster_messages import called_service, tells_of_a_missing_service
from functions.core.operators.olm_messages import PlanError, plan_error_in, tells_of_unpacking
from functions.core.operators.recognised import with_recognised
from functions.core.operators.subscription_checks import subscription_check
from functions.core.operators.unpacking import failed_to_unpack
from functions.core.resources.catalogs import (
    CATALOG_SOURCE,
)
from functions.core.resources.csvs import CSV
from functions.core.resources.install_plans import INSTALL_PLAN, InstallPlan
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription, names
from functions.subscription_recreated.function import RESET_SUBSCRIPTION_STATUS

# Each known cause's code, and what it means.
_CAUSES: dict[PlanError | None, tuple[str, str]] = {
    PlanError.NO_GROUP: ("no-operator-group", "the namespace had no OperatorGroup"),
    PlanError.SEVERAL_GROUPS: ("several-operator-groups", "there were several OperatorGroups"),
    PlanError.NO_ACCOUNT: ("no-service-account", "the OperatorGroup's account was missing"),
    PlanError.CONVERSION_WEBHOOK: ("conversion-webhook", "a CRD's conversion webhook failed"),
    PlanError.INVALID_OBJECT: ("invalid-object", "an existing object breaks the new schema"),
    PlanError.STORED_VERSION: ("stored-version", "the new CRD drops a version that is stored"),
    PlanError.ABSENT_API: ("missing-api", "the bundle uses an API that the cluster lacks"),
    PlanError.UNSUPPORTED_KIND: ("unsupported-kind", "OLM cannot install a part of the bundle"),
    PlanError.NO_RIGHTS: ("forbidden", "the account that installs it lacks a permission"),
    PlanError.REFUSED: ("refused", "the API server refused one of its objects"),
}
_FIRST: dict[PlanError | None, str] = {
    PlanError.CONVERSION_WEBHOOK: "Bring back the CRD's conversion webhook, or migrate the objects "
    "to one version and take the webhook off the CRD",
    PlanError.INVALID_OBJECT: "Correct the object that breaks the new schema",
    PlanError.STORED_VERSION: "Migrate the stored objects, and only then trim the CRD's "
    "status.storedVersions",
    PlanError.ABSENT_API: "Add the API that the bundle uses, or choose another version",
    PlanError.UNSUPPORTED_KIND: "Choose a version whose bundle OLM can install",
}


@rule(
    RESET_SUBSCRIPTION_STATUS,
    SUBSCRIPTION,
    stage=Stage.PLAN,
    gets=(INSTALL_PLAN, CATALOG_SOURCE, CSV),
    explains=("wedged-subscription",),
)
@subscription_check
def failed_install_plan(
    subscription: Subscription, view: View, context: Context
) -> Iterator[Finding]:
    # No repair is safe: deleting the plan hides a failure that would only come back.
    ref, plan = subscription.plan_ref, subscription.plan(view)
    failure = _failure(subscription, plan, view) if ref else None
    if not ref or failure is None:
        return
    why = shortened(failure.message)
    # A plan serves its whole namespace, and Subscriptions that it does not install name it too.
    sharing = [other for other in subscription.neighbours(view) if other.plan_ref == ref]
    listed = plan.csv_names if plan else []
    culprits = [each for each in (subscription, *sharing) if each.current_csv in listed]
    if culprits and subscription not in culprits:
        return
    # One plan is one fault, however many wait for it.
    step = plan.next_step if plan else None
    culprits = [each for each in culprits if step and each.current_csv == step.csv] or culprits
    culprit = min(culprits, key=lambda each: each.name, default=subscription)
    where = f"; the first step not done is {step.kind} {step.name}" if step else ""
    error = plan_error_in(why)
    first = _FIRST.get(error, "Fix the cause that the plan's status gives")
    code, meaning = _CAUSES.get(error, ("plan-failed", ""))
    cause = ": ".join(filter(None, [failure.reason, meaning]))
    chain = [Link(culprit.ref, culprit.describe()), Link(ref, cause or "Failed", quote=why)]
    if service := called_service(why):
        is_gone = tells_of_a_missing_service(why)
        chain.append(Link(service, "does not exist" if is_gone else "does not answer"))
    yield Finding(
        culprit,
        code=code,
        problem="The operator's install plan failed, and OLM does not try it again.",
        evidence=with_recognised(
            f"plan {ref.name} is Failed{f' ({cause})' if cause else ''}{where}", why
        ),
        quote=why,
        remedy=f"{first}; deleting the plan only hides it. {_afterwards(culprit, view)} "
        "Never delete a CRD to get past it: that deletes all its objects.",
        chain=tuple(chain),
        blocks=names(each for each in (subscription, *sharing) if each is not culprit),
        shown_by_status=True,
    )


def _afterwards(subscription: Subscription, view: View) -> str:
    new = subscription.csv(subscription.current_csv, TolerantView(view))
    if new and new.replaces and new.phase == "Pending":
        return (
            f"Then delete the plan and CSV {new.name}, and set the Subscription's "
            f"status.installedCSV and currentCSV to {new.replaces}; OLM upgrades again."
        )
    return (
        "Then reinstall the operator, as its own guide describes, since the plan may have applied "
        "only a part."
    )


def _failure(subscription: Subscription, plan: InstallPlan | None, view: View) -> Explained | None:
    if plan:
        if plan.phase != "Failed" or failed_to_unpack(plan):
            return None
        installed = plan.condition("Installed")
        return installed if installed.cause() else plan.status
    if view.covers(INSTALL_PLAN, subscription.namespace):
        return None
    # A dump without plans still has the Subscription's own account.
    condition = subscription.condition("InstallPlanFailed")
    failed = subscription.shows("InstallPlanFailed") and not tells_of_unpacking(condition)
    return condition if failed else None
