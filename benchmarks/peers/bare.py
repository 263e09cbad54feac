"""The least that a function can do: read a Failed pod and delete it, with no checks."""

import functions_framework
from cloudevents.http import CloudEvent
from kubernetes import client, config

config.load_kube_config()
api = client.CoreV1Api()


@functions_framework.cloud_event
def bare(event: CloudEvent) -> None:
    if event.data["status"]["phase"] == "Failed":
        pod = api.read_namespaced_pod(event["name"], event["namespace"])
        api.delete_namespaced_pod(pod.metadata.name, pod.metadata.namespace)
