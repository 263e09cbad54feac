"""The supplied Serving and Eventing as pods of a real cluster, with the in-memory Broker."""

import re
import sys

import yaml

from functions.sandbox.client import address
from tests.real.cluster import eventually, images
from tests.real.cluster.addresses import REGISTRY
from tests.real.knative import ingress, supplied

NAMESPACES = ("knative-serving", "knative-eventing")
_UNUSED = re.compile(r"HorizontalPodAutoscaler|PodDisruptionBudget|job-sink|request-reply")
_IMAGE = re.compile(r"ko://knative\.dev/(\w+)/cmd/(?:\w+/)*(\w+)")
# Knative's webhooks check its own ConfigMaps, so they come last.
_FIRST = ("Namespace", "CustomResourceDefinition")
_LAST = ("Deployment", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")


def install(cluster):
    """On the node that no test disturbs."""
    for program in supplied.programs():
        layer = {"/program": (supplied.folder() / program).resolve()}
        cluster.push(f"knative/{program}:v1", layer, entrypoint=["/program"], user="65532")
    objects = _objects()
    for obj in objects:
        if obj["kind"] == "Deployment":
            _fit_to_a_small_machine(obj["spec"]["template"]["spec"], cluster.nodes[0])
        if obj["metadata"]["name"] == "config-deployment":
            obj["data"]["registries-skipping-tag-resolving"] = REGISTRY

    cluster.apply(*(obj for obj in objects if obj["kind"] in _FIRST))
    cluster.kubectl("wait", "--for=condition=Established", "--timeout=3m", "crd", "--all")
    # Only what is new: Knative's programs fill in some of these objects themselves.
    rest = [obj for obj in objects if not cluster.client.find(*address(obj))]
    cluster.apply(*sorted(rest, key=lambda obj: obj["kind"] in _LAST))
    cluster.spawn("stand-in-ingress", [sys.executable, "-m", ingress.__name__])
    eventually(lambda: _is_available(cluster), lambda: f"Knative\n{_describe(cluster)}", 600)
    cluster.shell(settings_in_the_manual())


def settings_in_the_manual():
    """The commands that the manual gives for Knative's own settings."""
    manual = (images.CHECKOUT / "docs/install.md").read_text()
    (commands,) = [it for it in re.findall(r"```sh\n(.*?)```", manual, re.S) if "config-gc" in it]
    return commands


def _objects():
    found = {}
    for part in supplied.CONFIGURATION:
        for file in sorted((supplied.folder() / part).rglob("*.yaml")):
            text = _IMAGE.sub(rf"{REGISTRY}/knative/\1/\2:v1", file.read_text())
            for obj in filter(None, yaml.load_all(text, yaml.CSafeLoader)):
                found[address(obj)] = obj  # some are in two files
    return [obj for (kind, name, _), obj in found.items() if not _UNUSED.search(f"{kind} {name}")]


def _fit_to_a_small_machine(pod, node):
    """Knative's own probes allow one second, which a busy machine often misses."""
    pod["nodeSelector"] = node.selector
    pod["terminationGracePeriodSeconds"] = 5
    for container in pod["containers"]:
        container["resources"] = {"requests": {"cpu": "30m"}}
        container.pop("livenessProbe", None)
        container["readinessProbe"] = container.get("readinessProbe") and {
            **container["readinessProbe"],
            "initialDelaySeconds": 0,
            "periodSeconds": 5,
            "timeoutSeconds": 20,
        }


def _is_available(cluster):
    deployments = [d for name in NAMESPACES for d in cluster.client.list("Deployment", name)]
    return all(
        d["status"].get("availableReplicas", 0) >= d["spec"]["replicas"] for d in deployments
    )


def _describe(cluster):
    return "\n".join(cluster.kubectl("get", "pods", "-n", name).stdout for name in NAMESPACES)
