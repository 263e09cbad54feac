"""What can happen in the random world, as choices of (function, *arguments)."""

from functions.sandbox import objects
from tests.faults.choices import calls, one_of, usually

SLOT = one_of(0, 1)
OPT_OUTS = {
    "ignored": {"annotations": {"opmedic/ignore": "true"}},
    "ignored by label": {"labels": {"opmedic/ignore": "true"}},
    "ignored, with a domain": {"annotations": {"opmedic.io/ignore": "true"}},
    "ignored, in another case": {"labels": {"opmedic/Ignore": "true"}},
}
# Each variant's CatalogSource. Only "plain" has no opt-out, and none needs a placement.
_BY_ADDRESS = {"image": None, "address": "catalog.invalid:50051"}
CATALOGS = {"plain": objects.catalog_source(spec=_BY_ADDRESS)} | {
    f"catalog {variant}": objects.catalog_source(
        f"ignored-{index}", metadata=metadata, spec=_BY_ADDRESS
    )
    for index, (variant, metadata) in enumerate(OPT_OUTS.items())
}
# Only the second name says that it is a lock.
LOCK_NAMES = ("marker", "leader-lock")
# The first could be a StatefulSet's.
LEADER_NAMES = ("leader-0", "leader-x7k2p")
OWNERS = {
    "of a job": ("batch/v1", "Job"),
    "of a pipeline": ("tekton.dev/v1", "TaskRun"),
    "of a stateful set": ("apps/v1", "StatefulSet"),
}
STATUSES = {
    "evicted": objects.pod_status("Failed", "Evicted"),
    "succeeded": objects.pod_status("Succeeded"),
    "running": objects.pod_status("Running"),
    "pending": objects.pod_status("Pending"),
    "failed, yet running": objects.pod_status("Running") | {"phase": "Failed"},
}
STATUS = one_of("evicted", *STATUSES)
_RESTORED = {"labels": {"velero.io/restore-name": "r"}}
_UNPACK_FAILURE = {"reason": "InstallCheckFailed", "message": "Bundle unpacking failed"}


def furnish(world):
    """What never changes: the catalogs, and the ConfigMaps that own Jobs."""
    for source in CATALOGS.values():
        world.put(source)
    plain, ignored = (
        world.state["CatalogSource", _catalog_name(each)] for each in ("plain", "catalog ignored")
    )
    for source, name, metadata in [
        (plain, "unpack", {}),
        (plain, "unpack-ignored", OPT_OUTS["ignored"]),
        (plain, "of-no-catalog", {"ownerReferences": None}),
        (ignored, "of-another-catalog", {}),
    ]:
        world.put(objects.unpack_config_map(source, name, metadata=metadata))


def catalog_pod(world, slot, status, variant):
    source = world.state["CatalogSource", _catalog_name(variant)]
    metadata = {
        "update pod": {"labels": {"olm.catalogSource": ""}},
        "no label": {"labels": None},
        "no owner": {"ownerReferences": None},
        **OPT_OUTS,
    }.get(variant, {})
    name = f"catalog-{slot}"
    world.put(objects.catalog_pod(source, name, metadata=metadata, status=STATUSES[status]))


def stuck_catalog_pod(world, slot, variant):
    catalog_pod(world, slot, "running", variant)
    terminate(world, f"catalog-{slot}")
    node(world, ready=False)


def leader(world, slot, status, variant):
    """A pod with the holder's name. It is the holder only once it takes the lock."""
    metadata = {"one-off": {"ownerReferences": None}, **OPT_OUTS}.get(variant, {})
    if variant in OWNERS:
        owner = objects.build(*OWNERS[variant], "owner", objects.NAMESPACE)
        metadata = objects.owned_by(owner, controller=True)
    world.put(objects.replica(LEADER_NAMES[slot], metadata=metadata, status=STATUSES[status]))


