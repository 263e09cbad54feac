"""A walk that only reads: every finding, once, and all that could not be checked."""

import contextlib
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from functions.core.engine.rule_set import OnState, RuleSet
from functions.core.engine.walk import ViewSource, Walk
from functions.core.model.errors import ApiError
from functions.core.model.findings import Finding
from functions.core.model.gaps import Gaps
from functions.core.model.objects import AnyRef, Object
from functions.core.model.view import OverheardView, View, get_if_installed


class Survey(NamedTuple):
    findings: list[Finding]
    gaps: Gaps


class _Look(NamedTuple):
    obj: Object
    findings: list[Finding]
    view: View


def survey(
    source: ViewSource,
    rules: RuleSet,
    now: datetime,
    on_object: Callable[[Object], None] = lambda _: None,
    on_state: OnState | None = None,
    on_sighting: Callable[[Finding, View], None] = lambda *_: None,
) -> Survey:
    """Only `on_object` is called in this thread.

    A live finding is completed at its first sighting already, so that those reads are over when the
    walk is. `on_sighting` gets it then, with the view that keeps their answers.
    """
    walk = Walk(source, rules, now, on_state=on_state)
    first_views: dict[object, View] = {}

    def look(obj: Object) -> _Look:
        source.gaps.require_login()
        first = OverheardView(source.overview)
        if not walk.is_suspect(obj, first):
            return _Look(obj, [], first)
        view = source.fresh()
        if is_live := view is not source.overview:
            with contextlib.suppress(ApiError):  # a rehearsal, which shows all that is to be read
                rules.examine(obj, first, now)
            view.read_ahead(obj.ref, *first.asked)
        found = _look_closer(obj.ref, view, rules, now, source.gaps)
        for finding in found:
            if is_live and first_views.setdefault(finding.key, view) is view:
                on_sighting(complete([(finding, view)]), view)
        return _Look(obj, found, view)

    def complete(sightings: list[tuple[Finding, View]]) -> Finding:
        (one, view), *same = sightings
        view = first_views.get(one.key, view)
        whole = rules.completed(one.joined(*(each for each, _ in same)), view)
        return rules.with_fix(whole, view, now)

    by_key: dict[object, list[tuple[Finding, View]]] = {}
    for each in source.map(look, (obj for _, obj in walk.once_around(None, iter))):
        on_object(each.obj)
        for finding in each.findings:
            by_key.setdefault(finding.key, []).append((finding, each.view))
    findings = list(source.map(complete, by_key.values()))
    source.gaps.require_login()
    return Survey(findings, source.gaps)


def _look_closer(
    ref: AnyRef, view: View, rules: RuleSet, now: datetime, gaps: Gaps
) -> list[Finding]:
    try:
        if not (obj := get_if_installed(ref, view)):
            return []
        examination = rules.examine(obj, view, now)
    except ApiError as error:
        gaps.note_failure(ref, error)
        return []
    for failure in examination.errors:
        gaps.note_failure(ref, failure)
    return examination.findings
