"""How the state and the order of causes follow from the rules."""

from dataclasses import replace

import pytest

from functions.core.dumps.dump import Dump
from functions.core.dumps.layout import EVERY_NAMESPACE
from functions.core.model.findings import Finding
from functions.core.model.operators import Stage
from functions.core.model.view import MemoryView
from functions.core.operators.finders import find_operator
from functions.core.operators.rule import operator_rule
from functions.operator_stuck.function import EXPLAIN_OPERATOR
from functions.registry import RULES, load_rules, load_settings
from tests.operator_stuck import test_beyond_the_install as beyond
from tests.operator_stuck import test_from_plan_to_pod as pods
from tests.operator_stuck import test_webhooks as hooks
from tests.operator_stuck import test_work as work
from tests.operator_stuck import world as w
from tests.operator_stuck.world import NEW, OLD, ago, born, condition, obj, phase, running, shows
from tests.support.logs import logs_in
from tests.support.table import ALL_RULES, KINDS, NOW, findings
from tests.support.views import in_every_view, walked

CRASHING = w.waiting("CrashLoopBackOff", restarts=9)
FAILING = {"status": {"connectionState": {"lastObservedState": "TRANSIENT_FAILURE"}}}
STARTING = w.unready({"running": {}}, since=NEW)


def parsed(objects):
    known = [KINDS[each["kind"]].parse(each) for each in objects]
    root = next(o for o in known if o.kind.name in ("Subscription", "ClusterExtension"))
    return root, MemoryView(known), NOW


def rules_of(objects):
    return sorted(each.rule for each in findings(objects, ALL_RULES))


def edited(time):
    metadata = {"generation": 2, "managedFields": [{"time": time}]}
    return {"metadata": metadata, "status": {"observedGeneration": 1}}


def of_two(available, progress="NewReplicaSetAvailable"):
    counts = {"replicas": 2, "updatedReplicas": 2, "availableReplicas": available}
    conditions = condition("Available"), condition("Progressing", progress)
    return {"spec": {"replicas": 2}} | shows(*conditions, **counts)


def restarted(count, name="db-1-a"):
    """Ready again, after a short run."""
    last = {"terminated": {"exitCode": 1, "startedAt": ago(1), "finishedAt": ago(0.5)}}
    state = {"ready": True, "state": {"running": {"startedAt": NEW}}, "lastState": last}
    container = {"name": "main", "restartCount": count, **state}
    return w.pod(name, status={"containerStatuses": [container]})


def fell(message):
    steps = [("Succeeded", "InstallSucceeded", ""), ("Failed", "ComponentUnhealthy", message)] * 3
    history = [
        {"phase": p, "reason": r, "message": m, "lastTransitionTime": NEW}
        for p, r, m in [*steps, steps[0]]
    ]
    return {"status": {"conditions": history}}


def evicted(minutes):
    return w.pod(
        f"x{minutes}", **w.merged(w.unready({}, since=ago(minutes)), phase("Failed", "Evicted"))
    )


RESTARTS = fell("installing: waiting for deployment db to become ready")
STATES = {
    "all is proved": (running(), "healthy"),
    "two replicas": (running(w.pod("db-1-b"), deployment=of_two(2)), "healthy"),
    "its group is on its way": (running(group=None, sub=born(NEW)), "progressing"),
    "its catalog starts": (running(catalog=FAILING, catalog_pod=STARTING), "progressing"),
    "nothing is installed yet": (w.fresh(sub=born(NEW)), "progressing"),
    "its plan waits for approval": (w.planned(pods.UNAPPROVED, sub=pods.MANUAL), "waiting"),
    "its CSV installs": (running(csv=phase("Installing") | born(NEW)), "progressing"),
    "its Deployment is gone": (running(deployment=None), "stuck"),
    "a change is not yet observed": (running(deployment=edited(NEW)), "progressing"),
    "a change is never observed": (running(deployment=edited(OLD)), "stuck"),
    "past its deadline with 1 of 2": (
        running(deployment=of_two(1, "ProgressDeadlineExceeded")),
        "stuck",
    ),
    "a replica crashes": (running(w.pod("db-1-b", **CRASHING), deployment=of_two(1)), "stuck"),
    "a replica is Ready between crashes": (
        running(restarted(9, "db-1-b"), deployment=of_two(2)),
        "stuck",
    ),
    "a replica starts": (running(w.pod("db-1-b", **STARTING), deployment=of_two(1)), "progressing"),
    "a crash while its catalog starts": (
        w.down(CRASHING, catalog=FAILING, catalog_pod=STARTING),
        "stuck",
    ),
    "a pod in its first seconds": (running(deployment=w.UNAVAILABLE, pod=STARTING), "progressing"),
    "a few quick restarts": (running(restarted(3), pod=None, csv=RESTARTS), "progressing"),
    "evicted again and again": (running(*map(evicted, (2, 3, 4)), pod=born(ago(1))), "stuck"),
    "it falls for another reason": (running(csv=fell("deployment changed")), "stuck"),
}


