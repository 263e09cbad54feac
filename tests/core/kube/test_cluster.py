"""The overview that a walk has of a cluster."""

import pytest

from functions.core.kube.api import Api
from functions.core.kube.cluster import Cluster
from functions.core.model.errors import NotFound
from functions.core.resources.csvs import CSV
from functions.sandbox import objects
from tests.support.views import Served


def test_an_object_deleted_after_its_metadata_was_listed_does_not_read_as_empty():
    server = Served([objects.csv()])
    (csv,) = Cluster(Api(server), [CSV]).overview.list(CSV)
    server._objects.clear()

    with pytest.raises(NotFound, match="deleted while it was being read"):
        _ = csv.phase
