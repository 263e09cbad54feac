"""Logs and custom resources through each view, for a rule that reports what it was given."""

import codecs
import json
import shutil
from dataclasses import replace

import pytest

from functions.core.dumps.reader import read_dump
from functions.core.engine.survey import survey
from functions.core.kube import gathered
from functions.core.kube.api import Api
from functions.core.kube.cluster import Cluster
from functions.core.kube.live import LiveView
from functions.core.model.errors import SettingsError
from functions.core.model.evidence import (
    SAMPLE_SIZE,
    TAIL_BYTES,
    TAIL_LINES,
    ContainerRun,
    Evidence,
)
from functions.core.model.findings import Finding
from functions.core.model.gaps import Cause
from functions.core.model.rule import rule
from functions.core.model.settings import Mode
from functions.core.operators.custom_resources import resources_of
from functions.core.operators.logs.errors import ConversionFailed, Why
from functions.core.operators.logs.reading import ended_logs, running_logs
from functions.core.resources.cluster import CRD
from functions.core.resources.pods import POD
from functions.pod_failed.function import RELEASE_LEADER_LOCK
from functions.registry import load_rules, load_settings
from functions.sandbox.objects import build
from tests.support.logs import crd, log, recurring, stamped
from tests.support.table import ALL_RULES, NOW
from tests.support.views import Served, from_a_dump, in_a_sweep, in_memory, live, save

RUN = ContainerRun("ops", "p", "manager")
WIDGETS = CRD.parse(crd())
LOST = "E1231 23:59:00.000467 1 main.go:1] leader election lost"
NO_CONVERSION = 'conversion webhook for example.com/v0, Kind=Widget failed: service "c" not found'


@rule(RELEASE_LEADER_LOCK, POD, stage=None, lists=(CRD,), reads=tuple(Evidence))
def witness(pod, view, context):
    logs = ended_logs([pod], view, context.now) + running_logs([pod], view, context.now)
    said = [str(each.error) for one in logs for each in one.errors()]
    for found in resources_of((each.name for each in view.list(CRD)), view):
        said += [f"{w.name} at {w.observed_generation}" for w in found.objects if found.is_whole]
    yield Finding(pod, "It was asked.", "; ".join(said), "Nothing.")


def rules(declared=witness, **environ):
    only = {"rules": {"witness": declared}, "known": [declared], "modes": {"witness": Mode.REPORT}}
    return replace(load_rules(load_settings(environ), []), **only)


def pod(state=None, exit_code=1):
    last = {"terminated": {"exitCode": exit_code}}
    container = {"name": "manager", "state": state or {"running": {}}, "lastState": last}
    spec = {"containers": [{"name": "manager", "image": "i"}]}
    return build("v1", "Pod", "p", "ops", spec=spec, status={"containerStatuses": [container]})


def widget(name="w", **parts):
    return build("example.com/v1", "Widget", name, "shop", **parts)


ROW = [
    pod(),
    log(pod(), stamped("unknown flag: --old", 900), previous=True),
    log(pod(), recurring(LOST)),
    widget(status={"observedGeneration": 3}),
    crd(),
]
OF_THE_LOGS = "it does not know the flag --old; it lost the leader election"


def said(view, row, given=None):
    (finding,) = view(row, given or rules(), NOW)
    return finding.evidence


@pytest.mark.parametrize("view", [in_memory, in_a_sweep, live, from_a_dump])
def test_each_view_gives_what_the_settings_allow(view):
    assert said(view, ROW) == f"{OF_THE_LOGS}; w at 3"
    assert said(view, ROW, rules(OPMEDIC_READ_LOGS="false")) == "w at 3"
    assert said(view, ROW, rules(OPMEDIC_READ_GROUPS="none")) == OF_THE_LOGS
    assert said(view, ROW, rules(OPMEDIC_READ_GROUPS="a.io, example.com")).endswith("w at 3")


@pytest.mark.parametrize("value", ["apps", "*.example.com", "example.com/v1"])
def test_a_setting_that_is_no_group_is_refused(value):
    with pytest.raises(SettingsError, match="is not an API group"):
        load_settings({"OPMEDIC_READ_GROUPS": value})


def test_a_row_fails_if_the_rule_does_not_declare_what_it_reads():
    with pytest.raises(AssertionError, match="declares these reads"):
        in_a_sweep(ROW, rules(replace(witness, reads=())), NOW)


def test_the_last_lines_of_a_killed_run_are_not_its_cause():
    assert said(in_memory, [pod(exit_code=137), ROW[1]]) == ""


def test_a_waiting_containers_last_run_may_be_saved_as_the_current_one():
    row = [pod({"waiting": {"reason": "CrashLoopBackOff"}}), log(pod(), "unknown flag: --old")]
    assert said(from_a_dump, row) == "it does not know the flag --old"


class Answering(Served):
    """A stand-in whose kubelets and custom resources give one answer."""

    def __init__(self, row, answer=None):
        super().__init__(row)
        self.asked, self._given = [], answer

    def reload(self, unless_since):
        return False

    def _answer(self, url, accept):
        if not url.path.endswith(("/log", "/widgets")):
            return super()._answer(url, accept)
        self.asked.append(url)
        return self._given or super()._answer(url, accept)


