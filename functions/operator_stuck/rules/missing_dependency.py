from collections.abc import Iterator, Sequence

from functions.core.model.findings import Finding
from functions.core.model.operators import Stage
from functions.core.model.rule import Context
from functions.core.model.sentences import some
from functions.core.operators.allowances import MOMENT, START, has_lasted
from functions.core.operators.custom_resources import Resources
from functions.core.operators.logs.errors import MissingApi
from functions.core.operators.logs.reading import Log
from functions.core.operators.operator import Operator
from functions.core.operators.rule import operator_rule
from functions.core.resources.cluster import CRD
from functions.core.resources.csvs import CSV
from functions.core.resources.workloads import Workload
from functions.operator_stuck.causes.backlog import is_untouched
from functions.operator_stuck.causes.complaints import (
    WORK_GETS,
    WORK_LISTS,
    WORK_READS,
    Complaint,
    current_logs,
    in_conditions,
    logged,
    resources,
)
from functions.operator_stuck.causes.dependencies import (
    DEPENDENCIES,
    came_later,
    crd_of,
    established,
    missing_dependency_in,
)
from functions.operator_stuck.function import EXPLAIN_OPERATOR


@operator_rule(
    EXPLAIN_OPERATOR,
    Stage.WORK,
    gets=WORK_GETS,
    lists=(*WORK_LISTS, CSV),
    reads=WORK_READS,
    explains=("unhandled-resource",),
)
def missing_dependency(operator: Operator, context: Context) -> Iterator[Finding]:
    if operator.is_switched_off:
        return
    shown = list(in_conditions(operator, *DEPENDENCIES))
    for workload in operator.workloads:
        logs = current_logs(operator, workload)
        complaints = [*shown, *logged(logs, *DEPENDENCIES)]
        found = missing_dependency_in(operator, workload, complaints)
        if found := found or next(_missed_at_its_start(operator, workload, logs), None):
            yield found
            return


def _missed_at_its_start(
    operator: Operator, workload: Workload, logs: Sequence[Log]
) -> Iterator[Finding]:
    """One probe for an API is harmless, unless it was for its own, and resources now wait."""
    account = operator.account_of(workload)
    for pod, entry in ((log.pod, entry) for log in logs for entry in log.history):
        api = entry.error
        # controller-runtime goes on looking for the CRD. So does kopf, if it may watch CRDs.
        will_retry = "if kind is a CRD" in entry.quote or (
            "Unresolved resources" in entry.quote
            and account.may("watch", "apiextensions.k8s.io", CRD.plural) is not False
        )
        if not isinstance(api, MissingApi) or will_retry or not (crd := crd_of(api, operator)):
            continue
        kind = next((each for each in resources(operator) if each.name == crd.name), None)
        was_there = not entry.last or has_lasted(MOMENT, entry.last, established(crd))
        if kind and not was_there and (waiting := _waiting(operator, kind)):
            source = f"{some(waiting)} got no status, and the log of pod {pod.name}"
            yield came_later(operator, workload, Complaint(api, source, entry.quote), api, crd)


def _waiting(operator: Operator, kind: Resources) -> list[str]:
    """Empty if it has handled any of them since the CRD came."""
    if not kind.has_status_subresource or not all(map(is_untouched, kind.objects)):
        return []
    old = (each for each in kind.objects if operator.has_lasted(START, each.created))
    return [str(each.ref) for each in old if not each.is_paused]
