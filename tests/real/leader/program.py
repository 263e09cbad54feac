"""A small operator that leads for life, as those of the Operator SDK do. It runs in a pod.

Whoever creates the lock leads, and never looks at it again. The lock's owner is that pod, so it
goes when the pod does. The only work of a leader is to tell WITNESS that it is leading.
"""

import http.client
import json
import os
import signal
import ssl
import sys
import time
import uuid
from pathlib import Path

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
NAMESPACE, POD, UID = (os.environ[name] for name in ("NAMESPACE", "POD", "UID"))
LOCK = os.environ["LOCK"]


def call(method, path, body=None):
    trust = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
    server = http.client.HTTPSConnection(
        os.environ["KUBERNETES_SERVICE_HOST"], context=trust, timeout=10
    )
    headers = {"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}"}
    server.request(method, f"/api/v1/namespaces/{NAMESPACE}/{path}", body, headers)
    answer = server.getresponse()
    return json.load(answer) if answer.status < 300 else None


def takes_the_lock():
    if lock := call("GET", f"configmaps/{LOCK}"):
        holder = lock["metadata"]["ownerReferences"][0]["name"]
        print(f"The lock is held by {holder}.", flush=True)
        return holder == POD  # by name alone, as in the libraries
    owner = {"apiVersion": "v1", "kind": "Pod", "name": POD, "uid": UID}
    lock = {"metadata": {"name": LOCK, "ownerReferences": [owner]}}
    return call("POST", "configmaps", json.dumps(lock))


def despite_the_network(action):
    try:
        return action()
    except (OSError, http.client.HTTPException) as error:
        print(error, flush=True)


def work(term):
    witness = http.client.HTTPConnection(os.environ["WITNESS"], timeout=5)
    beat = {"term": term, "pod": POD, "uid": UID, "at": time.monotonic()}
    witness.request("POST", f"/leading/{NAMESPACE}", json.dumps(beat))
    witness.getresponse()


def main():
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    while not despite_the_network(takes_the_lock):
        time.sleep(1)
    print("Became the leader.", flush=True)
    term = uuid.uuid4().hex
    while True:
        despite_the_network(lambda: work(term))
        time.sleep(0.5)


main()
