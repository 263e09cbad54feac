"""Finds every function, rule and cure. It names none of them, so a new one needs no entry here."""

import importlib
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from functions.core.cures.cure import Cure
from functions.core.engine.rule_set import RuleSet
from functions.core.model.function import Function
from functions.core.model.rule import Rule
from functions.core.model.settings import Mode, Settings, read_settings

T = TypeVar("T")
_ROOT = Path(__file__).parent


def _declared(type_: type[T], pattern: str) -> Iterator[tuple[str, T]]:
    """Each with the package that it is in."""
    for file in sorted(_ROOT.glob(pattern)):
        path = file.relative_to(_ROOT).with_suffix("").parts
        module = importlib.import_module(".".join(["functions", *path]))
        yield from ((path[0], each) for each in vars(module).values() if isinstance(each, type_))


_FOUND = sorted(_declared(Function, "*/function.py"), key=lambda found: found[1].goes_last)
FUNCTIONS = {function.target: function for _, function in _FOUND}
PACKAGES = {function.target: package for package, function in _FOUND}
RULES = {each.name: each for _, each in _declared(Rule, "*/rules/[!_]*.py")}
CURES = list(dict.fromkeys(each for _, each in _declared(Cure, "*/fixes/[!_]*.py")))
REPAIRING_FUNCTIONS = [
    function
    for function in FUNCTIONS.values()
    if any(rule.can_repair for rule in RULES.values() if rule.function == function)
]


def load_settings(environ: Mapping[str, str] = os.environ) -> Settings:
    return read_settings(environ, {name: rule.can_repair for name, rule in RULES.items()})


def load_installed_settings(environ: Mapping[str, str] = os.environ) -> Settings:
    """For a process that serves in the cluster. It reads logs and resources only on request."""
    unasked = {"OPMEDIC_READ_LOGS": "false", "OPMEDIC_READ_GROUPS": "none"}
    off = {name: value for name, value in unasked.items() if not environ.get(name, "").strip()}
    return load_settings({**environ, **off})


def load_rules(settings: Settings, functions: Collection[Function] = FUNCTIONS.values()) -> RuleSet:
    """The rules of these functions, less those that are off."""
    modes = {name: settings.modes.get(name, rule.default) for name, rule in RULES.items()}
    return RuleSet(
        {n: r for n, r in RULES.items() if r.function in functions and modes[n] != Mode.OFF},
        modes,
        list(RULES.values()),
        {each: each.load_policy(settings) for each in functions if each.load_policy},
        settings.reach,
        cures=CURES,
    )
