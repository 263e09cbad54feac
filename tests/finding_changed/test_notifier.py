"""Notifiers that share records in memory. test_process.py has them on the API server."""

import json
import threading
import time
from unittest import mock

import pytest
import requests
from prometheus_client import CollectorRegistry

from functions.core.kube.api import Api
from functions.core.model.recovery import Progress
from functions.core.model.settings import Settings
from functions.core.records.home import MemoryHome
from functions.core.records.ledger import Ledger
from functions.core.records.told import Place, Told, id_of
from functions.finding_changed import notifier, recipient
from functions.finding_changed.url_file import Line
from functions.sandbox.receiver import Listener, Receiver
from functions.sandbox.waiting import wait_until
from tests.finding_changed.support import finding, repair


class Pod:
    def __init__(self, rig, cluster_name):
        self.registry = CollectorRegistry()
        settings = Settings(notify_file=str(rig.file), cluster_name=cluster_name)
        self.notifier = notifier.Notifier(settings, None, self.registry, rig.home)
        self.notifier.start()

    def metric(self, name, **labels):
        return self.registry.get_sample_value(f"opmedic_notify_{name}", labels)

    def wait_for(self, name, value, **labels):
        wait_until(lambda: self.metric(name, **labels) == value, f"{name} to be {value}")


class Rig:
    def __init__(self, folder):
        self.file, self.home, self.pods = folder / "urls", MemoryHome(Settings()), []

    def start(self, cluster_name="prod-eu"):
        self.pods.append(Pod(self, cluster_name))
        return self.pods[-1]

    def use(self, *urls):
        self.file.with_name("new").write_text("\n".join(urls))
        self.file.with_name("new").replace(self.file)

    def store(self, *records):
        """With no hint, as if every event were lost."""
        for each in records:
            self.ledger().update(type(each), each.about, lambda _, each=each: each)

    def ledger(self, function="explain_operator"):
        return Ledger(Api(None), self.home, function)

    def stop(self):
        while self.pods:
            self.pods.pop().notifier.close()


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.setattr(recipient, "PAUSES", (0.02,))
    monkeypatch.setattr(recipient, "_HASH_ROUNDS", 1)
    monkeypatch.setattr(notifier, "LOOK_SECONDS", 0.02)
    monkeypatch.setattr(notifier, "RETRY_SECONDS", 0.02)
    made = Rig(tmp_path)
    yield made
    made.stop()


def titles(receiver, count):
    wait_until(lambda: len(receiver.messages) >= count, f"{count} messages")
    return [each["title"].removeprefix("[prod-eu] ") for each in receiver.messages]


def test_a_url_that_was_down_gets_what_it_missed_and_the_other_no_repeat(rig, receiver):
    with Receiver() as flaky:
        flaky.status = 500
        rig.use(flaky.apprise_url, receiver.apprise_url)
        pod = rig.start()
        for count, name in enumerate("ab", 1):
            rig.store(finding(name))
            pod.wait_for("messages_total", count, outcome="sent")
        pod.wait_for("failing_urls", 1)
        rig.stop()
        flaky.status = 200
        pod = rig.start()
        assert titles(flaky, 1) == ["2 findings: 2 stuck"]
        rig.stop()

    assert (len(flaky.messages), len(receiver.messages)) == (1, 2)
    assert pod.metric("failing_urls") == 0
    assert pod.metric("announcements_total", outcome="folded") == 2


def test_a_corrected_line_gets_what_waited_for_it(rig, receiver):
    rig.use("jsn://typo")
    rig.store(repair())
    pod = rig.start()
    wait_until(lambda: pod.metric("messages_total", outcome="failed") > 1, "a second attempt")
    rig.use(receiver.apprise_url)
    assert titles(receiver, 1) == ["Repaired: team-a/etcd"]


def test_the_first_url_hears_once_of_what_is_still_open_however_old(rig, receiver):
    rig.start()
    wait_until(lambda: rig.ledger("notify").read(Told, ""), "its first start")
    rig.stop()
    rig.store(finding("a", "", 30 * 86400), finding("b", "", 5), finding("passing", "gone", 5))
    rig.use(receiver.apprise_url)
    for _ in range(2):
        rig.start()
        rig.stop()
    assert titles(receiver, 1) == ["2 findings: 2 stuck"]


