"""Faults of a Subscription that opmedic repairs. OLM itself makes each, the wedge included.

Each function stages one in a `Tenant`, and works beside a running opmedic on any host: the
Subscription is opted out while its fault is made, until `release`.
"""

import time
from dataclasses import dataclass

import pytest

from tests.real.olm import supplied
from tests.real.olm.bundles import Bundle, crd
from tests.real.olm.tenant import IGNORE

HELD = {IGNORE: "true"}
TRIES = 10


@dataclass(frozen=True)
class SubscriptionFault:
    rule: str
    recovers_to: Bundle
    writes: tuple[str, ...] = ("patch subscriptions/status",)
    olm_repairs_it = False
    most_repairs = 2  # OLM can write its stale status back once

    def wait_until_repaired(self, tenant):
        tenant.wait_installed(self.recovers_to)

    def stands(self, tenant):
        """The Subscription has no CSV that exists."""
        (subscription,) = tenant.list("Subscription")
        installed = subscription["status"].get("installedCSV")
        return not (installed and tenant.find("ClusterServiceVersion", installed))


def release(tenant):
    for subscription in tenant.list("Subscription"):
        tenant.client.patch(subscription, {"metadata": {"annotations": {IGNORE: None}}})


def wedged(tenant):
    bundle = Bundle(tenant.namespace)
    _install(tenant, bundle)
    _recreate_until_wedged(tenant, bundle)
    return SubscriptionFault("wedged-subscription", bundle)


def wedged_with_an_old_starting_csv(tenant):
    old, new = Bundle(tenant.namespace), Bundle(tenant.namespace, "1.1.0", replaces="1.0.0")
    _install(tenant, old, new, startingCSV=old.csv_name)
    _recreate_until_wedged(tenant, new, startingCSV=old.csv_name)
    return SubscriptionFault("wedged-subscription", new)


def orphan(tenant):
    bundle = Bundle(tenant.namespace)
    _install(tenant, bundle)
    tenant.delete("Subscription", bundle.package)
    subscription = tenant.subscribe(bundle.package, called="from-git", annotations=HELD)
    tenant.wait_for_condition(subscription, "ResolutionFailed", "not referenced by a subscription")
    return SubscriptionFault("orphan-csv", bundle)


def orphan_left_replacing(tenant):
    package = tenant.namespace
    needed = crd(f"{package}.example.com", "Bucket")
    old, new = Bundle(package), Bundle(package, "1.1.0", replaces="1.0.0", needs_crd=needed)
    _install(tenant, old)
    tenant.publish(old, new)
    plan = tenant.wait_for_plan(new, "Complete")
    tenant.wait_for_csv(old, phase="Replacing")
    tenant.wait(
        lambda: tenant.status("Subscription", package)["installedCSV"] == new.csv_name,
        "the Subscription to move on",
    )
    # A person clears the failed upgrade away, and then mends its cause.
    tenant.client.delete(plan)
    time.sleep(10)  # OLM may be running the plan again from its cache, and would remake the CSV
    tenant.delete("ClusterServiceVersion", new.csv_name)
    tenant.client.create(needed)
    tenant.wait_for_condition(tenant.find("Subscription", package), "InstallPlanMissing")
    return SubscriptionFault("orphan-csv", new)


def csv_deleted(tenant):
    bundle = Bundle(tenant.namespace)
    _install(tenant, bundle)
    for _ in range(TRIES):
        plan = tenant.status("Subscription", bundle.package)["installPlanRef"]
        time.sleep(5)  # a CSV that is deleted during a resolution is installed again
        tenant.delete("ClusterServiceVersion", bundle.csv_name)
        if _is_left_waiting_for(plan, tenant, bundle):
            return SubscriptionFault("missing-csv", bundle)
        tenant.wait_installed(bundle)
    pytest.fail("OLM kept reinstalling it")


def unpack_failed(tenant):
    """The bundle's image is pushed only after its Job has failed."""
    bundle = Bundle(tenant.namespace)
    in_a_minute = {
        "metadata": {"annotations": {"operatorframework.io/bundle-unpack-timeout": "1m"}}
    }
    tenant.client.patch(tenant.add_group(), in_a_minute)
    tenant.publish(bundle, unpushed=[bundle])
    tenant.subscribe(bundle.package, annotations=HELD)
    if supplied.is_old():  # it reads that from the plan
        tenant.client.patch(tenant.wait_for_plan(bundle, "Installing"), in_a_minute)
    tenant.wait(lambda: "DeadlineExceeded" in str(tenant.list("Subscription")), "OLM to give up")
    tenant.olm.push_bundle(bundle)
    retry = "delete installplans" if supplied.is_old() else "patch subscriptions"
    return SubscriptionFault("failed-bundle-unpack", bundle, ("delete jobs", retry))


def _install(tenant, *bundles, **spec):
    tenant.offer(*bundles)
    tenant.subscribe(tenant.namespace, annotations=HELD, **spec)
    tenant.wait_installed(bundles[-1])
    tenant.wait_for_plan(bundles[-1], "Complete")


def _recreate_until_wedged(tenant, bundle, **spec):
    """As Argo CD does. A resolution that began before the recreation ends by writing the old
    status to the new Subscription."""
    for _ in range(TRIES):
        old = tenant.find("Subscription", bundle.package)
        plan = old["status"]["installPlanRef"]
        for count in range(10):  # each change sets off a resolution
            tenant.client.patch(old, {"metadata": {"annotations": {"sync": str(count)}}})
            time.sleep(0.1)
        tenant.client.delete(old)
        tenant.subscribe(bundle.package, annotations=HELD, **spec)
        tenant.wait(lambda: not tenant.list("InstallPlan"), "the plans to be collected")
        tenant.delete("ClusterServiceVersion", bundle.csv_name)
        if _is_left_waiting_for(plan, tenant, bundle):
            return
        tenant.wait_installed(bundle)
    pytest.fail("OLM did not wedge the Subscription")


def _is_left_waiting_for(plan, tenant, bundle):
    """With the CSV gone, OLM either waits for the old plan for ever, or makes a new one."""

    def verdict():
        status = tenant.status("Subscription", bundle.package)
        if (named := status.get("installPlanRef", plan))["uid"] != plan["uid"]:
            return named
        return status.get("state") == "UpgradePending" and plan

    tenant.wait(verdict, "OLM to miss the CSV")
    time.sleep(5)  # a resolution may still be on its way
    return tenant.wait(verdict, "OLM to miss the CSV") is plan
