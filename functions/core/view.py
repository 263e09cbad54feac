"""The read-only view of a cluster that rules decide from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Protocol

from functions.core.model import Kind, Object, Ref


class View(Protocol):
    def get(self, ref: Ref) -> Object | None: ...

    def list(self, kind: Kind, namespace: str = "", label: str = "") -> Sequence[Object]:
        """Of every namespace if given none. `label` is a key to have, or `!key` to lack."""

    def covers(self, kind: Kind, namespace: str = "") -> bool:
        """Whether an object that is missing here is missing from the cluster too."""


def has_label(obj: Object, label: str) -> bool:
    return not label or (label.removeprefix("!") in obj.labels) != label.startswith("!")


class MemoryView:
    """A view of the given objects, taken to be all that there are."""

    def __init__(self, objects: Iterable[Object] = ()) -> None:
        self._objects: dict[Kind, dict[str, dict[str, Object]]] = defaultdict(dict)
        for obj in objects:
            self._objects[obj.kind].setdefault(obj.namespace, {})[obj.name] = obj

    def get(self, ref: Ref) -> Object | None:
        return self._objects[ref.kind].get(ref.namespace, {}).get(ref.name)

    def list(self, kind: Kind, namespace: str = "", label: str = "") -> Sequence[Object]:
        by_namespace = self._objects[kind]
        groups = [by_namespace.get(namespace, {})] if namespace else by_namespace.values()
        return [obj for group in groups for obj in group.values() if has_label(obj, label)]

    def covers(self, kind: Kind, namespace: str = "") -> bool:
        return True
