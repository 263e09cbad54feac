"""The stages that an operator must pass, and the state that follows from them."""

import enum
from dataclasses import dataclass

from functions.core.model.objects import AnyKind, AnyRef


class Stage(enum.IntEnum):
    """In order. A fault in one stage explains what goes wrong in the later ones."""

    OLM = enum.auto()  # OLM acts on its objects, and lets the deleted ones go
    GROUP = enum.auto()
    CATALOG = enum.auto()
    RESOLUTION = enum.auto()
    UNPACK = enum.auto()
    PLAN = enum.auto()
    REQUIREMENT = enum.auto()
    UPGRADE = enum.auto()
    POD = enum.auto()
    WEBHOOK = enum.auto()
    LEADERSHIP = enum.auto()
    WORK = enum.auto()

    def holds_up(self, later: "Stage") -> bool:
        return self < later <= _LAST_HELD_UP.get(self, Stage.WORK)


# These only deliver the next version. What is installed runs without them, so a dead catalog must
# not hide a pod that crashes.
_LAST_HELD_UP = {
    **dict.fromkeys([Stage.OLM, Stage.CATALOG, Stage.RESOLUTION, Stage.UNPACK], Stage.PLAN),
    **dict.fromkeys([Stage.PLAN, Stage.UPGRADE], Stage.UPGRADE),
}


class State(enum.StrEnum):
    """The worst first."""

    STUCK = "stuck"
    UNKNOWN = "unknown"  # something that it takes to tell could not be read
    PROGRESSING = "progressing"
    WAITING = "waiting"  # on purpose, as for an approval
    HEALTHY = "healthy"  # every stage was proved


@dataclass(frozen=True)
class Unproved:
    """What a rule yields if it has no fault to name, but cannot call its stage healthy."""

    state: State
    why: str  # a few words
    quote: str = ""  # as in a Finding


def progressing(why: str) -> Unproved:
    return Unproved(State.PROGRESSING, why)


def waiting(why: str) -> Unproved:
    return Unproved(State.WAITING, why)


def unchecked(kind: AnyKind) -> Unproved:
    return Unproved(State.UNKNOWN, f"its {kind.name} cannot be read, or is not in the input")


def overdue(why: str, quote: str = "") -> Unproved:
    """It has had its time. Unless a rule finds the cause, unexplained-operator reports this."""
    return Unproved(State.STUCK, why, quote)


@dataclass(frozen=True)
class OperatorState:
    ref: AnyRef
    installer: str
    package: str
    version: str
    state: State
    why: str = ""  # a few words, for any state but healthy

    def summary(self) -> dict[str, str]:
        what = {"installer": self.installer, "package": self.package, "version": self.version}
        return {**self.ref.summary(), **what, "state": self.state, "why": self.why}
