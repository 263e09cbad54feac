"""Reads files, folders and archives into one view."""

import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from functions.core.dumps import content, layout, limits
from functions.core.dumps.clock import newest_time
from functions.core.dumps.completeness import Contents, complete_scopes, scope
from functions.core.dumps.copy_paste_damage import likely_cause
from functions.core.dumps.dump import Dump
from functions.core.dumps.layout import EVERY_NAMESPACE, DumpPlace, Tool
from functions.core.dumps.limits import BadContent, BadInput
from functions.core.dumps.normalize import EVENTS_GROUP, normalize
from functions.core.dumps.notes import Notes
from functions.core.dumps.redaction import Redaction
from functions.core.dumps.saved_logs import SavedLogs
from functions.core.dumps.saved_resources import SavedResources
from functions.core.dumps.sources import Source, naming_failures, sources, unpacked
from functions.core.dumps.text import pieces, without_schemas
from functions.core.model.fields import Fields
from functions.core.model.objects import AnyKind, AnyRef, Object, Scope
from functions.core.resources.cluster import CRD, NODE
from functions.core.resources.packages import PackageManifest
from functions.core.resources.subscriptions import SUBSCRIPTION

WHAT_TO_RUN = """Save the cluster with
  opmedic collect dump.tar.gz
and pass that with -f, or pass a must-gather, or what `kubectl get -o yaml` prints."""


def read_dump(
    arguments: Iterable[str],
    kinds: Collection[AnyKind],
    namespace: str = "",
    progress: Callable[[str], None] = lambda _: None,
) -> Dump:
    """Each argument is a file, a folder, an archive, or `-` for standard input."""
    reading = _Reading(list(kinds), progress)
    for argument in dict.fromkeys(arguments):
        with naming_failures(argument):
            for source in sources(argument):
                reading.add(source)
    return reading.dump(namespace)


@dataclass
class _File:
    contents: Contents
    named: bool = False
    has_objects: bool = False
    starts_as_manifest: bool = False  # of a kind that rules read
    problem: str = ""
    redaction: Redaction = field(default_factory=Redaction)

    @property
    def is_from_insights(self) -> bool:
        return bool(self.contents.place and self.contents.place.tool == Tool.INSIGHTS)

    def is_incidental(self, roots: Collection[str]) -> bool:
        """In a tool's tree, but not where it keeps objects: a node's files, a script's output."""
        folder = self.contents.path.rpartition("/")[0] + "/"
        if self.named or self.contents.place or folder in roots:  # there, it is the user's own
            return False
        return folder.startswith(tuple(roots))

    def may_hold(self, kinds: Collection[AnyKind]) -> list[Scope]:
        if (place := self.contents.place) and place.kind:
            return [scope(place.kind, place.namespace or EVERY_NAMESPACE)]
        return [(kind, EVERY_NAMESPACE) for kind in kinds]


