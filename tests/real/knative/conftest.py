"""These files get a cluster of their own, since Knative's webhooks see every workload."""

import os

import pytest

from tests.real.cluster import Cluster
from tests.real.knative import knative, supplied
from tests.real.knative.opmedic import OpmedicOnKnative


@pytest.fixture(scope="package")
def real(tmp_path_factory):
    if missing := supplied.what_is_missing():
        pytest.skip(missing)
    if folder := os.environ.get("OPMEDIC_SANDBOX_CLUSTER"):
        knative.install(cluster := Cluster(folder))
        yield cluster
    else:
        with Cluster.start(keep_logs_in=tmp_path_factory.mktemp("knative-logs")) as cluster:
            knative.install(cluster)
            yield cluster


@pytest.fixture(scope="module")
def opmedic(real, request):
    opmedic = OpmedicOnKnative(real)
    try:
        yield opmedic.install(getattr(request.module, "OPMEDIC_VALUES", {}))
    finally:
        opmedic.uninstall()
