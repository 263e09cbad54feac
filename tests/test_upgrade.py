"""What 77c795c and 48a8bdd stored still counts. They wrote the fixtures: never change them."""

import json
import time
from dataclasses import make_dataclass

import msgspec
import pytest

from functions.core.kube.connection import Connection
from functions.core.model.function import Change
from functions.core.model.settings import Settings
from functions.core.records.budgets import Budget, Ceiling
from functions.core.records.findings import OpenFinding
from functions.core.records.grace import FirstSeen
from functions.core.records.history import RepairRecord
from functions.core.records.ledger import parse, readable
from functions.core.resources.records import LEASE
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.finding_changed.notifier import Notifier
from functions.sandbox import objects
from functions.sandbox.events import object_event, ping
from functions.sandbox.receiver import Receiver
from tests.core.reporting.support import BrokenOperator, in_process, tick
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


RECORDS = {each.TYPE: each for each in (Budget, Ceiling, FirstSeen, OpenFinding, RepairRecord)}


@pytest.mark.parametrize(
    "json_", stored("leases-48a8bdd.json"), ids=lambda e: e["metadata"]["name"]
)
def test_each_record_of_48a8bdd_opens_whole(json_):
    lease = LEASE.parse(json_)
    record = parse(RECORDS[lease.labels["opmedic/type"]], lease)
    assert json.loads(lease.record).items() <= json.loads(msgspec.json.encode(record)).items()
    assert record.about in ("", lease.about)


def test_a_new_field_with_a_default_damages_no_record():
    later = make_dataclass("Later", [("note", str, "none")], bases=(Ceiling,), frozen=True)
    leases = map(LEASE.parse, stored("leases-48a8bdd.json"))
    assert {each.note for each in readable(later, list(leases))} == {"none"}


def test_a_finding_under_a_pods_name_carries_on(cluster, records, sink, tmp_path):
    for lease in stored("leases-48a8bdd.json"):
        if lease["metadata"]["labels"]["opmedic/function"] == "explain_operator":
            cluster.create(lease)
    operator = BrokenOperator(cluster)
    operator.start_a_pod()
    operator.run_out_of_memory()
    with Receiver() as chat:
        (tmp_path / "urls").write_text(chat.apprise_url)
        settings = Settings(sink=sink.url, notify_file=str(tmp_path / "urls"))

        def after(work):
            service = in_process(cluster, "explain_operator", settings)
            work(service)
            service.close()
            notifier = Notifier(settings, Connection(str(cluster.kubeconfig)))
            notifier.start()
            notifier.close()
            return sink.types(records), [each["title"] for each in chat.messages]

        change = Change(SUBSCRIPTION.ref("team-a", "db"), False, None)
        assert after(lambda service: service.on_change(change)) == ([], [])
        (record,) = records.read("finding")
        assert record["finding"]["name"] == operator.pod["metadata"]["name"]
        assert after(lambda service: service.on_tick()) == ([], [])
        operator.become_ready(objects.LONG_AGO)
        assert after(lambda service: service.on_tick()) == (["closed"], ["Resolved: team-a/db"])
    assert sink.events[0]["name"] == "db-operator-7c9d-x2k"  # as it was opened


def test_what_48a8bdd_had_yet_to_announce_is_sent(cluster, records, sink):
    for lease in stored("leases-48a8bdd.json"):
        cluster.create(lease)
    fresh = {"expires": 2**34, "claimed_until": 0}
    for type_ in ("finding", "repair"):
        records.change(type_, lambda record: {"outbox": [m | fresh for m in record["outbox"]]})
    records.change("repair", lambda _: {"time": time.time(), "recovery_time": time.time()})
    records.change("finding", lambda _: {"since": time.time()})
    waiting = {
        m["id"] for r in records.read("finding") + records.read("repair") for m in r["outbox"]
    }
    for lease in records.leases("finding") + records.leases("repair"):
        cluster.patch(lease, {"spec": {"renewTime": None}})
    for target in faults.AT_ONCE:
        tick(cluster, target, sink)
    assert len(waiting) == 4
    assert waiting <= {each["id"] for each in sink.events}
