"""A stand-in operator with the faults that only a restart cures. It runs in a pod.

It looks for its API once, as it starts. A file in /tmp stops one of its two jobs without an error.
"""

import http.client
import json
import os
import signal
import ssl
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
NAMESPACE = (ACCOUNT / "namespace").read_text()
API = f"{NAMESPACE}.example.com/v1"
INSTANCES = f"/apis/{API}/namespaces/{NAMESPACE}/instances"
LEASE = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/leader"
TRUST = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")


def call(method, path, body=None):
    host, token = os.environ["KUBERNETES_SERVICE_HOST"], (ACCOUNT / "token").read_text()
    server = http.client.HTTPSConnection(host, context=TRUST, timeout=60)
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/merge-patch+json"}
    server.request(method, path, body and json.dumps(body), headers)
    answer = server.getresponse()
    return json.load(answer) if answer.status < 300 else None


def renew():
    now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
    call("PATCH", LEASE, {"spec": {"holderIdentity": os.environ["HOSTNAME"], "renewTime": now}})


def reconcile():
    for each in (call("GET", INSTANCES) or {"items": []})["items"]:
        if "status" not in each:
            path = f"{INSTANCES}/{each['metadata']['name']}/status"
            call("PATCH", path, {"status": {"observedGeneration": 1}})


def main():
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    if not (has_api := call("GET", f"/apis/{API}")):
        print(f'ERROR no matches for kind "Instance" in version "{API}"', flush=True)
    while True:
        if not Path("/tmp/no-renewal").exists():
            renew()
            if has_api and not Path("/tmp/no-watch").exists():
                reconcile()
        time.sleep(5)


if __name__ == "__main__":
    main()
