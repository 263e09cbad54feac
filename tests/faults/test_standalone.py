"""`opmedic run` as a real process, through all that can happen to a watch.

Its tick is put off for an hour, so only a watch or the tick after a gap can repair anything.
"""

import contextlib
import json
import threading

import pytest

from functions.core.engine.rights import cluster_rights
from functions.core.model.actions import Right
from functions.registry import FUNCTIONS, load_rules, load_settings
from functions.sandbox import objects
from functions.sandbox.client import address
from functions.sandbox.control_plane import ControlPlane
from functions.sandbox.crds import install_crds, minimal_olm_crds
from functions.sandbox.receiver import Receiver
from functions.sandbox.run_process import RunProcess
from functions.sandbox.waiting import wait_until
from tests.faults.fleet import CATALOG, LOCK, SUBSCRIPTION
from tests.faults.proxy import ALWAYS, Answer, a_repair, before, on, status
from tests.sandbox.cluster import Cluster
from tests.support import faults

HURRIED = """
from functions.core.hosts.standalone import runner, watcher
from functions.core.kube import watch
runner.TICK_SECONDS, runner._LONGEST_PAUSE, watcher._LONGEST_PAUSE = 3600, 1, 1.5
"""
EXPIRED = {"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired"}}


@pytest.fixture
def start(control_plane, proxy):
    with contextlib.ExitStack() as stack:

        def start(replica="a", token=None, prelude="", arguments=(), settled=True, **env):
            kubeconfig = control_plane.write_kubeconfig(token, proxy.url(replica))
            process = RunProcess(kubeconfig, env, arguments, HURRIED + prelude)
            stack.enter_context(process)
            if settled:
                process.wait_settled()
            return process

        yield start
    proxy.end_watches()


def outcomes(process, outcome):
    return [line["rule"] for line in process.outcomes() if line["outcome"] == outcome]


def wait_for(process, outcome, count=1):
    try:
        wait_until(lambda: len(outcomes(process, outcome)) >= count, outcome, timeout=30)
    except Exception as error:
        raise AssertionError(process.log) from error


def health(process):
    return process.get("/healthz").data.decode()


def grant(cluster, rights):
    """To the account opmedic/viewer, whose token it returns."""
    rules = [
        {"apiGroups": [right.kind.group], "resources": [right.kind.plural], "verbs": [right.verb]}
        for right in rights
    ]
    rbac = "rbac.authorization.k8s.io/v1"
    role = objects.build(rbac, "ClusterRole", "viewer", None, rules=rules)
    binding = objects.build(rbac, "ClusterRoleBinding", "viewer", None)
    binding["roleRef"] = {"kind": "ClusterRole", "name": "viewer"}
    binding["subjects"] = [{"kind": "ServiceAccount", "name": "viewer", "namespace": "opmedic"}]
    for each in (objects.build("v1", "ServiceAccount", "viewer", "opmedic"), role, binding):
        cluster.create(each)
    return cluster.control_plane.token_for("opmedic", "viewer")


def test_the_first_tick_repairs_what_was_there_and_watches_repair_the_rest(cluster, proxy, start):
    old = faults.dead_catalog_pod(cluster, "old")
    process = start()
    assert proxy.repairs() == [f"delete pods {old['metadata']['name']}"]

    for stage in faults.AT_ONCE.values():
        stage(cluster)
    wait_for(process, "repaired", 4)
    assert len(proxy.repairs()) == 5  # a lock goes with its pod
    watches = [call for call in proxy.calls if call.verb == "watch"]
    assert all(call.query["resourceVersion"] not in ("", "0") for call in watches)
    watched = [(call.resource, call.query.get("labelSelector")) for call in watches]
    assert len(watched) == len(set(watched))
    assert {("pods", None), ("pods", "olm.catalogSource"), ("subscriptions", None)} <= {*watched}
    repaired = f'opmedic_requests_total{{code="200",function="{LOCK}",trigger="event"}} 1.0'
    wait_until(lambda: repaired in process.get("/metrics").data.decode(), "the count")
    assert "Traceback" not in process.log


def test_a_healthy_pod_costs_no_call_and_a_burst_is_checked_once_more(cluster, proxy, start):
    (subscription,) = cluster.load(objects.subscription())
    process = start()
    cluster.create(objects.pod("healthy", "opmedic"))
    wait_until(lambda: process.handled(LOCK), "the pod's event")
    assert [call for call in proxy.calls if call.namespace == "opmedic" and call.name] == []

    # The first check is held until the whole burst has been sent, with a marker behind it.
    held = proxy.inject(proxy.hang, on("get", "subscriptions", "db"), ALWAYS)
    for number in range(30):
        cluster.patch(subscription, {"metadata": {"annotations": {"n": str(number)}}})
    cluster.load(objects.subscription("marker"))
    wait_until(lambda: held.hits and process.handled(SUBSCRIPTION) == 1, "the marker")
    proxy.heal()
    wait_until(lambda: process.handled(SUBSCRIPTION) == 3, "the rest of the burst")
    process.terminate()
    assert process.wait_for_exit() == 0
    reads = [call for call in proxy.calls if on("get", "subscriptions", "db")(call)]
    assert len(reads) <= 2 * held.hits  # for each function that Subscriptions wake


