"""What a finding's record and a repair's share: what they are about, and their announcements.

One write stores both a change and its announcement, so neither can exist without the other. The
sink gets each announcement in turn from the `outbox`. `notify` reads only the `latest`.
"""

import time
import uuid
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, Self

import msgspec

from functions.core.model.announcements import Announced
from functions.core.model.findings import Finding
from functions.core.records.ledger import Record

# On the records that the gauges show, so that a scrape lists no others.
OPEN_LABEL = "opmedic/open"
KEPT_SECONDS = 7 * 86400
# What is made where there is no sink, as on a laptop, waits this long for a function that has one.
_HANDED_OVER_SECONDS = 600
_MAX_MESSAGES = 8
# A Lease's annotations may hold 256 KiB in all.
_MAX_TEXT, _MAX_ITEMS = 2000, 30
# A controller replaces these under new names, while the fault goes on.
_REPLACED_KINDS = ("Pod", "ReplicaSet", "Job", "InstallPlan")

UnixTime = Annotated[float, msgspec.Meta(ge=0, lt=2**35)]
Key = tuple[str, ...]  # a rule, and the kind, namespace and name that its finding lasts under


@dataclass(frozen=True)
class Name:
    kind: str
    namespace: str
    name: str

    @property
    def path(self) -> str:
        return "/".join(filter(None, [self.namespace, self.name]))

    @property
    def plain(self) -> "Name":
        """Without the fields of a subclass."""
        return Name(self.kind, self.namespace, self.name)

    def __str__(self) -> str:
        return f"{self.kind} {self.path}"


@dataclass(frozen=True)
class ChainLink(Name):
    says: str = ""


@dataclass(frozen=True)
class FixSummary:
    command: str | None
    steps: Sequence[str]
    kubectl: Sequence[str]
    loses: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Summary(Name):
    """The parts of `Finding.summary` that are read back. The name is its subject's."""

    rule: str
    problem: str
    evidence: str
    remedy: str = ""
    blocks: Sequence[str] = ()
    chain: Sequence[ChainLink]
    affects: Sequence[Name]
    fix: FixSummary | None = None

    @property
    def names(self) -> list[Name]:
        return [each.plain for each in (self, *self.chain, *self.affects)]

    def lasting(self, target: Name) -> Name:
        """The subject, or else the nearest object above it that outlives a pod."""
        chain = [link.plain for link in self.chain]
        above = chain[: chain.index(self.plain)] if self.plain in chain else chain
        nearest_first = [self, target, *reversed(above), *self.affects]
        return next((e for e in nearest_first if e.kind not in _REPLACED_KINDS), self).plain


@dataclass(frozen=True)
class Message:
    id: str
    type: Announced
    time: Annotated[int, msgspec.Meta(ge=0, lt=2**35)]
    outcome: str = ""
    reason: str = ""
    expires: int = 0
    sent_to: list[str] = field(default_factory=list)  # only 48a8bdd, which had two, named any
    attempts: int = 0
    # Who is sending it. Others leave it alone until then.
    claimed_by: str = ""
    claimed_until: int = 0

    @classmethod
    def new(cls, type_: Announced, outcome: str, reason: str, has_sink: bool) -> Self:
        now = int(time.time())
        expires = now + (KEPT_SECONDS if has_sink else _HANDED_OVER_SECONDS)
        return cls(str(uuid.uuid4()), type_, now, str(outcome), clipped(reason), expires)


@dataclass(frozen=True, kw_only=True)
class FindingRecord(Record):
    finding: dict[str, Any]  # its summary, whole
    outbox: list[Message] = field(default_factory=list)  # oldest first
    latest: Message | None = None
    lasts_under: Name | None = None  # None only until a record of 48a8bdd is `upgraded`
    # What 48a8bdd stored and announced it under, perhaps a pod. Its end is told under that too.
    former_name: Name | None = None

    @cached_property
    def summary(self) -> Summary:
        return msgspec.convert(self.finding, Summary)

    @property
    def key(self) -> Key:
        return key_under(self.summary.rule, self.lasts_under or self.summary)

    @property
    def told_under(self) -> Name:
        return self.former_name or self.lasts_under or self.summary.plain

    def is_open(self, now: float) -> bool:
        """Whether its latest announcement is bad news that still holds."""
        raise NotImplementedError

    def step_summaries(self) -> list[dict[str, Any]]:
        return []

    def unsent(self, now: int) -> list[Message]:
        """That something is open is told however long the sink stays away."""
        lasting = self.latest.id if self.latest and self.is_open(now) else ""
        return [each for each in self.outbox if now < each.expires or each.id == lasting]

    def announcing(self, message: Message) -> Self:
        outbox = [*self.unsent(message.time), message][-_MAX_MESSAGES:]
        return replace(self, outbox=outbox, latest=message)

    def upgraded(self) -> Self:
        subject = self.summary.plain  # raises if the finding is damaged
        if self.lasts_under:
            return self
        untold = [each for each in self.outbox[-1:] if "process" not in each.sent_to]
        return replace(
            self,
            outbox=[each for each in self.outbox if "sink" not in each.sent_to],
            latest=next(iter(untold), None),
            lasts_under=self.summary.lasting(self._target),
            former_name=subject,
        )

    @property
    def _target(self) -> Name:
        return self.summary


@dataclass(frozen=True)
class Open:
    findings: Set[Key] = frozenset()
    unrecovered: Set[Key] = frozenset()


def lasts_under(finding: Finding) -> Name:
    target = Name(**finding.budget_target.summary())
    return msgspec.convert(finding.summary(), Summary).lasting(target)


def key_of(finding: Finding) -> Key:
    return key_under(finding.rule, lasts_under(finding))


def key_under(rule: str, name: Name) -> Key:
    return rule, name.kind, name.namespace, name.name


def clipped(value: Any) -> Any:
    """JSON of a size that a record can hold."""
    if isinstance(value, str):
        return str(value) if len(value) <= _MAX_TEXT else value[: _MAX_TEXT - 3] + "..."
    if isinstance(value, Mapping):
        return {key: clipped(each) for key, each in value.items()}
    if isinstance(value, list):
        return [clipped(each) for each in value[:_MAX_ITEMS]]
    return value
