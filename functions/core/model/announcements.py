"""The CloudEvent types by which a change of a finding is announced."""

import enum
from collections.abc import Callable
from typing import Any


class Announced(enum.StrEnum):
    OPENED = "opmedic.finding.opened"
    REPAIRED = "opmedic.finding.repaired"
    NOT_RECOVERED = "opmedic.finding.not-recovered"
    CLOSED = "opmedic.finding.closed"


class Ending(enum.StrEnum):
    """The outcome of a `closed`."""

    GONE = "gone"
    RECOVERED = "recovered"  # after a repair
    REMOVED = "removed"  # after a repair, what was to recover
    IGNORED = "ignored"
    UNKNOWN = "unknown"  # the fault is no longer seen, but the operator is not back


# Takes an announcement's type, id and data. It raises to say that it was not sent.
Deliver = Callable[[str, str, dict[str, Any]], None]
