"""Outages of an operator's pod, as a real kubelet reports them. They are staged like `outages`."""

from tests.real.cluster.addresses import REGISTRY
from tests.real.olm.bundles import IDLE, Bundle
from tests.real.olm.outages import Outage

RULE = "failing-operator-pod"
POD_FAULTS = []


def pod_fault(stage):
    POD_FAULTS.append(stage)
    return stage


@pod_fault
def out_of_memory(tenant):
    # dd fills its whole buffer. The shell ends with dd's status, so the container is killed too.
    bundle = Bundle(
        "glacier", script=f"dd if=/dev/zero of=/dev/null bs=64M count=1 || exit; {IDLE}"
    )
    culprits = _install_until_looping(tenant, bundle)

    def cure():
        tenant.change_subscription("glacier", config={"resources": {"limits": {"memory": "256Mi"}}})
        tenant.restart_from_csv(bundle)

    return Outage(RULE, "out-of-memory", culprits, "32Mi", cure, bundle)


@pod_fault
def crash_loop(tenant):
    bundle = Bundle("tumbler", script=f'test -n "$REGION" || exit 2; {IDLE}')
    culprits = _install_until_looping(tenant, bundle)

    def cure():
        tenant.change_subscription("tumbler", config={"env": [{"name": "REGION", "value": "west"}]})
        tenant.restart_from_csv(bundle)

    return Outage(RULE, "crashing", culprits, "code 2", cure, bundle)


@pod_fault
def command_not_found(tenant):
    bundle = Bundle("phantom", container={"command": ["/manager"]})
    return Outage(
        RULE, "container-cannot-run", _install_until_looping(tenant, bundle), "/manager", None, None
    )


@pod_fault
def startup_probe_fails(tenant):
    probe = {"tcpSocket": {"port": 8081}, "periodSeconds": 2, "failureThreshold": 1}
    bundle = Bundle("sloth", container={"startupProbe": probe})
    return Outage(
        RULE, "killed-by-probe", _install_until_looping(tenant, bundle), "probe", None, None
    )


@pod_fault
def never_ready(tenant):
    bundle = Bundle("dormouse", container={"readinessProbe": {"tcpSocket": {"port": 8081}}})
    culprits = _install_until(tenant, bundle, "startedAt")
    tenant.wait(lambda: "Readiness probe failed" in str(tenant.list("Event")), "the probe to fail")
    return Outage(RULE, "not-ready", culprits, "probe", None, None, normal_at_first=True)


@pod_fault
def image_missing(tenant):
    image = f"{REGISTRY}/operators/mirage:v1"
    bundle = Bundle("mirage", container={"image": image})
    culprits = _install_until(tenant, bundle, "ImagePull")
    return Outage(
        RULE, "image-not-found", culprits, image, lambda: tenant.olm.push_operator(image), bundle
    )


@pod_fault
def secret_missing(tenant):
    source = {"secretRef": {"name": "cloud-credentials"}}
    bundle = Bundle("locksmith", container={"envFrom": [source]})
    culprits = _install_until(tenant, bundle, "CreateContainerConfigError")

    def cure():
        tenant.create("v1", "Secret", "cloud-credentials")

    return Outage(RULE, "container-not-started", culprits, "cloud-credentials", cure, bundle)


@pod_fault
def volume_missing(tenant):
    bundle = Bundle(
        "satchel",
        container={"volumeMounts": [{"name": "settings", "mountPath": "/settings"}]},
        pod={"volumes": [{"name": "settings", "configMap": {"name": "satchel-settings"}}]},
    )
    culprits = _install_until(tenant, bundle, "ContainerCreating")
    tenant.wait(lambda: "satchel-settings" in str(tenant.list("Event")), "the mount to fail")

    def cure():
        tenant.create("v1", "ConfigMap", "satchel-settings")

    return Outage(
        RULE, "volume-not-mounted", culprits, "satchel-settings", cure, bundle, normal_at_first=True
    )


@pod_fault
def no_node_fits(tenant):
    label = "example.com/accelerator"
    bundle = Bundle("kestrel", pod={"nodeSelector": {label: "true"}})
    culprits = _install_until(tenant, bundle, "Unschedulable")

    def cure():
        tenant.cluster.nodes[0].label(label, "true")

    return Outage(RULE, "unschedulable", culprits, "selector", cure, bundle, normal_at_first=True)


def _install_until(tenant, bundle, shown):
    tenant.offer(bundle)
    tenant.subscribe(bundle.package)
    pod = tenant.wait_for_pod_to_show(shown, selector=f"app={bundle.package}")
    return [pod, *tenant.list("Deployment")]


def _install_until_looping(tenant, bundle):
    pod, deployment = _install_until(tenant, bundle, "containerStatuses")

    def restarts():
        (container,) = tenant.status("Pod", pod["metadata"]["name"])["containerStatuses"]
        return container["restartCount"]

    tenant.wait(lambda: restarts() >= 3, "three restarts")
    return [pod, deployment]
