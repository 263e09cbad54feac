"""The loop that the stand-ins share."""

import contextlib
import queue
import threading
from abc import ABC, abstractmethod
from typing import ClassVar, Self

from functions.sandbox.client import AdminClient, AdminError, Object
from functions.sandbox.watching import background, watching


class Controller(ABC):
    """Reconciles a namespace at the start, and whenever an object of `kinds` changes in it."""

    kinds: ClassVar[tuple[str, ...]]

    def __init__(self, client: AdminClient) -> None:
        self.client = client
        self.paused = threading.Lock()  # hold it to stage a state that takes several writes
        self._changed: queue.SimpleQueue[str | None] = queue.SimpleQueue()

    @abstractmethod
    def reconcile(self, namespace: str) -> None: ...

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            stack.enter_context(background(self._work, stop=lambda: self._changed.put(None)))
            for kind in self.kinds:
                stack.enter_context(watching(self.client, kind, self._notice))
                for obj in self.client.list(kind):
                    self._notice("ADDED", obj)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def _notice(self, _change: str, obj: Object) -> None:
        self._changed.put(obj["metadata"]["namespace"])

    def _work(self) -> None:
        while True:
            namespaces = {self._changed.get()}
            while not self._changed.empty():
                namespaces.add(self._changed.get())
            if None in namespaces:
                return
            for namespace in filter(None, namespaces):
                try:
                    with self.paused:
                        self.reconcile(namespace)
                except AdminError as error:
                    if error.code not in {404, 409}:  # the write that won the race wakes it again
                        raise