def lock(world, slot, variant):
    holder = world.state.get(("Pod", LEADER_NAMES[slot])) or objects.pod(LEADER_NAMES[slot])
    two_owners = [objects.reference(holder), objects.reference(objects.pod("other"))]
    overrides = {
        "data": {"data": {"key": "value"}},
        "binary data": {"binaryData": {"key": "AA=="}},
        "lease": {"metadata": {"annotations": {"control-plane.alpha.kubernetes.io/leader": "{}"}}},
        "controller": {"metadata": objects.owned_by(holder, controller=True)},
        "labelled": {"metadata": {"labels": {"step": "build"}}},
        "annotated": {"metadata": {"annotations": {"result": "passed"}}},
        "immutable": {"immutable": True},
        "no owner": {"metadata": {"ownerReferences": None}},
        "restored": {"metadata": {"ownerReferences": None, **_RESTORED}},
        "restored, with data": {
            "metadata": {"ownerReferences": None, **_RESTORED},
            "data": {"key": "value"},
        },
        "restored, with its owner": {"metadata": _RESTORED},
        "two owners": {"metadata": {"ownerReferences": two_owners}},
        **{name: {"metadata": metadata} for name, metadata in OPT_OUTS.items()},
    }.get(variant, {})
    world.put(objects.lock(holder, LOCK_NAMES[slot], **overrides))


def leader_with_lock(world, slot, status, pod_variant, lock_variant):
    leader(world, slot, status, pod_variant)
    lock(world, slot, lock_variant)


def subscription(world, slot, variant):
    current, older = f"op{slot}.v1.0.0", f"op{slot}.v0.9.0"
    metadata = {"restored": _RESTORED, **OPT_OUTS}.get(variant, {})
    starting = {
        "starts older": older,
        "starts the same": current,
        "upgrading from its start": older,
    }
    spec = {"startingCSV": starting[variant]} if variant in starting else {}
    obj = objects.subscription(
        f"op{slot}", source=_catalog_name(variant), metadata=metadata, spec=spec
    )
    is_own = variant in ("CSV removed", "first install", "restored")
    since = "2999-01-01T00:00:00Z" if is_own else objects.LONG_AGO
    status = objects.installed_status(_plan(slot, "named"), since)
    status |= {"state": "UpgradePending", "lastUpdated": objects.LONG_AGO}
    if variant == "CSV removed long after it inherited":
        status["lastUpdated"] = "2999-01-01T00:00:00Z"
    if variant == "CSV removed, and not yet missed":
        status["state"] = "AtLatestKnown"
        status["conditions"].append(objects.condition("InstallPlanMissing"))
    if variant.startswith("upgrading"):
        status["installedCSV"] = older
    if variant == "first install":
        del status["installedCSV"]
    if variant == "unresolved":
        status = {"conditions": [], "lastUpdated": since}
    if variant.startswith("unresolved"):
        status["conditions"].append(objects.condition("ResolutionFailed"))
    world.put(obj | {"status": status})


def plan(world, slot, which, phase):
    world.put(_plan(slot, which, phase))


def csv(world, slot):
    world.put(objects.csv(f"op{slot}.v1.0.0"))


def stray_csv(world, slot, variant):
    """Of the same package as the Subscription's."""
    if variant == "copy":
        copied = {"labels": {"olm.copiedFrom": "elsewhere"}}
        world.put(objects.csv(f"op{slot}.v0.4.0", metadata=copied))
    else:
        world.put(objects.csv(f"op{slot}.v0.5.0", metadata=OPT_OUTS.get(variant, {})))


def wedge(world, slot, variant):
    """Whatever plans and CSVs there were have gone."""
    for name in ("named", "other"):
        world.remove(("InstallPlan", f"{name}-{slot}"))
    for version in ("1.0.0", "0.5.0"):
        world.remove(("ClusterServiceVersion", f"op{slot}.v{version}"))
    subscription(world, slot, variant)


def healthy_but_for_its_plan(world, slot):
    wedge(world, slot, "plain")
    csv(world, slot)


def missing_csv(world, slot, variant):
    wedge(world, slot, variant)
    plan(world, slot, "named", "Complete")


def orphan_csv(world, slot, variant, csv_variant):
    wedge(world, slot, variant)
    stray_csv(world, slot, csv_variant)


def unpacking_subscription(world, variant):
    status = objects.unpack_failed_status()
    if variant == "bad bundle":
        status["conditions"][0]["reason"] = "ErrorPreventedUnpacking"
    if variant == "unpacked":
        status["conditions"] = []
    if variant == "before 0.25":
        status = objects.installed_status(_unpack_plan("failed to unpack"))
        status["state"] = "UpgradePending"
        status["conditions"] = [objects.condition("InstallPlanFailed", **_UNPACK_FAILURE)]
    parts = {"metadata": OPT_OUTS.get(variant, {}), "status": status}
    world.put(objects.subscription("bundled", source=_catalog_name(variant), **parts))


