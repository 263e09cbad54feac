"""The ways in which a user keeps opmedic off a finding: an exclusion, a silence and a freeze."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain

from functions.core.engine.rule_set import RuleSet
from functions.core.model.findings import Finding
from functions.core.model.marks import FREEZE, IGNORE, Mark, mark_on
from functions.core.model.objects import AnyRef, Object
from functions.core.model.settings import Settings
from functions.core.model.view import TolerantView, View
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.csvs import CSV
from functions.core.resources.install_plans import INSTALL_PLAN


def exclusion(finding: Finding, settings: Settings) -> str:
    for namespace in _namespaces(finding):
        if settings.excludes(namespace):
            return f"namespace {namespace} is excluded (OPMEDIC_EXCLUDE_NAMESPACES)"
    return ""


def freeze(homes: Iterable[Object | None], now: datetime) -> str:
    mark = mark_on(homes, FREEZE, now)
    return f"all repairs are frozen: {mark.reason}" if mark else ""


def silence(
    finding: Finding, rules: RuleSet, view: View, now: datetime, also: Iterable[AnyRef] = ()
) -> Mark | None:
    """For a finding with its whole chain. `also` is read side by side with what this needs."""
    touched = _touched(finding)
    related = [*finding.guarded_by, *(NAMESPACE.ref("", each) for each in _namespaces(finding))]
    operators, links = finding.affects, [link.ref for link in finding.chain]
    if len(operators) > 1:
        # Its chain starts at any one of them, whose silence must not count for the others.
        links = [e for e in links if e not in operators and e.kind not in (CSV, INSTALL_PLAN)]
    along = [ref for ref in (*links, *operators[:1]) if ref not in {o.ref for o in touched}]
    unread = [ref for ref in along if ref.kind in rules.gettable_kinds and not view.listed(ref)]
    view.read_ahead(*related, *unread, *also)

    # The finding shows that these kinds are installed, so a bare 404 is a proxy's, and an error.
    own = chain(touched, map(view.get, related))
    mark = mark_on(chain(own, _read([e for e in along if e in links], rules, view)), IGNORE, now)
    if not (mark and mark.is_clear) and operators:
        return _on_every_operator(operators, rules, view, now) or mark
    return mark


def _on_every_operator(
    operators: Iterable[AnyRef], rules: RuleSet, view: View, now: datetime
) -> Mark | None:
    marks = []
    for obj in _read(operators, rules, view):
        if not (mark := mark_on([obj], IGNORE, now)):
            return None
        marks.append(mark)
    return min(marks, key=lambda each: each.is_clear)


def _read(refs: Iterable[AnyRef], rules: RuleSet, view: View) -> Iterator[Object | None]:
    """Only with the rights that the rules have declared."""
    tolerant = TolerantView(view)
    for ref in refs:
        if ref.kind in rules.gettable_kinds:
            yield view.listed(ref) or tolerant.get(ref)
        elif (found := view.listed(ref)) or ref.kind not in rules.listed_kinds:
            yield found
        else:
            yield next((e for e in tolerant.list(ref.kind, ref.namespace) if e.ref == ref), None)


def _touched(finding: Finding) -> list[Object]:
    return [finding.subject, *(action.object for action in finding.actions)]


def _namespaces(finding: Finding) -> list[str]:
    touched = (obj.namespace for obj in _touched(finding))
    return sorted({finding.budget_target.namespace, *touched} - {""})
