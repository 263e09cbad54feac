"""Background threads whose failures are not lost."""

import contextlib
import threading
from collections.abc import Callable, Iterator

import urllib3

from functions.sandbox.client import AdminClient, AdminError, Object


@contextlib.contextmanager
def background(work: Callable[[], None], stop: Callable[[], None]) -> Iterator[None]:
    """Run `work` in a thread. Leaving calls `stop`, waits, and raises what `work` raised."""
    failures: list[Exception] = []

    def run() -> None:
        try:
            work()
        except Exception as error:
            failures.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop()
        thread.join()
        if failures:
            raise failures[0]


def watching(
    client: AdminClient,
    kind: str,
    handle: Callable[[str, Object], object],
    namespace: str | None = None,
    selector: str = "",
) -> contextlib.AbstractContextManager[None]:
    """Hand over each change from now on, one at a time. Those during an outage are lost."""
    stopped = threading.Event()
    watch = client.watch(kind, namespace, selector)

    def changes() -> Iterator[tuple[str, Object]]:
        nonlocal watch
        with contextlib.suppress(AdminError, urllib3.exceptions.HTTPError):
            yield from watch
        while not stopped.wait(0.1):
            with contextlib.suppress(AdminError, urllib3.exceptions.HTTPError):
                watch = client.watch(kind, namespace, selector)
                if stopped.is_set():  # `stop` may have closed the previous watch instead
                    watch.close()
                yield from watch

    def follow() -> None:
        for change, obj in changes():
            if not stopped.is_set():
                handle(change, obj)

    def stop() -> None:
        stopped.set()
        watch.close()

    return background(follow, stop)
