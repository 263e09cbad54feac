"""What a fix keeps on the user's own disk: its steps, how far it got, and the objects as they were.

A later run takes the steps from here and never from a record in the cluster, since whoever could
write that record could then make an admin's `opmedic fix` take steps of their choice.
"""

import contextlib
import fcntl
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec
import platformdirs

from functions.core.model.errors import OpmedicError
from functions.core.model.face import Json, json_of
from functions.core.model.objects import Object
from functions.fixing.course import Course

OBJECTS, PUT_BACK, _PROGRESS = "objects.json", "put-back.sh", "progress.json"


class Folder:
    def __init__(self, path: Path, course: Course, as_read: bytes | None = None) -> None:
        self.path, self.course, self._as_read = path, course, as_read
        self.objects: list[Json] = []

    @classmethod
    def make(cls, course: Course) -> "Folder":
        with _explained("cannot save the objects, so nothing was written"):
            _root().mkdir(mode=0o700, parents=True, exist_ok=True)
            name = course.names[0].rpartition("/")[2][:40]
            prefix = f"{course.begun.replace(':', '')}-{name}-"
            return cls(Path(tempfile.mkdtemp(prefix=prefix, dir=_root())), course)

    @classmethod
    def unfinished(cls, server: str) -> Iterator["Folder"]:
        """Those of this cluster, the oldest first."""
        for file in sorted(_root().glob(f"*/{_PROGRESS}")):
            with _explained(f"cannot read {file}; remove it to go on without it"):
                course = msgspec.json.decode(as_read := file.read_bytes(), type=Course)
                if course.is_over or course.server != server:
                    continue
                folder = cls(file.parent, course, as_read)
                folder.objects = json.loads((file.parent / OBJECTS).read_bytes())["items"]
            yield folder

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """So that no second run takes the same steps. The lock ends with the process."""
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise OpmedicError("another opmedic fix is already working on this") from None
            if self._has_moved_on():
                raise OpmedicError("another opmedic fix has worked on this meanwhile")
            yield
        finally:
            os.close(descriptor)

    def _has_moved_on(self) -> bool:
        file = self.path / _PROGRESS
        with _explained(f"cannot read {file}"):
            return self._as_read is not None and file.read_bytes() != self._as_read

    def keep(self, *objects: Object) -> None:
        """Each as it was first seen."""
        known = {each["metadata"]["uid"] for each in self.objects}
        self.objects += {e.uid: dict(json_of(e)) for e in objects if e.uid not in known}.values()
        listed = {"apiVersion": "v1", "kind": "List", "items": self.objects}
        self.write(OBJECTS, json.dumps(listed, indent=2).encode())

    def save_progress(self) -> None:
        self.write(_PROGRESS, msgspec.json.encode(self.course))

    def write(self, name: str, content: bytes) -> None:
        """Whole or not at all, and for the user alone."""
        with (
            _explained(f"cannot write {self.path / name}"),
            tempfile.NamedTemporaryFile(dir=self.path, delete=False) as file,
        ):
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(self.path / name)


def _root() -> Path:
    return platformdirs.user_state_path("opmedic") / "fixes"


@contextlib.contextmanager
def _explained(task: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, msgspec.DecodeError) as error:
        raise OpmedicError(f"{task}: {error}") from error
