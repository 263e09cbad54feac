"""The read-only view of a cluster that rules decide from."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from functions.core.model.errors import Forbidden, NotInstalled
from functions.core.model.evidence import SAMPLE_SIZE, ContainerRun, Reach, Sample, Tail
from functions.core.model.indexes import Indexes
from functions.core.model.objects import AnyKind, AnyRef, Kind, Object, Other, Ref

T = TypeVar("T")


class View(Protocol):
    def get(self, ref: Ref[Other]) -> Other | None: ...

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        """Of every namespace if given none. `label` is a key to have, or `!key` to lack."""

    def metadata(self, kind: AnyKind) -> Sequence[Object]:
        """Like `list`, for a kind whose objects are huge. Only their metadata may be read."""
        return self.list(kind)

    def matching(self, kind: Kind[Other], fields: str) -> Sequence[Other]:
        """Like `list`, but a cluster leaves out those that do not fit this field selector."""
        return self.list(kind)

    def index(self, build: Callable[["View", str], T], namespace: str) -> T:
        """What `build` makes of a namespace, or of all. A walk or an event builds each once."""
        return build(self, namespace)

    def read_ahead(self, *refs: AnyRef) -> None:
        """A hint that these are needed next. One with no name stands for its namespace's list."""
        return

    def listed(self, ref: Ref[Other]) -> Other | None:
        """The object, if a list that was read already has it."""
        return None

    def covers(self, kind: AnyKind, namespace: str = "") -> bool:
        """Whether an object that is missing here is missing from the cluster too."""
        return True

    def reach(self) -> Reach:
        """Lets a rule skip the reads that would only lead to evidence which is switched off."""
        return Reach()

    def logs(self, runs: Sequence[ContainerRun]) -> Sequence[Tail | None]:
        """Rules ask through `operators/logs/reading.py`."""

    def samples(self, kinds: Sequence[Kind[Other]]) -> Sequence[Sample[Other] | None]:
        """Rules ask through `operators/custom_resources.py`."""


class MemoryView(View):
    """A view of the given objects, taken to be all that there are."""

    def __init__(
        self, objects: Iterable[Object] = (), logs: Mapping[ContainerRun, Tail] | None = None
    ) -> None:
        self._logs = logs or {}
        self._objects: dict[AnyKind, dict[str, dict[str, Any]]] = defaultdict(dict)
        for obj in objects:
            self._objects[obj.kind].setdefault(obj.ref.namespace, {})[obj.name] = obj
        self._indexes = Indexes()

    def index(self, build: Callable[[View, str], T], namespace: str) -> T:
        return self._indexes.get((build, namespace), lambda: build(self, namespace))

    def get(self, ref: Ref[Other]) -> Other | None:
        return self._objects[ref.kind].get(ref.namespace, {}).get(ref.name)

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        by_namespace = self._objects[kind]
        is_narrowed = namespace and kind.namespaced
        groups = [by_namespace.get(namespace, {})] if is_narrowed else by_namespace.values()
        objects = (obj for group in groups for obj in group.values())
        return [obj for obj in objects if obj.has_label(label) and obj.has_label(kind.selector)]

    def logs(self, runs: Sequence[ContainerRun]) -> Sequence[Tail | None]:
        return [next(filter(None, map(self._logs.get, run.saved_as)), None) for run in runs]

    def samples(self, kinds: Sequence[Kind[Other]]) -> Sequence[Sample[Other] | None]:
        listed = (sorted(self.list(kind), key=lambda obj: obj.list_key) for kind in kinds)
        return [Sample(each[:SAMPLE_SIZE], len(each) <= SAMPLE_SIZE) for each in listed]


class NarrowedView(View):
    """Asks for no log or custom resource that the settings leave out."""

    def __init__(self, view: View, reach: Reach) -> None:
        self._view = view
        self._reach = reach

    def index(self, build: Callable[[View, str], T], namespace: str) -> T:
        return self._view.index(build, namespace)

    def get(self, ref: Ref[Other]) -> Other | None:
        return self._view.get(ref)

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        return self._view.list(kind, namespace, label)

    def matching(self, kind: Kind[Other], fields: str) -> Sequence[Other]:
        return self._view.matching(kind, fields)

    def covers(self, kind: AnyKind, namespace: str = "") -> bool:
        return self._view.covers(kind, namespace)

    def reach(self) -> Reach:
        return self._reach

    def logs(self, runs: Sequence[ContainerRun]) -> Sequence[Tail | None]:
        return self._view.logs(runs) if self._reach.logs else [None] * len(runs)

    def samples(self, kinds: Sequence[Kind[Other]]) -> Sequence[Sample[Other] | None]:
        asked = [kind for kind in kinds if self._reach.includes(kind.group)]
        answers = dict(zip(asked, self._view.samples(asked), strict=True)) if asked else {}
        return [answers.get(kind) for kind in kinds]


class TolerantView(View):
    """A kind that is forbidden or not installed reads as empty, and is then not covered."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._refused: set[tuple[AnyKind, str]] = set()

    def get(self, ref: Ref[Other]) -> Other | None:
        try:
            return self._view.get(ref) if ref.name else None
        except (Forbidden, NotInstalled):
            self._refused.add((ref.kind, ref.namespace))
            return None

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        try:
            return self._view.list(kind, namespace, label)
        except (Forbidden, NotInstalled):
            self._refused.add((kind, namespace))
            return ()

    def matching(self, kind: Kind[Other], fields: str) -> Sequence[Other]:
        try:
            return self._view.matching(kind, fields)
        except (Forbidden, NotInstalled):
            return ()

    def covers(self, kind: AnyKind, namespace: str = "") -> bool:
        return not self.was_refused(kind, namespace) and self._view.covers(kind, namespace)

    def reach(self) -> Reach:
        return self._view.reach()

    def logs(self, runs: Sequence[ContainerRun]) -> Sequence[Tail | None]:
        return self._view.logs(runs)

    def samples(self, kinds: Sequence[Kind[Other]]) -> Sequence[Sample[Other] | None]:
        return self._view.samples(kinds)

    def index(self, build: Callable[[View, str], T], namespace: str) -> T:
        return self._view.index(build, namespace)

    def was_refused(self, kind: AnyKind, namespace: str = "") -> bool:
        return (kind, namespace) in self._refused

    def is_gone(self, ref: Ref[Object]) -> bool:
        """True only if the object is missing from a view that would have shown it."""
        return not self.get(ref) and self.covers(ref.kind, ref.namespace)


def get_if_installed(ref: Ref[Other], view: View) -> Other | None:
    try:
        return view.get(ref)
    except NotInstalled:
        if ref.kind.is_optional:  # for any other kind, a proxy has answered
            return None
        raise