@pytest.mark.parametrize("code", [401, 403, 500])
def test_a_refused_read_is_listed_and_is_no_error(code):
    server = Answering(ROW, (code, {"message": "no"}))
    (finding,), gaps = survey(Cluster(Api(server), [CRD]), rules(), NOW)
    assert (finding.evidence, gaps.errors, len(list(gaps))) == ("", [], 2)
    assert bool(gaps.missed) == (code != 403)
    assert len(server.asked) == 3  # once each, though a walk asks a rule twice


def test_a_broken_conversion_is_a_fact():
    view = LiveView(Api(Answering([crd()], (500, {"message": NO_CONVERSION}))))
    (found,) = resources_of([WIDGETS.name], view)
    assert found.conversion_failure == ConversionFailed("Widget", "example.com", Why.NO_SERVICE)
    assert not found.was_read


def test_a_log_that_the_node_has_lost_is_not_taken_for_the_programs_words():
    api = Api(Answering([], (200, b"unable to retrieve container logs for containerd://0a")))
    assert LiveView(api).logs([RUN]) == [None]
    assert [gap.cause for gap in api.gaps] == [Cause.ERROR]


def test_long_lines_do_not_cut_off_the_newest():
    text = f"{'x ' * 1000}\n" * TAIL_LINES + "the end password=hunter2hunter2\n"
    (tail,) = LiveView(Api(Served([log(pod(), text)]))).logs([RUN])
    assert tail.text.endswith("the end password=***\n")
    assert len(tail.text) <= TAIL_BYTES


@pytest.mark.parametrize("limit", ["MOST_READS", "MOST_BYTES"])
def test_nothing_is_read_past_a_limit(monkeypatch, limit):
    monkeypatch.setattr(gathered, limit, 1)
    view = LiveView(Api(Served(ROW)))
    assert view.logs([RUN])[0]
    assert view.logs([replace(RUN, is_previous=True)]) == [None]
    assert [gap.cause for gap in view.api.gaps] == [Cause.UNFINISHED]


def read(folder, packed):
    path = shutil.make_archive(f"{folder}-packed", packed, folder) if packed else str(folder)
    return read_dump([path], ALL_RULES.kinds)


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


@pytest.mark.parametrize("packed", ["", "gztar", "zip"])
@pytest.mark.parametrize(
    "path",
    [
        "logs/ops/p/manager.previous.log",
        "image/namespaces/ops/pods/p/manager/manager/logs/previous.log",
        "bundle/cluster-resources/pods/logs/ops/p/manager-previous.log",
        "config/pod/ops/logs/p/manager_previous.log",
    ],
)
def test_the_end_of_a_log_is_found_in_each_layout(tmp_path, path, packed):
    save([pod()], tmp_path)
    write(tmp_path / path, b"an old line\n" * 60_000 + b"the end\n")
    dump = read(tmp_path, packed)
    previous, current = dump.logs([replace(RUN, is_previous=True), RUN])
    assert (len(previous.lines()), previous.lines()[-1].text) == (TAIL_LINES, "the end")
    assert current is None
    assert [gap.cause for gap in dump.gaps] == [Cause.NOT_IN_INPUT]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_log_saved_on_windows_reads_the_same(tmp_path, encoding):
    save([pod()], tmp_path)
    text = recurring(LOST)
    write(tmp_path / "logs/ops/p/manager.log", codecs.encode(text.replace("\n", "\r\n"), encoding))
    assert read(tmp_path, "").logs([RUN])[0].text == text


@pytest.mark.parametrize("packed", ["", "gztar"])
@pytest.mark.parametrize(
    "path",
    [
        "a-before-the-crd.json",
        "z-after-the-crd.json",
        "image/namespaces/shop/example.com/widgets/w.yaml",
        "bundle/cluster-resources/custom-resources/widgets.example.com/shop.json",
    ],
)
def test_a_custom_resource_is_found_in_each_layout(tmp_path, path, packed):
    write(tmp_path / "crd.json", json.dumps(crd()).encode())
    saved = widget(spec={"suspend": True, "password": "hunter2"}, status={"phase": "Ready"})
    write(tmp_path / path, json.dumps([saved] if "bundle" in path else saved).encode())
    (found,) = resources_of([WIDGETS.name], read(tmp_path, packed))
    assert [(w.name, w.phase, w.is_paused) for w in found.objects] == [("w", "Ready", True)]
    assert not found.is_whole


@pytest.mark.parametrize("source", ["live", "dump"])
def test_only_a_sample_of_many_is_read(tmp_path, source):
    row = [crd(), *(widget(f"w{number}") for number in range(SAMPLE_SIZE + 1))]
    save(row, tmp_path)
    view = LiveView(Api(Served(row))) if source == "live" else read(tmp_path, "")
    (found,) = resources_of([WIDGETS.name], view)
    assert (len(found.objects), found.is_whole) == (SAMPLE_SIZE, False)


@pytest.mark.parametrize(
    ("parts", "field", "value"),
    [
        ({"status": {"observedGeneration": "4"}}, "observed_generation", 4),
        ({"status": {"conditions": [{"observedGeneration": 2}]}}, "observed_generation", 2),
        ({"status": {"phase": "see $(this)"}}, "phase", ""),
        ({"spec": {"pause": {"duration": "1h"}}}, "is_paused", False),
        ({"metadata": {"annotations": {"crossplane.io/paused": "true"}}}, "is_paused", True),
        ({"metadata": {"annotations": {"crossplane.io/paused": "false"}}}, "is_paused", False),
    ],
)
def test_what_a_custom_resource_says(parts, field, value):
    assert getattr(WIDGETS.custom_kind.parse(parts), field) == value
