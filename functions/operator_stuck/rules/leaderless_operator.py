from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from functions.core.model.face import timestamp
from functions.core.model.findings import Finding, Link
from functions.core.model.operators import Stage
from functions.core.model.rule import Context
from functions.core.model.sentences import some
from functions.core.operators.allowances import DEADLINE, MOMENT, START, has_lasted
from functions.core.operators.leases import leases_of, pod_named_by
from functions.core.operators.logs.reading import ended_logs
from functions.core.operators.operator import Operator
from functions.core.operators.rule import operator_rule
from functions.core.resources.pods import ContainerStatus, Pod
from functions.core.resources.records import LEASE, Lease
from functions.core.resources.workloads import Workload
from functions.operator_stuck.causes.complaints import (
    WORK_GETS,
    WORK_LISTS,
    WORK_READS,
    chain_to,
    current_logs,
    live_pods,
    subject_of,
)
from functions.operator_stuck.causes.elections import (
    ElectionFacts,
    elects_a_leader,
    leadership_lost,
    lease_denied,
    lease_failing,
    lease_unbound,
)
from functions.operator_stuck.function import EXPLAIN_OPERATOR

_HOUR = timedelta(hours=1)
_LOSSES = 3
_USUAL_RUN = timedelta(hours=6)  # between two losses, at most


@operator_rule(
    EXPLAIN_OPERATOR,
    Stage.LEADERSHIP,
    gets=WORK_GETS,
    lists=(*WORK_LISTS, LEASE),
    reads=WORK_READS,
)
def leaderless_operator(operator: Operator, context: Context) -> Iterator[Finding]:
    running = (each for each in operator.workloads if not each.is_scaled_to_zero)
    found = [(each, finding) for each in running if (finding := _fault(operator, each))]
    if found:
        first = found[0][1]
        alike = [each.name for each, finding in found[1:] if finding.code == first.code]
        more = f"; the same is true of {some(alike)}" if alike else ""
        yield replace(first, evidence=first.evidence + more)


def _fault(operator: Operator, workload: Workload) -> Finding | None:
    leases = leases_of(workload, operator.view)
    # While one pod renews, the others are standbys, and any other Lease is abandoned.
    if any(_is_held(each, operator.now - MOMENT) for each in leases):
        return _lost_again(operator, workload)
    logs = current_logs(operator, workload)
    return (
        lease_denied(operator, workload, logs)
        or lease_failing(operator, workload, logs)
        or lease_unbound(operator, workload)
        or _not_renewed(operator, workload, leases)
        or _lost_again(operator, workload)
    )


def _is_held(lease: Lease, at: datetime) -> bool:
    return bool(lease.renewed and (at - lease.renewed).total_seconds() <= (lease.seconds or 0))


def _not_renewed(operator: Operator, workload: Workload, leases: Sequence[Lease]) -> Finding | None:
    renewals = [(each.renewed, each) for each in leases if each.renewed]
    if not renewals:
        return None
    renewed, lease = max(renewals, key=lambda each: each[0])
    others = [each for each in operator.view.list(LEASE) if each.ref != lease.ref]
    now = _when_listed(others, operator.now)
    pods = [e for e in live_pods(operator, workload) if has_lasted(START, now, _started(e))]
    if not pods or _is_held(lease, now - START):
        return None
    # It took the Lease in this run, so it does elect, and by this Lease.
    holder = next(
        (e for e in pods if e.name == pod_named_by(lease) and (_started(e) or now) <= renewed), None
    )
    has_moved = any(e.namespace == lease.namespace and _is_held(e, now - START) for e in others)
    if not holder and (has_moved or not elects_a_leader(workload)):
        return None
    who = f"pod {holder.name} still runs" if holder else "no pod that runs now has taken it"
    says = f"last renewed at {timestamp(renewed)}"
    return Finding(
        subject_of(operator, workload),
        problem="Nobody renews the operator's Lease, so it has no leader and does no work.",
        evidence=f"{lease.ref} was {says}; {who}",
        remedy="Restart the operator: delete its pod. If that does not help, check that it "
        "reaches the API server and may update the Lease. Leave the Lease alone: it has expired, "
        "and blocks nobody.",
        code="lease-not-renewed",
        facts=ElectionFacts(workload.ref, lease.ref),
        chain=chain_to(operator, workload, Link(lease.ref, says)),
        commands=tuple(("delete", "pod", "-n", each.namespace, each.name) for each in pods),
    )


def _when_listed(leases: Sequence[Lease], now: datetime) -> datetime:
    """A dump or a sweep takes minutes, and the Leases of others show when this list was made."""
    times = (each.renewed for each in leases if each.renewed)
    return min(now, max((each for each in times if now - each < _HOUR), default=now))


def _started(pod: Pod) -> datetime | None:
    return max(filter(None, (each.running_since for each in pod.containers)), default=None)


def _lost_again(operator: Operator, workload: Workload) -> Finding | None:
    if not operator.view.reach().logs:
        return None
    pods = [
        pod
        for pod in live_pods(operator, workload)
        if any(_keeps_ending(pod, each, operator.now) for each in pod.containers)
    ]
    return leadership_lost(operator, workload, ended_logs(pods, operator.view, operator.now))


def _keeps_ending(pod: Pod, container: ContainerStatus, now: datetime) -> bool:
    """Every leader exits a few times when the control plane is upgraded. That passes."""
    last, restarts = container.last_terminated, container.restarts or 0
    if restarts < _LOSSES or not (last.started and last.finished and pod.created):
        return False
    run = last.finished - last.started
    is_often = max(run, (now - pod.created) / restarts) <= _USUAL_RUN
    return is_often and now - last.finished <= max(2 * run, DEADLINE)
