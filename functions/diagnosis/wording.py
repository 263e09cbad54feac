"""Names, counts and order, as every output has them."""

from functions.core.model.findings import Finding
from functions.core.model.objects import AnyRef

_NAMES_SHOWN = 6


def order(finding: Finding) -> tuple[str, ...]:
    subject = finding.subject
    return subject.namespace, subject.kind.name, subject.name, finding.rule


def some_of(names: list[str]) -> str:
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(names) if rest < 3 else f"{', '.join(names[:_NAMES_SHOWN])} and {rest} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def short_name(operator: AnyRef) -> str:
    return f"{operator.namespace}/{operator.name}" if operator.namespace else operator.name
