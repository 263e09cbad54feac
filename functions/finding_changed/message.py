"""The words that a person reads. What matters most comes first, as some services cut the end."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from functions.core.model.announcements import Announced, Ending
from functions.core.model.sentences import some
from functions.finding_changed.announcement import Announcement

MAX_SUMMARY = 3500  # characters, where the service would take more
_MAX_STORIES = 4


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


def compose(
    announcements: Sequence[Announcement], cluster: str, room: int = MAX_SUMMARY
) -> ChatMessage:
    """`cluster` is a setting, so it is trusted."""
    worst_first = sorted(announcements, key=lambda e: list(_WORDING.values()).index(_wording(e)))
    first, room = worst_first[0], room - len(f"Cluster: {cluster}\n")
    headline, body = _single(first) if len(worst_first) == 1 else _summary(worst_first, room)
    return ChatMessage(
        f"[{cluster}] {headline}" if cluster else headline,
        f"Cluster: {cluster}\n{body}" if cluster else body.lstrip(),
        _wording(first).tone,
    )


def _wording(one: Announcement) -> Wording:
    by_outcome = _WORDING.get(one.outcome) if one.type == Announced.CLOSED else None
    return by_outcome or _WORDING[one.type]


def _single(one: Announcement) -> tuple[str, str]:
    rows = [
        ("Operator", some(one.operators)),
        *_story(one, "Cause"),
        ("Evidence", one.evidence),
        ("Chain", "".join(f"\n• {link}" for link in one.chain) if len(one.chain) > 1 else ""),
        ("Rule", one.rule),
        ("Time", one.time),
        ("Steps", "".join(f"\n{n}. {step}" for n, step in enumerate(one.fix_steps, 1))),
        ("Can lose", one.fix_loses),
        ("By hand", "".join(f"\n{command}" for command in one.fix_by_hand)),
    ]
    return f"{_wording(one).title}: {some(one.operators, 1) or one.lasts_under}", _lines(rows)


def _story(one: Announcement, cause: str) -> list[tuple[str, str]]:
    return [
        (cause, f"{one.subject}: {one.problem}"),
        ("Fix", one.fix),
        ("Cure", one.remedy),
        ("Repair", one.repair),
        (_wording(one).reason, one.reason),
    ]


def _summary(many: Sequence[Announcement], room: int) -> tuple[str, str]:
    groups: dict[tuple[Wording, str], list[Announcement]] = {}
    for each in many:
        groups.setdefault((_wording(each), each.rule), []).append(each)
    counts = Counter(_wording(each).counted_as for each in many)
    headline = ", ".join(f"{count} {state}" for state, count in counts.items())
    listed = list(groups.values())

    def most(limit: int, length: Callable[[int], int], within: int) -> int:
        return bisect_right(range(1, limit + 1), within, key=length)

    # Causes and cures get half of the room, or what the names leave. The names get the rest.
    bare = len(_body(listed, 0, len(many)))
    for_stories = max(room // 2, room - bare) + len(_body(listed, 0, 0))
    stories = most(_MAX_STORIES, lambda n: len(_body(listed, n, 0)), min(room, for_stories))
    names = most(len(many), lambda n: len(_body(listed, stories, n)), room)
    return f"{len(many)} findings: {headline}", _body(listed, stories, names)


def _body(groups: Sequence[Sequence[Announcement]], stories: int, names: int) -> str:
    """The first `names` findings are named, and the first `stories` groups explained."""
    parts, rest = [], []
    for place, alike in enumerate(groups):
        named, names = alike[:names], max(0, names - len(alike))
        more = f" and {len(alike) - len(named)} more" if len(named) < len(alike) else ""
        rows = [("Operator", ", ".join(map(_name, named)) + more)] if named else []
        if place < stories:
            rows += _story(alike[0], "Cause" if len(alike) == 1 else "Cause of the first")
        if rows:
            parts.append(f"{_heading(alike)}\n{_lines(rows)}")
        else:
            rest.append(_heading(alike))
    parts += [f"Also: {some(rest)}"] if rest else []
    parts.append("Run opmedic diagnose for all open findings, and opmedic history for each repair.")
    return "\n" + "\n\n".join(parts)


def _name(one: Announcement) -> str:
    if len(one.operators) > 1:
        return f"{one.lasts_under} ({some(one.operators)})"
    return some(one.operators) or one.lasts_under


def _heading(alike: Sequence[Announcement]) -> str:
    return f"{len(alike)} {_wording(alike[0]).counted_as} ({alike[0].rule})"


def _lines(rows: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{label}: {text}".replace(" \n", "\n") for label, text in rows if text)
