"""The fields that an older CatalogSource CRD would drop."""

from collections.abc import Iterator

from functions.catalog_placement.catalogs import Placement
from functions.core.kinds import CATALOG_SOURCE, CRD
from functions.core.model import Fields, Ref
from functions.core.view import View

_CRD = Ref(CRD, "", CATALOG_SOURCE.resource)


def pruned_fields(placement: Placement, view: View) -> dict[str, str]:
    """Each field that would not be stored whole, with the first path in it that the CRD lacks."""
    crd = view.get(_CRD) if placement else None
    for version in crd.each("spec", "versions") if crd else []:
        schema = Fields(version.mapping("schema", "openAPIV3Schema"))
        if CATALOG_SOURCE.api_version.endswith(f"/{version.text('name')}") and schema.raw:
            return {
                field: path
                for field, value in placement.items()
                if (path := next(_unknown({"spec": {"grpcPodConfig": {field: value}}}, schema), ""))
            }
    return {}


def _unknown(value: object, schema: Fields, path: tuple[str, ...] = ()) -> Iterator[str]:
    keeps_unknown = schema.at("x-kubernetes-preserve-unknown-fields")
    if isinstance(value, list) and not keeps_unknown:
        for item in value:
            yield from _unknown(item, Fields(schema.mapping("items")), path)
    elif isinstance(value, dict):
        for key, item in value.items():
            if inner := schema.mapping("properties", key) or schema.mapping("additionalProperties"):
                yield from _unknown(item, Fields(inner), (*path, key))
            elif not keeps_unknown and not schema.at("additionalProperties"):
                yield ".".join([*path, key])
