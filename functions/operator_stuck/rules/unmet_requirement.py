from collections.abc import Iterator
from dataclasses import dataclass

from functions.core.model.findings import Facts, Finding, Link
from functions.core.model.objects import AnyRef, shortened
from functions.core.model.operators import (
    Stage,
    overdue,
    unchecked,
)
from functions.core.model.rule import Context, Said
from functions.core.operators import cluster_messages, olm_messages
from functions.core.operators.allowances import MOMENT, START
from functions.core.operators.olm_v0 import FALLS_OF_A_FLAP, OlmV0
from functions.core.operators.recognised import reason_of, with_recognised
from functions.core.operators.rule import operator_rule
from functions.core.resources.csvs import CSV, Csv, CsvRequirement, Transition
from functions.core.resources.install_plans import InstallPlan
from functions.core.resources.services import API_SERVICE, ApiService
from functions.core.resources.workloads import DEPLOYMENT
from functions.operator_stuck.commands import nudging
from functions.operator_stuck.function import EXPLAIN_OPERATOR

_BY_ITSELF = "OLM then goes on by itself."
_UNWRITTEN = "OLM cannot write the operator's Deployment, certificate or webhook."
# By the reason in a CSV's status.
_CODES = {
    "InvalidInstallModes": "invalid-bundle",
    "InvalidInstallStrategy": "invalid-bundle",
    "InvalidWebhookDescription": "invalid-bundle",
    "APIServiceResourceIssue": "api-service-taken",
    "APIServiceInstallFailed": "api-service-taken",
    "OwnerConflict": "api-owned-twice",
    "InstallComponentFailed": "not-written",
    "InstallComponentFailedNoRetry": "forbidden",
}
_WORDS = {
    "invalid-bundle": ("The operator's bundle is invalid.", "Install another version."),
    "api-service-taken": (
        "The operator's APIService, or its Service, Secret or roles, are missing or another's.",
        f"Remove the other owner of what the message names. {_BY_ITSELF}",
    ),
    "api-owned-twice": (
        "Another CSV owns one of this operator's APIs.",
        "Keep one of the two, and delete the other's Subscription and CSV. Keep the CRDs, since "
        f"deleting one deletes its objects. {_BY_ITSELF}",
    ),
    "not-written": (_UNWRITTEN, f"Fix what the message names. {_BY_ITSELF}"),
    "forbidden": (
        _UNWRITTEN,
        "Allow what was forbidden. OLM tries again only once RBAC or the OperatorGroup's service "
        "account changes.",
    ),
    "immutable-field": (
        _UNWRITTEN,
        "The new version changes a field that cannot be changed. Delete the old Deployment; OLM "
        "recreates it, and the operator is down meanwhile.",
    ),
    "certificate-not-valid": (
        "The certificate that OLM made for the operator's API is not valid now.",
        "Check the nodes' clocks. Then delete the Secret of its Service, whose name ends in "
        "-service-cert; OLM makes a new one.",
    ),
}
_REMEDIES = {
    "CustomResourceDefinition": "Install the CRD, in the version that is asked for, or the "
    "operator that provides it.",
    "ServiceAccount": "Restore the service account and its roles, or reinstall the operator by "
    "deleting its Subscription and CSV but not its CRDs. Only a plan makes them.",
    "ClusterServiceVersion": "Upgrade Kubernetes, or install a version that supports this one.",
}


@dataclass(frozen=True)
class RequirementFacts(Facts):
    csv: AnyRef
    missing: tuple[tuple[str, str], ...] = ()  # the kind and name of each


@operator_rule(EXPLAIN_OPERATOR, Stage.REQUIREMENT, only=OlmV0, gets=(API_SERVICE,))
def unmet_requirement(operator: OlmV0, context: Context) -> Iterator[Said]:
    if not (csv := operator.csv) or csv.is_being_deleted:
        return
    fall, deployments = _endless_fall(operator, csv), operator.deployments
    if finding := _cause(operator, csv, fall):
        yield finding
    elif fall:
        why = f"{csv.name} keeps falling back from Succeeded: {reason_of(fall)}"
        yield overdue(why, shortened(fall.message))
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


def _endless_fall(operator: OlmV0, csv: Csv) -> Transition | None:
    """OLM reinstalls it, calls it Succeeded, and finds the same fault again, within seconds.

    Restarts of its pod look alike, but whether those are a fault is for the pod to show.
    """
    falls = csv.falls[-FALLS_OF_A_FLAP:]
    times = [each.time for each in falls if each.time]
    is_fast = len(times) == FALLS_OF_A_FLAP and times[-1] - times[0] < START
    if not is_fast or operator.has_lasted(2 * MOMENT, *times):
        return None
    is_restart = any(olm_messages.tells_of_a_restart(each.message) for each in falls)
    return falls[-1] if len({each.reason for each in falls}) == 1 and not is_restart else None


def _cause(operator: OlmV0, csv: Csv, fall: Transition | None) -> Finding | None:
    if csv.is_leaving or operator.blocking_csv or (csv.phase == "Succeeded" and not fall):
        return None
    plan = operator.plan
    # Some failures go round through Pending and InstallReady, so look back one round.
    is_between = csv.status.reason in (
        "NeedsReinstall",
        "AllRequirementsMet",
        "RequirementsUnknown",
    )
    steps = [csv.status, *(reversed(csv.history[-3:]) if is_between else ())]
    steps += [fall] if fall else []
    failure = next((each for each in steps if each.reason in _CODES), None)
    if csv.status.is_unmet:
        is_planned = plan and plan.is_unfinished and not operator.has_lasted(START, plan.created)
        if not is_planned and operator.has_lasted(2 * MOMENT, csv.unsettled_since):
            return _unmet(operator, csv)
    elif failure and (
        fall
        or _CODES[failure.reason] == "invalid-bundle"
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
    code, says, quote = _CODES[failure.reason], reason_of(failure), shortened(failure.message)
    if code == "api-owned-twice":
        says = "; ".join([says, *_other_owners(operator, csv)])
    elif cluster_messages.tells_of_an_immutable_field(failure.message):
        code = "immutable-field"
    elif olm_messages.tells_of_an_expired_certificate(failure.message):
        code = "certificate-not-valid"
    (problem, remedy), facts = _WORDS[code], RequirementFacts(csv.ref)
    chain = (*operator.chain[:-1], Link(csv.ref, says, quote))
    return Finding(csv, problem, says, remedy, code, facts, chain=chain, quote=quote)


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
    otherwise = "Install or bring back the API that is named."
    remedies = dict.fromkeys(_REMEDIES.get(each.kind, otherwise) for each in unmet)
    says = "; ".join(with_recognised(each.describe(), each.details) for each in unmet)
    quote = shortened("; ".join(filter(None, (e.details for e in unmet))) or csv.status.message)
    link = Link(csv.ref, says or reason_of(csv.status), quote)
    return Finding(
        csv,
        problem="The cluster lacks something that this operator requires.",
        evidence=link.says,
        remedy=" ".join(
            [*remedies, "OLM then goes on within 5 minutes, or once you annotate the CSV."]
        ),
        code="requirement-missing",
        facts=RequirementFacts(csv.ref, tuple((each.kind, each.name) for each in unmet)),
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


def _other_owners(operator: OlmV0, csv: Csv) -> Iterator[str]:
    apis = {api.key for api in csv.owned_apis}
    for other in operator.view.list(CSV, csv.namespace):
        shared = sorted(api.name or api.key for api in other.owned_apis if api.key in apis)
        if shared and other.name not in (csv.name, csv.replaces):
            yield f"{other.name} owns {', '.join(shared)} too"
