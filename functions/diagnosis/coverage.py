"""What a run has checked, and what it could not."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from functions.core.engine.rule_set import RuleSet
from functions.core.model.errors import ApiError, Forbidden, NotInstalled, OpmedicError
from functions.core.model.objects import AnyKind, AnyRef, Object, Ref
from functions.core.model.rule import Scan
from functions.core.model.settings import Mode, Settings
from functions.core.resources.catalogs import CATALOG_SOURCE
from functions.core.resources.cluster import NODE
from functions.core.resources.config_maps import CONFIG_MAP
from functions.core.resources.csvs import CSV
from functions.core.resources.install_plans import INSTALL_PLAN
from functions.core.resources.pods import POD
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.core.resources.workloads import JOB
from functions.diagnosis.wording import counted, some_of

Cause = Literal["forbidden", "error", "not-installed", "not-in-input", "off"]
ShowProgress = Callable[[str], None]
_NOUNS: dict[AnyKind, str] = {POD: "catalog pod", CATALOG_SOURCE: "catalog"}
# The accounts and scripts made for 0.1.0 may read no more, and must not start to fail.
_ESSENTIAL = {
    kind.resource
    for kind in (POD, CONFIG_MAP, NODE, JOB, CATALOG_SOURCE, SUBSCRIPTION, INSTALL_PLAN, CSV)
}
_NO_OLM = "OLM is not installed"
_OLM_V1 = ".olm.operatorframework.io"


@dataclass(frozen=True)
class Gap:
    cause: Cause
    reason: str


class Coverage:
    """Several threads may report to it."""

    def __init__(self, settings: Settings) -> None:
        self.has_errors = False
        self._checked: Counter[AnyKind] = Counter()
        self._gaps: dict[Gap, dict[str, None]] = {}
        self._lock = threading.Lock()
        for name, mode in settings.modes.items():
            if mode == Mode.OFF:
                self.add_gap(name, "off", "switched off in OPMEDIC_RULES")

    @property
    def is_whole(self) -> bool:
        return not self._gaps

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

    def add_gap(self, what: str, cause: Cause, reason: str, is_essential: bool = True) -> None:
        with self._lock:
            self._gaps.setdefault(Gap(cause, reason), {})[what] = None
            self.has_errors |= is_essential and cause in ("forbidden", "error")

    def on_error(self, where: Scan | AnyRef, error: OpmedicError) -> None:
        self._add_error(where, error, is_essential=True)

    def on_error_in_explaining(self, where: Scan | AnyRef, error: OpmedicError) -> None:
        """What only explanations need may be out of reach without making the run fail."""
        resource = error.resource if isinstance(error, ApiError) else ""
        if isinstance(error, NotInstalled) and (
            isinstance(where, Scan) or resource.endswith(_OLM_V1)
        ):
            return  # there are no such objects, so none went unchecked
        if isinstance(error, Forbidden):
            return  # `on_refusal` has it, once for the whole kind
        is_extra = bool(resource) and resource not in _ESSENTIAL
        self._add_error(
            where, error, is_essential=not (is_extra or isinstance(error, NotInstalled))
        )

    def on_refusal(self, kind: AnyKind) -> None:
        self.add_gap(
            kind.plural_name, "forbidden", "this account may not read them", is_essential=False
        )

    def _add_error(self, where: Scan | AnyRef, error: OpmedicError, is_essential: bool) -> None:
        what = str(where) if isinstance(where, Ref) else where.kind.plural_name
        if isinstance(error, NotInstalled) and where.kind.is_optional:
            reason = _NO_OLM if isinstance(where, Scan) else str(error)
            self.add_gap(what, "not-installed", reason)
        else:
            cause: Cause = "forbidden" if isinstance(error, Forbidden) else "error"
            self.add_gap(what, cause, str(error), is_essential)

    def excuse_absent_olm_v0(self) -> None:
        """For a cluster whose operators OLM v1 installs."""
        self._gaps.pop(Gap("not-installed", _NO_OLM), None)

    def describe_checked(self) -> str:
        kinds = [kind for kind, count in self._checked.items() if count or self.is_whole]
        return ", ".join(_counted(kind, self._checked[kind]) for kind in kinds) or "no object"

    def describe_gaps(self) -> list[tuple[Cause, str]]:
        return [(g.cause, f"{some_of(list(names))}: {g.reason}") for g, names in self._gaps.items()]

    def as_json(self) -> dict[str, Any]:
        return {
            "checked": {kind.name: count for kind, count in self._checked.items()},
            "unchecked": [
                {"what": what, "cause": gap.cause, "reason": gap.reason}
                for gap, names in self._gaps.items()
                for what in names
            ],
        }


def _counted(kind: AnyKind, number: int) -> str:
    if number == 1 or kind in _NOUNS:
        return counted(number, _NOUNS.get(kind, kind.name))
    return f"{number:,} {kind.plural_name}"
