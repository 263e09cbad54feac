from collections.abc import Iterator
from dataclasses import replace

from functions.core.model.findings import Finding, Link
from functions.core.model.rule import rule
from functions.core.operators import cluster_messages, olm_messages
from functions.core.operators.allowances import MOMENT, START
from functions.core.resources.csvs import CSV, Csv, Requirement, Transition
from functions.core.resources.install_plans import InstallPlan
from functions.core.resources.services import API_SERVICE, ApiService
from functions.operator_stuck import state
from functions.operator_stuck.checks import GETS, LISTS, V0_OPERATORS, nudging, operator_check
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.operator_stuck.install import Install

_BY_ITSELF = "OLM then goes on by itself."
_BAD_BUNDLE = ("The operator's bundle is invalid.", "Install another version.")
_TAKEN = (
    "The operator's APIService, or its Service, Secret or roles, are missing or another's.",
    f"Remove the other owner of what the message names. {_BY_ITSELF}",
)
_UNWRITTEN = "OLM cannot write the operator's Deployment, certificate or webhook."
_WORDS = {
    "InvalidInstallModes": _BAD_BUNDLE,
    "InvalidInstallStrategy": _BAD_BUNDLE,
    "InvalidWebhookDescription": _BAD_BUNDLE,
    "APIServiceResourceIssue": _TAKEN,
    "APIServiceInstallFailed": _TAKEN,
    "OwnerConflict": (
        "Another CSV owns one of this operator's APIs.",
        "Keep one of the two, and delete the other's Subscription and CSV. Keep the CRDs, since "
        f"deleting one deletes its objects. {_BY_ITSELF}",
    ),
    "InstallComponentFailed": (_UNWRITTEN, f"Mend what the message names. {_BY_ITSELF}"),
    "InstallComponentFailedNoRetry": (
        _UNWRITTEN,
        "Allow what was forbidden. OLM tries again only once RBAC or the OperatorGroup's service "
        "account changes.",
    ),
}
_REMEDIES = {
    "CustomResourceDefinition": "Install the CRD, in the version that is asked for, or the "
    "operator that provides it.",
    "ServiceAccount": "Restore the service account and its roles, or reinstall the operator by "
    "deleting its Subscription and CSV but not its CRDs. Only a plan makes them.",
    "ClusterServiceVersion": "Upgrade Kubernetes, or install a version that supports this one.",
}


@rule(
    EXPLAIN_OPERATOR,
    *V0_OPERATORS,
    gets=(*GETS, API_SERVICE),
    lists=LISTS,
    explains=("failing-operator-pod", "blocked-upgrade", "unexplained-operator"),
)
@operator_check
def unmet_requirement(install: Install) -> Iterator[Finding]:
    csv, plan = install.csv, install.plan
    if not csv or csv.is_leaving or csv.is_being_deleted or install.blocking_csv:
        return
    fall = state.endless_fall(csv, install)
    if csv.phase == "Succeeded" and not fall:
        return
    # Some failures go round through Pending and InstallReady, so look back one round.
    is_between = csv.status.reason in (
        "NeedsReinstall",
        "AllRequirementsMet",
        "RequirementsUnknown",
    )
    steps = [csv.status, *(reversed(csv.history[-3:]) if is_between else ())]
    steps += [fall] if fall else []
    failure = next((each for each in steps if each.reason in _WORDS), None)
    if csv.status.is_unmet:
        is_planned = plan and plan.is_unfinished and not install.has_lasted(START, plan.created)
        if not is_planned and install.has_lasted(2 * MOMENT, csv.unsettled_since):
            yield _unmet(install, csv)
    elif failure and (
        fall
        or _WORDS[failure.reason] is _BAD_BUNDLE
        or install.has_lasted(MOMENT, csv.unsettled_since)
    ):
        yield _failed(install, csv, failure)
    elif all(each.is_settled for each in install.deployments):
        for api in install.silent_apis[:1]:
            if install.has_lasted(START, api.condition("Available").since or api.created):
                yield _unanswered(install, csv, api)


def _failed(install: Install, csv: Csv, failure: Transition) -> Finding:
    problem, remedy = _WORDS[failure.reason]
    says = failure.cause()
    if failure.reason == "OwnerConflict":
        says = "; ".join([says, *_other_owners(install, csv)])
    elif cluster_messages.tells_of_an_immutable_field(says):
        remedy = "The new version changes a field that cannot be changed. Delete the old "
        remedy += "Deployment; OLM makes it anew, and the operator is down meanwhile."
    elif olm_messages.tells_of_an_expired_certificate(says):
        problem = "The certificate that OLM made for the operator's API is not valid now."
        remedy = "Check the nodes' clocks. Then delete the Secret of its Service, whose name "
        remedy += "ends in -service-cert; OLM makes a new one."
    return _on(csv, install, problem, says, remedy)


def _unanswered(install: Install, csv: Csv, api: ApiService) -> Finding:
    cause = api.condition("Available").cause()
    return Finding(
        csv,
        problem="The API server gets no answer from the operator's own API. Discovery fails "
        "meanwhile, so no namespace can finish terminating.",
        evidence=f"APIService {api.name} is not Available: {cause}",
        remedy=f"Let the control plane reach the pods of Service {api.service.namespace}/"
        f"{api.service.name}: look for a firewall, a NetworkPolicy or a mesh. {_BY_ITSELF}",
        chain=(*install.chain_to_csv, Link(api.ref, cause)),
    )


def _on(csv: Csv, install: Install, problem: str, says: str, remedy: str) -> Finding:
    chain = (*install.chain_to_csv[:-1], Link(csv.ref, says))
    return Finding(csv, problem, says, remedy, chain=chain)


def _unmet(install: Install, csv: Csv) -> Finding:
    unmet = [each for each in csv.requirements if not each.is_met]
    unmet = [each for each in unmet if not _was_made_since(each, csv, install.plan)] or unmet
    otherwise = "Install or bring back the API that is named."
    remedies = dict.fromkeys(_REMEDIES.get(each.kind, otherwise) for each in unmet)
    finding = _on(
        *(csv, install, "The cluster lacks something that this operator requires."),
        "; ".join(each.describe() for each in unmet) or csv.status.cause(),
        " ".join([*remedies, "OLM then goes on within 5 minutes, or once you annotate the CSV."]),
    )
    return replace(finding, commands=(nudging(csv),))


def _was_made_since(requirement: Requirement, csv: Csv, plan: InstallPlan | None) -> bool:
    """A plan makes the CSV before its account and roles, and OLM keeps the list from its first
    look for as long as anything is missing."""
    if not plan or plan.phase != "Complete":
        return False
    done, looked = plan.condition("Installed").since, csv.status.time
    is_planned = any((s.kind, s.name) == (requirement.kind, requirement.name) for s in plan.steps)
    return is_planned and bool(done and looked and looked <= done)


def _other_owners(install: Install, csv: Csv) -> Iterator[str]:
    apis = {api.key for api in csv.owned_apis}
    for other in install.view.list(CSV, csv.namespace):
        shared = sorted(api.name or api.key for api in other.owned_apis if api.key in apis)
        if shared and other.name not in (csv.name, csv.replaces):
            yield f"{other.name} owns {', '.join(shared)} too"
