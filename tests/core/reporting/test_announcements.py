"""Findings open and close, and each change reaches the sink once."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client import CollectorRegistry, generate_latest

from functions.core.engine import finding_log
from functions.core.model.settings import Settings
from functions.core.records.findings import FADING_SECONDS
from functions.core.reporting import telemetry
from functions.core.reporting.announcer import CLAIM_SECONDS
from functions.sandbox import objects
from functions.sandbox.events import object_event, ping
from functions.sandbox.function_process import FunctionProcess
from functions.sandbox.waiting import wait_until
from tests.cli.support import may
from tests.core.reporting.support import in_process, series, serve
from tests.support import faults

PODS, LOCKS, SUBSCRIPTIONS = faults.AT_ONCE
REPORT_ONLY = {"OPMEDIC_RULES": "dead-catalog-pod=report", "OPMEDIC_CLUSTER_NAME": "prod"}


def dead_pod(cluster):
    source = cluster.find("CatalogSource", "catalog", objects.NAMESPACE)
    source = source or cluster.load(objects.catalog_source())[0]
    return cluster.create(objects.catalog_pod(source, "catalog-1", "Failed", "Evicted"))


@pytest.fixture
def reporter(function, sink):
    return function(PODS, OPMEDIC_SINK=sink.url, **REPORT_ONLY)


@pytest.fixture
def repairer(function, sink):
    return function(PODS, OPMEDIC_SINK=sink.url)


def test_a_finding_opens_and_closes_once_across_replicas(cluster, records, sink, reporter):
    pod = dead_pod(cluster)
    with FunctionProcess(PODS, cluster.kubeconfig, REPORT_ONLY | {"K_SINK": sink.url}) as other:

        def all_at_once(*events):
            with ThreadPoolExecutor(8) as pool:
                posts = [pool.submit(p.post, e) for e in events for p in (reporter, other)]
            assert {post.result().status for post in posts} == {204}

        all_at_once(object_event(pod), ping(), object_event(pod), ping())
        assert sink.types(records) == ["opened"]
        labels = {"kind": "CatalogSource", "namespace": "operators", "name": "catalog"}
        assert series(other.get("/metrics").data) == [{"rule": "dead-catalog-pod", **labels}]
        cluster.delete(pod)
        serve(cluster)
        all_at_once(ping(), ping())
        assert sink.types(records) == ["opened", "closed"]
        assert series(other.get("/metrics").data) == []

    opened, closed = sink.events
    assert opened.keys() - {"headers", "id", "type"} == {
        *(
            "rule",
            "code",
            "kind",
            "namespace",
            "name",
            "problem",
            "evidence",
            "remedy",
            "blocks",
            "chain",
        ),
        *("affects", "fix", "cluster", "time", "version", "outcome", "reason", "steps", "subject"),
    }
    assert (opened["cluster"], opened["outcome"], closed["outcome"]) == ("prod", "reported", "gone")
    assert opened["headers"]["ce-source"] == f"/opmedic/{PODS}"
    assert opened["headers"]["authorization"] == "Basic aG9vazpzM2NyZXQ="
    assert "ce-kind" not in opened["headers"]
    assert opened["id"] != closed["id"]


def test_a_death_while_sending_gives_a_repeat_with_the_same_id(cluster, records, sink, reporter):
    dead_pod(cluster)
    sink.status = 0
    sink.gate.clear()
    with FunctionProcess(PODS, cluster.kubeconfig, REPORT_ONLY | {"K_SINK": sink.url}) as victim:
        victim.post(ping())
        (first,) = wait_until(lambda: list(sink.attempts), "the first attempt")
    sink.reset()

    def run_out(record):
        (message,) = record["outbox"]
        return {"outbox": [message | {"claimed_until": message["claimed_until"] - CLAIM_SECONDS}]}

    records.change("finding", run_out)
    reporter.post(ping())
    assert sink.types(records) == ["opened"]
    assert sink.events[0]["id"] == first["id"]


def test_a_finding_that_flaps_stays_open_until_it_stays_away(cluster, records, sink, reporter):
    cluster.load(objects.catalog_source())
    serve(cluster)
    for _ in range(4):
        pod = dead_pod(cluster)
        reporter.post(ping())
        cluster.delete(pod)
        reporter.post(ping())
    assert sink.types(records) == ["opened", "closed", "opened"]
    records.age(FADING_SECONDS)
    reporter.post(ping())
    assert sink.types(records) == ["opened", "closed", "opened", "closed"]


@pytest.mark.parametrize("status", [500, 404, 302, 0])
def test_what_a_sink_refuses_goes_out_on_a_later_tick(cluster, records, sink, repairer, status):
    sink.status = status
    assert repairer.post(object_event(dead_pod(cluster))).status == 200
    wait_until(lambda: "waits for a later sweep" in repairer.log, "the warning")
    assert "s3cret" not in repairer.log
    assert "t0ken" not in repairer.log
    sink.status = 202
    repairer.post(ping())
    assert sink.types(records) == ["repaired"]
    assert len({attempt["id"] for attempt in sink.attempts}) == 1
    assert [step["outcome"] for step in sink.events[0]["steps"]] == ["done"]


def test_repairs_go_on_while_the_sink_hangs(cluster, records, sink, repairer):
    sink.gate.clear()
    for name in "abc":
        assert repairer.post(object_event(faults.dead_catalog_pod(cluster, name))).status == 200
    assert (cluster.list("Pod"), sink.events) == ([], [])
    sink.gate.set()
    repairer.post(ping())
    assert set(sink.types(records)) == {"repaired"}
    assert len({event["id"] for event in sink.events}) == 3


def test_a_sweep_during_a_send_costs_no_call_after_it(cluster, sink):
    service = in_process(cluster, PODS, Settings(sink=sink.url, dry_run=True))
    dead_pod(cluster)
    sink.gate.clear()
    service.on_tick()
    wait_until(lambda: sink.attempts, "the first attempt")
    service.on_tick()
    sink.gate.set()
    service.close()
    assert cluster.requests()[-1].summary == "update leases"


def account_that_may(cluster, *grants):
    rbac = "rbac.authorization.k8s.io/v1"
    rules = [may("*", "leases", "namespaces"), *grants]
    cluster.load(
        objects.build("v1", "ServiceAccount", "limited", "opmedic"),
        objects.build(rbac, "ClusterRole", "limited", None, rules=rules),
        objects.build(
            *(rbac, "ClusterRoleBinding", "limited", None),
            roleRef={"kind": "ClusterRole", "name": "limited"},
            subjects=[{"kind": "ServiceAccount", "name": "limited", "namespace": "opmedic"}],
        ),
    )
    return cluster.control_plane.kubeconfig_for("opmedic", "limited")


@pytest.mark.parametrize(
    ("grants", "announced"), [([], ["opened"]), ([may("get", "pods")], ["opened", "closed"])]
)
def test_a_sweep_that_may_not_list_closes_only_what_it_can_check(
    cluster, records, sink, reporter, grants, announced
):
    pod = dead_pod(cluster)
    reporter.post(ping())
    cluster.delete(pod)
    cluster.delete(cluster.list("CatalogSource")[0])
    kubeconfig = account_that_may(cluster, may("get", "catalogsources", "subscriptions"), *grants)
    with FunctionProcess(PODS, kubeconfig, REPORT_ONLY | {"K_SINK": sink.url}) as limited:
        # A process that has had no tick yet shows it too.
        wait_until(lambda: series(limited.get("/metrics").data), "the gauge")
        assert limited.post(ping()).status == 403
        assert sink.types(records) == announced


def test_a_sweep_that_does_not_get_round_closes_only_what_is_gone(cluster, records, monkeypatch):
    pods = [faults.dead_catalog_pod(cluster, name) for name in "abcd"]
    dry = in_process(cluster, PODS, Settings(dry_run=True))
    dry.on_tick()
    cluster.delete(pods[-1])
    serve(cluster, "d")
    monkeypatch.setattr("functions.core.engine.sweep._WIND_DOWN", 1)
    dry.on_tick()
    phases = {each["finding"]["name"]: each["phase"] for each in records.read("finding")}
    assert [phases[pod["metadata"]["name"]] for pod in pods] == ["open"] * 3 + ["closed"]


def test_a_dry_run_opens_it_and_an_opt_out_closes_it(cluster, records, sink, function):
    process = function(PODS, OPMEDIC_SINK=sink.url, OPMEDIC_DRY_RUN="true")
    pod = dead_pod(cluster)
    process.post(ping())
    cluster.patch(pod, {"metadata": {"annotations": {"opmedic/ignore": "true"}}})
    process.post(ping())
    process.post(object_event(pod))
    assert sink.types(records) == ["opened", "closed"]
    assert [event["outcome"] for event in sink.events] == ["dry-run", "ignored"]
    assert records.read("repair") == []


def test_an_open_finding_that_is_repaired_closes_on_recovery(
    cluster, records, sink, reporter, repairer
):
    pod = dead_pod(cluster)
    reporter.post(ping())
    assert sink.types(records) == ["opened"]
    repairer.post(object_event(pod))
    repairer.post(ping())
    assert sink.types(records) == ["opened", "repaired"]
    assert series(repairer.get("/metrics").data) == []
    cluster.create(objects.catalog_pod(cluster.list("CatalogSource")[0]))
    repairer.post(ping())
    assert sink.types(records) == ["opened", "repaired", "closed"]


def test_a_report_of_what_may_pass_opens_after_grace(cluster, records, sink, function):
    cluster.load(
        objects.build(
            *("v1", "ConfigMap", "db-lock", objects.NAMESPACE),
            metadata={"labels": {"velero.io/restore-name": "nightly"}},
        )
    )
    process = function(LOCKS, OPMEDIC_SINK=sink.url)
    process.post(ping())
    assert ([each["outcome"] for each in process.outcomes()], sink.types(records)) == (
        ["reported"],
        [],
    )
    records.age(120)
    process.post(ping())
    assert sink.types(records) == ["opened"]


def test_a_sink_that_is_set_later_hears_of_what_is_open(cluster, records, sink, reporter):
    dead_pod(cluster)
    in_process(cluster, PODS, Settings(dry_run=True)).on_tick()
    reporter.post(ping())
    assert sink.types(records) == ["opened"]


def test_a_sink_that_fails_repeats_nothing_to_a_listener(cluster, sink):
    dead_pod(cluster)
    delivered, sink.status = [], 500
    both = in_process(
        cluster, PODS, Settings(sink=sink.url), listener=lambda *event: delivered.append(event)
    )
    for _ in range(2):
        both.on_tick()
        both.close()
        sink.status = 202
    assert [event[:2] for event in delivered] == [
        ("opmedic.finding.repaired", event["id"]) for event in sink.events
    ]
    assert len(delivered) == 1


def test_records_and_series_are_capped(cluster, records, monkeypatch):
    monkeypatch.setattr(finding_log, "MAX_FINDINGS", 3)
    monkeypatch.setattr(telemetry, "MAX_SERIES", 2)
    for name in "abcd":
        faults.dead_catalog_pod(cluster, name)
    faults.dead_leader(cluster)
    registry = CollectorRegistry()
    for target in (PODS, LOCKS):
        in_process(cluster, target, Settings(dry_run=True), registry=registry).on_tick()
    metrics = generate_latest(registry)
    assert len(records.read("finding")) == 3 + 1
    assert len(series(metrics)) == 2 + 1
    assert series(metrics, "opmedic_omitted_series") == [
        {"function": PODS, "gauge": "opmedic_open_findings"}
    ]
