from collections.abc import Iterator
from dataclasses import dataclass

from functions.core.model.findings import Facts, Finding, Link
from functions.core.model.objects import AnyRef, shortened
from functions.core.model.operators import (
    Stage,
    overdue,
    progressing,
    unchecked,
)
from functions.core.model.rule import Context, Said
from functions.core.operators.allowances import MOMENT, START
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.recognised import reason_of
from functions.core.operators.rule import operator_rule
from functions.core.resources.csvs import CSV, Csv, CsvRequirement, Transition
from functions.core.resources.install_plans import InstallPlan
from functions.core.resources.services import API_SERVICE, ApiService
from functions.core.resources.workloads import DEPLOYMENT
from functions.operator_stuck import csv_failures, requirements
from functions.operator_stuck.commands import nudging
from functions.operator_stuck.flaps import endless_fall
from functions.operator_stuck.function import EXPLAIN_OPERATOR

_BY_ITSELF = "OLM then continues by itself."
_WHEN = "OLM looks again within 5 minutes, or once you annotate the CSV."


@dataclass(frozen=True)
class RequirementFacts(Facts):
    csv: AnyRef
    missing: tuple[tuple[str, str], ...] = ()  # the kind and name of each
    rivals: tuple[AnyRef, ...] = ()  # other CSVs that own its APIs, or the one that it replaces


@operator_rule(EXPLAIN_OPERATOR, Stage.REQUIREMENT, only=OlmV0, gets=(API_SERVICE,))
def unmet_requirement(operator: OlmV0, context: Context) -> Iterator[Said]:
    if not (csv := operator.csv) or csv.is_being_deleted:
        return
    fall, deployments = endless_fall(csv, operator.now), operator.deployments
    if finding := _cause(operator, csv, fall):
        yield finding
    elif fall:
        why = f"{csv.name} keeps falling back from Succeeded: {reason_of(fall)}"
        yield overdue(why, shortened(fall.message))
    elif csv.status.reason == "OperatorConditionNotUpgradeable":
        yield progressing(f"{csv.name}: {csv.describe()}")  # the upgrade stage keeps the time
    elif csv.phase != "Succeeded":
        # A requirement just met is progress, as is a Deployment that is new or has just come up.
        since = [csv.unsettled_since, csv.supplied, *(each.created for each in deployments)]
        since += [each.condition("Available").since for each in deployments if each.is_available]
        yield operator.for_a_while(f"{csv.name}: {csv.describe()}", START, *since)
    elif not deployments or len(deployments) < len(operator.deployment_names):
        if not operator.view.covers(DEPLOYMENT, operator.namespace):
            yield unchecked(DEPLOYMENT)
        elif operator.deployment_names:
            yield overdue("its Deployment is gone")


def _cause(operator: OlmV0, csv: Csv, fall: Transition | None) -> Finding | None:
    if csv.is_leaving or operator.blocking_csv or (csv.phase == "Succeeded" and not fall):
        return None
    plan = operator.plan
    failure = csv_failures.standing_failure(csv, fall, operator.now)
    if csv.status.is_unmet:
        is_planned = plan and plan.is_unfinished and not operator.has_lasted(START, plan.created)
        if not is_planned and operator.has_lasted(2 * MOMENT, csv.unsettled_since):
            return _unmet(operator, csv)
    elif failure and (
        fall
        or failure.reason in csv_failures.BAD_BUNDLE
        or operator.has_lasted(MOMENT, csv.unsettled_since)
    ):
        return _failed(operator, csv, failure)
    elif all(each.is_settled for each in operator.deployments):
        api = _silent_api(operator, csv)
        if api and operator.has_lasted(START, api.condition("Available").since or api.created):
            return _unanswered(operator, csv, api)
    return None


def _silent_api(operator: OlmV0, csv: Csv) -> ApiService | None:
    refs = (API_SERVICE.ref("", f"{api.version}.{api.group}") for api in csv.owned_api_services)
    apis = filter(None, map(operator.view.get, refs))
    return next((each for each in apis if each.condition("Available").status == "False"), None)


def _failed(operator: OlmV0, csv: Csv, failure: Transition) -> Finding:
    cause, quote = csv_failures.cause_of(failure), shortened(failure.message)
    rivals = _other_owners(operator, csv) if cause.code == "api-owned-twice" else {}
    owning = (f"{ref.name} owns {', '.join(apis)} too" for ref, apis in rivals.items())
    says = "; ".join([cause.says, *owning])
    return Finding(
        csv,
        problem=cause.problem,
        evidence=says,
        remedy=cause.remedy,
        code=cause.code,
        facts=RequirementFacts(csv.ref, rivals=tuple(rivals)),
        chain=(*operator.chain[:-1], Link(csv.ref, says, quote)),
        quote=quote,
    )


def _unanswered(operator: OlmV0, csv: Csv, api: ApiService) -> Finding:
    available = api.condition("Available")
    link = Link(api.ref, reason_of(available), shortened(available.message))
    return Finding(
        csv,
        problem="The API server gets no answer from the operator's own API. Discovery fails "
        "meanwhile, so no namespace can finish terminating.",
        evidence=f"APIService {api.name} is not Available: {link.says}",
        remedy=f"Let the control plane reach the pods of Service {api.service.namespace}/"
        f"{api.service.name}: look for a firewall, a NetworkPolicy or a mesh. {_BY_ITSELF}",
        code="api-does-not-answer",
        facts=RequirementFacts(csv.ref, ((api.kind.name, api.name),)),
        chain=(*operator.chain, link),
        quote=link.quote,
    )


def _unmet(operator: OlmV0, csv: Csv) -> Finding:
    unmet = [each for each in csv.requirements if not each.is_met]
    unmet = [each for each in unmet if not _was_made_since(each, csv, operator.plan)] or unmet
    causes = [requirements.cause_of(each, csv) for each in unmet] or [requirements.UNLISTED]
    says = "; ".join(filter(None, (each.says for each in causes)))
    quote = shortened("; ".join(filter(None, (e.details for e in unmet))) or csv.status.message)
    link = Link(csv.ref, says or reason_of(csv.status), quote)
    return Finding(
        csv,
        problem=causes[0].problem,
        evidence=link.says,
        remedy=" ".join([*dict.fromkeys(each.remedy for each in causes), _WHEN]),
        code=causes[0].code,
        facts=RequirementFacts(
            csv.ref,
            tuple((each.kind, each.name) for each in unmet),
            (operator.old_csv.ref,) if operator.old_csv else (),
        ),
        chain=(*operator.chain[:-1], link),
        commands=(nudging(csv),),
        quote=quote,
    )


def _was_made_since(requirement: CsvRequirement, csv: Csv, plan: InstallPlan | None) -> bool:
    """A plan makes the CSV before its account and roles, and OLM keeps the list from its first
    look for as long as anything is missing."""
    if not plan or plan.phase != "Complete":
        return False
    done, looked = plan.condition("Installed").since, csv.status.time
    is_planned = any((s.kind, s.name) == (requirement.kind, requirement.name) for s in plan.steps)
    return is_planned and bool(done and looked and looked <= done)


def _other_owners(operator: OlmV0, csv: Csv) -> dict[AnyRef, list[str]]:
    """Each with the APIs that it shares."""
    apis = {api.key for api in csv.owned_apis}
    return {
        other.ref: shared
        for other in operator.view.list(CSV, csv.namespace)
        if other.name not in (csv.name, csv.replaces)
        and (shared := sorted(api.name or api.key for api in other.owned_apis if api.key in apis))
    }
