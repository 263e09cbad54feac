"""Hundreds of faults that no event tells of, left to the ticks.

Each tick reaches all functions at once. The faults are those that need no grace period.
"""

import bisect
import json
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from benchmarks import tenants
from benchmarks.figures import Row, duration, require
from benchmarks.lab import Lab, installed
from functions.sandbox.client import address
from functions.sandbox.knative.broker import Broker
from functions.sandbox.knative.sources import tick

_MOST_TICKS = 5
# The documented pace of 250, and a tenth: requests that leave evenly spaced do not arrive so.
_MOST_CALLS_IN_A_SECOND = 275


def reboot(quick: bool) -> Iterator[Row]:
    size = 4 if quick else 200
    with installed(audit=True) as lab, lab.all_functions() as functions:
        client = lab.plane.client
        spared, *struck = tenants.add_tenants(lab, range(size + 1))
        faults = [tenants.kill_catalog_pod(client, each) for each in struck]
        faults += [tenants.kill_leader(client, each) for each in struck]
        faults += [tenants.wedge_subscription(client, each) for each in struck[::2]]
        require(not any(each.is_repaired(client) for each in faults), "a fault was not staged")

        broker = Broker(lab.routing.triggers, {name: each.url for name, each in functions.items()})
        left, ticks = faults, list[float]()
        while left and len(ticks) < _MOST_TICKS:
            start = time.perf_counter()
            tick(lab.routing, broker)
            ticks.append(time.perf_counter() - start)
            left = [each for each in left if not each.is_repaired(client)]
        require(not left, f"{len(left)} faults are left after {len(ticks)} ticks")

        calls = lab.plane.requests()
        written = {call.namespace for call in calls if call.is_write}
        require(address(spared.lock)[2] not in written, "the healthy namespace was written to")
        arrivals = _arrivals(lab)

    what = f"reboot with {len(faults)} faults"
    figure = f"{len(ticks)} ({', '.join(map(duration, ticks))})"
    yield Row(f"{what}: ticks to repair all", figure, target="≤ 2", met=len(ticks) <= 2)
    busiest = max(map(most_in_a_second, arrivals.values()))
    yield Row(
        f"{what}: a function's busiest second",
        f"{busiest} calls",
        target=f"≤ {_MOST_CALLS_IN_A_SECOND}",
        met=busiest <= _MOST_CALLS_IN_A_SECOND,
    )
    together = most_in_a_second([arrival for each in arrivals.values() for arrival in each])
    yield Row(f"{what}: all functions' calls", f"{len(calls):,}; {together} in the busiest second")


def most_in_a_second(times: list[float]) -> int:
    ordered = sorted(times)
    return max(bisect.bisect_left(ordered, start + 1) - n for n, start in enumerate(ordered))


def _arrivals(lab: Lab) -> dict[str, list[float]]:
    """When each account's requests came, by the API server's clock."""
    arrivals = defaultdict(list)
    for entry in map(json.loads, (lab.plane.folder / "audit.log").read_bytes().splitlines()):
        if entry["stage"] == "RequestReceived":
            received = datetime.fromisoformat(entry["requestReceivedTimestamp"])
            arrivals[entry["user"]["username"]].append(received.timestamp())
    return arrivals
