"""One resource that an operator cannot decode keeps it from listing the whole kind."""

from collections.abc import Sequence
from dataclasses import dataclass

from functions.core.model.findings import Facts, Finding
from functions.core.model.objects import AnyRef
from functions.core.operators.custom_resources import Resources
from functions.core.operators.logs.errors import Undecodable
from functions.core.operators.operator import Operator
from functions.core.resources.custom import CustomResource
from functions.core.resources.workloads import Workload
from functions.operator_stuck.causes.backlog import is_behind, is_untouched, waiting_since
from functions.operator_stuck.causes.complaints import (
    Complaint,
    chain_to,
    resources,
    subject_of,
)


@dataclass(frozen=True)
class DecodingFacts(Facts):
    workload: AnyRef
    error: Undecodable
    suspect: AnyRef | None


def undecodable_in(
    operator: Operator, workload: Workload, complaints: Sequence[Complaint[Undecodable]]
) -> Finding | None:
    if not complaints:
        return None
    complaint, error = complaints[0], complaints[0].error
    kind = next((each for each in resources(operator) if each.kind.name == error.kind), None)
    suspect = _first_unseen(kind) if kind else None
    says = f"{complaint.source} says that {error}"
    if suspect:
        says += f"; the likeliest is {suspect.ref}, the first that it has not handled"
    name = error.kind or "resource"
    columns = f"NAMESPACE:.metadata.namespace,NAME:.metadata.name,VALUE:.{error.path}"
    shown = f"custom-columns={columns}" if error.path and not error.found else "yaml"
    listed = kind.name if kind else error.kind.lower()
    field = f"{error.path} in the {name}" if error.path else f"the {name}"
    hint = (
        " Put the number in quotes." if (error.found, error.wanted) == ("number", "string") else ""
    )
    return Finding(
        subject_of(operator, workload),
        problem=f"The operator cannot decode one {name}, so it sees no change to any of them.",
        evidence=says,
        remedy=f"Correct {field} that has the wrong value.{hint} The operator then continues by "
        "itself. If the value is right, the CRD and the operator are of different versions.",
        code="undecodable",
        facts=DecodingFacts(workload.ref, error, suspect.ref if suspect else None),
        chain=chain_to(operator, workload),
        commands=(("get", listed, "--all-namespaces", "-o", shown),) if listed else (),
        quote=complaint.quote,
    )


def _first_unseen(kind: Resources) -> CustomResource | None:
    """It handled every change up to the bad one, and none after."""
    unseen = [each for each in kind.objects if is_untouched(each) or is_behind(each, kind)]
    if len(unseen) == 1:
        return unseen[0]
    dated = [(since, each) for each in unseen if (since := waiting_since(each))]
    is_telling = dated and len(dated) == len(unseen) < len(kind.objects)
    return min(dated, key=lambda each: each[0])[1] if is_telling else None
