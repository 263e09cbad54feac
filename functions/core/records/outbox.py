"""Announcements that wait to be sent, inside the record whose change they tell of.

One write stores both the change and its announcement, so neither can exist without the other.
"""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from typing import Any, Self, TypedDict

from functions.core.records.ledger import Record

# On the records that the gauges show, so that a scrape lists no others.
OPEN_LABEL = "opmedic/open"
_MAX_MESSAGES = 8
# A Lease's annotations may hold 256 KiB in all.
_MAX_TEXT, _MAX_ITEMS = 2000, 30


class Message(TypedDict):
    id: str
    type: str
    time: int
    expires: int
    outcome: str
    reason: str
    sent_to: list  # type: ignore[type-arg]  # the destinations that have it already
    attempts: int
    # Who is sending it. Others leave it alone until then.
    claimed_by: str
    claimed_until: int


@dataclass(frozen=True)
class FindingRecord(Record):
    """A record about a finding."""

    finding: dict  # type: ignore[type-arg]  # its summary
    outbox: list  # type: ignore[type-arg]  # of Messages, oldest first

    def __post_init__(self) -> None:
        require(self.finding, dict.fromkeys(("rule", "kind", "namespace", "name"), str))
        require(self.finding, dict.fromkeys(("problem", "evidence"), str))
        require(self.finding, {"chain": list, "affects": list})
        for message in self.outbox:
            require(message, Message.__annotations__)

    @property
    def key(self) -> tuple[str, ...]:
        return key_of(self.finding)

    @property
    def about(self) -> str:
        return " ".join(self.key)

    def step_summaries(self) -> list[dict[str, Any]]:
        return []

    def unsent(self, now: int) -> list[Message]:
        return [message for message in self.outbox if now < message["expires"]]

    def announcing(self, message: Message) -> Self:
        return replace(self, outbox=[*self.unsent(message["time"]), message][-_MAX_MESSAGES:])


@dataclass(frozen=True)
class Open:
    """Each by rule, kind, namespace and name."""

    findings: Set[tuple[str, ...]] = frozenset()
    unrecovered: Set[tuple[str, ...]] = frozenset()


def key_of(summary: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(summary[each] for each in ("rule", "kind", "namespace", "name"))


def require(values: Mapping[str, Any], types: Mapping[str, type]) -> None:
    """Raises what the ledger takes for a damaged record."""
    if any(type(values[key]) is not type_ for key, type_ in types.items()):
        raise ValueError


def clipped(value: Any) -> Any:
    """JSON of a size that a record can hold."""
    if isinstance(value, str):
        return str(value) if len(value) <= _MAX_TEXT else value[: _MAX_TEXT - 3] + "..."
    if isinstance(value, Mapping):
        return {key: clipped(each) for key, each in value.items()}
    if isinstance(value, list):
        return [clipped(each) for each in value[:_MAX_ITEMS]]
    return value
