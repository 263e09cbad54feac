"""What a CatalogSource's event concerns."""

from collections.abc import Iterator

from functions.catalog_placement.catalogs import pods_of
from functions.core.cloud_event import Hint
from functions.core.live import CachedView
from functions.core.model import Ref
from functions.core.pods import CATALOG_PODS
from functions.core.rule import Concern
from functions.core.screen import BlindView, is_suspect


def catalog_and_its_pods(hint: Hint, view: CachedView, concern: Concern) -> Iterator[Ref]:
    if hint.deleted:
        return
    yield hint.ref
    if CATALOG_PODS in concern.scans:
        for pod in pods_of(hint.ref, view):
            if is_suspect(concern, pod, BlindView(), concern.context()):
                yield pod.ref
