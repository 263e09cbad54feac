"""The files behind one `-f`: itself, a folder's, or an archive's, which is never unpacked."""

import bz2
import contextlib
import functools
import gzip
import io
import lzma
import os
import stat
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from functions.core.dumps import limits
from functions.core.dumps.limits import BadContent, BadInput

STANDARD_INPUT = "-"

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    gzip.BadGzipFile,
)


class _Allowance:
    """What one `-f` may still unpack to, with the archives inside it, and in how many parts."""

    def __init__(self) -> None:
        self._bytes = limits.MAX_ARCHIVE_BYTES
        self._parts: float = limits.FREE_PARTS

    def earn(self, size: int) -> None:
        """For bytes of the input as it was given. Once refused, it stays refused."""
        if self._parts >= 0:
            self._parts += size / limits.BYTES_PER_PART

    def spend_part(self) -> None:
        self._parts -= 1
        if self._parts < 0:
            raise BadContent(limits.TOO_MANY_PARTS)

    def spend(self, size: int) -> None:
        self.spend_part()
        self._bytes -= size
        if self._bytes < 0:
            raise BadContent(limits.ARCHIVE_TOO_LARGE)


@dataclass(frozen=True)
class Source:
    """One file. It can be opened only until the next one is asked for."""

    name: str
    path: str  # whole, since a must-gather's folders say what the file holds
    size: int
    open: Callable[[], io.BufferedReader]
    named: bool = False  # by the user, rather than found in a folder or an archive
    depth: int = 0  # how many archives it is in
    allowance: _Allowance = field(default_factory=_Allowance)

    def member(self, name: str, size: int, opener: Callable[[], io.BufferedReader]) -> "Source":
        place = f"{self.name}:{name}", f"{self.path}/{name.removeprefix('./')}"
        return Source(*place, size, opener, False, self.depth + 1, self.allowance)


def sources(argument: str) -> Iterator[Source]:
    path = Path(argument)
    if argument == STANDARD_INPUT:
        stdin = _peekable(sys.stdin.buffer)
        yield from unpacked(Source("standard input", "", 0, lambda: stdin, named=True))
    elif path.is_dir():
        yield from _folder(path)
    else:
        yield from unpacked(replace(_file(path), name=argument, named=True))


def unpacked(source: Source) -> Iterator[Source]:
    """An archive's files, or else the file itself, decompressed."""
    with source.open() as file:
        stream = _peekable(file, source.allowance.earn if source.named else None)
        for magic, decompress in _DECOMPRESSORS.items():
            if stream.peek().startswith(magic):
                stream, source = _peekable(decompress(stream)), replace(source, size=0)
                break
        is_zip = stream.peek().startswith(b"PK\x03\x04")
        if not is_zip and stream.peek()[257:263] not in (b"ustar\0", b"ustar "):
            path = source.path
            for suffix in (".gz", ".bz2", ".xz"):
                path = path.removesuffix(suffix)
            yield replace(source, path=path, open=lambda: stream)
        elif source.depth >= limits.MAX_ARCHIVE_DEPTH:
            raise BadContent(limits.ARCHIVES_TOO_DEEP)
        elif not is_zip:
            yield from _tar(source, stream)
        elif source.size and not source.depth:  # a plain file on disk
            source.allowance.earn(source.size)
            yield from _zip(source, file)
        else:
            with _seekable_copy(stream) as copy:
                yield from _zip(source, copy)


@contextlib.contextmanager
def naming_failures(name: str) -> Iterator[None]:
    try:
        yield
    except BadContent as error:
        raise error.in_file(name) from None
    except _DAMAGE as error:
        raise BadInput(f"{name}: the archive is damaged or cut short ({error})") from None
    except OSError as error:
        raise BadInput(f"{error.filename or name}: {error.strerror or error}") from None


def _file(path: Path) -> Source:
    opener: Any = functools.partial(path.open, "rb")
    size = path.stat().st_size if path.is_file() else 0
    return Source(str(path), path.absolute().as_posix(), size, opener)


def _folder(root: Path) -> Iterator[Source]:
    def refuse(error: OSError) -> None:
        raise error

    allowance = _Allowance()
    for folder, subfolders, names in os.walk(root, onerror=refuse):
        subfolders.sort()
        for path in (Path(folder, name) for name in sorted(names)):
            if path.is_file():  # a pipe would never end
                source = replace(_file(path), allowance=allowance)
                allowance.earn(source.size + len(path.name))
                yield source


def _tar(source: Source, stream: io.BufferedReader) -> Iterator[Source]:
    with tarfile.open(fileobj=stream, mode="r|", tarinfo=_StrictHeader) as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # it would keep every header
            source.allowance.spend(member.size)
            if member.isfile():
                opener = functools.partial(_open_in_tar, archive, member)
                yield source.member(member.name, member.size, opener)


def _open_in_tar(archive: tarfile.TarFile, member: tarfile.TarInfo) -> io.BufferedReader:
    return _peekable(archive.extractfile(member))


def _zip(source: Source, file: Any) -> Iterator[Source]:
    with _as_zip_damage():
        archive = zipfile.ZipFile(file)
    with archive:
        members = archive.infolist()
        for member in members:
            source.allowance.spend(member.file_size)
        if any(each.flag_bits & 1 for each in members):
            raise BadContent("this zip archive has a password: unzip it, and pass the folder")
        for member in members:
            name = member.filename.replace("\\", "/")  # as PowerShell 5 writes them
            if not (name.endswith("/") or stat.S_ISLNK(member.external_attr >> 16)):
                opener = functools.partial(_open_in_zip, archive, member)
                yield source.member(name, member.file_size, opener)


def _open_in_zip(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> io.BufferedReader:
    with _as_zip_damage():
        return _peekable(archive.open(member))


@contextlib.contextmanager
def _as_zip_damage() -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:  # such as Deflate64, which Windows uses for large files
        raise BadContent(f"{error}: unzip it, and pass the folder") from None
    except (ValueError, OverflowError) as error:
        raise zipfile.BadZipFile(error) from None


@contextlib.contextmanager
def _seekable_copy(stream: io.BufferedReader) -> Iterator[Any]:
    """A zip archive has its index at the end."""
    with tempfile.TemporaryFile() as copy:
        while block := stream.read(limits.MIB):
            copy.write(block)
            if copy.tell() > limits.MAX_FILE_BYTES:
                raise BadContent(limits.FILE_TOO_LARGE)
        yield copy


def _peekable(file: Any, on_read: Callable[[int], None] | None = None) -> io.BufferedReader:
    return io.BufferedReader(_FullReads(file, on_read))


class _StrictHeader(tarfile.TarInfo):
    """tarfile takes a damaged header for the archive's end, and reads a name of any length."""

    _EXTENSIONS = (tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK, b"x", b"X", b"g")

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Any:
        try:
            header = super().frombuf(buf, encoding, errors)
        except tarfile.HeaderError as error:
            if buf == bytes(tarfile.BLOCKSIZE):  # the true end
                raise
            raise tarfile.ReadError(str(error)) from None
        if header.size < 0 or (header.type in cls._EXTENSIONS and header.size > limits.MIB):
            raise tarfile.ReadError("a header of impossible size")
        return header


class _FullReads(io.RawIOBase):
    """Makes `peek` see a whole block even from a slow pipe, and leaves the file open."""

    def __init__(self, file: Any, on_read: Callable[[int], None] | None) -> None:
        self._file = file
        self._on_read = on_read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = int(self._file.readinto(buffer))
        if self._on_read:
            self._on_read(size)
        return size
