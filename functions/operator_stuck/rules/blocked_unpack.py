from collections.abc import Iterable, Iterator
from dataclasses import replace

from functions.core.model.findings import Finding, Link
from functions.core.model.objects import Condition, shortened
from functions.core.model.rule import rule
from functions.core.operators import olm_messages, unpack_causes, unpacking
from functions.core.operators.allowances import MOMENT
from functions.core.operators.pod_faults import ADVICE, Trouble, advice_on_refusal
from functions.core.operators.unpack_causes import UnpackCause
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.core.resources.workloads import Job
from functions.operator_stuck import unpack_jobs
from functions.operator_stuck.checks import GETS, LISTS, operator_check
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.operator_stuck.install import Install

_EFFECT = "so nothing in namespace {} installs or upgrades."


@rule(
    EXPLAIN_OPERATOR,
    SUBSCRIPTION,
    gets=(*GETS, *unpack_causes.GETS),
    lists=(*LISTS, *unpack_causes.LISTS),
    explains=("blocked-install-plan", "unexplained-operator"),
)
@operator_check
def blocked_unpack(install: Install) -> Iterator[Finding]:
    if not (sub := install.subscription):
        return
    if failure := unpack_jobs.standing_failure(install):
        yield _failed(install, failure, sub.condition("BundleUnpackFailed"))
    elif unpack_jobs.is_unpacking(install):
        jobs = unpack_jobs.awaited_jobs(install)
        yield from _one_for_each_cure(each for job in jobs for each in _held(install, job))
        condition = sub.condition("BundleUnpacking")
        if not jobs and olm_messages.tells_of_a_failed_pull(condition):
            yield _on_suspect(
                *(install, "A bundle's image cannot be pulled", condition.cause()),
                f"{ADVICE[Trouble.NOT_PULLED]} The Job takes the catalog's spec.secrets.",
            )
        elif not jobs and unpack_jobs.has_waited_out_a_job(install, sub):
            yield _on_suspect(
                *(install, "A bundle does not get unpacked", _without_a_job(install)),
                f"Look for the Job in namespace {sub.catalog.namespace}. If there is none, the "
                "logs of OLM's catalog-operator say who refused it.",
            )


def _one_for_each_cure(findings: Iterable[Finding]) -> Iterator[Finding]:
    """A full quota or a lost mirror holds every Job alike."""
    alike: dict[str, list[Finding]] = {}
    for each in findings:
        alike.setdefault(each.remedy, []).append(each)
    for *others, oldest in alike.values():
        images = [each.subject.bundle_image for each in others if isinstance(each.subject, Job)]
        more = f"; so it is with the Jobs for {shortened(', '.join(images))}" if images else ""
        yield replace(oldest, evidence=oldest.evidence + more)


def _without_a_job(install: Install) -> str:
    """Before 0.25 the plan names the image, and repeats what the Job's pod shows."""
    lookups = install.plan.bundle_lookups if install.plan else []
    said = (f"{each.image}: {c.cause()}" for each in lookups for c in each.conditions[-1:])
    return "; ".join(["it waits, and no unpack Job is seen", *said])


def _failed(install: Install, failure: str, condition: Condition) -> Finding:
    if olm_messages.tells_of_a_bad_bundle(condition):
        remedy = "Choose another version, or have the bundle mended. Deleting the Job does nothing."
        return _on_suspect(install, "A bundle is malformed", failure, remedy)
    if olm_messages.tells_of_an_unwritten_plan(condition):
        remedy = f"{advice_on_refusal(failure)} Leave the Jobs alone: no bundle is at fault. OLM "
        remedy += "tries again within 15 minutes, or at once if you annotate the Subscription."
        return _on_suspect(install, "OLM cannot write the install plan", failure, remedy)
    remedy = "Mend the cause, delete the failed Job, and annotate the Subscription."
    return _on_suspect(install, "A bundle failed to unpack", failure, remedy)


def _on_suspect(install: Install, problem: str, says: str, remedy: str) -> Finding:
    suspect = unpacking.suspects(list(install.subscriptions), install.view)[0]
    head = install.head if suspect.ref != install.operator.ref else ()
    problem = f"{problem}, {_EFFECT.format(install.namespace)}"
    chain = (*head, Link(suspect.ref, says))
    return Finding(suspect, problem, says, remedy, chain=chain, affects=install.everyone)


def _held(install: Install, job: Job) -> Iterator[Finding]:
    is_overdue = unpack_jobs.is_overdue(job, install)
    if job.shows("Complete"):
        cause = UnpackCause("it is Complete, but its ConfigMap holds no bundle", "Delete the Job.")
        is_held = is_overdue
    elif found := unpack_causes.cause_of(job, install.view, install.now):
        cause = found
        is_held = is_overdue or (found.is_lasting and install.has_lasted(MOMENT, job.created))
    else:
        cause, is_held = UnpackCause("it does not end", "Read the logs of its pod."), is_overdue
    if is_held:
        yield Finding(
            job,
            problem=f"A bundle does not get unpacked, {_EFFECT.format(install.namespace)}",
            evidence=f"the Job unpacks {job.bundle_image or 'a bundle'}; {cause.says}",
            remedy=f"{cause.advice} OLM goes on by itself, unless the Job fails first: then delete "
            "it, and annotate the Subscription.",
            chain=(*install.chain_to_plan, Link(job.ref, cause.says), *cause.links),
            affects=install.everyone,
        )
