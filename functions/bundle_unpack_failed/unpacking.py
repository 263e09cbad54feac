"""Who shows an unpack failure, and which Jobs unpack for them."""

from functions.core.kinds import CATALOG_SOURCE, CONFIG_MAP, JOB
from functions.core.model import Fields, Object, Ref
from functions.core.subscriptions import (
    failed_bundles,
    failed_unpacking,
    plan_of,
    tells_of_unpacking,
)
from functions.core.view import View


def unpack_failure(subscription: Object) -> Fields | None:
    """The condition that shows it: one of its own from OLM 0.25, the plan's before."""
    if subscription.is_being_deleted:
        return None
    if subscription.shows("BundleUnpackFailed"):
        return subscription.condition("BundleUnpackFailed")
    condition = subscription.condition("InstallPlanFailed")
    if subscription.shows("InstallPlanFailed") and tells_of_unpacking(condition):
        return condition
    return None


def failed_plan(subscription: Object, view: View) -> Object | None:
    plan = plan_of(subscription, view)
    return plan if plan and failed_unpacking(plan) and not plan.is_being_deleted else None


def catalog_of(subscription: Object) -> Ref:
    namespace = subscription.text("spec", "sourceNamespace") or subscription.namespace
    return Ref(CATALOG_SOURCE, namespace, subscription.text("spec", "source"))


def unfinished_jobs(catalog: Ref, view: View) -> list[Object]:
    """The catalog's unpack Jobs that have failed or still run, newest first."""
    jobs = []
    for job in view.list(JOB, catalog.namespace):
        ref = job.owner(CONFIG_MAP)
        if ref and not job.shows("Complete") and not job.is_being_deleted:
            config_map = view.get(ref)
            if config_map and config_map.owner(CATALOG_SOURCE) == catalog:
                jobs.append(job)
    return sorted(jobs, key=lambda job: job.text("metadata", "creationTimestamp"), reverse=True)


def likeliest_culprit(subscriptions: list[Object], view: View) -> Object:
    """OLM marks the whole namespace, and says nowhere on a Subscription whose bundle failed."""

    def innocence(subscription: Object) -> tuple[bool, bool, bool, str]:
        plan = failed_plan(subscription, view)
        return (
            not (plan and subscription.text("status", "currentCSV") in failed_bundles(plan)),
            bool(subscription.text("status", "installedCSV")),
            subscription.text("status", "state") == "AtLatestKnown",
            subscription.name,
        )

    return min(subscriptions, key=innocence)
