"""What each value does, and which values are refused."""

import json
import re
import shutil
import subprocess
import tomllib

import pytest
import yaml

from functions.catalog_placement.policy_file import read_policy
from functions.catalog_placement.policy_schema import PolicyFile
from functions.core.model.errors import SettingsError
from functions.core.model.evidence import Reach
from functions.core.model.settings import VARIABLES, Settings
from functions.registry import RULES, load_rules, load_settings
from functions.sandbox.binaries import helm_program
from manifests.rendering import CHART, ROOT
from tests.install.manifests import (
    NEED_NO_OLM,
    by_name,
    chart,
    environment,
    helm_template,
    mounted_file,
    pod_specs,
    pod_templates,
)

SETTINGS = {
    "dryRun": True,
    "rules": {"orphan-csv": "repair", "stuck-catalog-pod": "off", "dead-catalog-pod": False},
    "excludeNamespaces": ["kube-*", "team-a"],
    "graceSeconds": 0,
    "ceiling": 5_000_000,
    "clusterName": 'prod: "east" #1',
    "sink": "https://sink.example/a?b=c",
}
NO_EVIDENCE = Reach(logs=False, groups=frozenset())
ONLY_TELL = ("_checks.tpl", "checks.yaml", "NOTES.txt")
EVERY_API = (
    *(f"{group}.knative.dev/v1" for group in ("serving", "eventing", "sources")),
    "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy",
    "monitoring.coreos.com/v1",
)
DIGEST = "sha256:" + "0" * 64
each_host = pytest.mark.parametrize(
    ("host", "pod"), [("knative", "place-catalog-pods"), ("standalone", "opmedic")]
)


@each_host
def test_every_setting_reaches_the_functions(host, pod):
    variables = environment(chart(host=host, settings=SETTINGS), pod)
    settings = load_settings(variables)
    assert settings == Settings(
        reach=NO_EVIDENCE,
        dry_run=True,
        modes={"orphan-csv": "repair", "stuck-catalog-pod": "off", "dead-catalog-pod": "off"},
        excluded_namespaces=("kube-*", "team-a"),
        grace_seconds=0,
        ceiling=5_000_000,
        cluster_name=SETTINGS["clusterName"],
        sink=SETTINGS["sink"],
        placement_file=settings.placement_file,
        notify_file=settings.notify_file,
    )
    if host == "standalone":  # records are kept in the account's namespace
        assert set(VARIABLES) - set(variables) == {"OPMEDIC_NAMESPACE"}


def test_the_defaults_are_the_programs_own_and_the_sink_follows_the_namespace():
    settings = load_settings(environment(chart("123"), "release-leader-lock"))
    assert settings == Settings(
        reach=NO_EVIDENCE, sink="http://broker-ingress.knative-eventing.svc/123/opmedic"
    )
    assert {obj["metadata"].get("namespace") for obj in chart("123")} == {"123", None}


def test_a_sink_from_a_secret_takes_the_brokers_place():
    sink = {"name": "OPMEDIC_SINK", "valueFrom": {"secretKeyRef": {"name": "mine", "key": "url"}}}
    (container,) = pod_specs(chart(extraEnv=[sink]))["release-leader-lock"]["containers"]
    assert [each for each in container["env"] if each["name"] == "OPMEDIC_SINK"] == [sink]


@each_host
def test_a_changed_policy_rolls_out_its_reader_alone(tmp_path, host, pod):
    objects = chart(host=host, placement={"nodeSelector": {"infra": "", "zone": "1"}})
    before, after = pod_templates(chart(host=host)), pod_templates(objects)
    assert [name for name in before if before[name] != after[name]] == [pod]

    for each, is_set in [(objects, True), (chart(host=host), False)]:
        file = tmp_path / "placement.yaml"
        file.write_text(mounted_file(each, pod, environment(each, pod)["OPMEDIC_PLACEMENT_FILE"]))
        assert ("'zone': '1'" in repr(read_policy(str(file)))) == is_set


@pytest.mark.parametrize("host", ["knative", "standalone"])
def test_a_changed_setting_rolls_out_everywhere(host):
    after = pod_templates(chart(host=host, settings={"dryRun": True}))
    assert all(
        template != after[name] for name, template in pod_templates(chart(host=host)).items()
    )


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (
            {"repository": "mine.example:5000/medic", "tag": 20260101},
            "mine.example:5000/medic:20260101",
        ),
        (
            {"repository": "a.example:1/x/medic", "tag": "1", "registry": "m:2/y/"},
            "m:2/y/x/medic:1",
        ),
        ({"repository": "x/medic", "tag": "1", "registry": "m.example"}, "m.example/x/medic:1"),
        ({"repository": "mine", "tag": "1.10", "digest": DIGEST}, f"mine@{DIGEST}"),
    ],
)
def test_the_image_and_its_secrets_reach_every_pod(image, expected):
    for spec in pod_specs(chart(image=image, imagePullSecrets=[{"name": "pull"}])).values():
        assert spec["containers"][0]["image"] == expected
        assert spec["imagePullSecrets"] == [{"name": "pull"}]


