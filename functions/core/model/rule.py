"""A rule: a pure function from one object and a view to findings, and what it declares."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from functions.core.model.actions import Right
from functions.core.model.evidence import Evidence
from functions.core.model.findings import Finding
from functions.core.model.function import Function
from functions.core.model.objects import AnyKind, AnyRef, Kind, Object, Other
from functions.core.model.once import cached_property
from functions.core.model.operators import Stage, Unproved
from functions.core.model.recovery import Recovery
from functions.core.model.settings import Mode
from functions.core.model.view import TolerantView, View


@dataclass(frozen=True)
class Scan:
    """The objects that a rule is asked about: those of a kind, or only those with a label."""

    kind: AnyKind
    label: str = ""
    # True if it is no error that the kind is forbidden or not installed.
    is_optional: bool = False
    # Its objects are large, so a rule gets only their metadata, and reads the few that it needs.
    is_metadata_only: bool = False

    def includes(self, obj: Object) -> bool:
        kind = self.kind
        return obj.kind == kind and obj.has_label(self.label) and obj.has_label(kind.selector)


# What a rule yields. One that yields nothing has proved its stage.
Said = Finding | Unproved


@dataclass(frozen=True)
class Context:
    now: datetime
    policy: object = None  # from `Function.load_policy`
    # For what several rules would each work out. It lasts for the check of one object.
    shared: dict[object, Any] = field(default_factory=dict)
    # What the rules about operators say of this one, in the stages that are asked for.
    ask: Callable[[Collection[Stage]], list[Said]] = lambda _: []
    named: Collection[AnyRef] = ()  # workloads that are operators on the user's word


Check = Callable[[Any, View, Context], Iterable[Said]]


# Adds to a finding what takes more reads, such as all that it affects. It runs once for each
# finding, however many objects have led there, and never changes a repair.
Complete = Callable[[Finding, TolerantView], Finding]


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    function: Function
    scans: tuple[Scan, ...]
    check: Check
    stage: Stage | None  # None if its findings are the cause of no other
    default: Mode
    # A kind, or the one object of it that the rule needs.
    gets: tuple[AnyKind | AnyRef, ...]
    lists: tuple[AnyKind, ...]
    writes: tuple[Right, ...]
    # Exceptions to the order of the stages: rules whose findings are this one's symptoms.
    explains: tuple[str, ...]
    recovery: Recovery | None = None  # for a rule that repairs
    completes: Complete | None = None
    reads: tuple[Evidence, ...] = ()
    is_about_operators: bool = False  # what it says makes their state
    # The part of `completes` that finds the chain, if a repair should not wait for the rest.
    traces: Complete | None = None

    @property
    def can_repair(self) -> bool:
        return bool(self.writes)

    @property
    def kinds(self) -> list[AnyKind]:
        """All that it reads."""
        got = (each if isinstance(each, Kind) else each.kind for each in self.gets)
        return list(dict.fromkeys([*(scan.kind for scan in self.scans), *got, *self.lists]))

    @cached_property
    def scanned_kinds(self) -> frozenset[AnyKind]:
        return frozenset(scan.kind for scan in self.scans)

    def is_about(self, obj: Object) -> bool:
        return obj.kind in self.scanned_kinds and any(scan.includes(obj) for scan in self.scans)


def rule(
    function: Function,
    *scans: AnyKind | Scan,
    stage: Stage | None,
    default: Mode = Mode.REPORT,
    gets: tuple[AnyKind | AnyRef, ...] = (),
    lists: tuple[AnyKind, ...] = (),
    writes: tuple[Right, ...] = (),
    explains: tuple[str, ...] = (),
    recovery: Recovery | None = None,
    completes: Complete | None = None,
    reads: tuple[Evidence, ...] = (),
    traces: Complete | None = None,
) -> Callable[[Callable[[Other, View, Context], Iterable[Said]]], Rule]:
    """Declares the rule `a-b`, which is the function `a_b` in a package's `rules/a_b.py`."""
    scanned = tuple(each if isinstance(each, Scan) else Scan(each) for each in scans)
    return lambda check: Rule(
        check.__name__.replace("_", "-"),
        function,
        scanned,
        check,
        stage,
        default,
        gets,
        lists,
        writes,
        explains,
        recovery,
        completes,
        reads,
        traces=traces,
    )
