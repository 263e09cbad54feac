"""All functions, and one watch for each kind and selector that their triggers name."""

from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from prometheus_client import CollectorRegistry, Gauge

from functions.core.hosts.service import FunctionService
from functions.core.hosts.standalone.runner import FunctionRunner
from functions.core.hosts.standalone.watcher import Subscriber, Watcher, watched_for
from functions.core.kube.connection import Connection
from functions.core.kube.watch import Watched
from functions.core.model.function import Function
from functions.core.reporting.telemetry import Telemetry


class Host:
    def __init__(
        self,
        services: Mapping[Function, FunctionService],
        connection: Connection,
        registry: CollectorRegistry,
        telemetry: Telemetry,
    ) -> None:
        self._runners = {
            function: FunctionRunner(service) for function, service in services.items()
        }
        subscribers: dict[Watched, list[Subscriber]] = defaultdict(list)
        for function, runner in self._runners.items():
            for trigger in function.triggers if runner.service.triggers.has_rules else ():
                subscribers[watched_for(trigger)].append((trigger, runner))
        self._watchers = {
            watched: Watcher(connection, watched, each, telemetry)
            for watched, each in subscribers.items()
        }
        is_up = Gauge(
            "opmedic_watch_up",
            "0 while a watch of `opmedic run` fails. A kind that is not installed counts as 1.",
            ["kind", "selector"],
            registry=registry,
        )
        for watched, watcher in self._watchers.items():
            is_up.labels(watched.kind.name, watched.selector).set_function(watcher.is_healthy)

    def start(self) -> None:
        for watcher in self._watchers.values():
            watcher.start()
        for function, runner in self._runners.items():
            watchers = (self._watchers.get(watched_for(each)) for each in function.triggers)
            runner.start([watcher.first_attempt for watcher in watchers if watcher])

    def stop(self) -> None:
        """Begin no more work."""
        for runner in self._runners.values():
            runner.stop()

    def wait(self) -> None:
        """For the work in hand. Side by side, since each may use up its whole time."""
        with ThreadPoolExecutor(len(self._runners)) as pool:
            pool.map(FunctionRunner.wait, self._runners.values())

    def hung_functions(self) -> list[str]:
        """What only a restart would cure. A restart cannot bring the API server back."""
        return [f"{each.service.target}: hung" for each in self._runners.values() if each.is_hung]

    def failing_watches(self) -> list[str]:
        return [f"{w.watched}: {w.state}" for w in self._watchers.values() if not w.is_healthy()]
