"""Custom resources and logs on the real API server, which has no kubelet."""

import tarfile

import pytest

from functions.core.dumps.reader import read_dump
from functions.core.operators.custom_resources import resources_of
from functions.core.operators.logs.errors import Why
from functions.sandbox import objects
from functions.sandbox.crds import install_crds
from functions.sandbox.waiting import wait_until
from tests.cli.support import dead_catalog, may
from tests.support.logs import crd
from tests.support.table import ALL_RULES

SECRET = "hunter2hunter2"


@pytest.fixture
def widgets(cluster):
    """The CRD, with one resource."""
    install_crds(cluster, [crd()])
    spec = {"suspend": True, "connection": SECRET}
    widget = objects.build("example.com/v1", "Widget", "w", "default", spec=spec)
    condition = {"type": "Ready", "status": "False", "message": f"password={SECRET}"}
    cluster.patch_status(
        cluster.create(widget), {"observedGeneration": 1, "conditions": [condition]}
    )
    yield crd()
    cluster.patch(crd(), {"spec": {"conversion": {"strategy": "None", "webhook": None}}})
    cluster.patch(crd(), {"metadata": {"finalizers": None}})
    cluster.delete(crd())


def collected(opmedic, file):
    assert opmedic("collect", file).exit_code == 0
    dump = read_dump([str(file)], ALL_RULES.kinds)
    (found,) = resources_of(["widgets.example.com"], dump)
    return found


def test_it_saves_the_status_and_then_why_nobody_can_list_them(cluster, opmedic, widgets, tmp_path):
    file = tmp_path / "dump.tar.gz"
    found = collected(opmedic, file)
    (widget,) = found.objects
    assert (found.is_whole, widget.observed_generation, widget.is_paused) == (True, 1, True)
    assert widget.spec_written <= widget.status_written
    with tarfile.open(file) as archive:
        assert not any(SECRET.encode() in archive.extractfile(each).read() for each in archive)

    (old,) = widgets["spec"]["versions"]
    client = {"service": {"namespace": "default", "name": "gone"}}
    webhook = {"clientConfig": client, "conversionReviewVersions": ["v1"]}
    versions = [old | {"storage": False}, old | {"name": "v2"}]
    conversion = {"strategy": "Webhook", "webhook": webhook}
    cluster.patch(widgets, {"spec": {"versions": versions, "conversion": conversion}})
    failure = wait_until(lambda: collected(opmedic, file).conversion_failure, "the failure")
    assert (failure.kind, failure.why, failure.service) == ("Widget", Why.NO_SERVICE, "gone")


def test_logs_that_are_forbidden_are_named_and_stop_nothing(cluster, account, tmp_path):
    catalog, pod, *rest = dead_catalog()
    ended = {"name": "c", "state": {"terminated": {"exitCode": 1}}}
    pod["status"]["containerStatuses"] = [ended]
    cluster.load(catalog, pod, *rest)
    result = account([may("list", "pods")])("collect", "--logs", tmp_path / "dump.tar.gz")
    assert result.exit_code == 0
    assert "Not saved: logs: this account may not read them" in result.words
