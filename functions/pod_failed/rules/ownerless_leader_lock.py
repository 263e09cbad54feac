from collections.abc import Iterator

from functions.core.model.actions import Right
from functions.core.model.findings import Finding, Grace
from functions.core.model.operators import Stage
from functions.core.model.rule import Context, rule
from functions.core.model.view import View
from functions.core.operators import affected
from functions.core.resources.config_maps import CONFIG_MAP, ConfigMap
from functions.core.resources.subscriptions import (
    RESTORE_LABEL,
)
from functions.pod_failed.function import RELEASE_LEADER_LOCK
from functions.pod_failed.locks import releasing
from functions.pod_failed.recovery import ANOTHER_POD_LEADS


@rule(
    RELEASE_LEADER_LOCK,
    CONFIG_MAP,
    stage=Stage.LEADERSHIP,
    writes=(Right("delete", CONFIG_MAP),),
    recovery=ANOTHER_POD_LEADS,
    explains=("failing-operator-pod",),
    gets=affected.WORKLOAD_GETS,
    lists=(*affected.WORKLOAD_LISTS,),
    completes=affected.through_lock,
)
def ownerless_leader_lock(lock: ConfigMap, view: View, context: Context) -> Iterator[Finding]:
    # Safe for a leader's lock, since no pod leads through one that has no owner. With a label on
    # it, only its name makes it a lock, which is why the default is to report.
    restore = lock.labels.get(RESTORE_LABEL)
    if restore is not None and not lock.owners and lock.is_lock:
        yield releasing(
            Finding(
                lock,
                code="restored-without-owner",
                problem="A restore brought this lock back with no owner, so no pod can take it.",
                evidence=f"it is empty, has no owner, and comes from restore {restore}",
                remedy="If it is an operator's leader lock, delete it; the waiting pod then leads.",
                grace=Grace.BEFORE_REPAIR,
            )
        )
