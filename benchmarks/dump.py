"""Time and memory of `opmedic diagnose -f` on a must-gather."""

import json
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import yaml

from benchmarks import must_gather
from benchmarks.figures import Row, interleave, require, timed_row

# A child's own peak is VmHWM: ru_maxrss starts from its parent's.
_DIAGNOSE = """
import atexit, pathlib, sys
from functions.cli.main import main
atexit.register(lambda: sys.stderr.write(pathlib.Path("/proc/self/status").read_text()))
main()
"""


def diagnose_dump(quick: bool) -> Iterator[Row]:
    peaks, small_peaks = list[float](), list[float]()
    with tempfile.TemporaryDirectory(prefix="opmedic-bench-") as scratch:
        folder, small = Path(scratch, "must-gather"), Path(scratch, "small")
        archive = Path(scratch, "must-gather.tar.gz")
        must_gather.generate(folder, 1 if quick else 200)
        must_gather.generate(small, 0)
        with tarfile.open(archive, "w:gz", compresslevel=1) as tar:
            tar.add(folder, folder.name)
        what = f"diagnose a {must_gather.bytes_in(folder) / 1e6:.0f} MB must-gather"
        samplers = [
            partial(_diagnose, folder, peaks),
            partial(_diagnose, archive, peaks),
            partial(_diagnose, small, small_peaks),
            partial(_load_plainly, folder),
        ]
        of_folder, of_archive, _, plain = interleave(samplers, *((1, 0) if quick else (3, 1)))

    for form, times in (("folder", of_folder), ("archive", of_archive)):
        yield timed_row(f"{what} {form}", times, "loading its YAML", plain, most=None)
    peak, least = max(peaks), statistics.median(small_peaks)
    yield Row(f"{what}: memory", f"{peak:.1f} MiB", f"one namespace: {least:.1f} MiB", peak / least)


def _load_plainly(folder: Path) -> float:
    start = time.perf_counter()
    for file in folder.rglob("*.yaml"):
        yaml.load(file.read_bytes(), yaml.CSafeLoader)
    return time.perf_counter() - start


def _diagnose(path: Path, peaks: list[float]) -> float:
    """Returns the seconds from start to exit, and adds the peak resident MiB to `peaks`."""
    command = [sys.executable, "-c", _DIAGNOSE, "diagnose", "-o", "json", "-f", str(path)]
    start = time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    require(result.returncode == 1, f"diagnose ended with {result.returncode}: {result.stderr}")
    names = [finding["name"] for finding in json.loads(result.stdout)["findings"]]
    require(names == [must_gather.FAULT], f"diagnose found {names}")
    peaks.append(int(result.stderr.partition("VmHWM:")[2].split()[0]) / 1024)
    return seconds
