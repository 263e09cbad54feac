"""What kubectl's lists show to be complete, what they are said to lack, and their time."""

import contextlib
from datetime import UTC, datetime

import pytest

from functions.core.dumps.doubts import Doubts
from functions.core.dumps.limits import BadInput
from functions.core.dumps.reader import read_dump
from functions.core.resources.cluster import NAMESPACE
from functions.core.resources.csvs import CSV
from functions.core.resources.pods import POD
from functions.sandbox import objects
from tests.support.dumps import as_list, as_yaml, save, save_tree, typed_list
from tests.support.table import KINDS

HERE = objects.namespace(objects.NAMESPACE)
SYSTEM = objects.namespace("kube-system")
CATALOG = objects.catalog_source("a", "olm")
SEEN = objects.subscription(status={"lastUpdated": objects.LONG_AGO})

DONE = objects.pod("b", "b", phase="Succeeded", spec={"nodeName": "other"})
RUNNING = objects.pod("b", "b", spec={"nodeName": "other"})


@pytest.fixture
def read(tmp_path):
    def read(*documents):
        files = [str(save(tmp_path / f"{n}.yaml", each)) for n, each in enumerate(documents)]
        return read_dump(files, KINDS.values())

    return read


def pods(*namespaces, **overrides):
    return [objects.pod("a", namespace, **overrides) for namespace in namespaces]


@pytest.mark.parametrize(
    ("documents", "is_covered"),
    [
        pytest.param([as_list([*pods("a", "b"), DONE])], True, id="pods of two namespaces"),
        pytest.param([as_list([*pods("a", "b"), RUNNING])], False, id="the running ones"),
        pytest.param([as_list([*pods("a"), *pods("b", phase="Failed")])], False, id="by node"),
        pytest.param([typed_list("Pod", pods("a", "b"))], True, id="the same from --raw"),
        pytest.param([as_list([HERE, CATALOG, *pods("a")])], True, id="many kinds with -A"),
        pytest.param([as_list([HERE, *pods("a")])], False, id="many kinds with -n"),
        pytest.param([as_list([CATALOG, *pods("a")])], False, id="put together by hand"),
        pytest.param([as_list(pods("a")), as_list(pods("b"))], False, id="two runs with -n"),
        pytest.param([as_list([HERE, CATALOG, SEEN])], False, id="not asked for"),
        pytest.param([as_list(pods("a", "b", phase="Failed"))], False, id="by phase"),
        pytest.param(
            [as_list(pods("a", "b", metadata={"labels": {"app": "a"}}))], False, id="by label"
        ),
    ],
)
def test_pods_of_other_namespaces(read, documents, is_covered):
    assert read(objects.node(), *documents).covers(POD, objects.NAMESPACE) == is_covered


def from_kubectl(*items):
    return as_list(items) | {"metadata": {"resourceVersion": ""}}


def root_ca(ca="one", **metadata):
    name, data = "kube-root-ca.crt", {"ca.crt": ca}
    return objects.build("v1", "ConfigMap", name, objects.NAMESPACE, data=data, metadata=metadata)


WAITING, LOCK = objects.pod("waiting"), objects.lock(objects.pod())


@pytest.mark.parametrize(
    ("documents", "is_covered"),
    [
        pytest.param([from_kubectl(LOCK, WAITING)], False, id="by name"),
        pytest.param([from_kubectl(LOCK, WAITING, objects.node())], False, id="with the node"),
        pytest.param([from_kubectl(HERE, LOCK, WAITING)], False, id="with the namespace"),
        pytest.param([from_kubectl(HERE, SYSTEM, LOCK, WAITING)], True, id="all namespaces"),
        pytest.param([LOCK, WAITING], False, id="one by one"),
        pytest.param(["".join(map(as_yaml, [LOCK, WAITING, objects.node()]))], False, id="+ node"),
        pytest.param([as_yaml(LOCK) + as_yaml(WAITING) + as_yaml(CATALOG)], False, id="joined"),
        pytest.param([from_kubectl(LOCK, root_ca()), from_kubectl(WAITING)], False, id="by label"),
        pytest.param([from_kubectl(WAITING, LOCK, root_ca())], True, id="whole kinds"),
        pytest.param([LOCK, typed_list("Pod", [WAITING])], True, id="from --raw"),
    ],
)
def test_pods_of_the_same_namespace(read, documents, is_covered):
    assert read(*documents).covers(POD, objects.NAMESPACE) == is_covered


