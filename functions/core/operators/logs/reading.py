"""The logs of pods, as a rule asks for them. Declare `reads=(Evidence.LOGS,)`."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar, cast

from functions.core.model.evidence import ContainerRun, Tail
from functions.core.model.view import View
from functions.core.operators.logs.errors import Known
from functions.core.operators.logs.judging import Logged, last_words, logged_in
from functions.core.resources.pods import ContainerStatus, Pod, Termination

K = TypeVar("K", bound=Known)
_KILLED = (137, 143)  # by a signal, so its last lines are not the cause


@dataclass(frozen=True)
class Log:
    """Of one run of one container."""

    pod: Pod
    run: ContainerRun
    end: Termination  # empty while it runs
    tail: Tail | None  # None if it was not read; "Not checked" then says why
    now: datetime

    @property
    def has_failed(self) -> bool:
        return self.end.exit_code not in (None, 0, *_KILLED) and self.end.reason != "OOMKilled"

    @property
    def history(self) -> tuple[Logged[Known], ...]:
        """Also the errors that do not count, such as an API that was missing at the start."""
        return logged_in(self.tail, self.now, self.has_failed) if self.tail else ()

    def errors(self, *types: type[K]) -> list[Logged[K]]:
        """Those that ended this run or still recur, with causes first. Given no type, all."""
        found = [e for e in self.history if e.counts and isinstance(e.error, types or Known)]
        return cast(list[Logged[K]], found)

    def last_words(self) -> str:
        """Only for a `quote`."""
        return last_words(self.tail, self.now) if self.tail else ""


def running_logs(pods: Iterable[Pod], view: View, now: datetime) -> list[Log]:
    """Of each container that runs now, read side by side."""
    running = [(pod, each) for pod in pods for each in pod.containers if each.is_running]
    return _read(
        [
            (pod, ContainerRun(pod.namespace, pod.name, each.name), Termination({}))
            for pod, each in running
        ],
        view,
        now,
    )


def ended_logs(pods: Iterable[Pod], view: View, now: datetime) -> list[Log]:
    """Of each container's last run, if it failed or was restarted. `end.finished` says when."""
    ends = [
        (pod, _last_ended(pod, each), each.terminated or each.last_terminated)
        for pod in pods
        for each in pod.init_containers + pod.containers
        if _has_ended_badly(each)
    ]
    return _read(ends, view, now)


def _last_ended(pod: Pod, container: ContainerStatus) -> ContainerRun:
    is_previous = not container.terminated
    return ContainerRun(
        pod.namespace, pod.name, container.name, is_previous, not container.is_running
    )


def _has_ended_badly(container: ContainerStatus) -> bool:
    return bool(
        container.terminated.exit_code if container.terminated else container.last_terminated
    )


def _read(
    asked: list[tuple[Pod, ContainerRun, Termination]], view: View, now: datetime
) -> list[Log]:
    tails = view.logs([run for _, run, _ in asked]) if asked else []
    return [
        Log(pod, run, end, tail, now) for (pod, run, end), tail in zip(asked, tails, strict=True)
    ]
