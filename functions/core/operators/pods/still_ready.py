"""A pod that stays Ready while it cannot reach the API server, or survives a panic each time."""

import re
from datetime import datetime, timedelta

from functions.core.operators.allowances import MOMENT
from functions.core.operators.leases import pod_named_by
from functions.core.operators.logs.errors import ApiServerUnreachable, Known, Panic
from functions.core.operators.logs.judging import Logged
from functions.core.operators.logs.reading import Log, running_logs
from functions.core.operators.operator import Operator
from functions.core.operators.pods.causes import PodFault, Trouble
from functions.core.operators.pods.own_words import with_error
from functions.core.resources.pods import Pod

_REPEATS = 3
_PAUSE_OF_A_RETRY = timedelta(seconds=90)
# The first address of the Service range. Some operators also call other clusters' API servers.
_OWN_CLUSTER = re.compile(r"(?:[\d.]+\.1|\[[0-9a-f:]+:1\]|kubernetes\.default[.a-z]*)(?::443)?")


def fault_of_a_ready_pod(operator: Operator, pods: list[Pod]) -> PodFault | None:
    """A rule that asks lists LEASE."""
    ready = [pod for pod in pods if pod.is_ready and not pod.is_being_deleted]
    for log in running_logs(ready, operator.view, operator.now):
        for each in log.errors(ApiServerUnreachable):
            if _is_cut_off(each, operator.now) and not _renews_a_lease(operator, log.pod):
                return _fault(log, Trouble.CUT_OFF, each)
        for panic in log.errors(Panic):
            if panic.count >= _REPEATS and panic.about:
                return _fault(log, Trouble.PANICKING, panic)
    return None


def may_be_cut_off(operator: Operator, pods: list[Pod]) -> bool:
    """Its calls fail now, though not yet for long. kopf exits after a minute of that."""
    ready = [pod for pod in pods if pod.is_ready and not pod.is_being_deleted]
    return any(
        isinstance(each.error, ApiServerUnreachable)
        and _OWN_CLUSTER.fullmatch(each.error.address)
        and each.count >= _REPEATS
        and each.last
        and not operator.has_lasted(_PAUSE_OF_A_RETRY / 3, each.last)
        and not _renews_a_lease(operator, log.pod)
        for log in running_logs(ready, operator.view, operator.now)
        for each in log.history
    )


def _is_cut_off(logged: Logged[ApiServerUnreachable], now: datetime) -> bool:
    """Unlike a restart of the API server, or a call that times out now and then."""
    first, last = logged.first, logged.last
    if not (first and last and _OWN_CLUSTER.fullmatch(logged.error.address)):
        return False
    is_steady = last - first <= _PAUSE_OF_A_RETRY * logged.count
    return is_steady and last - first >= 3 * MOMENT and now - last <= _PAUSE_OF_A_RETRY


def _renews_a_lease(operator: Operator, pod: Pod) -> bool:
    its = (lease for lease in operator.leases if pod_named_by(lease) == pod.name)
    return any(each.renewed and not operator.has_lasted(MOMENT, each.renewed) for each in its)


def _fault(log: Log, trouble: Trouble, logged: Logged[Known]) -> PodFault:
    name = log.run.container
    says = f"container {name} runs, and has logged one error {logged.count} times"
    return with_error(PodFault(log.pod, trouble, "", says, True, name), logged)
