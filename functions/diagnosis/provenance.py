"""Which cluster an output is about, as of when, and which opmedic made it."""

import importlib.metadata
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import PurePath

from functions.core.kube.connection import Connection
from functions.core.model.face import timestamp
from functions.core.model.settings import Settings
from functions.diagnosis.wording import some_of


@dataclass(frozen=True)
class Provenance:
    cluster: str
    time: datetime = field(default_factory=lambda: datetime.now(UTC))
    server: str = ""  # empty for files
    version: str = field(default_factory=lambda: importlib.metadata.version("opmedic"))
    in_short: str = ""  # without folders, and without a long list of files

    @classmethod
    def of_cluster(cls, connection: Connection, settings: Settings) -> "Provenance":
        name = settings.cluster_name or connection.context_name or connection.server
        return cls(name, server=connection.server)

    @classmethod
    def of_files(cls, paths: Sequence[str], time: datetime, cluster: str) -> "Provenance":
        names = ["standard input" if path == "-" else path for path in dict.fromkeys(paths)]
        if cluster:
            return cls(cluster, time)
        first = PurePath(names[0]).name or names[0]
        more = f" and {len(names) - 1:,} more" if names[1:] else ""
        return cls(some_of(names), time, in_short=first + more)

    @property
    def title(self) -> str:
        return self.in_short or self.cluster

    @property
    def when(self) -> str:
        return timestamp(self.time)

    @property
    def lines(self) -> tuple[str, str]:
        server = f" ({self.server})" if self.server not in ("", self.cluster) else ""
        what = f"Cluster {self.cluster}{server}" if self.server else f"Dump {self.cluster}"
        return what, f"as of {self.when}, by opmedic {self.version}"

    def __str__(self) -> str:
        return " ".join(self.lines)

    def as_json(self) -> dict[str, str]:
        return {"cluster": self.cluster, "time": self.when, "version": self.version}