@pytest.mark.parametrize(("objects", "state"), STATES.values(), ids=STATES)
def test_an_operator_is_stuck_only_with_a_finding_and_healthy_only_if_proved(objects, state):
    assert ALL_RULES.state_of(*parsed(objects)).state == state
    assert len(in_every_view(objects, ALL_RULES, NOW)) == (state == "stuck")


@pytest.mark.parametrize(
    ("objects", "off"),
    [
        (w.down(CRASHING), "failing-operator-pod"),
        (running(deployment=None), "unexplained-operator"),
        (running(plan=phase("Failed"), csv=phase("Pending")), "failed-install-plan"),
    ],
)
def test_a_rule_that_is_off_leaves_its_operator_unknown(objects, off):
    rules = load_rules(load_settings({"OPMEDIC_RULES": f"{off}=off"}))
    operator = rules.state_of(*parsed(objects))
    assert (operator.state, findings(objects, rules)) == ("unknown", [])
    assert f"rule {off} is off" in operator.why


def test_a_fault_in_delivering_the_next_version_hides_none_of_what_runs():
    both = w.down(CRASHING, catalog=FAILING)
    assert rules_of(both) == ["failing-operator-pod", "unavailable-catalog"]


def test_a_repair_does_not_wait_for_an_earlier_stage_of_another_function():
    both = running(
        group=None,
        catalog_pod=w.unready({}, phase="Failed"),
        plan=phase("Failed"),
        csv=phase("Pending"),
    )
    assert rules_of(both) == ["dead-catalog-pod", "failed-install-plan", "operator-group"]


@operator_rule(EXPLAIN_OPERATOR, Stage.WORK)
def always_idle(operator, context):
    yield Finding(operator.root, "It is idle.", "", "", code="idle")


@pytest.mark.parametrize("world", [w.classic, w.extension])
def test_a_new_rule_fires_on_a_healthy_operator_and_gives_way_to_a_crash(world):
    known = [*ALL_RULES.known, always_idle]
    rules = replace(ALL_RULES, rules={each.name: each for each in known}, known=known)
    healthy = w.changed(world())
    crashing = w.changed(world(), deployment=w.UNAVAILABLE, pod=CRASHING)
    assert [each.rule for each in in_every_view(healthy, rules, NOW)] == ["always-idle"]
    assert rules.state_of(*parsed(healthy)).state == "stuck"
    assert [each.rule for each in in_every_view(crashing, rules, NOW)] == ["failing-operator-pod"]


@pytest.mark.parametrize(
    ("world", "installer", "labels"),
    [
        (w.classic, "olm-v0", {"olm.owner": "db.v1", "olm.owner.namespace": "shop"}),
        (w.extension, "olm-v1", {"olm.operatorframework.io/owner-name": "db"}),
    ],
)
def test_each_finder_gives_the_operators_own_parts(world, installer, labels):
    more = [
        obj("CustomResourceDefinition", "dbs.x.io", labels=labels),
        obj("CustomResourceDefinition", "others.x.io"),
        beyond.webhook(labels=labels),
        obj("MutatingWebhookConfiguration", "other"),
        pods.LOCK,
        obj("ConfigMap", "web-lock", owner=("Pod", "web-1-a")),
        pods.LEASE,
        obj("Lease", "other", spec={"holderIdentity": "db-proxy-1-a"}),
    ]
    found = find_operator(*parsed(w.changed(world(), *more)))
    hooks = [each.declared_in for each in found.hooks]
    parts = [*found.workloads, *found.crds, *hooks, *found.locks, *found.leases]
    assert [each.name for each in parts] == ["db", "dbs.x.io", "hook", "db-lock", "leader"]
    assert (found.installer, found.package, found.version) == (installer, "db", "1.0.0")


