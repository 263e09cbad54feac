"""What a run has checked, and what it could not."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from functions.core.engine.rule_set import RuleSet
from functions.core.model.gaps import Cause, Gap, Gaps
from functions.core.model.objects import AnyKind, Object
from functions.core.model.settings import Mode, Settings
from functions.core.resources.catalogs import CATALOG_SOURCE
from functions.core.resources.pods import POD
from functions.diagnosis.wording import counted, some_of

ShowProgress = Callable[[str], None]
_NOUNS: dict[AnyKind, str] = {POD: "catalog pod", CATALOG_SOURCE: "catalog"}
_OF_READS = (Cause.ERROR, Cause.FORBIDDEN, Cause.UNFINISHED)
_IN_ORDER = (Cause.OFF, Cause.NOT_INSTALLED, *_OF_READS, Cause.NOT_IN_INPUT)


class Coverage:
    def __init__(self, settings: Settings, gaps: Gaps) -> None:
        self.gaps = gaps
        # Where another installer has the operators, nothing is missing with OLM.
        self.misses_olm = True
        self._checked: Counter[AnyKind] = Counter()
        for name, mode in settings.modes.items():
            if mode == Mode.OFF:
                gaps.add(name, Cause.OFF, "switched off in OPMEDIC_RULES")

    @property
    def unchecked(self) -> list[Gap]:
        shown = (gap for gap in self.gaps if self.misses_olm or gap.cause != Cause.NOT_INSTALLED)
        return sorted(shown, key=_place)

    @property
    def is_whole(self) -> bool:
        return not self.unchecked

    @property
    def has_errors(self) -> bool:
        return bool(self.gaps.errors)

    def counter(self, rules: RuleSet, show: ShowProgress) -> Callable[[Object], None]:
        """For one walk. Objects that another scan or walk meets too count once."""
        seen: dict[AnyKind, set[str]] = defaultdict(set)
        scans = rules.scans
        for scan in scans:
            self._checked[scan.kind] += 0

        def count(obj: Object) -> None:
            if any(scan.includes(obj) for scan in scans):
                keys = seen[obj.kind]
                keys.add(obj.list_key)
                self._checked[obj.kind] = max(self._checked[obj.kind], len(keys))
                show(f"Checked {_counted(obj.kind, len(keys))}")

        return count

    def describe_checked(self, otherwise: str = "no object") -> str:
        kinds = [kind for kind, count in self._checked.items() if count or self.is_whole]
        return ", ".join(_counted(kind, self._checked[kind]) for kind in kinds) or otherwise

    def describe_gaps(self) -> list[tuple[Cause, str]]:
        return describe(self.unchecked)

    def as_json(self) -> dict[str, Any]:
        return {
            "checked": {kind.name: count for kind, count in self._checked.items()},
            "unchecked": [
                {"what": gap.what, "cause": gap.cause, "reason": gap.reason}
                for gap in self.unchecked
            ],
        }


def describe(gaps: Iterable[Gap]) -> list[tuple[Cause, str]]:
    """One line for all that have the same reason."""
    alike: dict[tuple[Cause, str], list[str]] = defaultdict(list)
    for gap in gaps:
        alike[gap.cause, gap.reason].append(gap.what)
    return [(cause, f"{some_of(names)}: {reason}") for (cause, reason), names in alike.items()]


def _place(gap: Gap) -> tuple[int, bool, str]:
    """Reads go side by side, so they fail in another order each time."""
    return _IN_ORDER.index(gap.cause), not gap.error, str(gap) if gap.cause in _OF_READS else ""


def _counted(kind: AnyKind, number: int) -> str:
    if number == 1 or kind in _NOUNS:
        return counted(number, _NOUNS.get(kind, kind.name))
    return f"{number:,} {kind.plural_name}"