def unpack_plan(world, variant):
    world.put(_unpack_plan(variant))


def unpack_job(world, slot, variant):
    owner = world.state.get(("ConfigMap", variant), world.state["ConfigMap", "unpack"])
    parts = {"metadata": {"name": f"job-{slot}", **OPT_OUTS.get(variant, {})}}
    job = objects.unpack_job(owner, failed=variant != "running", **parts)
    world.put(job | ({"status": objects.job_status(False)} if variant == "complete" else {}))


def failed_unpack(world, slot, variant, job_variant):
    unpacking_subscription(world, variant)
    unpack_job(world, slot, job_variant)
    if variant == "before 0.25":
        unpack_plan(world, "failed to unpack")


def movable_catalog(world, variant):
    managed = {"operatorframework.io/managed-by": "marketplace-operator"}
    overrides = {
        "by address": {"spec": _BY_ADDRESS},
        "own tolerations": {"spec": {"grpcPodConfig": {"tolerations": []}}},
        "own selector": {
            "spec": {"grpcPodConfig": {"nodeSelector": {"kubernetes.io/os": "linux"}}}
        },
        "fits no node": {"spec": {"grpcPodConfig": {"nodeSelector": {"disk": "none"}}}},
        "of OpenShift": {"metadata": {"annotations": managed}},
        **{name: {"metadata": metadata} for name, metadata in OPT_OUTS.items()},
    }.get(variant, {})
    world.put(objects.catalog_source("movable", **overrides))


def set_own_tolerations(world):
    patch = {"spec": {"grpcPodConfig": {"tolerations": [{"key": "own", "operator": "Exists"}]}}}
    world.change(("CatalogSource", "movable"), lambda obj: world.cluster.patch(obj, patch))


def node(world, ready):
    world.put(objects.node(ready=ready))


def set_status(world, name, status):
    world.change(("Pod", name), lambda pod: world.cluster.patch_status(pod, STATUSES[status]))


def terminate(world, name):
    world.remove(("Pod", name), grace=1)


def stop(world, name):
    """A healthy deletion, up to the moment before the kubelet removes the pod."""
    terminate(world, name)
    set_status(world, name, "succeeded")


def restarting_leader(world, slot):
    leader_with_lock(world, slot, "running", "plain", "plain")
    stop(world, LEADER_NAMES[slot])


def polled_catalog_pod(world, slot):
    node(world, ready=True)
    catalog_pod(world, slot, "running", "plain")
    stop(world, f"catalog-{slot}")


def remove(world, key):
    world.remove(key)


def opt_out(world, key, variant):
    world.change(key, lambda obj: world.cluster.patch(obj, {"metadata": OPT_OUTS[variant]}))


def _catalog_name(variant):
    return CATALOGS.get(variant, CATALOGS["plain"])["metadata"]["name"]


def _plan(slot, which, phase="Complete"):
    parts = {"metadata": {"name": f"{which}-{slot}"}, **({} if phase else {"status": None})}
    return objects.install_plan(objects.subscription(), f"op{slot}.v1.0.0", phase, **parts)


def _unpack_plan(variant):
    cause = _UNPACK_FAILURE if variant != "failed otherwise" else {"message": "a bad CRD"}
    status = {"conditions": [objects.condition("Installed", "False", **cause)]}
    return objects.install_plan(
        objects.subscription(),
        "bundled.v1.0.0",
        "Installing" if variant == "installing" else "Failed",
        metadata={"name": "bundled", **OPT_OUTS.get(variant, {})},
        status={} if variant == "installing" else status,
    )


def _keys(kind, *patterns):
    return one_of(*[(kind, each.format(slot)) for each in patterns for slot in (0, 1)])


