"""An API or another operator that an operator needs, and does not find."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from functions.core.model.face import timestamp
from functions.core.model.findings import Facts, Finding, Link
from functions.core.model.objects import AnyRef
from functions.core.operators.allowances import MOMENT, has_lasted
from functions.core.operators.logs.errors import Known, MissingApi, MissingOperator
from functions.core.operators.operator import Operator, Setting
from functions.core.operators.recognition import crds_in
from functions.core.resources.cluster import CRD, Crd
from functions.core.resources.csvs import CSV
from functions.core.resources.workloads import Workload
from functions.operator_stuck.causes.complaints import (
    Complaint,
    chain_to,
    restart_advice,
    restart_commands,
    subject_of,
)

DEPENDENCIES: tuple[type[Known], ...] = (MissingApi, MissingOperator)
_BUILT_IN_GROUP = re.compile(
    r"apps|autoscaling|batch|extensions|policy|(admissionregistration|apiextensions"
    r"|apiregistration|authentication|authorization|certificates|coordination|discovery|events"
    r"|flowcontrol\.apiserver|networking|node|rbac\.authorization|scheduling|storage)\.k8s\.io"
)
# A typed client of Go names no group. Kubernetes has removed the beta versions of these.
_ONCE_BETA = re.compile(
    "CronJob|CSIStorageCapacity|CustomResourceDefinition|EndpointSlice|FlowSchema|Ingress(Class)?"
    "|HorizontalPodAutoscaler|PodDisruptionBudget|PodSecurityPolicy|PriorityLevelConfiguration"
    "|(Mutating|Validating)WebhookConfiguration|CertificateSigningRequest"
)


@dataclass(frozen=True)
class DependencyFacts(Facts):
    workload: AnyRef  # to restart once it is there
    missing: MissingApi | MissingOperator
    crd: AnyRef | None = None


def missing_dependency_in(
    operator: Operator, workload: Workload, complaints: Sequence[Complaint[Known]]
) -> Finding | None:
    """None if it has been installed since, or if only a user's resource asks for it."""
    for each in sorted(complaints, key=lambda each: (-len(str(each.error)), each.source)):
        found = None
        if isinstance(each.error, MissingApi):
            found = _missing_api(operator, workload, each, each.error)
        elif isinstance(each.error, MissingOperator):
            found = _missing_operator(operator, workload, each, each.error)
        if found:
            return found
    return None


def crd_of(api: MissingApi, operator: Operator) -> Crd | None:
    """Most messages give a kind, and a CRD's name has only the plural."""
    plurals = operator.view.index(crds_in, "").plurals
    names = [f"{each}.{api.group}" for each in plurals.get(api.group, [])]
    for name in names if api.group else [each.name for each in operator.crds]:
        crd = operator.view.get(CRD.ref("", name)) if _may_be(api, name) else None
        if crd and (api.kind or crd.kind_name, api.resource or crd.plural) == (
            crd.kind_name,
            crd.plural,
        ):
            return crd
    return None


def established(crd: Crd) -> datetime | None:
    return crd.condition("Established").since or crd.created


def came_later(
    operator: Operator, workload: Workload, complaint: Complaint[Known], api: MissingApi, crd: Crd
) -> Finding:
    since = established(crd)
    says = f"is served{f' since {timestamp(since)}' if since else ''}"
    found = _finding(
        operator,
        workload,
        complaint,
        DependencyFacts(workload.ref, api, crd.ref),
        code="api-came-later",
        more=f"CRD {crd.name} {says}",
        remedy=f"{restart_advice(operator)} It looks for its APIs only when it starts.",
    )
    return replace(
        found,
        problem=f"The operator started before the {crd.kind_name} CRD was ready, and ignores it.",
        chain=(*found.chain, Link(crd.ref, says)),
        commands=restart_commands(operator, workload),
    )


def _may_be(api: MissingApi, crd_name: str) -> bool:
    stem = api.resource or api.kind.lower()[:-2]
    return bool(api.resource or api.kind or api.group) and crd_name.startswith(stem)


