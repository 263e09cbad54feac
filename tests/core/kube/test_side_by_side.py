"""What a diagnosis reads at once, and what it does without. Barriers stand in for a far link."""

import threading
from urllib.parse import unquote

import pytest

from functions.core.engine.survey import survey
from functions.core.kube.api import Api, Pacer
from functions.core.kube.background import CREW, Readers
from functions.core.kube.cluster import FarCluster
from functions.core.kube.live import CachedView
from functions.core.model.errors import Unavailable
from functions.core.model.once import Listed, Once, grouped
from functions.core.operators.custom_resources import resources_of
from functions.core.resources.cluster import CRD
from tests.operator_stuck import world as w
from tests.operator_stuck.test_findings import Watched, many
from tests.support.logs import crd
from tests.support.table import ALL_RULES, NOW
from tests.support.views import Refusing

PATIENCE = 30


class Meeting(Watched):
    """It answers the paths that have one of `parts` only once `count` of them have come."""

    def __init__(self, objects, count, *parts):
        super().__init__(objects)
        self.barrier, self._parts = threading.Barrier(count, timeout=PATIENCE), parts
        self.met = []

    def _answer(self, url, accept):
        if url.path.endswith(self._parts) and len(self.met) < self.barrier.parties:
            self.met.append(url.path)
            self.barrier.wait()
        return super()._answer(url, accept)


def diagnosed(server):
    cluster = FarCluster(Api(server), ALL_RULES.listed_kinds, scans=ALL_RULES.scans)
    cluster.start_reading()
    return survey(cluster, ALL_RULES, NOW)


@pytest.mark.parametrize(
    ("objects", "count", "parts", "findings"),
    [
        (w.running(), 4, ("/subscriptions", "/deployments", "/clusterroles", "/leases"), 0),
        (many(6), 6, ("/log",), 0),
        (w.down(w.waiting("ImagePullBackOff")), 3, ("s/db.v1", "/plan", "/deployments/db"), 1),
    ],
    ids=["the lists", "the operators' logs", "a suspect's second look"],
)
def test_these_reads_share_a_round_trip(objects, count, parts, findings):
    server = Meeting(objects, count, *parts)
    found, gaps = diagnosed(server)
    assert (len(found), gaps.errors) == (findings, [])
    assert (len(server.met), server.barrier.broken) == (count, False)


def test_spare_connections_are_asked_for_together_so_that_each_is_new():
    api = Api(server := Meeting([], CREW.gatherers.size + 1, "/version"))
    FarCluster(api, ()).open_connections()
    server.barrier.wait()
    assert len(server.met) == CREW.gatherers.size


def test_a_healthy_operator_costs_no_list_of_its_neighbours_pods():
    server = Watched(w.running())
    diagnosed(server)
    (listed,) = (unquote(path) for path in server.paths if "/shop/pods?" in path)
    assert listed.endswith("labelSelector=app=db")


@pytest.mark.parametrize(
    ("objects", "is_a_gap"), [(w.running(), False), (w.down(w.waiting("ErrImagePull")), True)]
)
def test_a_list_that_was_started_ahead_is_a_gap_only_if_a_rule_needs_it(objects, is_a_gap):
    _, gaps = diagnosed(Refusing(objects, "nodes"))
    assert ("Nodes" in [gap.what for gap in gaps]) == is_a_gap


@pytest.mark.parametrize(("locks", "lists"), [(3, 0), (101, 1)])
def test_all_running_pods_are_listed_only_for_many_locks(locks, lists):
    held = (w.obj("ConfigMap", f"a{n}-lock", owner=("Pod", "db-1-a")) for n in range(locks))
    server = Watched(w.running(*held))
    assert diagnosed(server).findings == []
    assert sum("status.phase" in path for path in server.paths) == lists


def with_versions(*versions):
    widgets = crd()
    (usual,) = widgets["spec"]["versions"]
    widgets["spec"]["versions"] = [usual | each for each in versions]
    return widgets


@pytest.mark.parametrize(
    ("widgets", "is_read"),
    [
        (crd(), False),
        (crd(scope="Cluster"), False),
        (with_versions({"subresources": {}}), False),
        (with_versions({"name": "v2", "storage": False}, {"served": False}), False),
        (with_versions({"name": "v2", "storage": False}, {}), True),
        (with_versions({"served": False}), True),
    ],
    ids=["usual", "cluster-scoped", "no status", "one is served", "two are served", "none is"],
)
def test_a_crd_is_read_only_where_discovery_leaves_the_version_open(widgets, is_read):
    server, name = Watched([widgets]), widgets["metadata"]["name"]
    kinds = [
        each.kind for each in resources_of([name, "gone.example.com"], CachedView(Api(server)))
    ]
    assert kinds == list(filter(None, [CRD.parse(widgets).custom_kind]))
    assert any(name in path for path in server.paths) == is_read


def test_results_keep_their_order_and_come_before_the_error_of_a_later_item():
    last_is_done = threading.Event()

    def task(number):
        assert number == 2 or last_is_done.wait(PATIENCE)
        last_is_done.set()
        return number

    def items():
        yield from range(3)
        raise Unavailable

    results = Readers(3).map(task, items(), 10)
    assert [next(results) for _ in range(3)] == [0, 1, 2]
    with pytest.raises(Unavailable):
        next(results)


def test_a_caller_that_stops_leaves_no_task_waiting():
    threads, may_go_on, begun = Readers(1), threading.Event(), []

    def task(number):
        begun.append(number)
        assert not number or may_go_on.wait(PATIENCE)

    results = threads.map(task, range(100), 10)
    next(results)
    results.close()
    may_go_on.set()
    threads.submit(int).result()
    assert begun in ([0], [0, 1])


def test_a_slow_answer_is_found_once_and_holds_up_no_other():
    once, other_is_known, asked = Once(), threading.Event(), []

    def slowly():
        asked.append(other_is_known.wait(PATIENCE))
        return "slow"

    threads = Readers(2)
    waiting = [threads.submit(once.get, "slow", slowly) for _ in range(2)]
    once.get("other", other_is_known.set)
    assert ([each.result() for each in waiting], asked) == (["slow", "slow"], [True])


def test_a_views_answer_is_grouped_once():
    listed = Listed(["a", "bb", "c"])
    assert grouped(listed, len) == {1: ["a", "c"], 2: ["bb"]}
    assert grouped(listed, len) is grouped(listed, len)


def test_a_burst_goes_at_once_and_the_rest_at_the_pace():
    pacer = Pacer(per_second=0.001, burst=3)
    assert [round(pacer.reserve(), -3) for _ in range(6)] == [0, 0, 0, 0, 1000, 2000]
