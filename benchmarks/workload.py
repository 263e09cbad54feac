"""The objects that the benchmarks put in a cluster."""

import uuid

from benchmarks.figures import require
from functions.sandbox import objects
from functions.sandbox.client import AdminClient, Object, address
from functions.sandbox.demo.stage import INFRA

PLACED = {"nodeSelector": INFRA}  # as the sandbox's placement policy asks
SHUT_DOWN = objects.pod_status("Failed", "Terminated")


def fleshed_out(pod: Object) -> Object:
    """With the bulk of an ordinary Deployment's pod: about 5 kB as the server returns it."""
    container = {
        **pod["spec"]["containers"][0],
        "env": [{"name": f"SETTING_{n}", "value": f"value-of-setting-{n}"} for n in range(8)],
        "ports": [{"name": "grpc", "containerPort": 50051}],
        "resources": {"requests": {"cpu": "10m", "memory": "50Mi"}},
        "readinessProbe": {"httpGet": {"path": "/readyz", "port": 8081}},
        "volumeMounts": [{"name": name, "mountPath": f"/etc/{name}"} for name in ("tls", "keys")],
    }
    volumes = [{"name": name, "secret": {"secretName": name}} for name in ("tls", "keys")]
    metadata = {"labels": {"pod-template-hash": "5d8f7c9b64"}}
    spec = {"containers": [container], "volumes": volumes}
    return objects.merge(pod, {"metadata": metadata, "spec": spec})


def add_node(client: AdminClient, name: str = objects.NODE) -> Object:
    return client.create(objects.node(name, metadata={"labels": INFRA}))


def add_catalog(client: AdminClient, name: str, namespace: str) -> Object:
    spec, status = {"grpcPodConfig": PLACED}, {"connectionState": {"lastObservedState": "READY"}}
    return client.create(objects.catalog_source(name, namespace, spec=spec, status=status))


def new_catalog_pod(client: AdminClient, namespace: str, phase: str = "Running") -> Object:
    """Of a CatalogSource of its own, so that its repair meets a budget that is yet unwritten."""
    source = add_catalog(client, f"catalog-{uuid.uuid4().hex[:8]}", namespace)
    return client.create(fleshed_out(objects.catalog_pod(source, phase=phase, spec=PLACED)))


def require_gone(client: AdminClient, obj: Object) -> None:
    require(not client.find(*address(obj)), f"{obj['metadata']['name']} is still there")
