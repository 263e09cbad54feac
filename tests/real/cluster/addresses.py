"""The cluster's private network. It has no route out, so every cluster uses the same addresses."""

WORLD = "10.200.0.1"  # the control plane, DNS, the registry and the webhook receiver
API_PORT, REGISTRY_PORT, RECEIVER_PORT = 6443, 5000, 8080
PODS = "10.244.0.0/16"
SERVICES, API_SERVICE = "10.96.0.0/16", "10.96.0.1"
REGISTRY = "registry.example"


def of_node(number):
    return f"10.200.0.{10 + number}"


def pods_of_node(number):
    return f"10.244.{number}.0/24"
