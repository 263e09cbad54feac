"""Settings from the environment."""

import difflib
import enum
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NoReturn

from functions.core.model.errors import SettingsError
from functions.core.model.evidence import Reach
from functions.core.model.objects import NAMESPACE_NAME, OBJECT_NAME

VARIABLES = (
    "OPMEDIC_CEILING",
    "OPMEDIC_CLUSTER_NAME",
    "OPMEDIC_DRY_RUN",
    "OPMEDIC_EXCLUDE_NAMESPACES",
    "OPMEDIC_GRACE_SECONDS",
    "OPMEDIC_NAMESPACE",
    "OPMEDIC_NOTIFY_FILE",
    "OPMEDIC_PLACEMENT_FILE",
    "OPMEDIC_READ_GROUPS",
    "OPMEDIC_READ_LOGS",
    "OPMEDIC_RULES",
    "OPMEDIC_SINK",
)
# A word that shows which setting was meant, however the rest is spelt. The first that fits counts.
_SETTING_BY_WORD = {
    "DRY": "OPMEDIC_DRY_RUN",
    "EXCLU": "OPMEDIC_EXCLUDE_NAMESPACES",
    "IGNORE": "OPMEDIC_EXCLUDE_NAMESPACES",
    "RULE": "OPMEDIC_RULES",
    "GRACE": "OPMEDIC_GRACE_SECONDS",
    "CEILING": "OPMEDIC_CEILING",
    "PLACEMENT": "OPMEDIC_PLACEMENT_FILE",
    "POLICY_FILE": "OPMEDIC_PLACEMENT_FILE",
    "NAMESPACES": "OPMEDIC_EXCLUDE_NAMESPACES",
    "NAMESPACE": "OPMEDIC_NAMESPACE",
}
# Kubernetes adds these for each Service named opmedic-something, and charts add where a pod runs.
_NOT_FOR_OPMEDIC = re.compile(
    r"OPMEDIC\w*_(SERVICE_HOST|SERVICE_PORT\w*|PORT(_\d+_\w+)?)"
    r"|OPMEDIC\w*_(POD|RELEASE|SERVICE|ACCOUNT)_NAMESPACE"
)
_NAMESPACE_GLOB = re.compile(r"([-a-z0-9*?]|\[!?[-a-z0-9]+\])+")
_BRACKETS = re.compile(r"\[!?([-a-z0-9]+)\]")
_SINK_URL = re.compile(
    r"https?://([^\s/?#@\\]+@)?([-\w]+(\.[-\w]+)*\.?|\[[0-9a-f:.]+\])"
    r"(:(?P<port>[0-9]{1,5}))?([/?]\S*)?",
    re.ASCII | re.IGNORECASE,
)
_MAX_NAMESPACE_LENGTH = 63
_MAX_GRACE_SECONDS = 365 * 86400


class Mode(enum.StrEnum):
    OFF = "off"
    REPORT = "report"
    REPAIR = "repair"


@dataclass(frozen=True)
class Settings:
    dry_run: bool = False
    modes: Mapping[str, Mode] = field(default_factory=dict)  # only those that were set
    excluded_namespaces: tuple[str, ...] = ()
    grace_seconds: float = 120
    ceiling: int = 1000
    namespace: str = ""
    placement_file: str = ""
    cluster_name: str = ""
    notify_file: str = ""
    reach: Reach = field(default_factory=Reach)
    sink: str = field(default="", repr=False)  # a URL can hold a credential
    # No variable sets these: why an installed opmedic is frozen, and --override-installed.
    frozen: str = ""
    overrides_freeze: bool = False

    def excludes(self, namespace: str) -> bool:
        return any(fnmatchcase(namespace, glob) for glob in self.excluded_namespaces)


def read_settings(environ: Mapping[str, str], can_repair: Mapping[str, bool]) -> Settings:
    """`can_repair` names every rule. A variable that is empty counts as unset."""
    _refuse_misspelt_variables(environ)

    def value(name: str, default: object = "") -> str:
        return environ.get(f"OPMEDIC_{name}", "").strip() or str(default)

    return Settings(
        dry_run=_boolean("DRY_RUN", value("DRY_RUN", Settings.dry_run)),
        modes=_modes(value("RULES"), can_repair),
        excluded_namespaces=_globs(value("EXCLUDE_NAMESPACES")),
        grace_seconds=_grace(value("GRACE_SECONDS", Settings.grace_seconds)),
        ceiling=_ceiling(value("CEILING", Settings.ceiling)),
        namespace=_namespace(value("NAMESPACE")),
        placement_file=value("PLACEMENT_FILE"),
        cluster_name=value("CLUSTER_NAME"),
        notify_file=value("NOTIFY_FILE"),
        reach=Reach(
            _boolean("READ_LOGS", value("READ_LOGS", True)), _groups(value("READ_GROUPS", "*"))
        ),
        sink=_sink("OPMEDIC_SINK", environ) or _sink("K_SINK", environ),
    )


