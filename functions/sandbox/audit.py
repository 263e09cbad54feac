"""The API server's audit log, as a list of requests."""

import json
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from functions.sandbox.client import Object
from functions.sandbox.waiting import wait_until

POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["ResponseStarted"],
    "rules": [{"level": "None", "users": ["system:apiserver", "sandbox"]}, {"level": "Request"}],
}


@dataclass(frozen=True)
class Request:
    user: str
    user_agent: str
    verb: str
    resource: str
    subresource: str
    namespace: str
    name: str
    code: int
    path: str
    query: dict[str, str]
    body: Any

    @property
    def is_write(self) -> bool:
        return self.verb in {"create", "update", "patch", "delete", "deletecollection"}

    @property
    def summary(self) -> str:
        """Such as `patch subscriptions/status`."""
        return f"{self.verb} {self.resource}/{self.subresource}".rstrip("/")


class AuditLog:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._offset = 0
        self._requests: dict[str, Request] = {}
        self._unanswered: set[str] = set()
        self._reading = threading.Lock()

    def requests(self) -> list[Request]:
        """Every request so far in order of arrival, but for the sandbox's and the server's own."""
        # The server logs a request before it handles it, but the code only after it has answered.
        # Later requests are not waited for: a busy server is never without one.
        with self._reading:
            self._catch_up()
            so_far = list(self._requests)
            wait_until(lambda: self._catch_up().isdisjoint(so_far), "the audit log to catch up")
            return [self._requests[each] for each in so_far]

    def abandon_unanswered(self) -> None:
        """For a server that was killed: what it was handling keeps the code 0."""
        self._catch_up()
        self._unanswered.clear()

    def _catch_up(self) -> set[str]:
        """Returns the requests that have no answer yet."""
        with self._file.open("rb") as log:
            log.seek(self._offset)
            lines, newline, _ = log.read().rpartition(b"\n")
        self._offset += len(lines + newline)
        for entry in map(json.loads, lines.splitlines()):
            self._requests[entry["auditID"]] = _request(entry)
            if entry["stage"] == "RequestReceived" and entry["verb"] != "watch":
                self._unanswered.add(entry["auditID"])
            else:
                self._unanswered.discard(entry["auditID"])
        return self._unanswered


def _request(entry: Object) -> Request:
    target = entry.get("objectRef", {})
    uri = urlsplit(entry["requestURI"])
    return Request(
        user=entry["user"].get("username", ""),
        user_agent=entry.get("userAgent", ""),
        verb=entry["verb"],
        resource=target.get("resource", ""),
        subresource=target.get("subresource", ""),
        namespace=target.get("namespace", ""),
        name=target.get("name", ""),
        code=entry.get("responseStatus", {}).get("code", 0),
        path=uri.path,
        query=dict(parse_qsl(uri.query)),
        body=entry.get("requestObject"),
    )
