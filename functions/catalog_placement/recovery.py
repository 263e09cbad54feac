"""When a catalog whose placement was changed is back."""

import functools
from collections.abc import Mapping
from dataclasses import replace

from functions.catalog_placement.placement import overrides_of
from functions.core.operators.recoveries import CATALOG_SERVES, catalog_serves
from functions.core.resources.catalogs import CatalogSource
from functions.core.resources.pods import PLACEMENT_FIELDS, Pod


def _follows_the_placement(pod: Pod, source: CatalogSource) -> bool:
    """The old pod is still Ready just after the patch. OLM keeps a configmap catalog's pod."""
    asked = {**source.pod_config, **overrides_of(source)}
    return source.serves_a_config_map or all(
        _contains(pod.placement.get(field), asked.get(field)) for field in PLACEMENT_FIELDS
    )


def _contains(actual: object, asked: object) -> bool:
    """The API server adds defaults and tolerations to a pod, and drops empty values."""
    if isinstance(asked, Mapping):
        has = actual if isinstance(actual, Mapping) else {}
        return all(_contains(has.get(key), value) for key, value in asked.items())
    if isinstance(asked, list):
        items = actual if isinstance(actual, list) else []
        return all(any(_contains(item, each) for item in items) for each in asked)
    return not asked or actual == asked


SERVES_FROM_ITS_NEW_PLACE = replace(
    CATALOG_SERVES, check=functools.partial(catalog_serves, is_up_to_date=_follows_the_placement)
)