def test_a_pod_that_overlaps_another_waits_its_turn_and_repeats_nothing(rig):
    taken, answer = [], threading.Event()

    def slowly(request):
        if "Stuck" in (title := json.loads(request.body)["title"]):
            answer.wait()
        taken.append(title)
        return 200

    with Listener(slowly) as chat:
        rig.use(f"json://{chat.address}/")
        rig.store(finding())
        rig.start()

        def is_claimed():
            told = rig.ledger("notify").read(Told, "")
            return told and any(place.claimed_by for place in told.places.values())

        wait_until(is_claimed, "the old pod to be sending")
        rig.store(finding("etcd", "gone"))
        rig.start().wait_for("backlog", 1)
        rig.pods.pop().notifier.close()  # with its last attempt
        rig.start()
        answer.set()
        wait_until(lambda: len(taken) == 2, "both messages")
        rig.stop()
    assert taken == ["[prod-eu] Stuck: team-a/etcd", "[prod-eu] Resolved: team-a/etcd"]


def test_a_record_that_goes_before_it_is_told_counts_as_lost(rig):
    rig.use("dead")
    rig.store(record := repair())
    pod = rig.start()
    pod.wait_for("backlog", 1)
    rig.ledger().update(type(record), record.about, lambda _: None)
    pod.wait_for("announcements_total", 1, outcome="lost")


@pytest.fixture
def paged(rig, monkeypatch):
    """What Apprise would post to PagerDuty, whose host is fixed."""
    events = []

    def hold(_session, request, **_):
        body = json.loads(request.body)
        events.append((body["event_action"], body["dedup_key"]))
        return mock.Mock(status_code=200, content=b"ok", text="ok", headers={})

    monkeypatch.setattr(requests.Session, "send", hold)
    monkeypatch.setattr("apprise.url.URLBase.throttle", lambda *_, **__: None)
    rig.use("pagerduty://key@token")

    def after(*records, cluster_name="prod-eu"):
        events.clear()
        rig.store(*records)
        rig.start(cluster_name)
        rig.stop()
        return sorted(events)

    return after


def test_pagerduty_resolves_each_incident_of_a_burst(paged):
    opened = paged(finding("a"), finding("b"), finding("c"), repair("d", Progress.NOT_RECOVERED))
    assert [action for action, _ in set(opened)] == ["trigger"] * 4
    recovered = repair("d", Progress.RECOVERED)
    recovered = type(recovered)(**vars(recovered) | {"time": time.time() - 700})
    ended = finding("a", "gone"), finding("b", "ignored"), repair("c"), recovered
    assert paged(*ended, repair("never-paged")) == [("resolve", key) for _, key in opened]


def test_two_clusters_without_a_name_share_no_incident(rig, paged):
    (first,) = paged(finding(), cluster_name="")
    rig.home = MemoryHome(Settings())
    (second,) = paged(finding(), cluster_name="")
    assert first != second


@pytest.mark.parametrize("room", [2, 100])
def test_a_place_stays_small_and_tells_nothing_twice(room):
    now, news = int(time.time()), [finding(f"n{age}", "", age) for age in (5000, 40, 30, 20, 10)]
    place = Place(through=1).after(set(map(id_of, news)), news, now, room)
    assert (len(place.ids), place.untold(news, now)) == (min(room, 4), [])
    stored_late = finding("late", "", 25)
    assert place.untold([*news, stored_late], now) == [stored_late]


def test_a_second_url_hears_of_what_is_open_though_the_first_just_has():
    now, still_open, over = int(time.time()), finding("a", "", 30), finding("b", "gone", 20)
    news = [still_open, over]
    first = Place(through=1).after(set(map(id_of, news)), news, now, 100)
    second = Told("salt", {"first": first}).joined_by(["first", "second"], now).places["second"]
    assert second.untold(news, now) == [still_open]
    failed_once = second.after(set(), news, now, 100)
    assert failed_once.untold(news, now) == [still_open]
    assert failed_once.after({id_of(still_open)}, news, now, 100).untold(news, now) == []


def test_endless_announcements_make_at_most_30_messages_an_hour(monkeypatch):
    now = 0
    monkeypatch.setattr(recipient, "time", type("Clock", (), {"monotonic": lambda: now}))
    url, sent = recipient.Recipient(Line("", mistake="any")), []
    for now in range(5 * 3600):
        if url.seconds_to_rest() <= 0:
            url.attempts.append(now)
            sent.append(now)
    assert sent[:5] == [0, 1, 3, 8, 23]
    assert max(sum(start <= each < start + 3600 for each in sent) for start in sent) <= 30


def test_each_line_gets_only_what_its_tags_choose(rig, receiver):
    with Receiver() as other:
        rig.use(f"team-b={receiver.apprise_url}", f"stuck={other.apprise_url}")
        theirs = [{"kind": "Subscription", "namespace": "team-b", "name": "db"}]
        rig.store(finding("etcd"), repair("db", affects=theirs))
        pod = rig.start()
        pod.wait_for("messages_total", 2, outcome="sent")
        pod.wait_for("backlog", 0)
        assert titles(receiver, 1) == ["Repaired: team-b/db"]
        assert titles(other, 1) == ["Stuck: team-a/etcd"]
