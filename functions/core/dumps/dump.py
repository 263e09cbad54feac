"""A view of saved objects, which knows what it does not hold."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from functions.core.dumps.completeness import scope
from functions.core.dumps.layout import EVERY_NAMESPACE
from functions.core.dumps.notes import Omission
from functions.core.dumps.redaction import Redaction
from functions.core.dumps.saved_logs import SavedLogs
from functions.core.dumps.saved_resources import SavedResources
from functions.core.model.evidence import ONLY_THE_FIRST, SAMPLE_SIZE, ContainerRun, Sample, Tail
from functions.core.model.face import json_of
from functions.core.model.gaps import Cause, Gaps
from functions.core.model.objects import AnyKind, Kind, Object, Other, Scope
from functions.core.model.once import Listed
from functions.core.model.operators import OperatorState
from functions.core.model.rule import Scan
from functions.core.model.view import MemoryView, View
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.packages import PACKAGE_MANIFEST

T = TypeVar("T")
R = TypeVar("R")


@dataclass(eq=False)
class Dump(MemoryView):
    objects: InitVar[Iterable[Object]]
    complete: Collection[Scope]  # where it has every object
    _: KW_ONLY
    sought: Collection[AnyKind] = ()  # the kinds that were looked for in the files
    files_read: int = 0
    files_skipped: int = 0
    unreadable: tuple[str, ...] = ()  # what is wrong with each broken file of a folder or archive
    damaged: Collection[Scope] = ()  # what those files may hold
    saved_logs: SavedLogs = field(default_factory=SavedLogs)
    saved_resources: SavedResources = field(default_factory=SavedResources)
    failed_lists: Mapping[str, str] = field(default_factory=dict)  # the error, by resource
    omissions: Collection[Omission] = ()
    redaction: Redaction = field(default_factory=Redaction)
    namespace: str = ""  # the one to scan, if not all
    taken_at: datetime | None = None  # the newest time in it that records a past happening
    cluster: str = ""  # its name, if `opmedic collect` has noted it
    summed_up: Sequence[OperatorState] = ()  # operators whose objects its tool has left out
    is_a_sample: bool = False  # an Insights archive, which has only what its tool chose to send

    def __post_init__(self, objects: Iterable[Object]) -> None:
        objects = tuple(objects)
        super().__init__(objects)
        self._held = {*self.complete, *(scope(obj.kind, obj.namespace) for obj in objects)}
        self.kinds = frozenset(kind for kind, _ in self._held)
        self.overview = self
        self.gaps = Gaps()
        self._packages: Sequence[Any] = [obj for obj in objects if obj.kind == PACKAGE_MANIFEST]

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        if kind.resource != PACKAGE_MANIFEST.resource:
            return super().list(kind, namespace, label)
        # The one kind whose names are not unique: each catalog that has the package adds one.
        here = (each for each in self._packages if namespace in ("", each.namespace))
        labelled = (each for each in here if each.has_label(label))
        return self._indexes.get((kind, namespace, label), lambda: Listed(labelled))

    def logs(self, runs: Sequence[ContainerRun]) -> Sequence[Tail | None]:
        tails = [self.saved_logs.tail(run) for run in runs]
        for run in (run for run, tail in zip(runs, tails, strict=True) if not tail):
            what = f"the log of pod {run.namespace}/{run.pod}" if self.saved_logs else "logs"
            self.gaps.add(what, Cause.NOT_IN_INPUT, "not in the input; use opmedic collect --logs")
        return tails

    def samples(self, kinds: Sequence[Kind[Other]]) -> Sequence[Sample[Other] | None]:
        return [self._sample(kind) for kind in kinds]

    def _sample(self, kind: Kind[Other]) -> Sample[Other] | None:
        if error := self.failed_lists.get(kind.resource):
            self.gaps.add(kind.resource, Cause.NOT_IN_INPUT, error)
            return Sample(error=error)
        # OLM's kinds are custom resources too, and are held with the other objects.
        if own := next((each for each in self.kinds if each.resource == kind.resource), None):
            return Sample([kind.parse(json_of(each)) for each in self.list(own)], self.covers(own))
        if not (sample := self.saved_resources.sample(kind)):
            self.gaps.add(kind.resource, Cause.NOT_IN_INPUT, "not in the input")
        elif len(sample.objects) == SAMPLE_SIZE:
            self.gaps.add(kind.resource, Cause.UNFINISHED, ONLY_THE_FIRST)
        return sample

    def scan(self, scan: Scan, token: str = "", after: str = "") -> Iterator[tuple[str, Object]]:
        return (("", obj) for obj in self.list(scan.kind, self.namespace, scan.label))

    def fresh(self) -> View:
        return self

    def map(self, task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        return map(task, items)

    @property
    def proves_absence(self) -> bool:
        """One kind alone is a selection, not a cluster."""
        return len(self.kinds) > 1

    def covers(self, kind: AnyKind, namespace: str = "") -> bool:
        """With no namespace, whether it has the kind from all of them."""
        if not self.proves_absence or (kind == NAMESPACE and self._lacks_a_namespace):
            return False
        damaged = {where for each, where in self.damaged if each == kind}
        if damaged and (not namespace or damaged & {namespace, EVERY_NAMESPACE}):
            return False
        return self.has_all(kind, namespace)

    def has_all(self, kind: AnyKind, namespace: str = "") -> bool:
        """Whether the whole kind was collected, whatever has happened to the files since."""
        asked = (kind, EVERY_NAMESPACE), scope(kind, namespace or EVERY_NAMESPACE)
        return any(each in self.complete for each in asked)

    def holds(self, kind: AnyKind, namespace: str = "") -> bool:
        """Whether the kind was collected at all."""
        if namespace and kind.namespaced:
            return not self._held.isdisjoint([(kind, namespace), (kind, EVERY_NAMESPACE)])
        return kind in self.kinds

    def knows(self, namespace: str) -> bool:
        """False for a misspelt name, though a list of every namespace would cover that too."""
        if any(namespace == each for _, each in self._held):
            return True
        is_whole = any(kind.namespaced and each == EVERY_NAMESPACE for kind, each in self._held)
        return is_whole and self.get(NAMESPACE.ref("", namespace)) is not None

    @cached_property
    def _lacks_a_namespace(self) -> bool:
        names = {obj.namespace for kind in self.kinds for obj in self.list(kind)} - {""}
        return not all(self.get(NAMESPACE.ref("", name)) for name in names)
