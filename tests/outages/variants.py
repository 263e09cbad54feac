"""More outages, from OLM's own states, and healthy clusters that look like them.

An outage returns the one object that its one finding is on. All labels are model-labelled.
"""

import json

from tests.outages.cluster import (
    DAY,
    Extension,
    Operator,
    Workload,
    ago,
    digest,
    name_of,
    set_condition,
    set_phase,
    stop,
)

OUTAGES, LOOK_ALIKES = [], []
BACK_OFF = "CrashLoopBackOff", "back-off 5m0s restarting failed container"


def outage(rule, *must_mention):
    def register(build):
        OUTAGES.append((build, rule, must_mention))
        return build

    return register


def look_alike(build):
    LOOK_ALIKES.append(build)
    return build


def neighbours(cluster, *packages):
    return [Operator(cluster, each, "operators").install() for each in packages]


def all_show(cluster, *condition):
    for subscription in cluster.all("Subscription"):
        set_condition(subscription, *condition)


def unsatisfiable(cluster, *clauses):
    message = f"constraints not satisfiable: {', '.join(clauses)}"
    all_show(cluster, "ResolutionFailed", True, "ConstraintsNotSatisfiable", message)


def prevented(cluster, message):
    all_show(cluster, "ResolutionFailed", True, "ErrorPreventedResolution", message)


def leave_out(cluster, *kinds):
    cluster.remove(*(item for kind in kinds for item in cluster.all(kind)))


def restart(operator, count, run, since, reason="Error"):
    """Its container ran for `run` minutes, and has run anew for `since`."""
    last = {"reason": reason, "exitCode": 137, "finishedAt": ago(since + 0.1)}
    last["startedAt"] = ago(since + 0.1 + run)
    status = operator.workload.pod["status"]["containerStatuses"][0]
    status |= {"restartCount": count, "lastState": {"terminated": last}}
    status["state"] = {"running": {"startedAt": ago(since)}}
    set_condition(operator.workload.deployment, "Available", True, age=since)


def unpack_job(cluster, package, age):
    image = f"registry.example.com/{package}-bundle:v2"
    config_map = cluster.add("ConfigMap", "olm", digest(image)[:63], age, cluster.community)
    template = {"spec": {"initContainers": [{"name": "pull", "image": image}]}}
    spec = {"activeDeadlineSeconds": 600, "template": template}
    all_show(cluster, "BundleUnpacking", True, "UnpackingInProgress")
    return cluster.add("Job", "olm", name_of(config_map), age, config_map, spec=spec)


def take_down(cluster, namespace, name):
    workload = Workload(cluster, namespace, name, 9 * DAY)
    workload.stall(60)
    stop(workload.pod, 60, *BACK_OFF, {"exitCode": 137, "reason": "OOMKilled"}, 14)
    return workload.deployment


def kill_catalog(cluster, catalog, pod):
    catalog["status"]["connectionState"]["lastObservedState"] = "TRANSIENT_FAILURE"
    stop(pod, 90, "ImagePullBackOff", "Back-off pulling image")
    prevented(
        cluster,
        f"failed to populate resolver cache from source {name_of(catalog)}/olm: failed to list "
        "bundles: rpc error: code = Unavailable desc = connection refused",
    )


@outage("unavailable-catalog", "retired:latest", r"spec\.secrets")
def dead_global_catalog_blocks_fifty(cluster):
    for number in range(50):
        Operator(cluster, f"tool{number}", f"team{number // 2}").install()
    catalog, pod = cluster.catalog("olm", "retired")
    kill_catalog(cluster, catalog, pod)
    return catalog


@outage("unavailable-catalog", "Startup probe failed", "prebuilt cache", "serving registry")
def slow_catalog_is_killed_by_its_probe(cluster):
    Operator(cluster, "db", age=30)
    kill_catalog(cluster, cluster.community, cluster.community_pod)
    last = {"exitCode": 2, "reason": "Error", "message": 'msg="serving registry"'}
    stop(cluster.community_pod, 90, *BACK_OFF, last, 20)
    cluster.event(cluster.community_pod, "Unhealthy", "Startup probe failed: timeout")
    return cluster.community


