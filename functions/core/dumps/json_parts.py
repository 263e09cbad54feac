"""JSON documents one after another, as `kubectl cluster-info dump` prints them.

The YAML parser would refuse that, and some characters that JSON allows.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from functions.core.dumps import limits
from functions.core.dumps.limits import BadContent
from functions.core.dumps.text import PIECE, Part

_DECODER = json.JSONDecoder()
_NOT_SPACE = re.compile(r"\S")


def json_parts(pieces: Iterator[str]) -> Iterator[Part]:
    text = _Cursor(pieces)
    while first := text.peek():
        line, fields = text.line, {}
        if text.take("---"):
            yield Part(None, line, is_item=False)
            continue
        if first == "[":
            yield from _items(text)
        else:
            for _ in text.entries("{", "}"):
                key = str(text.value())
                text.expect(":")
                if key == "items" and text.peek() == "[":
                    yield from _items(text)
                else:
                    fields[key] = text.value(depth=2)
        yield Part(fields, line, is_item=False)


def _items(text: "_Cursor") -> Iterator[Part]:
    for line in text.entries("[", "]"):
        yield Part(text.value(), line, is_item=True)


class _Cursor:
    """A place in the text. What lies behind it is let go."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces
        self._text = ""
        self._position = 0
        self.line = 1

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._position)):
            self._advance(len(self._text))
            if not self._read_on():
                return ""
        self._advance(found.start())
        return found[0]

    def take(self, token: str) -> bool:
        if there := bool(self.peek()) and self._text.startswith(token, self._position):
            self._position += len(token)
        return there

    def expect(self, token: str) -> None:
        if not self.take(token):
            found = repr(self.peek()) if self.peek() else "the end of the file"
            raise BadContent(f"broken JSON: expected '{token}', found {found}", self.line)

    def entries(self, opening: str, closing: str) -> Iterator[int]:
        """Stop before each entry, for the caller to read it, and give its line."""
        self.expect(opening)
        more = self.peek() != closing
        while more:
            self.peek()
            yield self.line
            more = self.take(",")
        self.expect(closing)

    def value(self, depth: int = 1) -> Any:
        self.peek()
        value, end = self._decode()
        if end - self._position > limits.MAX_OBJECT_SIZE:
            raise BadContent(limits.OBJECT_TOO_LARGE, self.line)
        brackets = sum(self._text.count(bracket, self._position, end) for bracket in "[{")
        if brackets + depth > limits.MAX_DEPTH and _height(value) + depth > limits.MAX_DEPTH + 1:
            raise BadContent(limits.TOO_DEEP, self.line)
        self._advance(end)
        return value

    def _decode(self) -> tuple[Any, int]:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
                if end < len(self._text) or not self._read_on():  # a number may go on
                    return value, end
            except RecursionError:
                raise BadContent(limits.TOO_DEEP, self.line) from None
            except json.JSONDecodeError as error:
                # No token spans lines, so more text cannot mend an error before the last one.
                line = self.line + self._text.count("\n", self._position, error.pos)
                if self._text.find("\n", error.pos) >= 0 or not self._read_on():
                    raise BadContent(f"broken JSON: {error.msg}", line) from None
            except ValueError:
                raise BadContent("broken JSON: a number is too long", self.line) from None

    def _advance(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_on(self) -> bool:
        """At least double what lies ahead, so that a large value takes few tries."""
        ahead = self._text[self._position :]
        if len(ahead) > limits.MAX_OBJECT_SIZE:
            raise BadContent(limits.OBJECT_TOO_LARGE, self.line)
        more = "".join(next(self._pieces, "") for _ in range(len(ahead) // PIECE + 1))
        if more:
            self._text, self._position = ahead + more, 0
        return bool(more)


def _height(value: Any) -> int:
    height, level = 0, [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        height += 1
        level = [v for each in level for v in (each.values() if isinstance(each, dict) else each)]
    return height
