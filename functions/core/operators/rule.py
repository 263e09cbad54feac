"""A rule about operators. It is asked about each one, healthy or not."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from functions.core.model.evidence import Evidence
from functions.core.model.findings import Finding, Link
from functions.core.model.function import Function
from functions.core.model.objects import AnyKind, AnyRef, Object
from functions.core.model.operators import Stage, State, progressing
from functions.core.model.rule import Check, Complete, Context, Rule, Said, Scan, rule
from functions.core.model.view import TolerantView, View
from functions.core.operators import cluster_messages
from functions.core.operators.finders import FINDERS, find_operator
from functions.core.operators.hooks import Hook
from functions.core.operators.namespaces import is_in_a_deleted_namespace
from functions.core.operators.operator import Operator
from functions.core.operators.serving import operator_behind
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.services import WEBHOOK_KINDS, WebhookConfiguration

AnyOperator = TypeVar("AnyOperator", bound=Operator)


def operator_rule(
    function: Function,
    stage: Stage | None,
    *,
    only: type[Operator] = Operator,
    gets: tuple[AnyKind | AnyRef, ...] = (),
    lists: tuple[AnyKind, ...] = (),
    reads: tuple[Evidence, ...] = (),
    explains: tuple[str, ...] = (),
    completes: Complete | None = None,
    also: dict[Scan, Check] | None = None,
) -> Callable[[Callable[[AnyOperator, Context], Iterable[Said]]], Rule]:
    """Like `rule`. `only` keeps it to one installer. `also` has its checks of other objects."""
    finders, others = [each for each in FINDERS if issubclass(each, only)], also or {}

    def declare(check: Callable[[Any, Context], Iterable[Said]]) -> Rule:
        def check_object(obj: Object, view: View, context: Context) -> Iterator[Said]:
            for scan in others:
                for said in others[scan](obj, view, context) if scan.includes(obj) else ():
                    if not (
                        stage in _INSTALLING and is_in_a_deleted_namespace(obj, TolerantView(view))
                    ):
                        yield said
            key = Operator, obj.ref
            if key not in context.shared:
                context.shared[key] = find_operator(obj, view, context.now, context.named)
            operator = context.shared[key]
            if isinstance(operator, only) and not (obj.is_being_deleted and stage in _INSTALLING):
                yield from (_about(operator, each, stage) for each in check(operator, context))

        check_object.__name__ = check.__name__
        declared = rule(
            function,
            *dict.fromkeys([*(scan for each in finders for scan in each.scans), *others]),
            stage=stage,
            gets=(*(kind for each in finders for kind in each.gets), NAMESPACE, *gets),
            lists=(*(kind for each in finders for kind in each.lists), *WEBHOOK_KINDS, *lists),
            reads=reads,
            explains=explains,
            completes=completes,
        )
        return replace(declared(check_object), is_about_operators=True)

    return declare


# An operator that is being deleted need not pass these.
_INSTALLING = [each for each in Stage if each != Stage.OLM]


def _about(operator: Operator, said: Said, stage: Stage | None) -> Said:
    if not isinstance(said, Finding) and said.state != State.STUCK:
        return said
    # Asked last, so that a healthy operator costs no read of its namespace.
    if is_in_a_deleted_namespace(operator.root, operator.view):
        return progressing("its namespace is being deleted")
    if isinstance(said, Finding):
        said = _with_its_unserved_hook(said, operator) if stage == Stage.POD else said
        return _with_its_server(with_webhook(said, operator.view), operator).affecting(
            [operator.ref]
        )
    return said


def _with_its_unserved_hook(finding: Finding, operator: Operator) -> Finding:
    """A pod that is down matters more if the API server waits for it."""
    along = {link.ref for link in finding.links}
    for hook in (each for each in operator.hooks if each.fails_closed and each.is_ever_called):
        servers = operator.backends_of(hook)
        if any(each.ref in along for each in servers) and not any(e.available for e in servers):
            meanwhile = f"Meanwhile {hook} has no Ready pod, so the requests that need it fail."
            return replace(finding, problem=f"{finding.problem} {meanwhile}")
    return finding


def _with_its_server(finding: Finding, operator: Operator) -> Finding:
    """If that webhook is another operator's, the fault of that one explains this finding."""
    *lead, last = finding.links
    name = cluster_messages.unreachable_webhook(finding.quote)
    found = (
        operator.view.get(last.ref) if name and lead and last.ref.kind in WEBHOOK_KINDS else None
    )
    if not isinstance(found, WebhookConfiguration):
        return finding
    hooks = (Hook(found, each.client, each) for each in found.webhooks if each.name == name)
    servers = (operator_behind(each, operator.view, operator.now) for each in hooks)
    server = next((each for each in servers if each and each.ref != operator.ref), None)
    if not server:
        return finding
    return replace(finding, chain=(*lead, Link(server.ref, f"serves webhook {name}"), last))


def with_webhook(finding: Finding, view: TolerantView) -> Finding:
    """If the API server says that it could not call a webhook, the chain goes on to that."""
    if name := cluster_messages.unreachable_webhook(finding.quote):
        for configuration in (each for kind in WEBHOOK_KINDS for each in view.list(kind)):
            if any(each.name == name for each in configuration.webhooks):
                if finding.links[-1].ref == configuration.ref:
                    return finding
                link = Link(configuration.ref, f"webhook {name} does not answer")
                return replace(finding, chain=(*finding.links, link))
    return finding