@outage("unavailable-catalog", "OOMKilled")
def catalog_crashes_and_its_connection_is_idle(cluster):
    Operator(cluster, "db").install()
    cluster.community["status"]["connectionState"]["lastObservedState"] = "IDLE"
    stop(cluster.community_pod, 90, *BACK_OFF, {"exitCode": 137, "reason": "OOMKilled"}, 20)
    return cluster.community


@outage("unresolvable-subscription", "olm/defaults", "4 Subscriptions")
def catalog_of_many_is_deleted(cluster):
    operators = [Operator(cluster, name).install() for name in ("aa", "bb", "cc")]
    operators.append(Operator(cluster, "new", age=30))
    missing = "UnhealthyCatalogSourceFound", "targeted catalogsource olm/defaults missing"
    for each in operators:
        each.subscription["spec"]["source"] = "defaults"
        set_condition(each.subscription, "CatalogSourcesUnhealthy", True, *missing, 30)
    return operators[-1].subscription


@outage("unresolvable-subscription", "invalid character")
def installed_csv_cannot_be_read(cluster):
    operators = neighbours(cluster, "aa", "db", "zz")
    prevented(
        cluster,
        "failed to populate resolver cache from source @existing/operators: failed to retrieve "
        "properties of csv \"db.v1.0.0\": invalid character 'p'",
    )
    return operators[1].csv


@outage("unresolvable-subscription", "something new")
def unknown_error_prevents_resolution(cluster):
    neighbours(cluster, "aa", "bb")
    new = Operator(cluster, "db", "operators", age=30)
    prevented(cluster, "something new went wrong")
    return new.subscription


@outage("unresolvable-subscription", "without any candidates")
def old_olm_names_the_guilty_one_in_an_event(cluster):
    Operator(cluster, "aa", "operators", age=30)
    guilty = Operator(cluster, "db", "operators", age=30)
    message = (
        "constraints not satisfiable: db has a dependency without any candidates to satisfy it, "
        "db is mandatory"
    )
    cluster.event(cluster.namespace("operators"), "ResolutionFailed", message)
    return guilty.subscription


@outage("unresolvable-subscription", "no channel stable")
def channel_of_an_installed_operator_is_retired(cluster):
    operators = neighbours(cluster, "db", "db-backup", "zz")
    unsatisfiable(
        cluster,
        "subscription db-backup exists",
        "no operators found in channel stable of package db-backup in the catalog referenced by "
        "subscription db-backup",
    )
    return operators[1].subscription


@outage("unexplained-operator", "UpgradeAvailable")
def upgrade_is_seen_and_never_planned(cluster):
    operator = Operator(cluster, "db").install()
    operator.subscription["status"]["state"] = "UpgradeAvailable"
    return operator.subscription


@outage("operator-group", "OwnNamespace")
def several_targets_take_in_its_own_namespace(cluster):
    operator = Operator(cluster, "db", age=30).make_csv("1.0.0", 30)
    operator.group["spec"]["targetNamespaces"] = ["db", "apps"]
    operator.group["status"]["namespaces"] = ["db", "apps"]
    operator.csv["spec"]["installModes"][0]["supported"] = False
    message = "OwnNamespace InstallModeType not supported, cannot configure to watch own namespace"
    set_phase(operator.csv, "Failed", "UnsupportedOperatorGroup", message, 30)
    return operator.group


@outage("operator-group", "InstallModeType not supported")
def install_mode_in_a_dump_without_groups(cluster):
    several_targets_take_in_its_own_namespace(cluster)
    leave_out(cluster, "OperatorGroup")
    return cluster.all("ClusterServiceVersion")[0]


@outage("blocked-unpack", "quota", "aa-bundle", "bb-bundle", "cc-bundle")
def quota_holds_three_unpack_jobs(cluster):
    for package in ("aa", "bb", "cc"):
        Operator(cluster, package, "operators", age=8)
    jobs = [unpack_job(cluster, package, 8 - n) for n, package in enumerate(("aa", "bb", "cc"))]
    for job in jobs:
        refusal = f'pods "{name_of(job)}-x" is forbidden: failed quota: cap: must specify cpu'
        cluster.event(job, "FailedCreate", f"Error creating: {refusal}")
    return jobs[0]


