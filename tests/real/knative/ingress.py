"""A stand-in for Knative's ingress, such as Kourier. It runs beside the control plane.

It marks each of Knative's Ingresses Ready, and forwards a request by its Host to the Service that
the Ingress names. It knows one route for each host, and no TLS, HTTP/2 or retry.
"""

import contextlib
import http.client
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from functions.sandbox.client import AdminClient, AdminError
from tests.real.cluster.addresses import API_PORT, WORLD

INGRESS = "networking.internal.knative.dev/v1alpha1/Ingress"
_FOR_ONE_HOP = {"connection", "transfer-encoding", "content-length"}


class Forwarder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self._body()
        route = self.server.routes.get(self.headers["Host"].split(":")[0])
        try:
            status, headers, answer = self._forward(body, *route) if route else (404, [], b"")
        except (OSError, http.client.HTTPException):
            status, headers, answer = 503, [], b""
        with contextlib.suppress(OSError):  # the sender has given up
            self.send_response_only(status)
            for name, value in [*_end_to_end(headers), ("Content-Length", len(answer))]:
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer)

    def _body(self):
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def _forward(self, body, address, more_headers):
        headers = dict(_end_to_end(self.headers.items())) | more_headers
        with contextlib.closing(http.client.HTTPConnection(*address, timeout=120)) as connection:
            connection.request(self.command, self.path, body, headers)
            response = connection.getresponse()
            return response.status, response.getheaders(), response.read()


def _end_to_end(headers):
    return [(name, value) for name, value in headers if name.lower() not in _FOR_ONE_HOP]


def admit(client, ingress, routes):
    for rule in ingress["spec"]["rules"]:
        (path,) = rule["http"]["paths"]
        (split,) = path["splits"]
        service = client.get("Service", split["serviceName"], split["serviceNamespace"])
        address = service["spec"]["clusterIP"], split["servicePort"]
        headers = path.get("appendHeaders", {}) | split.get("appendHeaders", {})
        routes |= dict.fromkeys(rule["hosts"], (address, headers))
    now = datetime.now(UTC).strftime("%FT%TZ")
    conditions = [
        {"type": type_, "status": "True", "lastTransitionTime": now}
        for type_ in ("LoadBalancerReady", "NetworkConfigured", "Ready")
    ]
    balancer = {"ingress": [{"ip": WORLD}]}
    status = {
        "observedGeneration": ingress["metadata"]["generation"],
        "conditions": conditions,
        "privateLoadBalancer": balancer,
        "publicLoadBalancer": balancer,
    }
    client.patch_status(ingress, status)


def main():
    url = f"https://{WORLD}:{API_PORT}"
    client = AdminClient(url, Path("server.crt"), Path("token").read_text())
    server = ThreadingHTTPServer((WORLD, 80), Forwarder)
    server.socket.listen(128)
    server.routes = {}
    threading.Thread(target=server.serve_forever, daemon=True).start()
    admitted = set()
    while True:
        with contextlib.suppress(AdminError):  # something was deleted meanwhile
            for ingress in client.list(INGRESS):
                version = ingress["metadata"]["uid"], ingress["metadata"]["generation"]
                if version not in admitted:
                    admit(client, ingress, server.routes)
                    admitted.add(version)
        time.sleep(1)


if __name__ == "__main__":
    main()
