"""What the tools write about a dump, in small files beside its objects."""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from functions.core.dumps.clock import in_utc
from functions.core.dumps.insights import OPERATORS_FILE, operators_in
from functions.core.dumps.limits import MIB, BadContent
from functions.core.dumps.origin import Origin
from functions.core.dumps.sources import Source
from functions.core.model.face import timestamp
from functions.core.model.fields import Fields, parse_json
from functions.core.model.masking import masked
from functions.core.model.objects import AnyKind
from functions.core.model.operators import OperatorState

MANIFEST = "opmedic-dump.json"
_FORMAT = 1
_BUNDLE_ERRORS = "cluster-resources/custom-resources/custom-resources-errors.json"
_NOTE = re.compile(
    rf"(.*/)(version|timestamp|config/id|{MANIFEST}|{_BUNDLE_ERRORS}|{OPERATORS_FILE})", re.DOTALL
)
_GO_TIME = re.compile(r"([\d-]+ [\d:]+)(?:\.\d+)? ([+-]\d{4})")


class Omission(NamedTuple):
    """A list that `opmedic collect` asked for in vain."""

    kind: AnyKind
    namespace: str
    cause: str  # forbidden, not-installed or error
    reason: str


def manifest(started: datetime, cluster: str, version: str, omissions: Iterable[Omission]) -> str:
    omitted = [
        {"resource": kind.resource, "namespace": namespace, "cause": cause, "reason": reason}
        for kind, namespace, cause, reason in omissions
    ]
    about = {"format": _FORMAT, "time": timestamp(started), "cluster": cluster, "version": version}
    return json.dumps(about | {"omitted": omitted}, indent=2) + "\n"


@dataclass
class Notes:
    kinds: Collection[AnyKind]
    times: list[datetime] = field(default_factory=list)  # when a tool started
    roots: set[str] = field(default_factory=set)  # the folders in which oc has noted that
    cluster: str = ""
    omissions: list[Omission] = field(default_factory=list)
    failed_lists: dict[str, str] = field(default_factory=dict)  # the error, by resource
    must_gathers: set[str] = field(default_factory=set)  # the roots of OpenShift's own
    bundle_errors: dict[str, str] = field(default_factory=dict)  # by root
    operators: list[OperatorState] = field(default_factory=list)  # as Insights sums them up
    origin: Origin = field(default_factory=Origin)

    def take(self, source: Source) -> bool:
        """Whether the file is such a note."""
        if not (found := _NOTE.fullmatch(source.path)):
            return False
        root, name = found.groups()
        with source.open() as stream:
            text = stream.read(16 * MIB if name == OPERATORS_FILE else MIB).decode(errors="replace")
        if name == MANIFEST:
            self._take_manifest(parse_json(text), source.name)
        elif name == "config/id":
            self.origin.take_id(text.strip(), source.name)
        elif name == OPERATORS_FILE:
            self.operators += operators_in(text)
        elif name == _BUNDLE_ERRORS:
            self.bundle_errors[root] = text
        elif name == "version" and text.startswith("openshift/must-gather"):
            self.must_gathers.add(root)
        elif name == "timestamp" and (started := _GO_TIME.match(text)):
            self.times += filter(None, [in_utc("".join(started.groups()))])
            self.roots.add(root)
        return True

    def _take_manifest(self, about: Fields, file: str) -> None:
        if about.at("format") != _FORMAT:
            raise BadContent("it is damaged, or a newer opmedic wrote it")
        self.times += filter(None, [in_utc(about.at("time"))])
        self.cluster = about.text("cluster")
        self.origin.take_collection(self.cluster, in_utc(about.at("time")), file)
        failed = (each for each in about.each("omitted") if each.text("cause") == "error")
        self.failed_lists |= {each.text("resource"): masked(each.text("reason")) for each in failed}
        self.omissions += [
            Omission(kind, each.text("namespace"), each.text("cause"), each.text("reason"))
            for each in about.each("omitted")
            for kind in self.kinds
            if kind.resource == each.text("resource")
        ]
