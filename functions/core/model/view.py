"""The read-only view of a cluster that rules decide from."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from functions.core.model.errors import Forbidden, NotInstalled
from functions.core.model.evidence import SAMPLE_SIZE, ContainerRun, Reach, Sample, Served, Tail
from functions.core.model.objects import AnyKind, Kind, Object, Other, Query, Question, Ref
from functions.core.model.once import Listed, Once

T = TypeVar("T")


class View(Protocol):
    def get(self, ref: Ref[Other]) -> Other | None: ...

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        """Of every namespace if given none. `label` is a key to have, or `!key` to lack."""

    def metadata(self, kind: AnyKind) -> Sequence[Object]:
        """Like `list`, for a kind whose objects are huge. Only their metadata may be read."""
        return self.list(kind)

    def matching(
        self, kind: Kind[Other], namespace: str = "", labels: str = "", fields: str = ""
    ) -> Sequence[Other]:
        """Like `list`, but a cluster may leave out those that do not fit these selectors."""
        return self.list(kind, namespace)

    def served(self) -> Sequence[Served]:
        """What a cluster says of its APIs, which is far less to read than their CRDs."""
        return ()

    def index(self, build: Callable[["View", str], T], namespace: str) -> T:
        """What `build` makes of a namespace, or of all. A walk or an event builds each once."""
        return build(self, namespace)

    def read_ahead(self, *questions: Question) -> None:
        """A hint that these are asked next."""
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
        self._indexes = Once()

    def index(self, build: Callable[[View, str], T], namespace: str) -> T:
        return self._indexes.get((build, namespace), lambda: build(self, namespace))

    def get(self, ref: Ref[Other]) -> Other | None:
        return self._objects[ref.kind].get(ref.namespace, {}).get(ref.name)

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        return self._indexes.get(
            (kind, namespace, label), lambda: self._list(kind, namespace, label)
        )

    def _list(self, kind: Kind[Other], namespace: str, label: str) -> Listed[Other]:
        by_namespace = self._objects[kind]
        is_narrowed = namespace and kind.namespaced
        groups = [by_namespace.get(namespace, {})] if is_narrowed else by_namespace.values()
        objects = (obj for group in groups for obj in group.values())
        return Listed(e for e in objects if e.has_label(label) and e.has_label(kind.selector))

    def logs(self, runs: Sequence[ContainerRun]) -> Sequence[Tail | None]:
        return [next(filter(None, map(self._logs.get, run.saved_as)), None) for run in runs]

    def samples(self, kinds: Sequence[Kind[Other]]) -> Sequence[Sample[Other] | None]:
        listed = (sorted(self.list(kind), key=lambda obj: obj.list_key) for kind in kinds)
        return [Sample(each[:SAMPLE_SIZE], len(each) <= SAMPLE_SIZE) for each in listed]


class ViewOf(View):
    """Passes every question on."""

    def __init__(self, view: View) -> None:
        self._view = view

    def get(self, ref: Ref[Other]) -> Other | None:
        return self._view.get(ref)

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        return self._view.list(kind, namespace, label)

    def matching(
        self, kind: Kind[Other], namespace: str = "", labels: str = "", fields: str = ""
    ) -> Sequence[Other]:
        return self._view.matching(kind, namespace, labels, fields)

    def index(self, build: Callable[[View, str], T], namespace: str) -> T:
        return self._view.index(build, namespace)

    def read_ahead(self, *questions: Question) -> None:
        self._view.read_ahead(*questions)

    def covers(self, kind: AnyKind, namespace: str = "") -> bool:
        return self._view.covers(kind, namespace)

    def reach(self) -> Reach:
        return self._view.reach()

    def logs(self, runs: Sequence[ContainerRun]) -> Sequence[Tail | None]:
        return self._view.logs(runs)

    def samples(self, kinds: Sequence[Kind[Other]]) -> Sequence[Sample[Other] | None]:
        return self._view.samples(kinds)


class OverheardView(ViewOf):
    """Notes what it is asked, so that a second look can ask for all of that at once."""

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self.asked: dict[Question, None] = {}

    def get(self, ref: Ref[Other]) -> Other | None:
        self.asked[ref] = None
        return self._view.get(ref)

    def list(self, kind: Kind[Other], namespace: str = "", label: str = "") -> Sequence[Other]:
        self.asked[Query(kind, namespace, label)] = None
        return self._view.list(kind, namespace, label)

    def matching(
        self, kind: Kind[Other], namespace: str = "", labels: str = "", fields: str = ""
    ) -> Sequence[Other]:
        self.asked[Query(kind, namespace, labels, fields, may_be_widened=True)] = None
        return self._view.matching(kind, namespace, labels, fields)


class NarrowedView(ViewOf):
    """Asks for no log or custom resource that the settings leave out."""

    def __init__(self, view: View, reach: Reach) -> None:
        super().__init__(view)
        self._reach = reach

    def reach(self) -> Reach:
        return self._reach

    def logs(self, runs: Sequence[ContainerRun]) -> Sequence[Tail | None]:
        return self._view.logs(runs) if self._reach.logs else [None] * len(runs)

    def samples(self, kinds: Sequence[Kind[Other]]) -> Sequence[Sample[Other] | None]:
        asked = [kind for kind in kinds if self._reach.includes(kind.group)]
        answers = dict(zip(asked, self._view.samples(asked), strict=True)) if asked else {}
        return [answers.get(kind) for kind in kinds]


class TolerantView(ViewOf):
    """A kind that is forbidden or not installed reads as empty, and is then not covered."""

    def __init__(self, view: View) -> None:
        super().__init__(view)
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

    def matching(
        self, kind: Kind[Other], namespace: str = "", labels: str = "", fields: str = ""
    ) -> Sequence[Other]:
        try:
            return self._view.matching(kind, namespace, labels, fields)
        except (Forbidden, NotInstalled):
            self._refused.add((kind, namespace))
            return ()

    def covers(self, kind: AnyKind, namespace: str = "") -> bool:
        return not self.was_refused(kind, namespace) and self._view.covers(kind, namespace)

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
