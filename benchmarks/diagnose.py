"""`opmedic diagnose` as a process, with its time and its peak memory, and its peer kubectl."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.figures import require
from functions.sandbox.child import clean_environment
from functions.sandbox.control_plane import ControlPlane

# A child's own peak is VmHWM: ru_maxrss starts from its parent's.
_PROGRAM = """
import atexit, pathlib, sys
from functions.cli.main import main
atexit.register(lambda: sys.stderr.write(pathlib.Path("/proc/self/status").read_text()))
main()
"""


@dataclass(frozen=True)
class Diagnosed:
    seconds: float  # from start to exit
    cpu_seconds: float
    peak: float  # resident MiB
    report: dict[str, Any]
    stderr: str


def diagnose(*arguments: str | Path, prelude: str = "") -> Diagnosed:
    command = [sys.executable, "-c", prelude + _PROGRAM, "diagnose", "-o", "json", *arguments]
    with tempfile.TemporaryDirectory(prefix="opmedic-bench-") as home:
        env = clean_environment(Path(home))
        start, cpu = time.perf_counter(), _cpu_of_children()
        result = subprocess.run(command, capture_output=True, text=True, env=env)
        seconds = time.perf_counter() - start
    require(result.returncode < 2, f"diagnose ended with {result.returncode}: {result.stderr}")
    peak = int(result.stderr.partition("VmHWM:")[2].split()[0]) / 1024
    return Diagnosed(
        seconds, _cpu_of_children() - cpu, peak, json.loads(result.stdout), result.stderr
    )


def _cpu_of_children() -> float:
    """Of those that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def kubectl_get(plane: ControlPlane, kubeconfig: Path, kinds: str) -> float:
    command = [str(plane.kubectl_path), "get", kinds, "-A", "-o", "json"]
    env = clean_environment(plane.folder) | {"KUBECONFIG": str(kubeconfig)}
    start = time.perf_counter()
    result = subprocess.run(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    require(result.returncode == 0, f"kubectl failed: {result.stderr.decode()}")
    return time.perf_counter() - start
