"""`repair --wait`, the CronJob's flags, and `history`."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from functions.core.records.history import FOLLOWED_SECONDS, RECOVERY_SECONDS
from functions.core.records.outbox import KEPT_SECONDS
from functions.sandbox import objects
from functions.sandbox.events import object_event, ping
from functions.sandbox.waiting import wait_until
from tests.cli.support import dead_catalog
from tests.support import faults


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_wait_follows_a_repair_to_recovery(cluster, records, opmedic):
    source, _ = cluster.load(*dead_catalog())

    def olm():
        wait_until(lambda: records.read("repair"), "the repair")
        cluster.create(objects.catalog_pod(source, "next"))

    with ThreadPoolExecutor() as pool:
        pool.submit(olm)
        result = opmedic("repair", "--yes", "--wait", "1m")
    assert result.exit_code == 0
    assert "Recovered CatalogSource operators/catalog: pod next is Ready and serves" in result.words
    assert [record["recovery"] for record in records.read("repair")] == ["recovered"]


def test_wait_exits_3_and_says_what_is_missing(cluster, opmedic):
    faults.dead_leader(cluster)
    result = opmedic.json("repair", "--yes", "--wait", "0.2s")
    (finding,) = result["findings"]
    assert (result["exit"], finding["recovery"]) == (3, "not-recovered")
    assert finding["recovery_reason"] == "no pod has taken the lock db-lock"
    assert {"cluster", "time", "version"} <= result.keys()
    assert opmedic("repair", "--yes", "--wait", "1h").exit_code == 0  # it made no repair


@pytest.mark.parametrize(
    "flags",
    [
        *(["--yes", "--wait", text] for text in ("", "soon", "-1s", "2d", "500ms", "25h", "nan")),
        ["--resume"],
        ["--resume", "--yes", "-n", "operators"],
        ["-o", "jsonl"],
    ],
)
def test_wrong_flags_change_nothing(cluster, opmedic, flags):
    cluster.load(*dead_catalog())
    assert (opmedic("repair", *flags).exit_code, cluster.requests()) == (2, [])


def test_history_says_who_what_why_and_whether_it_helped(cluster, records, function, opmedic):
    source, pod = cluster.load(*dead_catalog())
    function("replace_catalog_pod").post(object_event(pod))
    faults.wedged_subscription(cluster, namespace="team")
    cluster.create(objects.catalog_pod(source))
    opmedic("repair", "--yes")
    cluster.forget_requests()

    by_function, by_user = opmedic.json("history")["repairs"]
    assert (by_function["function"], by_function["user"]) == ("replace_catalog_pod", "")
    assert (by_function["recovery"], by_user["recovery"]) == ("recovered", "pending")
    assert (
        by_user["user"]
        == json.loads(cluster.kubectl("config", "view", "-ojson").stdout)["users"][0]["name"]
    )
    assert by_user["steps"][0]["changes"] == [
        {"field": "status.state", "old": "UpgradePending", "new": None},
        {"field": "status.currentCSV", "old": "db.v1.0.0", "new": None},
    ]
    words = opmedic("history").words
    assert "catalog-1: Evicted, exit code 137, on node worker-1" in words
    assert 'status.state: "UpgradePending" -> (unset)' in words
    assert [each["name"] for each in opmedic.json("history", "-n", "team")["repairs"]] == ["db"]
    assert cluster.writes(bookkeeping=True) == []

    for seconds, expected in [
        (RECOVERY_SECONDS, ["recovered", "not-recovered"]),
        (FOLLOWED_SECONDS, ["recovered", "unknown"]),
        (KEPT_SECONDS, []),
    ]:
        records.age(seconds)
        assert [each["recovery"] for each in opmedic.json("history")["repairs"]] == expected


def test_history_counts_what_it_cannot_read(cluster, records, opmedic):
    cluster.load(*dead_catalog())
    opmedic("repair", "--yes")
    records.change("repair", lambda _: {"steps": "?"})
    assert "Left out: 1 record, damaged" in opmedic("history").words


def test_a_plan_records_and_announces_nothing(cluster, sink, opmedic):
    cluster.load(*dead_catalog())
    opmedic("repair", "--dry-run", "--wait", "1m", OPMEDIC_SINK=sink.url)
    assert (cluster.writes(bookkeeping=True), sink.attempts) == ([], [])


def test_the_cronjob_logs_and_announces(cluster, sink, opmedic):
    def run():
        env = {"OPMEDIC_SINK": sink.url, "OPMEDIC_RULES": "stale-leader-lock=report"}
        result = opmedic("repair", "--yes", "-o", "jsonl", "--resume", **env)
        assert result.exit_code == 0
        return lines(result)

    source, _ = cluster.load(*dead_catalog())
    holder = faults.dead_leader(cluster)
    sink.status = 500
    logged = run()
    assert {(each["function"], each["outcome"]) for each in logged if "outcome" in each} >= {
        ("replace_catalog_pod", "repaired"),
        ("release_leader_lock", "reported"),
    }
    assert all({"time", "level", "function", "message"} <= each.keys() for each in logged)

    sink.status = 202
    cluster.create(objects.catalog_pod(source))
    cluster.delete(cluster.get("ConfigMap", "db-lock", holder["metadata"]["namespace"]))
    successor = objects.pod("successor")
    cluster.load(successor, objects.lock(successor, "db-lock"))
    run()
    run()
    told = {}
    for event in sink.events:
        told.setdefault(event["rule"], []).append(event["type"])
    assert told == {
        "dead-catalog-pod": ["repaired", "closed"],
        "stale-leader-lock": ["opened", "closed"],
    }


def test_a_function_announces_a_repair_made_by_hand(cluster, records, sink, function, opmedic):
    cluster.load(*dead_catalog())
    opmedic("repair", "--yes")
    function("replace_catalog_pod", OPMEDIC_SINK=sink.url).post(ping())
    assert sink.types(records) == ["repaired"]


def test_resume_goes_on_where_time_ran_out(cluster, opmedic, monkeypatch):
    monkeypatch.setattr("functions.core.engine.sweep._WIND_DOWN", 1)  # one object in each run
    for name in "abc":
        faults.dead_catalog_pod(cluster, name)
    met = []
    for _ in "abc":
        flags = ["--yes", "-o", "jsonl", "--resume"]
        logged = lines(opmedic("repair", *flags, OPMEDIC_DRY_RUN="true"))
        met += [each["name"][0] for each in logged if each.get("rule") == "dead-catalog-pod"]
        assert logged[-1]["complete"] is False
    assert met == ["a", "b", "c"]


def test_it_finds_the_records_of_an_install_in_another_namespace(cluster, opmedic, monkeypatch):
    def binding(role, namespace):
        return objects.build(
            "rbac.authorization.k8s.io/v1",
            "ClusterRoleBinding",
            role,
            None,
            metadata={"labels": {"app.kubernetes.io/part-of": "opmedic"}},
            roleRef={"kind": "ClusterRole", "name": role},
            subjects=[{"kind": "ServiceAccount", "name": "a", "namespace": namespace}],
        )

    monkeypatch.setattr("functions.core.records.home.DEFAULT_NAMESPACE", "absent")
    assert opmedic.json("history")["records_namespace"] == "default"

    cluster.ensure_namespace("ops")
    cluster.load(binding("opmedic-notify", "ops"), binding("opmedic-diagnose", "ci"))
    cluster.load(*dead_catalog())
    opmedic("repair", "--yes")
    assert cluster.list("Lease", "ops", "opmedic/type=budget")
    history = opmedic.json("history")
    assert (history["records_namespace"], len(history["repairs"])) == ("ops", 1)
