"""When a silence or a freeze ends, from the date or time that a person typed."""

import contextlib
import functools
import itertools
import re
from datetime import UTC, datetime, timedelta

# None with the day and the month both as numbers before the year: countries differ on the order.
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_CLOCKS = ("%H:%M", "%H:%M:%S", "%I:%M%p", "%I%p")
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d[T ]\d")
_TIDYING = (
    (r"[\s,\"'\u2018\u2019\u201c\u201d]+", " "),
    (r"[\u2010-\u2015]", "-"),
    (r"^ ?(UNTIL )?((MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]* )?| $", ""),
    (r"(?<=\d)(ST|ND|RD|TH)\b| (?=[AP]M\b)", ""),
    (r"(?<=\d)T(?=\d)| AT ", " "),
    (r"(?<= )(\d\d?)\.(\d\d)(?![\d.])", r"\1:\2"),  # or 18.30 would be 18:00:00.3
    (r"^(\w+ \d+) (\S+) UTC (\d{4})$", r"\1 \3 \2"),  # as `date -u` prints it
    (r" ?(UTC|GMT)$", ""),
    (r"(?: ?UTC| ?GMT| )([+-])(\d\d?)(?::?(\d\d))?$", lambda m: f"{m[1]}{m[2]:0>2}{m[3] or '00'}"),
)
_LONGEST = 60
_WESTMOST, _EASTMOST = timedelta(hours=-12), timedelta(hours=14)
_LAST = datetime.max.replace(microsecond=0, tzinfo=UTC)


@functools.lru_cache(256)
def end_of(typed: str) -> datetime | None:
    """A date lasts through that day. Without a zone it is UTC. None if it is not clearly a time."""
    if len(typed) > _LONGEST:
        return None
    text = typed.upper()
    for pattern, replacement in _TIDYING:
        text = re.sub(pattern, replacement, text)
    if _ISO.match(text):
        with contextlib.suppress(ValueError, OverflowError):
            return _in_utc(datetime.fromisoformat(text))
    for day in _DAYS:
        with contextlib.suppress(ValueError):
            start = datetime.strptime(text, day).replace(tzinfo=UTC)
            return start + min(timedelta(days=1), _LAST - start)  # 9999-12-31 has no next day
    for day, clock, zone in itertools.product(_DAYS, _CLOCKS, ("", "%z")):
        with contextlib.suppress(ValueError, OverflowError):
            return _in_utc(datetime.strptime(text, f"{day} {clock}{zone}"))  # noqa: DTZ007
    return None


def _in_utc(moment: datetime) -> datetime:
    if not _WESTMOST <= (moment.utcoffset() or timedelta()) <= _EASTMOST:
        raise ValueError("no zone has this offset, so it is a range, as in 09:00-17:00")
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
