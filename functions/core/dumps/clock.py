"""When a dump was taken, as far as its objects show."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from functions.core.model.face import parse_time

# Named one by one, since other times lie ahead: deletionTimestamp, a certificate's certsRotateAt.
_PAST_HAPPENINGS = frozenset(
    {
        "creationTimestamp",
        "time",
        "timeAdded",
        "acquireTime",
        "renewTime",
        "lastTransitionTime",
        "lastUpdateTime",
        "lastHeartbeatTime",
        "lastProbeTime",
        "startTime",
        "startedAt",
        "finishedAt",
        "completionTime",
        "lastUpdated",
        "lastConnect",
        "latestImageRegistryPoll",
        "createdAt",
        "lastUnpacked",
        "firstTimestamp",
        "lastTimestamp",
        "eventTime",
        "lastObservedTime",
        "deprecatedFirstTimestamp",
        "deprecatedLastTimestamp",
    }
)
# Their keys are their authors' own, so a `time` or a `createdAt` there can mean anything.
_FREE_FORM = frozenset(
    {"annotations", "labels", "data", "binaryData", "fieldsV1", "install", "versions", "template"}
)


def newest_time(obj: Mapping[str, Any]) -> datetime | None:
    """The last thing that is recorded to have happened to an object of a kind that rules read."""
    return max(filter(None, map(in_utc, set(_times_in(obj)))), default=None)


def in_utc(text: object) -> datetime | None:
    time = parse_time(text)
    # Go writes an unset time as the year 1, and arithmetic fails near either end of the calendar.
    return time.astimezone(UTC) if time and 1970 < time.year < 9000 else None


def _times_in(obj: Mapping[str, Any]) -> Iterator[str]:
    ahead: list[Any] = [obj]
    while ahead:
        value = ahead.pop()
        if isinstance(value, list):
            ahead += value
        elif isinstance(value, dict):
            for key, child in value.items():
                if isinstance(child, str):
                    if key in _PAST_HAPPENINGS:
                        yield child
                elif key not in _FREE_FORM:
                    ahead.append(child)
