"""A placement: the fields of a pod's spec, or of a grpcPodConfig, that choose a node."""

from collections.abc import Mapping
from typing import Any

from functions.core.resources.catalogs import CatalogSource
from functions.core.resources.pods import PLACEMENT_FIELDS

POD_CONFIG = ("spec", "grpcPodConfig")
Placement = dict[str, Any]


def overrides_of(source: CatalogSource) -> Placement:
    """What OLM gives the pod in place of the same fields of spec.grpcPodConfig."""
    name = source.annotated_priority_class
    return {"priorityClassName": name} if name else {}


def placement_in(spec: Mapping[str, Any]) -> Placement:
    return {field: spec[field] for field in PLACEMENT_FIELDS if spec.get(field) is not None}
