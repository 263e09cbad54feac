"""A fix: the steps that cure a finding, for a person to approve. Only `opmedic fix` runs them.

A step is plain data and carries its own precondition. So a fix can be shown from a dump, written
to a file, and finished by a later run, when the finding that it came from is long gone.
"""

import enum
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from functions.core.model.objects import AnyRef, Kind, Object


class Verb(enum.StrEnum):
    CREATE = "create"
    PATCH = "patch"
    PATCH_STATUS = "patch-status"
    DELETE = "delete"
    RESTART = "restart"
    WAIT = "wait"  # until what it expects is true
    WAIT_GONE = "wait-gone"
    BY_HAND = "by-hand"  # only ever printed, and so is the whole fix


@dataclass(frozen=True)
class Target:
    """With a uid it is that very object, and never a later one of the same name."""

    api_version: str
    kind: str
    plural: str
    namespace: str
    name: str
    uid: str = ""

    @classmethod
    def of(cls, ref: AnyRef) -> "Target":
        kind = ref.kind
        return cls(kind.api_version, kind.name, kind.plural, ref.namespace, ref.name, ref.uid)

    @property
    def ref(self) -> AnyRef:
        is_namespaced = bool(self.namespace)
        kind = Kind(self.api_version, self.kind, self.plural, Object, namespaced=is_namespaced)
        return kind.ref(self.namespace, self.name, self.uid)

    def __str__(self) -> str:
        return str(self.ref)


@dataclass(frozen=True)
class Item:
    """In a path, the entry of a list whose `key` has this value."""

    value: str
    key: str = "name"
    index: int | None = None  # kubectl needs it to patch a custom resource


Path = tuple[str | Item, ...]


def path_words(path: Path) -> str:
    words = (f"[{each.value}]" if isinstance(each, Item) else f".{each}" for each in path)
    return "".join(words).removeprefix(".")


def value_words(value: object) -> str:
    if value is None:
        return "(unset)"
    return value if isinstance(value, str) and value else json.dumps(value)


@dataclass(frozen=True)
class ValueChange:
    """None is an unset field. It is written only while the field still has its old value."""

    path: Path
    old: Any
    new: Any

    def __str__(self) -> str:
        return f"{path_words(self.path)}: {value_words(self.old)} -> {value_words(self.new)}"


@dataclass(frozen=True)
class Expectation:
    """A field has one of these values, where None is unset. With no values, it is set at all."""

    path: Path
    values: tuple[Any, ...] = ()

    def __str__(self) -> str:
        return f"{path_words(self.path)} is {' or '.join(map(value_words, self.values)) or 'set'}"


@dataclass(frozen=True)
class FixStep:
    verb: Verb
    says: str  # a sentence
    target: Target | None = None  # None only for a step by hand
    changes: tuple[ValueChange, ...] = ()
    expects: tuple[Expectation, ...] = ()
    manifests: tuple[dict[str, Any], ...] = ()  # what is created, or printed
    loses: str = ""  # a sentence. A person must then type the target's name
    source: str = ""  # who manages the target from outside the cluster, and would undo this
    is_from_a_chart: bool = False

    @property
    def writes(self) -> bool:
        return self.verb not in (Verb.WAIT, Verb.WAIT_GONE, Verb.BY_HAND)

    @property
    def changes_finalizers(self) -> bool:
        paths = (each.path[:2] for each in self.changes)
        return self.verb == Verb.PATCH and ("metadata", "finalizers") in paths


@dataclass(frozen=True)
class Need:
    """A choice that only a person can make."""

    key: str  # for --set
    question: str
    choices: tuple[str, ...] = ()  # empty if they are not known
    hint: str = ""
    # What is wrong with an answer, or nothing.
    check: Callable[[str], str] = field(default=lambda _: "", compare=False)

    @property
    def placeholder(self) -> str:
        return f"<{self.key}>"

    @property
    def in_words(self) -> str:
        choices = f"The choices are {', '.join(self.choices)}." if self.choices else ""
        give = f"Give it with --set {self.key}=VALUE."
        return " ".join(filter(None, [self.question, choices, self.hint, give]))

    def objection_to(self, answer: str) -> str:
        if self.choices and answer not in self.choices:
            return f"choose one of {', '.join(self.choices)}"
        return self.check(answer) if answer else "it is empty"


@dataclass(frozen=True)
class Fix:
    """While it `needs` choices, its steps have placeholders."""

    steps: tuple[FixStep, ...]
    needs: tuple[Need, ...] = ()
    only_printed: str = ""  # why opmedic does not run it, if so
    # The same fix with these choices made. An answer that does not fit leaves its need open.
    given: "Callable[[Mapping[str, str]], Fix | None]" = field(
        default=lambda _: None, compare=False, repr=False
    )

    @property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(step.source for step in self.steps if step.source))
