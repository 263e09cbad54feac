"""A repair, a remedy, or the collection of what a dump lacks, as a shell command."""

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from functions.core.dumps.layout import list_file
from functions.core.kube.api import FIELD_MANAGER, path_of
from functions.core.model.actions import Action, Delete
from functions.core.model.findings import Finding
from functions.core.model.fix_commands import Command, commands_for
from functions.core.model.fixes import FixStep
from functions.core.model.objects import NAMESPACE_NAME, Ref, Scope


@dataclass(frozen=True)
class Word:
    text: str  # quoted already
    line_end: str = " \\"  # what carries the command on if the line ends after it


@dataclass(frozen=True)
class Script:
    """Commands, each of which runs only if the one before it succeeded."""

    steps: tuple[list[Word], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.steps)

    def __str__(self) -> str:
        return " && ".join(" ".join(word.text for word in step) for step in self.steps)

    def lines(self, width: int) -> list[str]:
        """The same to a shell. A long path stays whole: a part of it would name a collection."""
        lines: list[str] = []
        for first, *rest in self.steps:
            if lines:
                lines[-1] += " &&"
            lines.append(first.text)
            for before, word in zip([first, *rest], rest, strict=False):
                if len(f"{lines[-1]} {word.text} &&") > width or before.text.endswith("' |"):
                    lines[-1] += before.line_end
                    lines.append(f"  {word.text}")
                else:
                    lines[-1] += f" {word.text}"
        return lines


def repairing(actions: Sequence[Action], cluster_flags: Sequence[str]) -> Script:
    """Empty if a file names an object as no cluster could: that name might mean another path."""
    if not all(action.object.ref.is_valid for action in actions):
        return Script()
    return Script(tuple(_write(action, cluster_flags) for action in actions))


def suggested(finding: Finding, cluster_flags: Sequence[str]) -> Script:
    """Empty if a file names an object as no cluster could: kubectl might take that for a flag."""
    refs = [finding.subject.ref, *(link.ref for link in finding.chain), *finding.affects]
    odd = {part for ref in refs if not ref.is_valid for part in (ref.name, ref.namespace) if part}
    arguments = [argument for command in finding.commands for argument in command]
    if any(not each.isprintable() or any(name in each for name in odd) for each in arguments):
        return Script()
    return Script(tuple(_words("kubectl", *cluster_flags, *each) for each in finding.commands))


def fixing(steps: Sequence[FixStep], cluster_flags: Sequence[str]) -> Script:
    def words(command: Command) -> list[Word]:
        piped = [*_words("printf", "%s"), Word(f"{shlex.quote(command.reads)} |", line_end="")]
        own = _words("kubectl", *cluster_flags, *command.arguments)
        return [*piped, *own] if command.reads else own

    return Script(tuple(map(words, commands_for(steps))))


def after(checks: Iterable[Sequence[str]], script: Script, cluster_flags: Sequence[str]) -> Script:
    """The script, which then runs only if each of those kubectl commands succeeds."""
    checks = list(checks)
    if not script or not all(argument.isprintable() for each in checks for argument in each):
        return Script()
    return Script((*(_words("kubectl", *each, *cluster_flags) for each in checks), *script.steps))


def collecting(scopes: Iterable[Scope]) -> Script:
    """With --raw, since only then does an empty list say of which kind it is."""
    steps = []
    for kind, namespace in scopes:
        if kind.namespaced and not NAMESPACE_NAME.fullmatch(namespace):
            return Script()
        target = Word(f"> {list_file(kind, namespace)}")
        steps.append(
            [*_words("kubectl", "get", "--raw", path_of(Ref(kind, namespace, ""))), target]
        )
    return Script(tuple(steps))


def _write(action: Action, cluster_flags: Sequence[str]) -> list[Word]:
    obj = action.object
    if isinstance(action, Delete):
        # A plain `kubectl delete` has no precondition, and could hit a new leader's lock.
        options = {k: v for k, v in action.options.items() if k not in ("apiVersion", "kind")}
        options["preconditions"] = {k: v for k, v in options["preconditions"].items() if v}
        return [
            *_words("printf", "%s"),
            *_json(options, then=" |"),
            *_words("kubectl", "delete", *cluster_flags),
            Word("-f -"),
            *_words("--raw", path_of(obj.ref)),
        ]
    return [
        *_words("kubectl", "patch", *cluster_flags, obj.kind.resource, obj.name),
        *([Word(f"-n {obj.namespace}")] if obj.kind.namespaced else []),
        *_words(*([f"--subresource={action.subresource}"] if action.subresource else [])),
        *_words(f"--field-manager={FIELD_MANAGER}", "--type=merge", "-p"),
        *_json(action.body if obj.resource_version else action.changes),
    ]


def _words(*texts: str) -> list[Word]:
    return [Word(shlex.quote(text)) for text in texts]


def _json(value: Mapping[str, Any], then: str = "") -> list[Word]:
    """One shell word, cut where JSON allows a new line. It is all printable ASCII."""
    text = json.dumps(value, separators=(",\n", ":\n")).replace("'", "\\u0027")
    return [Word(piece, line_end="") for piece in f"'{text}'{then}".split("\n")]
