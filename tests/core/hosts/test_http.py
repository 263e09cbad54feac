"""What a function answers."""

import contextlib
import json
import select
import socket
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
import urllib3

from functions.sandbox import objects
from functions.sandbox.child import LOOPBACK, clean_environment, free_ports
from functions.sandbox.control_plane import ControlPlane
from functions.sandbox.events import EventRequest, object_event, ping
from functions.sandbox.function_process import PACKAGE_PARENT, SOURCES, FunctionProcess
from functions.sandbox.run_process import RunProcess
from tests.sandbox.cluster import Cluster
from tests.support import faults
from tests.support.cases import recorded_events

SECRET = "hunter2-in-env"
HEALTHY = objects.catalog_pod(objects.catalog_source(), metadata={"annotations": {"a": SECRET}})
EVENT = object_event(HEALTHY)
STRUCTURED = {"Content-Type": "application/cloudevents+json"}
BATCH = {"Content-Type": "application/cloudevents-batch+json"}


def with_data(data):
    return EventRequest(EVENT.headers, json.dumps(data).encode())


def named(name):
    return with_data(objects.merge(HEALTHY, {"metadata": {"name": name}}))


BAD = {
    "nothing": (EventRequest({}), 400, "no CloudEvent"),
    "plain JSON": (EventRequest({}, EVENT.body), 400, "no CloudEvent"),
    "no id": (
        EventRequest({**EVENT.headers, "Ce-Specversion": "9"}, EVENT.body),
        400,
        "specversion",
    ),
    "cut": (EventRequest(EVENT.headers, EVENT.body[:-20]), 400, "not valid JSON"),
    "cut, structured": (
        EventRequest(STRUCTURED, EVENT.structured().body[:-20]),
        400,
        "not valid JSON",
    ),
    "not UTF-8": (EventRequest(EVENT.headers, b'{"kind": "\xff"}'), 400, "not valid JSON"),
    "scalar data": (with_data(SECRET), 400, "not a JSON object"),
    "scalar": (EventRequest(STRUCTURED, b"7"), 400, "scalar"),
    "batch": (EventRequest(BATCH, b"[" + EVENT.structured().body + b"]"), 400, "batch"),
    "list": (EventRequest(STRUCTURED, b"[" + EVENT.structured().body + b"]"), 400, "batch"),
    "deep": (EventRequest(EVENT.headers, b"[" * 100_000), 400, "nested"),
    "deep, structured": (EventRequest(STRUCTURED, b'{"a":' * 100_000), 400, "nested"),
    "a path as the name": (named("../secrets/a"), 400, "name"),
    "no name": (named(None), 400, "name"),
    "too large": (EventRequest(EVENT.headers, EVENT.body + b" " * 4 * 2**20), 413, "4 MiB"),
}


@pytest.mark.parametrize(("event", "code", "cause"), BAD.values(), ids=BAD)
def test_bad_input(cluster, function, event, code, cause):
    process = function("replace_catalog_pod")
    answer = process.post(event)
    assert (answer.status, cluster.requests()) == (code, [])
    assert cause in answer.data.decode()
    assert len(answer.data) < 500
    assert SECRET not in answer.data.decode() + process.log
    assert "Traceback" not in process.log


@pytest.mark.parametrize("target", ["replace_catalog_pod", "release_leader_lock"])
def test_these_cost_no_api_call(cluster, function, target):
    events = [
        EVENT,
        EVENT.structured(),
        object_event(objects.pod(phase="Pending"), "add"),
        object_event(objects.node()),
        object_event(objects.pod(phase="Failed", apiVersion="example.com/v1")),
        object_event(objects.pod(phase="Failed"), type="opmedic.repaired"),
    ]
    answers = [function(target).post(event) for event in events]
    assert {(answer.status, answer.data) for answer in answers} == {(204, b"")}
    assert cluster.requests() == []


@pytest.mark.parametrize("target", faults.AT_ONCE)
def test_the_recordings_find_nothing_in_an_empty_cluster(cluster, function, target):
    events = [EventRequest(e["headers"], json.dumps(e["body"]).encode()) for e in recorded_events()]
    assert {function(target).post(event).status for event in events} == {204}
    assert cluster.writes(bookkeeping=True) == []


@pytest.mark.parametrize("target", ["replace_catalog_pod", "release_leader_lock"])
@pytest.mark.parametrize("action", ["update", "delete"])
def test_a_false_event_changes_nothing(cluster, function, target, action):
    source = objects.catalog_source()
    pod = objects.catalog_pod(source)
    _, live, _ = cluster.load(source, pod, objects.lock(pod))
    lie = objects.merge(live, {"status": objects.pod_status("Failed")})
    assert function(target).post(object_event(lie, action)).status == 204
    assert cluster.writes(bookkeeping=True) == []


@pytest.mark.parametrize("target", faults.AT_ONCE)
@pytest.mark.parametrize(("mode", "structured"), [("Resource", True), ("Reference", False)])
def test_a_repair_is_answered_with_a_reply(cluster, function, target, mode, structured):
    answer = function(target).post(
        object_event(faults.AT_ONCE[target](cluster), "update", mode, structured)
    )
    reply = EventRequest(dict(answer.headers), answer.data).binary()
    assert (answer.status, reply.attributes["type"]) == (200, "opmedic.repaired")
    (repair,) = json.loads(reply.body)["repairs"]
    assert repair["name"] == cluster.writes()[0].name
    assert repair.keys() >= {"rule", "kind", "namespace", "evidence", "remedy"}


