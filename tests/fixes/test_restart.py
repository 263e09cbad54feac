from tests.operator_stuck import world as w
from tests.operator_stuck.test_webhooks import ON_PODS, REFUSES, hooks, served, under_olm
from tests.operator_stuck.test_work import LATE, SKIPS
from tests.operator_stuck.work_world import db, handled, lease, running, since
from tests.support.fixes import fix_table

ROLLS = "restart Deployment db"
DELETES = "delete Pod db-1-a", "wait-gone Pod db-1-a"
STALE = lease(w.ago(30))
INJECTED = {"metadata": {"annotations": {"cert-manager.io/inject-ca-from": "shop/db"}}}


def written(minutes):
    return {"metadata": {"managedFields": [{"time": w.ago(minutes)}]}}


test_restart = fix_table(
    {
        "a dead watch": (running(handled(), db()), {}, ROLLS),
        "an API that came later": (running(SKIPS, db(), crd=LATE), {}, ROLLS),
        "a Lease that is not renewed": (running(STALE), {}, ROLLS),
        "OLM would undo a rollout": (w.running(STALE, pod=since()), {}, *DELETES),
        "a paused Deployment": (
            running(STALE, deployment={"spec": {"paused": True}}),
            {},
            *DELETES,
        ),
        "its webhook is down meanwhile": (
            under_olm(STALE, pod=since()),
            {},
            "delete Pod db-1-a (loses)",
            DELETES[1],
        ),
        "its webhook would refuse the next pod": (
            under_olm(STALE, pod=since(), hook=hooks(rules=ON_PODS)),
            {},
        ),
        "a CA that is newer than the pod": (
            served(REFUSES, pod=since(), hook=written(60)),
            {},
            ROLLS,
        ),
        "a certificate that is renewed for it": (served(REFUSES, hook=INJECTED), {}, ROLLS),
        "it started after the CA came": (served(REFUSES, pod=since(), hook=written(200)), {}),
        "its broken webhook checks pods": (
            served(REFUSES, hook=INJECTED | hooks(rules=ON_PODS)),
            {},
        ),
    }
)
