"""A placement policy moves a catalog to a tainted node, and taking it away lets the catalog go."""

from tests.real.olm.bundles import Bundle
from tests.real.olm.tenant import CATALOG, for_each
from tests.real.olm.trials import changes

INFRA = "node-role.kubernetes.io/infra"
OPMEDIC_VALUES = {"olm": "v0"}
POLICY = {
    "nodeSelector": {INFRA: ""},
    "tolerations": [{"key": INFRA, "operator": "Exists", "effect": "NoSchedule"}],
}


def test_a_catalog_follows_the_policy(olm, opmedic, host, node):
    node.label(INFRA, "")
    node.taint(f"{INFRA}=:NoSchedule")
    placed, control = olm.tenant("placed"), olm.tenant("placed-control")
    control.opt_out()
    for_each(lambda tenant: tenant.publish(Bundle(tenant.namespace)), [placed, control])
    first, untouched = placed.catalog_pod(), control.catalog_pod()
    assert first["spec"]["nodeName"] != node.name

    opmedic.install({**OPMEDIC_VALUES, "host": host, "placement": POLICY})
    placed.wait_until_gone(first)
    moved = placed.wait_for_catalog()
    assert moved["spec"]["nodeName"] == node.name
    placed.wait(lambda: "Recovered" in str(opmedic.events("placed")), "a Recovered Event")
    assert changes(opmedic, placed) == ["patch catalogsources"] * 2  # the spec, then its managers

    opmedic.install({**OPMEDIC_VALUES, "host": host})
    placed.wait_until_gone(moved)
    assert placed.wait_for_catalog()["spec"]["nodeName"] != node.name
    assert not placed.find("CatalogSource", CATALOG)["spec"].get("grpcPodConfig")

    assert control.catalog_pod()["metadata"]["uid"] == untouched["metadata"]["uid"]
    assert changes(opmedic, control) == []
