"""Running rules: the one place where they are called, explained by each other, and may crash."""

import contextlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from functions.core.cures.cure import Cure, fix_for
from functions.core.model.errors import (
    ApiError,
    Bug,
    Forbidden,
    NotInstalled,
    OpmedicError,
    Unavailable,
)
from functions.core.model.evidence import Evidence, Reach
from functions.core.model.findings import Finding
from functions.core.model.function import Function
from functions.core.model.objects import AnyKind, AnyRef, Kind, Object
from functions.core.model.operators import OperatorState, Stage, State, Unproved
from functions.core.model.rule import Context, Rule, Said, Scan
from functions.core.model.settings import Mode
from functions.core.model.view import NarrowedView, TolerantView, View
from functions.core.operators.finders import OPERATOR_KINDS, find_operator
from functions.core.resources.cluster import NAMESPACE

OnState = Callable[[OperatorState], None]


@dataclass
class Examination:
    """Of one object. With errors, it may have more findings than these."""

    findings: list[Finding] = field(default_factory=list)
    errors: list[OpmedicError] = field(default_factory=list)


@dataclass(frozen=True)
class RuleSet:
    rules: Mapping[str, Rule]  # those to run, by name
    modes: Mapping[str, Mode]
    known: Collection[Rule]  # also those that are off, or another function's
    policies: Mapping[Function, object]
    reach: Reach = field(default_factory=Reach)
    named: Collection[AnyRef] = ()  # as in Context
    cures: Collection[Cure] = ()

    @cached_property
    def scans(self) -> list[Scan]:
        return list(dict.fromkeys(scan for rule in self.rules.values() for scan in rule.scans))

    @cached_property
    def explainers(self) -> dict[str, list[Rule]]:
        """By a rule's name, those whose findings make its own mere symptoms."""
        repairing = {rule.function for rule in self.known if rule.can_repair}
        return {
            symptom.name: [each for each in self.known if _explains(each, symptom, repairing)]
            for symptom in self.known
        }

    @cached_property
    def _by_kind(self) -> dict[AnyKind, list[Rule]]:
        """Those to run. Most objects concern few of them."""
        kinds = {scan.kind for scan in self.scans}
        return {k: [r for r in self.rules.values() if k in r.scanned_kinds] for k in kinds}

    @cached_property
    def by_stage(self) -> dict[Stage, list[Rule]]:
        """All that are known, and are about operators."""
        return {s: [r for r in self.known if r.stage == s and r.is_about_operators] for s in Stage}

    @cached_property
    def needed(self) -> list[Rule]:
        """Its rules, and whichever explain them."""
        needed = list(self.rules.values())
        for rule in needed:
            needed += [each for each in self.explainers[rule.name] if each not in needed]
        return needed

    @property
    def kinds(self) -> list[AnyKind]:
        """All that it reads. Any namespace may have an opt-out."""
        return list(dict.fromkeys([*(k for rule in self.needed for k in rule.kinds), NAMESPACE]))

    @property
    def listed_kinds(self) -> set[AnyKind]:
        return {kind for rule in self.needed for kind in rule.lists}

    @cached_property
    def gettable_kinds(self) -> set[AnyKind]:
        got = (each for rule in self.needed for each in rule.gets if isinstance(each, Kind))
        return {*got, *(scan.kind for scan in self.scans)}

    @property
    def evidence(self) -> set[Evidence]:
        """All that it would read, if the settings let it."""
        return {each for rule in self.needed for each in rule.reads}

    def of(self, function: Function) -> "RuleSet":
        return replace(self, rules={n: r for n, r in self.rules.items() if r.function == function})

    def is_suspect(
        self, obj: Object, view: View, now: datetime, on_state: OnState | None = None
    ) -> bool:
        """True also if a rule fails: a closer look meets that again, and reports it."""
        run = _Run(self, view, now)
        if on_state and obj.kind in OPERATOR_KINDS:
            with contextlib.suppress(Exception):  # a diagnosis asks again, and reports that
                if state := self._state_of(obj, view, now, run):
                    on_state(state)
        try:
            return any(run.findings(rule, obj) for rule in self._by_kind.get(obj.kind, ()))
        except OpmedicError:
            return True

    def examine(self, obj: Object, view: View, now: datetime) -> Examination:
        """Root causes only, each with its symptoms in its chain. A failing rule stops no other."""
        run = _Run(self, view, now)
        causes: dict[object, Finding] = {}
        errors: dict[str, OpmedicError] = {}
        for rule in self._by_kind.get(obj.kind, ()):
            try:
                for cause in run.causes(rule, obj):
                    if cause.rule in self.rules:
                        causes[cause.key] = causes.get(cause.key, cause).joined(cause)
            except Unavailable:
                raise
            except OpmedicError as error:
                errors[str(error)] = error
        return Examination(list(causes.values()), list(errors.values()))

    def state_of(self, obj: Object, view: View, now: datetime) -> OperatorState | None:
        """The worst that any stage says, and of those the earliest. None if it is no operator.

        A finding on another object can still make it stuck, by naming it in `affects`.
        """
        return self._state_of(obj, view, now, _Run(self, view, now))

    def _state_of(
        self, obj: Object, view: View, now: datetime, run: "_Run"
    ) -> OperatorState | None:
        if not (operator := find_operator(obj, view, now, self.named)):
            return None
        said = [
            Unproved(State.STUCK, each.problem) if isinstance(each, Finding) else each
            for each in run.ask(obj, list(Stage))
        ]
        healthy = Unproved(State.HEALTHY, "")
        worst = min(said, key=lambda each: list(State).index(each.state), default=healthy)
        if worst.state == State.STUCK and (off := self._rule_that_is_off(run, obj)):
            worst = Unproved(State.UNKNOWN, f"rule {off} is off, and would report: {worst.why}")
        what = operator.installer, operator.package, operator.version
        return OperatorState(obj.ref, *what, worst.state, worst.why)

    def _rule_that_is_off(self, run: "_Run", obj: Object) -> str:
        """The one that knows the cause, if no rule that is on has anything to report."""
        if all(rule.name in self.rules for rule in self.known):
            return ""
        asked = (rule for rule in self.known if rule.is_about_operators)
        names = [cause.rule for rule in asked for cause in run.causes(rule, obj)]
        return names[0] if names and self.rules.keys().isdisjoint(names) else ""

    def completed(self, finding: Finding, view: View, only_its_chain: bool = False) -> Finding:
        """With its whole chain and all that it affects, as far as those can be read."""
        rule = self.rules[finding.rule]
        completes = rule.traces if only_its_chain and rule.traces else rule.completes
        try:
            return (
                completes(finding, TolerantView(NarrowedView(view, self.reach)))
                if completes
                else finding
            )
        except ApiError:
            if only_its_chain:  # it may have an opt-out
                raise
            return finding

    def with_fix(self, finding: Finding, view: View, now: datetime) -> Finding:
        """For one that is `completed`."""
        tolerant = TolerantView(NarrowedView(view, self.reach))
        try:
            return replace(finding, fix=fix_for(finding, self.cures, tolerant, now))
        except ApiError:
            return finding

    def unexplained(self, name: str, obj: Object, view: View, now: datetime) -> list[Finding]:
        """One rule's findings. Its own reads come last, so that a write can follow them closely."""
        run = _Run(self, view, now)
        if any(run.findings(explainer, obj) for explainer in self.explainers[name]):
            return []
        return run.findings(self.rules[name], obj)


