"""Logs and custom resources for a table's row. Put them among its objects."""

from datetime import UTC, datetime, timedelta

from functions.core.model.evidence import ContainerRun
from functions.core.model.face import timestamp

LOG = "ContainerLog"  # no kind of Kubernetes
_NOW = datetime(2025, 1, 1, tzinfo=UTC)  # that of the tables


def stamped(line, *seconds_ago, now=_NOW):
    """The line at each of these times, as the kubelet gives it."""
    times = (timestamp(now - timedelta(seconds=each)) for each in seconds_ago)
    return "".join(f"{time} {part}\n" for time in times for part in line.split("\n"))


def recurring(line):
    """Every half minute, up to the time of the tables."""
    return stamped(line, 95, 65, 35, 5)


def log(pod, text, container="", previous=False):
    """Of that container of the pod, or else of its first."""
    name, metadata = container or pod["spec"]["containers"][0]["name"], pod["metadata"]
    return saved_log(ContainerRun(metadata["namespace"], metadata["name"], name, previous), text)


def saved_log(run, text):
    metadata = {"namespace": run.namespace, "name": run.pod}
    return {"kind": LOG, "metadata": metadata, "run": run, "text": text}


def logs_in(objects):
    return {obj["run"]: obj["text"].encode() for obj in objects if obj["kind"] == LOG}


def without_logs(objects):
    return [obj for obj in objects if obj["kind"] != LOG]


def crd(kind="Widget", group="example.com", scope="Namespaced", **spec):
    plural = f"{kind.lower()}s"
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {
            "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        },
    }
    names = {"kind": kind, "plural": plural}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {"group": group, "names": names, "scope": scope, "versions": [version], **spec},
    }
