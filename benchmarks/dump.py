"""Time and memory of `opmedic diagnose -f` on a must-gather.

The peer is a plain libyaml load of the very files that the diagnosis opened.
"""

import re
import tarfile
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import yaml

from benchmarks import must_gather
from benchmarks.diagnose import Diagnosed, diagnose
from benchmarks.figures import Row, interleave, require, timed_row

_NAME_WHAT_IS_OPENED = """
import sys
sys.addaudithook(lambda event, args: event == "open" and print("opened", args[0], file=sys.stderr))
"""


def diagnose_dump(quick: bool) -> Iterator[Row]:
    peaks = list[float]()

    def timed(path: Path) -> float:
        run = _diagnose(path)
        peaks.append(run.peak)
        return run.seconds

    with tempfile.TemporaryDirectory(prefix="opmedic-bench-") as scratch:
        folder, small = Path(scratch, "must-gather"), Path(scratch, "small")
        archive = Path(scratch, "must-gather.tar.gz")
        must_gather.generate(folder, 1 if quick else 100)
        must_gather.generate(small, 0)
        with tarfile.open(archive, "w:gz", compresslevel=1) as tar:
            tar.add(folder, folder.name)
        size, least = must_gather.bytes_in(folder), _diagnose(small).peak
        opened = _opened_in(folder)
        parsed = sum(file.stat().st_size for file in opened)
        samplers = [partial(timed, folder), partial(timed, archive), partial(_load_plainly, opened)]
        of_folder, of_archive, plain = interleave(samplers, 1 if quick else 3, warm_up=0)

    what = f"diagnose a {size / 1e6:.0f} MB must-gather"
    yield Row(f"{what}: parsed", f"{parsed / 1e6:.1f} MB, {parsed / size:.0%} of it")
    for form, times in (("folder", of_folder), ("archive", of_archive)):
        yield timed_row(f"{what} {form}", times, "loading those files", plain, most=None)
    peak = max(peaks)
    yield Row(f"{what}: memory", f"{peak:.1f} MiB", f"one namespace: {least:.1f} MiB", peak / least)


def _opened_in(folder: Path) -> set[Path]:
    log = _diagnose(folder, _NAME_WHAT_IS_OPENED).stderr
    files = set(map(Path, re.findall(rf"^opened ({re.escape(str(folder))}/.+)$", log, re.M)))
    require(files, "diagnose opened no file")
    return files


def _load_plainly(files: set[Path]) -> float:
    start = time.perf_counter()
    for file in files:
        yaml.load(file.read_bytes(), yaml.CSafeLoader)
    return time.perf_counter() - start


def _diagnose(path: Path, prelude: str = "") -> Diagnosed:
    run = diagnose("-f", path, prelude=prelude)
    names = [finding["name"] for finding in run.report["findings"]]
    require(names == [must_gather.FAULT], f"diagnose found {names}")
    return run
