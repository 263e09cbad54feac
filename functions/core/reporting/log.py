"""JSON log lines on standard output."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, ClassVar, Protocol

from functions.core.model.face import timestamp
from functions.core.model.results import Result


class Logger(Protocol):
    def __call__(self, level: str, message: str, **details: object) -> None: ...


def _as_a_json_line(entry: dict[str, Any]) -> None:
    sys.stdout.write(json.dumps(entry) + "\n")  # one write, so that threads do not mix their lines
    sys.stdout.flush()


@dataclass(frozen=True)
class JsonLog:
    # Where all of the process's entries go.
    output: ClassVar[Callable[[dict[str, Any]], None]] = _as_a_json_line

    function: str

    def __call__(self, level: str, message: str, **details: object) -> None:
        line = {"time": timestamp(datetime.now(UTC)), "level": level, "function": self.function}
        JsonLog.output({**line, "message": message, **details})

    def result(self, result: Result) -> None:
        self(
            "error" if result.error else "info",
            f"{result.finding.rule}: {result.outcome}",
            outcome=result.outcome,
            reason=result.reason,
            **result.finding.summary(),
            steps=[step.summary() for step in result.steps],
            **({"event_error": result.event_error} if result.event_error else {}),
        )