@outage("blocked-unpack", "quota")
def held_unpack_in_a_dump_without_config_maps(cluster):
    job = quota_holds_three_unpack_jobs(cluster)
    leave_out(cluster, "ConfigMap")
    return job


@outage("failed-install-plan", "PrometheusRule db-alerts")
def one_failed_plan_for_three_upgrades(cluster):
    first, guilty, last = (e.make_csv("2.0.0", 40) for e in neighbours(cluster, "aa", "db", "zz"))
    plan = guilty.plan
    step = {"resource": {"kind": "PrometheusRule", "name": "db-alerts"}, "status": "Unknown"}
    plan["status"]["plan"].append({"resolving": "db.v2.0.0", **step})
    for each in (first, guilty, last):
        if each is not guilty:
            cluster.remove(each.plan)
            plan["spec"]["clusterServiceVersionNames"].append(name_of(each.csv))
        each.plan = plan
        each.subscription["status"]["installPlanRef"]["name"] = name_of(plan)
        each.fail_plan(39, "the server could not find the requested resource")
        each.lack(40, "ServiceAccount", each.package, "NotPresent", "does not exist")
    return guilty.subscription


@outage("blocked-upgrade", r"db\.v1\.0\.0", r"db\.v1\.0\.1", "cannot pull", "delete CSV")
def broken_version_blocks_its_fix(cluster):
    operator = Operator(cluster, "db", age=DAY).make_csv("1.0.0", DAY).deploy(DAY)
    stop(operator.stall(DAY), DAY, "ImagePullBackOff", "Back-off pulling image")
    broken = json.dumps(operator.csv["status"])
    operator.make_csv("1.0.1", 40).old_csv["status"] = json.loads(broken)
    operator.lack(40, "CustomResourceDefinition", operator.crd, "NotPresent", "from its first look")
    return operator.old_csv


@outage("failing-operator-pod", "OOMKilled", "41 restarts")
def pod_is_ready_between_two_crashes(cluster):
    operator = Operator(cluster, "db").install()
    restart(operator, 41, run=2, since=1, reason="OOMKilled")
    return operator.workload.pod


@outage("failing-operator-pod", "architecture")
def operator_image_is_for_another_processor(cluster):
    pod = Operator(cluster, "db", age=20).make_csv("1.0.0", 20).deploy(20).stall(20)
    last = {"exitCode": 255, "reason": "Error", "message": "exec /manager: exec format error"}
    stop(pod, 20, *BACK_OFF, last, 8)
    return pod


@outage("failing-operator-pod", "Multi-Attach", "holds the volume")
def new_pod_waits_for_the_old_ones_volume(cluster):
    pod = Operator(cluster, "db").install().make_csv("2.0.0", 20).deploy(20).stall(20)
    stop(pod, 20, "ContainerCreating")
    cluster.event(pod, "FailedAttachVolume", 'Multi-Attach error for volume "pvc-1"')
    return pod


@outage("failing-operator-pod", "terminating", r"example\.com/audit")
def old_pod_never_goes(cluster):
    operator = Operator(cluster, "db").install()
    pod = operator.stall(30)
    pod["metadata"] |= {"deletionTimestamp": ago(30), "finalizers": ["example.com/audit"]}
    return pod


@outage("failing-operator-pod", "not in the input")
def failing_deployment_in_a_dump_without_pods(cluster):
    operator = Operator(cluster, "db").install()
    operator.stall(30)
    leave_out(cluster, "Pod")
    return operator.workload.deployment


