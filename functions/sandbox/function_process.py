"""A function run by the real functions-framework, as in its container."""

import contextlib
import json
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import urllib3

import functions
from functions.registry import PACKAGES
from functions.sandbox.child import LOOPBACK, Child, clean_environment, free_ports
from functions.sandbox.client import Object
from functions.sandbox.events import EventRequest

PACKAGE_PARENT = Path(functions.__file__).parent.parent
SOURCES = {target: f"functions/{package}/main.py" for target, package in PACKAGES.items()}


class FunctionProcess:
    """`source` defaults to that of opmedic's own function of this name."""

    def __init__(
        self,
        target: str,
        kubeconfig: Path | None,
        env: Mapping[str, str] | None = None,
        source: Path | str | None = None,
    ) -> None:
        self.target = target
        self._source = PACKAGE_PARENT / (source or SOURCES[target])
        self._env = {**({"KUBECONFIG": str(kubeconfig)} if kubeconfig else {}), **(env or {})}
        self._pool = urllib3.PoolManager(maxsize=16, retries=False, timeout=90)
        self._log_offset = 0

    def __enter__(self) -> Self:
        self.spawn()
        try:
            self.wait_ready()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def spawn(self) -> None:
        """Start without waiting, so that several can start side by side."""
        self._home = tempfile.TemporaryDirectory(prefix="opmedic-")
        self._log_file = Path(self._home.name) / "function.log"
        (port,) = free_ports(1)
        self.url = f"http://{LOOPBACK}:{port}"
        command = [*self._command(), "--host", LOOPBACK, "--port", str(port)]
        env = clean_environment(self._log_file.parent) | {"PYTHONUNBUFFERED": "1"}
        self._child = Child(command, env | self._env, self._log_file)

    def wait_ready(self) -> None:
        self._child.wait_ready(self._answers)

    @property
    def pid(self) -> int:
        """Of gunicorn's master; the worker is its child."""
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child.running

    def post(self, event: EventRequest) -> urllib3.BaseHTTPResponse:
        return self._pool.request("POST", self.url, headers=event.headers, body=event.body)

    def get(self, path: str) -> urllib3.BaseHTTPResponse:
        return self._pool.request("GET", self.url + path)

    @property
    def log(self) -> str:
        """Standard output and error, since the start or the last `clear_log`."""
        return self._log_file.read_bytes()[self._log_offset :].decode(errors="replace")

    def clear_log(self) -> None:
        self._log_offset = self._log_file.stat().st_size

    def outcomes(self) -> list[Object]:
        """The JSON log lines that tell what became of a finding."""
        complete_lines = self.log.split("\n")[:-1]
        records = [json.loads(line) for line in complete_lines if line.startswith("{")]
        return [record for record in records if "rule" in record and "outcome" in record]

    def kill(self) -> None:
        """SIGKILL for master and worker alike. The log stays readable."""
        self._child.kill()

    def close(self) -> None:
        self.kill()
        self._pool.clear()
        self._home.cleanup()

    def _command(self) -> list[str]:
        source = ["--source", str(self._source), "--target", self.target]
        return [sys.executable, "-m", "functions_framework", *source]

    def _answers(self) -> bool:
        # Any status will do, since a benchmark's bare function has no such route.
        with contextlib.suppress(urllib3.exceptions.HTTPError):
            return bool(self.get("/healthz").status)
        return False
