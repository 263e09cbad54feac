import json

from tests.real.olm.bundles import IDLE, Bundle
from tests.real.olm.outages import Outage, wrong_channel
from tests.real.olm.pod_faults import out_of_memory
from tests.real.olm.proofs import proofs

HUNGRY = f"dd if=/dev/zero of=/dev/null bs=64M count=1 || exit; {IDLE}"
ENOUGH = {"memory": "256Mi"}


def hungry_manifest(tenant):
    return _without_olm(tenant, "Deployment", tenant.client.create)


def hungry_stateful_set(tenant):
    return _without_olm(tenant, "StatefulSet", tenant.client.create)


def hungry_chart(tenant):
    def install(workload):
        chart = tenant.cluster.folder / tenant.namespace
        (chart / "templates").mkdir(parents=True)
        (chart / "Chart.yaml").write_text("{apiVersion: v2, name: hungry, version: 1.0.0}")
        (chart / "templates" / "operator.yaml").write_text(json.dumps(workload))
        tenant.cluster.helm("install", "hungry", chart, "-n", tenant.namespace)

    return _without_olm(tenant, "Deployment", install)


def _without_olm(tenant, kind, install):
    bundle = Bundle(tenant.namespace, script=HUNGRY)
    (deployment,) = bundle.csv["spec"]["install"]["spec"]["deployments"]
    labels = {"opmedic/operator": "true"}
    metadata = {"name": "hungry", "namespace": tenant.namespace, "labels": labels}
    tenant.create("v1", "ServiceAccount", bundle.package)
    install(
        {"apiVersion": "apps/v1", "kind": kind, "metadata": metadata, "spec": deployment["spec"]}
    )
    return Outage("failing-operator-pod", "out-of-memory", [], "32Mi", None, None)


test_cures = proofs(
    (wrong_channel, {"channel": "stable"}),
    (out_of_memory, ENOUGH),
    (hungry_manifest, ENOUGH),
    (hungry_stateful_set, ENOUGH),
    (hungry_chart, ENOUGH, "--in-cluster"),
)