@outage("failing-operator-pod", "LimitRange")
def limit_range_refuses_an_upgrades_pod(cluster):
    operator = Operator(cluster, "db").install().make_csv("2.0.0", 20).deploy(20)
    cluster.remove(operator.stall(20))
    operator.workload.deployment["status"] |= {"replicas": 1, "updatedReplicas": 0}
    refusal = (
        'pods "db-x" is forbidden: maximum memory usage per Container is 1Gi, but limit is 2Gi'
    )
    set_condition(
        operator.workload.replica_set, "ReplicaFailure", True, "FailedCreate", refusal, 20
    )
    return operator.workload.deployment


@outage("rollout-deadlock", "ConfigMap db/a1b2c3")
def leader_is_recorded_in_a_config_map(cluster):
    operator = Operator(cluster, "db").install()
    record = {"holderIdentity": f"{name_of(operator.workload.pod)}_7c1f", "renewTime": ago(0)}
    lock = cluster.add("ConfigMap", "db", "a1b2c3.example.com", 3 * DAY)
    lock["metadata"]["annotations"]["control-plane.alpha.kubernetes.io/leader"] = json.dumps(record)
    stop(operator.make_csv("2.0.0", 30).deploy(30).stall(30), 30)
    return operator.workload.deployment


@outage("flapping-csv", "deployment changed")
def something_keeps_changing_the_deployment(cluster):
    operator = Operator(cluster, "db").install()
    for age in (0.8, 0.6, 0.4, 0.2):
        changed = "installing: deployment changed old hash=5d8, new hash=7f9"
        set_phase(operator.csv, "Failed", "ComponentUnhealthy", changed, age)
        set_phase(operator.csv, "Pending", "NeedsReinstall", changed, age)
        set_phase(operator.csv, "Succeeded", "InstallSucceeded", "completed", age)
    return operator.csv


@outage("orphaned-webhook", "vaa", "vbb", "vcc")
def three_webhooks_outlive_one_operator(cluster):
    service = {"namespace": "olm", "name": "gone-service"}
    hooks = {n: [{"name": n, "clientConfig": {"service": service}}] for n in ("vaa", "vbb", "vcc")}
    kind = "ValidatingWebhookConfiguration"
    left = [cluster.add(kind, "", f"{n}-x7k2p", DAY, webhooks=each) for n, each in hooks.items()]
    return left[0]


@outage("stalled-olm", "catalog-operator")
def three_subscriptions_are_never_touched(cluster):
    operators = [Operator(cluster, name, "operators", age=30) for name in ("aa", "bb", "cc")]
    for each in operators:
        del each.subscription["status"]
    return operators[0].subscription


@outage("unavailable-catalog", "cache for catalog")
def serving_catalog_cannot_be_read_by_three_extensions(cluster):
    for name in ("aa", "bb", "cc"):
        message = (
            f'error walking catalogs: error getting package "{name}" from catalog "main": '
            'cache for catalog "main" not found'
        )
        Extension(cluster, name).say("Progressing", True, "Retrying", message, 3 * DAY)
    return cluster.cluster_catalog("main")


@outage("stalled-olm", "catalogd", "OOMKilled")
def catalogd_is_down(cluster):
    serving_catalog_cannot_be_read_by_three_extensions(cluster)
    return take_down(cluster, "olmv1-system", "catalogd-controller-manager")


@outage("stuck-extension", "main has availabilityMode Unavailable")
def only_catalog_is_switched_off(cluster):
    cluster.cluster_catalog("main")["spec"]["availabilityMode"] = "Unavailable"
    extension = Extension(cluster, "db", 30, installed=False)
    extension.say("Progressing", True, "Retrying", 'no bundles found for package "db"', 30)
    return extension.item


@outage("unavailable-catalog", "no such host")
def olm_cannot_look_up_a_ready_catalog(cluster):
    Operator(cluster, "db", age=30)
    cluster.community["status"]["connectionState"]["lastObservedState"] = "TRANSIENT_FAILURE"
    lookup = "dial tcp: lookup community.olm.svc on 10.96.0.10:53: no such host"
    prevented(cluster, f"error using catalog community (in namespace olm): {lookup}")
    return cluster.community


