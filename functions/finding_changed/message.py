"""The words that a person reads. What matters most comes first, as some services cut the end."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from functions.core.model.announcements import Announced, Ending
from functions.finding_changed.announcement import Announcement

_MAX_GROUPS = 4
_MAX_NAMES = 3


@dataclass(frozen=True)
class Wording:
    title: str
    counted_as: str  # in a summary
    reason: str
    tone: str  # Apprise's name for it


# By an announcement's type or, if it closes, its outcome. The worst news first.
_WORDING: dict[str, Wording] = {
    Announced.NOT_RECOVERED: Wording("Not recovered", "not recovered", "Blocked now by", "failure"),
    Announced.OPENED: Wording("Stuck", "stuck", "Not repaired", "warning"),
    Ending.UNKNOWN: Wording("No longer seen", "no longer seen", "Last check", "info"),
    Announced.REPAIRED: Wording("Repaired", "repaired", "Note", "success"),
    Ending.RECOVERED: Wording("Resolved", "repaired and resolved", "How it ended", "success"),
    Ending.REMOVED: Wording("Resolved", "repaired and then deleted", "How it ended", "success"),
    Ending.IGNORED: Wording("Silenced", "silenced", "Why", "info"),
    Announced.CLOSED: Wording("Resolved", "resolved", "How it ended", "success"),
}


@dataclass(frozen=True)
class ChatMessage:
    title: str
    body: str
    tone: str
    incident: str = ""  # for a pager


def compose(announcements: Sequence[Announcement], cluster: str) -> ChatMessage:
    """`cluster` is a setting, so it is trusted."""
    worst_first = sorted(announcements, key=lambda e: list(_WORDING.values()).index(_wording(e)))
    headline, body = _single(worst_first[0]) if len(worst_first) == 1 else _summary(worst_first)
    return ChatMessage(
        f"[{cluster}] {headline}" if cluster else headline,
        f"Cluster: {cluster}\n{body}" if cluster else body.lstrip(),
        _wording(worst_first[0]).tone,
    )


def _wording(one: Announcement) -> Wording:
    by_outcome = _WORDING.get(one.outcome) if one.type == Announced.CLOSED else None
    return by_outcome or _WORDING[one.type]


def _single(one: Announcement) -> tuple[str, str]:
    rows = [
        ("Operator", _some(one.operators)),
        *_story(one, "Cause"),
        ("Evidence", one.evidence),
        ("Chain", "".join(f"\n• {link}" for link in one.chain) if len(one.chain) > 1 else ""),
        ("Rule", one.rule),
        ("Time", one.time),
        ("Steps", "".join(f"\n{n}. {step}" for n, step in enumerate(one.fix_steps, 1))),
        ("By hand", "".join(f"\n{command}" for command in one.fix_by_hand)),
    ]
    return f"{_wording(one).title}: {_some(one.operators, 1) or one.lasts_under}", _lines(rows)


def _story(one: Announcement, cause: str) -> list[tuple[str, str]]:
    return [
        (cause, f"{one.subject}: {one.problem}"),
        ("Fix", one.fix),
        ("Cure", one.remedy),
        ("Repair", one.repair),
        (_wording(one).reason, one.reason),
    ]


def _summary(many: Sequence[Announcement]) -> tuple[str, str]:
    groups: dict[tuple[Wording, str], list[Announcement]] = {}
    for each in many:
        groups.setdefault((_wording(each), each.rule), []).append(each)
    counts = Counter(_wording(each).counted_as for each in many)
    headline = ", ".join(f"{count} {state}" for state, count in counts.items())
    listed = list(groups.values())
    parts = list(map(_group, listed[:_MAX_GROUPS]))
    if rest := listed[_MAX_GROUPS:]:
        parts.append(f"Also: {_some(map(_heading, rest), 12)}")
    parts.append("Run opmedic diagnose for all that is open, and opmedic history for each repair.")
    return f"{len(many)} findings: {headline}", "\n" + "\n\n".join(parts)


def _group(alike: Sequence[Announcement]) -> str:
    rows = [
        ("Operator", _some(name for each in alike for name in each.operators)),
        *_story(alike[0], "Cause" if len(alike) == 1 else "Cause of the first"),
        ("Others", _some(each.subject for each in alike[1:])),
    ]
    return f"{_heading(alike)}\n{_lines(rows)}"


def _heading(alike: Sequence[Announcement]) -> str:
    return f"{len(alike)} {_wording(alike[0]).counted_as} ({alike[0].rule})"


def _lines(rows: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{label}: {text}".replace(" \n", "\n") for label, text in rows if text)


def _some(names: Iterable[str], limit: int = _MAX_NAMES) -> str:
    distinct = list(dict.fromkeys(filter(None, names)))
    more = f" and {len(distinct) - limit} more" if len(distinct) > limit else ""
    return ", ".join(distinct[:limit]) + more
