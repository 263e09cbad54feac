"""More faults of OLM's install path, each staged as those in outages.py are."""

from functions.sandbox import objects
from functions.sandbox.client import OLM, address
from tests.real.olm import subscription_faults
from tests.real.olm.bundles import Bundle, crd
from tests.real.olm.outages import Outage
from tests.real.olm.tenant import GROUP

CSV = "ClusterServiceVersion"


def _outage(rule, code, recovers_to, **rest):
    return Outage(rule, code, [], "", None, recovers_to, **rest)


def _versions(tenant, **new):
    return Bundle(tenant.namespace), Bundle(tenant.namespace, "1.1.0", replaces="1.0.0", **new)


def _instance(tenant, bundle, size):
    return tenant.create(
        f"{bundle.crd['spec']['group']}/v1", "Instance", "odd", spec={"size": size}
    )


def wrong_catalog_namespace(tenant):
    tenant.offer(bundle := Bundle(tenant.namespace))
    tenant.subscribe(bundle.package, sourceNamespace="default")
    return _outage("unresolvable-subscription", "wrong-catalog-namespace", bundle)


def private_catalog(tenant):
    other = tenant.olm.tenant(f"{tenant.namespace}-other")
    other.publish(bundle := Bundle(tenant.namespace))
    tenant.add_group()
    tenant.subscribe(bundle.package, sourceNamespace=other.namespace)
    return _outage("unresolvable-subscription", "catalog-not-visible", bundle)


def second_subscription_wins(tenant):
    stable = Bundle(tenant.namespace)
    tenant.offer(stable, Bundle(tenant.namespace, "2.0.0", channel="other"))
    tenant.subscribe(stable.package)
    tenant.wait_installed(stable)
    tenant.subscribe(stable.package, called="again", channel="other")
    return _outage("unresolvable-subscription", "package-subscribed-twice", stable)


def generated_by_a_deleted_plan(tenant):
    tenant.offer(bundle := Bundle(tenant.namespace))
    tenant.subscribe(bundle.package, annotations={"olm.generated-by": "install-gone"})
    return _outage("stale-generated-by", "generating-plan-gone", bundle)


def bad_duration(tenant):
    timeout = {"operatorframework.io/bundle-unpack-timeout": "10"}
    tenant.client.patch(tenant.add_group(), {"metadata": {"annotations": timeout}})
    tenant.publish(bundle := Bundle(tenant.namespace))
    tenant.subscribe(bundle.package)
    return _outage("operator-group", "bad-duration", bundle)


def api_in_two_groups(tenant):
    first, bundle = tenant.olm.tenant(f"{tenant.namespace}-first"), Bundle(tenant.namespace)
    first.install(bundle)
    tenant.add_group(targetNamespaces=[first.namespace])
    tenant.publish(bundle)
    tenant.subscribe(bundle.package)
    return _outage("operator-group", "api-in-two-groups", bundle)


def switched_to_automatic(tenant):
    bundle, _ = _awaiting_approval(tenant)
    tenant.change_subscription(bundle.package, installPlanApproval="Automatic")
    return _outage("inherited-approval", "plan-from-before-switch", bundle)


def approved_too_early(tenant):
    """The test makes the first plan, which OLM leaves only after losing a race."""
    bundle, plan = _awaiting_approval(tenant)
    tenant.create(OLM, "InstallPlan", "install-early", spec=plan["spec"] | {"approved": True})
    return _outage("blocked-install-plan", "approved-too-early", bundle)


def plan_without_status(tenant):
    """The test removes the status, which OLM fails to write only after losing a race."""
    bundle, plan = _awaiting_approval(tenant)
    tenant.change_subscription(bundle.package, installPlanApproval="Automatic")
    path = f"{tenant.client.path(*address(plan))}/status"
    tenant.client.request("PATCH", path, {"status": None}, "application/merge-patch+json")
    return _outage("blocked-install-plan", "no-status", bundle)


def _awaiting_approval(tenant):
    tenant.offer(bundle := Bundle(tenant.namespace))
    sub = tenant.subscribe(bundle.package, installPlanApproval="Manual")
    tenant.wait_for_condition(sub, "InstallPlanPending")
    return bundle, tenant.wait_for_plan(bundle)


