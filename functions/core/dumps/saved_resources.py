"""Operators' own resources in a dump.

Only a CRD says what such a kind is, and it may come in a later file. So objects of unknown kinds
are kept by their group and kind, and the tools' files for them wait unparsed, by their resource.
"""

import contextlib
import io
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from functions.core.dumps import content
from functions.core.dumps.layout import EVERY_NAMESPACE, DumpPlace
from functions.core.dumps.limits import MIB, BadContent
from functions.core.dumps.normalize import normalize
from functions.core.dumps.shelf import Shelf, Shelved
from functions.core.dumps.sources import Source
from functions.core.dumps.text import pieces
from functions.core.model.evidence import SAMPLE_SIZE, Sample
from functions.core.model.face import Json, json_of
from functions.core.model.fields import Fields
from functions.core.model.objects import AnyKind, Kind, Other
from functions.core.resources.custom import CustomKind, CustomResource

_MOST_BYTES = 4 * MIB  # of the files of one kind
_MOST_KINDS = 2000


class SavedResources:
    def __init__(self) -> None:
        self._shelf = Shelf()
        self._files: dict[str, list[tuple[DumpPlace, Shelved]]] = defaultdict(list)
        self._bytes: Counter[str] = Counter()
        self._objects: dict[tuple[str, str], dict[str, Json]] = defaultdict(dict)
        self._samples: dict[AnyKind, Sample[Any] | None] = {}

    def take_file(self, source: Source, place: DumpPlace) -> None:
        files, size = self._files[place.resource], self._bytes[place.resource] + source.size
        if len(files) < SAMPLE_SIZE and size <= _MOST_BYTES:
            self._bytes[place.resource] = size
            if shelved := self._shelf.keep(source, lambda stream: stream.read(_MOST_BYTES)):
                files.append((place, shelved))

    def take_object(self, found: content.Found) -> None:
        group = found.api_version.rpartition("/")[0]
        if "." not in group or not found.raw or not Fields(found.raw).text("metadata", "name"):
            return
        if (group, found.kind) not in self._objects and len(self._objects) >= _MOST_KINDS:
            return
        if len(held := self._objects[group, found.kind]) < SAMPLE_SIZE:
            kind = CustomKind(found.api_version, found.kind, "", CustomResource)
            with contextlib.suppress(BadContent):  # nobody may ever ask for it
                obj = kind.parse(normalize(found.raw, kind, found.line))
                held[obj.list_key] = dict(json_of(obj))

    def sample(self, kind: Kind[Other]) -> Sample[Other] | None:
        """None if the dump shows nothing of that kind."""
        if kind not in self._samples:
            is_whole = False
            for place, read in self._files.pop(kind.resource, ()):
                is_everywhere = place.namespace == EVERY_NAMESPACE or not kind.namespaced
                with contextlib.suppress(BadContent):
                    for found in _found_in(read(), kind):
                        is_whole |= is_everywhere and not found.raw and found.kind == kind.name
                        self.take_object(found)
            held = self._objects.get((kind.group, kind.name), {})
            objects = [kind.face(kind, held[key]) for key in sorted(held)]
            sample = Sample(objects, is_whole and len(objects) < SAMPLE_SIZE)
            self._samples[kind] = sample if objects or is_whole else None
        return self._samples[kind]


def _found_in(data: bytes, kind: AnyKind) -> Iterator[content.Found]:
    text = pieces(io.BufferedReader(io.BytesIO(data)))
    return content.objects_in(next(text, ""), text, kind, lambda: None)
