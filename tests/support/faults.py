"""Faults staged on the real API server. Each returns the object whose event tells of it."""

from functions.sandbox import objects


def dead_catalog_pod(cluster, name="catalog", namespace=objects.NAMESPACE):
    source = cluster.find("CatalogSource", name, namespace)
    source = source or cluster.load(objects.catalog_source(name, namespace))[0]
    return cluster.create(objects.catalog_pod(source, phase="Failed", reason="Evicted"))


def dead_leader(cluster, name="db", namespace=objects.NAMESPACE):
    holder = objects.pod(name, namespace, "Failed", "Terminated")
    return cluster.load(holder, objects.lock(holder, f"{name}-lock"))[0]


def wedged_subscription(cluster, name="db", namespace=objects.NAMESPACE, **status):
    plan = objects.install_plan(objects.subscription(name, namespace), f"{name}.v1.0.0")
    status = objects.installed_status(plan) | status
    return cluster.load(objects.subscription(name, namespace, status=status))[0]


# A function's target -> the fault that it repairs at once.
AT_ONCE = {
    "replace_catalog_pod": dead_catalog_pod,
    "release_leader_lock": dead_leader,
    "reset_subscription_status": wedged_subscription,
}
