import gzip
import io
import json
import sys
import tarfile
import tracemalloc

import pytest
import yaml

from functions.core.dumps import limits
from functions.core.dumps.limits import BadInput
from functions.core.dumps.reader import read_dump
from functions.core.model.face import json_of
from functions.core.resources.catalogs import CATALOG_SOURCE
from functions.core.resources.cluster import NODE
from functions.core.resources.config_maps import CONFIG_MAP
from functions.core.resources.install_plans import INSTALL_PLAN
from functions.core.resources.pods import POD
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.sandbox import objects
from tests.support.cases import case_objects
from tests.support.dumps import as_list, as_yaml, contents, save, typed_list
from tests.support.table import KINDS

STATE = case_objects("catalog-pod-evicted.json") + case_objects("subscription-as-reported.yaml")
CLEAN = as_yaml(as_list(STATE))
JSON = json.dumps(as_list(STATE), indent=4)
HEAD = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n"
LOGS = (
    "==== START logs for container main of pod a/b ====\n"
    '{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "from-a-log"}}\n---\n\x1b[31m: [\n'
    "no line end==== END logs for container main of pod a/b ====\n"
)


@pytest.fixture
def read(tmp_path):
    return lambda content, name="dump": read_dump(
        [str(save(tmp_path / name, content))], KINDS.values()
    )


def typed_lists():
    return [typed_list(obj["kind"], [obj], obj["apiVersion"]) for obj in STATE]


FORMS = {
    "json": JSON,
    "json on one line": json.dumps(as_list(STATE)),
    "json with tabs": json.dumps(as_list(STATE), indent="\t"),
    "json array": json.dumps(STATE),
    "json lines": "\n".join(map(json.dumps, STATE)),
    "json documents": "\n---\n".join(map(json.dumps, STATE)),
    "json in utf-16": JSON.replace("\n", "\r\n").encode("utf-16"),
    "json with a bom": JSON.encode("utf-8-sig"),
    "documents": "".join(map(as_yaml, STATE)),
    "empty documents": f"---\n# nothing\n---\n{CLEAN}---\n...\n",
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "utf-16 with no bom": CLEAN.encode("utf-16-le"),
    "cp1252 from the first line on": f"# é\n{CLEAN}".encode("cp1252"),
    "a comment in Japanese": f"# 日本語\n{CLEAN}",
    "a comment in cp1252": f"# Saved by René\n{CLEAN}".encode("cp1252"),
    "unquoted timestamps": CLEAN.replace("'20", "20").replace("Z'", "Z"),
    "timestamps that Python wrote again": yaml.safe_dump(
        yaml.safe_load(CLEAN.replace("'20", "20").replace("Z'", "Z"))
    ),
    "unquoted True": CLEAN.replace("'True'", "True").replace("'False'", "False"),
    "flow style": "---\n" + yaml.safe_dump(as_list(STATE), default_flow_style=True),
    "typed lists": "".join(map(as_yaml, typed_lists())),
    "lists in a list": as_yaml(as_list(typed_lists())),
    "logs between json": LOGS.join(json.dumps(each, indent=4) + "\n" for each in typed_lists()),
    "logs between yaml": LOGS.join(map(as_yaml, typed_lists())),
    "a long log that is not text": (JSON + "\n" + LOGS.replace("no", "\xff\0\n" * 10**5)).encode(
        "latin-1"
    ),
    "twice": CLEAN + CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(read, form):
    clean = contents(read(CLEAN))
    assert len(clean) == len(STATE)
    assert contents(read(FORMS[form])) == clean


def test_standard_input(read, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("utf-16"))))
    assert contents(read_dump(["-"], KINDS.values())) == contents(read(CLEAN))


def test_json_keeps_characters_that_yaml_forbids(read):
    pod = objects.pod(status={"message": "\x7f\x85\x9b 🙂"})
    for ensure_ascii in (True, False):
        (found,) = read(json.dumps(pod, ensure_ascii=ensure_ascii)).list(POD)
        assert found.status.message == pod["status"]["message"]


