from collections.abc import Iterator
from dataclasses import replace

from functions.bundle_unpack_failed import unpacking
from functions.core.findings import Action, Delete, Finding, Grace, Patch, cause
from functions.core.kinds import CONFIG_MAP, JOB, SUBSCRIPTION
from functions.core.model import Object
from functions.core.rule import Context, rule
from functions.core.subscriptions import SUBSCRIPTIONS, names, neighbours
from functions.core.view import View

RETRY_ANNOTATION = "opmedic/unpack-retry"
ADVICE = "If it fails again, check that the cluster can pull the bundle's image."


@rule(SUBSCRIPTIONS)
def failed_bundle_unpack(subscription: Object, view: View, context: Context) -> Iterator[Finding]:
    # Safe because a failed unpack has installed nothing, and OLM makes Job and plan anew.
    failure = unpacking.unpack_failure(subscription)
    if not failure:
        return
    everyone = view.list(SUBSCRIPTION, subscription.namespace)
    failing = [each for each in everyone if unpacking.unpack_failure(each)]
    catalogs = dict.fromkeys(map(unpacking.catalog_of, failing))
    jobs = {catalog: unpacking.unfinished_jobs(catalog, view) for catalog in catalogs}

    for catalog in catalogs:
        subscribers = [each for each in failing if unpacking.catalog_of(each) == catalog]
        for job in jobs[catalog]:
            if job.shows("Failed"):
                retry = _retry(unpacking.likeliest_culprit(subscribers, view), view, context)
                yield _after_deleting(job, retry)

    if failing and not any(jobs.values()):
        culprit = unpacking.likeliest_culprit(failing, view)
        if culprit.name == subscription.name:
            yield replace(
                _retry(culprit, view, context),
                evidence=f"no unpack Job is left, but the Subscription shows {cause(failure)}",
                grace=Grace.BEFORE_REPORT,
                state=culprit.text("metadata", "annotations", RETRY_ANNOTATION),
                absent=((JOB, unpacking.catalog_of(culprit).namespace),),
                self_evident=True,
            )


def _retry(culprit: Object, view: View, context: Context) -> Finding:
    """Make OLM resolve again. Before 0.25 a Failed plan stands in the way; later, nothing does."""
    action: Action
    if plan := unpacking.failed_plan(culprit, view):
        action, remedy = Delete(plan), f"Delete the Failed plan {plan.name}"
    else:
        annotations = {RETRY_ANNOTATION: context.now.isoformat(timespec="milliseconds")}
        action = Patch(culprit, {"metadata": {"annotations": annotations}})
        remedy = f"Annotate Subscription {culprit.name}"
    return Finding(
        culprit,
        problem=f"A bundle for Subscription {culprit.namespace}/{culprit.name} failed to unpack, "
        "so nothing in that namespace installs or upgrades.",
        evidence="",
        remedy=f"{remedy}, so that OLM unpacks again. {ADVICE}",
        actions=(action,),
        target=culprit.ref,
        guards=(culprit.ref, unpacking.catalog_of(culprit)),
        blocks=names(neighbours(culprit, view)),
    )


def _after_deleting(job: Object, retry: Finding) -> Finding:
    return replace(
        retry,
        subject=job,
        evidence=f"the unpack Job failed: {cause(job.condition('Failed')) or 'no cause given'}",
        remedy=f"Delete the Job. {retry.remedy}",
        actions=(Delete(job), *retry.actions),
        guards=(*retry.guards, *filter(None, [job.owner(CONFIG_MAP)])),
    )
