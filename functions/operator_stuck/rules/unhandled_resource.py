from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from functions.core.model.face import timestamp
from functions.core.model.findings import Facts, Finding
from functions.core.model.objects import AnyRef, shortened
from functions.core.model.operators import Stage
from functions.core.model.rule import Context
from functions.core.model.sentences import some
from functions.core.operators.allowances import DEADLINE, START
from functions.core.operators.custom_resources import Resources
from functions.core.operators.logs.entries import entries
from functions.core.operators.namespaces import is_in_a_deleted_namespace
from functions.core.operators.operator import Operator, Setting
from functions.core.operators.products import workloads_in
from functions.core.operators.recognition import account_of, by_its_rights
from functions.core.operators.rule import operator_rule
from functions.core.operators.scope import WatchScope, scope_of
from functions.core.resources.cluster import CRD
from functions.core.resources.custom import CustomResource
from functions.core.resources.records import EVENT, events_about
from functions.operator_stuck.causes import backlog
from functions.operator_stuck.causes.complaints import (
    WORK_GETS,
    WORK_LISTS,
    WORK_READS,
    chain_to,
    current_logs,
    failing_conditions,
    live_pods,
    resources,
    restart_advice,
    restart_commands,
    subject_of,
)
from functions.operator_stuck.function import EXPLAIN_OPERATOR

_LONG_CLEANUP = timedelta(hours=1)  # of a cloud database, say
_SEVERAL_CHANGES = 2


@dataclass(frozen=True)
class BacklogFacts(Facts):
    workload: AnyRef
    resources: tuple[AnyRef, ...]
    finalizers: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class _Waiting:
    resource: CustomResource
    kind: Resources


@operator_rule(
    EXPLAIN_OPERATOR,
    Stage.WORK,
    gets=WORK_GETS,
    lists=(*WORK_LISTS, EVENT),
    reads=WORK_READS,
)
def unhandled_resource(operator: Operator, context: Context) -> Iterator[Finding]:
    kinds = resources(operator) if operator.workloads and operator.is_installed else []
    waiting = [
        _Waiting(e, kind) for kind in kinds for e in kind.objects if _waits(operator, e, kind)
    ]
    if not waiting:
        return
    scope = operator.watch_scope or WatchScope(frozenset(), "")
    inside = [each for each in waiting if scope.includes(each.resource.namespace)]
    outside = [each for each in waiting if not scope.includes(each.resource.namespace)]
    if operator.is_switched_off:
        found = _switched_off(operator, inside, kinds)
    else:
        found = (
            _ignored(operator, inside)
            or _unwatched(operator, scope, outside, inside, kinds)
            or _undeleted(operator, inside)
        )
    if found:
        yield found


def _waits(operator: Operator, resource: CustomResource, kind: Resources) -> bool:
    if resource.is_paused:
        return False
    since = backlog.waiting_since(resource)
    if resource.is_being_deleted:
        if not backlog.custom_finalizers(resource.finalizers):
            return False
        answered = backlog.last_answer(resource)
        is_at_work = answered and since and answered >= since
        # stuck-uninstall reports a namespace that waits for it.
        return operator.has_lasted(
            _LONG_CLEANUP if is_at_work else DEADLINE, since
        ) and not is_in_a_deleted_namespace(resource, operator.view)
    if backlog.is_untouched(resource):
        return operator.has_lasted(DEADLINE, since)
    return backlog.is_behind(resource, kind) and (not since or operator.has_lasted(DEADLINE, since))


def _gets_handled(kind: Resources) -> bool:
    """Many kinds only hold settings, and never get a status whatever their schema says."""
    return any(map(backlog.was_handled, kind.objects))


def _is_owed_an_answer(each: _Waiting) -> bool:
    return each.resource.is_being_deleted or _gets_handled(each.kind)


def _switched_off(
    operator: Operator, inside: Sequence[_Waiting], kinds: Sequence[Resources]
) -> Finding | None:
    is_unused = not any(map(_gets_handled, kinds))
    owed = [
        each
        for each in inside
        if _is_owed_an_answer(each) or (is_unused and each.kind.has_status_subresource)
    ]
    if not (owed := _of_no_other_install(operator, owed)):
        return None
    return _finding(
        operator,
        owed,
        code="scaled-to-zero",
        problem="The operator is scaled to 0 replicas, and its resources wait for it.",
        remedy="Scale it up again, unless it was stopped on purpose. "
        f"{operator.how_to_change(Setting.OTHER)}",
    )


def _unwatched(
    operator: Operator,
    scope: WatchScope,
    outside: Sequence[_Waiting],
    inside: Sequence[_Waiting],
    kinds: Sequence[Resources],
) -> Finding | None:
    # An operator often reads its settings from more namespaces than it works in.
    settings = {each.kind.name for each in inside}
    is_unused = not any(map(_gets_handled, kinds))
    owed = [
        each
        for each in outside
        if _is_owed_an_answer(each) or (is_unused and each.kind.name not in settings)
    ]
    if not (owed := _of_no_other_install(operator, owed)):
        return None
    missed = some(sorted({each.resource.namespace for each in owed}))
    found = _finding(
        operator,
        owed,
        code="outside-watched-namespaces",
        problem=f"The operator does not watch namespace {missed}, so it ignores resources there.",
        remedy="Move them to a namespace that it watches. Or let it watch theirs too, with the "
        f"same rights there. {operator.how_to_change(Setting.SCOPE)}",
    )
    watched = f"it watches only {some(sorted(scope.namespaces))} (set by {scope.set_by})"
    return replace(found, evidence=f"{found.evidence}; {watched}")


