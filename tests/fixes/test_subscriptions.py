from tests.fixes.olm_world import offered, unresolved
from tests.operator_stuck import world as w
from tests.support.fixes import fix_of, fix_table

NO_PACKAGE = "no operators found in package db in the catalog referenced by subscription db"
NO_START = unresolved(
    "no operators found with name db.v0 in channel stable of package db, subscription db exists"
) | {"spec": {"startingCSV": "db.v0"}}
LOST = {"spec": {"source": "lost"}}
MISSING = w.condition("CatalogSourcesUnhealthy", message="targeted catalogsource acme/own missing")
PRIVATE = {"spec": {"source": "own", "sourceNamespace": "acme"}} | w.shows(MISSING)
SEES_NONE = PRIVATE | w.shows(
    w.condition("CatalogSourcesUnhealthy", "NoCatalogSourcesFound"),
    w.condition(
        "ResolutionFailed",
        "ConstraintsNotSatisfiable",
        "no operators found from catalog own in namespace acme referenced by subscription db",
    ),
)
TWICE = "subscription db exists, subscription two exists, db.v2 and db.v1 originate from package db"


def private(sub=PRIVATE, **spec):
    catalog = w.merged(w.classic()["catalog"], {"metadata": {"name": "own", "namespace": "acme"}})
    return w.fresh(w.merged(catalog, {"spec": spec}), sub=sub)


def twice(*more):
    second = w.subscription("two", spec={"name": "db", "channel": "fast"}, **unresolved(TWICE))
    return w.running(second, *more, sub=unresolved(TWICE))


test_package = fix_table(
    {
        "a typo": (
            w.fresh(offered("dbs"), sub=unresolved(NO_PACKAGE)),
            {"package": "dbs"},
            "patch Subscription db: spec.name: db -> dbs",
        ),
        "the nearest is not guessed": (
            w.fresh(offered("dbs"), sub=unresolved(NO_PACKAGE)),
            {},
            "needs package (dbs)",
            "patch Subscription db: spec.name: db -> <package>",
        ),
        "another catalog has it": (
            w.running(offered("db", "other"), sub=unresolved(NO_PACKAGE)),
            {"source": "olm/other"},
            "patch Subscription db: spec.source: main -> other",
        ),
        "an installed operator keeps its package": (
            w.running(offered("dbs"), sub=unresolved(NO_PACKAGE)),
            {"package": "dbs"},
        ),
    }
)

test_starting_csv = fix_table(
    {
        "removed": (
            w.fresh(sub=NO_START),
            {"startingCSV": "none"},
            "patch Subscription db: spec.startingCSV: db.v0 -> (unset)",
        ),
        "not in the channel either": (
            w.fresh(offered("db", versions=["db.v1"]), sub=NO_START),
            {"startingCSV": "db.v9"},
            "needs startingCSV (none, db.v1)",
            "patch Subscription db: spec.startingCSV: db.v0 -> <startingCSV>",
        ),
    }
)

test_catalog = fix_table(
    {
        "in another namespace": (
            w.fresh(sub={"spec": {"sourceNamespace": "nowhere"}}),
            {},
            "patch Subscription db: spec.sourceNamespace: nowhere -> olm",
        ),
        "all that name a lost one": (
            w.fresh(w.subscription("web", **LOST), sub=LOST),
            {"source": "olm/main"},
            "patch Subscription db: spec.source: lost -> main",
            "patch Subscription web: spec.source: lost -> main",
        ),
        "but for those that the new one lacks": (
            w.fresh(w.subscription("web", **LOST), offered("db"), sub=LOST),
            {"source": "olm/main"},
            "patch Subscription db: spec.source: lost -> main",
        ),
        "no catalog has the package": (w.fresh(offered("web"), sub=LOST), {"source": "olm/main"}),
        "out of OLM's sight": (
            private(),
            {},
            "create CatalogSource own",
            "patch Subscription db (loses): spec.sourceNamespace: acme -> shop",
        ),
        "OLM sees no catalog at all": (
            private(SEES_NONE),
            {},
            "create CatalogSource own",
            "patch Subscription db (loses): spec.sourceNamespace: acme -> shop",
        ),
        "a copy would lack the pull secret": (private(secrets=["pull"]), {}),
    }
)


def test_a_copy_of_a_catalog_polls_as_the_original_does():
    polls = {"registryPoll": {"interval": "10m"}}
    (copy,) = fix_of(private(updateStrategy=polls)).steps[0].manifests
    assert copy["metadata"] == {"name": "own", "namespace": "shop"}
    assert copy["spec"] == {"sourceType": "grpc", "image": "x.io/index", "updateStrategy": polls}


test_second_subscription = fix_table(
    {
        "which stays is asked": (twice(), {}, "needs keep (db, two)", "by-hand"),
        "the first stays": (twice(), {"keep": "db"}, "delete Subscription two (loses)"),
        "the second takes the CSV over": (
            twice(),
            {"keep": "two"},
            "patch-status Subscription two: status.installedCSV: (unset) -> db.v1; "
            "status.currentCSV: (unset) -> db.v1",
            "delete Subscription db (loses)",
        ),
    }
)

test_generated_by = fix_table(
    {
        "a deleted plan": (
            w.fresh(sub={"metadata": {"annotations": {"olm.generated-by": "gone"}}}),
            {},
            "patch Subscription db: metadata.annotations.olm.generated-by: gone -> (unset)",
        )
    }
)
