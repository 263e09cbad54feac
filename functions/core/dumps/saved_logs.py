"""Containers' logs, where `opmedic collect` and the other tools save them."""

import codecs
import io
import re
from collections import defaultdict

from functions.core.dumps.limits import MIB
from functions.core.dumps.shelf import Shelf, Shelved
from functions.core.dumps.sources import Source
from functions.core.model.evidence import TAIL_BYTES, ContainerRun, Tail, last_lines

_NAMESPACE, _POD, _CONTAINER = "(?P<namespace>[^/.]+)", "(?P<pod>[^/]+)", "(?P<container>[^/._]+?)"
_RUN = "(?:current|(?P<previous>previous))"
_PLACES = [
    re.compile(rf"/{pattern}\.log$")
    for pattern in (
        rf"namespaces/{_NAMESPACE}/pods/{_POD}/{_CONTAINER}/[^/]+/logs/{_RUN}(?:\.insecure)?",
        rf"cluster-resources/pods/logs/{_NAMESPACE}/{_POD}/{_CONTAINER}(?P<previous>-previous)?",
        rf"config/pod/{_NAMESPACE}/logs/{_POD}/{_CONTAINER}_{_RUN}",
        rf"logs/{_NAMESPACE}/{_POD}/{_CONTAINER}(?P<previous>\.previous)?",
    )
]
_WINDOW = 2 * TAIL_BYTES + 4  # more than a tail, even in UTF-16, so that its cut line is dropped


def log_path(run: ContainerRun) -> str:
    """Where `opmedic collect` puts it."""
    return f"logs/{run.namespace}/{run.pod}/{run.container}{'.previous' * run.is_previous}.log"


class SavedLogs:
    def __init__(self) -> None:
        self._shelf = Shelf()
        self._files: dict[ContainerRun, list[Shelved]] = defaultdict(list)
        self._tails: dict[ContainerRun, Tail | None] = {}

    def __bool__(self) -> bool:
        return bool(self._files)

    def take(self, source: Source) -> bool:
        """Whether the file is such a log."""
        places = (each.search(source.path) for each in _PLACES if source.path.endswith(".log"))
        if not (found := next(filter(None, places), None)):
            return False
        run = ContainerRun(
            found["namespace"], found["pod"], found["container"], bool(found["previous"])
        )
        self._files[run] += filter(None, [self._shelf.keep(source, _end_of)])
        return True

    def tail(self, run: ContainerRun) -> Tail | None:
        return next(filter(None, map(self._tail, run.saved_as)), None)

    def _tail(self, run: ContainerRun) -> Tail | None:
        if run not in self._tails:
            saved = [read() for read in self._files.get(run, ())]
            data = max(saved, key=len, default=b"")
            # oc leaves an empty file for a previous run that it could not read.
            self._tails[run] = Tail.of(data) if data or (saved and not run.is_previous) else None
        return self._tails[run]


def _end_of(stream: io.BufferedReader) -> bytes:
    is_wide = stream.peek().startswith(codecs.BOM_UTF16_LE)  # as PowerShell 5 saves it
    if stream.seekable():
        stream.seek(max(0, stream.seek(0, io.SEEK_END) - _WINDOW))
    data = b""
    while block := stream.read(MIB):
        data = (data + block)[-_WINDOW:]
    return last_lines(data.decode("utf-16-le", "replace").encode() if is_wide else data)
