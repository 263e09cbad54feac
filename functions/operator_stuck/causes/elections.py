"""Why no pod of an operator leads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from functions.core.model.findings import Facts, Finding
from functions.core.model.objects import AnyRef
from functions.core.operators.logs.errors import Denied, Known, LeadershipLost, LeaseFailed
from functions.core.operators.logs.reading import Log
from functions.core.operators.operator import Operator, Setting
from functions.core.operators.recognised import with_recognised
from functions.core.resources.records import LEASE
from functions.core.resources.workloads import Workload
from functions.operator_stuck.causes.complaints import chain_to, logged, subject_of
from functions.operator_stuck.causes.rights import NeededRight, RightsFacts, missing_right, unbound

_NO_LEADER = "No pod of the operator can become the leader, so it does no work."


@dataclass(frozen=True)
class ElectionFacts(Facts):
    workload: AnyRef
    lease: AnyRef | None = None


def elects_a_leader(workload: Workload) -> bool:
    """False also if it does so with no flag that says it."""
    return any(
        name.endswith(("leader-elect", "leader-election")) and value == "true"
        for each in workload.programs
        for name, value in each.options.items()
    )


def lease_namespace(workload: Workload) -> str:
    options = (option for each in workload.programs for option in each.options.items())
    given = (value for name, value in options if "leader" in name and name.endswith("-namespace"))
    return next((each for each in given if each and each[0] != "("), workload.namespace)


def lease_denied(operator: Operator, workload: Workload, logs: Sequence[Log]) -> Finding | None:
    """Older libraries keep the lock in a ConfigMap or in Endpoints."""
    failures = {each.quote for each in logged(logs, LeaseFailed)}
    denied = [each for each in logged(logs, Denied) if each.quote in failures]
    if not (found := missing_right(operator, workload, denied)):
        return None
    if found.code == "denied-by-platform":
        advice = (
            f"Move its leader election Lease to its own namespace, {workload.namespace}: no role "
            f"can allow it in {denied[0].error.namespace}. Most operators have a setting like "
            "--leader-election-namespace."
        )
        found = replace(found, remedy=f"{advice} {operator.how_to_change(Setting.OTHER)}")
    return replace(found, problem=_NO_LEADER, code=f"lease-{found.code}")


def lease_unbound(operator: Operator, workload: Workload) -> Finding | None:
    if not elects_a_leader(workload):
        return None
    need = NeededRight(
        ("get", "create", "update"), LEASE.group, LEASE.plural, lease_namespace(workload)
    )
    found = unbound(operator, workload, [need])
    # An old library needs no Lease, so a missing role counts only if it was made for elections.
    role = found.facts.role if found and isinstance(found.facts, RightsFacts) else None
    if not found or (found.code == "role-missing" and not (role and "lea" in role.name)):
        return None
    return replace(found, problem=_NO_LEADER, code=f"lease-{found.code}")


def lease_failing(operator: Operator, workload: Workload, logs: Sequence[Log]) -> Finding | None:
    """For any other reason than RBAC."""
    denials = {each.quote for each in logged(logs, Denied)}
    failures = [each for each in logged(logs, LeaseFailed) if each.quote not in denials]
    if not failures:
        return None
    first = failures[0]
    lease = LEASE.ref(first.error.namespace, first.error.name) if first.error.name else None
    causes = [each.error for each in logged(logs, Known) if each.quote == first.quote]
    says = f"{first.source} says that {'; '.join(map(str, reversed(causes)))}"
    return Finding(
        subject_of(operator, workload),
        problem=_NO_LEADER,
        evidence=says if causes[1:] else with_recognised(says, first.quote),
        remedy="Make sure that it can write its Lease: the namespace of the Lease must exist, the "
        "pod must reach the API server with a valid token, and no webhook may refuse the write. "
        "It then becomes the leader by itself.",
        code="lease-unreachable",
        facts=ElectionFacts(workload.ref, lease),
        chain=chain_to(operator, workload),
        quote=first.quote,
    )


def leadership_lost(operator: Operator, workload: Workload, ended: Sequence[Log]) -> Finding | None:
    """The caller has seen that it is not the first time."""
    for log in ended:
        if lost := [each for each in log.errors(LeadershipLost) if each.ended_run]:
            restarts = max((each.restarts or 0 for each in log.pod.containers), default=0)
            quote = [*log.errors(LeaseFailed), *lost][0].quote
            says = f"pod {log.pod.name} has restarted {restarts} times, and last lost its Lease"
            return Finding(
                subject_of(operator, workload),
                problem="The operator loses the leader election again and again, and exits.",
                evidence=with_recognised(says, quote),
                remedy="It could not renew its Lease in time. Check whether the API server or "
                "etcd is slow, and whether a CPU limit throttles the pod. If you cannot fix that, "
                "raise its lease duration and renew deadline. "
                f"{operator.how_to_change(Setting.OTHER)}",
                code="leadership-lost",
                facts=ElectionFacts(workload.ref),
                chain=chain_to(operator, workload),
                quote=quote,
            )
    return None
