"""Narrowing a repair to some rules and objects."""

from dataclasses import dataclass

import click

from functions.core.errors import SettingsError
from functions.core.findings import Finding
from functions.core.kinds import CATALOG_SOURCE, CONFIG_MAP, JOB, POD, SUBSCRIPTION
from functions.core.model import Kind
from functions.core.rule import Concern
from functions.core.settings import suggest
from functions.registry import RULES

_SHORT_NAMES = {
    POD: "po",
    CONFIG_MAP: "cm",
    JOB: "job",
    SUBSCRIPTION: "sub",
    CATALOG_SOURCE: "catsrc",
}
_KINDS = {
    spelling: kind
    for kind, short in _SHORT_NAMES.items()
    for word in (kind.name.lower(), kind.plural, short)
    for spelling in (word, f"{word}.{kind.group}".rstrip("."))
}


@dataclass(frozen=True)
class Selection:
    """Whichever is empty narrows nothing."""

    rules: tuple[str, ...]
    objects: tuple[tuple[Kind, str], ...]

    @classmethod
    def parse(cls, rules: tuple[str, ...], objects: tuple[str, ...]) -> "Selection":
        for rule in rules:
            if rule not in RULES:
                raise click.UsageError(f"{rule!r} is no rule; {suggest(rule, RULES)}")
        return cls(rules, tuple(map(_parse_object, objects)))

    def __bool__(self) -> bool:
        return bool(self.rules or self.objects)

    def concerns(self, concerns: list[Concern]) -> list[Concern]:
        """Whole, since a concern that lost a rule would forget that rule's first-seen times."""
        on = {rule.name: concern.function for concern in concerns for rule in concern.rules}
        for rule in self.rules:
            if rule not in on:
                raise SettingsError(f"{rule} is switched off in OPMEDIC_RULES")
        functions = {on[rule] for rule in self.rules or on}
        return [concern for concern in concerns if concern.function in functions]

    def wants(self, finding: Finding) -> bool:
        named = {(ref.kind, ref.name) for ref in (finding.subject.ref, finding.budget_target)}
        return (not self.rules or finding.rule in self.rules) and (
            not self.objects or not named.isdisjoint(self.objects)
        )


def _parse_object(text: str) -> tuple[Kind, str]:
    kind, _, name = text.partition("/")
    if not name or "/" in name:
        raise click.UsageError(
            f"write {text!r} as KIND/NAME, such as subscription/db, and its namespace with -n"
        )
    if kind.lower() not in _KINDS:
        kinds = [each.name.lower() for each in _SHORT_NAMES]
        raise click.UsageError(f"no finding is on a {kind!r}; {suggest(kind.lower(), kinds)}")
    return _KINDS[kind.lower()], name
