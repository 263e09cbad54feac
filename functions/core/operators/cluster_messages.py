"""What the messages of Kubernetes itself mean."""

import re

from functions.core.model.objects import Ref
from functions.core.resources.services import API_SERVICE, SERVICE, ApiService, Service


def tells_of_a_refusal(message: str) -> bool:
    return "is forbidden" in message or "denied the request" in message


def refusing_quota(message: str) -> tuple[str, dict[str, str]] | None:
    """Its name, and what was asked of it. That is empty if the pod did not say what it needs."""
    found = re.search(r"(?:exceeded|failed) quota: ([^\s,:]+)(?:, requested: (\S+),)?", message)
    if not found:
        return None
    return found[1], dict(re.findall(r"([^,=]+)=([^,]+)", found[2] or ""))


def refusing_security_level(message: str) -> str:
    found = re.search(r'violates PodSecurity "(\w+)', message)
    return found[1] if found else ""


def unreachable_webhook(message: str) -> str:
    found = re.search(r'failed calling webhook "([^"]+)"', message)
    return found[1] if found else ""


def called_service(message: str) -> Ref[Service] | None:
    """The Service behind the webhook that the API server could not call."""
    found = re.search(r"https://([-a-z0-9]+)\.([-a-z0-9]+)\.svc\b", message)
    return SERVICE.ref(found[2], found[1]) if found else None


def tells_of_a_missing_service(message: str) -> bool:
    return bool(re.search(r'service "[^"]+" not found', message))


def tells_of_an_immutable_field(message: str) -> bool:
    return "field is immutable" in message


def tells_of_a_volume_in_use(message: str) -> bool:
    return "Multi-Attach error" in message


def undiscovered_apis(message: str) -> list[Ref[ApiService]]:
    """Of a namespace's NamespaceDeletionDiscoveryFailure."""
    found = re.findall(r"([-a-z0-9.]+)/(v\d\w*):", message)
    return list(dict.fromkeys(API_SERVICE.ref("", f"{v}.{group}") for group, v in found))


def remaining_finalizers(message: str) -> list[str]:
    """Of a namespace's NamespaceFinalizersRemaining."""
    return re.findall(r"(\S+) in \d+ resource instances", message)


def remaining_resources(message: str) -> list[str]:
    """Of a namespace's NamespaceContentRemaining, as kubectl takes them."""
    return [each.rstrip(".") for each in re.findall(r"(\S+) has \d+ resource instances", message)]
