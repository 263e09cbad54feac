"""Outages that opmedic only explains. Each function stages one in a `Tenant`, waits until the
cluster shows it, and returns an `Outage`. None of them involves opmedic:

    outage = wrong_channel(tenant := olm.tenant("any-name"))
    ...  # cure it, with `outage.by_hand()` or otherwise
    tenant.wait_installed(outage.recovers_to)
"""

from collections.abc import Callable
from dataclasses import dataclass

from functions.sandbox import objects
from functions.sandbox.crds import install_crds
from tests.real.olm.bundles import Bundle, crd
from tests.real.olm.tenant import CATALOG, GROUP


@dataclass(frozen=True)
class Outage:
    rule: str
    code: str
    on: list[dict]  # the finding must be on one of these
    mentions: str  # a name or a value that the reader needs
    by_hand: Callable[[], object] | None  # what the remedy says in words; its command follows
    recovers_to: Bundle | None  # None if only a new version of the operator would help
    normal_at_first: bool = False  # a healthy operator looks the same for some minutes
    proof: Callable[[object], object] | None = None  # waits until the tenant's operator works again
    ends_waiting: bool = False  # the cure leaves an upgrade that waits for approval


OUTAGES = []


def outage(stage):
    OUTAGES.append(stage)
    return stage


@outage
def no_group(tenant):
    bundle = Bundle("ledger")
    tenant.publish(bundle)
    subscription = tenant.subscribe("ledger")
    _wait_until_passed_over(tenant, "ledger")
    return Outage(
        "operator-group", "no-group", [subscription], "OperatorGroup", tenant.add_group, bundle
    )


@outage
def two_groups(tenant):
    bundle = Bundle("courier")
    groups = [tenant.add_group("first"), tenant.add_group("second")]
    tenant.publish(bundle)
    tenant.subscribe("courier")
    tenant.wait_for_condition(groups[1], "MultipleOperatorGroup")
    _wait_until_passed_over(tenant, "courier")
    return Outage(
        "operator-group",
        "several-groups",
        groups,
        "second",
        lambda: tenant.client.delete(groups[1]),
        bundle,
    )


@outage
def group_account_missing(tenant):
    bundle, account = Bundle("strongbox"), "scoped-installer"
    rbac = "rbac.authorization.k8s.io"
    rights = {
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": tenant.namespace}],
    }
    binding = objects.build(f"{rbac}/v1", "ClusterRoleBinding", tenant.namespace, None, **rights)
    namespace = tenant.client.get("Namespace", tenant.namespace)
    binding["metadata"]["ownerReferences"] = [objects.reference(namespace)]  # so that it goes too
    tenant.client.create(binding)
    group = tenant.add_group(serviceAccountName=account)
    tenant.publish(bundle)
    tenant.subscribe("strongbox")
    tenant.wait_for_condition(group, "OperatorGroupServiceAccount", account)
    tenant.wait_for_plan(bundle, "Installing")
    tenant.wait(lambda: "no operator group" in str(tenant.list("InstallPlan")), "the plan to stop")

    def cure():
        tenant.create("v1", "ServiceAccount", account)

    return Outage("operator-group", "no-service-account", [group], account, cure, bundle)


@outage
def wrong_install_mode(tenant):
    bundle = Bundle("trellis")
    group = tenant.add_group(targetNamespaces=[tenant.namespace, "default"])
    tenant.publish(bundle)
    tenant.subscribe("trellis")
    tenant.wait_for_csv(bundle, reason="UnsupportedOperatorGroup")

    def cure():
        tenant.client.patch(group, {"spec": {"targetNamespaces": [tenant.namespace]}})

    return Outage(
        "operator-group", "unsupported-install-mode", [group], "MultiNamespace", cure, bundle
    )


