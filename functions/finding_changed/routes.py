"""Which news a URL gets: the tags before it on its line, as in `stuck,team-a=URL`."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from functions.core.model.announcements import Announced
from functions.core.model.errors import SettingsError
from functions.core.records.findings import OpenFinding, Phase
from functions.core.records.history import RECOVERY_SECONDS, RepairRecord
from functions.core.records.ledger import SKEW_SECONDS
from functions.core.records.outbox import FindingRecord, Key

_TYPES = {
    "stuck": Announced.OPENED,
    "not-recovered": Announced.NOT_RECOVERED,
    "repaired": Announced.REPAIRED,
    "resolved": Announced.CLOSED,
}
_EVERYTHING = ("all", "always")  # Apprise's own
# Taken as namespaces, these would leave a pager silent with no sign of a mistake.
_LIKE_A_TYPE = (
    *_TYPES,
    "opened",
    "closed",
    "recovered",
    "silenced",
    "failure",
    "warning",
    "critical",
    "url",
)
# So would these, which name the receiver, as tags often do in Apprise.
_RECEIVERS = ("slack", "teams", "pagerduty", "pager", "oncall", "on-call", "email", "webhook")
_NAMESPACE = re.compile(r"[a-z0-9*?]([-a-z0-9*?]{0,61}[a-z0-9*?])?")
_CHOICES = f"a type ({', '.join(_TYPES)}) or a namespace"


@dataclass(frozen=True, order=True)
class Route:
    """With no types it takes every type, and with no namespaces every namespace."""

    types: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()

    @classmethod
    def parse(cls, tags: str) -> "Route":
        """An error quotes no tag, since it may be a part of a credential."""
        types, namespaces = set(), set()
        for number, tag in enumerate(re.findall(r"""[^\s,;"']+""", tags), 1):
            word, name = tag.lower().replace("_", "-"), tag.removeprefix("ns:")
            if word in _TYPES:
                types.add(word)
            elif name == tag and _is_hardly_a_namespace(word):
                raise _mistake(number, "; for a namespace of that name, write ns:NAME")
            elif word == "not":
                raise _mistake(number, "; write not-recovered with its dash")
            elif word not in _EVERYTHING or name != tag:
                if not _NAMESPACE.fullmatch(name):
                    raise _mistake(number, ", in lower case")
                namespaces.add(name)
        return cls(tuple(sorted(types)), tuple(sorted(namespaces)))

    def __str__(self) -> str:
        where = f"namespace {', '.join(self.namespaces)}" if self.namespaces else "every namespace"
        return f"{', '.join(self.types) or 'all news'} of {where}"

    def select(self, records: Sequence[FindingRecord]) -> list[FindingRecord]:
        """Whoever hears of bad news also hears of its end, so that a page resolves."""
        near = [each for each in records if self._is_near(each)]
        if not self.types:
            return near
        wanted = {_TYPES[each] for each in self.types}
        cures = _cures(near) if Announced.OPENED in wanted else set()

        def takes(record: FindingRecord) -> bool:
            if not record.latest or record.latest.type in wanted:
                return True
            if record.latest.type in (Announced.OPENED, Announced.NOT_RECOVERED):
                return False
            if not isinstance(record, RepairRecord):
                return Announced.OPENED in wanted
            was_late = record.seconds_taken >= RECOVERY_SECONDS
            # A quick recovery takes the place of the news of its repair.
            return (
                Announced.REPAIRED in wanted
                or record.id in cures
                or (was_late and Announced.NOT_RECOVERED in wanted)
            )

        return list(filter(takes, near))

    def _is_near(self, record: FindingRecord) -> bool:
        """The cause may be in another team's namespace, such as that of a shared catalog."""
        if not self.namespaces:
            return True
        touched = {each.namespace for each in (record.summary, *record.summary.affects)}
        touched.update(record.namespaces if isinstance(record, OpenFinding) else ())
        return any(fnmatchcase(each, glob) for each in touched - {""} for glob in self.namespaces)


def _is_hardly_a_namespace(word: str) -> bool:
    return word in _RECEIVERS or bool(difflib.get_close_matches(word, _LIKE_A_TYPE, cutoff=0.85))


def _mistake(number: int, advice: str) -> SettingsError:
    return SettingsError(f"has a wrong tag: tag {number} must be {_CHOICES}{advice}")


def _cures(records: Sequence[FindingRecord]) -> set[str]:
    """The ids of the repairs that ended a Stuck finding, whose own record then says nothing."""
    stuck: dict[Key, OpenFinding] = {e.key: e for e in records if isinstance(e, OpenFinding)}
    cures: dict[Key, str] = {}
    for repair in sorted((e for e in records if isinstance(e, RepairRecord)), key=lambda e: e.time):
        if not (finding := stuck.get(repair.key)):
            continue
        is_closed_by_it = (
            finding.phase == Phase.CLOSED
            and not finding.latest
            and repair.time <= finding.since + SKEW_SECONDS
        )
        if is_closed_by_it or (finding.is_announced and repair.time >= finding.since):
            cures[repair.key] = repair.id
    return set(cures.values())
