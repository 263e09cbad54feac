from collections.abc import Iterator
from dataclasses import replace

from functions.bundle_unpack_failed.function import RETRY_BUNDLE_UNPACK
from functions.core.model.actions import Action, Delete, Patch, Right
from functions.core.model.findings import Finding, Grace, Link, Repair
from functions.core.model.rule import Context, rule
from functions.core.model.settings import Mode
from functions.core.model.view import TolerantView, View
from functions.core.operators import unpack_causes, unpacking
from functions.core.operators.recoveries import OPERATOR_IS_INSTALLED
from functions.core.operators.subscription_checks import subscription_check
from functions.core.resources.catalogs import (
    CATALOG_SOURCE,
)
from functions.core.resources.config_maps import CONFIG_MAP
from functions.core.resources.install_plans import INSTALL_PLAN
from functions.core.resources.subscriptions import (
    RETRY_ANNOTATION,
    SUBSCRIPTION,
    Subscription,
    names,
)
from functions.core.resources.workloads import JOB, Job

ADVICE = "If it fails again, check that the cluster can pull the bundle's image."


@rule(
    RETRY_BUNDLE_UNPACK,
    SUBSCRIPTION,
    default=Mode.REPAIR,
    gets=(INSTALL_PLAN, CONFIG_MAP, CATALOG_SOURCE, *unpack_causes.GETS),
    lists=(JOB, *unpack_causes.LISTS),
    writes=(Right("delete", JOB), Right("delete", INSTALL_PLAN), Right("patch", SUBSCRIPTION)),
    recovery=OPERATOR_IS_INSTALLED,
    explains=("blocked-unpack", "unexplained-operator"),
)
@subscription_check
def failed_bundle_unpack(
    subscription: Subscription, view: View, context: Context
) -> Iterator[Finding]:
    # Safe because a failed unpack has installed nothing, and OLM makes Job and plan anew.
    failure = unpacking.unpack_failure(subscription)
    if not failure:
        return
    everyone = view.list(SUBSCRIPTION, subscription.namespace)
    failing = [each for each in everyone if unpacking.still_fails(each, view)]
    catalogs = dict.fromkeys(each.catalog for each in failing)
    jobs = [(each, job) for each in catalogs for job in unpacking.unfinished_jobs(each, view)]
    # A shared catalog also holds the Jobs of other namespaces' bundles.
    named = unpacking.named_jobs(failing, view)
    for catalog, job in [(each, job) for each, job in jobs if job.name in named] or jobs:
        if job.shows("Failed"):
            subscribers = [each for each in failing if each.catalog == catalog]
            retry = _retry(unpacking.suspects(subscribers, view), view, context)
            yield _after_deleting(
                job, retry, unpack_causes.cause_of(job, TolerantView(view), context.now)
            )

    if failing and not jobs:
        suspects = unpacking.suspects(failing, view)
        culprit = suspects[0]
        if culprit.name == subscription.name and not unpacking.has_lost_its_plan(culprit, view):
            yield replace(
                _retry(suspects, view, context),
                evidence=f"no unpack Job is left, but the Subscription shows {failure.cause()}",
                grace=Grace.BEFORE_REPORT,
                fingerprint=culprit.unpack_retry,
                assumes_missing=((JOB, culprit.catalog.namespace),),
                shown_by_status=True,
            )


def _retry(suspects: list[Subscription], view: View, context: Context) -> Finding:
    """Make OLM resolve again. Before 0.25 a Failed plan stands in the way; later, nothing does."""
    culprit = suspects[0]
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
        repair=Repair((action,)),
        target=culprit.ref,
        # The choice among them is a guess, so the opt-out of any counts.
        guarded_by=(*(s.ref for s in suspects), *dict.fromkeys(s.catalog for s in suspects)),
        blocks=names(culprit.neighbours(view)),
    )


def _after_deleting(job: Job, retry: Finding, cause: unpack_causes.UnpackCause | None) -> Finding:
    failure = job.condition("Failed").cause() or "no cause given"
    of_bundle = f" for {job.bundle_image}" if job.bundle_image else ""
    finding = replace(
        retry,
        subject=job,
        evidence=f"the unpack Job{of_bundle} failed: {failure}{f'; {cause.says}' if cause else ''}",
        remedy=f"Delete the Job. {retry.remedy}",
        repair=Repair((Delete(job), *retry.actions)),
        guarded_by=(*retry.guarded_by, *filter(None, [job.owner(CONFIG_MAP)])),
        chain=(
            Link(retry.subject.ref, "its bundle failed to unpack"),
            Link(job.ref, failure),
            *(cause.links if cause else ()),
        ),
    )
    if not cause:
        return finding
    if not cause.still_stands:
        advice = f"If it fails again: {cause.advice}"
        return replace(finding, remedy=finding.remedy.replace(ADVICE, advice))
    remedy = f"{cause.advice} A new Job would fail alike until then. Afterwards: {finding.remedy}"
    return replace(finding, remedy=remedy.removesuffix(f" {ADVICE}"), repair=None)
