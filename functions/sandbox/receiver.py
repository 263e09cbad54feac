"""Servers on loopback that take what a function posts."""

import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from functions.sandbox.child import LOOPBACK
from functions.sandbox.events import EventRequest


class Listener:
    """`take` gets each request, and returns the status to answer with."""

    def __init__(self, take: Callable[[EventRequest], int]) -> None:
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                self.send_response(take(EventRequest(dict(self.headers), body)))
                self.end_headers()

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer((LOOPBACK, 0), Handler)
        self.address = f"{LOOPBACK}:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()


class Receiver(Listener):
    """A webhook that keeps its messages: a stand-in for a chat service."""

    def __init__(self) -> None:
        super().__init__(self._take)
        self.apprise_url = f"json://{self.address}/"
        self.status = 200
        self.messages: list[dict[str, Any]] = []  # those that were answered with 200

    def _take(self, request: EventRequest) -> int:
        if (status := self.status) == 200:
            self.messages.append(json.loads(request.body))
        return status
