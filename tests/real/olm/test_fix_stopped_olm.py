from tests.real import proving
from tests.real.olm.bundles import Bundle
from tests.real.olm.olm import NAMESPACE


def test_olm_is_started_again_and_catches_up(olm):
    real, tenant, bundle = olm.cluster, olm.tenant("fix-stopped-olm"), Bundle("latecomer")
    tenant.offer(bundle)
    (pod,) = (p for p in real.client.list("Pod", NAMESPACE) if "catalog-" in p["metadata"]["name"])
    real.kubectl("scale", "deployment/catalog-operator", "-n", NAMESPACE, "--replicas=0")
    tenant.wait_until_gone(pod)
    tenant.subscribe(bundle.package)
    proving.fix_until_done(real, NAMESPACE, "stalled-olm", "scaled-to-zero", {})
    tenant.wait_installed(bundle)
