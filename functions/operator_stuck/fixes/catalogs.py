"""A catalog that does not serve, and so stops OLM for everyone who sees it."""

from collections.abc import Iterator

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import by_hand, change, delete, edit, wait_until_gone
from functions.core.model.fixes import FixStep
from functions.core.resources.catalogs import CATALOG_LABEL, CatalogSource
from functions.core.resources.extensions import ClusterCatalog
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription
from functions.operator_stuck.install_steps import waking

_RULE = "unavailable-catalog"
# The fault is the catalog's own. One of the node or the network would hit the next catalog too.
_NO_IMAGE = ("image-name-invalid", "image-not-found", "image-not-in-mirror", "image-unauthorized")
_DEAD = (*_NO_IMAGE, "address-unreachable", "invalid-spec")


@cure(_RULE, *_DEAD, proved=True)
def delete_the_unused_catalog(case: Case) -> Iterator[FixStep]:
    catalog, view = case.finding.subject, case.view
    if not isinstance(catalog, CatalogSource) or catalog.is_openshift_default or catalog.owners:
        return  # it would come back
    users = [each for each in view.list(SUBSCRIPTION) if each.catalog == catalog.ref]
    if users or not view.covers(SUBSCRIPTION):
        return
    yield delete(
        catalog,
        f"Delete CatalogSource {catalog.namespace}/{catalog.name}, which no Subscription uses.",
        loses="Nobody can install its packages afterwards, even if its image works again.",
    )
    yield wait_until_gone(catalog, f"Wait until CatalogSource {catalog.name} is gone.")
    # OLM resolves a namespace as a whole, and does not do so when a global catalog goes.
    blocked = (view.get(ref) for ref in sorted(case.finding.affects, key=str, reverse=True))
    yield from map(
        waking, {e.namespace: e for e in blocked if isinstance(e, Subscription)}.values()
    )


@cure(_RULE, "pod-security", proved=False)
def restrict_the_catalog_pod(case: Case) -> Iterator[FixStep]:
    catalog = case.finding.subject
    if not isinstance(catalog, CatalogSource) or catalog.is_openshift_default:
        return
    if (old := catalog.pod_config.get("securityContextConfig")) != "restricted":
        yield edit(
            catalog,
            f"Have OLM run the pod of catalog {catalog.name} with a restricted security context.",
            change("spec.grpcPodConfig.securityContextConfig", old, "restricted"),
        )


@cure(_RULE, "network-policy", proved=False)
def let_olm_in(case: Case) -> Iterator[FixStep]:
    """Only printed: to open a port is to grant access."""
    catalog = case.finding.subject
    policy = {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": f"{catalog.name}-from-olm", "namespace": catalog.namespace},
        "spec": {
            "podSelector": {"matchLabels": {CATALOG_LABEL: catalog.name}},
            "policyTypes": ["Ingress"],
            "ingress": [{"ports": [{"protocol": "TCP", "port": 50051}]}],
        },
    }
    yield by_hand(f"Allow traffic to port 50051 of the pod of catalog {catalog.name}.", policy)


@cure(_RULE, *_NO_IMAGE, "invalid-spec", "invalid-content", proved=False)
def switch_the_cluster_catalog_off(case: Case) -> Iterator[FixStep]:
    catalog = case.finding.subject
    if isinstance(catalog, ClusterCatalog) and not catalog.shows("Serving"):
        yield edit(
            catalog,
            f"If no extension needs ClusterCatalog {catalog.name}, tell OLM to skip it.",
            change("spec.availabilityMode", catalog.availability, "Unavailable"),
            loses="No extension installs or upgrades from it until it is Available again.",
        )
