"""What release 77c795c stored still counts. That release wrote the fixtures: never change them."""

import json

from functions.sandbox import objects
from functions.sandbox.events import object_event, ping
from tests.support import faults
from tests.support.cases import FIXTURES

POLICY = """
nodeSelector: {role: infra}
tolerations: [{key: infra, operator: Exists}]
architectures: [amd64]
"""


def stored(name):
    return json.loads((FIXTURES / name).read_bytes())


def test_its_budget_ceiling_grace_and_cursor(cluster, function):
    for lease in stored("leases-format-1.json"):
        cluster.create(lease)
    pods, locks = function("replace_catalog_pod"), function("release_leader_lock")
    for catalog in ("catalog", "unrelated"):
        pods.post(object_event(faults.dead_catalog_pod(cluster, catalog)))
    assert [line["outcome"] for line in pods.outcomes()] == ["budget-exhausted", "ceiling-reached"]

    # Starts at the cursor, and then comes round.
    for name in ("a", "z"):
        faults.dead_leader(cluster, name)
    assert locks.post(ping()).status == 200
    assert cluster.list("Lease", "opmedic", "opmedic/type in (grace, cursor)") == []


def test_its_placement_is_kept_and_can_be_withdrawn(cluster, function, tmp_path):
    placed = stored("placed-catalog-first-format.json")
    _, source = cluster.load(objects.node(metadata={"labels": {"role": "infra"}}), placed)
    cluster.patch(source, {"metadata": {"managedFields": placed["metadata"]["managedFields"]}})

    def sweep_with(policy):
        file = tmp_path / f"{len(policy)}.yaml"
        file.write_text(policy)
        return function("place_catalog_pods", OPMEDIC_PLACEMENT_FILE=file).post(ping()).status

    assert sweep_with(POLICY) == 204
    assert cluster.writes() == []

    assert sweep_with("{}") == 200
    (source,) = cluster.list("CatalogSource")
    assert source["spec"]["grpcPodConfig"] == {"priorityClassName": "system-cluster-critical"}