def test_aliases_and_merge_keys(read):
    dump = read("""
apiVersion: v1
kind: PodList
items:
- metadata: &first {name: a, namespace: x, labels: {version: 2, on: true}}
- metadata: {<<: *first, name: 123}
""")
    assert [(p.name, p.labels) for p in dump.list(POD, "x")] == [
        (name, {"version": "2", "on": "true"}) for name in ("a", "123")
    ]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ({"resourceVersion": "99"}, {"resourceVersion": "100"}),
        ({"creationTimestamp": objects.LONG_AGO}, {"creationTimestamp": "2025-01-01T00:00:00Z"}),
    ],
)
def test_the_newer_of_two_copies_wins(read, older, newer, order):
    copies = [objects.pod(metadata=older), objects.pod(phase="Failed", metadata=newer)]
    assert [pod.phase for pod in read(as_list(copies[::order])).list(POD)] == ["Failed"]


def test_a_subscription_of_another_group_is_not_olms(read):
    knative = objects.subscription() | {"apiVersion": "messaging.knative.dev/v1"}
    assert not read(knative).holds(SUBSCRIPTION)


def test_bulk_is_dropped_and_what_rules_read_is_kept(read):
    managed = {"managedFields": [{"manager": "kubectl"}], "annotations": {"applied": "x" * 999}}
    container = {"name": "main", "env": [{"name": "PASSWORD", "value": "secret"}]}
    pod = objects.pod(metadata=managed, spec={"containers": [container]})
    state = [pod, objects.lock(pod, data={"key": "secret"}), objects.csv()]
    dump = read(as_list([*state, objects.catalog_source(metadata=managed)]))
    assert "secret" not in json.dumps(contents(dump))
    assert "managedFields" not in json_of(dump.list(POD)[0])["metadata"]
    assert dump.list(CONFIG_MAP)[0].has_data
    assert dump.list(POD)[0].annotations == {"applied": "..."}
    assert [each.raw for each in dump.list(CATALOG_SOURCE)[0].managed_fields] == managed[
        "managedFields"
    ]


@pytest.mark.parametrize("serialize", [as_yaml, json.dumps])
def test_a_long_list_is_never_held_whole(tmp_path, serialize):
    maps = [
        objects.build("v1", "ConfigMap", f"m{n}", "x", data={"a": "x" * 10**5}) for n in range(99)
    ]
    file = save(tmp_path / "maps", serialize(as_list(maps)))
    tracemalloc.start()
    dump = read_dump([str(file)], KINDS.values())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(dump.list(CONFIG_MAP)) == len(maps)
    assert peak < file.stat().st_size / 5


def test_coverage_is_by_kind_and_namespace(read):
    dump = read(CLEAN)
    assert dump.covers(POD, "pods")
    assert dump.covers(NODE)
    assert not dump.covers(POD, "openshift-operators")
    assert not dump.covers(INSTALL_PLAN, "pods")
    assert not read(objects.pod()).covers(POD, objects.NAMESPACE)


