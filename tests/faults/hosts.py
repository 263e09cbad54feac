"""The two hosts, as the state machine drives them. Both reach the API server through the proxy."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import urllib3

from functions.registry import RULES
from functions.sandbox.events import ping
from functions.sandbox.run_process import RunProcess
from functions.sandbox.waiting import wait_until
from tests.faults import oracle
from tests.faults.fleet import CATALOG, LOCK, PLACEMENT, SUBSCRIPTION, UNPACK
from tests.faults.world import is_switched_on

FUNCTIONS = (CATALOG, LOCK, SUBSCRIPTION, UNPACK, PLACEMENT)
_FREE_SIGNALS = (signal.SIGUSR1, signal.SIGUSR2, signal.SIGURG, signal.SIGWINCH, signal.SIGIO)
# Each function ticks at a signal of its own, and the pauses are short.
_SIGNALS = dict(zip(FUNCTIONS, map(int, _FREE_SIGNALS), strict=True))
_PRELUDE = f"""
import gc, signal
from functions.core.hosts.standalone import backlog, runner, watcher
runner.TICK_SECONDS, runner._SHORTEST_PAUSE, runner._LONGEST_PAUSE = 3600, 0.01, 0.2
watcher._SHORTEST_PAUSE, watcher._BRIEF_SECONDS = 0.02, 0
backlog._FIRST_REST, backlog._LONGEST_REST, backlog._RETRY_SECONDS = 0.01, 0.05, 0.05
signals, runners = {_SIGNALS}, []
def tick(number, _):
    kind = runner.FunctionRunner
    runners[:] = runners or [each for each in gc.get_objects() if type(each) is kind]
    for each in runners:
        if signals.get(each.service.target) == number:
            each.catch_up()
for number in signals.values():
    signal.signal(number, tick)
"""
_QUIET_SECONDS, _LONGEST_STEP_SECONDS = 0.03, 1


def _settings(sink, replica, *more_modes):
    modes = [f"{rule}=repair" for rule in oracle.OFF_BY_DEFAULT if is_switched_on(replica)]
    return {"OPMEDIC_SINK": sink.url, "OPMEDIC_RULES": ",".join([*modes, *more_modes])}


class Functions:
    """A process for each function and replica, which is given events over HTTP."""

    name, watches = "functions", False

    def __init__(self, fleet, proxy, sink):
        self._fleet, self._sink = fleet, sink
        self._latest = {}  # by replica
        self._killing = threading.Lock()  # a process that is dying still counts as running

    def start(self, replicas):
        self._fleet.clear_logs()

    def stop(self):
        pass

    def deliver(self, functions, event, replicas):
        """Returns the statuses, with None for a process that was killed."""
        answers = []
        for function in functions:
            for replica in replicas:
                settings = _settings(self._sink, replica)
                with self._killing:
                    self._latest[replica] = self._fleet(function, replica, **settings)
            with ThreadPoolExecutor(len(replicas)) as pool:
                answers += pool.map(lambda replica: self._post(replica, event), replicas)
        return answers

    def tick(self, functions, replicas):
        return self.deliver(functions, ping(), replicas)

    def sweep(self, functions, replica):
        assert set(self.tick(functions, replica)) <= {200, 204}

    def kill(self, replica):
        with self._killing:
            if replica in self._latest:
                self._latest[replica].kill()

    def _post(self, replica, event):
        try:
            return self._latest[replica].post(event).status
        except urllib3.exceptions.HTTPError:
            with self._killing:
                if self._latest[replica].running:
                    raise
            return None


class Standalone:
    """`opmedic run`. It finds its own events, so a step only gives it a moment to work."""

    name, watches = "opmedic run", True

    def __init__(self, fleet, proxy, sink):
        self._fleet, self._proxy, self._sink = fleet, proxy, sink
        self._processes, self._killed = {}, set()

    def start(self, replicas):
        # The rules that only explain have no write, and would take most of the time.
        off = [
            f"{name}=off" for name, rule in RULES.items() if rule.function.target not in FUNCTIONS
        ]
        for replica in replicas:
            if old := self._processes.get(replica):
                old.close()
            env = self._fleet.settings | _settings(self._sink, replica, *off)
            process = RunProcess(self._fleet.kubeconfig(replica), env, prelude=_PRELUDE)
            self._processes[replica] = process.__enter__()
            wait_until(lambda: _has_swept(process, FUNCTIONS), "first sweeps", timeout=60)  # noqa: B023

    def stop(self):
        while self._processes:
            self._processes.popitem()[1].close()
        self._proxy.end_watches()

    def restart_the_dead(self):
        while self._killed:
            self.start([self._killed.pop()])
        assert all(each.running for each in self._processes.values())

    def deliver(self, functions, event, replicas):
        deadline, seen = time.monotonic() + _LONGEST_STEP_SECONDS, None
        while seen != len(self._proxy.calls) and time.monotonic() < deadline:
            seen = len(self._proxy.calls)
            time.sleep(_QUIET_SECONDS)
        return []

    def tick(self, functions, replicas, seconds=_LONGEST_STEP_SECONDS):
        """A sweep that meets a fault may not finish."""
        processes = [self._processes[replica] for replica in replicas]
        for process in processes:
            assert "Traceback" not in process.log, process.log
            process.clear_log()
            for function in functions if process.running else ():
                os.kill(process.pid, _SIGNALS[function])
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and any(
            each.running and not _has_swept(each, functions) for each in processes
        ):
            time.sleep(_QUIET_SECONDS)
        return []

    def sweep(self, functions, replica):
        self.tick(functions, replica, seconds=30)

    def kill(self, replica):
        self._killed.add(replica)
        self._processes[replica].kill()


def _has_swept(process, functions):
    lines = process.records()
    return {line["function"] for line in lines if line["message"] == "swept"} >= {*functions}
