"""Posting an event with little of the client's own time on the clock."""

import time
from http.client import HTTPResponse
from urllib.parse import urlsplit

from urllib3.connection import HTTPConnection

from benchmarks.figures import require
from functions.sandbox.child import LOOPBACK
from functions.sandbox.events import EventRequest


class Wire:
    """One kept-alive connection. A full HTTP client would pull every ratio towards 1."""

    def __init__(self, url: str) -> None:
        self._connection = HTTPConnection(LOOPBACK, urlsplit(url).port, timeout=60)

    def connect(self) -> None:
        if not self._connection.is_connected:  # gunicorn closes one that has been idle
            self._connection.close()
            self._connection.connect()

    def post(self, event: EventRequest, expected: int) -> float:
        """The seconds from the request's first byte to the answer's last."""
        headers = {"Host": LOOPBACK, "Content-Length": len(event.body), **event.headers}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        request = f"POST / HTTP/1.1\r\n{head}\r\n".encode() + event.body
        self.connect()
        with HTTPResponse(self._connection.sock) as answer:
            start = time.perf_counter()
            self._connection.sock.sendall(request)
            answer.begin()
            body = answer.read()
            seconds = time.perf_counter() - start
        require(answer.status == expected, f"expected {expected}, got {answer.status} {body!r}")
        return seconds

    def close(self) -> None:
        self._connection.close()
