"""One real control plane for the whole run, emptied between tests, and real function processes."""

import contextlib
import os
from pathlib import Path

import pytest

from functions.sandbox.control_plane import ControlPlane
from functions.sandbox.function_process import FunctionProcess
from tests.sandbox.cluster import Cluster
from tests.support.records import Records
from tests.support.sink import Sink

REAL_OLM_CRDS = Path(__file__).parents[2] / "shared" / "crds" / "olm"
SINK_SETTINGS = {"OPMEDIC_SINK", "K_SINK"}

# Hide the user's cluster from every test, and from the processes that they start.
for _name in list(os.environ):
    if _name.startswith(("OPMEDIC_", "KUBERNETES_")) and not _name.startswith("OPMEDIC_SANDBOX_"):
        del os.environ[_name]
os.environ["KUBECONFIG"] = os.devnull  # unset, it would mean ~/.kube/config


def pytest_addoption(parser):
    parser.addoption(
        "--soak", action="store_true", help="run the long form of the fault tests and fuzzers"
    )
    parser.addoption("--soak-seed", type=int, default=1, help="the soak's first random seed")
    parser.addoption(
        "--soak-steps", type=int, default=30_000, help="how many random steps the soak makes"
    )


@pytest.fixture(scope="session")
def soak(pytestconfig):
    return pytestconfig.getoption("--soak")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        starts_its_own = hasattr(item.module, "ControlPlane")
        if starts_its_own or {"control_plane", "plane"} & set(item.fixturenames):
            item.add_marker("api_server")


@pytest.fixture(scope="session")
def control_plane():
    with ControlPlane(crds=REAL_OLM_CRDS if REAL_OLM_CRDS.is_dir() else "minimal") as plane:
        yield plane


@pytest.fixture(scope="session")
def _session_cluster(control_plane):
    return Cluster(control_plane)


@pytest.fixture
def cluster(_session_cluster):
    """An empty cluster with the namespace `opmedic`. Accounts and RBAC are wiped too."""
    _session_cluster.wipe()
    return _session_cluster


@pytest.fixture
def records(cluster):
    return Records(cluster)


@pytest.fixture(scope="session")
def _session_sink():
    with Sink() as sink:
        yield sink


@pytest.fixture
def sink(_session_sink):
    _session_sink.reset()
    return _session_sink


@pytest.fixture(scope="session")
def _function_processes():
    with contextlib.ExitStack() as stack:
        yield stack, {}


@pytest.fixture
def function(control_plane, _function_processes):
    """`function(target, kubeconfig=None, **env)`: a running process, with an empty log."""
    stack, processes = _function_processes
    for process in processes.values():
        process.clear_log()

    def start(target, kubeconfig=None, **env):
        kubeconfig = kubeconfig or control_plane.kubeconfig
        env = {name: str(value) for name, value in env.items()}
        settings = (target, kubeconfig, frozenset(env.items()))
        if settings not in processes or not processes[settings].running:
            processes[settings] = stack.enter_context(FunctionProcess(target, kubeconfig, env))
        return processes[settings]

    yield start
    # One with a sink goes on sending after it has answered, which the next test would count.
    for settings in [each for each in processes if dict(each[2]).keys() & SINK_SETTINGS]:
        processes.pop(settings).kill()
