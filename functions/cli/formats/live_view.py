"""The log entries of `opmedic run`, as lines for a person."""

import os
import threading
import time
from datetime import datetime
from typing import Any, TextIO

import click

from functions.cli.terminal import printable

_COLORS = {"dry-run": "cyan", "failed": "red", "not-recovered": "red"}
_COLORS |= dict.fromkeys(["repaired", "recovered", "closed"], "green")
_ROWS = {"Problem": "problem", "Evidence": "evidence", "Remedy": "remedy", "Note": "reason"}
_INDENT = " " * len("12:00:00 ")
_REMEMBERED_SECONDS = 180  # what several ticks have not repeated is news when it comes back


class LiveDisplay:
    """What each tick would only repeat is shown once."""

    def __init__(self, terminal: TextIO) -> None:
        self._terminal = terminal
        self._seen: dict[str, tuple[float, object]] = {}  # when, and in which state; oldest first
        self._lock = threading.Lock()

    def show(self, record: dict[str, Any]) -> None:
        with self._lock:
            self._show_record(record)

    def _show_record(self, record: dict[str, Any]) -> None:
        message, now = str(record.get("message")), f"{datetime.now().astimezone():%H:%M:%S}"
        if state := record.get("outcome") or record.get("recovery") or record.get("ended"):
            self._show_finding(now, state, record)
        elif message == "swept":
            skipped = "; ".join(record.get("skipped", [])[:3])
            if self._is_news(record["function"], (message, bool(skipped))):
                how = f"but not everything ({skipped})" if skipped else "and will again each minute"
                self._show(f"{now} {record['function']}: swept, {how}", "red" if skipped else "")
        elif "watch" in record or self._is_news(message, None):
            self._show(f"{now} {message}", "" if record.get("level") == "info" else "red")

    def _show_finding(self, now: str, state: str, record: dict[str, Any]) -> None:
        name = "/".join(filter(None, [record["namespace"], record["name"]]))
        subject = f"{record['rule']}: {record['kind']} {name}"
        if not self._is_news(subject, (state, record["reason"])) and state != "repaired":
            return
        self._show(f"{now} {state}  {subject}", _COLORS.get(state, "yellow"))
        for label, key in _ROWS.items():
            for number, line in enumerate(record.get(key, "").splitlines()):
                self._show(f"{_INDENT}{'' if number else label:<9} {line}")

    def _is_news(self, about: str, state: object) -> bool:
        now = time.monotonic()
        while self._seen and next(iter(self._seen.values()))[0] < now - _REMEMBERED_SECONDS:
            del self._seen[next(iter(self._seen))]
        last = self._seen.pop(about, None)
        self._seen[about] = now, state
        return not last or last[1] != state

    def _show(self, text: str, color: str = "") -> None:
        encoding = self._terminal.encoding
        text = printable(text).encode(encoding, "backslashreplace").decode(encoding)
        is_colored = color and not os.environ.get("NO_COLOR")
        click.echo(click.style(text, fg=color) if is_colored else text, self._terminal)
