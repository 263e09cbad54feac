"""One cluster that grows and one that stays small, for all that is measured against size."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from benchmarks import live_diagnose, sweep, tenants
from benchmarks.figures import Row, require
from benchmarks.lab import installed

NAMES = ("sweep", "live-diagnose")
SIZES, QUICK_SIZES = (2000, 10000, 20000), (20, 200)  # in pods


def measure(names: list[str], quick: bool, plot_file: Path | None) -> Iterator[Row]:
    small_size, *sizes = QUICK_SIZES if quick else SIZES
    with installed(audit=True) as small, installed(audit=True) as large:
        tenants.add_tenants(small, range(small_size // tenants.PODS), half_from_helm=True)
        pairs: list[sweep.Pair] = []
        grown: list[tenants.Tenant] = []
        for before, size in itertools.pairwise([0, *sizes]):
            numbers = range(before // tenants.PODS, size // tenants.PODS)
            grown += tenants.add_tenants(large, numbers, half_from_helm=True)
            if plot_file and size != sizes[-1]:
                pairs.append(sweep.measure(large, size, small, small_size, rounds=1))
        if "live-diagnose" in names:
            yield from live_diagnose.rows(large, small, sizes[-1], quick)
        if "sweep" not in names:
            return
        pairs.append(sweep.measure(large, sizes[-1], small, small_size, 1 if quick else 3))
        yield from sweep.rows(*pairs[-1])
        yield sweep.with_logs(large, sizes[-1])
        sweep.require_sight_of(large, grown[-1])
    if plot_file:
        require(all(each.is_whole for each, _ in pairs), "no plot: a sweep ran out of time")
        from benchmarks.plot import save_scaling

        save_scaling(pairs, plot_file)