def test_a_slow_function_delays_no_other_and_catches_up_when_full(cluster, proxy, start):
    process = start(prelude="runner.BACKLOG_LIMIT = 6")
    held = proxy.inject(proxy.hang, on("list", "configmaps"), ALWAYS)
    for number in range(10):
        faults.dead_leader(cluster, f"db-{number}")
    wait_until(lambda: held.hits >= 4, "all of its workers to hang")

    faults.dead_catalog_pod(cluster)
    wait_for(process, "repaired")
    assert outcomes(process, "repaired") == ["dead-catalog-pod"]
    proxy.heal()
    wait_for(process, "repaired", 11)
    assert process.handled(LOCK, "sweep") > 1


def test_a_watch_goes_on_where_it_ended_or_else_a_tick_covers_the_gap(cluster, proxy, start):
    process = start()

    def miss_a_fault_and(answer):
        staged = threading.Event()

        def fault(call, forward):
            staged.wait()
            return answer(call, forward)

        catalog_pods = "olm.catalogSource"
        proxy.inject(
            fault, lambda c: c.verb == "watch" and c.query.get("labelSelector") == catalog_pods
        )
        proxy.end_watches()
        faults.dead_catalog_pod(cluster, f"catalog-{len(proxy.injections)}")
        staged.set()

    miss_a_fault_and(lambda call, forward: forward())
    wait_for(process, "repaired")
    assert process.handled(CATALOG, "sweep") == 1

    miss_a_fault_and(lambda call, forward: Answer(200, json.dumps(EXPIRED).encode() + b"\n", {}))
    wait_for(process, "repaired", 2)
    wait_until(lambda: process.handled(CATALOG, "sweep") == 2, "the tick after the gap")
    assert [line for line in process.records() if line["level"] == "error"] == []


def test_a_forbidden_watch_shows_until_it_is_allowed(cluster, proxy, start):
    proxy.inject(status(403), on("watch", "subscriptions"), ALWAYS)
    process = start(settled=False)
    wait_until(lambda: "forbidden: cannot watch subscriptions" in health(process), "the reason")
    assert (process.get("/healthz").status, process.get("/livez").status) == (503, 200)
    down = 'opmedic_watch_up{kind="Subscription",selector=""} 0.0'
    assert down in process.get("/metrics").data.decode()

    process.clear_log()
    faults.dead_catalog_pod(cluster)
    wait_for(process, "repaired")
    faults.wedged_subscription(cluster)
    proxy.heal()
    wait_for(process, "repaired", 2)
    assert health(process) == "ok\n"


def test_a_watch_that_falls_silent_shows_and_a_failed_check_is_tried_again(cluster, proxy, start):
    process = start(prelude="watch._REQUEST_SECONDS, watch._QUIET_SECONDS = 2, 5")
    proxy.inject(status(503), on("get", "subscriptions"), ALWAYS)
    faults.wedged_subscription(cluster)
    wait_until(lambda: process.handled(SUBSCRIPTION), "the failed check")
    proxy.heal()
    wait_for(process, "repaired")

    proxy.inject(proxy.hang, on("watch", "catalogsources"), ALWAYS)
    wait_until(lambda: "catalogsources.operators.coreos.com: the API" in health(process), "it")


def test_crds_come_and_go_and_the_api_server_restarts():
    with (
        ControlPlane(crds=None) as plane,
        RunProcess(plane.kubeconfig, prelude=HURRIED) as process,
    ):
        process.wait_settled()  # a kind that is not installed is no trouble
        client, gone = Cluster(plane), "subscriptions.operators.coreos.com: not installed"
        for round_ in (1, 2):
            install_crds(client, minimal_olm_crds())
            faults.wedged_subscription(client, f"db-{round_}")
            wait_for(process, "repaired", round_)
            if round_ == 1:
                for crd in minimal_olm_crds():
                    client.delete(crd)
                wait_until(lambda: not client.list("CustomResourceDefinition"), "the CRDs to go")
                wait_until(lambda: process.log.count(gone) == 2, "it to notice")

        plane.stop_api_server()
        wait_until(lambda: "cannot reach the API server" in health(process), "it to notice")
        assert process.get("/livez").status == 200
        plane.start_api_server()
        faults.dead_leader(client)
        wait_for(process, "repaired", 3)
        process.wait_settled()
        assert "Traceback" not in process.log


