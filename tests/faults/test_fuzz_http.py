"""Whatever is posted, a function answers briefly, leaks nothing and writes nothing."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from functions.sandbox import objects
from functions.sandbox.events import EventRequest, object_event
from tests.faults.fleet import CATALOG, LOCK, SUBSCRIPTION, UNPACK

SECRET = "hunter2-in-an-env-var"
TEXT = st.text(st.characters(), max_size=8) | st.sampled_from(
    [
        SECRET,
        "",
        "..",
        "a/b",
        "a?b=c",
        "%2e",
        "\ud800",
        "a\nb",
        "x" * 300,
        "0001-01-01T00:00:00+23:59",
    ]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)
HEADER_VALUE = st.text(st.characters(min_codepoint=32, max_codepoint=255), max_size=12).map(
    lambda text: text.replace("\x7f", "")
) | st.sampled_from(["0.3", "2.0", "application/cloudevents+json", "text/plain; charset=utf-16"])


def places(value, path=()):
    yield path
    children = enumerate(value) if isinstance(value, list) else ()
    for key, child in value.items() if isinstance(value, dict) else children:
        yield from places(child, (*path, key))


def replaced(value, path, new):
    if not path:
        return new
    (key, *rest), copy = path, value.copy()
    copy[key] = replaced(value[key], rest, new) if rest else new
    return copy


@st.composite
def damaged(draw, event):
    headers, body = dict(event.headers), event.body
    how = draw(st.sampled_from(["field", "field", "envelope", "header", "bytes"]))
    if how in ("field", "envelope"):
        document = json.loads(body)
        paths = [path for path in places(document) if how == "field" or len(path) < 2]
        extras = [(key,) for key in ("data_base64", "kind", "datacontenttype")]
        document = replaced(document, draw(st.sampled_from(paths + extras)), draw(JSON))
        body = json.dumps(document).encode()
    elif how == "header":
        name = draw(st.sampled_from([*sorted(headers), "Ce-Specversion", "Ce-Data", "Ce-"]))
        headers[name] = draw(st.none() | HEADER_VALUE)
    else:
        start, end = sorted(draw(st.tuples(*[st.integers(0, 100)] * 2)))
        body = body[: len(body) * start // 100] + draw(st.binary()) + body[len(body) * end // 100 :]
    return EventRequest({name: value for name, value in headers.items() if value is not None}, body)


@pytest.fixture
def false_alarms(cluster):
    """Events that tell of failures, about objects that are healthy."""
    source, holder, subscription = objects.catalog_source(), objects.pod(), objects.subscription()
    pod, plan = objects.catalog_pod(source, "catalog-1"), objects.install_plan(subscription)
    subscription["status"] = objects.installed_status(plan)
    cluster.load(source, pod, holder, objects.lock(holder), subscription, plan, objects.csv())
    lie = {"status": objects.pod_status("Failed"), "spec": {"env": [{"value": SECRET}]}}
    late = {"metadata": {"deletionTimestamp": objects.LONG_AGO}}
    claims = [pod | lie, objects.merge(pod | lie, late), holder | lie, subscription, plan]
    return [
        object_event(obj, action, mode, structured)
        for obj in claims
        for action, mode in [("update", "Resource"), ("delete", "Reference")]
        for structured in (False, True)
    ]


@pytest.mark.parametrize("function", [CATALOG, LOCK, SUBSCRIPTION, UNPACK])
def test_damaged_events(function, false_alarms, proxy, fleet, soak):
    process, codes = fleet(function), set()

    @settings(
        max_examples=1500 if soak else 120,
        derandomize=True,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.integers(0, len(false_alarms) - 1).flatmap(lambda n: damaged(false_alarms[n])))
    def post(event):
        answer = process.post(event)
        codes.add(answer.status)
        assert answer.status in (204, 400), (answer.data, event.body)
        assert len(answer.data) < 500
        assert SECRET.encode() not in answer.data

    post()

    assert codes == {204, 400}
    assert SECRET not in process.log
    assert "Traceback" not in process.log
    assert not any(call.is_write for call in proxy.calls)
