"""What could not be read or checked: one record for a walk, a sweep or an event.

The Api notes each read that is refused, since a rule may go on without it and take it for "there
are none". The engine adds each list and object whose check failed. Only those are errors.
"""

import enum
from collections.abc import Iterator
from dataclasses import dataclass, field

from functions.core.model.errors import (
    ApiError,
    Bug,
    Forbidden,
    LoginFailed,
    NotInstalled,
    OpmedicError,
)
from functions.core.model.objects import AnyKind, AnyRef
from functions.core.model.rule import Scan


class Cause(enum.StrEnum):
    FORBIDDEN = "forbidden"
    ERROR = "error"
    UNFINISHED = "unfinished"  # the next sweep goes on
    NOT_INSTALLED = "not-installed"
    NOT_IN_INPUT = "not-in-input"
    OFF = "off"


@dataclass(frozen=True)
class Gap:
    what: str
    cause: Cause
    reason: str
    error: OpmedicError | None = field(default=None, compare=False)  # if it fails the run

    def __str__(self) -> str:
        return f"{self.what}: {self.reason}"


class Gaps:
    """Several threads may add to it."""

    def __init__(self) -> None:
        self.login_failure: LoginFailed | None = None
        self._added: dict[Gap, None] = {}
        self._skipped: set[Gap] = set()
        self._refused: dict[AnyKind, ApiError] = {}
        self._down: dict[tuple[AnyKind, str], Gap] = {}
        self._served_groups: set[str] = set()

    def add(self, what: str, cause: Cause, reason: str, error: OpmedicError | None = None) -> None:
        self._added[Gap(what, cause, reason, error)] = None

    def skip(self, what: str, cause: Cause, reason: str) -> None:
        """For what this account does without every time. It is listed, but not `missed`."""
        self._skipped.add(Gap(what, cause, reason))
        self.add(what, cause, reason)

    def note_read(self, kind: AnyKind, error: ApiError | None = None, fields: str = "") -> None:
        """An answer makes up only for a failed read with the same selector of `fields`."""
        if isinstance(error, LoginFailed):
            self.login_failure = error
        elif isinstance(error, Forbidden | NotInstalled):
            self._refused[kind] = error
        elif error and kind.is_aggregated:
            gap = Gap(kind.plural_name, Cause.ERROR, "their API server does not answer")
            self._down[kind, fields] = gap
            self._skipped.add(gap)  # or no finding could close meanwhile
        elif not error:
            self._down.pop((kind, fields), None)
            self._served_groups.add(kind.group)

    def note_failure(self, where: Scan | AnyRef, error: OpmedicError) -> None:
        what = where.kind.plural_name if isinstance(where, Scan) else str(where)
        if isinstance(where, Scan):
            if where.is_optional and isinstance(error, Forbidden | NotInstalled):
                return  # `note_read` has it
            if where.kind.is_optional and isinstance(error, NotInstalled):
                self.add(what, Cause.NOT_INSTALLED, "OLM is not installed")
                return
        cause = Cause.FORBIDDEN if isinstance(error, Forbidden) else Cause.ERROR
        self.add(what, cause, str(error), error)

    def __iter__(self) -> Iterator[Gap]:
        added = self._added.copy()
        yield from added
        yield from dict.fromkeys(self._down.copy().values())
        failed = {gap.what for gap in added if gap.error}
        for kind, error in self._refused.copy().items():
            if kind.plural_name in failed:
                continue
            if isinstance(error, Forbidden):
                yield Gap(kind.plural_name, Cause.FORBIDDEN, "this account may not read them")
            # A cluster may lack a whole add-on. A 404 for a part of one is a fault, or a proxy's.
            elif not kind.is_optional or kind.group in self._served_groups:
                yield Gap(kind.plural_name, Cause.ERROR, "the server answered 404")

    @property
    def missed(self) -> list[Gap]:
        """What is in the cluster and should have been checked."""
        causes = Cause.FORBIDDEN, Cause.ERROR, Cause.UNFINISHED
        return [gap for gap in self if gap.cause in causes and gap not in self._skipped]

    @property
    def errors(self) -> list[OpmedicError]:
        """A bug counts once, however many objects set it off."""
        once = {
            str(g.error if isinstance(g.error, Bug) else g): g.error for g in self._added.copy()
        }
        return [error for error in once.values() if error]

    def require_login(self) -> None:
        """Whatever was found without one says nothing about the cluster."""
        if self.login_failure:
            raise self.login_failure
