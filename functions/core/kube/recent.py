"""What one walk has read in the last few seconds, so that its objects need not each ask again."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from functions.core.model.objects import AnyKind, Other, Query, Question

SECONDS = 10
MOST_OBJECTS = 4000
_MOST_PARTS = 4


@dataclass
class _Answer:
    objects: Sequence[Any] = ()
    read_at: float = -math.inf
    reading: threading.Lock = field(default_factory=threading.Lock)


class Recent:
    """Several threads may share it. Past its limit, what was asked for longest ago goes."""

    def __init__(self) -> None:
        self._answers: dict[Question, _Answer] = {}
        self._sizes: dict[Question, int] = {}
        self._parts: dict[Question, set[Question]] = defaultdict(set)
        self._held = 0
        self._lock = threading.Lock()

    def widened(self, query: Query[Other]) -> Query[Other]:
        """For each part of a namespace, the server goes through all of it. So ask for few parts."""
        if not (query.may_be_widened and query.namespace):
            return query
        whole = Query(query.kind, query.namespace)
        with self._lock:
            if len(parts := self._parts[whole]) < _MOST_PARTS:
                parts.add(query)
        return query if query in parts else whole

    def answer(self, key: Question, read: Callable[[], Sequence[Other]]) -> Sequence[Other]:
        with self._lock:
            answer = self._answers[key] = self._answers.pop(key, _Answer())
        with answer.reading:
            if time.monotonic() > answer.read_at + SECONDS:
                try:
                    answer.objects, answer.read_at = read(), time.monotonic()
                finally:
                    self._make_room(key, answer)
            return answer.objects

    def forget(self, kinds: Collection[AnyKind], namespaces: Collection[str]) -> None:
        with self._lock:
            for key in list(self._answers):
                if key.kind in kinds or key.namespace in namespaces:
                    self._drop(key)

    def _make_room(self, key: Question, answer: _Answer) -> None:
        with self._lock:
            if self._answers.get(key) is answer:
                size = min(len(answer.objects) + 1, MOST_OBJECTS // 2)  # so that a long one stays
                self._held += size - self._sizes.get(key, 0)
                self._sizes[key] = size
            while self._held > MOST_OBJECTS:
                self._drop(next(iter(self._answers)))

    def _drop(self, key: Question) -> None:
        del self._answers[key]
        self._held -= self._sizes.pop(key, 0)
