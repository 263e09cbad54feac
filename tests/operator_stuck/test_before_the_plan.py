"""OperatorGroups, catalogs and resolution."""

from tests.operator_stuck import world as w
from tests.operator_stuck.world import (
    NEW,
    ago,
    born,
    condition,
    fresh,
    obj,
    on,
    phase,
    running,
    shows,
)

GROUP = on("operator-group", "group")
TIMEOUT = "operatorframework.io/bundle-unpack-timeout"
SCOPED = {"spec": {"serviceAccountName": "installer"}}
RIVAL = obj(
    "OperatorGroup",
    "rival",
    "other",
    metadata={"annotations": {"olm.providedAPIs": "Db.v1.x.io"}},
    status={"namespaces": [""]},
)

test_groups = w.table(
    {
        "healthy": (running(),),
        "none": (fresh(group=None), on("operator-group", "db")),
        "none, for two": (fresh(w.subscription("web"), group=None), on("operator-group", "db")),
        "none yet": (fresh(group=None, sub=born(NEW)),),
        "two": (fresh(obj("OperatorGroup", "extra", created=NEW)), on("operator-group", "extra")),
        "no duration": (fresh(group={"metadata": {"annotations": {TIMEOUT: "10"}}}), GROUP),
        "days are no Go duration": (
            fresh(group={"metadata": {"annotations": {TIMEOUT: "1d"}}}),
            GROUP,
        ),
        "many milliseconds": (
            running(group={"metadata": {"annotations": {TIMEOUT: "3600000ms"}}}),
        ),
        "a duration": (running(group={"metadata": {"annotations": {TIMEOUT: "1h30m"}}}),),
        "no account": (
            fresh(group=SCOPED | shows(condition("OperatorGroupServiceAccount"))),
            GROUP,
        ),
        "a powerless account": (
            w.planned(phase("Installing", "", 'forbidden: User "x" cannot create'), group=SCOPED),
            GROUP,
        ),
        "an empty selector": (
            fresh(
                group={
                    "spec": {"targetNamespaces": None, "selector": {"matchLabels": {"a": "b"}}},
                    "status": {"namespaces": None},
                }
            ),
            GROUP,
        ),
        "an unsupported mode": (
            running(
                group={"status": {"namespaces": [""]}},
                csv=phase("Failed", "UnsupportedOperatorGroup"),
            ),
            GROUP,
        ),
        "another group's API": (
            running(RIVAL, csv=phase("Failed", "InterOperatorGroupOwnerConflict"), deployment=None),
            GROUP,
        ),
        "static": (
            running(csv=phase("Failed", "CannotModifyStaticOperatorGroupProvidedAPIs")),
            GROUP,
        ),
    }
)

CATALOG, SILENT = on("unavailable-catalog", "main"), on("unavailable-catalog", "main", True)
FAILING = {"status": {"connectionState": {"lastObservedState": "TRANSIENT_FAILURE"}}}
NO_IMAGE = w.waiting("ErrImagePull", "manifest unknown")
SPARE = obj("CatalogSource", "spare", "olm", spec={"address": "x:1"}, **FAILING)


def rejected(reason):
    return {"status": {"connectionState": None, "reason": reason, "message": "is forbidden"}}


def prevented(message):
    return shows(condition("ResolutionFailed", "ErrorPreventedResolution", message))


