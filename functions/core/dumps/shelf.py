"""Files that few rules will ask for. A must-gather has thousands, so none is parsed before that."""

import contextlib
import io
import zlib
from collections.abc import Callable

from functions.core.dumps.limits import MIB
from functions.core.dumps.sources import Source

Shelved = Callable[[], bytes]
_MOST_HELD = 128 * MIB  # compressed


class Shelf:
    """A file on disk is opened when asked for. An archive can be read only once, so that is now."""

    def __init__(self) -> None:
        self._room = _MOST_HELD

    def keep(self, source: Source, read: Callable[[io.BufferedReader], bytes]) -> Shelved | None:
        """None if there is no room left. A file that cannot be opened reads as empty."""

        def data() -> bytes:
            with contextlib.suppress(FileNotFoundError, PermissionError), source.open() as stream:
                return read(stream)
            return b""

        if source.size and not source.depth:
            return data
        if self._room <= 0:
            return None
        packed = zlib.compress(data(), level=1)
        self._room -= len(packed)
        return lambda: zlib.decompress(packed)
