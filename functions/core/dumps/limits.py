"""What the reader refuses, and how it says so."""

from functions.core.model.errors import OpmedicError

MIB = 2**20
GIB = 2**30

MAX_ARCHIVE_BYTES = 64 * GIB
MAX_ARCHIVE_DEPTH = 3
MAX_FILE_BYTES = 2 * GIB
MAX_OBJECT_SIZE = 16 * MIB  # etcd stores at most 1.5 MiB
MAX_ALIAS_EXPANSION = 16 * MIB
MAX_DEPTH = 200
# Files, documents and list items. However well a real one is packed, its name or uid takes more.
FREE_PARTS = 20_000
BYTES_PER_PART = 8

ARCHIVE_TOO_LARGE = f"unpacks to more than the limit of {MAX_ARCHIVE_BYTES // GIB} GiB"
ARCHIVES_TOO_DEEP = f"archives are nested deeper than the limit of {MAX_ARCHIVE_DEPTH}"
FILE_TOO_LARGE = f"larger than the limit of {MAX_FILE_BYTES // GIB} GiB for one file"
OBJECT_TOO_LARGE = f"one object is larger than the limit of {MAX_OBJECT_SIZE // MIB} MiB"
TOO_MANY_ALIASES = f"YAML aliases expand past the limit of {MAX_ALIAS_EXPANSION // MIB} MiB"
TOO_MANY_PARTS = f"has more than the limit of {FREE_PARTS} empty or repeated files and documents"
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"


class BadInput(OpmedicError):
    """An input that cannot be used. The message names the file, and the line if there is one."""

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message)
        self.advice = advice  # our own lines, where the message may quote the input


class BadContent(Exception):
    """The same, from code that does not know the file's name."""

    def __init__(self, problem: str, line: int | None = None, advice: str = "") -> None:
        super().__init__(problem)
        self.line = line
        self.advice = advice

    def in_file(self, name: str) -> BadInput:
        place = f"{name}, line {self.line}" if self.line else name
        return BadInput(f"{place}: {self}", self.advice)
