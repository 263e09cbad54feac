"""The function that places catalog pods."""

from functions.catalog_placement.wake import catalog_and_its_pods
from functions.core.kinds import CATALOG_SOURCE
from functions.serve import serve

place_catalog_pods = serve("place_catalog_pods", {CATALOG_SOURCE: catalog_and_its_pods})
