"""A CloudEvent sink on loopback, which can fail or hang."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from functions.sandbox.waiting import wait_until


class Sink:
    def __init__(self):
        self.gate = threading.Event()  # while it is clear, requests hang
        self.reset()
        sink = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                data = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                headers = {name.lower(): value for name, value in self.headers.items()}
                event = {**data, "headers": headers, "id": headers["ce-id"]}
                event["type"] = headers["ce-type"].removeprefix("opmedic.finding.")
                status, events = sink.status, sink.events  # this test's, even after a reset
                sink.attempts.append(event)
                sink.gate.wait()
                if status == 202:
                    events.append(event)
                if status:  # else it hangs up
                    self.send_response(status)
                    self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://hook:s3cret@127.0.0.1:{self._server.server_port}/t0ken"

    def reset(self):
        self.status, self.attempts, self.events = 202, [], []
        self.gate.set()

    def types(self, records):
        """Of all that it has taken, once no outbox holds more."""
        wait_until(
            lambda: not any(r["outbox"] for r in records.read("finding") + records.read("repair")),
            "the outboxes to empty",
        )
        return [event["type"] for event in self.events]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.gate.set()
        self._server.shutdown()
        self._server.server_close()
