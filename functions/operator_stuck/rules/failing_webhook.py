from collections.abc import Iterator, Sequence
from datetime import datetime

from functions.core.model.evidence import Evidence
from functions.core.model.findings import Finding, Grace, Link
from functions.core.model.operators import Stage, Unproved, progressing, unchecked
from functions.core.model.rule import Context, Said
from functions.core.model.sentences import some
from functions.core.operators.allowances import START
from functions.core.operators.hooks import HOOK_GETS, HOOK_LISTS, Hook
from functions.core.operators.logs.errors import Denied
from functions.core.operators.logs.reading import Log, running_logs
from functions.core.operators.operator import Operator
from functions.core.operators.rule import operator_rule
from functions.core.resources.cluster import CRD
from functions.core.resources.pods import POD
from functions.core.resources.records import EVENT
from functions.core.resources.services import API_SERVICE, NETWORK_POLICY, SERVICE, WEBHOOK_KINDS
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.operator_stuck.webhooks import complaints
from functions.operator_stuck.webhooks.ca_bundles import ca_fault
from functions.operator_stuck.webhooks.calls import call_fault
from functions.operator_stuck.webhooks.faults import Code, WebhookFault
from functions.operator_stuck.webhooks.remedies import before_a_restart, facts_of, remedy_for
from functions.operator_stuck.webhooks.routes import (
    CallPath,
    closed_port,
    dead_end,
    names,
    wrong_turn,
)

# An upgrade or a reinstall passes through these.
_MAY_PASS = (Code.NO_SERVICE, Code.NO_PODS, Code.NO_CA)
_WRITTEN_BY_AN_INJECTOR = ("secrets", *(k.plural for k in (*WEBHOOK_KINDS, API_SERVICE, CRD)))
_MOST_NAMED = 3


@operator_rule(
    EXPLAIN_OPERATOR,
    Stage.WEBHOOK,
    gets=HOOK_GETS,
    lists=(*HOOK_LISTS, POD, EVENT, SERVICE, NETWORK_POLICY),
    reads=(Evidence.LOGS, Evidence.CUSTOM_RESOURCES),
    # It can refuse the operator's pod, or crash it. `_has_another_cause` sees to the other cases.
    explains=("failing-operator-pod",),
)
def failing_webhook(operator: Operator, context: Context) -> Iterator[Said]:
    """The webhooks of one Service share their server and certificate, so they are one finding."""
    if not operator.is_installed:
        return
    hooks = [*operator.hooks, *operator.conversions]
    hooks = [e for e in hooks if e.is_ever_called and not e.declared_in.is_being_deleted]
    if not hooks:
        return
    logged = operator.workloads if operator.view.reach().logs else ()
    pods = [pod for each in logged for pod in each.pods(operator.view)]
    logs = running_logs(pods, operator.view, operator.now)
    for service in dict.fromkeys(each.service for each in hooks):
        routes = [CallPath(each, operator.view) for each in hooks if each.service == service]
        routes.sort(key=lambda each: (not each.hook.fails_closed, each.hook.declared_in.name))
        judged = [(each, _judge(each, operator, logs)) for each in routes]
        if faults := [(route, said) for route, said in judged if isinstance(said, WebhookFault)]:
            route, fault = faults[0]
            alike = [each.hook for each, other in faults if other.code == fault.code]
            if not _has_another_cause(fault, alike, logs, context):
                yield _finding(operator, route, fault, alike)
        else:
            yield from [said for _, said in judged if isinstance(said, Unproved)][:1]


def _judge(
    route: CallPath, operator: Operator, logs: Sequence[Log]
) -> WebhookFault | Unproved | None:
    hook, now = route.hook, operator.now
    if not hook.fails_closed:
        # Many are left unserved on purpose. Only its server can prove that this one is in use.
        refusal = _refusal(route, logs)
        return refusal and (ca_fault(hook, now) or refusal)
    own = {each.ref for each in operator.workloads}
    # The pod stage then says why calls fail, and keeps the time.
    is_unsettled = any(each.ref in own and not each.is_settled for each in route.selected)
    is_off = operator.is_switched_off and not any(each.available for each in route.selected)
    if is_off and _guards_only_its_own(hook, operator):
        return None
    is_alias = bool(route.service and route.service.is_an_alias)  # a public CA may sign for it
    fault, port = dead_end(route) or wrong_turn(route, operator.workloads), closed_port(route)
    if not (fault or is_unsettled):
        fault = _no_server(route) or (port if isinstance(port, WebhookFault) else None)
    if fault := fault or (None if is_alias else ca_fault(hook, now)):
        is_due = fault.code == Code.CA_EXPIRED or operator.has_lasted(
            START, *_last_changes(route, operator, fault)
        )
        return fault if is_due else progressing(f"{hook}: {fault.says}")
    if is_unsettled:
        return None
    complaint = complaints.of_callers(route, logs, now)
    if fault := (complaint and call_fault(route, complaint)) or _refusal(route, logs):
        return fault
    if not complaint and complaints.has_just_failed(route, logs, now):
        return progressing(f"{hook}: its log says that calls have failed")
    return port if route.service else unchecked(SERVICE)