def _ignored(operator: Operator, inside: Sequence[_Waiting]) -> Finding | None:
    owed = [e for e in inside if _gets_handled(e.kind) and not e.resource.is_being_deleted]
    passed = [each for each in owed if _was_passed_over(each)]
    # If it leaves an older one without a status, the lack of one proves nothing for that kind.
    uneven = {each.kind.name for each in passed if backlog.is_untouched(each.resource)}
    owed = [
        each
        for each in owed
        if each not in passed
        and not (each.kind.name in uneven and backlog.is_untouched(each.resource))
    ]
    if not owed:
        return None
    workload = operator.workloads[0]
    starts = [c.running_since for pod in live_pods(operator, workload) for c in pod.containers]
    started = min(filter(None, starts), default=None)
    if started and not operator.has_lasted(START, started):
        return None
    owed = _of_no_other_install(operator, _never_mentioned(operator, owed))
    times = (backlog.waiting_since(each.resource) for each in owed)
    is_since_its_start = any(each and (not started or each > started) for each in times)
    # One change alone may be for another class of controller, or have been made a moment ago.
    missed = sum(backlog.missed_changes(each.resource) for each in owed)
    if not is_since_its_start and missed < _SEVERAL_CHANGES:
        return None
    found = _finding(
        operator,
        owed,
        code="not-reconciled",
        problem="The operator runs, but no longer handles its resources.",
        remedy=f"{restart_advice(operator)} Its watch may have died without an error, or its "
        "workers may hang. If the problem returns, set timeouts on its watches and calls. If a "
        "restart does not help, check whether it selects resources by label, class or namespace.",
    )
    return replace(found, commands=restart_commands(operator, workload))


def _was_passed_over(each: _Waiting) -> bool:
    """It has handled a later change of this kind, so it is at work and leaves this one alone."""
    since = backlog.waiting_since(each.resource)
    for other in filter(backlog.was_handled, each.kind.objects):
        changed, answered = backlog.changed_at(other), backlog.last_answer(other)
        is_answered = changed and answered and answered >= changed
        seen = changed if is_answered and not other.is_being_deleted else other.created
        if since and seen and seen > since:
            return True
    return False


def _never_mentioned(operator: Operator, owed: Sequence[_Waiting]) -> list[_Waiting]:
    """One that it has logged or sent an Event about may just be wrong, and get no status."""
    logs = current_logs(operator, operator.workloads[0])
    lines = [each for log in logs if log.tail for each in entries(log.tail, operator.now)]
    named = [(each.named.namespace, each.named.name, each.time) for each in lines if each.named]

    def is_mentioned(resource: CustomResource) -> bool:
        since = backlog.waiting_since(resource)
        times = [each.last_seen for each in events_about(resource, operator.view)]
        times += [
            time
            for at, name, time in named
            if name == resource.name and at in ("", resource.namespace)
        ]
        if not since:
            return any(each and not operator.has_lasted(DEADLINE, each) for each in times)
        return any(each and each >= since for each in times)

    return [each for each in owed if not is_mentioned(each.resource)]


def _undeleted(operator: Operator, inside: Sequence[_Waiting]) -> Finding | None:
    if not (held := [each for each in inside if each.resource.is_being_deleted]):
        return None
    found = _finding(
        operator,
        held,
        code="stuck-deleting",
        problem="A resource of this operator was deleted, but a finalizer keeps it.",
        remedy="Read the operator's log and the resource's conditions to see what it cannot clean "
        "up, and restart it if they say nothing. If the finalizer is another controller's, look "
        "there. Remove a finalizer only as a last resort: anything that it would have cleaned up "
        "is left behind.",
    )
    said = (each.message for each in failing_conditions(held[0].resource))
    return replace(found, quote=shortened(next(filter(None, said), ""), 400))


def _of_no_other_install(operator: Operator, owed: Sequence[_Waiting]) -> list[_Waiting]:
    """Several installs can share a CRD. One that watches the namespace answers for it."""
    view, own = operator.view, {each.ref for each in operator.workloads}
    everyone = workloads_in(view, "") if owed else []
    others = [e for e in everyone if e.ref not in own and not e.is_scaled_to_zero]
    # Flux's controllers share one account, and each seems to own all their kinds.
    peers = [(each, by_its_rights(each, view).crds) for each in others]

    def is_anothers(each: _Waiting) -> bool:
        crd = CRD.ref("", each.kind.name)
        scopes = (
            scope_of([peer], [account_of(peer, view)], [crd])
            for peer, crds in peers
            if crd.name in crds
        )
        return any(not scope or scope.includes(each.resource.namespace) for scope in scopes)

    return [each for each in owed if not is_anothers(each)]


def _finding(
    operator: Operator, owed: Sequence[_Waiting], *, code: str, problem: str, remedy: str
) -> Finding:
    workload, waiting = operator.workloads[0], [each.resource for each in owed]
    deleted = (each for each in waiting if each.is_being_deleted)
    finalizers = dict.fromkeys(f for e in deleted for f in backlog.custom_finalizers(e.finalizers))
    return Finding(
        subject_of(operator, workload),
        problem=problem,
        evidence=some(map(_describe, waiting)),
        remedy=remedy,
        code=code,
        facts=BacklogFacts(workload.ref, tuple(each.ref for each in waiting), tuple(finalizers)),
        chain=chain_to(operator, workload),
    )


def _describe(resource: CustomResource) -> str:
    since = backlog.waiting_since(resource)
    when = f" since {timestamp(since)}" if since else ""
    if resource.is_being_deleted:
        held = some(backlog.custom_finalizers(resource.finalizers))
        return f"{resource.ref} has waited for the finalizer {held}{when}"
    if backlog.is_untouched(resource):
        return f"{resource.ref} has not been handled{when} (no status)"
    counts = f"generation {resource.generation}, observedGeneration {resource.observed_generation}"
    return f"{resource.ref} is behind{when} ({counts})"