def test_the_deletion_of_a_plan_wakes_its_subscription(cluster, function):
    plan = objects.install_plan(faults.wedged_subscription(cluster))
    process = function("reset_subscription_status")
    assert process.post(object_event(plan, "update")).status == 204
    assert process.post(object_event(plan, "delete")).status == 200


def test_forbidden_names_the_verb_and_the_resource(cluster, function, control_plane):
    cluster.create(objects.build("v1", "ServiceAccount", "nobody", "opmedic"))
    process = function("replace_catalog_pod", control_plane.kubeconfig_for("opmedic", "nobody"))
    answer = process.post(object_event(faults.dead_catalog_pod(cluster)))
    assert answer.status == 403
    assert b"cannot get namespaces" in answer.data
    assert len(answer.data) < 500


def test_without_olm_the_lock_repair_works_and_the_rest_is_idle():
    with ControlPlane(crds=None) as plane:
        event = object_event(faults.dead_leader(Cluster(plane)))
        with FunctionProcess("release_leader_lock", plane.kubeconfig) as process:
            assert process.post(event).status == 200
        with FunctionProcess("reset_subscription_status", plane.kubeconfig) as process:
            assert process.post(ping()).status == 204
            assert process.post(object_event(objects.subscription())).status == 204

            plane.stop_api_server()
            assert process.post(object_event(objects.subscription())).status == 503
            assert process.post(ping()).status == 503
            assert process.get("/healthz").status == 200


def start(target, home, *options, **env):
    command = [sys.executable, *options, "-m", "functions_framework", "--target", target]
    command += ["--source", SOURCES[target], "--host=127.0.0.1", f"--port={free_ports(1)[0]}"]
    env = clean_environment(home) | env
    return subprocess.run(
        command, env=env, cwd=PACKAGE_PARENT, capture_output=True, text=True, timeout=60
    )


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"OPMEDIC_RULES": "duplicate-csv=repair"}, "OPMEDIC_RULES"),
        ({}, "no kubeconfig"),
        ({"KUBECONFIG": "~no-such-user/config"}, "KUBECONFIG"),
    ],
)
def test_a_wrong_setting_stops_start_up(tmp_path, env, cause):
    result = start("replace_catalog_pod", tmp_path, **env)
    assert result.returncode == 1
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


def test_start_up_imports_only_what_the_function_needs(tmp_path):
    imports = start("replace_catalog_pod", tmp_path, "-X", "importtime").stderr
    assert "functions.core.engine.executor" in imports
    unneeded = ["kubernetes", "rich", "functions.cli", "functions.sandbox", "functions.core.dumps"]
    unneeded += ["pydantic", "apprise"]  # flask itself imports jinja2
    assert [name for name in unneeded if f" {name}" in imports or f".{name}" in imports] == []


HALF_SENT = [b"GET /healthz HTTP/1.1\r\nHo", b"POST / HTTP/1.1\r\nContent-Length: 99\r\n\r\n{", b""]


@pytest.mark.parametrize("host", ["function", "run"])
def test_half_sent_requests_block_no_other(control_plane, cluster, host):
    process = (
        FunctionProcess("replace_catalog_pod", control_plane.kubeconfig, {"THREADS": "8"})
        if host == "function"
        else RunProcess(control_plane.kubeconfig, {"OPMEDIC_DRY_RUN": "true"})
    )
    with process, contextlib.ExitStack() as stack:
        for part in HALF_SENT * 10:
            address = LOOPBACK, urlsplit(process.url).port
            stack.enter_context(socket.create_connection(address)).sendall(part)
        path = "/healthz" if host == "function" else "/livez"
        assert urllib3.request("GET", process.url + path, timeout=4, retries=False).status == 200
        if host == "function":
            assert process.post(EVENT).status == 204


def test_a_function_leaves_it_to_its_sender_to_close_an_idle_connection(control_plane):
    """gunicorn's own limit is 2 seconds, and an event that is sent just then is lost."""
    with FunctionProcess("replace_catalog_pod", control_plane.kubeconfig) as process:
        connection = HTTPConnection(LOOPBACK, urlsplit(process.url).port)
        connection.request("POST", "/", EVENT.body, EVENT.headers)
        assert connection.getresponse().status == 204

        is_closed, _, _ = select.select([connection.sock], [], [], 3.5)

        assert not is_closed
        connection.close()


def test_a_long_piece_of_work_does_not_cost_its_sender_the_connection(control_plane, tmp_path):
    """The answer says keep-alive, so a close after it would lose the sender's next event."""
    source = tmp_path / "slow.py"
    source.write_text(
        "import time\n"
        "from functions.core.hosts import service, slow_clients\n"
        "from functions.pod_failed.main import replace_catalog_pod\n"
        "slow_clients._SENDING_SECONDS = 1\n"
        "work = service.FunctionService.on_tick\n"
        "service.FunctionService.on_tick = lambda self: time.sleep(2.5) or work(self)\n"
    )
    with FunctionProcess("replace_catalog_pod", control_plane.kubeconfig, source=source) as process:
        connection, tick = HTTPConnection(LOOPBACK, urlsplit(process.url).port), ping()
        connection.request("POST", "/", tick.body, tick.headers)
        assert connection.getresponse().status == 204

        is_closed, _, _ = select.select([connection.sock], [], [], 1)

        assert not is_closed
        connection.close()
