"""The calls of opmedic's repair, in its order, and nothing else: no rule, no thread, no parsing.

As a function it makes all eleven. As a program it watches the pods itself.
"""

import base64
import json
import os
import ssl
from http.client import HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import Any

import functions_framework
from cloudevents.http import CloudEvent

Call = tuple[str, str, dict[str, Any] | None]
_LEASES = "/apis/coordination.k8s.io/v1/namespaces/opmedic/leases"
_OLM = "/apis/operators.coreos.com/v1alpha1"

_config = json.loads(Path(os.environ["KUBECONFIG"]).read_bytes())
_cluster = _config["clusters"][0]["cluster"]
_HEADERS = {
    "Authorization": f"Bearer {_config['users'][0]['user']['token']}",
    "Content-Type": "application/json",
}
_tls = ssl.create_default_context(
    cadata=base64.b64decode(_cluster["certificate-authority-data"]).decode()
)
_watch, *_connections = (
    HTTPSConnection(_cluster["server"].removeprefix("https://"), context=_tls) for _ in range(6)
)
_ceiling = {"metadata": {"name": f"floor-ceiling-{os.getpid()}"}}


def side_by_side(*calls: Call) -> list[bytes]:
    for connection, (method, path, body) in zip(_connections, calls, strict=False):
        connection.request(method, path, json.dumps(body).encode() if body else None, _HEADERS)
    return [_accepted(each.getresponse()).read() for each in _connections[: len(calls)]]


def _accepted(response: HTTPResponse) -> HTTPResponse:
    if response.status >= 300:
        raise OSError(response.read())
    return response


def repair(pod: dict[str, Any]) -> None:
    metadata = pod["metadata"]
    namespace, uid = f"namespaces/{metadata['namespace']}", metadata["uid"]
    path = f"/api/v1/{namespace}/pods/{metadata['name']}"
    catalog = f"{_OLM}/{namespace}/catalogsources/{metadata['ownerReferences'][0]['name']}"
    opt_outs = [catalog, f"/api/v1/{namespace}", "/api/v1/namespaces/opmedic"]
    subscriptions = f"{_OLM}/subscriptions?limit=200"
    side_by_side(*(("GET", each, None) for each in [path, *opt_outs, subscriptions]))

    is_new = "resourceVersion" not in _ceiling["metadata"]
    counted = _ceiling | {"spec": {"holderIdentity": uid}}
    ceiling = f"{_LEASES}/{_ceiling['metadata']['name']}"
    _, intent, stored = side_by_side(
        ("POST", _LEASES, {"metadata": {"name": f"floor-budget-{uid}"}}),
        ("POST", _LEASES, {"metadata": {"name": f"floor-repair-{uid}"}}),
        ("POST", _LEASES, counted) if is_new else ("PUT", ceiling, counted),
    )
    _ceiling["metadata"] = json.loads(stored)["metadata"]

    preconditions = {"uid": uid, "resourceVersion": metadata["resourceVersion"]}
    side_by_side(("DELETE", path, {"preconditions": preconditions}))

    event = {
        "metadata": {"name": f"floor.{uid}"},
        "involvedObject": {"namespace": metadata["namespace"]},
    }
    side_by_side(
        (
            "PUT",
            f"{_LEASES}/floor-repair-{uid}",
            json.loads(intent) | {"spec": {"holderIdentity": uid}},
        ),
        ("POST", f"/api/v1/{namespace}/events", event),
    )


@functions_framework.cloud_event
def floor(event: CloudEvent) -> None:
    repair(event.data)


def watch() -> None:
    # With no version, the server waits for its cache to catch up, and may give up.
    _watch.request("GET", "/api/v1/pods?watch=true&resourceVersion=0", headers=_HEADERS)
    for line in _accepted(_watch.getresponse()):
        change = json.loads(line)
        pod = change["object"]
        is_going = change["type"] == "DELETED" or "deletionTimestamp" in pod["metadata"]
        if pod["status"]["phase"] == "Failed" and not is_going:
            repair(pod)


if __name__ == "__main__":
    watch()
