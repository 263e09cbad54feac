"""opmedic's records, one in each Lease of its own namespace. docs/reference.md has the format."""

import contextlib
import hashlib
import json
import random
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import ClassVar, Self, TypeVar

import msgspec

from functions.core.kube.api import Api
from functions.core.model.errors import (
    ApiError,
    Conflict,
    NotFound,
    OutOfTime,
    Refusal,
    Unavailable,
    UnreadableRecord,
)
from functions.core.model.face import json_of
from functions.core.model.objects import Ref
from functions.core.records.home import Home
from functions.core.resources.records import LEASE, Lease

FORMAT = "1"
_ATTEMPTS = 12
# Replicas' clocks may differ by this much. A stored time that is further ahead is wrong.
SKEW_SECONDS = 60
# Threads of one process take turns at a Lease, where they would only make each other retry.
_TURNS: dict[tuple[str, int], threading.Lock] = {}


@dataclass(frozen=True)
class Record:
    """Its fields' types are checked as it is read. Give a new field a default."""

    TYPE: ClassVar[str]
    IS_CREATED_BY_NAME: ClassVar[bool] = False  # as in `Home.put`

    @property
    def about(self) -> str:
        """For a record that is also found by a list: what its Lease is named after."""
        return ""

    @property
    def lifetime(self) -> int:
        """The seconds after its last write in which it still matters. 0: until it is removed."""
        return 0

    @property
    def labels(self) -> dict[str, str]:
        """Its Lease's, beyond those that all have."""
        return {}

    def as_of(self, now: int) -> Self:
        """With `now` in place of any time in the future, whose wait might never end."""
        return self

    def upgraded(self) -> Self:
        """With what an earlier release did not store."""
        return self


R = TypeVar("R", bound=Record)
Change = Callable[[R | None], R | None]


