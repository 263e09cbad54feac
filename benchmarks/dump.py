"""The must-gather benchmark, as rows."""

from collections.abc import Iterator

from benchmarks import must_gather
from benchmarks.figures import Row, duration


def diagnose_dump(quick: bool) -> Iterator[Row]:
    figures = must_gather.measure(1 if quick else 200)
    what = f"diagnose a {figures['dump_megabytes']:.0f} MB must-gather"
    peer = f"loading its YAML: {duration(figures['plain_load_seconds'])}"
    for form in ("folder", "archive"):
        seconds = duration(figures[f"{form}_seconds"])
        yield Row(f"{what} {form}", seconds, peer, figures[f"{form}_ratio"])
    peak = max(figures["folder_peak_mib"], figures["archive_peak_mib"])
    least = figures["one_namespace_peak_mib"]
    yield Row(f"{what}: memory", f"{peak:.1f} MiB", f"one namespace: {least:.1f} MiB", peak / least)