def test_two_replicas_repair_each_fault_once_and_grace_ends_on_time(cluster, proxy, start):
    pair = [start(replica, OPMEDIC_GRACE_SECONDS="1") for replica in "ab"]
    for number in range(3):
        for stage in faults.AT_ONCE.values():
            stage(cluster, f"db-{number}")
    faults.wedged_subscription(cluster, "upgrading", "later", currentCSV="upgrading.v2.0.0")

    wait_until(lambda: sum(len(outcomes(each, "repaired")) for each in pair) >= 10, "the repairs")
    assert len(proxy.repairs()) == len(set(proxy.repairs())) == 13  # a lock goes with its pod
    assert "wedged-subscription" in outcomes(pair[0], "waiting")


def test_sigterm_finishes_the_repair_in_hand_and_begins_no_other(cluster, proxy, start):
    process = start()

    def stop():
        process.terminate()
        wait_until(lambda: "stopping" in process.log, "the signal")
        faults.dead_leader(cluster)

    proxy.inject(before(stop), a_repair)
    pod = faults.dead_catalog_pod(cluster)
    assert process.wait_for_exit() == 0
    assert outcomes(process, "repaired") == ["dead-catalog-pod"]
    assert not cluster.find(*address(pod))
    assert "Repaired" in [event["reason"] for event in cluster.list("Event", objects.NAMESPACE)]


def test_a_dry_run_needs_only_read_access_and_writes_nothing(cluster, proxy, start):
    rights = set()
    for function in FUNCTIONS.values():
        rules = load_rules(load_settings({}), [function])
        rights |= cluster_rights(function, rules)
        rights |= {Right(v, each.kind) for each in function.triggers for v in ("list", "watch")}
    token = grant(cluster, {right for right in rights if right.verb in ("get", "list", "watch")})
    process = start(token=token, OPMEDIC_DRY_RUN="true", OPMEDIC_GRACE_SECONDS="1")
    faults.dead_catalog_pod(cluster)
    faults.wedged_subscription(cluster, currentCSV="db.v2.0.0")
    wait_for(process, "dry-run", 2)  # so its grace period has passed, with no Lease to show it
    assert "wedged-subscription" in outcomes(process, "waiting")
    assert [call for call in proxy.calls if call.is_write] == []
    assert [line for line in process.records() if line["level"] == "error"] == []


def test_sigterm_ends_a_sweep_early(cluster, proxy, start):
    for number in range(12):
        faults.dead_catalog_pod(cluster, f"catalog-{number}")
    released = threading.Event()
    held = proxy.inject(before(released.wait), a_repair, ALWAYS)
    process = start(settled=False)
    wait_until(lambda: held.hits, "a repair to begin")
    process.terminate()
    wait_until(lambda: "stopping" in process.log, "the signal")
    released.set()
    assert process.wait_for_exit() == 0
    assert 0 < len(proxy.repairs()) == len(outcomes(process, "repaired")) < 12


def test_it_ticks_by_itself_and_a_hung_function_fails_liveness(cluster, proxy, start):
    process = start(prelude="runner.TICK_SECONDS, runner._HUNG_SECONDS = 0.1, 2")
    wait_until(lambda: process.handled(CATALOG, "sweep") >= 3, "more ticks")
    proxy.inject(proxy.hang, on("list", "configmaps"), ALWAYS)
    wait_until(lambda: f"{LOCK}: hung" in process.get("/livez").data.decode(), "it to show")
    proxy.heal()
    wait_until(lambda: process.get("/livez").status == 200, "it to recover")


def test_a_dry_run_shows_a_fault_go(cluster, proxy, start):
    pod = faults.dead_catalog_pod(cluster)
    prelude = "runner.TICK_SECONDS = 0.1"
    process = start(prelude=prelude, OPMEDIC_DRY_RUN="true", OPMEDIC_GRACE_SECONDS="0")
    is_open = 'opmedic_open_findings{kind="CatalogSource"'
    wait_until(lambda: is_open in process.get("/metrics").data.decode(), "it to be open")
    cluster.delete(pod)
    cluster.create(objects.catalog_pod(cluster.list("CatalogSource")[0]))
    wait_until(lambda: "dead-catalog-pod: closed" in process.log, "it to close")
    assert [call for call in proxy.calls if call.is_write or call.concerns_record("finding")] == []


def test_it_notifies_of_a_repair_and_sees_the_recovery_by_watch(cluster, start, tmp_path):
    with Receiver() as chat:
        (tmp_path / "urls").write_text(chat.apprise_url)
        process = start(OPMEDIC_NOTIFY_FILE=str(tmp_path / "urls"))
        subscription = faults.wedged_subscription(cluster)
        wait_until(lambda: chat.messages, "a message")
        assert "operators/db" in json.dumps(chat.messages[0])

        plan = objects.install_plan(subscription)
        plan, _ = cluster.load(plan, objects.csv())
        cluster.patch_status(subscription, objects.installed_status(plan, objects.now()))
        wait_until(lambda: "wedged-subscription: recovered" in process.log, "the recovery")
        process.terminate()
        assert (process.wait_for_exit(), len(chat.messages)) == (0, 2)
