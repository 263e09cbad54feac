"""notify's dealings with the records: it reads them all, and writes only what it has told."""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from functions.core.records.findings import OpenFinding
from functions.core.records.history import RepairRecord
from functions.core.records.ledger import SKEW_SECONDS, Ledger, readable
from functions.core.records.outbox import FindingRecord
from functions.core.records.told import Place, Told, id_of, time_of
from functions.finding_changed.recipient import Recipient

CLAIM_SECONDS = 150  # longer than a turn of sending can take


@dataclass(frozen=True)
class Look:
    """The places were read before the records, so they are never the newer of the two."""

    time: int
    told: Told
    records: list[FindingRecord]

    def news(self, recipient: Recipient) -> list[FindingRecord]:
        return sorted((each for each in recipient.chosen(self.records) if each.latest), key=time_of)

    def place(self, recipient: Recipient) -> Place:
        return self.told.places[recipient.digest(self.told.salt)]

    def untold(self, recipient: Recipient) -> list[FindingRecord]:
        untold = self.place(recipient).untold(self.news(recipient), self.time)
        return [each for each in untold if id_of(each) not in recipient.sent]


class Backlog:
    def __init__(self, ledger: Callable[[], Ledger]) -> None:
        self._ledger = ledger

    def look(self, recipients: Sequence[Recipient]) -> Look:
        ledger, now = self._ledger(), int(time.time())

        def join(old: Told | None) -> Told:
            told = old or Told(secrets.token_hex(16))
            digests = [each.digest(told.salt) for each in recipients]
            if old:
                return old.joined_by(digests, now)
            # On its first start nothing has been told, but for what an upgrade marks with time 0.
            return replace(told, places=dict.fromkeys(digests, Place(through=1)))

        told = ledger.update(Told, "", join)
        assert told
        records: list[FindingRecord] = []
        for type_ in (OpenFinding, RepairRecord) if recipients else ():
            leases = ledger.home.having(ledger.api, {"opmedic/type": type_.TYPE})
            records += readable(type_, leases)
        return Look(now, told, records)

    def claim(self, recipient: Recipient, look: Look) -> str:
        """Empty if another pod is sending to this URL, or has done so since the look."""
        token, now, seen = secrets.token_hex(8), int(time.time()), look.place(recipient)
        digest = recipient.digest(look.told.salt)
        if 0 < seen.claimed_until - now <= CLAIM_SECONDS + SKEW_SECONDS:
            return ""
        claimed = replace(seen, claimed_by=token, claimed_until=now + CLAIM_SECONDS)

        def take(old: Told | None) -> Told | None:
            return old.placing(digest, claimed) if old and old.places.get(digest) == seen else old

        told = self._ledger().update(Told, "", take, guess=True)
        return token if told and told.places.get(digest) == claimed else ""

    def settle(self, recipient: Recipient, look: Look, token: str) -> None:
        digest = recipient.digest(look.told.salt)

        def release(old: Told | None) -> Told | None:
            place = old.places.get(digest) if old else None
            if not (old and place and place.claimed_by == token):
                return old
            news = look.news(recipient)
            return old.placing(digest, place.after(recipient.sent, news, look.time, old.room))

        self._ledger().update(Told, "", release, guess=True)
        recipient.sent = set()
