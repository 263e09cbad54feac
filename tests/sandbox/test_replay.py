import json
import re

import pytest
from click.testing import CliRunner

from functions.cli.replay import replay
from functions.sandbox import objects
from functions.sandbox.client import address
from functions.sandbox.events import EventRequest, object_event, ping
from functions.sandbox.replay import recording
from functions.sandbox.replay.mirror import Mirror, NotMirrored
from functions.sandbox.replay.player import as_sources_send
from tests.support.cases import RECORDING, recorded_events

TEXT = RECORDING.read_text()
FIRST = TEXT.splitlines()[0]


def line_of(event, **changes):
    return json.dumps(
        {"headers": event.headers, "body": json.loads(event.body or "null")} | changes
    )


def post(subscriber, content):
    return CliRunner().invoke(replay, ["-", "--url", subscriber.url], input=content)


def test_replays_the_recording_through_the_sandbox():
    source = objects.catalog_source()
    dead, holder = objects.catalog_pod(source, "ignored", "Failed"), objects.replica(phase="Failed")
    dead["metadata"]["annotations"] = {"opmedic/ignore": "true"}
    more = [object_event(objects.lock(holder)), object_event(holder, structured=True)]
    more += [object_event(source), object_event(dead), object_event(objects.namespace("a")), ping()]
    result = CliRunner().invoke(replay, ["-"], input=TEXT + "\n".join(map(line_of, more)))

    assert result.exit_code == 0, result.output
    lines = [" ".join(part.split()) for part in re.split(r"^line ", result.stdout, flags=re.M)]
    assert [n for n, line in enumerate(lines) if ": dead-catalog-pod on Pod olm/" in line] == [3]
    assert "repaired replace_catalog_pod: dead-catalog-pod" in lines[3]
    assert "not routed" in lines[19]
    assert "repaired release_leader_lock: stale-leader-lock" in lines[20]
    assert (
        "not repaired replace_catalog_pod: dead-catalog-pod on Pod operators/ignored" in lines[22]
    )
    assert "not mirrored" in lines[23]
    assert lines[24].endswith("Events: 24. Repairs: 2. Failed deliveries: 0.")
    assert max(map(len, result.stdout.splitlines())) <= 80


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        "\n".join(json.dumps(record, indent=2) for record in recorded_events()),
    ],
    ids=["clean", "bom-crlf-blank-lines", "utf-16", "indented"],
)
def test_posts_each_event_as_recorded(subscriber, content):
    assert post(subscriber, content).exit_code == 0
    sent = [(event.attributes, json.loads(event.body)) for event in subscriber.events]
    assert sent == [(EventRequest(r["headers"]).attributes, r["body"]) for r in recorded_events()]


def test_sends_no_header_of_the_old_connection(subscriber):
    headers = ping().headers | {"Authorization": "Bearer secret", "Content-Length": "99"}
    assert post(subscriber, line_of(EventRequest(headers))).exit_code == 0
    assert "Authorization" not in subscriber.events[0].headers