def collected(root, cluster="a", time="2030-01-01T00:00:00Z", uid=None):
    about = {"format": 1, "cluster": cluster, "time": time}
    namespace = objects.build("v1", "Namespace", "kube-system", None, metadata={"uid": uid})
    return str(save_tree(root, {"opmedic-dump.json": about, "namespace.json": namespace}))


@pytest.mark.parametrize(
    ("one", "other", "refusal"),
    [
        ({"uid": "1"}, {"uid": "2"}, "different clusters: the uid of namespace kube-system"),
        ({}, {"cluster": "b"}, "different clusters: the cluster's name"),
        ({}, {"time": "2030-01-02T00:00:00Z"}, "more than an hour apart"),
        ({"uid": "1"}, {"uid": "1", "cluster": "b", "time": "2030-01-01T00:10:00Z"}, None),
    ],
)
def test_two_collected_dumps_must_be_of_one_state(tmp_path, one, other, refusal):
    paths = [collected(tmp_path / "a", **one), collected(tmp_path / "b", **other)]
    with pytest.raises(BadInput, match=refusal) if refusal else contextlib.nullcontext():
        assert read_dump(paths, KINDS.values()).files_read == 2


def test_kubectls_output_of_two_clusters_is_refused(read):
    with pytest.raises(BadInput, match=r"0\.yaml and .*1\.yaml are .* certificate authority"):
        read(root_ca(uid="1"), root_ca("other", uid="2"))
    with pytest.raises(BadInput, match="every Node"):
        read(typed_list("Node", [objects.node()]), typed_list("Node", [objects.node()]))
    assert read(root_ca(uid="1"), root_ca("rotated", uid="1"), root_ca(uid="2")).files_read == 3


LABELLED = objects.merge(HERE, {"metadata": {"labels": {"olm.operatorgroup.uid/1": ""}}})


@pytest.mark.parametrize(
    ("state", "is_covered"),
    [
        pytest.param([HERE, SEEN], True, id="OLM has done nothing"),
        pytest.param([SEEN], False, id="OLM's kinds alone"),
        pytest.param([HERE, objects.subscription()], False, id="OLM has not seen it"),
        pytest.param([LABELLED, SEEN], False, id="a group has labelled the namespace"),
        pytest.param([HERE, SEEN, objects.csv()], False, id="installed"),
        pytest.param([HERE, SEEN | {"status": {"state": "UpgradePending"}}], False, id="resolved"),
    ],
)
def test_a_list_with_no_operator_group(read, state, is_covered):
    dump = read(as_list([CATALOG, *state]))
    assert dump.covers(KINDS["OperatorGroup"], objects.NAMESPACE) == is_covered


def test_namespaces_are_incomplete_if_an_objects_own_is_missing(read):
    assert read(as_list([HERE, SEEN])).covers(NAMESPACE)
    assert not read(as_list([HERE, SEEN, CATALOG])).covers(NAMESPACE)


def test_kinds_that_operators_need_are_missed_only_beside_operators(read):
    def missed(*state):
        return {what for what, _ in Doubts(read(as_list([objects.node(), *state]))).gaps()}

    assert {"OperatorGroups", "Deployments"} <= missed(SEEN) - missed(CATALOG)


def test_another_served_version_is_the_same_kind(read):
    assert read(objects.csv() | {"apiVersion": "operators.coreos.com/v2"}).list(CSV)


def test_a_package_of_two_catalogs_is_kept_twice(read):
    kind = KINDS["PackageManifest"]
    both = [
        objects.build(kind.api_version, kind.name, "db", "olm", status={"catalogSource": name})
        for name in "aba"
    ]
    assert [each.catalog_name for each in read(as_list(both)).list(kind, "olm")] == ["a", "b"]


def test_an_event_reads_the_same_from_both_groups(read):
    old = objects.build("v1", "Event", "a", "x", involvedObject={"name": "db"}, message="hi")
    new = objects.build("events.k8s.io/v1", "Event", "b", "x", regarding={"name": "db"}, note="hi")
    events = read(as_list([old, new])).list(KINDS["Event"])
    assert [(each.about_name, each.message) for each in events] == [("db", "hi")] * 2


def test_it_was_taken_at_its_last_happening_and_not_at_a_deadline(read):
    ahead = "2031-01-01T00:00:00Z"
    metadata = {"deletionTimestamp": ahead, "annotations": {"createdAt": ahead}}
    status = {"certsRotateAt": ahead, "lastUpdateTime": "2030-01-01T01:00:00+01:00"}
    dump = read(as_list([objects.pod(), objects.csv(metadata=metadata, status=status)]))
    assert dump.taken_at == datetime(2030, 1, 1, tzinfo=UTC)
    assert read(HERE).taken_at is None
