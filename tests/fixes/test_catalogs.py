from tests.operator_stuck import world as w
from tests.support.fixes import fix_of, fix_table

DOWN = {"connectionState": {"lastObservedState": "TRANSIENT_FAILURE", "lastConnect": w.OLD}}
BLAMES = w.shows(
    w.condition(
        "ResolutionFailed", "ErrorPreventedResolution", "error using catalogsource olm/old:"
    )
)
REFUSED = {
    "connectionState": None,
    "reason": "RegistryServerError",
    "message": 'pods "main-a" is forbidden: violates PodSecurity "restricted:latest"',
}
OPENSHIFT = {
    "metadata": {"annotations": {"operatorframework.io/managed-by": "marketplace-operator"}}
}


def dead(**rest):
    spec = {"sourceType": "grpc", "address": "old.example.com:50051"}
    return w.obj("CatalogSource", "old", "olm", spec=spec, status=DOWN, **rest)


test_dead_catalog = fix_table(
    {
        "unused, with one nudge for a namespace": (
            w.fresh(dead(), w.subscription("web", **BLAMES), sub=BLAMES),
            {},
            "delete CatalogSource old (loses)",
            "wait-gone CatalogSource old",
            "patch Subscription db: metadata.annotations.opmedic/nudge: (unset) -> 1",
        ),
        "in use": (w.fresh(dead(), sub=BLAMES | {"spec": {"source": "old"}}), {}),
        "OpenShift would bring it back": (w.fresh(dead(**OPENSHIFT), sub=BLAMES), {}),
    }
)


def refused(**spec):
    return w.fresh(catalog={"status": REFUSED, "spec": spec}, catalog_pod=None)


test_pod_security = fix_table(
    {
        "legacy": (
            refused(grpcPodConfig={"securityContextConfig": "legacy"}),
            {},
            "patch CatalogSource main: spec.grpcPodConfig.securityContextConfig: "
            "legacy -> restricted",
        ),
        "restricted already": (refused(grpcPodConfig={"securityContextConfig": "restricted"}), {}),
    }
)


def test_a_network_policy_is_only_printed():
    denies = w.obj("NetworkPolicy", "deny", "olm", spec={"policyTypes": ["Ingress"]})
    fix = fix_of(w.fresh(denies, catalog={"status": DOWN}))
    (policy,) = fix.steps[0].manifests
    assert fix.only_printed
    assert policy["spec"]["podSelector"] == {"matchLabels": {"olm.catalogSource": "main"}}


def cluster_catalog(serving):
    fails = w.condition("Progressing", "Retrying", "unauthorized: authentication required")
    status = w.shows(fails, w.condition("Serving", status=serving))
    return [w.obj("ClusterCatalog", "main", **status)]


test_cluster_catalog = fix_table(
    {
        "it serves nothing": (
            cluster_catalog("False"),
            {},
            "patch ClusterCatalog main (loses): spec.availabilityMode: (unset) -> Unavailable",
        ),
        "its old content is still of use": (cluster_catalog("True"), {}),
    }
)