test_catalogs = w.table(
    {
        **{
            reason: (fresh(catalog=rejected(reason), catalog_pod=None), CATALOG)
            for reason in ("SpecInvalidError", "ConfigMapError", "RegistryServerError")
        },
        "its pod is refused as its namespace goes": (
            [
                obj("Namespace", "olm", metadata={"deletionTimestamp": NEW}),
                obj("CatalogSource", "main", "olm", **rejected("RegistryServerError")),
            ],
        ),
        "a bad interval is a notice": (
            running(catalog={"status": {"reason": "InvalidIntervalError"}}),
        ),
        "its next pod is refused": (
            running(
                catalog={"status": {"reason": "RegistryServerError", "message": "is forbidden"}}
            ),
            SILENT,
        ),
        "not pulled": (running(catalog=FAILING, catalog_pod=NO_IMAGE), CATALOG),
        "starting": (running(catalog=FAILING, catalog_pod=w.unready({"running": {}}, since=NEW)),),
        "out of reach": (running(obj("NetworkPolicy", "deny", "olm"), catalog=FAILING), SILENT),
        "stale": (running(w.catalog_pod("main-b", "", **NO_IMAGE)), CATALOG),
        "polling": (running(w.catalog_pod("main-b", "", **w.unready({"running": {}}, since=NEW))),),
        "a dead pod is the cause": (
            running(catalog=FAILING, catalog_pod=w.unready({}, phase="Failed")),
            "dead-catalog-pod on main-a: delete main-a",
        ),
        **{
            message: (
                fresh(SPARE, sub=prevented(message)),
                on("unavailable-catalog", "spare", True),
            )
            for message in (
                "error using catalogsource olm/spare: refused",
                "failed to populate resolver cache from source spare/olm: refused",
                "error using catalog spare (in namespace olm): refused",
            )
        },
        "back, and not yet cleared": (
            running(sub=prevented("error using catalogsource olm/main: x")),
        ),
        "a race": (
            running(
                sub=prevented("error using catalogsource a/@existing: lister caches incoherent")
            ),
        ),
        "an unreadable CSV": (
            running(sub=prevented("error using catalogsource shop/@existing: bad properties")),
            on("unresolvable-subscription", "db", True),
        ),
        "a broken graph": (
            fresh(sub=prevented('no channel heads found in channel "stable" of package "db"')),
            CATALOG,
        ),
    }
)

GUILTY = on("unresolvable-subscription", "web")


def unsatisfiable(clauses, *more, **web):
    """Of the new Subscription `web`, beside the installed `db`."""
    message = f"constraints not satisfiable: {clauses}, subscription web exists"
    failure = shows(condition("ResolutionFailed", "ConstraintsNotSatisfiable", message))
    newcomer = w.subscription("web", **failure, **born(ago(30)), **web)
    return running(newcomer, *more, sub=failure)


test_resolution = w.table(
    {
        **{
            clauses: (unsatisfiable(clauses), GUILTY)
            for clauses in (
                "no operators found from catalog main in namespace olm",
                "no operators found in package web in the catalog",
                "no operators found in channel stable of package web",
                "no operators found matching the criteria of subscription web",
                "subscription db exists, a and b originate from package db",
                "subscription db exists, a and b provide Db (x.io/v1)",
                "bundle web.v1 requires an operator providing an API with group: x.io, kind: Y",
                "bundle web.v1 is deprecated",
                "something new",
            )
        },
        "told only in an Event": (
            fresh(
                w.warning(
                    "Namespace",
                    "shop",
                    "ResolutionFailed",
                    "constraints not satisfiable: no operators found in package db, "
                    "subscription db exists",
                    "default",
                )
                | {"lastTimestamp": NEW}
            ),
            on("unresolvable-subscription", "db"),
        ),
        "startingCSV": (
            unsatisfiable("no operators found with name web.v0", spec={"startingCSV": "web.v0"}),
            GUILTY,
        ),
        "no such catalog": (
            unsatisfiable(
                "no operators found from catalog x in namespace olm", spec={"source": "x"}
            ),
            GUILTY,
        ),
        "an unclaimed CSV": (
            unsatisfiable(
                "clusterserviceversion old.v1 exists and is not referenced by a subscription",
                w.csv("old.v1", metadata={"annotations": None}),
            ),
            GUILTY,
        ),
        "mended, and not yet cleared": (
            running(
                sub=shows(
                    condition(
                        "ResolutionFailed",
                        "ConstraintsNotSatisfiable",
                        "no operators found in channel typo, subscription db exists",
                    )
                )
            ),
        ),
        "the culprit is deleted, and not yet cleared": (unsatisfiable("something new")[:-1],),
        "an unclaimed CSV alone": (running(w.csv("old.v1", metadata={"annotations": None})),),
    }
)
