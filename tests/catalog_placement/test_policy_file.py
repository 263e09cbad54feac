import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from functions.catalog_placement.policy import Policy
from functions.catalog_placement.policy_file import MAX_BYTES, read_policy
from functions.catalog_placement.scheduling import PREFERRED, REQUIRED
from functions.core.model.errors import SettingsError
from functions.core.model.objects import Ref
from functions.core.resources.workloads import DEPLOYMENT
from tests.catalog_placement.support import expression, requiring

SHIPPED = Path(__file__).parents[2] / "knative/base/config/placement.yaml"
CLEAN = """\
# für Kataloge
inheritFrom: olm/catalog-operator
nodeSelector:
  node-role.kubernetes.io/infra: ""
tolerations:
  - {key: infra, operator: Exists, value: ""}
architectures: [amd64]
"""
EXPECTED = Policy(
    {
        "nodeSelector": {"node-role.kubernetes.io/infra": ""},
        "tolerations": [{"key": "infra", "operator": "Exists"}],
    },
    ("amd64",),
    Ref(DEPLOYMENT, "olm", "catalog-operator"),
)


@pytest.fixture
def read(tmp_path):
    def read(content):
        file = tmp_path / "placement.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_policy(str(file))

    return read


SAVED = {
    "clean": CLEAN,
    "BOM": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "document markers": f"---\n{CLEAN}---\n",
    "keys left without a value": f"{CLEAN}affinity:\npriorityClassName:\n",
    "JSON": json.dumps(yaml.safe_load(CLEAN), indent=2),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_reads_it_however_it_was_saved(read, content):
    assert read(content) == EXPECTED


@pytest.mark.parametrize("content", ["{}", "---\n", SHIPPED.read_text()])
def test_an_empty_policy(read, content):
    assert read(content) == Policy()


@pytest.mark.parametrize("content", ["", " \r\n", "\r\n".encode("utf-16"), "".encode("utf-8-sig")])
def test_a_blank_file_withdraws_nothing(read, content):
    with pytest.raises(SettingsError, match=r"is blank.*write \{\}"):
        read(content)


def test_the_shipped_example_is_valid_once_uncommented(read):
    _, example = SHIPPED.read_text().split("\n\n")
    assert read(example.replace("# ", "")).architectures == ("amd64",)


def test_empty_values_are_kept_to_stop_inheritance(read):
    empty = {"nodeSelector": {}, "tolerations": [], "affinity": {}, "priorityClassName": ""}
    assert read(json.dumps(empty)).explicit == empty


def test_affinity_passes_whole(read):
    term = {
        "topologyKey": "kubernetes.io/hostname",
        "labelSelector": {"matchExpressions": [expression("olm.catalogSource", "Exists")]},
        "namespaceSelector": {},
    }
    affinity = requiring([expression("cores", "Gt", "4")]) | {
        "podAntiAffinity": {PREFERRED: [{"weight": 10, "podAffinityTerm": term}]}
    }
    assert read(json.dumps({"affinity": affinity})).explicit == {"affinity": affinity}


def affinity_of(*terms):
    return json.dumps({"affinity": requiring(*terms)})


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))
WRONG = [
    ("nodeSelecter: {a: b}", "unknown key 'nodeSelecter'; did you mean nodeSelector?"),
    ("node_selector: {a: b}", "did you mean nodeSelector?"),
    ("spec: {grpcPodConfig: {}}", "unknown key 'spec'; use one of affinity, architectures"),
    ("tolerations: [{key: a, efect: x}]", "tolerations[0]: unknown key 'efect'; did you mean eff"),
    ("affinity: {nodeAfinity: {}}", "affinity: unknown key 'nodeAfinity'; did you mean nodeAff"),
    ("nodeSelector: {infra: true}", "nodeSelector.infra: YAML reads this as a boolean; put it in"),
    ("nodeSelector: {zone: 010}", "nodeSelector.zone: YAML reads this as a number"),
    ("nodeSelector: {since: 2024-01-01}", "nodeSelector.since: YAML reads this as a number or a"),
    ("nodeSelector:\n  infra:\n", 'nodeSelector.infra: has no value; write ""'),
    ("nodeSelector: role=infra", "nodeSelector: must be a mapping"),
    ("nodeSelector: {role=infra: ''}", "'role=infra' is not a label key"),
    ("nodeSelector: {role: in fra}", "nodeSelector.role: 'in fra' is not a label value"),
    ("nodeSelector: {kubernetes.io/os: windows}", "linux only; remove kubernetes.io/os"),
    ("tolerations: {key: a}", "tolerations: must be a list"),
    ("tolerations: [{key: a, value: true}]", "tolerations[0].value: YAML reads this as a boolean"),
    ("tolerations: [{key: a, operator: exists}]", "'exists' is not allowed; use one of 'Equal',"),
    ("tolerations: [{key: a, operator: Exists, value: b}]", "Exists takes no value"),
    ("tolerations: [{effect: NoSchedule}]", "tolerations[0]: names no taint"),
    ("tolerations: [{key: a, tolerationSeconds: 5}]", "needs effect: NoExecute"),
    ("tolerations: [{key: a, tolerationSeconds: '5'}]", "must be a whole number"),
    ("architectures: amd64", "architectures: must be a list"),
    (
        "architectures: [x86_64]",
        "architectures[0]: 'x86_64' is not a value of kubernetes.io/arch; ",
    ),
    ("architectures: [aarch64]", "did you mean arm64?"),
    ("inheritFrom: catalog-operator", "inheritFrom: 'catalog-operator' is not NAMESPACE/DEPLOY"),
    ("inheritFrom: olm/deployment/x", "is not NAMESPACE/DEPLOYMENT"),
    ("priorityClassName: [high]", "priorityClassName: must be one piece of text"),
    (affinity_of([]), "nodeSelectorTerms[0]: an empty term matches no node"),
    (affinity_of([expression("a", "In")]), "matchExpressions[0]: operator In needs values"),
    (affinity_of([expression("a", "Gt", "x")]), "needs one whole number"),
    (affinity_of([{"key": "a"}]), "operator: is missing"),
    (f"affinity: {{nodeAffinity: {{{REQUIRED}: []}}}}", f"{REQUIRED}: must be a mapping"),
    ("- nodeSelector: {}", "must be a mapping"),
    ("architectures: [amd64]\narchitectures: [arm64]", "line 2: 'architectures' is given twice"),
    ("nodeSelector:\n  a: b\n  'a': c", "line 3: 'a' is given twice"),
    ("architectures: [amd64]\n---\ntolerations: []", "several YAML documents"),
    ("nodeSelector:\n\ta: b", "line 2: not valid YAML"),
    ("nodeSelector:\n  a: b\n\tc: d", "replace the file's tabs with spaces"),
    ("nodeSelector:\n  a: b\n  c:\xa0d\ntolerations: []", "replace the file's no-break spaces"),
    ("priorityClassName: {{ .Values.class }}", "line 1: a key must be text"),
    ("priorityClassName: !!python/name:os.system", "line 1: not valid YAML"),
    ("priorityClassName: !!bool maybe", "a value that YAML cannot read"),
    ("nodeSelector: {since: 2024-13-45}", "a value that YAML cannot read"),
    (CLEAN.encode("cp1252"), "save it as UTF-8"),
    ("#" * (MAX_BYTES + 1), "over 64 KiB"),
    ("[" * 5000, "nested too deeply"),
    (BOMB, "expands to over"),
    ("tolerations: &loop [*loop]", "expands to over"),
]


@pytest.mark.parametrize(("content", "message"), WRONG, ids=[message for _, message in WRONG])
def test_names_the_file_the_key_and_the_fix(read, content, message):
    with pytest.raises(SettingsError, match=r"placement\.yaml: ") as refusal:
        read(content)
    assert message in str(refusal.value)


def test_a_missing_file(tmp_path):
    with pytest.raises(SettingsError, match=r"gone\.yaml: No such file.*OPMEDIC_PLACEMENT_FILE"):
        read_policy(str(tmp_path / "gone.yaml"))


def test_other_functions_neither_read_the_policy_nor_import_its_code():
    program = """
import sys
from functions import registry
settings = registry.load_settings({"OPMEDIC_PLACEMENT_FILE": "/no/such/file"})
for function in registry.PACKAGES.keys() - {"place_catalog_pods"}:
    registry.load_rules(settings, [registry.FUNCTIONS[function]])
print([name for name in sys.modules if "pydantic" in name or "policy_file" in name])
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("[]\n", "")
