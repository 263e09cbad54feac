import json
import re
import stat
import tarfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import functions
from functions.core.dumps.dump import Dump
from functions.core.dumps.quotable import Quotable, in_order
from functions.core.dumps.reader import read_dump
from functions.core.dumps.shareable import shareable
from functions.core.dumps.writer import writing
from functions.core.model.errors import Unavailable
from functions.core.resources.catalogs import CATALOG_SOURCE, LAST_APPLIED
from functions.core.resources.cluster import NAMESPACE, NODE
from functions.core.resources.pods import POD
from functions.sandbox import objects
from tests.cli.support import dead_catalog, identities, lock_of_a_vanished_pod, may
from tests.support.cases import EXPECTED, FIXTURES, case_objects
from tests.support.dumps import save
from tests.support.table import ALL_RULES, KINDS
from tests.support.views import walked

SECRET = "hunter2"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "dump.tar.gz"


def read(file):
    return read_dump([str(file)], KINDS.values())


def text_in(file):
    with tarfile.open(file) as archive:
        return "".join(archive.extractfile(member).read().decode() for member in archive)


@pytest.mark.parametrize("prefix", ["catalog-pod-e", "lock-holder-g", "subscription-", "bundle-"])
def test_its_dump_gives_the_live_findings(cluster, opmedic, offline, file, prefix):
    state = [obj for case in EXPECTED if case.startswith(prefix) for obj in case_objects(case)]
    addresses = [(o["kind"], o["metadata"].get("namespace"), o["metadata"]["name"]) for o in state]
    cluster.load(*dict(zip(addresses, state, strict=True)).values())
    assert opmedic("collect", file).exit_code == 0
    assert {request.verb for request in cluster.requests()} <= {"get", "list"}
    live, saved = opmedic.json("diagnose"), offline.json("diagnose", "-f", file)

    def essence(report):
        keys = ("rule", "kind", "namespace", "name", "evidence", "remedy", "unconfirmed")
        return [[each[key] for key in keys] for each in report["findings"]]

    assert live["findings"]
    assert essence(saved) == essence(live)
    assert saved["checked"] == live["checked"]


def test_its_dump_explains_a_stuck_operator_as_the_cluster_does(cluster, opmedic, offline, file):
    api = KINDS["OperatorGroup"].api_version
    groups = [objects.build(api, "OperatorGroup", name, objects.NAMESPACE) for name in "ab"]
    csv = objects.csv(phase="Failed", status={"reason": "TooManyOperatorGroups"})
    cluster.load(*groups, csv)
    opmedic("collect", file)
    live, saved = opmedic.json("diagnose"), offline.json("diagnose", "-f", file)
    assert "operator-group" in [each["rule"] for each in live["findings"]]
    for finding in live["findings"]:  # its command also names the cluster
        finding["fix"]["command"] = finding["fix"]["command"].partition(" --kubeconfig")[0]
    assert (saved["findings"], saved["operators"]) == (live["findings"], live["operators"])


