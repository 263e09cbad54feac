from collections.abc import Iterator

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import change, edit, wait_until_gone
from functions.core.model.fixes import FixStep
from functions.core.resources.pods import Pod
from functions.core.resources.workloads import DEPLOYMENT, REPLICA_SET, Deployment
from functions.operator_stuck.rules.rollout_deadlock import DeadlockFacts


@cure("rollout-deadlock", "old-pod-leads", proved=True)
def stop_the_old_leader(case: Case) -> Iterator[FixStep]:
    """A deleted pod would be replaced by another old one, which may win the next election. The lock
    is left alone, so two never lead."""
    deployment, facts = case.finding.subject, case.finding.facts
    if not (isinstance(deployment, Deployment) and isinstance(facts, DeadlockFacts)):
        return
    leader = case.view.get(facts.leader)
    owner = leader.owner(REPLICA_SET) if isinstance(leader, Pod) else None
    everyone = case.view.list(REPLICA_SET, deployment.namespace)
    old = next((each for each in everyone if each.ref == owner), None)
    if not (leader and old and old.wanted and old.owner(DEPLOYMENT) == deployment.ref):
        return
    yield edit(
        old,
        f"Scale the old ReplicaSet {old.name} to 0, so that its pod stops leading.",
        change("spec.replicas", old.wanted, 0),
        loses="The version that works stops. If the new pod is unready for another reason, the "
        "operator is down until you roll back.",
    )
    yield wait_until_gone(leader, f"Wait until pod {leader.name} is gone.")
