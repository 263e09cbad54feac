"""A diagnosis says the same, whichever of its reads comes first. The server is a stand-in."""

import contextlib
import re
from urllib.parse import unquote

from functions.core.hosts.bursts import Bursts
from functions.core.kube.api import Api
from functions.core.kube.background import Crew
from functions.core.kube.cluster import FarCluster
from functions.core.kube.live import LiveView
from functions.core.model.errors import Forbidden, Unavailable
from functions.core.model.function import Change
from functions.core.model.gaps import Cause, Gaps
from functions.core.model.settings import Settings
from functions.core.operators.olm_v0 import OlmV0
from functions.core.resources.cluster import NAMESPACE, NODE
from functions.core.resources.csvs import CSV
from functions.core.resources.packages import PACKAGE_MANIFEST
from functions.core.resources.pods import POD
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.diagnosis import watching
from functions.diagnosis.coverage import Coverage
from functions.diagnosis.inspection import inspect_live
from functions.diagnosis.where import Where
from tests.operator_stuck import world as w
from tests.support.table import ALL_RULES
from tests.support.views import Served


class Server(Served):
    """It answers `code` to each request whose address `failing` matches."""

    context_name, server, account_namespace, context_namespace = "c", "s", "", "default"

    def __init__(self, objects, failing="^$", code=403):
        super().__init__(objects)
        self.asked, self._failing, self._code = [], failing, code

    def _answer(self, url, accept):
        self.asked.append(address := unquote(url.geturl()))
        if re.search(self._failing, address):
            return self._code, {"message": "no"}
        return super()._answer(url, accept)


def diagnosed(server):
    api = Api(server, crew=Crew(share=100))
    return inspect_live(api, Where(), (), Settings(), False, lambda _: None)


def test_what_was_not_checked_has_one_order():
    notes = [
        lambda gaps: gaps.note_read(NODE, Forbidden()),
        lambda gaps: gaps.note_read(NAMESPACE, Forbidden()),
        lambda gaps: gaps.add("the log of pod a/b", Cause.ERROR, "no"),
        lambda gaps: gaps.add("the log of pod a/a", Cause.ERROR, "no"),
        lambda gaps: gaps.skip("widgets", Cause.UNFINISHED, "only the first"),
    ]
    first, second = Coverage(Settings(), Gaps()), Coverage(Settings(), Gaps())
    for one, other in zip(notes, reversed(notes), strict=True):
        one(first.gaps)
        other(second.gaps)
    assert len(first.unchecked) == len(notes)
    assert first.unchecked == second.unchecked


def test_what_only_an_assessment_cannot_read_is_no_gap():
    lock = w.obj("ConfigMap", "db-lock", owner=("Pod", "gone"))
    report = diagnosed(Server(w.running(lock), "/namespaces/opmedic$"))
    assert [each.finding.rule for each in report.assessments] == ["stale-leader-lock"]
    assert "Namespaces" not in [gap.what for gap in report.coverage.unchecked]


def test_a_pod_is_read_without_a_gap_where_nodes_cannot_be_listed():
    cluster = FarCluster(Api(Server([w.pod()], "/nodes")), ALL_RULES.listed_kinds)
    assert cluster.overview.get(POD.ref("shop", "db-1-a"))
    assert not list(cluster.gaps)


def test_a_crash_in_one_operators_state_stops_no_diagnosis(monkeypatch):
    monkeypatch.setattr(OlmV0, "version", property(lambda _: 1 / 0))
    (operator,) = diagnosed(Server(w.running())).operators
    assert (operator.state, "ZeroDivisionError" in operator.why) == ("unknown", True)


def ask_for(package, view):
    with contextlib.suppress(Unavailable):
        view.matching(PACKAGE_MANIFEST, fields=f"metadata.name={package}")


def test_a_package_that_was_read_hides_none_that_was_not():
    api = Api(Server([], "metadata.name=lost", 503))
    for package in ("lost", "lost-too", "found"):
        ask_for(package, LiveView(api))
    assert [gap.what for gap in api.gaps] == ["PackageManifests"]


def test_a_package_server_that_is_down_is_not_asked_for_each_operator():
    server = Server([], "metadata.name=a", 503)
    cluster = FarCluster(Api(server), ALL_RULES.listed_kinds)
    for package in "abc":
        ask_for(package, cluster.overview)
    assert len(server.asked) == 1
    server._failing = "^$"
    ask_for("a", cluster.fresh())
    assert [gap.what for gap in cluster.gaps] == ["PackageManifests"]


def test_a_wait_for_a_missing_name_starts_no_lists_that_it_would_abandon(monkeypatch):
    api, starts = Api(Server([])), []
    monkeypatch.setattr(Where, "connect", lambda _: api)
    monkeypatch.setattr(watching, "looks", lambda _: iter([False, False, True]))
    monkeypatch.setattr(FarCluster, "start_reading", lambda cluster: starts.append(cluster))
    _, code = watching.wait_until_healthy(Where(), ["db"], Settings(), False, 1, lambda _: None)
    assert (code, len(starts)) == (watching.TIMED_OUT_EXIT, 1)


def lists_for(bursts, obj, server):
    return bursts.lists_for(Change(obj.ref, False, obj), Api(server))


def test_an_event_needs_no_right_to_list_its_own_kind():
    server = Server(w.running(), "/clusterserviceversions")
    assert lists_for(Bursts(), CSV.parse(w.csv()), server).list(SUBSCRIPTION, "shop")


def test_a_list_that_a_repair_overtakes_is_not_shared():
    bursts, rows = Bursts(), [w.subscription("a"), w.subscription("b")]

    class Overtaken(Server):
        def _answer(self, url, accept):
            bursts.forget()
            return super()._answer(url, accept)

    server = Overtaken(rows)
    for row in rows:
        lists_for(bursts, SUBSCRIPTION.parse(row), server).list(SUBSCRIPTION, "shop")
    assert len(server.asked) == 2
