"""The bare function's handler in kopf, set up for speed: no finalizer, no state, no Events."""

from typing import Any

import kopf
from kubernetes import client, config

config.load_kube_config()
api = client.CoreV1Api()


@kopf.on.startup()
def configure(settings: kopf.OperatorSettings, **_: Any) -> None:
    settings.posting.enabled = False
    settings.scanning.disabled = True


def has_failed(event: kopf.RawEvent, body: kopf.Body, **_: Any) -> bool:
    is_going = event["type"] == "DELETED" or "deletionTimestamp" in body.metadata
    return body.status.get("phase") == "Failed" and not is_going


@kopf.on.event("v1", "pods", when=has_failed)
def delete_failed_pod(body: kopf.Body, **_: Any) -> None:
    pod = api.read_namespaced_pod(body.metadata.name, body.metadata.namespace)
    api.delete_namespaced_pod(pod.metadata.name, pod.metadata.namespace)
