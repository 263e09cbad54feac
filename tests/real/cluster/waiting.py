"""Waiting on a real cluster, where things take seconds and asking costs time too."""

import time

from functions.sandbox.errors import WaitedInVain


def eventually(probe, what, timeout=180):
    """The probe's first true value. `what` is a text, or a function that gives one on failure."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise WaitedInVain(f"waited {timeout:g} s for {what() if callable(what) else what}")
        time.sleep(0.4)
    return value


def condition(obj, type_):
    """Its status, as "True", "False" or "Unknown", or None."""
    conditions = (obj or {}).get("status", {}).get("conditions", [])
    return next((each["status"] for each in conditions if each["type"] == type_), None)
