"""One real cluster for the run, or the one that `make cluster` left running."""

import os
import secrets

import pytest

from functions.sandbox import objects
from tests.real.cluster import Cluster, machine
from tests.real.cluster.opmedic import Opmedic


@pytest.fixture(scope="session", autouse=True)
def _capable_machine():
    if obstacle := machine.obstacle():
        pytest.exit(obstacle, returncode=2)


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    if folder := os.environ.get("OPMEDIC_SANDBOX_CLUSTER"):
        yield Cluster(folder)
    else:
        with Cluster.start(keep_logs_in=tmp_path_factory.mktemp("cluster-logs")) as cluster:
            yield cluster


@pytest.fixture(scope="module", params=["standalone"])
def host(request):
    """The chart's `host`. Each test that uses `opmedic` runs on each of these."""
    return request.param


@pytest.fixture(scope="module")
def opmedic(real, host, request):
    """Installed from the chart, with the module's OPMEDIC_VALUES if it has any."""
    opmedic = Opmedic(real)
    try:
        yield opmedic.install({"host": host, **getattr(request.module, "OPMEDIC_VALUES", {})})
    finally:
        opmedic.uninstall()


@pytest.fixture
def namespace(real):
    created = real.client.create(objects.namespace(f"test-{secrets.token_hex(3)}"))
    yield created["metadata"]["name"]
    real.client.delete(created)


@pytest.fixture
def node(real):
    """A node to harm. It is restored afterwards."""
    yield real.nodes[1]
    real.nodes[1].restore()


@pytest.fixture(scope="module")
def cases(request):
    """The values of `case` among this file's selected tests, so that `-k` stages no others."""
    tests = [test for test in request.session.items if test.path == request.path]
    return list(dict.fromkeys(test.callspec.params["case"] for test in tests))