def test_nothing_secret_is_saved(cluster, opmedic, file):
    env = [{"name": "PASSWORD", "value": SECRET}]
    container = {"name": "a", "image": "a", "env": env, "args": [SECRET], "command": [SECRET]}
    placement = {"nodeSelector": {"pool": "infra"}}
    applied = json.dumps({"spec": {"token": SECRET, "grpcPodConfig": placement}})
    metadata = {"annotations": {"example.com/token": SECRET, LAST_APPLIED: applied}}
    labels = {"app": "db"}
    workload = {
        "selector": {"matchLabels": labels},
        "template": {
            "metadata": metadata | {"labels": labels},
            "spec": {"containers": [container]},
        },
    }
    install = {"strategy": "deployment", "spec": {"deployments": [{"name": "a", "spec": workload}]}}
    subscription = objects.subscription(spec={"config": {"env": env}})
    resource = {"group": "", "version": "v1", "kind": "Secret", "name": "a", "manifest": SECRET}
    resource |= {"sourceName": "catalog", "sourceNamespace": objects.NAMESPACE}
    steps = [{"resolving": "db.v1.0.0", "resource": resource, "status": "Unknown"}]
    state = [
        objects.pod(spec={"containers": [container]}),
        objects.build("apps/v1", "Deployment", "a", objects.NAMESPACE, spec=workload),
        objects.build("v1", "ConfigMap", "a", objects.NAMESPACE, data={SECRET: SECRET}),
        objects.build("v1", "Secret", SECRET, objects.NAMESPACE, stringData={"a": SECRET}),
        *(objects.catalog_source(), objects.node(), objects.csv(spec={"install": install})),
        *(subscription, objects.install_plan(subscription, status={"plan": steps})),
    ]
    cluster.load(*(objects.merge(obj, {"metadata": metadata}) for obj in state))
    opmedic("collect", file)
    assert "example.com/token" in text_in(file)
    assert SECRET not in text_in(file)
    assert not [request for request in cluster.requests() if request.resource == "secrets"]
    (catalog,) = read(file).list(CATALOG_SOURCE)
    assert catalog.last_applied.raw == {"spec": {"grpcPodConfig": placement}}


def test_only_an_operators_messages_are_saved_and_those_masked(cluster, opmedic, file):
    def event(name, message):
        about = {"kind": "Pod", "name": name, "namespace": objects.NAMESPACE}
        return objects.build(
            "v1", "Event", name, objects.NAMESPACE, involvedObject=about, message=message
        )

    image = {"containers": [{"name": "a", "image": f"me:{SECRET}@example.com/shop"}]}
    cluster.load(
        *dead_catalog(status={"message": f"DB_PASS={SECRET} is wrong"}),
        objects.pod("shop", spec=image, status={"message": "private words"}),
        event("catalog-1", f"probe of pg://me:{SECRET}@db failed"),
        event("shop", "private words"),
    )
    opmedic("collect", file)
    saved = text_in(file)
    assert [each for each in (SECRET, "private words") if each in saved] == []
    for each in ("DB_PASS=*** is wrong", "probe of pg://***@db failed", "***@example.com/shop"):
        assert each in saved
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_it_saves_every_message_that_a_rule_quotes():
    outages = FIXTURES / "outages"
    for name, case in json.loads((outages / "index.json").read_bytes()).items():
        whole, now = read(outages / name), datetime.fromisoformat(case["at"])
        quotable = Quotable()
        kept = [
            kind.parse(shareable(obj, quotable.includes(obj)))
            for kind in in_order(KINDS.values())
            for obj in whole.list(kind)
        ]
        before, after = (
            sorted(str(each.quoted().summary()) for each in walked(dump, ALL_RULES, now))
            for dump in (whole, Dump(kept, whole.complete, saved_resources=whole.saved_resources))
        )
        assert after == before, name


def test_an_archive_of_the_first_format_opens_whole(offline):
    archive = FIXTURES / "collected-format-1.tar.gz"
    dump = read(archive)
    assert (dump.cluster, dump.taken_at.year, dump.unreadable) == ("prod", 2026, ())
    assert sum(len(dump.list(kind)) for kind in dump.kinds) == 50
    findings = offline.json("diagnose", "-f", archive)["findings"]
    assert identities(findings) == [
        ("dead-catalog-pod", "Pod", "evicted-hf8jw"),
        ("failed-install-plan", "Subscription", "bad"),
        ("stale-leader-lock", "ConfigMap", "db-operator-lock"),
    ]
    assert not any(each["unconfirmed"] for each in findings)


def test_rules_read_an_annotations_value_only_through_a_declared_field():
    """Any other value is blank in a collected dump."""
    root = Path(functions.__file__).parent
    packages = [each.parent for each in root.glob("*/rules")]
    files = [f for folder in [*packages, root / "core/resources"] for f in folder.rglob("*.py")]
    by_value = re.compile(r"\.annotations(\.get|\.items|\.values|\[)")
    assert [str(each) for each in files if by_value.search(each.read_text())] == []