def _guards_only_its_own(hook: Hook, operator: Operator) -> bool:
    """Then an operator that is switched off stops nobody else."""
    if not hook.webhook:
        return False
    own = {each.name.partition(".")[2] for each in operator.crds}
    return all(group in own for rule in hook.webhook.rules for group in rule.groups)


def _no_server(route: CallPath) -> WebhookFault | None:
    if any(each.available for each in route.servers):
        return None
    if any(pod.is_ready for pod in route.pods) or not (route.servers or route.pods):
        return None
    if route.servers and all(each.is_scaled_to_zero for each in route.servers):
        says = f"{names(route.servers)}, which is behind its {route}, is scaled to 0 replicas"
        return WebhookFault(Code.SCALED_TO_ZERO, says)
    states = "".join(f"; {names([each])}: {each.describe()}" for each in route.servers[:1])
    return WebhookFault(Code.NOT_READY, f"its {route} has no endpoints, as no pod is Ready{states}")


def _refusal(route: CallPath, logs: Sequence[Log]) -> WebhookFault | None:
    if not (refusal := complaints.of_the_server(route, logs)):
        return None
    says = f"callers keep refusing the TLS certificate of its server, says {refusal.by}"
    return WebhookFault(Code.REFUSED_CERTIFICATE, says, refusal.quote)


def _last_changes(
    route: CallPath, operator: Operator, fault: WebhookFault
) -> Iterator[datetime | None]:
    for each in filter(None, [route.hook.declared_in, route.service, *route.selected]):
        yield each.last_write or each.created
    for workload in (*operator.workloads, *route.selected):
        yield from (workload.created, workload.condition("Available").since)
    if fault.code == Code.NOT_READY:
        yield from (pod.condition("Ready").since or pod.created for pod in route.pods)


def _has_another_cause(
    fault: WebhookFault, hooks: Sequence[Hook], logs: Sequence[Log], context: Context
) -> bool:
    """A pod that fails for a reason of its own comes first. So does whatever keeps the operator
    from writing its caBundle: it cannot lead, or lacks the right."""
    stages = [Stage.POD]
    if fault.code in (Code.NO_CA, Code.CA_EXPIRED):
        stages.append(Stage.LEADERSHIP)
        denied = {each.error.resource for log in logs for each in log.errors(Denied)}
        stages += [] if denied.isdisjoint(_WRITTEN_BY_AN_INJECTOR) else [Stage.WORK]
    found = (each for each in context.ask(stages) if isinstance(each, Finding))
    return any(not any(complaints.is_named_in(f.quote, each) for each in hooks) for f in found)


def _finding(
    operator: Operator, route: CallPath, fault: WebhookFault, alike: Sequence[Hook]
) -> Finding:
    hook, facts = route.hook, facts_of(alike, route, fault.found_in)
    others = [each.name for each in facts.declared_in[1:]]
    same = f"; the same is true of {some(others)}" if others else ""
    return Finding(
        hook.declared_in,
        problem=_problem(hook),
        evidence=f"{hook}: {fault.says}{same}",
        remedy=remedy_for(fault, route, operator) + before_a_restart(fault, alike),
        code=fault.code.value,
        facts=facts,
        grace=Grace.BEFORE_REPORT if fault.code in _MAY_PASS else Grace.NONE,
        chain=(*operator.chain, Link(hook.declared_in.ref, fault.says, fault.quote)),
        assumes_missing=fault.assumes_missing,
        quote=fault.quote,
    )


def _problem(hook: Hook) -> str:
    if hook.declared_in.kind == CRD:
        return (
            "Calls to the operator's conversion webhook fail, so its resources cannot be read or "
            "written in another version than the stored one."
        )
    if not hook.webhook:
        return (
            "Calls to the operator's APIService fail, so its API is down, and namespaces may not "
            "finish terminating."
        )
    kinds = dict.fromkeys(name for rule in hook.webhook.rules for name in rule.resources)
    what = ", ".join(list(kinds)[:_MOST_NAMED]).replace("*", "any resource") or "what it matches"
    what += " and more" if len(kinds) > _MOST_NAMED else ""
    if hook.fails_closed:
        return f"Calls to the operator's webhook fail, so the API server refuses writes of {what}."
    return f"Calls to the operator's webhook fail. It fails open, so writes of {what} skip it."
