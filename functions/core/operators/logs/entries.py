"""Cuts a log into entries: a line with its stack trace, its level, its time and its resource.

One log often mixes formats, so no format is detected. Each part is looked for wherever klog, zap,
logrus, go-kit, slog, Java's loggers or Python's would put it.
"""

import enum
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

from functions.core.model.evidence import LogLine, Tail
from functions.core.model.face import parse_time

_LONGEST_ENTRY = 16_000
_HEAD = 160  # where a line has its level and time


class Level(enum.IntEnum):
    INFO = enum.auto()  # or debug
    WARNING = enum.auto()
    ERROR = enum.auto()  # or worse, or a line with no level, such as a program's last words


_GOES_ON = re.compile(
    r"\s|$|Caused by: |Traceback \(|During handling of|The above exception|Reason: |HTTP response "
    r"|\{APIGroups:|\{NonResourceURLs:|goroutine \d|created by |\[signal |Usage\b|Flags:"
    r"|[a-z][\w.]{0,200}\.[A-Z]\w{0,80}(?:Exception|Error)\b"  # as Java and Python name one
    r"|[\w./%-]{1,200}\.[\w.(*)\[\]-]{1,200}(?:\(.{0,400}\))?$"  # a frame of Go's
)
_KLOG = re.compile(r"([IWEF])(\d\d)(\d\d) (\d\d:\d\d:\d\d\.\d+)")
_LEVEL_FIELD = re.compile(r'(?:\blevel=|"(?:log\.level|level|severity|levelname)": ?)"?(\w+)')
_LEVEL_WORD = re.compile(
    r"\b(TRACE|DEBUG?|INFO|LEVEL|WARN(?:ING)?|ERROR?|FATAL?|SEVERE|CRITICAL|PANIC)\b"
    r"|(?:^|\t)(debug|info|warn|error)\t"
)
_DATE = re.compile(
    r"(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d\d:\d\d:\d\d(?:[.,]\d+)?(?:[-+][\d:]{4,5})?)"
)
_EPOCH = re.compile(r'(?:^|"ts": ?)(\d{10}(?:\.\d+)?|\d\.\d+e\+09)\b')
_ESCAPE = re.compile(r"""\\{1,16}(["'nt]|u00[0-7][0-9a-f])""")

_NAME, _IS = r"[a-z0-9][-a-z0-9.]{0,252}", r'"?(?:: ?|=)"?'
_KIND = re.compile(rf"\b(?:controllerKind|reconciler kind){_IS}([A-Z]\w{{0,62}})")
_NAMESPACE_FIELD = re.compile(rf'[" ](?:Request\.N|n)amespace{_IS}({_NAME})')
_NAME_FIELD = re.compile(rf'[" ](?:Request\.N|n)ame{_IS}({_NAME})')
_KEY = re.compile(
    rf"kopf\.objects +\[[A-Z ]+\] \[(?:({_NAME})/)?({_NAME})\]"
    rf'|[" ](?:request|key|knative\.dev/key){_IS}({_NAME})?/({_NAME})'
)
_JOSDK = re.compile(rf"ResourceID\{{name='({_NAME})', namespace='(?:null|({_NAME}))'")


@dataclass(frozen=True)
class NamedResource:
    """The resource that the operator was working on. Only its name is sure to be known."""

    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {'/'.join(filter(None, [self.namespace, self.name]))}".strip()


@dataclass(frozen=True)
class LogEntry:
    time: datetime | None
    level: Level
    text: str  # unescaped

    @cached_property
    def named(self) -> NamedResource | None:
        kind = found[1] if (found := _KIND.search(self.text)) else ""
        if found := _JOSDK.search(self.text):
            return NamedResource(kind, found[2] or "", found[1])
        if found := _KEY.search(self.text):
            return NamedResource(kind, found[1] or found[3] or "", found[2] or found[4])
        if "econcil" in self.text and (name := _NAME_FIELD.search(self.text)):
            namespace = _NAMESPACE_FIELD.search(self.text)
            return NamedResource(kind, namespace[1] if namespace else "", name[1])
        return None


def entries(tail: Tail, now: datetime) -> list[LogEntry]:
    groups: list[list[LogLine]] = []
    in_traceback = False
    for line in tail.lines():
        if groups and (in_traceback or _GOES_ON.match(line.text)):
            groups[-1].append(line)
        else:
            groups.append([line])
        # Python's ends with the first line that is not indented.
        in_traceback = line.text.startswith("Traceback (") or (
            in_traceback and line.text[:1] == " "
        )
    found: list[LogEntry] = []
    for group in groups:
        first, text = group[0], "\n".join(line.text for line in group)
        time = first.time or _own_time(first.text, now) or (found[-1].time if found else None)
        level = Level.ERROR if "\nTraceback (" in text else _level(first.text)
        text = text.partition(',"stacktrace":')[0]  # most of a line of zap's, and its last part
        if len(text) > _LONGEST_ENTRY:  # Go puts the error first, and Python last
            text = f"{text[: _LONGEST_ENTRY // 2]}\n{text[-_LONGEST_ENTRY // 2 :]}"
        found.append(LogEntry(time, level, unescaped(text)))
    return found


def unescaped(text: str) -> str:
    """However many times it was quoted."""

    def plain(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if code[0] == "u" else {"n": "\n", "t": "\t"}.get(code, code)

    return _ESCAPE.sub(plain, text)


def _level(line: str) -> Level:
    found = _KLOG.match(line) or _LEVEL_FIELD.search(line) or _LEVEL_WORD.search(line, 0, _HEAD)
    if not found:
        # klog's JSON and logr give a verbosity to all but errors.
        return Level.INFO if re.search(r'"v": ?\d', line) else Level.ERROR
    word = (found[1] or found[2]).lower()
    if word.startswith(("i", "deb", "trace", "level")) or word.isdecimal():
        return Level.INFO
    return Level.WARNING if word.startswith("w") else Level.ERROR


def _own_time(line: str, now: datetime) -> datetime | None:
    """For a log that was saved without the kubelet's times."""
    if found := _KLOG.match(line):  # it has no year
        years = (now.year + 1, now.year, now.year - 1)
        times = (parse_time(f"{year}-{found[2]}-{found[3]}T{found[4]}") for year in years)
        return next((time for time in times if time and time - now < timedelta(days=1)), None)
    if found := _EPOCH.search(line):
        return datetime.fromtimestamp(float(found[1]), UTC)
    found = _DATE.search(line, 0, _HEAD) or _DATE.search(line.rpartition('"time":')[2], 0, _HEAD)
    return parse_time(found.expand(r"\1-\2-\3T\4")) if found else None
