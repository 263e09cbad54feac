"""What is read or worked out once, and then serves every rule and thread that asks."""

import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

__all__ = ["Listed", "Once", "cached_property", "grouped"]
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property
else:

    class cached_property:  # noqa: N801
        """That of Python 3.11 has one lock for all instances, so their reads would take turns."""

        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self._compute = compute

        def __get__(self, instance: Any, _owner: object = None) -> Any:
            if instance is None:
                return self
            value = vars(instance)[self._compute.__name__] = self._compute(instance)
            return value


class Once:
    """A thread waits only for the answer that it has asked for. One answer may ask for another."""

    def __init__(self) -> None:
        self.known: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, find: Callable[[], T]) -> T:
        if key not in self.known:
            with self._locks.setdefault(key, threading.Lock()):
                if key not in self.known:
                    self.known[key] = find()
        answer: T = self.known[key]
        return answer


class Listed(tuple[T, ...]):
    """A view's answer, which remembers how it was `grouped`."""

    @cached_property
    def groupings(self) -> dict[object, Any]:
        return {}


def grouped(listed: Iterable[T], key: Callable[[T], K]) -> Mapping[K, Sequence[T]]:
    """So that each of a namespace's pods need not search all of its Events."""
    groupings = listed.groupings if isinstance(listed, Listed) else {}
    if key not in groupings:
        groups = defaultdict(list)
        for each in listed:
            groups[key(each)].append(each)
        groupings[key] = dict(groups)
    found: Mapping[K, Sequence[T]] = groupings[key]
    return found
