from collections.abc import Iterator

from functions.core.model.findings import Finding
from functions.core.model.operators import Stage
from functions.core.model.rule import Context
from functions.core.operators.operator import Operator
from functions.core.operators.rule import operator_rule
from functions.operator_stuck.causes.complaints import (
    WORK_GETS,
    WORK_LISTS,
    WORK_READS,
    current_logs,
    in_conditions,
    logged,
)
from functions.operator_stuck.causes.rights import (
    REFUSALS,
    missing_right,
    unbound_from_its_resources,
)
from functions.operator_stuck.function import EXPLAIN_OPERATOR


@operator_rule(
    EXPLAIN_OPERATOR,
    Stage.WORK,
    gets=WORK_GETS,
    lists=WORK_LISTS,
    reads=WORK_READS,
    explains=("unhandled-resource",),
)
def missing_permission(operator: Operator, context: Context) -> Iterator[Finding]:
    """One binding often serves all its workloads, so the first finding stands for them."""
    if operator.is_switched_off:
        return
    shown = list(in_conditions(operator, *REFUSALS))
    for workload in operator.workloads:
        complaints = [*logged(current_logs(operator, workload), *REFUSALS), *shown]
        if found := missing_right(operator, workload, complaints) or unbound_from_its_resources(
            operator, workload
        ):
            yield found
            return
