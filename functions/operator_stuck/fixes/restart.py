"""Faults of a process that runs: it read something once, as it started, or it hangs."""

from collections.abc import Collection, Iterator

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import delete, restart, wait_until_gone
from functions.core.model.fixes import FixStep
from functions.core.model.objects import AnyRef
from functions.core.operators.operator import Operator
from functions.core.resources.edits import Edited
from functions.core.resources.workloads import Deployment, Workload
from functions.operator_stuck.causes.complaints import live_pods
from functions.operator_stuck.causes.dependencies import DependencyFacts
from functions.operator_stuck.causes.elections import ElectionFacts
from functions.operator_stuck.fixes.pod_spec import is_edited_directly
from functions.operator_stuck.rules.unhandled_resource import BacklogFacts
from functions.operator_stuck.webhooks.faults import Code, WebhookFacts


@cure("unhandled-resource", "not-reconciled", proved=True)
def restart_its_watches(case: Case) -> Iterator[FixStep]:
    if isinstance(facts := case.finding.facts, BacklogFacts):
        yield from _restart([facts.workload], "it watches its resources again", case)


@cure("missing-dependency", "api-came-later", proved=True)
def restart_its_discovery(case: Case) -> Iterator[FixStep]:
    if isinstance(facts := case.finding.facts, DependencyFacts):
        yield from _restart([facts.workload], "it finds the new API", case)


@cure("leaderless-operator", "lease-not-renewed", proved=True)
def restart_its_election(case: Case) -> Iterator[FixStep]:
    if isinstance(facts := case.finding.facts, ElectionFacts):
        yield from _restart([facts.workload], "a new pod takes the Lease", case)


@cure("failing-webhook", Code.UNTRUSTED, Code.REFUSED_CERTIFICATE, Code.EXPIRED, proved=True)
def reload_its_certificate(case: Case) -> Iterator[FixStep]:
    """Only where there is a sign of a newer certificate than the one that it loaded."""
    facts, operator, configuration = case.finding.facts, case.operator, case.finding.subject
    if not (isinstance(facts, WebhookFacts) and operator) or _checks_pods(operator):
        return
    servers = (each for each in operator.workloads if each.ref in facts.servers)
    pods = (pod for each in servers for pod in live_pods(operator, each))
    starts = [each.running_since for pod in pods for each in pod.containers if each.running_since]
    written = configuration.last_write if isinstance(configuration, Edited) else None
    is_renewed = any("inject-ca" in key for key in configuration.annotations)
    if is_renewed or (written and starts and min(starts) < written):
        yield from _restart(facts.servers, "it loads its current certificate", case)


def _restart(refs: Collection[AnyRef], so_that: str, case: Case) -> Iterator[FixStep]:
    if operator := case.operator:
        for workload in (each for each in operator.workloads if each.ref in refs):
            yield from _restart_one(operator, workload, so_that)


def _restart_one(operator: Operator, workload: Workload, so_that: str) -> Iterator[FixStep]:
    """A rollout keeps the old pod until the new one is Ready. But an owner undoes it, a paused
    Deployment ignores it, and a leader for life does not step aside."""
    can_roll = isinstance(workload, Deployment) and not (workload.is_paused or operator.locks)
    if can_roll and is_edited_directly(operator, workload):
        yield restart(workload, f"Restart Deployment {workload.name}, so that {so_that}.")
    elif not _checks_pods(operator):
        is_called = any(each.fails_closed for each in (*operator.hooks, *operator.conversions))
        loses = "Calls to its webhooks and APIs fail until a new pod is Ready." if is_called else ""
        for pod in live_pods(operator, workload):
            yield delete(pod, f"Delete pod {pod.name}, so that {so_that}.", loses=loses)
            yield wait_until_gone(pod, "Wait until it is gone.")


def _checks_pods(operator: Operator) -> bool:
    """With no working server, such a webhook may refuse the pod that should replace it."""
    closed = (each.webhook for each in operator.hooks if each.webhook and each.fails_closed)
    return any(rule.covers_pods for each in closed for rule in each.rules)
