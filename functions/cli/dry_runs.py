"""The part of `opmedic history` that says what a dry run would have repaired."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from functions.cli import terminal
from functions.core.model.announcements import Ending
from functions.core.model.face import timestamp
from functions.core.model.results import Outcome
from functions.core.records.findings import OpenFinding, Phase
from functions.core.records.outbox import KEPT_SECONDS, Name
from functions.diagnosis.wording import counted

_WORDS = {
    "still-there": ("still there at the last check", "red"),
    "passed": ("went away without a repair by opmedic", "green"),
    "repaired": ("repaired later", None),
    "silenced": ("silenced", None),
    "not-seen": ("no longer seen, but not proved to be over", "yellow"),
}


def entries(records: Iterable[OpenFinding], namespace: str, now: float) -> list[dict[str, Any]]:
    """A fault has one record, however often it was seen, and whichever of its pods had it."""
    held = [
        each
        for each in records
        if (each.dry_run_time or each.outcome == Outcome.DRY_RUN)
        and (each.phase != Phase.CLOSED or now < each.since + KEPT_SECONDS)
        and namespace in ("", each.summary.namespace, each.told_under.namespace)
    ]
    return sorted(map(_entry, held), key=lambda each: each["time"])


def _entry(record: OpenFinding) -> dict[str, Any]:
    is_closed = record.phase == Phase.CLOSED
    return {
        "time": _time(record.dry_run_time or record.since),
        **record.finding,
        "would_do": record.dry_run_steps,
        "verdict": _verdict(record),
        "verdict_reason": record.latest.reason if is_closed and record.latest else "",
        "verdict_time": _time(record.since) if is_closed else None,
        "came_back": record.came_back,
    }


def _verdict(record: OpenFinding) -> str:
    if record.phase != Phase.CLOSED:
        return "not-seen" if record.phase == Phase.FADING or record.unseen_since else "still-there"
    if not record.latest:
        return "repaired"
    endings: dict[str, str] = {Ending.GONE: "passed", Ending.IGNORED: "silenced"}
    return endings.get(record.latest.outcome, "not-seen")


def _time(unix_time: float) -> str:
    return timestamp(datetime.fromtimestamp(unix_time, UTC))


def show(entry: dict[str, Any]) -> None:
    subject = Name(entry["kind"], entry["namespace"], entry["name"])
    terminal.line()
    terminal.paragraph(f"{entry['rule']} (dry run): {subject}", bold=True)
    again = ", after it had gone away once" if entry["came_back"] else ""
    terminal.row("When", f"{entry['time']}{again}")
    terminal.row("Evidence", entry["evidence"])
    terminal.row("Would", "; ".join(entry["would_do"]) or entry["remedy"])
    words, color = _WORDS[entry["verdict"]]
    words += f", at {entry['verdict_time']}" if entry["verdict_time"] else ""
    terminal.row("Verdict", ": ".join(filter(None, [words, entry["verdict_reason"]])), color)


def summary(listed: Sequence[dict[str, Any]]) -> str:
    counts = Counter(each["verdict"] for each in listed)
    tally = "; ".join(f"{counts[key]} {words}" for key, (words, _) in _WORDS.items() if counts[key])
    return f"A dry run would have repaired {counted(len(listed), 'fault')}: {tally}."
