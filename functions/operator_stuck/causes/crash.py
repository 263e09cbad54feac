"""A crash whose cause lies outside the pod: a right, an API, a Lease or a resource."""

from collections.abc import Sequence

from functions.core.model.findings import Finding
from functions.core.operators.logs.errors import (
    CacheNotSynced,
    Known,
    LeadershipLost,
    LeaseFailed,
    Undecodable,
)
from functions.core.operators.logs.reading import Log
from functions.core.operators.operator import Operator
from functions.core.resources.csvs import CSV
from functions.core.resources.workloads import Workload
from functions.operator_stuck.causes.complaints import WORK_GETS, WORK_LISTS, logged
from functions.operator_stuck.causes.decoding import undecodable_in
from functions.operator_stuck.causes.dependencies import DEPENDENCIES, missing_dependency_in
from functions.operator_stuck.causes.elections import leadership_lost, lease_denied
from functions.operator_stuck.causes.rights import (
    REFUSALS,
    missing_right,
    unbound_from_its_resources,
)

CRASH_GETS, CRASH_LISTS = WORK_GETS, (*WORK_LISTS, CSV)


def cause_of_crash(operator: Operator, workload: Workload, logs: Sequence[Log]) -> Finding | None:
    """The logs may be unread. Objects alone then show a binding that gives it no rights."""
    errors = [each.error for each in logged(logs, Known)]
    is_open = all(isinstance(each, CacheNotSynced) for each in errors)
    # A network that is down ends a run with a lost election too.
    is_only_lost = all(isinstance(each, LeadershipLost | LeaseFailed) for each in errors)
    return (
        lease_denied(operator, workload, logs)
        or missing_right(operator, workload, logged(logs, *REFUSALS))
        or missing_dependency_in(operator, workload, logged(logs, *DEPENDENCIES))
        or undecodable_in(operator, workload, logged(logs, Undecodable))
        or (leadership_lost(operator, workload, logs) if is_only_lost else None)
        or (unbound_from_its_resources(operator, workload) if is_open else None)
    )