@outage("unavailable-catalog", "no endpoint", "olm.managed=true")
def catalogs_service_selects_no_pod(cluster):
    cluster.community["status"]["registryService"] = {"serviceName": "community"}
    selector = {"olm.catalogSource": "community", "olm.managed": "true"}
    cluster.all("Service")[0]["spec"] = {"selector": selector}
    return olm_cannot_look_up_a_ready_catalog(cluster)


def failed_unpack(cluster):
    Operator(cluster, "db", age=30)
    job = unpack_job(cluster, "db", 30)
    late = "Job was active longer than specified deadline"
    set_condition(job, "Failed", True, "DeadlineExceeded", late, 20)
    all_show(cluster, "BundleUnpackFailed", True, "BundleUnpackFailed", late)
    return job


@outage("failed-bundle-unpack", "db-bundle:v2", "x509", "Add the CA")
def only_events_are_left_of_the_unpack_pod(cluster):
    job = failed_unpack(cluster)
    pod = cluster.add("Pod", "olm", f"{name_of(job)[:58]}x7k2p", 30, job)
    cluster.event(pod, "Failed", "Failed to pull image: x509: unknown authority", age=22)
    cluster.event(pod, "Failed", "Error: ImagePullBackOff", age=21)
    cluster.remove(pod)
    return job


@outage("failed-bundle-unpack", "requests.memory: 1Gi used of 1Gi")
def memory_quota_is_full_and_the_events_are_gone(cluster):
    full = {"requests.memory": "1Gi"}
    cluster.add("ResourceQuota", "olm", "cap", DAY, status={"hard": full, "used": full})
    return failed_unpack(cluster)


@outage("stalled-olm", "catalog-operator", "OOMKilled")
def olm_is_down_in_a_namespace_of_its_own(cluster):
    three_subscriptions_are_never_touched(cluster)
    Workload(cluster, "lifecycle", "olm-operator", 9 * DAY)
    return take_down(cluster, "lifecycle", "catalog-operator")


@outage("stuck-uninstall", "csv-cleanup", "olm-operator")
def csv_finalizer_holds_its_namespace(cluster):
    operator, finalizer = Operator(cluster, "db").install(), "operators.coreos.com/csv-cleanup"
    cluster.remove(operator.subscription)
    namespace = cluster.namespace("db")
    for item in (operator.csv, namespace):
        item["metadata"]["deletionTimestamp"] = ago(30)
    operator.csv["metadata"]["finalizers"] = [finalizer]
    held = f"Some content has finalizers remaining: {finalizer} in 1 resource instances"
    set_condition(namespace, "NamespaceFinalizersRemaining", True, "SomeFinalizersRemain", held)
    return operator.csv


def installed_with_a_webhook(cluster):
    operator = Operator(cluster, "db").install()
    hooks = [
        {"name": "vdb", "clientConfig": {"service": {"namespace": "db", "name": "db-service"}}}
    ]
    cluster.add("Service", "db", "db-metrics", DAY)
    kind, labels = "ValidatingWebhookConfiguration", operator.owner_labels()
    return cluster.add(kind, "", "vdb-x7k2p", DAY, labels=labels, webhooks=hooks)


@outage("orphaned-webhook", "db/db-service does not exist")
def webhook_of_a_succeeded_csv_has_lost_its_service(cluster):
    return installed_with_a_webhook(cluster)


@outage("unavailable-catalog", "malformed")
def ready_catalog_answers_with_an_error(cluster):
    neighbours(cluster, "aa", "db")
    error = "rpc error: code = Unknown desc = database disk image is malformed"
    prevented(cluster, f"error using catalogsource olm/community: failed to list bundles: {error}")
    return cluster.community


@outage("stuck-uninstall", "monitor/metrics", "MissingEndpoints")
def one_silent_api_holds_three_namespaces(cluster):
    take_down(cluster, "monitor", "metrics")
    cluster.add("Service", "monitor", "metrics", DAY, spec={"selector": {"app": "metrics"}})
    spec = {"service": {"namespace": "monitor", "name": "metrics"}}
    api = cluster.add("APIService", "", "v1beta1.metrics.k8s.io", DAY, spec=spec)
    set_condition(api, "Available", False, "MissingEndpoints", "no addresses", 60)
    for namespace in map(cluster.namespace, ("aa", "bb", "cc")):
        namespace["metadata"]["deletionTimestamp"] = ago(30)
        stale = "metrics.k8s.io/v1beta1: stale GroupVersion discovery"
        set_condition(
            namespace, "NamespaceDeletionDiscoveryFailure", True, "DiscoveryFailed", stale
        )
    return api


