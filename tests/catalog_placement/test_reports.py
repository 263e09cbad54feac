"""The rules unschedulable-catalog-pod and blanket-toleration."""

import pytest

from functions.sandbox import objects as o
from tests.catalog_placement.support import INFRA, TAINT, TOLERATION, catalog, infra_node
from tests.support.table import LATER, findings, table_test

SOURCE = catalog()
BLANKET = {"operator": "Exists"}
EXEC_ERROR = "exec /bin/opm: exec format error"
CRASH_LOOP = {"waiting": {"reason": "CrashLoopBackOff"}}


def pending(reason="Unschedulable", **overrides):
    status = {"conditions": [o.condition("PodScheduled", "False", reason=reason)]}
    pod = o.catalog_pod(SOURCE, "pod", "Pending", spec={"nodeName": None}, status=status)
    return o.merge(pod, overrides)


def crashing(message=EXEC_ERROR, statuses="containerStatuses", **container):
    last = {"terminated": {"exitCode": 1, "message": message}}
    container = {"name": "main", "ready": False, "state": CRASH_LOOP, "lastState": last} | container
    return o.catalog_pod(SOURCE, "pod", status={statuses: [container]})


def unpullable(message):
    return crashing("", state={"waiting": {"reason": "ErrImagePull", "message": message}})


def tolerant(*tolerations, name="pod", source=SOURCE):
    return o.catalog_pod(source, name, spec={"tolerations": list(tolerations)})


def rejected(*tolerations, pressure="True"):
    status = {"message": "Pod was rejected: The node had condition: [DiskPressure]. "}
    conditions = [o.condition("Ready"), o.condition("DiskPressure", pressure)]
    spec = {"tolerations": list(tolerations)}
    pod = o.catalog_pod(SOURCE, "pod", "Failed", spec=spec, status=status)
    return [SOURCE, pod, o.node(status={"conditions": conditions})]


BLAMED, DELETED = "blanket-toleration on catalog: no write", "dead-catalog-pod on pod: delete pod"
test_a_pod_that_its_node_rejected = table_test(
    {
        "the next would be rejected too": (rejected(BLANKET), BLAMED),
        "the pressure is over": (rejected(BLANKET, pressure="False"), BLAMED, DELETED),
        "the taint keeps the next away": (rejected(), DELETED),
    }
)

WAITS = "unschedulable-catalog-pod on pod after grace: no write"
CRASHES = "unschedulable-catalog-pod on pod: no write"
test_unschedulable_catalog_pod = table_test(
    {
        "unschedulable": ([pending()], WAITS),
        "held by a scheduling gate": ([pending("SchedulingGated")],),
        "being deleted": ([pending(metadata={"deletionTimestamp": LATER})],),
        "no catalog's": ([pending(metadata={"ownerReferences": None})],),
        "pulling its image": ([o.catalog_pod(SOURCE, phase="Pending")],),
        "exec format error": ([crashing()], CRASHES),
        "in an init container": ([crashing(statuses="initContainerStatuses")], CRASHES),
        "Docker": ([unpullable("no matching manifest for linux/arm64/v8 in the list")], CRASHES),
        "containerd": ([unpullable("no match for platform in manifest: not found")], CRASHES),
        "CRI-O": ([unpullable("no image found in manifest list for architecture arm64")], CRASHES),
        "another pull error": ([unpullable("manifest unknown")],),
        "another crash": ([crashing("out of memory")],),
        "has recovered": ([crashing(ready=True, state={"running": {}})],),
        "dead of it": (
            [o.merge(crashing(), {"status": {"phase": "Failed"}})],
            "dead-catalog-pod on pod: delete pod",
        ),
    }
)

TOLERATES = "blanket-toleration on catalog: no write"
NO_SCHEDULE, NO_EXECUTE = (BLANKET | {"effect": effect} for effect in ("NoSchedule", "NoExecute"))
test_blanket_toleration = table_test(
    {
        "on the pod": ([SOURCE, tolerant(TOLERATION, BLANKET)], TOLERATES),
        "on two pods": ([SOURCE, tolerant(BLANKET), tolerant(BLANKET, name="b")], TOLERATES),
        "on the CatalogSource": ([catalog(tolerations=[BLANKET])], TOLERATES),
        "effect by effect": ([SOURCE, tolerant(NO_SCHEDULE, NO_EXECUTE)], TOLERATES),
        "one effect alone": ([SOURCE, tolerant(NO_SCHEDULE)],),
        "a named taint": ([SOURCE, tolerant({"key": "infra", "operator": "Exists"})],),
        "another catalog's pod": ([SOURCE, tolerant(BLANKET, source=catalog("other"))],),
        "no catalog's pod": ([SOURCE, o.pod(spec={"tolerations": [BLANKET]})],),
        "a pod on its way out": (
            [SOURCE, o.merge(tolerant(BLANKET), {"metadata": {"deletionTimestamp": LATER}})],
        ),
        "an address": (
            [o.merge(catalog(tolerations=[BLANKET]), {"spec": {"image": None, "address": "a:1"}})],
        ),
    }
)

PRESSURE = {"key": "node.kubernetes.io/disk-pressure", "effect": "NoSchedule"}
CURES = {
    '`tolerations: [{"key": "infra", "operator": "Exists", "effect": "NoSchedule"}]`': [
        pending(),
        infra_node(spec={"taints": [TAINT]}),
    ],
    "In the way now: untolerated taint node.kubernetes.io/disk-pressure": [
        pending(),
        o.node(spec={"taints": [PRESSURE]}),
    ],
    "In the way now: no label role=infra": [pending(spec={"nodeSelector": INFRA}), o.node()],
    "make room there": [pending(), o.node()],
    "so not arm64: `architectures: [s390x]`": [
        crashing(),
        o.node(arch="arm64"),
        o.node("b", arch="s390x"),
    ],
    "use a catalog image that is built for arm64": [crashing(), o.node(arch="arm64")],
    "In the CatalogSource's spec.grpcPodConfig": [catalog(tolerations=[BLANKET])],
    "OLM up to 0.16": [SOURCE, tolerant(BLANKET)],
}


@pytest.mark.parametrize("cure", CURES)
def test_the_remedy_gives_the_cure(cure):
    (finding,) = findings(CURES[cure])
    assert cure in finding.remedy


def test_a_containers_log_stays_out_of_the_finding():
    (finding,) = findings([crashing(f"token=hunter2\n{EXEC_ERROR}")])
    assert "hunter2" not in str(finding.summary())
