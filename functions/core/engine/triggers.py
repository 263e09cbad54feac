"""From an event to the objects that are worth a live check."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from functions.core.engine.rule_set import RuleSet
from functions.core.kube.live import CachedView, objects
from functions.core.model.errors import NotInstalled, OpmedicError
from functions.core.model.evidence import ContainerRun, Sample, Tail
from functions.core.model.function import Change, Function, Trigger
from functions.core.model.objects import AnyKind, AnyRef, Kind, Object, Other, Query, Question, Ref
from functions.core.model.once import Once
from functions.core.model.view import View, get_if_installed
from functions.core.operators.allowances import MOMENT
from functions.core.records import grace
from functions.core.records.ledger import Ledger
from functions.core.resources.cluster import NAMESPACE

T = TypeVar("T")


class Triggers:
    """A function's own, and for any other kind that its rules scan, a check of that object."""

    def __init__(self, function: Function, rules: RuleSet) -> None:
        self._rules = rules
        self._indexes = _RecentIndexes()
        self.has_rules = bool(rules.rules)
        scanned = [Trigger(scan.kind) for scan in rules.scans]
        self.by_kind: dict[AnyKind, Trigger[Object]] = {
            each.kind: each for each in (*scanned, *function.triggers)
        }

    def objects_to_check(
        self,
        change: Change[Object],
        view: CachedView,
        now: datetime | None = None,
        ledger: Ledger | None = None,
    ) -> list[AnyRef]:
        trigger = self.by_kind[change.ref.kind]
        if not self._rules.rules or (trigger.deletions_only and not change.is_deleted):
            return []
        try:
            lookup = _Lookup(view, self._rules, now or datetime.now(UTC), ledger, self._indexes)
            return list(trigger.objects_to_check(change, lookup))
        except NotInstalled:
            if not change.ref.kind.is_optional:
                raise
            return []


class _RecentIndexes:
    """They only rule work out, and the sweep finds what an old one has missed."""

    def __init__(self) -> None:
        self._held: tuple[datetime, Once] | None = None

    def knowing(self, obj: Object, now: datetime) -> Once:
        oldest = max(now - MOMENT, (obj.created or now) + timedelta(seconds=1))
        if not (held := self._held) or held[0] < oldest:
            held = self._held = now, Once()
        return held[1]


class _Lookup:
    def __init__(
        self,
        view: CachedView,
        rules: RuleSet,
        now: datetime,
        ledger: Ledger | None,
        indexes: _RecentIndexes,
    ) -> None:
        self.view = view
        self._indexes = indexes
        self._ledger = ledger
        self.now = now
        self._rules = rules

    def object_of(self, change: Change[Other]) -> Other | None:
        if change.is_deleted:
            return None
        return change.object or get_if_installed(change.ref, self.view)

    def is_suspect(self, obj: Object) -> bool:
        return self._rules.is_suspect(obj, _BlindView(), self.now)

    def is_waiting(self, ref: AnyRef) -> bool:
        return bool(self._ledger and grace.is_waiting(self._ledger, ref))

    def seen_waiting_in(self, namespace: str) -> list[AnyRef]:
        waiting = self._ledger.home.waiting.copy() if self._ledger else ()
        return [ref for ref in waiting if ref.namespace == namespace]

    def index(self, build: Callable[[View, str], T], obj: Object) -> T:
        view = CachedView(self.view.api, self.view, self._indexes.knowing(obj, self.now))
        return view.index(build, obj.namespace)

    def list_metadata(self, kind: Kind[Other], namespace: str) -> Iterator[Other]:
        return objects(self.view.api, Query(kind, namespace, metadata_only=True))

    def table(self, kind: AnyKind, namespace: str) -> list[dict[str, Any]]:
        return self.view.api.table(kind, namespace)

    def read_ahead(self, *questions: Question) -> None:
        home = [NAMESPACE.ref("", self._ledger.home.name(self.view.api))] if self._ledger else []
        self.view.read_ahead(*questions, *home)  # it may be frozen


class _BlindView(View):
    """A rule that asks it anything has made its object a suspect."""

    def get(self, ref: Ref[Other]) -> Other | None:
        raise OpmedicError

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        raise OpmedicError

    def logs(self, runs: Sequence[ContainerRun]) -> Sequence[Tail | None]:
        raise OpmedicError

    def samples(self, kinds: Sequence[Kind[Other]]) -> Sequence[Sample[Other] | None]:
        raise OpmedicError