def _explains(cause: Rule, symptom: Rule, repairing: Collection[Function]) -> bool:
    if symptom.name in cause.explains:
        return True
    if not cause.stage or cause.name in symptom.explains:
        return False
    if not symptom.stage:
        return symptom.is_about_operators
    if cause.function == symptom.function:
        return cause.stage.holds_up(symptom.stage)
    # A repair never waits on another function's rules: it would need their rights too.
    if symptom.function in repairing:
        return False
    return cause.stage == symptom.stage or cause.stage.holds_up(symptom.stage)


class _Run:
    """The check of one object. No rule is asked twice about it, or about one along its chain."""

    def __init__(self, rules: RuleSet, view: View, now: datetime) -> None:
        self._rules, self._view, self._now = rules, NarrowedView(view, rules.reach), now
        self._found: dict[tuple[Rule, AnyRef], list[Said]] = {}
        self._shared: dict[object, Any] = {}

    def findings(self, rule: Rule, obj: Object) -> list[Finding]:
        return [each for each in self._said(rule, obj) if isinstance(each, Finding)]

    def ask(self, obj: Object, stages: Collection[Stage]) -> list[Said]:
        """The earliest stage first."""
        said: list[Said] = []
        for rule in (each for stage in stages for each in self._rules.by_stage[stage]):
            try:
                said += self._said(rule, obj)
            except Bug as bug:  # the rule's own run reports it
                said.append(Unproved(State.UNKNOWN, str(bug)))
        return said

    def _said(self, rule: Rule, obj: Object) -> list[Said]:
        key = rule, obj.ref
        if key not in self._found:
            if not rule.is_about(obj):
                return []
            policy = self._rules.policies.get(rule.function)
            ask = partial(self.ask, obj)
            context = Context(self._now, policy, self._shared, ask, self._rules.named)
            try:
                self._found[key] = [
                    replace(each, rule=rule.name) if isinstance(each, Finding) else each
                    for each in rule.check(obj, self._view, context)
                ]
            except OpmedicError:
                raise
            except Exception as crash:
                raise Bug.of(crash, f"rule {rule.name} hit a malformed object or a bug") from crash
        return self._found[key]

    def causes(self, rule: Rule, obj: Object, symptoms: tuple[Rule, ...] = ()) -> list[Finding]:
        """A rule explains a finding if it finds something on the object or along the chain."""
        found = []
        for finding in self.findings(rule, obj):
            causes = [
                cause.explaining(finding if each is not obj else _of_one(finding, obj))
                for explainer in self._rules.explainers[rule.name]
                if explainer not in symptoms
                for each in self._objects_for(explainer, obj, finding)
                for cause in self._explanations(explainer, each, (*symptoms, rule))
            ]
            found += causes or [finding]
        return found

    def _explanations(self, rule: Rule, obj: Object, symptoms: tuple[Rule, ...]) -> list[Finding]:
        try:
            return self.causes(rule, obj, symptoms)
        except (Forbidden, NotInstalled):
            if rule.function == symptoms[-1].function:
                raise
            return []  # the symptom stands, and the other function reports what it may not read

    def _objects_for(self, explainer: Rule, obj: Object, finding: Finding) -> list[Object]:
        scanned, view = explainer.scanned_kinds, TolerantView(self._view)
        refs = dict.fromkeys(link.ref for link in finding.chain if link.ref.kind in scanned)
        return [obj, *filter(None, (view.get(ref) for ref in refs if ref != obj.ref))]


def _of_one(symptom: Finding, obj: Object) -> Finding:
    """A cause on the object itself explains nothing of the others that the symptom affects."""
    return replace(symptom, affects=tuple(ref for ref in symptom.affects if ref == obj.ref))
