from tests.operator_stuck import helm_world as h
from tests.operator_stuck import world as w
from tests.operator_stuck.test_work import TERMINATING, deleted, left_webhook, uninstalled
from tests.operator_stuck.work_world import db, handled
from tests.support.fixes import fix_table

DELETE = "delete ValidatingWebhookConfiguration db (loses)"
APP = w.deployment("web")
NOT_FOUND = w.shows(w.condition("Available", "ServiceNotFound", status="False"))
SERVICE = {"service": {"namespace": "shop", "name": "hook"}}
API = w.obj("APIService", "v1.m.x.io", spec=SERVICE, **NOT_FOUND)


def left(*objects):
    """A dump needs one of each kind to show that there are no others."""
    return [w.obj("Namespace", "shop"), w.obj("Service", "web"), *objects]


def also_calling(client):
    configuration = left_webhook()
    configuration["webhooks"].append({"name": "other.x.io", "clientConfig": client})
    return configuration


test_webhooks = fix_table(
    {
        "nothing runs there": (
            left(w.merged(left_webhook(), h.released()), w.deployment("web", "web")),
            {},
            DELETE,
        ),
        "something runs there": (left(left_webhook(), APP), {}, "needs gone (yes, no)", "by-hand"),
        "and its operator is gone": (left(left_webhook(), APP), {"gone": "yes"}, DELETE),
        "and Helm would bring it back": (
            left(w.merged(left_webhook(), h.released()), APP),
            {"gone": "yes"},
            DELETE.replace("loses", "loses, at source"),
        ),
        "and its operator is not gone": (left(left_webhook(), APP), {"gone": "no"}),
        "an APIService": (left(API, APP), {"gone": "yes"}, "delete APIService v1.m.x.io (loses)"),
        "it also calls a URL": (left(also_calling({"url": "https://x.io"}), APP), {"gone": "yes"}),
        "it also calls a Service that exists": (
            left(also_calling({"service": {"namespace": "shop", "name": "web"}}), APP),
            {"gone": "yes"},
        ),
    }
)

CLEAN, GOING = {"finalizer": "x.io/clean"}, w.ago(20)
PATCH = "patch Db old (loses): metadata.finalizers: "
FREED = f'{PATCH}["x.io/clean"] -> (unset)'
THREE = ["x.io/clean", "y.io/keep", "orphan"]
SEVERAL = uninstalled(handled(deletionTimestamp=GOING, finalizers=THREE))
FROM_THREE = f'{PATCH}["x.io/clean", "y.io/keep", "orphan"] -> '
IN_USE = db("used", finalizers=["x.io/clean"])
ELSEWHERE = db("far", "blue", deletionTimestamp=w.NEW, finalizers=["x.io/clean"])

test_finalizers = fix_table(
    {
        "it is asked": (uninstalled(deleted(GOING)), {}, "needs finalizer (x.io/clean)", "by-hand"),
        "only what has waited": (uninstalled(deleted(GOING), IN_USE, ELSEWHERE), CLEAN, FREED),
        "only in that namespace": (
            uninstalled(deleted(GOING), ELSEWHERE, namespace=TERMINATING),
            CLEAN,
            FREED,
        ),
        "one of several": (SEVERAL, CLEAN, f'{FROM_THREE}["y.io/keep", "orphan"]'),
        "all but Kubernetes's": (SEVERAL, {"finalizer": "all"}, f'{FROM_THREE}["orphan"]'),
        "they were not read": (uninstalled(namespace=TERMINATING), CLEAN),
        "their operator runs": (h.running(deleted(GOING), namespace=TERMINATING), CLEAN),
    }
)
