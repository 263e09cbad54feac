"""The one list of installers."""

from collections.abc import Collection
from datetime import datetime

from functions.core.model.objects import AnyKind, AnyRef, Object
from functions.core.model.view import TolerantView, View
from functions.core.operators.olm_v0 import OlmV0
from functions.core.operators.olm_v1 import OlmV1
from functions.core.operators.operator import Operator
from functions.core.operators.workload import WorkloadOperator
from functions.core.resources.workloads import Workload

FINDERS: tuple[type[Operator], ...] = (OlmV0, OlmV1, WorkloadOperator)
OPERATOR_KINDS: tuple[AnyKind, ...] = tuple(scan.kind for each in FINDERS for scan in each.scans)


def find_operator(
    obj: Object, view: View, now: datetime, named: Collection[AnyRef] = ()
) -> Operator | None:
    """The first finder to know the object has it. A `named` workload is always one."""
    if isinstance(obj, Workload) and obj.ref in named:
        return WorkloadOperator(obj, TolerantView(view), now)
    found = (each.find(obj, TolerantView(view), now) for each in FINDERS)
    return next(filter(None, found), None)