def suggest(word: str, choices: Iterable[str]) -> str:
    choices = sorted(choices)
    close = difflib.get_close_matches(word, choices, n=1)
    return f"did you mean {close[0]}?" if close else f"use one of {', '.join(choices)}"


def _refuse(variable: str, value: str, advice: str) -> NoReturn:
    raise SettingsError(f"OPMEDIC_{variable}: {value[:100]!r} {advice}")


def _refuse_misspelt_variables(environ: Mapping[str, str]) -> None:
    # OPMEDIC_DRYRUN=true must not repair for real. Others use the prefix too, so only near
    # misses count.
    for name in environ:
        if name not in VARIABLES and (meant := _meant(name.upper())):
            raise SettingsError(f"{name!r} is not a setting; did you mean {meant}?")


def _meant(name: str) -> str:
    close = [variable for variable in VARIABLES if _is_typo_of(variable, name)]
    is_ours = name.startswith("OPMEDIC") and not _NOT_FOR_OPMEDIC.fullmatch(name)
    told = [variable for word, variable in _SETTING_BY_WORD.items() if is_ours and word in name]
    return next(iter(close + told), "")


def _is_typo_of(variable: str, name: str) -> bool:
    """One letter in four may be wrong, not counting the letters of the shared prefix."""
    right, typed = (re.sub(r"[^A-Z0-9]", "", each) for each in (variable, name))
    allowed = max(1, len(right.removeprefix("OPMEDIC")) // 4)
    if abs(len(right) - len(typed)) > allowed:
        return False
    same = sum(
        run.size for run in difflib.SequenceMatcher(None, right, typed).get_matching_blocks()
    )
    return max(len(right), len(typed)) - same <= allowed


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _boolean(variable: str, text: str) -> bool:
    if text.lower() not in ("true", "false"):
        _refuse(variable, text, "must be true or false")
    return text.lower() == "true"


def _groups(text: str) -> frozenset[str]:
    if text.lower() == "none":
        return frozenset()
    for group in _items(text):
        if group != "*" and not ("." in group and OBJECT_NAME.fullmatch(group)):
            _refuse(
                "READ_GROUPS", group, "is not an API group; write as in cert-manager.io, * or none"
            )
    return frozenset(_items(text))


def _modes(text: str, can_repair: Mapping[str, bool]) -> dict[str, Mode]:
    modes: dict[str, Mode] = {}
    for item in _items(text):
        name, _, mode = (part.strip() for part in item.partition("="))
        if name not in can_repair:
            _refuse("RULES", name, f"is not a rule; {suggest(name, can_repair)}")
        if mode not in list(Mode):
            _refuse("RULES", item, f"must be {name}=off, {name}=report or {name}=repair")
        if mode == Mode.REPAIR and not can_repair[name]:
            _refuse("RULES", item, f"cannot be: {name} has no safe repair, so use report or off")
        if modes.setdefault(name, Mode(mode)) != mode:
            _refuse("RULES", name, "is given two modes")
    return modes


def _globs(text: str) -> tuple[str, ...]:
    for glob in _items(text):
        if mistake := _mistake_in(glob):
            _refuse("EXCLUDE_NAMESPACES", glob, f"{mistake}; write as in kube-*,team-a")
    return tuple(_items(text))


def _mistake_in(glob: str) -> str:
    if not _NAMESPACE_GLOB.fullmatch(glob):
        return "can match no namespace"
    choices = _BRACKETS.findall(glob)
    if _BRACKETS.fullmatch(glob) or any(map(_is_a_word, choices)):
        return "has brackets, which stand for one letter and not for a name or a list"
    runs_backwards = any(a > z for each in choices for a, z in re.findall(r"(.)-(.)", each))
    shortest = _BRACKETS.sub("?", glob).replace("*", "")
    if runs_backwards or glob.strip("-") != glob or len(shortest) > _MAX_NAMESPACE_LENGTH:
        return "can match no namespace"
    return ""


def _is_a_word(choice: str) -> bool:
    """As in `team-[prod]`. Four letters or more that are out of order are taken for a word."""
    return any(
        list(run) != sorted(set(run))
        for run in re.findall(r"[a-z]{4,}", re.sub(r".-.", " ", choice))
    )


def _grace(text: str) -> float:
    seconds = float(text) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) else math.inf
    if seconds > _MAX_GRACE_SECONDS:
        _refuse("GRACE_SECONDS", text, "must be a number of seconds, from 0 to a year")
    return seconds


def _ceiling(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        _refuse("CEILING", text, "must be a whole number from 1 to 999999999")
    return int(text)


def _sink(variable: str, environ: Mapping[str, str]) -> str:
    """The message leaves the value out, since it can hold a credential."""
    url = environ.get(variable, "").strip()
    parts = _SINK_URL.fullmatch(url)
    if url and not (parts and url.isprintable() and 0 < int(parts["port"] or 80) < 2**16):
        raise SettingsError(f"{variable} must be one URL, as in https://example.com:8080/path")
    return url


def _namespace(text: str) -> str:
    if text and not NAMESPACE_NAME.fullmatch(text):
        _refuse("NAMESPACE", text, "is not a valid namespace name")
    return text
