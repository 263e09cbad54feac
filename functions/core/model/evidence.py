"""What a view gives besides objects: the end of a log, and a sample of custom resources.

Both are bounded, and either may be missing: it is switched off, forbidden, or not in a dump. The
view then answers None and notes why under "Not checked". It never raises.
"""

import enum
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Generic, NamedTuple

from functions.core.model.face import parse_time
from functions.core.model.masking import masked
from functions.core.model.objects import AnyObject

TAIL_LINES = 500
TAIL_BYTES = 256 * 1024
SAMPLE_SIZE = 200
ONLY_THE_FIRST = f"only the first {SAMPLE_SIZE} were read"

_STAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[-+]\d\d:\d\d)(?: |$)")
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
# The kubelet sends these in place of a log, with the status 200.
_NO_LOG = re.compile("unable to retrieve container logs for|failed to try resolving symlinks")


class Evidence(enum.Enum):
    """What a rule declares in `reads`. The chart grants each only if the user asks for it."""

    LOGS = "logs"
    CUSTOM_RESOURCES = "custom resources"


@dataclass(frozen=True)
class Reach:
    """How much of the evidence the settings let opmedic read."""

    logs: bool = True
    groups: frozenset[str] = frozenset("*")  # of custom resources

    def includes(self, group: str) -> bool:
        return not self.groups.isdisjoint(["*", group])


@dataclass(frozen=True)
class ContainerRun:
    """One run of a container: its latest, or the one before that."""

    namespace: str
    pod: str
    container: str
    is_previous: bool = False
    is_waiting: bool = field(default=False, compare=False)  # for the next run to start

    @property
    def saved_as(self) -> list["ContainerRun"]:
        """While a container waits, the kubelet gives its last run under both names."""
        return [self, replace(self, is_previous=False)] if self.is_waiting else [self]


class Served(NamedTuple):
    """One version of a resource, as the API server's discovery has it."""

    group: str
    version: str
    plural: str
    kind: str
    is_namespaced: bool
    has_status_subresource: bool


class LogLine(NamedTuple):
    time: datetime | None  # the kubelet's, if the log was saved with it
    text: str


@dataclass(frozen=True, eq=False)
class Tail:
    """The end of a run's log, masked. These are a program's own words, only for a `quote`."""

    text: str

    @classmethod
    def of(cls, data: bytes) -> "Tail | None":
        text = _COLOUR.sub("", last_lines(data).decode("utf-8-sig", "replace"))
        text = re.sub(r"\r\n?", "\n", text).replace("\xa0", " ")  # as pasted from a web page
        return None if _NO_LOG.match(text) else cls(masked(text))

    def lines(self) -> list[LogLine]:
        return [_line(each) for each in self.text.split("\n") if each]


def last_lines(data: bytes) -> bytes:
    """Whole lines only: half of one may hold a credential without the name that would mask it."""
    if len(data) > TAIL_BYTES:
        data = data[-TAIL_BYTES - 1 :].partition(b"\n")[2]
    return b"\n".join(data.removesuffix(b"\n").split(b"\n")[-TAIL_LINES:]) + b"\n" if data else b""


def _line(text: str) -> LogLine:
    stamp = _STAMP.match(text)
    return (
        LogLine(parse_time(stamp[0].strip()), text[stamp.end() :]) if stamp else LogLine(None, text)
    )


@dataclass(frozen=True)
class Sample(Generic[AnyObject]):
    """The first objects of a kind, by namespace and name."""

    objects: Sequence[AnyObject] = ()
    is_whole: bool = False  # the cluster has no others
    error: str = ""  # the API server's, if it could not list them
