"""What `notify` has told each URL. With the other records, that is its whole backlog.

Announcements have no common order, and one may be stored a while after its time. So a URL's place
is a time before which all is told, and the ids of what it has got since.
"""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace
from typing import ClassVar

from functions.core.records.ledger import Record
from functions.core.records.outbox import FindingRecord

NOTIFY = "notify"  # the function's target
_LATE_SECONDS = 600  # for a slow write, and for clocks that differ
_ID_LENGTH = 12
_MAX_IDS = 8000  # of all places together, so that they fit in a Lease
_MAX_PLACES = 40
_IN_USE_SECONDS = 3600


@dataclass(frozen=True)
class Place:
    through: int
    ids: list[str] = field(default_factory=list)
    wants_open: bool = False  # a new URL is told of all that is open, however old
    inherited: list[str] = field(default_factory=list)  # the ids that others got before it joined
    tried: int = 0
    # Who is sending to it. While two pods overlap, this keeps their messages in order.
    claimed_by: str = ""
    claimed_until: int = 0

    def untold(self, news: Sequence[FindingRecord], now: float) -> list[FindingRecord]:
        ids, inherited = set(self.ids), set(self.inherited)
        return [
            each
            for each in news
            if id_of(each) not in ids
            and (
                (self.wants_open and each.is_open(now))
                or (time_of(each) >= self.through and id_of(each) not in inherited)
            )
        ]

    def after(self, sent: Set[str], news: Sequence[FindingRecord], now: int, room: int) -> "Place":
        """`news` is all that the records held at `now`."""
        waiting = [each for each in self.untold(news, now) if id_of(each) not in sent]
        known = {*self.ids, *self.inherited, *sent} - set(map(id_of, waiting))
        told = sorted((each for each in news if id_of(each) in known), key=time_of)
        through = now - _LATE_SECONDS
        if len(told) > room:
            through = max(through, time_of(told[-room - 1]) + 1)
        through = max(self.through, min([through, *map(time_of, waiting)]))
        wants_open = self.wants_open and bool(waiting)
        ids = [id_of(each) for each in told if wants_open or time_of(each) >= through]
        return Place(through, ids, wants_open, tried=now)


@dataclass(frozen=True)
class Told(Record):
    TYPE: ClassVar[str] = "told"
    IS_CREATED_BY_NAME: ClassVar[bool] = True

    salt: str  # random: it hides the URLs, and stands in for a cluster that has no name
    places: dict[str, Place] = field(default_factory=dict)  # by a URL's digest

    @property
    def room(self) -> int:
        return _MAX_IDS // max(1, len(self.places))

    def placing(self, digest: str, place: Place) -> "Told":
        return replace(self, places=self.places | {digest: place})

    def joined_by(self, digests: Sequence[str], now: int) -> "Told":
        """A new URL may be an old one corrected, so it gets what any other is waiting for."""
        in_use = [each for each in self.places.values() if now < each.tried + _IN_USE_SECONDS]
        last = min(in_use, key=lambda each: (each.through, len(each.ids)), default=Place(now))
        new = Place(last.through, wants_open=True, inherited=[*last.ids, *last.inherited])
        # Other URLs stay, since another pod's file may have them.
        others = sorted(self.places.keys() - set(digests), key=lambda d: -self.places[d].tried)
        kept = [*digests, *others][:_MAX_PLACES]
        return replace(self, places={each: self.places.get(each, new) for each in kept})


def id_of(record: FindingRecord) -> str:
    return record.latest.id[:_ID_LENGTH] if record.latest else ""


def time_of(record: FindingRecord) -> int:
    return record.latest.time if record.latest else 0
