"""What it means that a repair has helped."""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from functions.core.model.objects import AnyKind, Ref
from functions.core.model.view import View


class Progress(enum.StrEnum):
    PENDING = "pending"
    RECOVERED = "recovered"
    NOT_RECOVERED = "not-recovered"  # pending for too long; it may still recover
    REMOVED = "removed"  # someone has removed what was to recover
    UNKNOWN = "unknown"  # the write may not have been made, or nothing checks it


@dataclass(frozen=True)
class RecoveryState:
    progress: Progress
    says: str


def recovered(says: str) -> RecoveryState:
    return RecoveryState(Progress.RECOVERED, says)


def pending(says: str) -> RecoveryState:
    return RecoveryState(Progress.PENDING, says)


def removed(ref: Ref[Any]) -> RecoveryState:
    return RecoveryState(Progress.REMOVED, f"{ref} has been deleted")


@dataclass(frozen=True)
class Recovery:
    """A pure check of a repair's target (`Finding.budget_target`), which is of this `kind`."""

    kind: AnyKind
    check: Callable[[Ref[Any], View], RecoveryState]
    gets: tuple[AnyKind, ...] = ()
    lists: tuple[AnyKind, ...] = ()
