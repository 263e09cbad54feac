"""Waiting for a state, with a deadline and no fixed sleeps."""

import time
from collections.abc import Callable
from typing import TypeVar

from functions.sandbox.errors import WaitedInVain

T = TypeVar("T")


def wait_until(probe: Callable[[], T | None], what: str, timeout: float = 60) -> T:
    """Return the probe's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise WaitedInVain(f"waited {timeout:g} s for {what}")
        time.sleep(0.02)
    return value
