"""Reads a list's answer item by item. One page of CSVs or plans can be hundreds of megabytes."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, AnyStr

from functions.core.model.errors import Unavailable

_BLOCK_BYTES = 2**18
_MAX_HELD = 64 * 2**20  # of an answer at once; a few bytes of gzip can inflate to far more
_ITEMS = re.compile(r'"items"\s*:\s*\[')
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder()


def read_list(chunks: Iterator[bytes], keep: Callable[[Any], object]) -> Any:
    """The list, with what `keep` makes of each item in its place. ValueError if it is no JSON."""
    blocks = codecs.iterdecode(_blocks(chunks), "utf-8")
    text = next(blocks, "")
    if not (start := _ITEMS.search(text)):
        return json.loads(text + "".join(_limited(blocks)))
    head, position = text[: start.end()], start.end()
    items: list[object] = []
    wanted = 0  # how much text to have in hand, so that few items are parsed twice
    while True:
        if (lacking := wanted - len(text) + position) > 0 and (more := _at_least(lacking, blocks)):
            text, position = "".join(_limited([text[position:], *more])), 0
        position = _BETWEEN_ITEMS.match(text, position).end()  # type: ignore[union-attr]
        if text.startswith("]", position):
            return json.loads(head + text[position:] + "".join(_limited(blocks))) | {"items": items}
        try:
            item, end = _DECODER.raw_decode(text, position)
        except ValueError:
            if not (more := _at_least(len(text) - position, blocks)):
                raise
            text, position = "".join(_limited([text[position:], *more])), 0
        else:
            items.append(keep(item))
            wanted, position = (end - position) * 5 // 4, end


def _at_least(size: int, blocks: Iterator[str]) -> list[str]:
    """Or all that is left."""
    taken = []
    for block in blocks:
        taken.append(block)
        if (size := size - len(block)) <= 0:
            break
    return taken


def whole(chunks: Iterator[bytes]) -> bytes:
    return b"".join(_limited(chunks))


def _limited(parts: Iterable[AnyStr]) -> Iterator[AnyStr]:
    size = 0
    for part in parts:
        size += len(part)
        if size > _MAX_HELD:
            raise Unavailable(f"the API server sent an object of over {_MAX_HELD // 2**20} MiB")
        yield part


def _blocks(chunks: Iterator[bytes]) -> Iterator[bytes]:
    block = bytearray()
    for chunk in chunks:
        block += chunk
        if len(block) >= _BLOCK_BYTES:
            yield bytes(block)
            block = bytearray()
    yield bytes(block)