class Ledger:
    """One function's records. Replicas agree because every write is a compare-and-swap."""

    def __init__(self, api: Api, home: Home, function: str) -> None:
        self.api = api
        self.home = home
        self.function = function

    def past_the_deadline(self) -> "Ledger":
        """For what is still due when time has run out, such as a refund."""
        return self.within(2)

    def within(self, seconds: float) -> "Ledger":
        return Ledger(self.api.within(seconds), self.home, self.function)

    def read(self, type_: type[R], about: str) -> R | None:
        record = parse(type_, self.home.get(self.api, self._ref(type_, about)))
        return record.as_of(int(time.time())) if record else None

    def last_seen(self, type_: type[R], about: str) -> R | None:
        """As this process remembers it, which may be out of date."""
        return parse(type_, self.home.last_seen.get(self._ref(type_, about)))

    def update(
        self, type_: type[R], about: str, change: Change[R], guess: bool = False
    ) -> R | None:
        """Replace the record by what `change` makes of it, and return that.

        `change` may be called again. Where a write is likely, `guess` saves the read: the server
        refuses a wrong guess.
        """
        ref = self._ref(type_, about)
        with self._turn(type_, ref):
            if guess:
                with contextlib.suppress(Conflict, NotFound, Refusal, UnreadableRecord):
                    old, new = self._swap(type_, about, self.home.last_seen.get(ref), change)
                    if new != old:
                        return new
            for attempt in range(_ATTEMPTS):
                lease = self.home.remember(ref, self.home.get(self.api, ref))
                try:
                    return self._swap(type_, about, lease, change)[1]
                except (Conflict, NotFound) as error:
                    if isinstance(error, NotFound) and not lease:  # the namespace is missing
                        raise ApiError(str(error)) from error
                time.sleep(random.uniform(0, 0.005 * attempt))
        raise Unavailable(f"{ref} changes too fast to be written")

    def leases(self, type_: type[Record] | None = None) -> list[Lease]:
        narrowed = {"opmedic/type": type_.TYPE} if type_ else {}
        return self.home.having(self.api, {"opmedic/function": self.function, **narrowed})

    def remove_if_unreadable(self, type_: type[Record], leases: list[Lease]) -> bool:
        """Only for a record that is about nothing, and that no brake rests on."""
        for lease in (each for each in leases if each.ref == self._ref(type_, "")):
            try:
                parse(type_, lease)
            except UnreadableRecord:
                with contextlib.suppress(ApiError):  # the next sweep tries again
                    self._remove(lease)
                return True
        return False

    def remove_if_idle(self, lease: Lease, now: datetime) -> None:
        renewed, seconds = lease.renewed, lease.seconds
        is_ours = lease.annotations.get("opmedic/format") == FORMAT
        if not (is_ours and renewed and seconds):
            return
        with contextlib.suppress(Conflict, NotFound):
            if renewed > now + timedelta(seconds=SKEW_SECONDS):  # it would never run out
                spec = {**lease.spec, "renewTime": _micro_time(now)}
                self.home.put(self.api, lease.ref, {**json_of(lease), "spec": spec})
            elif renewed + timedelta(seconds=seconds) < now:
                self._remove(lease)

    def _ref(self, type_: type[Record], about: str) -> Ref[Lease]:
        return Ref(LEASE, self.home.name(self.api), lease_name(type_, self.function, about))

    @contextlib.contextmanager
    def _turn(self, type_: type[Record], ref: Ref[Lease]) -> Iterator[None]:
        turn = _TURNS.setdefault((type_.TYPE, hash(ref.name) % 64), threading.Lock())
        if not turn.acquire(timeout=max(0, min(self.api.seconds_left, threading.TIMEOUT_MAX))):
            raise OutOfTime(f"out of time waiting for {ref}: the API server is slow")
        try:
            yield
        finally:
            turn.release()

    def _swap(
        self, type_: type[R], about: str, lease: Lease | None, change: Change[R]
    ) -> tuple[R | None, R | None]:
        """Returns the record before and after."""
        ref, old = self._ref(type_, about), parse(type_, lease)
        # Stored at once: `change` may refuse, and the wait must still run from here.
        if old and (corrected := old.as_of(int(time.time()))) != old:
            old, lease = (
                corrected,
                self.home.remember(ref, self._write(ref, about, lease, corrected)),
            )
        new = change(old)
        if new and new != old:
            self.home.remember(ref, self._write(ref, about, lease, new))
        elif lease and not new:
            self._remove(lease)
        return old, new

    def _write(self, ref: Ref[Lease], about: str, lease: Lease | None, record: Record) -> Lease:
        body = {
            "apiVersion": LEASE.api_version,
            "kind": LEASE.name,
            "metadata": {
                "name": ref.name,
                "labels": {
                    "app.kubernetes.io/managed-by": "opmedic",
                    "opmedic/function": self.function,
                    "opmedic/type": record.TYPE,
                    **record.labels,
                },
                "annotations": {
                    "opmedic/format": FORMAT,
                    "opmedic/about": about,
                    "opmedic/record": json.dumps(msgspec.to_builtins(record)),
                },
                **({"resourceVersion": lease.resource_version, "uid": lease.uid} if lease else {}),
            },
            "spec": {
                "renewTime": _micro_time(datetime.now(UTC)),
                "leaseDurationSeconds": record.lifetime or None,
            },
        }
        return self.home.put(self.api, ref, body, record.IS_CREATED_BY_NAME)

    def _remove(self, lease: Lease) -> None:
        self.home.delete(self.api, lease)
        self.home.remember(lease.ref, None)


def _micro_time(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def lease_name(type_: type[Record], function: str, about: str) -> str:
    digest = hashlib.sha256(f"{function} {about}".encode()).hexdigest()
    return f"opmedic-{type_.TYPE}-{digest[:32]}"


def readable(type_: type[R], leases: list[Lease]) -> list[R]:
    """A damaged record is left to whatever needs it, which then reports it."""
    records = []
    for lease in leases:
        with contextlib.suppress(UnreadableRecord):
            if lease.labels.get("opmedic/type") == type_.TYPE and (record := parse(type_, lease)):
                records.append(record)
    return records


def parse(type_: type[R], lease: Lease | None) -> R | None:
    if not lease:
        return None
    found = lease.annotations.get("opmedic/format")
    if found and found != FORMAT:
        raise UnreadableRecord(f"{lease.ref} has format {found!r}; this release reads {FORMAT}")
    if found:
        with contextlib.suppress(ValueError, msgspec.ValidationError):
            return msgspec.convert(json.loads(lease.record), type_).upgraded()
    raise UnreadableRecord(f"{lease.ref} is damaged; delete it to reset its record")