def unused_dead_catalog(tenant, home=""):
    tenant.offer(bundle := Bundle(tenant.namespace))
    spec = {"sourceType": "grpc", "image": tenant.catalog_image()}
    home = home or tenant.namespace
    tenant.client.create(objects.build(OLM, "CatalogSource", "retired", home, spec=spec))
    tenant.wait(lambda: "ImagePull" in str(tenant.client.list("Pod", home)), "the pull to fail")
    sub = tenant.subscribe(bundle.package)
    tenant.wait_for_condition(sub, "ResolutionFailed", "retired")
    return _outage("unavailable-catalog", "image-not-found", bundle)


def account_deleted(tenant):
    """Its startingCSV is an older version, which a plain reinstall would go back to."""
    old, new = _versions(tenant)
    tenant.offer(old, new)
    tenant.subscribe(old.package, startingCSV=old.csv_name)
    tenant.wait_installed(new)
    tenant.delete("ServiceAccount", new.package)
    tenant.client.patch(tenant.find(CSV, new.csv_name), {"metadata": {"labels": {"seen": "no"}}})
    return _outage("unmet-requirement", "account-missing", new)


def orphan(tenant):
    fault = subscription_faults.orphan(tenant)
    subscription_faults.release(tenant)
    return _outage(fault.rule, "not-referenced", fault.recovers_to)


def csv_deleted(tenant):
    fault = subscription_faults.csv_deleted(tenant)
    subscription_faults.release(tenant)
    return _outage(fault.rule, "csv-deleted", fault.recovers_to)


def _failed_upgrade(tenant):
    old, new = _versions(tenant, size_type="integer")
    tenant.install(old)
    odd = _instance(tenant, old, "large")
    tenant.publish(old, new)
    tenant.wait_for_plan(new, "Failed")
    tenant.wait_for_csv(old, phase="Replacing")
    return old, new, odd


def failed_upgrade(tenant):
    old, _, _ = _failed_upgrade(tenant)
    return _outage("failed-install-plan", "invalid-object", old, ends_waiting=True)


def failed_upgrade_corrected(tenant):
    _, new, odd = _failed_upgrade(tenant)
    _correct(tenant, odd)
    return _outage("failed-install-plan", "invalid-object", new)


def failed_install_corrected(tenant):
    bundle = Bundle(tenant.namespace, size_type="integer")
    tenant.client.create(Bundle(tenant.namespace).crd)
    tenant.offer(bundle)
    odd = _instance(tenant, bundle, "large")
    tenant.subscribe(bundle.package)
    tenant.wait_for_plan(bundle, "Failed")
    _correct(tenant, odd)
    return _outage("failed-install-plan", "invalid-object", bundle)


def _correct(tenant, odd):
    resource = f"instances.{odd['apiVersion'].partition('/')[0]}"
    patch = '{"spec":{"size":1}}'
    tenant.cluster.kubectl(
        "patch", resource, "odd", "-n", tenant.namespace, "--type=merge", "-p", patch
    )


def new_version_crashes(tenant):
    old, new = _versions(tenant, script="exit 1", container={"readinessProbe": _NEVER_READY})
    tenant.install(old)
    tenant.publish(old, new)
    tenant.wait_for_csv(old, phase="Replacing")
    return _outage("failing-operator-pod", "crashing", old, ends_waiting=True)


# Without a probe it would be Ready for a moment, and OLM would delete the old CSV.
_NEVER_READY = {"exec": {"command": ["false"]}}


def new_version_lacks_a_crd(tenant):
    old, new = _versions(tenant, needs_crd=crd(f"{tenant.namespace}.example.com", "Bucket"))
    tenant.install(old)
    tenant.publish(old, new)
    tenant.wait_for_csv(old, phase="Replacing")
    return _outage("unmet-requirement", "requirement-missing", old, ends_waiting=True)


def broken_old_version(tenant):
    old = Bundle(tenant.namespace, needs_crd=crd(f"{tenant.namespace}.example.com", "Bucket"))
    _, new = _versions(tenant)
    tenant.offer(old, new)
    tenant.subscribe(old.package, startingCSV=old.csv_name)
    tenant.wait_for_plan(new, "Complete")
    return _outage("duplicate-csv", "two-csvs", new)


def held_by_an_override(tenant):
    old, new = _versions(tenant)
    tenant.install(old)
    details = {"reason": "Freeze", "message": "not yet", "lastTransitionTime": objects.now()}
    overrides = [objects.condition("Upgradeable", "False", **details)]
    condition = tenant.find(f"{GROUP}/v2/OperatorCondition", old.csv_name)
    tenant.client.patch(condition, {"spec": {"overrides": overrides}})
    tenant.publish(old, new)
    tenant.wait_for_csv(new, reason="OperatorConditionNotUpgradeable")
    return _outage("blocked-upgrade", "held-by-override", new)
