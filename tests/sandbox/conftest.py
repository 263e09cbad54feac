import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from functions.sandbox.events import EventRequest
from functions.sandbox.knative.routing import Routing


@pytest.fixture(scope="session")
def routing():
    return Routing.read()


@pytest.fixture
def subscriber():
    """A server that keeps the `events` it gets, and gives its `answers` in turn, then 204."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.events.append(EventRequest(dict(self.headers), body))
            status, answer = server.answers.pop(0) if server.answers else (204, EventRequest({}))
            self.send_response(status)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.events, server.answers = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
