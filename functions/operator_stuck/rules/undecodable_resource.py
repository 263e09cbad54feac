from collections.abc import Iterator

from functions.core.model.findings import Finding
from functions.core.model.operators import Stage
from functions.core.model.rule import Context
from functions.core.operators.logs.errors import Undecodable
from functions.core.operators.operator import Operator
from functions.core.operators.rule import operator_rule
from functions.operator_stuck.causes.complaints import (
    WORK_GETS,
    WORK_LISTS,
    WORK_READS,
    current_logs,
    logged,
)
from functions.operator_stuck.causes.decoding import undecodable_in
from functions.operator_stuck.function import EXPLAIN_OPERATOR


@operator_rule(
    EXPLAIN_OPERATOR,
    Stage.WORK,
    gets=WORK_GETS,
    lists=WORK_LISTS,
    reads=WORK_READS,
    explains=("unhandled-resource",),
)
def undecodable_resource(operator: Operator, context: Context) -> Iterator[Finding]:
    for workload in operator.workloads:
        complaints = logged(current_logs(operator, workload), Undecodable)
        if found := undecodable_in(operator, workload, complaints):
            yield found
            return
