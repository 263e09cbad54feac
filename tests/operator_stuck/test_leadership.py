"""An operator that is Ready, and has no leader."""

from tests.operator_stuck import helm_world as h
from tests.operator_stuck import world as w
from tests.operator_stuck.work_world import (
    error,
    forbidden,
    keeps_logging,
    lease,
    logs,
    running,
    since,
    started_with,
    table,
)
from tests.operator_stuck.world import ago
from tests.support.logs import stamped

LEASES = "coordination.k8s.io"
ELECTS = started_with("--leader-elect")
LOCK = "error retrieving resource lock shop/leader: "
DENIED = LOCK + forbidden("get", "leases", LEASES, "shop")
ROLE = h.role("db-leader", h.allow(["get", "create", "update"], LEASES, "leases"), namespace="shop")
BOUND = h.binding("db-leader", namespace="shop")
GONE = "db-0-z_1"


def lost(restarts=9, began=50, ended=20, created=400):
    last = {"terminated": {"exitCode": 1, "startedAt": ago(began), "finishedAt": ago(ended)}}
    pod = since(ago(ended), restartCount=restarts, lastState=last) | w.born(ago(created))
    text = stamped(error("leader election lost"), ended * 60)
    return running(lease(), logs(text, previous=True), pod=pod)


def on(code):
    return f"leaderless-operator: {code}"


test_leaderless_operator = table(
    {
        "it leads": (running(lease(), ROLE, BOUND, deployment=ELECTS),),
        "it elects no leader": (running(),),
        "it elects by a ConfigMap": (running(deployment=ELECTS),),
        "no role has Leases": (running(keeps_logging(DENIED)), on("lease-no-rule"), "create"),
        "its lock is a ConfigMap": (
            running(keeps_logging(LOCK + forbidden("get", namespace="shop"))),
            on("lease-no-rule"),
            "configmaps",
        ),
        "the role was added since": (running(keeps_logging(DENIED), ROLE, BOUND),),
        "the platform denies it": (
            running(keeps_logging(f"{DENIED}: GKEAutopilot authz: managed"), ROLE, BOUND),
            on("lease-denied-by-platform"),
            "Move its leader election",
        ),
        "the binding names another namespace": (
            running(ROLE, h.binding("db-leader", ("default", "db"), "shop"), deployment=ELECTS),
            on("lease-binding-names-other-namespace"),
            "RoleBinding shop/db-leader",
        ),
        "the same, with elections off": (
            running(ROLE, h.binding("db-leader", ("default", "db"), "shop")),
        ),
        "the role is missing": (running(BOUND, deployment=ELECTS), on("lease-role-missing")),
        "an unrelated role is missing": (
            running(h.binding("db-psp", namespace="shop"), deployment=ELECTS),
        ),
        "the Lease's namespace is missing": (
            running(keeps_logging(f'{LOCK}namespaces "locks" not found')),
            on("lease-unreachable"),
            "locks",
        ),
        "a standby fails, and the leader renews": (
            running(lease(), keeps_logging(f"{LOCK}etcdserver: leader changed")),
        ),
        "its holder runs, and does not renew": (
            running(lease(ago(30))),
            on("lease-not-renewed"),
            "still runs",
        ),
        "a renewal is a little late": (running(lease(ago(2))),),
        "the Leases were saved earlier": (running(lease(ago(9)), lease(ago(9), "x_1", "other")),),
        "nobody takes over": (
            running(lease(ago(200), GONE), ROLE, BOUND, deployment=ELECTS),
            on("lease-not-renewed"),
        ),
        "a new pod is about to take over": (
            running(lease(ago(200), GONE), ROLE, BOUND, deployment=ELECTS, pod=since(w.NEW)),
        ),
        "elections were turned off": (running(lease(ago(200), GONE)),),
        "the same, and the pod has its old name": (running(lease(ago(200))),),
        "an old version's Lease": (running(lease(), lease(ago(200), GONE, "old")),),
        "it is lost every hour or two": (lost(began=100), on("leadership-lost"), "lease duration"),
        "it is lost in a crash loop": (lost(), "failing-operator-pod: leadership-lost"),
        "it was lost once": (lost(restarts=1),),
        "it is lost now and then, over months": (lost(created=100_000),),
        "it was lost during an upgrade": (lost(began=65, ended=60),),
    }
)
