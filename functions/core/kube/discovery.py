"""What the API server serves, in one request. Before Kubernetes 1.27, it names no resource."""

import contextlib

from functions.core.kube.api import Api
from functions.core.model.errors import ApiError
from functions.core.model.evidence import Served
from functions.core.model.fields import Fields

_AGGREGATED = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList"
    for version in ("v2", "v2beta1")
)


def served(api: Api) -> list[Served]:
    """Empty if it cannot be read, since each CRD says the same."""
    groups = []
    with contextlib.suppress(ApiError):
        groups = Fields(api.document("/apis", _AGGREGATED)).each("items")
    return [
        Served(
            group.text("metadata", "name"),
            version.text("version"),
            resource.text("resource"),
            resource.text("responseKind", "kind"),
            resource.text("scope") != "Cluster",
            any(each.text("subresource") == "status" for each in resource.each("subresources")),
        )
        for group in groups
        for version in group.each("versions")
        for resource in version.each("resources")
    ]