def test_the_notify_secret_is_where_the_setting_points():
    objects = chart(host="standalone", notify={"secretName": "chat", "secretKey": "slack"})
    spec = pod_specs(objects)["opmedic"]
    (volume,) = (
        each for each in spec["volumes"] if each.get("secret", {}).get("secretName") == "chat"
    )
    (mount,) = (m for m in spec["containers"][0]["volumeMounts"] if m["name"] == volume["name"])
    assert environment(objects, "opmedic")["OPMEDIC_NOTIFY_FILE"] == f"{mount['mountPath']}/slack"


@pytest.mark.parametrize("olm", ["none", False])
def test_without_olm_one_process_runs_only_the_rules_that_it_has_rights_for(olm):
    objects = chart(host="standalone", olm=olm, settings={"rules": {"orphan-csv": "repair"}})
    variables = environment(objects, "opmedic") | {"OPMEDIC_PLACEMENT_FILE": ""}
    rules = load_rules(load_settings(variables)).rules
    assert {rule.function.target for rule in rules.values()} == NEED_NO_OLM


@pytest.mark.parametrize("host", ["knative", "standalone"])
def test_without_olm_the_rules_that_need_none_still_run(host):
    objects = chart(host=host, olm="none", settings={"rules": {"stuck-uninstall": "off"}})
    variables = environment(objects, "explain-operator" if host == "knative" else "opmedic")
    rules = load_rules(load_settings(variables | {"OPMEDIC_PLACEMENT_FILE": ""})).rules
    assert {"orphaned-webhook", "rollout-deadlock"} <= rules.keys()
    assert "stuck-uninstall" not in rules


def test_scale_to_zero_leaves_notify_running():
    scales = {
        name: template["metadata"]["annotations"]["autoscaling.knative.dev/min-scale"]
        for name, template in pod_templates(chart(knative={"minScale": 0})).items()
    }
    assert scales.pop("notify") == "1"
    assert set(scales.values()) == {"0"}


@pytest.mark.parametrize(("host", "admits_knative"), [("knative", True), ("standalone", False)])
def test_the_network_policy_selects_every_pod_and_admits_its_callers(host, admits_knative):
    objects = chart(host=host, networkPolicy={"enabled": True, "monitoringNamespaces": ["prom"]})
    spec = by_name(objects, "NetworkPolicy")["opmedic"]["spec"]
    for template in pod_templates(objects).values():
        assert spec["podSelector"]["matchLabels"].items() <= template["metadata"]["labels"].items()
    peers = [peer["namespaceSelector"] for rule in spec["ingress"] for peer in rule["from"]]
    admitted = {name for peer in peers for name in peer["matchExpressions"][0]["values"]}
    assert "prom" in admitted
    assert ("knative-serving" in admitted) == admits_knative
    assert spec["policyTypes"] == ["Ingress"]


def test_the_admission_policies_can_be_left_out():
    assert by_name(chart(), "ValidatingAdmissionPolicy")
    assert "Validating" not in str(chart(admissionPolicies={"enabled": False}))


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ("dryRun: true", "dryRun"),
        ("host: standalon", "host"),
        ("olm: v2", "olm"),
        ("settings: {dryrun: true}", "dryrun"),
        ("settings: {dryRun: 'no'}", "dryRun"),
        ("settings: {dryRun: null}", "dryRun"),
        ("settings: {ceiling: 0}", "ceiling"),
        ("settings: {rules: {orphan-cvs: report}}", "orphan-cvs"),
        ("settings: {rules: {orphan-csv: on}}", "orphan-csv"),
        ("settings: {excludeNamespaces: kube-system}", "excludeNamespaces"),
        ("settings: {excludeNamespaces: [a b]}", "excludeNamespaces"),
        ("settings: {excludeNamespaces: [kube-]}", "excludeNamespaces"),
        ("settings: {sink: 'http://a:b'}", "sink"),
        ("podLabels: {app.kubernetes.io/name: mine}", "app.kubernetes.io/name"),
        ("podAnnotations: {sidecar.istio.io/inject: false}", "podAnnotations"),
        ("extraVolumes: [{name: tmp}]", "extraVolumes"),
        ("image: {registry: 'https://mirror.example'}", "registry"),
        ("knative: {minScale: 4}", "maxScale"),
        ("image: {tag: 1.10}", "tag"),
        ("image: {repository: 'mine.example/medic:1'}", "repository"),
        ("image: {digest: 0a1b}", "digest"),
        ("placement: {nodeselector: {a: b}}", "nodeselector"),
        ("admissionPolicies: {enable: false}", "enable"),
        ("resources: {limit: {memory: 1Gi}}", "limit"),
    ],
)
def test_a_mistake_is_refused_by_name(values, named):
    result = helm_template(values)
    assert result.returncode
    assert named in result.stderr