@outage("operator-group", "copy of the CSV in operators")
def operator_serves_all_namespaces_already(cluster):
    operator = Operator(cluster, "db", age=40).make_csv("1.0.0", 40)
    operator.csv["metadata"]["labels"]["olm.copiedFrom"] = "operators"
    set_phase(operator.csv, "Succeeded", "Copied", "The operator is running in operators", 40)
    return operator.subscription


@outage("unresolvable-subscription", r"upgrades lib\.v1\.0\.0")
def dependency_is_held_back_by_an_unclaimed_csv(cluster):
    old = Operator(cluster, "lib", "operators").install()
    cluster.remove(old.subscription)
    new = Operator(cluster, "db", "operators", age=30)
    unsatisfiable(
        cluster,
        "subscription db exists",
        "bundle db.v1.0.0 requires an operator with package: lib and with version in range: >=2",
        "clusterserviceversion lib.v1.0.0 exists and is not referenced by a subscription",
        "community/olm/stable/lib.v2.0.0 and @existing/operators//lib.v1.0.0 originate from "
        "package lib",
    )
    return new.subscription


@look_alike
def catalog_that_answered_with_an_error_was_just_replaced(cluster):
    catalog = ready_catalog_answers_with_an_error(cluster)
    catalog["status"]["connectionState"]["lastConnect"] = ago(2)


@look_alike
def webhook_has_its_service(cluster):
    installed_with_a_webhook(cluster)
    cluster.add("Service", "db", "db-service", DAY, spec={"selector": {"app": "db-manager"}})


@look_alike
def another_catalog_operator_is_down(cluster):
    take_down(cluster, "shop", "catalog-operator")


@look_alike
def pod_crashed_at_first_and_has_outlived_that(cluster):
    restart(Operator(cluster, "db").install(), 6, run=0.2, since=3)


@look_alike
def old_pod_has_just_restarted_after_a_long_run(cluster):
    restart(Operator(cluster, "db").install(), 12, run=DAY, since=0.5)


@look_alike
def old_pod_is_not_yet_ready_after_a_reboot(cluster):
    operator = Operator(cluster, "db").install()
    restart(operator, 12, run=DAY, since=0.5, reason="Unknown")
    operator.stall(0.5)
    set_condition(operator.workload.pod, "Ready", False, age=0.5)
    operator.workload.pod["status"]["containerStatuses"][0]["ready"] = False


@look_alike
def pod_was_moved_by_three_drains(cluster):
    operator = Operator(cluster, "db").install()
    for age in (25, 12, 1):
        set_phase(operator.csv, "Failed", "ComponentUnhealthy", "not available", age)
        set_phase(operator.csv, "Succeeded", "InstallSucceeded", "completed", age - 0.5)


@look_alike
def upgrade_has_just_been_seen(cluster):
    status = Operator(cluster, "db").install().subscription["status"]
    status |= {"state": "UpgradeAvailable", "lastUpdated": ago(1)}


@look_alike
def catalog_comes_a_moment_after_its_subscription(cluster):
    Operator(cluster, "db", age=0.2).subscription["spec"]["source"] = "own"
    unsatisfiable(
        cluster,
        "no operators found from catalog own in namespace olm referenced by subscription db",
        "subscription db exists",
    )


@look_alike
def unpack_has_begun_in_a_dump_without_config_maps(cluster):
    Operator(cluster, "db", age=2)
    unpack_job(cluster, "db", 2)
    leave_out(cluster, "ConfigMap")


@look_alike
def catalog_pod_is_starting_beside_a_stale_connection(cluster):
    Operator(cluster, "db").install()
    stop(cluster.community_pod, 1)