UNCALLED = 'failed calling webhook "v.x.io"'
LOST_NODE = obj("Node", "node", **shows(condition("Ready", status="Unknown")))
DEAD = w.unready({}, phase="Failed")
TERMINATING = {"metadata": {"deletionTimestamp": OLD, "deletionGracePeriodSeconds": 30}}
UNSATISFIABLE = shows(
    condition(
        "ResolutionFailed",
        "ConstraintsNotSatisfiable",
        "clusterserviceversion db.v1 exists and is not referenced by a subscription, "
        "subscription db exists",
    )
)
TOLERANT = {"spec": {"grpcPodConfig": {"tolerations": [{"operator": "Exists"}]}}}
PRESSED = obj("Node", "node", **shows(condition("Ready"), condition("DiskPressure")))
REJECTED = w.merged(
    w.unready({}, since=NEW),
    phase("Failed", "Evicted", "Pod was rejected: The node had condition: [DiskPressure].")
    | {"spec": TOLERANT["spec"]["grpcPodConfig"]},
)
SELF_BLOCKED = hooks.beside(hooks.refused(hooks.NO_ENDPOINTS), labels={"app": "hook"})
DEAD_WEBHOOKS = {
    "orphaned-webhook": [beyond.webhook()],
    "webhook-deadlock": [beyond.webhook(), hooks.SERVICE | hooks.TO_SIBLING, SELF_BLOCKED],
}
UNCALLED_BY = {
    "stuck-uninstall": [beyond.terminating("NamespaceDeletionContentFailure", UNCALLED)],
    "blocked-unpack": w.fresh(sub=pods.unpack_failed("EnsureInstallPlanFailed", UNCALLED)),
    "blocked-install-plan": w.planned(phase("Installing", "", UNCALLED)),
    "unmet-requirement": running(csv=phase("Failed", "InstallComponentFailed", UNCALLED)),
    "failing-operator-pod": w.down(
        None, replicas=shows(condition("ReplicaFailure", "FailedCreate", UNCALLED))
    ),
    "stuck-extension": beyond.v1(extension=beyond.retrying(UNCALLED)),
}
# By cause and symptom.
EXCEPTIONS = {
    ("stalled-olm", "stuck-uninstall"): running(
        w.deployment("olm-operator", "olm", **w.UNAVAILABLE), csv=beyond.DELETED
    ),
    ("stuck-catalog-pod", "dead-catalog-pod"): running(
        LOST_NODE, catalog_pod=w.merged(DEAD, TERMINATING)
    ),
    ("blanket-toleration", "dead-catalog-pod"): running(
        PRESSED, catalog=TOLERANT, catalog_pod=REJECTED
    ),
    ("orphan-csv", "blocked-upgrade"): running(
        sub={"status": dict.fromkeys(w.installed()) | UNSATISFIABLE["status"]}, csv=pods.REPLACING
    ),
    ("duplicate-csv", "blocked-upgrade"): running(
        w.csv("db.v0"),
        w.csv("db.v3"),
        sub={"status": dict.fromkeys(w.installed()) | UNSATISFIABLE["status"]},
        csv=pods.REPLACING,
    ),
    ("failed-install-plan", "wedged-subscription"): w.planned(
        None, sub=shows(condition("InstallPlanFailed"))
    ),
    ("flapping-csv", "unexplained-operator"): running(csv=fell("deployment changed")),
    ("blocked-install-plan", "failing-operator-pod"): w.down(CRASHING, plan=pods.RETRYING),
    ("failing-operator-pod", "blocked-upgrade"): w.down(
        CRASHING, csv=phase("Pending", "OperatorConditionNotUpgradeable")
    ),
    ("stale-leader-lock", "failing-operator-pod"): w.down(
        pods.NOT_READY, obj("ConfigMap", "db-lock", owner=("Pod", "db-0-z"))
    ),
    ("ownerless-leader-lock", "failing-operator-pod"): w.down(
        pods.NOT_READY, obj("ConfigMap", "db-lock", labels={"velero.io/restore-name": "r"})
    ),
    ("unreachable-leader", "failing-operator-pod"): w.down(
        w.merged(pods.NOT_READY, TERMINATING), pods.LOCK, LOST_NODE
    ),
    ("rollout-deadlock", "failing-operator-pod"): running(
        pods.SUCCESSOR, pods.LEASE, deployment=pods.ROLLING
    ),
    **{
        (cause, symptom): [*objects, *webhook]
        for cause, webhook in DEAD_WEBHOOKS.items()
        for symptom, objects in UNCALLED_BY.items()
    },
    **{
        (cause, "unhandled-resource"): work.running(work.keeps_logging(line), *work.WAITING)
        for cause, line in {
            "missing-permission": work.forbidden(),
            "missing-dependency": work.MONITOR,
            "undecodable-resource": work.UNDECODABLE,
        }.items()
    },
    ("orphaned-webhook", "failing-webhook"): hooks.served(service=None),
    ("webhook-deadlock", "failing-webhook"): hooks.served(SELF_BLOCKED, service=hooks.TO_SIBLING),
    ("failing-webhook", "failing-operator-pod"): hooks.CONTROLLER_REFUSED,
}


@pytest.mark.parametrize(
    ("cause", "symptom"), [(name, each) for name, rule in RULES.items() for each in rule.explains]
)
def test_each_exception_to_the_order_is_needed(cause, symptom):
    rest = tuple(each for each in RULES[cause].explains if each != symptom)
    known = RULES | {cause: replace(RULES[cause], explains=rest)}
    without = replace(ALL_RULES, rules=known, known=list(known.values()))
    found = rules_found(EXCEPTIONS[cause, symptom], ALL_RULES)
    assert (cause in found, symptom in found) == (True, False)
    assert symptom in rules_found(EXCEPTIONS[cause, symptom], without)


def rules_found(objects, rules):
    if logs_in(objects):
        return [each.rule for each in findings(objects, rules)]
    saved = [KINDS[each["kind"]].parse(each) for each in objects]
    # A case with no plan stands for a dump that has left the plans out.
    whole = {*KINDS.values()} - {KINDS["InstallPlan"]} | {each.kind for each in saved}
    dump = Dump(saved, {(kind, EVERY_NAMESPACE) for kind in whole})
    return [each.rule for each in walked(dump, rules, NOW)]