def test_a_rule_that_only_reports_cannot_be_set_to_repair():
    name = next(name for name, rule in RULES.items() if not rule.can_repair)
    assert "no safe repair" in helm_template(f"settings: {{rules: {{{name}: repair}}}}").stderr
    assert chart(settings={"rules": {name: "report"}})


def test_the_schema_knows_the_keys_of_a_placement_policy():
    schema = json.loads((CHART / "values.schema.json").read_text())
    keys = {field.alias for field in PolicyFile.model_fields.values()}
    assert set(schema["properties"]["placement"]["properties"]) == keys


def test_it_renders_the_same_without_a_cluster():
    """As Argo CD and Flux need. What only checks or informs may look at the cluster."""
    files = [each for each in (CHART / "templates").iterdir() if each.name not in ONLY_TELL]
    templates = "".join(file.read_text() for file in files)
    assert not re.findall(r"\blookup |helm\.sh/hook|\.Capabilities|\brand[A-Z]|\.Is[UI]", templates)
    assert on_cluster("{}", *EVERY_API).stdout == helm_template("{}").stdout


def on_cluster(values, *apis):
    """As Argo CD renders it."""
    return helm_template(values, "opmedic", f"--api-versions=apps/v1/Deployment,{','.join(apis)}")


@pytest.mark.parametrize(
    ("missing", "cure"),
    [
        ("serving", "host=standalone"),
        ("eventing", "host=standalone"),
        ("admission", "admissionPolicies.enabled=false"),
        ("monitoring", "monitoring.enabled=false"),
    ],
)
def test_a_missing_api_gives_one_line_with_what_to_set(missing, cure):
    apis = [each for each in EVERY_API if not each.startswith(missing)]
    error = on_cluster("monitoring: {enabled: true}", *apis).stderr
    assert error.splitlines()[0].endswith(f"Add --set {cure}")


def test_too_many_namespaces_for_a_source_are_told_by_their_names_length(tmp_path):
    shutil.copytree(
        CHART / "templates",
        tmp_path / "templates",
        ignore=lambda _, names: set(names) - {"_checks.tpl"},
    )
    shutil.copy(CHART / "Chart.yaml", tmp_path)
    (tmp_path / "templates/asked.yaml").write_text(
        "{{ range $key, $each := .Values }}{{ $key }}: "
        '"{{ include "opmedic.tooManyNamespaces" $each }}"\n{{ end }}'
    )
    named = {"short": "n" * 10, "long": "n" * 30}
    values = {key: [{"metadata": {"name": name}}] * 4000 for key, name in named.items()}
    (tmp_path / "values.yaml").write_text(json.dumps(values))
    told = yaml.safe_load(subprocess.check_output([helm_program(), "template", tmp_path]))
    assert not told["short"]
    assert told["long"].endswith("4000 namespaces. Add --set host=standalone")


@pytest.mark.parametrize("glob", ["team-[prod]", "[ab]", "a[z-a]", "a[b", "a!b", "a[]", "a" * 64])
def test_a_glob_that_would_stop_a_pod_stops_the_install(glob):
    with pytest.raises(SettingsError):
        load_settings({"OPMEDIC_EXCLUDE_NAMESPACES": glob})
    result = helm_template(json.dumps({"settings": {"excludeNamespaces": ["fine", glob]}}))
    assert f'excludeNamespaces: "{glob}"' in result.stderr


def test_globs_that_the_program_takes_pass():
    globs = ("team-[abcd]", "a[!0-9a-z]*", "[ab]?", "a" * 63 + "*", "x[ba]")
    variables = environment(chart(settings={"excludeNamespaces": globs}), "notify")
    assert load_settings(variables).excluded_namespaces == globs


@pytest.mark.parametrize("host", ["knative", "standalone"])
def test_labels_annotations_and_the_manuals_private_ca_reach_every_pod(host):
    manual = (ROOT / "docs/install.md").read_text()
    ca = yaml.safe_load(re.search(r"```yaml\n(extraVolumes:.*?)```", manual, re.DOTALL)[1])
    objects = chart(
        host=host,
        commonLabels={"team": "sre", "tier": "1"},
        podLabels={"tier": "2"},
        podAnnotations={"sidecar.istio.io/inject": "false"},
        **ca,
    )
    assert {obj["metadata"]["labels"]["tier"] for obj in objects} == {"1"}
    for template in pod_templates(objects).values():
        metadata, spec = template["metadata"], template["spec"]
        assert metadata["labels"].items() >= {("team", "sre"), ("tier", "2")}
        assert metadata["annotations"]["sidecar.istio.io/inject"] == "false"
        assert "opmedic/settings-checksum" in metadata["annotations"]
        assert ca["extraVolumes"][0] in spec["volumes"]
        assert ca["extraVolumeMounts"][0] in spec["containers"][0]["volumeMounts"]


def test_the_chart_runs_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version
