"""A function: its target, and the events that wake it. Each of its rules names it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Protocol, TypeVar

from functions.core.model.objects import (
    AnyKind,
    AnyObject,
    AnyRef,
    Kind,
    Object,
    Other,
    Question,
    Ref,
)
from functions.core.model.settings import Settings
from functions.core.model.view import View

T = TypeVar("T")


@dataclass(frozen=True)
class Change(Generic[AnyObject]):
    """A hint that an object may have changed. It can rule work out, but never justify a write."""

    ref: Ref[AnyObject]
    is_deleted: bool
    object: AnyObject | None  # an event in Reference mode has none


class Lookup(Protocol):
    """What a trigger may ask."""

    @property
    def view(self) -> View: ...

    @property
    def now(self) -> datetime: ...

    def object_of(self, change: Change[Other]) -> Other | None:
        """As the event shows it, or else as it is now. None if it is gone."""

    def is_suspect(self, obj: Object) -> bool:
        """False if the object alone shows that no rule finds anything. It costs no API call."""

    def is_waiting(self, ref: AnyRef) -> bool:
        """Whether its grace runs. If so it needs a check however well it looks, to end that."""

    def seen_waiting_in(self, namespace: str) -> list[AnyRef]:
        """Like `is_waiting`, for no API call: those that this process or its last sweep saw."""

    def index(self, build: Callable[[View, str], T], obj: Object) -> T:
        """Of the object's namespace. Events share it for a minute, unless the object is newer."""

    def list_metadata(self, kind: Kind[Other], namespace: str) -> Iterator[Other]: ...

    def table(self, kind: AnyKind, namespace: str) -> list[dict[str, Any]]:
        """The rows of `kubectl get`, by column. They are small, however large the objects are."""

    def read_ahead(self, *questions: Question) -> None:
        """Read these side by side, since the check is about to ask for each."""


def check_always(change: Change[Object], lookup: Lookup) -> list[AnyRef]:
    """For kinds that change seldom. An object that has healed then loses its grace at once."""
    return [] if change.is_deleted else [change.ref]


def check_if_suspect(change: Change[Object], lookup: Lookup) -> list[AnyRef]:
    """For busy kinds: a payload in which the rules see nothing costs no API call."""
    obj = lookup.object_of(change)
    return [change.ref] if obj and lookup.is_suspect(obj) else []


@dataclass(frozen=True)
class Trigger(Generic[Other]):
    """Which events wake a function, and which objects each makes it check."""

    kind: Kind[Other]
    objects_to_check: Callable[[Change[Other], Lookup], Iterable[AnyRef]] = check_always
    label: str = ""  # only objects with it are watched
    deletions_only: bool = False
    lists: tuple[AnyKind, ...] = ()  # what `objects_to_check` lists


@dataclass(frozen=True, eq=False)
class Function:
    target: str
    # It also takes events about any kind that its rules scan, if a source sends them.
    triggers: tuple[Trigger[Any], ...]
    # Reads what its rules then find in `Context.policy`.
    load_policy: Callable[[Settings], object] | None = None
    # Run it after the others, since its repair leaves a state that they would take for a fault.
    goes_last: bool = False