# The first of each is the usual one.
LEADERS = ("plain", "one-off", *OWNERS, *OPT_OUTS)
LOCKS = (
    *("plain", "data", "binary data", "lease", "controller", "two owners"),
    *("labelled", "annotated", "immutable", "no owner", *OPT_OUTS),
    *("restored", "restored, with data", "restored, with its owner"),
)
CATALOG_PODS = (*CATALOGS, "update pod", "no label", "no owner", *OPT_OUTS)
WEDGES = (
    *CATALOGS,
    *("upgrading", "restored", "first install", "CSV removed", "unresolved, and wedged"),
    *("CSV removed long after it inherited", "CSV removed, and not yet missed"),
    *("starts older", "starts the same", "upgrading from its start", *OPT_OUTS),
)
STRAY_CSVS = ("plain", "copy", "ignored")
UNPACKS = ("plain", "before 0.25", "bad bundle", "unpacked", "ignored", "catalog ignored")
JOBS = (
    *("failed", "running", "complete", "ignored"),
    *("unpack-ignored", "of-no-catalog", "of-another-catalog"),
)
MOVABLES = (
    *("plain", "by address", "own tolerations", "own selector", "fits no node"),
    *("of OpenShift", *OPT_OUTS),
)
_LEADER, _LOCK = usually(*LEADERS), usually(*LOCKS)
_CATALOG, _WEDGE, _STRAY = usually(*CATALOG_PODS), usually(*WEDGES), usually(*STRAY_CSVS)
_UNPACK, _JOB = one_of("before 0.25", usually(*UNPACKS), usually(*UNPACKS)), usually(*JOBS)
_PHASE = one_of("Installing", "RequiresApproval", "Complete", "Failed", None)
_POD_NAME = one_of("catalog-0", "catalog-1", *LEADER_NAMES)
_OPT_OUT = one_of(*OPT_OUTS)

# A rule -> its fault, or something that looks like it.
FAULTS = {
    "dead-catalog-pod": calls(catalog_pod, SLOT, STATUS, _CATALOG),
    "stuck-catalog-pod": calls(stuck_catalog_pod, SLOT, _CATALOG),
    "stale-leader-lock": calls(leader_with_lock, SLOT, STATUS, _LEADER, _LOCK),
    "ownerless-leader-lock": calls(lock, usually(1, 0), one_of("restored", "restored", _LOCK)),
    "wedged-subscription": usually(
        calls(wedge, SLOT, _WEDGE), calls(healthy_but_for_its_plan, SLOT)
    ),
    "missing-csv": calls(missing_csv, SLOT, _WEDGE),
    "orphan-csv": calls(
        orphan_csv, SLOT, usually("unresolved", "unresolved, and wedged", _WEDGE), _STRAY
    ),
    "failed-bundle-unpack": calls(failed_unpack, SLOT, _UNPACK, _JOB),
    "catalog-placement": calls(movable_catalog, usually(*MOVABLES)),
}
_OF_NODES = one_of(calls(node, usually(True, False)), calls(remove, ("Node", objects.NODE)))
OF_PODS = one_of(
    FAULTS["dead-catalog-pod"],
    calls(set_status, _POD_NAME, STATUS),
    calls(terminate, _POD_NAME),
    calls(stop, _POD_NAME),
    calls(polled_catalog_pod, SLOT),
    _OF_NODES,
)
OF_LOCKS = one_of(
    FAULTS["stale-leader-lock"],
    calls(leader, SLOT, STATUS, _LEADER),
    calls(restarting_leader, SLOT),
    calls(lock, SLOT, _LOCK),
    calls(remove, _keys("Pod", *LEADER_NAMES)),
    calls(opt_out, _keys("ConfigMap", *LOCK_NAMES), _OPT_OUT),
)
OF_SUBSCRIPTIONS = one_of(
    calls(subscription, SLOT, _WEDGE),
    calls(plan, SLOT, one_of("named", "other"), _PHASE),
    calls(csv, SLOT),
    calls(stray_csv, SLOT, _STRAY),
    calls(remove, _keys("InstallPlan", "named-{}", "other-{}")),
    calls(remove, _keys("ClusterServiceVersion", "op{}.v1.0.0", "op{}.v0.5.0")),
)
OF_UNPACKING = one_of(
    calls(unpacking_subscription, _UNPACK),
    calls(unpack_job, SLOT, _JOB),
    calls(unpack_plan, one_of("failed to unpack", "failed otherwise", "installing", "ignored")),
    calls(remove, one_of(("InstallPlan", "bundled"), _keys("Job", "job-{}"))),
    calls(opt_out, one_of(("Subscription", "bundled"), _keys("Job", "job-{}")), _OPT_OUT),
)
OF_PLACEMENT = one_of(
    FAULTS["catalog-placement"],
    calls(set_own_tolerations),
    calls(opt_out, ("CatalogSource", "movable"), _OPT_OUT),
    _OF_NODES,
)
