"""What an object's `opmedic/ignore` or `opmedic/freeze` says, as an annotation or a label."""

import difflib
import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from functions.core.model.expiry import end_of
from functions.core.model.face import timestamp
from functions.core.model.objects import Object

IGNORE, FREEZE = "opmedic/ignore", "opmedic/freeze"
_WORDS_FOR = {
    IGNORE: ("ignore", "skip", "exclude", "disable", "pause"),
    FREEZE: ("freeze", "frozen"),
}
# Whoever wrote `yes`, or no value, did not mean "go ahead".
_TRUE = ("true", "yes", "on", "1", "")
_HOW_TO_WRITE = (
    "whose value is not true, false, a date such as 2030-01-31, or a time such as "
    "2030-01-31T18:00Z; repairs are held until you correct it"
)


@dataclass(frozen=True)
class Mark:
    reason: str
    # False for a slip, such as a value that cannot be read. It holds a repair, but hides no fault.
    is_clear: bool = True


def mark_on(objects: Iterable[Object | None], key: str, now: datetime) -> Mark | None:
    """The first that is in force, and a clear one if there is one."""
    unclear = None
    for mark in (mark for obj in objects if obj for mark in _holds(obj, key, now)):
        if mark.is_clear:
            return mark
        unclear = unclear or mark
    return unclear


def shareable_value(key: str, value: str) -> str:
    """An annotation's value with no free text, but with its meaning as a mark."""
    if _word(value) == "false":
        return value
    if _word(value) in _TRUE or not any(_is_meant_as(each, key) for each in _WORDS_FOR):
        return ""
    return timestamp(end) if (end := end_of(value)) else "..."


def _holds(obj: Object, wanted: str, now: datetime) -> Iterator[Mark]:
    yield from _marks(obj, wanted, now)
    if wanted == IGNORE:
        # Whoever freezes a team's namespace or one operator expects no repair there.
        yield from (replace(each, is_clear=False) for each in _marks(obj, FREEZE, now))


def _marks(obj: Object, wanted: str, now: datetime) -> Iterator[Mark]:
    for place, values in (("annotation", obj.annotations), ("label", obj.labels)):
        for key in sorted(map(str, values), key=lambda key: key != wanted):
            if not _is_meant_as(wanted, key) or (word := _word(values[key])) == "false":
                continue
            reason = f"{obj.ref} has the {place} {key[:100]}"
            end = None if word in _TRUE else end_of(word)
            if end and end <= now:
                continue
            if end:
                reason += f" until {timestamp(end)}"
            elif word not in _TRUE:
                yield Mark(f"{reason}, {_HOW_TO_WRITE}", is_clear=False)
                continue
            if key != wanted:
                reason += (
                    ", which looks like an opt-out; "
                    f"rename it to {wanted}, or remove it to allow the repair"
                )
            yield Mark(reason)


def _word(value: object) -> str:
    return str(value).strip(" \t\r\n\"'").lower()


@functools.lru_cache(1024)  # it is slow, and each repair waits for it
def _is_meant_as(wanted: str, key: str) -> bool:
    words = re.findall(r"[a-z]+", key.lower())

    def has(word: str) -> bool:
        return word in key.lower() or bool(difflib.get_close_matches(word, words, cutoff=0.8))

    return has("opmedic") and any(map(has, _WORDS_FOR[wanted]))
