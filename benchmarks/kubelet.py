"""A stand-in for the kubelets, which only answers the API server's requests for a log."""

import contextlib
import json
import ssl
import threading
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from functions.sandbox.child import LOOPBACK
from functions.sandbox.client import Object
from functions.sandbox.control_plane import ControlPlane

_LINES = (500, *[30] * 9)  # most operators are quiet once they have started
_PAUSE = timedelta(seconds=30)


class Kubelet(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.errors: dict[str, str] = {}  # by namespace: what its pods keep logging

    @property
    def node_status(self) -> Object:
        return {
            "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.server_port}},
        }

    def log_of(self, namespace: str) -> bytes:
        count, now = _LINES[zlib.crc32(namespace.encode()) % len(_LINES)], datetime.now(UTC)
        error = self.errors.get(namespace)
        lines = (_line(now - n * _PAUSE, n, error if n < 5 else None) for n in range(count)[::-1])
        return "".join(lines).encode()


def _line(time: datetime, number: int, error: str | None) -> str:
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ")
    said = {"level": "error", "error": error} if error else {"level": "info"}
    entry = {"ts": stamp, "msg": "Reconciling", "controller": "thing", "name": f"thing-{number}"}
    return f"{stamp} {json.dumps(said | entry | {'reconcileID': f'{number:036}'})}\n"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Kubelet

    def do_GET(self) -> None:
        log = self.server.log_of(self.path.split("/")[2])
        self.send_response(200)
        self.send_header("Content-Length", str(len(log)))
        self.end_headers()
        self.wfile.write(log)

    def log_message(self, *_: Any, **__: Any) -> None:
        pass


@contextlib.contextmanager
def serving_logs(plane: ControlPlane) -> Iterator[Kubelet]:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(plane.certificate_file, plane.key_file)
    with Kubelet() as kubelet:
        kubelet.socket = tls.wrap_socket(
            kubelet.socket, server_side=True, do_handshake_on_connect=False
        )
        threading.Thread(target=kubelet.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield kubelet
        finally:
            kubelet.shutdown()