def test_opt_outs_are_saved(cluster, opmedic, offline, file):
    for name, value in (("a", "true"), ("b", "False")):
        cluster.load(*dead_catalog(name, metadata={"annotations": {"opmedic/ignore": value}}))
    opmedic("collect", file)
    findings = offline.json("diagnose", "-f", file)["findings"]
    assert [each["would_repair"] for each in findings] == ["no", "now"]


def test_it_records_the_time_the_cluster_and_what_is_absent(cluster, opmedic, offline, file):
    cluster.load(lock_of_a_vanished_pod())
    result = opmedic("collect", file, OPMEDIC_CLUSTER_NAME="prod")
    assert f"opmedic diagnose -f {file}" in result.words
    dump = read(file)
    assert dump.cluster == "prod"
    assert abs(datetime.now(UTC) - dump.taken_at) < timedelta(minutes=1)
    assert [kind for kind in KINDS.values() if not dump.covers(kind, "anywhere")] == []
    report = offline.json("diagnose", "-f", file)
    assert [each["unconfirmed"] for each in report["findings"]] == [False]
    assert report["unchecked"] == []


def test_a_namespace_comes_with_those_of_its_catalogs(cluster, opmedic, file):
    health = {
        "catalogSourceRef": {"namespace": "olm"},
        "healthy": True,
        "lastUpdated": objects.now(),
    }
    status = {"catalogHealth": [health], "lastUpdated": objects.now()}
    cluster.load(objects.subscription(spec={"sourceNamespace": "catalogs"}, status=status))
    cluster.load(*dead_catalog("a", "catalogs"), *dead_catalog("b", "other"))
    opmedic("collect", "-n", objects.NAMESPACE, file)
    dump = read(file)
    assert [pod.name for pod in dump.list(POD)] == ["a-1"]
    covered = [
        dump.covers(POD, name) for name in (objects.NAMESPACE, "catalogs", "olm", "other", "")
    ]
    assert covered == [True, True, True, False, False]


def test_what_is_forbidden_is_noted_and_proves_nothing(cluster, account, offline, file):
    cluster.load(*dead_catalog())
    rights = [may("list", "pods", "catalogsources"), may("get", "namespaces")]
    tenant = account(rights, objects.NAMESPACE)
    result = tenant("collect", "-n", objects.NAMESPACE, file)
    assert result.exit_code == 0
    assert "Not saved: forbidden: cannot list nodes" in result.words
    dump = read(file)
    assert [each.name for each in dump.list(NAMESPACE)] == [objects.NAMESPACE]
    assert not dump.covers(NODE)
    assert not dump.covers(NAMESPACE)
    report = offline.json("diagnose", "-f", file)
    assert identities(report["findings"]) == [("dead-catalog-pod", "Pod", "catalog-1")]
    (gap,) = [each for each in report["unchecked"] if each["what"] == "Nodes"]
    assert "forbidden" in gap["reason"]

    before = file.read_bytes()
    result = tenant("collect", file)
    assert (result.exit_code, file.read_bytes()) == (2, before)
    assert "nothing could be read" in result.stderr
    assert list(file.parent.iterdir()) == [file]


def test_a_list_that_fails_halfway_is_left_out(file):
    def pods():
        yield POD.parse(objects.pod())
        raise Unavailable("gone")

    with writing(file) as writer:
        writer.add_list(NODE, "", [NODE.parse(objects.node())])
        with pytest.raises(Unavailable):
            writer.add_list(POD, "", pods())
        assert list(file.parent.iterdir()) == []
    assert read(file).kinds == {NODE}


@pytest.mark.parametrize("name", ["config", "nowhere/dump.tar.gz", "folder.tgz"])
def test_a_bad_file_name_is_refused_before_the_cluster_is_read(cluster, opmedic, tmp_path, name):
    save(tmp_path / "folder.tgz" / "mine", "mine")
    assert opmedic("collect", tmp_path / name).exit_code == 2
    assert not cluster.requests()
    assert [each.name for each in tmp_path.iterdir()] == ["folder.tgz"]