def header(name, size, type_=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.size, member.type = size, type_
    return member.tobuf(tarfile.GNU_FORMAT)


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(300))
REFUSED = {
    "a tab": (HEAD + "spec:\n\tnodeName: a\n", "dump, line 5: broken YAML"),
    "an error after a log": (HEAD + LOGS + "a: b: c\n", "dump, line 9: broken YAML"),
    "a control character": (HEAD + "# x\n" * 10**5 + "a: \x01\n", "line 100004: .*control"),
    "no separator": (HEAD + HEAD, "line 4: a second `apiVersion`"),
    "no anchor": (HEAD + "spec: *a\n", r"line 4: .*\*a"),
    "an alias of itself": (HEAD + "spec: &a [*a]\n", r"line 4: .*\*a"),
    "cut json": ("\n".join(JSON.splitlines()[:40]), "line 40: broken JSON"),
    "a bad json line": (JSON.replace('"evicted",', "evicted,", 1), r"line \d\d: broken JSON"),
    "an item of no kind": (as_list([{"metadata": {"name": "a"}}]), "line 4: .*lacks `kind`"),
    "a status that is text": (HEAD + "status: Failed\n", "`status` of this Pod"),
    "deep yaml": (HEAD + "spec: " + "[" * 10**6, "deeper than the limit"),
    "deep blocks": ("- " * 10**5, "deeper than the limit"),
    "deep json": ('{"a":' * 10**6, "deeper than the limit"),
    "json just too deep": ('{"a":' * 201 + "1" + "}" * 201, "deeper than the limit"),
    "deep by aliases": (CHAIN, "deeper than the limit"),
    "a billion laughs": (LAUGHS, "aliases expand"),
    "a large archive": (header("a.log", 65 * limits.GIB), "64 GiB"),
    "an endless name": (header("a", limits.GIB, tarfile.GNUTYPE_LONGNAME), "impossible size"),
    "empty documents": (gzip.compress(b"---\n" * 10**6), "empty or repeated"),
    "the same after json": (gzip.compress(b'{"a": 1}' + b"---" * 10**6), "empty or repeated"),
    "empty items": ("- 1\n" * 10**5, "empty or repeated"),
    "empty members": (gzip.compress(header("a", 0, tarfile.DIRTYPE) * 30_000), "empty or repeated"),
    "cut yaml": (CLEAN.partition("  status:")[0], "line 2: this list is cut short"),
    "one page": (as_list(STATE) | {"metadata": {"continue": "x"}}, "only one page"),
    "an edited namespace": (
        objects.pod("a", "Operators"),
        "'Operators', which is not a valid namespace name",
    ),
    "a lost name": (objects.pod(metadata={"name": None}), "this Pod has lost its name"),
    "a retyped kind": (HEAD.replace("Pod", "pod"), "line 1: the kind 'pod' should be Pod"),
    "a fence": (f"```yaml\n{CLEAN}```\n", "line 1 seems to have a Markdown fence"),
    "a web page's space": (HEAD.replace("kind: ", "kind:\xa0"), "line 2 .* a no-break space"),
    "a json comment": (f"// saved today\n{JSON}", "line 1 .* a comment"),
    "a last comma": (JSON.replace("\n    ]\n}", ",\n    ]\n}"), "a comma before"),
    "a prompt": (f"me@host:~$ kubectl get -o yaml pods\n{HEAD}", "line 1 .* a command"),
    "a cut zip": (b"PK\x03\x04...", "damaged or cut short"),
    "binary": (b"\x89PNG" + bytes(range(256)), "neither YAML"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_bad_input_is_refused_with_its_cause(read, case):
    content, message = REFUSED[case]
    with pytest.raises(BadInput, match=message):
        read(content)


@pytest.mark.parametrize("start", [HEAD + "data: ", '{"apiVersion": "v1", "data": "'])
def test_an_endless_object_is_refused(read, start):
    with pytest.raises(BadInput, match="16 MiB"):
        read(start + "x" * (limits.MAX_OBJECT_SIZE + limits.MIB))


def test_a_huge_file_is_refused_unread(tmp_path):
    with save(tmp_path / "huge", HEAD).open("ab") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)  # sparse
    with pytest.raises(BadInput, match="2 GiB"):
        read_dump([file.name], KINDS.values())


@pytest.mark.parametrize("prefix", ["", "---\n"], ids=["json", "yaml"])
def test_nesting_up_to_the_limit_is_read(read, prefix):
    levels = limits.MAX_DEPTH - 1
    text = prefix + json.dumps(objects.node())[:-1] + ', "a": ' + "[" * levels + "]" * levels + "}"
    assert read(text).list(NODE)


@pytest.mark.parametrize("content", ["", "a: 1", "[1]", "No resources found", as_list([])])
def test_input_without_objects_is_told_what_to_run(read, content):
    with pytest.raises(BadInput, match="no Kubernetes object") as raised:
        read(content)
    assert "opmedic collect" in raised.value.advice


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"nowhere\.yaml: No such file"):
        read_dump([str(tmp_path / "nowhere.yaml")], KINDS.values())
