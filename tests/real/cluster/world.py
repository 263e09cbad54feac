"""The first process of the world: the namespaces that hold the control plane and the nodes."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.real.cluster.addresses import API_PORT, RECEIVER_PORT, WORLD

NETWORK = f"""
link set lo up
link add world address 02:00:00:00:00:01 type bridge
address add {WORLD}/24 dev world
link set world up
"""


class Receiver(BaseHTTPRequestHandler):
    """A stand-in for a chat service. It saves each request as a line of received.jsonl."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        line = json.dumps({"path": self.path, "headers": headers, "body": body})
        with Path("received.jsonl").open("ab", buffering=0) as file:
            file.write(f"{line}\n".encode())
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def pass_on_to_api_server(door):
    while True:
        in_background(relay, door.accept()[0])


def relay(outer):
    with outer, contextlib.suppress(OSError), socket.create_connection((WORLD, API_PORT)) as inner:
        for side in (outer, inner):
            side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        answers = in_background(copy, inner, outer)
        copy(outer, inner)
        answers.join()


def copy(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def main(door):
    assert os.getpid() == 1, "only the keeper starts this, in new namespaces"
    subprocess.run(["ip", "-batch", "-"], input=NETWORK, text=True, check=True)
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel reaps the orphans
    in_background(ThreadingHTTPServer((WORLD, RECEIVER_PORT), Receiver).serve_forever, 3600)
    in_background(pass_on_to_api_server, door)
    print("ready", flush=True)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])))