def _missing_api(
    operator: Operator, workload: Workload, complaint: Complaint[Known], api: MissingApi
) -> Finding | None:
    if complaint.is_about_a_resource and _is_the_users_choice(operator, workload, api):
        return None
    crd = crd_of(api, operator)
    served = [each.name for each in crd.versions if each.is_served] if crd else []
    is_own = any(
        _may_be(api, each.name) and each.name.endswith(api.group) for each in operator.crds
    )
    code, more = "api-missing", ""
    if crd and crd.condition("Established").status == "False":
        code, more = "crd-not-established", f"CRD {crd.name} is not established"
        remedy = "Read the CRD's conditions: another CRD may have taken one of its names."
    elif crd and served and api.version in ("", *served):
        is_later = complaint.last and has_lasted(MOMENT, complaint.last, established(crd))
        is_stale = is_later and not _has_restarted(operator, workload, complaint.last)
        return came_later(operator, workload, complaint, api, crd) if is_stale else None
    elif crd:
        code = "version-not-served"
        more = f"CRD {crd.name} serves {', '.join(served) or 'no version'}"
        remedy = (
            "Upgrade the CRD or the operator, whichever is older, so that their versions match."
        )
        if is_own and operator.installer == "helm":
            remedy += " `helm upgrade` does not update the files in a chart's crds/: apply them."
    elif "beta" in api.version and (
        _BUILT_IN_GROUP.fullmatch(api.group) if api.group else _ONCE_BETA.fullmatch(api.kind)
    ):
        code, more = "api-removed", "Kubernetes has removed that beta version, or has it turned off"
        remedy = "Upgrade the operator to a version that supports this version of Kubernetes."
    elif _BUILT_IN_GROUP.fullmatch(api.group):
        code, more = "api-not-in-kubernetes", "it is an API of Kubernetes itself"
        remedy = "Use a version of the operator that supports this version of Kubernetes."
    elif is_own:
        code = "own-crd-missing"
        remedy = f"Install the CRDs of this version of the operator. {restart_advice(operator)}"
        if operator.installer == "helm":
            remedy += (
                " Helm skips a chart's crds/ on upgrade, and some charts need a value for them."
            )
    else:
        remedy = (
            "Install the CRD, or the product that provides that API, and restart the operator. "
            f"Or turn off the feature that needs it. {operator.how_to_change(Setting.OTHER)}"
        )
    facts = DependencyFacts(workload.ref, api, crd.ref if crd else None)
    return _finding(operator, workload, complaint, facts, code=code, more=more, remedy=remedy)


def _has_restarted(operator: Operator, workload: Workload, since: datetime | None) -> bool:
    """Or is about to. A new run finds the API by itself."""
    containers = [each for pod in workload.pods(operator.view) for each in pod.containers]
    return not any(
        each.running_since and since and each.running_since < since for each in containers
    )


def _is_the_users_choice(operator: Operator, workload: Workload, api: MissingApi) -> bool:
    """One that applies whatever its users write has rights on every group, and names none."""
    grants = operator.account_of(workload).own_grants
    groups = {group for grant in grants for rule in grant.rules for group in rule.groups}
    return not api.group or (api.group not in groups and "*" in groups)


def _missing_operator(
    operator: Operator, workload: Workload, complaint: Complaint[Known], other: MissingOperator
) -> Finding | None:
    csvs = operator.view.list(CSV)
    if any(each.name.startswith(f"{other.name}.") and each.phase == "Succeeded" for each in csvs):
        return None
    return _finding(
        operator,
        workload,
        complaint,
        DependencyFacts(workload.ref, other),
        code="operator-missing",
        remedy=f"Install the operator {other.name}, or turn off the component that needs it in "
        "the custom resource.",
    )


def _finding(
    operator: Operator,
    workload: Workload,
    complaint: Complaint[Known],
    facts: DependencyFacts,
    *,
    code: str,
    remedy: str,
    more: str = "",
) -> Finding:
    what = "an API" if isinstance(facts.missing, MissingApi) else "another operator"
    return Finding(
        subject_of(operator, workload),
        problem=f"The operator needs {what} that the cluster does not have.",
        evidence=f"{complaint.source} says that {complaint.error}{more and '; '}{more}",
        remedy=remedy,
        code=code,
        facts=facts,
        chain=chain_to(operator, workload),
        quote=complaint.quote,
    )
