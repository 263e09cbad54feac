"""The sandbox's own client, on which the demo and the stand-ins rest, against a busy server."""

import contextlib

import pytest

from functions.sandbox.client import AdminClient, AdminError
from functions.sandbox.crds import install_crds, minimal_olm_crds
from tests.faults.proxy import on, status

CONFIG_MAPS = "/api/v1/namespaces/opmedic/configmaps"
CONFIG_MAP = {"metadata": {"name": "note"}}


@pytest.fixture
def client(control_plane, proxy):
    url, certificate = proxy.url("sandbox"), control_plane.certificate_file
    with contextlib.closing(AdminClient(url, certificate, control_plane.admin_token)) as client:
        yield client


def test_reads_and_writes_outlast_a_busy_server(client, proxy):
    for verb in ("create", "list"):
        proxy.inject(status(429, retry_after=1), on(verb), times=3)
    client.request("POST", CONFIG_MAPS, CONFIG_MAP)
    listed = client.request("GET", CONFIG_MAPS)["items"]
    assert [item["metadata"]["name"] for item in listed] == ["note"]


def test_a_write_that_may_have_happened_is_not_repeated(client, proxy):
    proxy.inject(status(503, retry_after=1))
    with pytest.raises(AdminError, match="503"):
        client.request("POST", CONFIG_MAPS, CONFIG_MAP)
    assert len(proxy.calls) == 1


def test_a_new_kind_can_be_watched_at_once(cluster):
    crd, group = minimal_olm_crds()[0], "new.test"
    crd["metadata"]["name"], crd["spec"]["group"] = f"catalogsources.{group}", group
    kind = {"apiVersion": f"{group}/v1alpha1", "kind": "CatalogSource"}
    with contextlib.ExitStack() as stack:
        stack.callback(cluster.delete, crd)
        install_crds(cluster, [crd])
        watch = cluster.watch(f"{group}/v1alpha1/CatalogSource")
        stack.callback(watch.close)
        cluster.create({**kind, "metadata": {"name": "first", "namespace": "opmedic"}})
        change, obj = next(iter(watch))
    assert (change, obj["metadata"]["name"]) == ("ADDED", "first")
