"""Typed, read-only faces of JSON.

A face declares each field that rules may read, and only those are kept of an object. So every
view shows a rule the same fields, and reading another is an AttributeError, never an empty answer.
Free text is masked as it is read, so an object that no rule quotes costs nothing.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Generic, NoReturn, TypeVar

from functions.core.model.fields import of_type
from functions.core.model.masking import masked

T = TypeVar("T")
F = TypeVar("F", bound="Face")
Json = dict[str, Any]

# The keys, in any kind, of what a program wrote or a person typed as an address.
FREE_TEXT = frozenset({"message", "reason", "image", "ref", "path", "address", "url"})
_LONGEST_REMEMBERED = 4096
_masked_again = functools.lru_cache(maxsize=512)(masked)


@dataclass
class Kept:
    """Which parts of a JSON value are kept."""

    children: dict[str, "Kept"] = field(default_factory=dict)
    is_whole: bool = False
    # What stays of a mapping besides its children.
    summary: Callable[[Json], Json] | None = None

    def of(self, value: Any) -> Any:
        if self.is_whole:
            return value
        if not isinstance(value, dict):
            return list(map(self.of, value)) if isinstance(value, list) else value
        kept = self.summary(value) if self.summary else {}
        for key, child in self.children.items():
            if key in value:
                kept[key] = value[key] if child.is_whole else child.of(value[key])
        return kept

    def add(self, path: tuple[str, ...], other: "Kept") -> None:
        if path:
            self.children.setdefault(path[0], Kept()).add(path[1:], other)
            return
        self.is_whole |= other.is_whole
        self.summary = self.summary or other.summary
        for key, child in other.children.items():
            self.add((key,), child)


class Face:
    """False if it is empty, as a missing condition is."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        self._json = json

    def __bool__(self) -> bool:
        return bool(self._json)

    @classmethod
    @functools.cache
    def kept(cls) -> Kept:
        kept = Kept()
        for parent in cls.__mro__:
            for declared in vars(parent).values():
                if isinstance(declared, Field):
                    kept.add(declared.path, declared.kept)
        return kept


class Field(Generic[T]):
    """A field that is missing, or of the wrong type, reads as empty.

    `path` has dots between its keys. A last key that holds dots itself is given as `key`.
    """

    def __init__(
        self, path: str, read: Callable[[Any], T], kept: Kept | None = None, key: str = ""
    ) -> None:
        self.path = (*path.split("."), *([key] if key else []))
        self.kept = kept or Kept(is_whole=True)
        self._read = read

    def __get__(self, face: Face, _owner: object = None) -> T:
        value: Any = face._json
        for key in self.path:  # `value_at`, less the call: rules spend a quarter of their time here
            if not isinstance(value, dict):
                return self._read(None)
            value = value.get(key)
        return self._read(value)

    def __set__(self, face: Face, value: NoReturn) -> None:
        raise AttributeError(f"{'.'.join(self.path)} is read-only")


def json_of(face: Face) -> Mapping[str, Any]:
    """What is kept of it, unmasked, to write back. Rules read fields instead."""
    return face._json


def text(path: str, key: str = "") -> Field[str]:
    is_free = path.rpartition(".")[2] in FREE_TEXT
    return Field(path, _free_text if is_free else _plain_text, key=key)


def _plain_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _free_text(value: object) -> str:
    words = of_type(str, value)
    return words and (masked if len(words) > _LONGEST_REMEMBERED else _masked_again)(words)


def texts(path: str) -> Field[list[str]]:
    return Field(path, lambda value: [str(item) for item in of_type(list, value)])


def flag(path: str) -> Field[bool]:
    return Field(path, bool)


def number(path: str) -> Field[int | None]:
    return Field(path, lambda value: value if isinstance(value, int) else None)


def moment(path: str) -> Field[datetime | None]:
    return Field(path, parse_time)


def mapping(path: str) -> Field[Mapping[str, Any]]:
    return Field(path, functools.partial(of_type, dict))


def only(path: str, *keys: str) -> Field[Mapping[str, Any]]:
    """Those of a mapping's keys that have a value."""

    def read(value: Any) -> Json:
        found = of_type(dict, value)
        return {key: found[key] for key in keys if found.get(key) is not None}

    return Field(path, read, Kept({key: Kept(is_whole=True) for key in keys}))


def exists(path: str) -> Field[bool]:
    """True even for an empty mapping. What it holds is not kept."""
    return Field(path, lambda value: value is not None, Kept())


def has_content(path: str) -> Field[bool]:
    """Whether a mapping holds anything. What it holds is not kept."""
    return Field(path, bool, Kept(summary=lambda value: {"omitted": ""} if value else {}))


def part(path: str, face: type[F]) -> Field[F]:
    return Field(path, lambda value: face(of_type(dict, value)), face.kept())


def parts(path: str, face: type[F]) -> Field[list[F]]:
    def read(value: Any) -> list[F]:
        return [face(item) for item in of_type(list, value) if isinstance(item, dict)]

    return Field(path, read, face.kept())


def parse_time(value: object) -> datetime | None:
    try:
        parsed = datetime.fromisoformat(of_type(str, value))
    except ValueError:
        return None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def timestamp(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
