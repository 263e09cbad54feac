import pytest

from functions.core.resources.catalogs import catalog_of
from functions.core.resources.pods import POD
from functions.sandbox.objects import (
    catalog_pod,
    catalog_source,
    condition,
    node,
    owned_by,
    pod,
    reference,
)
from tests.support.table import EARLIER, JUST_NOW, LATER, findings, table_test

SOURCE = catalog_source()
RUNNING = [{"name": "c", "state": {"running": {}}}]
DEAD = "dead-catalog-pod on p: delete p"
STUCK = "stuck-catalog-pod on p after grace: force-delete p"


def p(phase="Failed", reason=None, **overrides):
    return catalog_pod(SOURCE, "p", phase, reason, **overrides)


def deleted(due=EARLIER, phase="Running", **metadata):
    return p(phase, metadata={"deletionTimestamp": due, **metadata})


def owned_as(**changes):
    return p(metadata={"ownerReferences": [reference(SOURCE) | changes]})


test_dead_catalog_pod = table_test(
    {
        "evicted": ([p(reason="Evicted")], DEAD),
        "a reason never seen": ([p(reason="CosmicRays")], DEAD),
        "succeeded": ([p("Succeeded")], DEAD),
        "no container ever started": ([p(status={"containerStatuses": None})], DEAD),
        "an update pod": ([p(metadata={"labels": {"olm.catalogSource": ""}})], DEAD),
        "owned as controller": ([owned_as(controller=True)], DEAD),
        "dead, and never finishes terminating": (
            [deleted(phase="Failed"), node()],
            "dead-catalog-pod on p after grace: force-delete p",
        ),
        "dead, and held by a finalizer": (
            [deleted(phase="Failed", finalizers=["a/b"], deletionGracePeriodSeconds=0), node()],
            "dead-catalog-pod on p after grace: no write",
        ),
        "dead, and about to go": ([deleted(LATER, "Failed"), node()],),
        "replaced by a healthy poll": ([deleted(JUST_NOW, "Succeeded"), node()],),
        "running": ([p("Running")],),
        "pending": ([p("Pending")],),
        "unknown": ([p("Unknown")],),
        "a container still runs": ([p(status={"containerStatuses": RUNNING})],),
        "a sidecar still runs": ([p(status={"initContainerStatuses": RUNNING})],),
        "a debugger still runs": ([p(status={"ephemeralContainerStatuses": RUNNING})],),
        "the label alone": ([p(metadata={"ownerReferences": None})],),
        "the owner alone": ([pod("p", phase="Failed", metadata=owned_by(SOURCE))],),
        "another group's CatalogSource": ([owned_as(apiVersion="example.com/v1")],),
        "owned by another kind": ([owned_as(kind="Subscription")],),
    }
)

test_stuck_catalog_pod = table_test(
    {
        "node not Ready": ([deleted(), node(ready=False)], STUCK),
        "node gone": ([deleted()], STUCK),
        "node without conditions": ([deleted(), node(status=None)], STUCK),
        "dead as well": ([deleted(phase="Failed"), node(ready=False)], STUCK),
        "held by a finalizer": (
            [deleted(finalizers=["a/b"], deletionGracePeriodSeconds=0)],
            "stuck-catalog-pod on p after grace: no write",
        ),
        "node Ready": ([deleted(), node()],),
        "not yet due": ([deleted(LATER), node(ready=False)],),
        "not deleted": ([p("Running"), node(ready=False)],),
        "no catalog pod": ([pod(metadata={"deletionTimestamp": EARLIER}), node(ready=False)],),
    }
)


LOW = "The node was low on resource: memory. Container s3cret was using 9Ki."
DISRUPTED = condition("DisruptionTarget", reason="TerminationByKubelet", message=LOW)


@pytest.mark.parametrize(
    "status", [{"reason": "Evicted", "message": LOW}, {"conditions": [DISRUPTED]}]
)
def test_it_says_why_the_pod_ended_and_only_quotes_the_rest(status):
    (finding,) = findings([p("Succeeded", status=status)])
    assert "node was low on resource: memory" in finding.evidence
    assert "s3cret" in finding.quote
    assert "s3cret" not in str(finding.summary())


@pytest.mark.parametrize(
    ("message", "created", "waits"),
    [
        ("Pod was rejected: The node had condition: [DiskPressure]. ", JUST_NOW, True),
        ("Pod The node had condition: [MemoryPressure]. ", JUST_NOW, True),
        ("Pod was rejected: Predicate NodeAffinity failed", EARLIER, False),
        ("Pod was rejected: by a node with a wrong clock", LATER, False),
        (LOW, JUST_NOW, False),
    ],
)
def test_only_a_pod_that_was_just_rejected_waits_for_the_taint(message, created, waits):
    (finding,) = findings([p(status={"message": message}, metadata={"creationTimestamp": created})])
    assert bool(finding.repair.not_before) == waits


def test_an_owner_alone_makes_no_catalog_pod_even_where_no_selector_has_narrowed_the_pods():
    assert catalog_of(POD.parse(p())).name == "catalog"
    assert catalog_of(POD.parse(pod(metadata=owned_by(SOURCE)))) is None
