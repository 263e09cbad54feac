from collections.abc import Iterator
from dataclasses import dataclass, replace

from functions.bundle_unpack_failed.function import RETRY_BUNDLE_UNPACK
from functions.core.model.actions import Action, Delete, Patch, Right
from functions.core.model.findings import Finding, Grace, Link, Repair
from functions.core.model.objects import shortened
from functions.core.model.operators import Stage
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

_IF_IT_FAILS_AGAIN = "If it fails again, check that the cluster can pull the bundle's image."


@rule(
    RETRY_BUNDLE_UNPACK,
    SUBSCRIPTION,
    stage=Stage.UNPACK,
    default=Mode.REPAIR,
    gets=(INSTALL_PLAN, CONFIG_MAP, CATALOG_SOURCE, *unpack_causes.GETS),
    lists=(JOB, *unpack_causes.LISTS),
    reads=unpack_causes.READS,
    writes=(Right("delete", JOB), Right("delete", INSTALL_PLAN), Right("patch", SUBSCRIPTION)),
    recovery=OPERATOR_IS_INSTALLED,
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
            cause = unpack_causes.cause_of(job, TolerantView(view), context.now)
            yield _of_job(job, retry, cause)

    if failing and not jobs:
        suspects = unpacking.suspects(failing, view)
        culprit = suspects[0]
        if culprit.name == subscription.name and not unpacking.has_lost_its_plan(culprit, view):
            retry = _retry(suspects, view, context)
            yield replace(
                retry.finding(
                    code="job-gone",
                    evidence="no unpack Job is left, but the Subscription shows "
                    + (failure.reason or failure.type),
                    remedy=f"{retry.remedy} {_IF_IT_FAILS_AGAIN}",
                ),
                quote=shortened(failure.message),
                grace=Grace.BEFORE_REPORT,
                fingerprint=culprit.unpack_retry,
                assumes_missing=((JOB, culprit.catalog.namespace),),
                shown_by_status=True,
            )


@dataclass(frozen=True)
class _Retry:
    """The write that makes OLM resolve again, for the first of the `suspects`."""

    suspects: list[Subscription]
    blocks: tuple[str, ...]
    action: Action
    remedy: str

    def finding(self, code: str, evidence: str, remedy: str) -> Finding:
        culprit = self.suspects[0]
        catalogs = dict.fromkeys(each.catalog for each in self.suspects)
        return Finding(
            culprit,
            code=code,
            problem=f"A bundle for Subscription {culprit.namespace}/{culprit.name} failed to "
            "unpack, so nothing in that namespace installs or upgrades.",
            evidence=evidence,
            remedy=remedy,
            repair=Repair((self.action,)),
            target=culprit.ref,
            # The choice among them is a guess, so the opt-out of any counts.
            guarded_by=(*(each.ref for each in self.suspects), *catalogs),
            blocks=self.blocks,
        )


def _retry(suspects: list[Subscription], view: View, context: Context) -> _Retry:
    """Before OLM 0.25 a Failed plan stands in the way; later, nothing does."""
    culprit = suspects[0]
    action: Action
    if plan := unpacking.failed_plan(culprit, view):
        action, step = Delete(plan), f"Delete the Failed plan {plan.name}"
    else:
        annotations = {RETRY_ANNOTATION: context.now.isoformat(timespec="milliseconds")}
        action = Patch(culprit, {"metadata": {"annotations": annotations}})
        step = f"Annotate Subscription {culprit.name}"
    blocks = names(culprit.neighbours(view))
    return _Retry(suspects, blocks, action, f"{step}, so that OLM unpacks again.")


def _of_job(job: Job, retry: _Retry, cause: unpack_causes.UnpackCause | None) -> Finding:
    failure = job.condition("Failed")
    reason = failure.reason or "no cause given"
    of_bundle = f" for {job.bundle_image}" if job.bundle_image else ""
    evidence = f"the unpack Job{of_bundle} failed: {reason}{f'; {cause.says}' if cause else ''}"
    steps = f"Delete the Job. {retry.remedy}"
    is_futile = cause and cause.still_stands
    if not cause:
        remedy = f"{steps} {_IF_IT_FAILS_AGAIN}"
    elif is_futile:
        remedy = f"{cause.advice} Until then, a new Job would fail too. Afterwards: {steps}"
    else:
        remedy = f"{steps} If it fails again: {cause.advice}"
    futile = "would-fail-again" if cause and cause.pod_fault else "pod-refused"
    finding = retry.finding(futile if is_futile else "job-failed", evidence, remedy)
    return replace(
        finding,
        subject=job,
        facts=cause or finding.facts,
        quote=cause.quote if cause else shortened(failure.message),
        repair=None if is_futile else Repair((Delete(job), retry.action)),
        guarded_by=(*finding.guarded_by, *filter(None, [job.owner(CONFIG_MAP)])),
        chain=(
            Link(finding.subject.ref, "its bundle failed to unpack"),
            Link(job.ref, reason, quote=shortened(failure.message)),
            *(cause.links if cause else ()),
        ),
    )