@outage
def group_selects_nothing(tenant):
    bundle, labels = Bundle("sieve"), {"team": "sieve"}
    group = tenant.add_group(targetNamespaces=None, selector={"matchLabels": labels})
    tenant.publish(bundle)
    tenant.subscribe("sieve")
    tenant.wait_for_plan(bundle, "Installing")

    def cure():
        namespace = tenant.client.get("Namespace", tenant.namespace)
        tenant.client.patch(namespace, {"metadata": {"labels": labels}})

    return Outage("operator-group", "no-targets", [group], "team", cure, bundle)


@outage
def wrong_catalog(tenant):
    bundle = Bundle("beacon")
    tenant.offer(bundle)
    subscription = tenant.subscribe("beacon", source="katalog")
    tenant.wait_for_condition(subscription, "ResolutionFailed", "katalog")

    def cure():
        tenant.change_subscription("beacon", source=CATALOG)

    return Outage(
        "unresolvable-subscription", "no-catalog", [subscription], "katalog", cure, bundle
    )


@outage
def wrong_starting_csv(tenant):
    bundle = Bundle("dynamo")
    tenant.offer(bundle)
    subscription = tenant.subscribe("dynamo", startingCSV="dynamo.v0.9.0")
    tenant.wait_for_condition(subscription, "ResolutionFailed", "dynamo.v0.9.0")

    def cure():
        tenant.change_subscription("dynamo", startingCSV=None)

    return Outage(
        "unresolvable-subscription", "no-starting-csv", [subscription], "startingCSV", cure, bundle
    )


@outage
def wrong_channel(tenant):
    bundle = Bundle("compass")
    tenant.offer(bundle)
    subscription = tenant.subscribe("compass", channel="stabel")
    tenant.wait_for_condition(subscription, "ResolutionFailed", "no operators found in channel")

    def cure():
        tenant.change_subscription("compass", channel=bundle.channel)

    return Outage("unresolvable-subscription", "no-channel", [subscription], "stabel", cure, bundle)


@outage
def wrong_package(tenant):
    bundle = Bundle("abacus")
    tenant.offer(bundle)
    subscription = tenant.subscribe("abacus-operator", called="abacus")
    tenant.wait_for_condition(subscription, "ResolutionFailed", "no operators found in package")

    def cure():
        tenant.change_subscription("abacus", name="abacus")

    return Outage(
        "unresolvable-subscription", "no-package", [subscription], "abacus-operator", cure, bundle
    )


@outage
def two_subscriptions(tenant):
    """On one channel OLM would serve both with one CSV."""
    stable, fast = Bundle("keel"), Bundle("keel", "2.0.0", channel="fast")
    tenant.offer(stable, fast)
    tenant.subscribe("keel")
    tenant.wait_installed(stable)
    second = tenant.subscribe("keel", called="keel-again", channel="fast")
    tenant.wait_for_condition(second, "ResolutionFailed", "keel-again")

    def cure():
        tenant.client.delete(second)

    return Outage(
        "unresolvable-subscription", "package-subscribed-twice", [second], "keel", cure, stable
    )


@outage
def missing_dependency(tenant):
    bundle = Bundle("mosaic", needs_package="tessera")
    tenant.offer(bundle)
    subscription = tenant.subscribe("mosaic")
    tenant.wait_for_condition(subscription, "ResolutionFailed", "requires an operator with package")

    def cure():
        tenant.publish(bundle, Bundle("tessera"))

    return Outage(
        "unresolvable-subscription", "missing-dependency", [subscription], "tessera", cure, bundle
    )


@outage
def catalog_image_missing(tenant):
    bundle = Bundle("quarry")
    tenant.add_group()
    source = tenant.add_catalog(tenant.catalog_image())
    tenant.subscribe("quarry")
    tenant.wait_for_pod_to_show("ImagePull", selector="olm.catalogSource")

    def cure():
        tenant.olm.push_bundle(bundle)
        tenant.olm.push_catalog(source["spec"]["image"], [bundle])

    return Outage(
        "unavailable-catalog", "image-not-found", [source], source["spec"]["image"], cure, bundle
    )


