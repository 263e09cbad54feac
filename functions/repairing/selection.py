"""Narrowing a repair to some rules and objects."""

from dataclasses import dataclass

from functions.core.kube.api import Api
from functions.core.kube.cluster import Cluster
from functions.core.model.errors import SettingsError
from functions.core.model.findings import Finding
from functions.core.model.function import Function
from functions.core.model.settings import Settings, suggest
from functions.core.operators.finders import OPERATOR_KINDS
from functions.diagnosis.focus import Focus
from functions.diagnosis.names import Names, resolve
from functions.registry import FUNCTIONS, REPAIRING_FUNCTIONS, RULES, load_rules


@dataclass(frozen=True)
class Selection:
    """Whichever is empty narrows nothing."""

    rules: tuple[str, ...]
    objects: Names

    @classmethod
    def parse(
        cls, rules: tuple[str, ...], names: tuple[str, ...], api: Api, namespace: str
    ) -> "Selection":
        for rule in rules:
            if rule not in RULES:
                raise SettingsError(f"{rule!r} is not a rule; {suggest(rule, RULES)}")
        view = Cluster(api, OPERATOR_KINDS, namespace).overview
        return cls(rules, resolve(names, namespace, view))

    def __bool__(self) -> bool:
        return bool(self.rules or self.objects)

    def functions(self, settings: Settings, explain: bool = False) -> list[Function]:
        """Whole, since a function that lost a rule would forget that rule's first-seen times."""
        on = load_rules(settings).rules
        for rule in self.rules:
            if rule not in on:
                raise SettingsError(f"{rule} is switched off in OPMEDIC_RULES")
        chosen = {on[rule].function for rule in self.rules or on}
        if not (self.rules or explain):  # explaining reads more than a repairing account may
            chosen &= set(REPAIRING_FUNCTIONS)
        return [function for function in FUNCTIONS.values() if function in chosen]

    def wants(self, finding: Finding) -> bool:
        if self.rules and finding.rule not in self.rules:
            return False
        anywhere = {
            ref.kind.ref("", ref.name) for ref in (finding.subject.ref, finding.budget_target)
        }
        operators = frozenset(ref for ref in self.objects if ref.namespace)
        is_on_an_operator = bool(operators) and Focus(objects=operators).wants(finding)
        return not self.objects or is_on_an_operator or not anywhere.isdisjoint(self.objects)
