"""Uninstalls, what they leave behind, OLM v1, and OLM itself."""

from tests.operator_stuck import world as w
from tests.operator_stuck.world import (
    NEW,
    born,
    condition,
    obj,
    on,
    phase,
    running,
    shows,
)


def terminating(type_, message, since=w.OLD):
    metadata = {"deletionTimestamp": since}
    return obj("Namespace", "shop", metadata=metadata, **shows(condition(type_, "", message)))


def webhook(policy="Fail", **rest):
    client = {"service": {"namespace": "shop", "name": "hook"}}
    hooks = [{"name": "v.x.io", "failurePolicy": policy, "clientConfig": client}]
    return obj("ValidatingWebhookConfiguration", "hook", webhooks=hooks, **rest)


def api_service(reason):
    spec = {"service": {"namespace": "shop", "name": "hook"}}
    return obj(
        "APIService", "v1.x.io", spec=spec, **shows(condition("Available", reason, status="False"))
    )


HELD = ("NamespaceFinalizersRemaining", "x.io/cleanup in 1 resource instances")
UNDISCOVERED = terminating("NamespaceDeletionDiscoveryFailure", "server APIs: x.io/v1: stale")
SERVICE = obj("Service", "hook", spec={"selector": {"app": "db"}})
DELETED = {
    "metadata": {"deletionTimestamp": w.OLD, "finalizers": ["operators.coreos.com/csv-cleanup"]}
}
ORPHAN = on("orphaned-webhook", "hook", True)

test_uninstalls = w.table(
    {
        "a finalizer": ([terminating(*HELD)], on("stuck-uninstall", "shop")),
        "just deleted": ([terminating(*HELD, NEW)],),
        "no operator's finalizer": (
            [terminating(HELD[0], "kubernetes.io/pvc-protection in 1 resource instances")],
        ),
        "a silent API": (
            [UNDISCOVERED, api_service("FailedDiscoveryCheck"), SERVICE, w.deployment()],
            on("stuck-uninstall", "v1.x.io"),
        ),
        "an orphaned API": (
            [UNDISCOVERED, api_service("ServiceNotFound")],
            on("orphaned-webhook", "v1.x.io"),
        ),
        "a CSV": (running(csv=DELETED), on("stuck-uninstall", "db.v1")),
        "a webhook with no Service": ([webhook()], ORPHAN),
        "a webhook with nothing behind its Service": ([webhook(), SERVICE], ORPHAN),
        "a webhook that fails open": ([webhook("Ignore")],),
        "a webhook that is served": (running(webhook(), SERVICE),),
        "a webhook that blocks a plan": (
            w.planned(phase("Installing", "", 'failed calling webhook "v.x.io"'), webhook()),
            ORPHAN,
        ),
    }
)


def v1(*more, **patches):
    return w.changed(w.extension(), *more, **patches)


def retrying(message, *more):
    return shows(condition("Progressing", "Retrying", message), *more)


WALKING = retrying('error walking catalogs: catalog "main" is not being served')

test_extensions = w.table(
    {
        "healthy": (v1(),),
        **{
            message: (v1(extension=retrying(message)), on("stuck-extension", "db", may_pass))
            for message, may_pass in {
                'no bundles found for package "db"': True,
                'error upgrading from currently installed version "2": no bundles found': False,
                "found bundles in multiple catalogs with the same priority": False,
                "has a dependency declared via property": False,
                "unsupported bundle: webhookDefinitions are not supported": False,
                "error copying image": True,
                'service account "x" not found in namespace "shop"': True,
                "pre-authorization failed": True,
                'namespaces "shop" not found': True,
                "CRD already exists in namespace '' and cannot be managed": False,
                "validating upgrade for CRD": False,
                "something new": True,
            }.items()
        },
        **{
            reason: (
                v1(extension=shows(condition("Progressing", reason, status="False"))),
                on("stuck-extension", "db"),
            )
            for reason in ("Blocked", "InvalidConfiguration")
        },
        "its account is on its way": (
            v1(extension=retrying('service account "x" not found') | born(NEW)),
        ),
        "a failing catalog": (
            v1(extension=WALKING, catalog=retrying("source catalog content: unauthorized")),
            on("unavailable-catalog", "main"),
        ),
        "a starting catalog": (v1(extension=WALKING, catalog=retrying("timeout") | born(NEW)),),
        "a stale catalog": (
            v1(catalog=retrying("error storing fbc", condition("Serving"))),
            on("unavailable-catalog", "main", True),
        ),
        "a catalog that is off": (
            v1(catalog=retrying("x") | {"spec": {"availabilityMode": "Unavailable"}}),
        ),
        "applied, not running": (
            v1(deployment=w.UNAVAILABLE, pod=w.waiting("ImagePullBackOff")),
            on("failing-operator-pod", "db-1-a"),
        ),
    }
)

BLANK = {"status": None}


def pair_down(labels=None):
    names = ("olm-operator", "catalog-operator")
    return [w.deployment(name, "tenant", labels, **w.UNAVAILABLE) for name in names]


test_olm_itself = w.table(
    {
        "up": (running(w.deployment("olm-operator", "olm")),),
        "down": (
            running(w.deployment("olm-operator", "olm", **w.UNAVAILABLE), csv=BLANK),
            on("stalled-olm", "olm-operator"),
        ),
        "somebody else's": (running(w.deployment("catalog-operator", "shop", **w.UNAVAILABLE)),),
        "a tenant's namesake": (running(w.deployment("olm-operator", "shop", **w.UNAVAILABLE)),),
        "a tenant's pair, beside the real one": (
            running(
                w.deployment("olm-operator", "olm"),
                w.deployment("catalog-operator", "olm"),
                *pair_down(),
            ),
        ),
        "a hosted cluster's": (running(*pair_down({"hypershift.openshift.io/managed-by": "x"})),),
        "an untouched CSV": (running(csv=BLANK), on("stalled-olm", "db.v1", True)),
        "a new CSV": (running(csv=BLANK | born(NEW)),),
        "an untouched extension": (v1(extension=BLANK), on("stalled-olm", "db", True)),
        "a spec that v1 has not seen": (
            v1(
                w.deployment(
                    "operator-controller-controller-manager", "olmv1-system", **w.UNAVAILABLE
                ),
                extension={"metadata": {"generation": 2}},
            ),
            on("stalled-olm", "operator-controller-controller-manager"),
        ),
    }
)
