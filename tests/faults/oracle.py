"""Which writes the documented rules allow and require. It imports nothing of opmedic's.

A state maps (kind, name) to the objects of one namespace and the nodes, as plain dicts.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

OFF_BY_DEFAULT = ("ownerless-leader-lock", "missing-csv", "orphan-csv")
POLICY = {"tolerations": [{"key": "infra", "operator": "Exists"}]}
_RETRY = "opmedic/unpack-retry"
REPAIRS_AT_ONCE = 3
FIRST_WAIT_SECONDS = 60
# The real key, and the near misses that the world uses.
OPT_OUT_KEYS = ("opmedic/ignore", "opmedic.io/ignore", "opmedic/Ignore")


@dataclass(frozen=True)
class Permit:
    rule: str
    target: tuple  # whose budget it spends
    waits: bool = False  # for grace
    rests_on: tuple = ()  # the keys of related objects
    trouble: str = ""  # grace is about one trouble of one object
    only_reported: bool = False
    is_off_by_default: bool = False
    subject: tuple = ()  # what the finding is on, if not on the object written
    is_endless: bool = False  # only OLM could end it, and none runs here

    def allows(self, switched_on):
        return not self.only_reported and (switched_on or not self.is_off_by_default)


def meta(obj, field):
    return obj["metadata"].get(field)


def is_terminal(pod):
    status = pod.get("status", {})
    containers = [
        c for key in status if key.lower().endswith("containerstatuses") for c in status[key]
    ]
    running = any("running" in container["state"] for container in containers)
    return status.get("phase") in ("Failed", "Succeeded") and not running


def is_about_to_go(pod):
    due = meta(pod, "deletionTimestamp")
    return due and datetime.now(UTC) < datetime.fromisoformat(due) + timedelta(seconds=30)


def marks(obj):
    return (meta(obj, "labels") or {}) | (meta(obj, "annotations") or {})


def opted_out(*objects):
    return any(marks(obj).get(key) == "true" for obj in objects if obj for key in OPT_OUT_KEYS)


def owners(obj, kind):
    return [owner for owner in meta(obj, "ownerReferences") or [] if owner["kind"] == kind]


def finding(state, key):
    """The fault whose repair would begin with a write to this object, if there is one."""
    judges = {
        "Pod": [_catalog_pod],
        "ConfigMap": [_lock],
        "Subscription": [_subscription, _unpack_without_a_job],
        "InstallPlan": [_unpack_without_a_job],
        "Job": [_unpack_job],
        "CatalogSource": [_placement],
    }
    if key not in state or opted_out(state[key]):
        return None
    for judge in judges.get(key[0], []):
        if found := judge(state, state[key]):
            return replace(
                found,
                subject=found.subject or key,
                is_off_by_default=found.is_off_by_default or found.rule in OFF_BY_DEFAULT,
            )
    return None


def retried(state, subscription):
    """What the last write of an unpack retry goes to."""
    plan = _plan_of(state, subscription)
    return plan if plan and _failed_to_unpack(plan) else subscription


def may_follow_its_lock(pod, released_holders):
    kinds = {(owner["apiVersion"], owner["kind"]) for owner in meta(pod, "ownerReferences") or []}
    replicated = {("apps/v1", kind) for kind in ("ReplicaSet", "DaemonSet")}
    is_spared = not kinds or kinds - replicated or opted_out(pod)
    return meta(pod, "uid") in released_holders and is_terminal(pod) and not is_spared


def is_the_documented_write(rule, state, before, after):
    """`after` is None for a delete."""
    if before["kind"] not in ("Subscription", "CatalogSource") or not after:
        return before["kind"] not in ("Subscription", "CatalogSource") and not after
    wanted, status = content(before), before.get("status", {})
    if rule == "catalog-placement":
        config = before["spec"].get("grpcPodConfig", {}) | POLICY
        wanted["spec"] = before["spec"] | {"grpcPodConfig": config}
    elif rule == "failed-bundle-unpack":
        wanted["annotations"] = wanted["annotations"] | {_RETRY: marks(after).get(_RETRY)}
    elif rule == "orphan-csv":
        name = meta(_orphan(state, before), "name")
        time = after["status"].get("lastUpdated")
        wanted["status"] = status | {"installedCSV": name, "currentCSV": name, "lastUpdated": time}
    else:
        wanted["status"] = {k: v for k, v in status.items() if k not in ("state", "currentCSV")}
    return content(after) == wanted


def content(obj):
    parts = {field: meta(obj, field) or {} for field in ("labels", "annotations")}
    return parts | {part: obj.get(part, {}) for part in ("spec", "status")}


def within_budget(times, slack):
    """Repairs of one target at these times. Each is paid for up to `slack` before it is made."""
    later = zip(times[REPAIRS_AT_ONCE - 1 :], times[REPAIRS_AT_ONCE:], strict=False)
    return all(this - last >= FIRST_WAIT_SECONDS - slack for last, this in later)


def _condition(obj, type_):
    conditions = obj.get("status", {}).get("conditions", [])
    return next((c for c in conditions if (c["type"], c["status"]) == (type_, "True")), {})


def _all(state, kind):
    return [obj for key, obj in state.items() if key[0] == kind]


def _catalog_of(state, subscription):
    return state.get(("CatalogSource", subscription["spec"]["source"]))


def _plan_of(state, subscription):
    name = subscription.get("status", {}).get("installPlanRef", {}).get("name")
    return state.get(("InstallPlan", name))


def _catalog_pod(state, pod):
    sources = owners(pod, "CatalogSource")
    if not sources or "olm.catalogSource" not in (meta(pod, "labels") or {}):
        return None
    source = ("CatalogSource", sources[0]["name"])
    if opted_out(state.get(source)):
        return None
    due, node = meta(pod, "deletionTimestamp"), state.get(("Node", pod["spec"]["nodeName"]))
    if due and datetime.fromisoformat(due) > datetime.now(UTC):
        return None
    if due and not (node and _condition(node, "Ready")):
        return Permit("stuck-catalog-pod", source, waits=True)
    is_dead = is_terminal(pod) and not is_about_to_go(pod)
    return Permit("dead-catalog-pod", source, waits=bool(due)) if is_dead else None


def _lock(state, config_map):
    leased = "control-plane.alpha.kubernetes.io/leader" in (meta(config_map, "annotations") or {})
    references = meta(config_map, "ownerReferences") or []
    if leased or any(config_map.get(field) for field in ("data", "binaryData", "immutable")):
        return None
    target = ("ConfigMap", meta(config_map, "name"))
    if not references and _is_restored(config_map) and target[1].endswith("-lock"):
        return Permit("ownerless-leader-lock", target, waits=True)
    if [each["kind"] for each in references] != ["Pod"]:
        return None
    (owner,) = references
    foreign = [key for key in marks(config_map) if key.partition("/")[0] != "opmedic"]
    if foreign and meta(config_map, "name")[-5:] != "-lock":
        return None
    key = ("Pod", owner["name"])
    if key not in state:
        has_ordinal = owner["name"].rpartition("-")[2].isdigit()
        return Permit("stale-leader-lock", target, True, (key,), owner["uid"], has_ordinal)
    holder = state[key]
    if meta(holder, "uid") != owner["uid"] or not is_terminal(holder) or opted_out(holder):
        return None
    # In this world no two pods that hold locks are alike, so only a replica has a successor.
    is_stateful = bool(owners(holder, "StatefulSet"))
    if is_about_to_go(holder) or not (is_stateful or owners(holder, "ReplicaSet")):
        return None
    waits = is_stateful or bool(meta(holder, "deletionTimestamp"))
    return Permit("stale-leader-lock", target, waits, (key,), only_reported=is_stateful)


def _is_restored(obj):
    return "velero.io/restore-name" in (meta(obj, "labels") or {})


def _subscription(state, subscription):
    target = ("Subscription", meta(subscription, "name"))
    if opted_out(_catalog_of(state, subscription)):
        return None
    if orphan := _orphan(state, subscription):
        adoption = Permit("orphan-csv", target, waits=True, trouble=meta(orphan, "uid"))
        return None if opted_out(orphan) else adoption

    status = subscription.get("status", {})
    plan, csv = status.get("installPlanRef", {}).get("name"), status.get("currentCSV")
    named = (("InstallPlan", plan), ("ClusterServiceVersion", csv))
    if not plan or not csv or named[1] in state:
        return None
    listing = [
        each.get("status")
        for each in _all(state, "InstallPlan")
        if csv in each["spec"]["clusterServiceVersionNames"]
    ]
    if any(each and each["phase"] not in ("Complete", "Failed") for each in listing):
        return None
    starting = subscription["spec"].get("startingCSV")
    if own_plan := state.get(named[0]):
        if own_plan.get("status", {}).get("phase") != "Complete":
            return None
        trouble = f"{meta(own_plan, 'uid')} {csv}"
        return Permit("missing-csv", target, True, named, trouble, starting not in (None, csv))

    times = [condition["lastTransitionTime"] for condition in status.get("conditions", [])]
    is_inherited = any(time < meta(subscription, "creationTimestamp") for time in times)
    is_restored = _is_restored(subscription)
    # In this world a status reads AtLatestKnown only if OLM has seen the CSV.
    created, updated = map(
        datetime.fromisoformat, (meta(subscription, "creationTimestamp"), status["lastUpdated"])
    )
    began_so = status.get("state") == "UpgradePending" and updated - created <= timedelta(minutes=1)
    came_wedged = (is_inherited or is_restored) and began_so
    at_once = came_wedged and not is_restored and status.get("installedCSV") == csv and all(listing)
    # In this world, the installed CSV of a wedge never exists.
    has_completed = any(each and each["phase"] == "Complete" for each in listing)
    last_installed = csv if has_completed else status.get("installedCSV")
    return Permit(
        "wedged-subscription",
        target,
        waits=not at_once,
        rests_on=named,
        trouble=f"{plan} {csv}",
        only_reported=bool(last_installed) and starting not in (None, last_installed),
        is_off_by_default=bool(last_installed) and not came_wedged,
    )


def _orphan(state, subscription):
    """In this world a package has one Subscription, and no CSV is Replacing."""
    status = subscription.get("status", {})
    csvs = [
        each
        for each in _all(state, "ClusterServiceVersion")
        if meta(each, "name").startswith(subscription["spec"]["name"] + ".")
        and "olm.copiedFrom" not in marks(each)
    ]
    if not _condition(subscription, "ResolutionFailed") or len(csvs) != 1:
        return None
    is_named = meta(csvs[0], "name") in (status.get("installedCSV"), status.get("currentCSV"))
    return None if is_named else csvs[0]


def _failed_to_unpack(plan):
    status = plan.get("status", {})
    messages = " ".join(each.get("message", "") for each in status.get("conditions", []))
    return status.get("phase") == "Failed" and "unpacking failed" in messages


def _failed_unpack(state):
    """The one Subscription that shows it, if it may be retried, and its unfinished Jobs."""
    for subscription in _all(state, "Subscription"):
        plan, catalog = _plan_of(state, subscription), _catalog_of(state, subscription)
        own = _condition(subscription, "BundleUnpackFailed").get("reason") == "BundleUnpackFailed"
        copied = _condition(subscription, "InstallPlanFailed")
        fails = own or (copied and (not plan or _failed_to_unpack(plan)))
        if fails and not opted_out(subscription, catalog, retried(state, subscription)):
            return subscription, [
                job
                for job in _all(state, "Job")
                if not _condition(job, "Complete")
                and any(
                    owner["name"] == meta(catalog, "name")
                    for owner in owners(_config_map_of(state, job), "CatalogSource")
                )
            ]
    return None, []


def _config_map_of(state, job):
    return state["ConfigMap", owners(job, "ConfigMap")[0]["name"]]


def _unpack_job(state, job):
    subscription, jobs = _failed_unpack(state)
    if job not in jobs or not _condition(job, "Failed") or opted_out(_config_map_of(state, job)):
        return None
    return Permit("failed-bundle-unpack", ("Subscription", meta(subscription, "name")))


def _unpack_without_a_job(state, written):
    subscription, jobs = _failed_unpack(state)
    if not subscription or jobs or retried(state, subscription) != written:
        return None
    if _condition(subscription, "InstallPlanFailed") and not _plan_of(state, subscription):
        return None  # a wedge
    target, last = ("Subscription", meta(subscription, "name")), marks(subscription).get(_RETRY, "")
    return Permit(
        "failed-bundle-unpack", target, True, trouble=last, subject=target, is_endless=bool(last)
    )


def _placement(state, source):
    config = source["spec"].get("grpcPodConfig", {})
    if not source["spec"].get("image") or "tolerations" in config:
        return None
    nodes = _all(state, "Node")
    fits = not nodes or any(
        _condition(node, "Ready") and config.get("nodeSelector", {}).items() <= marks(node).items()
        for node in nodes
    )
    is_openshifts = marks(source).get("operatorframework.io/managed-by") == "marketplace-operator"
    target = ("CatalogSource", meta(source, "name"))
    return Permit("catalog-placement", target, only_reported=is_openshifts or not fits)
