from collections.abc import Iterator

from functions.core.model.findings import Finding, Link
from functions.core.model.objects import Explained, shortened
from functions.core.model.operators import Stage
from functions.core.model.rule import Context, Scan, rule
from functions.core.model.view import TolerantView, View
from functions.core.operators import cluster_messages
from functions.core.operators.allowances import MOMENT, START, has_lasted
from functions.core.operators.hooks import Hook
from functions.core.operators.logs.network import why_in
from functions.core.operators.products import workloads_in
from functions.core.operators.serving import (
    SERVING_GETS,
    SERVING_LISTS,
    operator_behind,
)
from functions.core.resources.pods import POD
from functions.core.resources.records import EVENT, warnings_about
from functions.core.resources.services import (
    NETWORK_POLICY,
    SERVICE,
    WEBHOOK_KINDS,
    WebhookConfiguration,
)
from functions.core.resources.workloads import REPLICA_SET, StatefulSet, Workload
from functions.operator_stuck.commands import nudging
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.operator_stuck.webhooks.ca_bundles import ca_fault
from functions.operator_stuck.webhooks.calls import call_fault
from functions.operator_stuck.webhooks.complaints import FailedCall
from functions.operator_stuck.webhooks.faults import REFUSED_BECAUSE
from functions.operator_stuck.webhooks.remedies import facts_of, remedy_for, where_to_change
from functions.operator_stuck.webhooks.routes import CallPath, names, wrong_turn


@rule(
    EXPLAIN_OPERATOR,
    *(Scan(kind, is_optional=True) for kind in WEBHOOK_KINDS),
    stage=Stage.WEBHOOK,
    gets=(SERVICE, *SERVING_GETS),
    lists=(POD, EVENT, REPLICA_SET, NETWORK_POLICY, *SERVING_LISTS),
    explains=REFUSED_BECAUSE,
)
def webhook_deadlock(
    configuration: WebhookConfiguration, source: View, context: Context
) -> Iterator[Finding]:
    """The API server's own refusal is the proof, so no selector has to be worked out."""
    view = TolerantView(source)
    for webhook in configuration.webhooks:
        route = CallPath(Hook(configuration, webhook.client, webhook), view)
        if not (webhook.fails_closed and webhook.is_ever_called and webhook.service.name):
            continue
        for workload in workloads_in(view, webhook.service.namespace):
            said = _refusal_of(workload, view, context)
            if not said or cluster_messages.unreachable_webhook(said.message) != webhook.name:
                continue
            is_its_server = any(each.ref == workload.ref for each in route.servers)
            if is_its_server and (finding := _finding(route, workload, said, context)):
                yield finding
                return


def _refusal_of(workload: Workload, view: TolerantView, context: Context) -> Explained | None:
    if workload.is_settled or not has_lasted(MOMENT, context.now, workload.created):
        return None
    if isinstance(workload, StatefulSet):  # it has no condition for this
        is_short = (workload.existing or 0) < (workload.wanted or 1)
        events = warnings_about(workload, view, "FailedCreate") if is_short else []
        return events[0] if events else None
    failure = workload.condition("ReplicaFailure")
    is_new = failure.since and not has_lasted(MOMENT, context.now, failure.since)
    return failure if failure.status == "True" and not is_new else None


def _finding(
    route: CallPath, workload: Workload, said: Explained, context: Context
) -> Finding | None:
    hook, quote, now = route.hook, shortened(said.message), context.now
    operator = operator_behind(hook, route.view, now)
    fault = wrong_turn(route, operator.workloads if operator else ()) or ca_fault(hook, now)
    ready = [pod.condition("Ready").since for pod in route.pods if pod.is_ready]
    if not route.pods:  # they may not be in the input
        ready = [each.condition("Available").since for each in route.servers if each.available]
    if ready:
        complaint = FailedCall(why_in(said.message), "the refusal", quote, None, None)
        fault = fault or (call_fault(route, complaint) if has_lasted(START, now, *ready) else None)
        if not fault:
            return None  # a pod serves again, and the next try gets through
    maker = workload.pod_maker(route.view) or workload
    why = fault.says if fault else f"no pod behind its {route} is Ready"
    cure = f" {remedy_for(fault, route, operator)}" if fault else ""
    where = "" if where_to_change(operator) in cure else f" {where_to_change(operator)}"
    return Finding(
        hook.declared_in,
        problem="This webhook blocks its own pod: the API server must call it to create the pod "
        "that would answer. Every other request that it matches is refused too.",
        evidence=f"{hook} has failurePolicy Fail, and pods of {names([workload])} are refused "
        f"because {why}",
        remedy="Set this webhook's failurePolicy to Ignore; requests skip its checks "
        f"meanwhile.{cure} Annotate the {maker.kind.name}, so that it tries again now. Once the "
        "pod is Ready, set failurePolicy back to Fail, and leave out namespace "
        f"{workload.namespace} with a namespaceSelector.{where}",
        code="blocks-its-own-pod",
        facts=facts_of([hook], route),
        chain=(
            *(each for each in (operator.chain if operator else ()) if each.ref != workload.ref),
            Link(workload.ref, workload.describe()),
            Link(hook.declared_in.ref, f"{hook} does not answer", quote),
        ),
        affects=(operator.ref,) if operator else (),
        commands=(nudging(maker),),
        quote=quote,
    )
