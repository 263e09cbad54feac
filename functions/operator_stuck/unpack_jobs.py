"""The Jobs that a Subscription waits for. No message of OLM names them."""

from functions.core.operators import olm_messages, unpacking
from functions.core.operators.allowances import DEADLINE, MOMENT
from functions.core.operators.olm_v0 import OlmV0
from functions.core.resources.config_maps import CONFIG_MAP
from functions.core.resources.workloads import JOB, Job
from functions.operator_stuck.group_faults import go_duration
from functions.operator_stuck.resolution import current_condition


def is_unpacking(operator: OlmV0) -> bool:
    plan = operator.plan
    if plan and plan.is_unpacking:
        return True
    if not current_condition(operator, "BundleUnpacking"):
        return retries(operator)
    # OLM leaves that condition on when it makes the plan, until a later resolution succeeds.
    return not plan or bool(awaited_jobs(operator))


def retries(operator: OlmV0) -> bool:
    """OLM keeps the condition of a failed Job until the next Job has succeeded."""
    failure = current_condition(operator, "BundleUnpackFailed")
    return bool(failure and olm_messages.tells_of_a_failed_job(failure) and awaited_jobs(operator))


def awaited_jobs(operator: OlmV0) -> list[Job]:
    """Those that run, or that have ended and left no bundle. The newest first."""
    view, plan = operator.view, operator.plan
    catalogs = dict.fromkeys(each.catalog for each in operator.subscriptions)
    jobs = [job for catalog in catalogs for job in unpacking.unfinished_jobs(catalog, view)]
    for home in dict.fromkeys(each.namespace for each in catalogs):
        if not view.covers(CONFIG_MAP, home):  # which would tie each Job to its catalog
            known = {job.ref for job in jobs}
            jobs += [j for j in view.list(JOB, home) if j.bundle_image and j.ref not in known]
    jobs = [job for job in jobs if not job.shows("Failed") and not job.shows("Complete")]
    if not jobs:
        ended = (job for catalog in catalogs for job in unpacking.jobs_of(catalog, view))
        jobs = [job for job in ended if job.shows("Complete") and _is_empty(job, operator)]
    if plan and plan.is_unpacking:
        names = {unpacking.job_name(lookup.image) for lookup in plan.bundle_lookups}
        images = {lookup.image for lookup in plan.bundle_lookups}
        jobs = [job for job in jobs if job.name in names or job.bundle_image in images]
    return sorted(jobs, key=lambda job: (job.age_order, job.name), reverse=True)


def is_overdue(job: Job, operator: OlmV0) -> bool:
    if job.shows("Complete"):
        return operator.has_lasted(MOMENT, job.created, job.condition("Complete").since)
    timeouts = (go_duration(g.unpack_timeout) for g in operator.groups)
    timeout = next((each for each in timeouts if each and each.total_seconds() > 0), DEADLINE)
    return operator.has_lasted(timeout + MOMENT, job.created)


def _is_empty(job: Job, operator: OlmV0) -> bool:
    ref = job.owner(CONFIG_MAP)
    config_map = operator.view.get(ref) if ref else None
    return bool(config_map and not config_map.has_data)
