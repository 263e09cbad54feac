"""/healthz, /livez and /metrics."""

import contextlib
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from functions.core.hosts.slow_clients import SlowClients
from functions.core.hosts.standalone.host import Host
from functions.core.model.errors import SettingsError

_TEXT = "text/plain; charset=utf-8"
_MAX_CLIENTS = 128


class Server(socketserver.ThreadingTCPServer):
    """A thread for each request, so that one that is half sent holds up no other."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = _MAX_CLIENTS

    def __init__(self, address: str, port: int, host: Host, registry: CollectorRegistry) -> None:
        self.host, self.registry = host, registry
        self.clients = SlowClients(_MAX_CLIENTS)
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        try:
            super().__init__((address.strip("[]"), port), _Handler)
        except (OSError, TypeError) as error:
            why = error.strerror if isinstance(error, OSError) else "that is not an address"
            raise SettingsError(
                f"cannot listen on {address} port {port}: {why}; choose with --host and --port"
            ) from None

    @property
    def url(self) -> str:
        address, port = self.socket.getsockname()[:2]
        return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, name="server", daemon=True).start()

    def service_actions(self) -> None:
        self.clients.cut_off()

    def page(self, path: str) -> tuple[int, str, bytes]:
        if path == "/metrics":
            return 200, CONTENT_TYPE_LATEST, generate_latest(self.registry)
        if path not in ("/healthz", "/livez"):
            return 404, _TEXT, b"try /healthz, /livez or /metrics\n"
        troubles = self.host.hung_functions()
        troubles += self.host.failing_watches() if path == "/healthz" else []
        text = "".join(f"{_printable(line)}\n" for line in troubles or ["ok"])
        return 503 if troubles else 200, _TEXT, text.encode()


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30  # for a client that does not read

    def handle(self) -> None:
        with self.server.clients.serving(self.connection), contextlib.suppress(OSError):
            super().handle()

    def do_GET(self) -> None:
        code, content_type, body = self.server.page(self.path.partition("?")[0])
        self.send_response_only(code)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any, **__: Any) -> None:
        pass
