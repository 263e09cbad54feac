"""The Jobs that a Subscription waits for. No message of OLM names them."""

from functions.core.operators import olm_messages, unpacking
from functions.core.operators.allowances import DEADLINE, MOMENT
from functions.core.resources.config_maps import CONFIG_MAP
from functions.core.resources.subscriptions import Subscription
from functions.core.resources.workloads import JOB, Job
from functions.operator_stuck.group_faults import go_duration
from functions.operator_stuck.install import Install
from functions.operator_stuck.resolution import current_condition


def is_unpacking(install: Install) -> bool:
    plan = install.plan
    return bool(current_condition(install, "BundleUnpacking") or (plan and plan.is_unpacking))


def awaited_jobs(install: Install) -> list[Job]:
    """Those that run, or that have ended and left no bundle. The newest first."""
    view, plan = install.view, install.plan
    catalogs = dict.fromkeys(each.catalog for each in install.subscriptions)
    jobs = [job for catalog in catalogs for job in unpacking.unfinished_jobs(catalog, view)]
    for home in dict.fromkeys(each.namespace for each in catalogs):
        if not view.covers(CONFIG_MAP, home):  # which would tie each Job to its catalog
            known = {job.ref for job in jobs}
            jobs += [j for j in view.list(JOB, home) if j.bundle_image and j.ref not in known]
    jobs = [job for job in jobs if not job.shows("Failed") and not job.shows("Complete")]
    if not jobs:
        ended = (job for catalog in catalogs for job in unpacking.jobs_of(catalog, view))
        jobs = [job for job in ended if job.shows("Complete") and _is_empty(job, install)]
    if plan and plan.is_unpacking:
        names = {unpacking.job_name(lookup.image) for lookup in plan.bundle_lookups}
        images = {lookup.image for lookup in plan.bundle_lookups}
        jobs = [job for job in jobs if job.name in names or job.bundle_image in images]
    return sorted(jobs, key=lambda job: (job.age_order, job.name), reverse=True)


def is_overdue(job: Job, install: Install) -> bool:
    if job.shows("Complete"):
        return install.has_lasted(MOMENT, job.created, job.condition("Complete").since)
    timeouts = (go_duration(g.unpack_timeout) for g in install.groups)
    return install.has_lasted((next(timeouts, None) or DEADLINE) + MOMENT, job.created)


def has_waited_out_a_job(install: Install, sub: Subscription) -> bool:
    """Not one that is installed and has no plan: its condition may be left from earlier."""
    is_waiting = not install.csv or bool(install.plan)
    return is_waiting and install.has_lasted(DEADLINE + MOMENT, sub.created, sub.last_updated)


def standing_failure(install: Install) -> str:
    """What BundleUnpackFailed says, unless it is left from a race that OLM has got over."""
    condition = current_condition(install, "BundleUnpackFailed")
    return "" if not condition or olm_messages.tells_of_a_race(condition) else condition.cause()


def _is_empty(job: Job, install: Install) -> bool:
    ref = job.owner(CONFIG_MAP)
    config_map = install.view.get(ref) if ref else None
    return bool(config_map and not config_map.has_data)
