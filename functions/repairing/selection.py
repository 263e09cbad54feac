"""Narrowing a repair to some rules and objects."""

from dataclasses import dataclass

from functions.core.model.errors import SettingsError
from functions.core.model.findings import Finding
from functions.core.model.function import Function
from functions.core.model.objects import AnyKind
from functions.core.model.settings import Settings, suggest
from functions.diagnosis.names import parse_object
from functions.registry import FUNCTIONS, REPAIRING_FUNCTIONS, RULES, load_rules


@dataclass(frozen=True)
class Selection:
    """Whichever is empty narrows nothing."""

    rules: tuple[str, ...]
    objects: tuple[tuple[AnyKind, str], ...]

    @classmethod
    def parse(cls, rules: tuple[str, ...], objects: tuple[str, ...]) -> "Selection":
        for rule in rules:
            if rule not in RULES:
                raise SettingsError(f"{rule!r} is no rule; {suggest(rule, RULES)}")
        return cls(rules, tuple(map(parse_object, objects)))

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
        named = {(ref.kind, ref.name) for ref in (finding.subject.ref, finding.budget_target)}
        return (not self.rules or finding.rule in self.rules) and (
            not self.objects or not named.isdisjoint(self.objects)
        )