class _Reading:
    def __init__(self, kinds: Collection[AnyKind], progress: Callable[[str], None]) -> None:
        self._kinds = kinds
        # By group too: Knative and Open Cluster Management have Subscriptions of their own.
        self._by_name = {(kind.group, kind.name.lower()): kind for kind in kinds}
        self._progress = progress
        self._objects: dict[tuple[AnyRef, str], Object] = {}
        self._notes = Notes(kinds)
        self._logs, self._resources = SavedLogs(), SavedResources()
        self._newest: datetime | None = None
        self._roots: set[str] = set()
        self._files: list[_File] = []  # those with objects or a problem
        self._count = 0  # of the files that are not logs
        self._log_files = 0

    def add(self, source: Source) -> None:
        if self._logs.take(source):
            self._progress(source.name)
            self._log_files += 1
        elif not source.named and layout.is_packed(source.path):
            self._add_packed(source)
        else:
            self._add_file(source)

    def dump(self, namespace: str) -> Dump:
        """Only now are the trees known: an archive's files come in any order."""
        roots = self._roots | self._notes.roots
        files = [file for file in self._files if not file.is_incidental(roots)]
        broken = [
            file
            for file in self._files
            if file.problem and (file.starts_as_manifest or not file.is_incidental(roots))
        ]
        read = sum(file.has_objects and not file.problem for file in self._files)
        if not read:
            problem = broken[0].problem if broken else "the input holds no Kubernetes object"
            raise BadInput(problem, WHAT_TO_RUN)
        self._notes.origin.require_one_cluster()
        return Dump(
            self._objects.values(),
            complete_scopes([file.contents for file in files], self._notes),
            sought=self._kinds,
            files_read=read + self._log_files,
            files_skipped=self._count - read - len(broken),
            unreadable=tuple(file.problem for file in broken),
            damaged={each for file in broken for each in file.may_hold(self._kinds)},
            saved_logs=self._logs,
            saved_resources=self._resources,
            failed_lists=self._notes.failed_lists,
            omissions=self._notes.omissions,
            redaction=Redaction.of_all(file.redaction for file in files),
            namespace=namespace,
            taken_at=max(filter(None, [self._newest, *self._notes.times]), default=None),
            cluster=self._notes.cluster,
            summed_up=self._notes.operators,
            is_a_sample=all(file.is_from_insights for file in files),
        )

    def _add_packed(self, source: Source) -> None:
        try:
            with naming_failures(source.name):
                for inner in () if layout.is_clutter(source.path) else unpacked(source):
                    if inner.depth > source.depth:
                        self.add(inner)
                    elif layout.is_packed(inner.path):
                        raise BadContent("not the archive that its name says")
                    else:
                        self._add_file(inner)
        except BadInput as error:
            self._count += 1
            self._files.append(_File(Contents(source.path, None), problem=str(error)))

    def _add_file(self, source: Source) -> None:
        self._progress(source.name)
        self._count += 1
        if not source.named and layout.is_clutter(source.path):
            return
        if place := layout.place_of(source.path, self._kinds):
            self._roots.add(place.root)
        file = _File(Contents(source.path, place), source.named)
        try:
            if source.named or self._is_worth_opening(source, place):
                self._read(source, file)
        except BadContent as error:
            # One cut file must not waste a must-gather that cannot be taken again.
            if source.named:
                raise error.in_file(source.name) from None
            file.problem = str(error.in_file(source.name))
        except PermissionError as error:
            file.problem = f"{source.name}: {error.strerror}"
        if file.has_objects or file.problem:
            self._files.append(file)

    def _is_worth_opening(self, source: Source, place: DumpPlace | None) -> bool:
        if place:
            if place.resource and not place.kind:
                self._resources.take_file(source, place)
            return place.kind is not None
        return not self._notes.take(source) and layout.may_hold_objects(source.path)

    def _read(self, source: Source, file: _File) -> None:
        place = file.contents.place
        items: list[Object] = []
        loose: list[Object] = []
        for found in self._found_in(source, file):
            file.has_objects = file.has_objects or found.kind != content.PLAIN_LIST
            kind = self._kind_of(found)
            if found.raw is None:
                file.contents.add_list(kind, items, found.is_from_kubectl)
                if kind == NODE:
                    self._notes.origin.take_all_nodes(items, source.name)
                items = []
            elif not kind:
                self._resources.take_object(found)
            elif _is_usable(Fields(found.raw), kind, place, found.line):
                obj = kind.parse(normalize(found.raw, kind, found.line))
                self._keep(obj, newest_time(found.raw))
                self._notes.origin.take_object(obj, Fields(found.raw), source.name)
                (items if found.is_item else loose).append(obj)
                file.contents.objects.add(scope(kind, obj.ref.namespace))
                file.redaction = file.redaction.with_signs_in(obj.ref, Fields(found.raw))
        file.contents.add_loose([*items, *loose])

    def _keep(self, obj: Object, time: datetime | None) -> None:
        key = obj.ref, obj.catalog_name if isinstance(obj, PackageManifest) else ""
        known = self._objects.setdefault(key, obj)
        if _age_order(obj) > _age_order(known):
            self._objects[key] = obj
        self._newest = max(filter(None, [self._newest, time]), default=None)

    def _kind_of(self, found: content.Found) -> AnyKind | None:
        letters = filter(str.isalnum, unicodedata.normalize("NFKC", found.kind).lower())
        group = found.api_version.rpartition("/")[0]
        kind = self._by_name.get(("" if group == EVENTS_GROUP else group, "".join(letters)))
        if kind and kind.name != found.kind:  # skipped as another kind, it would look deleted
            raise BadContent(f"the kind {found.kind[:80]!r} should be {kind.name}", found.line)
        return kind

    def _found_in(self, source: Source, file: _File) -> Iterator[content.Found]:
        place, path = file.contents.place, source.path.lower()
        with source.open() as stream:
            text = pieces(stream)
            if place and place.kind == CRD and place.name and not self._needs_schema(place.name):
                text = without_schemas(text)
            head = next(text, "")
            is_manifest = content.looks_like_objects(head)
            if source.named and content.looks_like_a_printout(head):
                problem = "the text of `kubectl describe` or of a table, which leaves out too much"
                raise BadContent(problem, advice=WHAT_TO_RUN)
            if not (is_manifest or source.named or place or path.endswith(layout.YAML_SUFFIXES)):
                return
            if path.endswith((*layout.YAML_SUFFIXES, ".json")):
                file.starts_as_manifest = content.starts_as_manifest(head, self._kinds)
            if place and not head:
                raise BadContent("it is empty, so it was cut short")
            if not is_manifest and "\0" in head:
                raise BadContent("neither YAML, JSON nor an archive", advice=WHAT_TO_RUN)
            if source.size > limits.MAX_FILE_BYTES:
                raise BadContent(limits.FILE_TOO_LARGE)
            implied = place.kind if place and place.tool != Tool.INSPECT else None
            try:
                yield from content.objects_in(head, text, implied, source.allowance.spend_part)
            except BadContent as error:
                problem = f"{error}{likely_cause(head, error.line)}"
                raise BadContent(problem, error.line, "" if is_manifest else WHAT_TO_RUN) from None

    def _needs_schema(self, crd_name: str) -> bool:
        return any(crd_name == kind.resource for kind in self._kinds)


def _is_usable(saved: Fields, kind: AnyKind, place: DumpPlace | None, line: int) -> bool:
    # Insights drops the status of a Subscription, which would then look as if OLM were down.
    if kind == SUBSCRIPTION and place and place.tool == Tool.INSIGHTS and not saved.at("status"):
        return False
    if saved.at("metadata", "name"):
        return True
    if saved.at("metadata", "uid"):  # from a cluster, where it would look deleted
        raise BadContent(f"this {kind.name} has lost its name", line)
    return False


def _age_order(obj: Object) -> tuple[float, int, str]:
    # A resourceVersion is a decimal number, so the longer one is the later.
    return obj.age_order, len(obj.resource_version), obj.resource_version
