"""Writes the archive of `opmedic collect`. The file appears whole, or not at all."""

import contextlib
import io
import json
import shutil
import tarfile
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from functions.core.dumps.layout import list_path
from functions.core.dumps.notes import MANIFEST
from functions.core.dumps.quotable import Quotable
from functions.core.dumps.saved_logs import log_path
from functions.core.dumps.shareable import shareable
from functions.core.model.errors import OpmedicError
from functions.core.model.evidence import ContainerRun, Tail
from functions.core.model.objects import AnyKind, AnyRef, Object

_ROOT = "opmedic-dump"
_ONLY_ITS_OWNER = 0o600


class Writer:
    """Give it the kinds in the order that `Quotable` needs."""

    def __init__(self, archive: tarfile.TarFile) -> None:
        self._archive = archive
        self._quotable = Quotable()

    def add_list(self, kind: AnyKind, namespace: str, objects: Iterable[Object]) -> int:
        """Returns their number. If `objects` fails, nothing is added: a part proves nothing."""
        count = 0
        with tempfile.TemporaryFile() as file:  # a tar header needs the size
            identity = json.dumps({"apiVersion": kind.api_version, "kind": f"{kind.name}List"})
            file.write(f'{identity[:-1]}, "items": ['.encode())
            for count, obj in enumerate(objects, 1):
                file.write(b"\n" if count == 1 else b",\n")
                file.write(self._text_of(obj).encode())
            file.write(b"\n]}\n")
            self._add(list_path(kind, namespace), file)
        return count

    def add_object(self, obj: Object) -> None:
        """Unlike a list, it does not claim that there are no others."""
        path = list_path(obj.kind, obj.namespace).removesuffix(".json")
        self._add(f"{path}/{obj.name}.json", io.BytesIO(self._text_of(obj).encode()))

    def add_log(self, run: ContainerRun, tail: Tail) -> None:
        self._add(log_path(run), io.BytesIO(tail.text.encode()))

    def note_operators(self, workloads: Iterable[AnyRef]) -> None:
        """Before they are added: those that only their rights show to be an operator's."""
        self._quotable.add(workloads)

    def may_quote(self, obj: Object) -> bool:
        """Whether this workload, which has been added, serves an operator or OLM."""
        return self._quotable.has_included(obj)

    def add_manifest(self, text: str) -> None:
        self._add(MANIFEST, io.BytesIO(text.encode()))

    def _add(self, path: str, file: IO[bytes]) -> None:
        member = tarfile.TarInfo(f"{_ROOT}/{path}")
        member.size, member.mtime = file.seek(0, io.SEEK_END), int(time.time())
        member.mode = _ONLY_ITS_OWNER
        file.seek(0)
        self._archive.addfile(member, file)

    def _text_of(self, obj: Object) -> str:
        # With its kind, so that the reader can take it without waiting for the list's end.
        identity = {"apiVersion": obj.kind.api_version, "kind": obj.kind.name}
        return json.dumps(identity | shareable(obj, self._quotable.includes(obj)))


@contextlib.contextmanager
def writing(path: Path) -> Iterator[Writer]:
    try:
        # It has no name while it grows, so even a killed process leaves nothing behind.
        with tempfile.TemporaryFile(dir=path.parent) as growing:
            with tarfile.open(fileobj=growing, mode="w:gz") as archive:
                yield Writer(archive)
            growing.seek(0)
            with tempfile.TemporaryDirectory(dir=path.parent, prefix=".opmedic-") as folder:
                with (whole := Path(folder, path.name)).open("wb") as file:
                    shutil.copyfileobj(growing, file)
                whole.chmod(_ONLY_ITS_OWNER)  # until now its folder has hidden it
                whole.replace(path)
    except OSError as error:
        raise OpmedicError(f"cannot write {path}: {error.strerror or error}") from None