@outage
def bundle_image_missing(tenant):
    bundle = Bundle("parcel")
    tenant.add_group()
    tenant.publish(bundle, unpushed=[bundle])
    tenant.subscribe("parcel")
    tenant.wait_for_pod_to_show("ImagePull", selector="job-name")

    def cure():
        tenant.olm.push_bundle(bundle)

    return Outage(
        "blocked-unpack", "image-not-found", tenant.list("Job"), bundle.image, cure, bundle
    )


@outage
def required_crd_missing(tenant):
    needed = crd("certs.example.com", "Issuer")
    bundle = Bundle("orchard", needs_crd=needed)
    tenant.offer(bundle)
    tenant.subscribe("orchard")
    tenant.wait_for_plan(bundle, "Complete")
    tenant.wait_for_csv(bundle, phase="Pending", reason="RequirementsNotMet")
    csv, name = tenant.find("ClusterServiceVersion", bundle.csv_name), needed["metadata"]["name"]

    def cure():
        install_crds(tenant.client, [needed])

    return Outage(
        "unmet-requirement", "requirement-missing", [csv], name, cure, bundle, normal_at_first=True
    )


@outage
def automatic_held_by_manual(tenant):
    manual, automatic = Bundle("pylon"), Bundle("gantry")
    tenant.offer(manual, automatic)
    subscription = tenant.subscribe("pylon", installPlanApproval="Manual")
    tenant.approve(manual)
    tenant.wait_installed(manual)
    held = tenant.subscribe("gantry", installPlanApproval="Automatic")
    tenant.wait_for_condition(held, "InstallPlanPending")
    tenant.wait_for_plan(automatic, "RequiresApproval")
    return Outage(
        "inherited-approval", "manual-neighbour", [subscription], "gantry", None, automatic
    )


@outage
def not_upgradeable(tenant):
    old, new = Bundle("spindle"), Bundle("spindle", "1.1.0", replaces="1.0.0")
    tenant.install(old)
    kind = f"{GROUP}/v2/OperatorCondition"

    def operator_says(upgradeable, reason, message):
        details = {"reason": reason, "message": message, "lastTransitionTime": objects.now()}
        conditions = [objects.condition("Upgradeable", upgradeable, **details)]
        tenant.client.patch(tenant.find(kind, old.csv_name), {"spec": {"conditions": conditions}})

    operator_says("False", "Migrating", "a data migration is running")
    tenant.wait_for_condition(tenant.find(kind, old.csv_name), "Upgradeable", status="False")
    tenant.publish(old, new)
    tenant.wait_for_plan(new, "Complete")
    tenant.wait_for_csv(new, phase="Pending", reason="OperatorConditionNotUpgradeable")
    return Outage(
        "blocked-upgrade",
        "not-upgradeable",
        tenant.list("ClusterServiceVersion"),
        "data migration",
        lambda: operator_says("True", "Migrated", "the data migration is done"),
        new,
        normal_at_first=True,
    )


@outage
def quota_used_up(tenant):
    bundle = Bundle("ration")
    tenant.offer(bundle)
    tenant.subscribe("ration", installPlanApproval="Manual")
    tenant.wait_for_plan(bundle)  # the catalog and the unpack have had their pods
    quota = tenant.create("v1", "ResourceQuota", "no-pods", spec={"hard": {"pods": "1"}})
    tenant.approve(bundle)
    tenant.wait(lambda: "exceeded quota" in str(tenant.list("Deployment")), "the pod's refusal")

    def cure():
        tenant.client.patch(quota, {"spec": {"hard": {"pods": "5"}}})

    return Outage(
        "failing-operator-pod", "over-quota", tenant.list("Deployment"), "no-pods", cure, bundle
    )


def _wait_until_passed_over(tenant, name):
    """OLM has seen the Subscription, and says nothing about why it does not install it."""
    tenant.wait(lambda: tenant.status("Subscription", name).get("catalogHealth"), "OLM to see it")
    assert "state" not in tenant.status("Subscription", name)
    assert not tenant.list("InstallPlan")
