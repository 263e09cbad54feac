"""Which errors of a log count: those that ended the run, and those that still recur.

Every log has errors that have passed. A client tries again with a pause that at most doubles, so a
silence that is much longer than the pauses so far means that the error has stopped.
"""

import itertools
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from functions.core.model.evidence import Tail
from functions.core.model.objects import shortened
from functions.core.operators.logs.entries import Level, LogEntry, NamedResource, entries
from functions.core.operators.logs.errors import (
    CacheNotSynced,
    Known,
    LeadershipLost,
    LeaseFailed,
    Panic,
)
from functions.core.operators.logs.recognition import errors_in

K = TypeVar("K", bound=Known, covariant=True)

_SHORTEST_TROUBLE = timedelta(seconds=20)  # less is one burst, as at a start
_SHORTEST_SILENCE = timedelta(minutes=2)  # a failed list is tried again within a minute
_LONGEST_SILENCE = timedelta(minutes=20)  # and a failed reconcile within 17
_LAST_MOMENTS = timedelta(seconds=60)
_LAST_ENTRIES = 10
_QUOTE = 400
_SYMPTOMS = (CacheNotSynced, LeadershipLost, LeaseFailed, Panic)
_LOGGED_AS_INFO = (LeadershipLost, Panic)
_SHUTTING_DOWN = re.compile(
    r"(?i)stopp(?:ing|ed)|shut(?:ting)? ?down|wait completed|workers finished|exiting"
)
_DOES_WITHOUT = re.compile(
    r"(?i)\b(?:skipping|ignoring|optional|falling back|using (?:the )?default)\b"
)
# After this, kopf tries again only when the resource changes.
_GIVES_UP = re.compile(r"\] Throttling for \S{1,20} seconds due to an unexpected error")
_STACK = re.compile(r'\n\s+(?:at |File "|/).*')


@dataclass(frozen=True)
class Logged(Generic[K]):
    """One error, however often the log has it."""

    error: K
    count: int
    first: datetime | None
    last: datetime | None
    about: tuple[NamedResource, ...]  # the resources that it was working on, if the log names them
    ended_run: bool
    recurs: bool  # up to now or, in a run that has failed, up to its end; or it gave up
    quote: str  # its last entry: the program's own words

    @property
    def counts(self) -> bool:
        return self.ended_run or self.recurs


# Each rule asks about the same log, and a walk asks each rule more than once.
_JUDGED: WeakKeyDictionary[Tail, dict[object, tuple[Logged[Known], ...]]] = WeakKeyDictionary()


def logged_in(tail: Tail, now: datetime, has_failed: bool = False) -> tuple[Logged[Known], ...]:
    """All its known errors: first those that count, with causes before symptoms.

    `has_failed` says that the program has ended this run itself, with an error.
    """
    judged = _JUDGED.setdefault(tail, {})
    if (now, has_failed) not in judged:
        judged[now, has_failed] = _judge(entries(tail, now), now, has_failed)
    return judged[now, has_failed]


def _judge(log: list[LogEntry], now: datetime, has_failed: bool) -> tuple[Logged[Known], ...]:
    ending = _ending(log) if has_failed else set()
    until = (log[-1].time if log and has_failed else None) or now
    seen: dict[Known, list[int]] = {}
    for index, entry in enumerate(log):
        for error in _errors_of(entry, is_last=has_failed and index == len(log) - 1):
            seen[error] = [*seen.pop(error, []), index]
    found = [
        _logged(error, [log[e] for e in at], at[-1] in ending, until, _was_given_up(log, at[-1]))
        for error, at in sorted(seen.items(), key=lambda each: -each[1][-1])
    ]
    return tuple(sorted(found, key=lambda e: (not e.counts, isinstance(e.error, _SYMPTOMS))))


def last_words(tail: Tail, now: datetime, count: int = 3) -> str:
    """To quote where the cause is not known: the last entries, without their stack traces."""
    return "\n".join(_quote(entry, _QUOTE // 2) for entry in entries(tail, now)[-count:])


def _errors_of(entry: LogEntry, is_last: bool) -> list[Known]:
    if is_last or (entry.level > Level.INFO and not _DOES_WITHOUT.search(entry.text)):
        return errors_in(entry.text)
    if "panic" in entry.text or "lea" in entry.text:
        return [error for error in errors_in(entry.text) if isinstance(error, _LOGGED_AS_INFO)]
    return []


def _ending(log: list[LogEntry]) -> set[int]:
    """The entries after the last sign of ordinary work."""
    ending: set[int] = set()
    for index, entry in reversed(list(enumerate(log))):
        if entry.level == Level.INFO and not _errors_of(entry, is_last=entry is log[-1]):
            if _SHUTTING_DOWN.search(entry.text):
                continue
            break
        end = log[-1].time
        if len(ending) == _LAST_ENTRIES or (
            end and entry.time and end - entry.time > _LAST_MOMENTS
        ):
            break
        ending.add(index)
    return ending


def _was_given_up(log: list[LogEntry], index: int) -> bool:
    """Then silence shows no cure."""
    last = log[index]
    if not (_GIVES_UP.search(last.text) and last.named):
        return False
    later = (each for each in log[index + 1 :] if each.named == last.named)
    return all("Throttling is over" in each.text for each in later)


def _logged(
    error: Known, its: list[LogEntry], ended_run: bool, until: datetime, was_given_up: bool
) -> Logged[Known]:
    times = sorted(entry.time for entry in its if entry.time)
    return Logged(
        error,
        len(its),
        min(times, default=None),
        max(times, default=None),
        tuple(dict.fromkeys(entry.named for entry in its if entry.named)),
        ended_run,
        was_given_up or _recurs(times, until),
        _quote(its[-1], _QUOTE),
    )


def _recurs(times: list[datetime], until: datetime) -> bool:
    pauses = [later - earlier for earlier, later in itertools.pairwise(times)]
    # What came before a long silence is another episode.
    recent = list(itertools.takewhile(lambda pause: pause <= _LONGEST_SILENCE, reversed(pauses)))
    if sum(recent, timedelta()) < _SHORTEST_TROUBLE:
        return False
    return until - times[-1] <= min(max(max(recent) * 2.5, _SHORTEST_SILENCE), _LONGEST_SILENCE)


def _quote(entry: LogEntry, limit: int) -> str:
    first, *rest = _STACK.sub("", entry.text).strip().split("\n")
    causes = [line for line in rest if re.match(r"Caused by: |[\w.]+(?:Error|Exception)\b", line)]
    return shortened(" ".join(" ".join([first, *causes[-1:]]).split()), limit)
