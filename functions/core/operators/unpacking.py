"""Who shows an unpack failure, and which Jobs unpack for them."""

import hashlib

from functions.core.model.objects import AnyRef, Condition
from functions.core.model.view import View
from functions.core.operators.olm_messages import tells_of_a_failed_job, tells_of_unpacking
from functions.core.resources.catalogs import CATALOG_SOURCE
from functions.core.resources.config_maps import CONFIG_MAP
from functions.core.resources.install_plans import INSTALL_PLAN, InstallPlan
from functions.core.resources.subscriptions import Subscription
from functions.core.resources.workloads import JOB, Job


def unpack_failure(subscription: Subscription) -> Condition | None:
    """The condition that shows it: one of its own from OLM 0.25, the plan's before."""
    if subscription.is_being_deleted:
        return None
    if _shows_a_failed_job(subscription):
        return subscription.condition("BundleUnpackFailed")
    condition = subscription.condition("InstallPlanFailed")
    return condition if condition.status == "True" and tells_of_unpacking(condition) else None


def _shows_a_failed_job(subscription: Subscription) -> bool:
    return tells_of_a_failed_job(subscription.condition("BundleUnpackFailed"))


def failed_to_unpack(plan: InstallPlan) -> bool:
    return plan.phase == "Failed" and bool(
        plan.failed_bundles or tells_of_unpacking(plan.condition("Installed"))
    )


def still_fails(subscription: Subscription, view: View) -> bool:
    """Before 0.25 its condition is a copy of the plan's, and lags behind a new plan."""
    if not unpack_failure(subscription):
        return False
    if _shows_a_failed_job(subscription):
        return True
    plan = subscription.plan(view)
    return not plan or failed_to_unpack(plan)


def has_lost_its_plan(subscription: Subscription, view: View) -> bool:
    """Before 0.25, that is a wedge, whatever the plan failed of."""
    return (
        not _shows_a_failed_job(subscription)
        and view.covers(INSTALL_PLAN, subscription.namespace)
        and not subscription.plan(view)
    )


def failed_plan(subscription: Subscription, view: View) -> InstallPlan | None:
    plan = subscription.plan(view)
    return plan if plan and failed_to_unpack(plan) and not plan.is_being_deleted else None


def jobs_of(catalog: AnyRef, view: View, *, finished_too: bool = True) -> list[Job]:
    """The catalog's unpack Jobs, newest first."""
    jobs = []
    for job in view.list(JOB, catalog.namespace):
        ref = job.owner(CONFIG_MAP)
        if ref and (finished_too or not job.shows("Complete")) and not job.is_being_deleted:
            config_map = view.get(ref)
            if config_map and config_map.owner(CATALOG_SOURCE) == catalog:
                jobs.append(job)
    return sorted(jobs, key=lambda job: job.age_order, reverse=True)


def unfinished_jobs(catalog: AnyRef, view: View) -> list[Job]:
    """Those that have failed or still run."""
    return jobs_of(catalog, view, finished_too=False)


def job_name(image: str) -> str:
    return hashlib.sha256(image.encode()).hexdigest()[:63]


def named_jobs(subscriptions: list[Subscription], view: View) -> set[str]:
    """Before 0.25 the plan lists its bundles' images, and a Job is named after its image."""
    plans = filter(None, (failed_plan(each, view) for each in subscriptions))
    images = (lookup.image for plan in plans for lookup in plan.bundle_lookups)
    return {job_name(image) for image in images}


def suspects(subscriptions: list[Subscription], view: View) -> list[Subscription]:
    """Those likeliest to be the culprit, by name. OLM marks the whole namespace alike."""

    def innocence(subscription: Subscription) -> tuple[bool, bool, bool]:
        plan = failed_plan(subscription, view)
        return (
            not (plan and subscription.current_csv in plan.failed_bundles),
            bool(subscription.installed_csv),
            subscription.state == "AtLatestKnown",
        )

    ranks = {each.name: innocence(each) for each in subscriptions}
    least = min(ranks.values())
    likeliest = (each for each in subscriptions if ranks[each.name] == least)
    return sorted(likeliest, key=lambda each: each.name)
