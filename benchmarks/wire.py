"""Posting an event with little of the client's own time on the clock."""

import time
from http.client import HTTPResponse
from urllib.parse import urlsplit

from urllib3.connection import HTTPConnection

from benchmarks.figures import require
from functions.sandbox.child import LOOPBACK
from functions.sandbox.events import EventRequest


class Wire:
    """One connection, or one for each event. A full client would pull every ratio towards 1."""

    def __init__(self, url: str, is_kept: bool = True) -> None:
        self._is_kept = is_kept
        self._connection = HTTPConnection(LOOPBACK, urlsplit(url).port, timeout=60)

    def connect(self) -> None:
        if not self._connection.is_connected:  # gunicorn closes one that has been idle
            self._connection.close()
            self._connection.connect()

    def post(self, event: EventRequest, expected: int) -> float:
        """The seconds from the first byte that is sent to the answer's last."""
        headers = {"Host": LOOPBACK, "Content-Length": len(event.body), **event.headers}
        headers |= {} if self._is_kept else {"Connection": "close"}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        request = f"POST / HTTP/1.1\r\n{head}\r\n".encode() + event.body
        if self._is_kept:
            self.connect()
        else:
            self.close()
        start = time.perf_counter()
        if not self._is_kept:
            self._connection.connect()
        with HTTPResponse(self._connection.sock) as answer:
            self._connection.sock.sendall(request)
            answer.begin()
            body = answer.read()
            seconds = time.perf_counter() - start
        require(answer.status == expected, f"expected {expected}, got {answer.status} {body!r}")
        return seconds

    def close(self) -> None:
        self._connection.close()
