from collections.abc import Iterable, Iterator
from dataclasses import replace

from functions.core.model.findings import Finding, Link
from functions.core.model.objects import Condition, shortened
from functions.core.model.operators import (
    Stage,
    progressing,
    unchecked,
)
from functions.core.model.rule import Context, Said
from functions.core.operators import olm_messages, unpack_causes, unpacking
from functions.core.operators.allowances import DEADLINE, MOMENT
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.pods.pulls import pull_code
from functions.core.operators.recognised import reason_of, with_recognised
from functions.core.operators.refusals import refusal_in
from functions.core.operators.rule import operator_rule
from functions.core.operators.unpack_causes import UnpackCause
from functions.core.resources.config_maps import CONFIG_MAP
from functions.core.resources.subscriptions import Subscription
from functions.core.resources.workloads import JOB, Job
from functions.operator_stuck import unpack_jobs
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.operator_stuck.resolution import current_condition

_EFFECT = "so nothing in namespace {} installs or upgrades."
_UNDER_WAY = "a bundle is being unpacked"


@operator_rule(
    EXPLAIN_OPERATOR,
    Stage.UNPACK,
    only=OlmV0,
    gets=(CONFIG_MAP, *unpack_causes.GETS),
    lists=(JOB, *unpack_causes.LISTS),
    reads=unpack_causes.READS,
)
def blocked_unpack(operator: OlmV0, context: Context) -> Iterator[Said]:
    if not (sub := operator.subscription):
        return
    failure = current_condition(operator, "BundleUnpackFailed")
    if failure and not olm_messages.tells_of_a_race(failure) and not unpack_jobs.retries(operator):
        yield _failed(operator, failure)
    elif unpack_jobs.is_unpacking(operator):
        if jobs := unpack_jobs.awaited_jobs(operator):
            found = (each for job in jobs for each in _held(operator, job))
            held: list[Said] = list(_one_for_each_cure(found))
            yield from held or [progressing(_UNDER_WAY)]
        elif not operator.csv or operator.plan:  # else its condition may be left from earlier
            yield _without_a_job(operator, sub)
        elif not operator.view.covers(JOB, sub.catalog.namespace):
            yield unchecked(JOB)


def _one_for_each_cure(findings: Iterable[Finding]) -> Iterator[Finding]:
    """A full quota or a lost mirror holds every Job alike."""
    alike: dict[str, list[Finding]] = {}
    for each in findings:
        alike.setdefault(each.code, []).append(each)
    for *others, oldest in alike.values():
        images = [each.subject.bundle_image for each in others if isinstance(each.subject, Job)]
        more = (
            f"; the same cause blocks the Jobs for {shortened(', '.join(images))}" if images else ""
        )
        yield replace(oldest, evidence=oldest.evidence + more)


def _without_a_job(operator: OlmV0, sub: Subscription) -> Said:
    condition = sub.condition("BundleUnpacking")
    # Where Jobs can be seen and none runs, this message is about one that has ended.
    sees_jobs = operator.view.covers(JOB, sub.catalog.namespace)
    if olm_messages.tells_of_a_failed_pull(condition) and not sees_jobs:
        code, quote = pull_code(condition.message), shortened(condition.message)
        advice = unpack_causes.advice_for(code)
        cause = UnpackCause(code, reason_of(condition), advice, quote=quote)
        return _on_suspect(operator, "A bundle's image cannot be pulled", cause)
    if not operator.has_lasted(DEADLINE + MOMENT, sub.created, sub.last_updated):
        return progressing(_UNDER_WAY)
    # Before 0.25 the plan names the image, and repeats what the Job's pod shows.
    lookups = operator.plan.bundle_lookups if operator.plan else []
    quote = "; ".join(
        f"{each.image}: {c.cause()}" for each in lookups for c in each.conditions[-1:]
    )
    cause = UnpackCause(
        "no-job",
        with_recognised("it is waiting, and no unpack Job was found", quote),
        f"Look for the Job in namespace {sub.catalog.namespace}. If there is none, the logs of "
        "OLM's catalog-operator say who refused it.",
        quote=quote,
    )
    return _on_suspect(operator, "A bundle does not get unpacked", cause)


def _failed(operator: OlmV0, condition: Condition) -> Finding:
    if olm_messages.tells_of_a_bad_bundle(condition):
        code, problem = "malformed-bundle", "A bundle is malformed"
        advice = "Choose another version, or have the bundle fixed. Deleting the Job does nothing."
    elif olm_messages.tells_of_an_unwritten_plan(condition):
        code, problem = "plan-not-written", "OLM cannot write the install plan"
        advice = (
            f"{refusal_in(condition.message).advice} Leave the Jobs alone: no bundle is at fault. "
            "OLM tries again within 15 minutes, or at once if you annotate the Subscription."
        )
    else:
        code, problem = "unpack-failed", "A bundle failed to unpack"
        advice = "Fix the cause, delete the failed Job, and annotate the Subscription."
    cause = UnpackCause(code, reason_of(condition), advice, quote=shortened(condition.message))
    return _on_suspect(operator, problem, cause)


def _on_suspect(operator: OlmV0, problem: str, cause: UnpackCause) -> Finding:
    suspect = unpacking.suspects(list(operator.subscriptions), operator.view)[0]
    head = operator.head if suspect.ref != operator.ref else ()
    return Finding(
        suspect,
        problem=f"{problem}, {_EFFECT.format(operator.namespace)}",
        evidence=cause.says,
        remedy=cause.advice,
        code=cause.code,
        facts=cause,
        chain=(*head, Link(suspect.ref, cause.says, cause.quote)),
        affects=operator.everyone,
        quote=cause.quote,
    )


def _held(operator: OlmV0, job: Job) -> Iterator[Finding]:
    is_overdue = unpack_jobs.is_overdue(job, operator)
    if job.shows("Complete"):
        cause = UnpackCause(
            "empty-bundle", "it is Complete, but its ConfigMap holds no bundle", "Delete the Job."
        )
        is_held = is_overdue
    elif found := unpack_causes.cause_of(job, operator.view, operator.now):
        cause = found
        is_held = is_overdue or (found.is_lasting and operator.has_lasted(MOMENT, job.created))
    else:
        cause = UnpackCause("job-never-ends", "it does not end", "Read the logs of its pod.")
        is_held = is_overdue
    if is_held:
        yield Finding(
            job,
            problem=f"A bundle does not get unpacked, {_EFFECT.format(operator.namespace)}",
            evidence=f"the Job unpacks {job.bundle_image or 'a bundle'}; {cause.says}",
            remedy=f"{cause.advice} OLM continues by itself, unless the Job fails first: then "
            "delete it, and annotate the Subscription.",
            code=cause.code,
            facts=cause,
            quote=cause.quote,
            chain=(*operator.chain_to_plan, Link(job.ref, cause.says), *cause.links),
            affects=operator.everyone,
        )