def test_a_failed_delivery_exits_1_and_its_text_stays_text(subscriber):
    subscriber.answers = [(403, EventRequest({}, b"may not \x1b[2Jdelete pods"))]
    result = post(subscriber, f"{FIRST}\n{FIRST}")
    assert (result.exit_code, len(subscriber.events)) == (1, 2)
    assert r"403 may not \x1b[2Jdelete pods" in result.stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (FIRST[:-9], "not valid JSON"),
        ("kind: Pod", "not valid JSON"),
        ("7", 'expected {"headers"'),
        (json.dumps(objects.pod()), 'expected {"headers"'),
        (f"[{FIRST}]", "not an array"),
        ("[" * 100_000, "nested too deeply"),
        (FIRST.replace('"body"', '"Body"'), 'no "body"'),
        (FIRST.replace("Ce-Type", "Type"), "lacks type"),
        (line_of(ping(), body=[1]), '"body" must be'),
        (line_of(ping(name="a\r\nHost: b")), "header 'Ce-Name'"),
        (line_of(ping(name="a\nb", structured=True)), "header 'Ce-Name'"),
        (line_of(ping(name=["a"])), "header 'Ce-Name'"),
        ("\udcff", "not UTF-8"),
        ("```", "a Markdown fence"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_bad_input_names_the_line_and_posts_nothing(subscriber, line, message):
    result = post(subscriber, f"{FIRST}\n\n{line}\n".encode(errors="surrogateescape"))
    assert (result.exit_code, subscriber.events) == (2, [])
    assert "line 3: " in result.stderr
    assert message in result.stderr


@pytest.mark.parametrize(("content", "message"), [("\n", "no event"), (TEXT, "than the limit")])
def test_refuses_an_empty_or_oversized_file(subscriber, monkeypatch, content, message):
    monkeypatch.setattr(recording, "MAX_BYTES", len(TEXT) - 1)
    result = post(subscriber, content)
    assert (result.exit_code, subscriber.events) == (2, [])
    assert message in result.stderr


@pytest.mark.parametrize("url", ["", "127.0.0.1:8080", "http://", "http://127.0.0.1:port"])
def test_refuses_a_bad_url(url):
    result = CliRunner().invoke(replay, [str(RECORDING), "--url", url])
    assert result.exit_code == 2
    assert "give a URL such as" in result.stderr


@pytest.mark.parametrize(
    ("labels", "mark", "marks"),
    [
        ({}, {}, ["all-pods"]),
        ({"olm.catalogSource": ""}, {}, ["all-pods", "catalog-pods"]),
        (None, {}, ["all-pods", "catalog-pods"]),
        (None, {"watch": "catalog-pods"}, ["catalog-pods"]),
    ],
)
def test_an_event_gets_the_marks_of_its_sources(routing, labels, mark, marks):
    copies = as_sources_send(routing, object_event(objects.pod(), **mark), labels)
    assert sorted(copy.attributes["watch"] for copy in copies) == marks


def test_the_mirror_follows_a_pod_and_does_not_bring_it_back(cluster):
    mirror, pod = Mirror(cluster), objects.pod(phase="Failed")
    mirror.reflect(objects.merge(pod, {"spec": {"nodeName": None}, "status": None}), deleted=False)
    carried = mirror.reflect(pod, deleted=False)
    live = cluster.get(*address(pod))
    assert (live["spec"]["nodeName"], live["status"]["phase"]) == (objects.NODE, "Failed")
    assert carried["metadata"]["uid"] == live["metadata"]["uid"]
    cluster.delete(pod)
    mirror.reflect(pod, deleted=False)
    assert not cluster.list("Pod")


def test_a_late_delete_event_spares_the_namesake(cluster):
    mirror, old, new = Mirror(cluster), objects.pod(), objects.pod()
    for obj, deleted in [(old, False), (new, False), (old, True)]:
        mirror.reflect(obj, deleted)
    assert cluster.list("Pod")
    mirror.reflect(new, deleted=True)
    assert not cluster.list("Pod")


def test_a_mirrored_status_is_no_older_than_it_was(cluster):
    metadata, status = {"creationTimestamp": objects.LONG_AGO}, {"lastUpdated": objects.LONG_AGO}
    Mirror(cluster).reflect(objects.subscription(metadata=metadata, status=status), deleted=False)
    (live,) = cluster.list("Subscription")
    assert live["status"]["lastUpdated"] == live["metadata"]["creationTimestamp"]


@pytest.mark.parametrize(
    ("obj", "message"),
    [
        (objects.pod("../../nodes/a"), "no valid metadata.name"),
        ([], "no valid object"),
        (objects.pod(spec={"containers": "secret"}), "refused it with 400$"),
        (objects.build("batch/v1", "Job", "a", "default"), "shape"),
        (objects.build("apiregistration.k8s.io/v1", "APIService", "a", None), "this kind"),
    ],
)
def test_the_mirror_says_what_it_cannot_hold(cluster, obj, message):
    with pytest.raises(NotMirrored, match=message):
        Mirror(cluster).reflect(obj, deleted=False)
