"""The changes to the objects of one kind, from now on. No object is listed or kept."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import urllib3

from functions.core.kube.api import Api, error_for, path_of
from functions.core.kube.connection import Connection
from functions.core.model.errors import Unavailable
from functions.core.model.fields import Fields
from functions.core.model.function import Change
from functions.core.model.objects import AnyKind, Object

# The server ends each request after this time, which is below the idle limit of common load
# balancers. So a longer silence means that the connection has died without a word.
_REQUEST_SECONDS = 50
_QUIET_SECONDS = _REQUEST_SECONDS + 15
_LIST_SECONDS = 15
_JSON = "application/json"
_METADATA = f"{_JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{_JSON}"
_MAX_EVENT_BYTES = 16 * 2**20  # several times what etcd stores


@dataclass(frozen=True)
class Watched:
    kind: AnyKind
    selector: str

    def __str__(self) -> str:
        return f"{self.kind.resource} ({self.selector})" if self.selector else self.kind.resource


class Watch:
    """With `metadata_only`, the server leaves out the rest of each object."""

    def __init__(self, connection: Connection, watched: Watched, metadata_only: bool) -> None:
        self._connection = connection
        self._watched = watched
        self._accept = _METADATA if metadata_only else _JSON
        self._version = Api(connection, _LIST_SECONDS).current_version(watched.kind)
        if not self._version:  # a watch without one would begin with every object
            raise Unavailable(f"cannot watch {watched}: its list has no resourceVersion")

    def changes(self) -> Iterator[Change[Object] | None]:
        """One request, from where the last one ended. The first item, None, says that it is open.

        Raises Expired if the server no longer has the changes since then.
        """
        query = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self._version,
            "labelSelector": self._watched.selector,
            "timeoutSeconds": str(_REQUEST_SECONDS),
        }
        path = path_of(self._watched.kind.ref("", ""), query=query)
        request = f"watch {self._watched.kind.resource}"
        with self._connection.stream(path, {"Accept": self._accept}, _QUIET_SECONDS) as response:
            if response.status != 200:
                raise error_for(response.status, Fields(_json(response.read(2**16))), request)
            yield None
            for line in _lines(response):
                event = Fields(_json(line))
                type_, content = event.text("type"), event.mapping("object")
                if type_ == "ERROR":
                    code = content.get("code")
                    raise error_for(
                        code if isinstance(code, int) else 500, Fields(content), request
                    )
                self._version = Fields(content).text("metadata", "resourceVersion")
                if not self._version:
                    raise Unavailable(f"cannot {request}: the answer is not a watch event")
                if type_ != "BOOKMARK":
                    obj = self._watched.kind.parse(content)
                    yield Change(obj.ref, type_ == "DELETED", obj)


def _lines(response: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
    """Each as soon as it has arrived. A last one that was cut off is left out."""
    rest = b""
    while part := response.read1(2**16):
        *lines, rest = (rest + part).split(b"\n")
        yield from filter(None, lines)
        if len(rest) > _MAX_EVENT_BYTES:
            raise Unavailable(f"a watch event is over {_MAX_EVENT_BYTES // 2**20} MiB")


def _json(data: bytes) -> Any:
    try:
        return json.loads(data)
    except ValueError:
        return None
