"""What can be told from the rendered manifests, including what only Knative's webhook checks."""

import re
import shutil

import pytest

from functions.core.model.announcements import Announced
from functions.registry import load_settings
from functions.sandbox.knative.routing import Routing
from tests.install.manifests import (
    INSTALLS,
    KNATIVE,
    NEED_NO_OLM,
    SERVED,
    by_name,
    chart,
    edit,
    environment,
    granted,
    mounted_file,
    own_kustomization,
    pod_specs,
    pod_templates,
    released,
    render,
)

# Those that Knative Serving takes with no feature flag, of the ones a function could want.
UNFLAGGED_POD_FIELDS = {
    "containers",
    "enableServiceLinks",
    "imagePullSecrets",
    "serviceAccountName",
    "timeoutSeconds",
    "volumes",
}
MARK = {("obey", "opmedic", "admission-policies", "")}
RESERVED_PORTS = {8008, 8012, 8013, 8022, 9090, 9091}
CHARTS = {
    f"{host} with olm {olm}": {"host": host, "olm": olm}
    for host in ("knative", "standalone")
    for olm in ("v0", "v1", "both", "none")
}


@pytest.fixture(params=[*INSTALLS, *CHARTS])
def objects(request):
    """Each way to install."""
    way = request.param
    return render(INSTALLS[way]) if way in INSTALLS else chart(**CHARTS[way])


def seconds(duration):
    return int(duration.removeprefix("PT").removesuffix("S"))


def test_no_role_has_a_wildcard_or_reaches_secrets(objects):
    rules = [rule for obj in objects for rule in obj.get("rules", [])]
    words = {word for rule in rules for values in rule.values() for word in values}
    assert "pods" in words
    assert not [word for word in words if "*" in word or word == "secrets"]


def test_containers_are_hardened(objects):
    assert pod_specs(objects)
    for spec in pod_specs(objects).values():
        (container,) = spec["containers"]
        assert container["securityContext"] == {
            "runAsNonRoot": True,
            "readOnlyRootFilesystem": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        }
        assert {"name": "tmp", "mountPath": "/tmp"} in container["volumeMounts"]


def test_every_reference_resolves_and_every_account_is_used(objects):
    for trigger in by_name(objects, "Trigger").values():
        assert trigger["spec"]["broker"] in by_name(objects, "Broker")
        assert trigger["spec"]["subscriber"]["ref"]["name"] in by_name(objects, "Service")
    sources = [obj["spec"] for obj in by_name(objects, "ApiServerSource").values()]
    used = {spec["serviceAccountName"] for spec in [*sources, *pod_specs(objects).values()]}
    bound = {subject["name"] for obj in objects for subject in obj.get("subjects", [])}
    assert used == set(by_name(objects, "ServiceAccount"))
    assert bound == used


def test_each_function_has_a_service_and_an_account_of_its_own():
    objects = render(KNATIVE)
    served = {}
    for name, spec in pod_specs(objects).items():
        assert spec["serviceAccountName"] == name
        variables = environment(objects, name)
        served[variables["FUNCTION_TARGET"]] = variables["FUNCTION_SOURCE"]
        assert variables["WORKERS"] == "1"
    assert served == SERVED


@pytest.mark.parametrize("name", SERVED)
def test_a_service_is_private_warm_and_needs_no_feature_flag(name):
    service = by_name(render(KNATIVE), "Service")[name.replace("_", "-")]
    template = service["spec"]["template"]
    (container,) = template["spec"]["containers"]
    (port,) = container["ports"]

    assert service["metadata"]["labels"]["networking.knative.dev/visibility"] == "cluster-local"
    assert template["metadata"]["annotations"]["autoscaling.knative.dev/min-scale"] == "1"
    assert set(template["spec"]) <= UNFLAGGED_POD_FIELDS
    assert port["containerPort"] not in RESERVED_PORTS
    for volume in template["spec"]["volumes"]:
        assert set(volume) <= {"name", "configMap", "emptyDir", "secret"}
    for variable in container["env"]:
        assert set(variable.get("valueFrom", [])) <= {"configMapKeyRef"}
        assert variable["name"] not in ("PORT", "K_SERVICE", "K_CONFIGURATION", "K_REVISION")
    assert container["livenessProbe"]["httpGet"] == container["readinessProbe"]["httpGet"]


def test_a_source_watches_one_group_and_reviews_no_access():
    for source in by_name(chart(olm="both"), "ApiServerSource").values():
        spec, annotations = source["spec"], source["metadata"]["annotations"]
        assert spec["mode"] == "Resource"
        assert len({each["apiVersion"].rpartition("/")[0] for each in spec["resources"]}) == 1
        assert annotations["features.knative.dev/apiserversource-skip-permissions-check"] == "true"


def test_the_default_install_watches_nothing_of_olm_v1(editable):
    def sources(objects):
        return {name: each["spec"] for name, each in by_name(objects, "ApiServerSource").items()}

    assert "olm.operatorframework.io" not in str(sources(render(KNATIVE)))
    edit(editable / "kustomization.yaml", "# - components/with-olm-v1", "- components/with-olm-v1")
    assert sources(render(editable)) == sources(chart(olm="both"))
    assert (
        by_name(render(editable), "Trigger").keys() == by_name(chart(olm="both"), "Trigger").keys()
    )


def test_no_trigger_matches_a_reply():
    for trigger in by_name(render(KNATIVE), "Trigger").values():
        wanted = trigger["spec"]["filter"]["attributes"]
        assert wanted.get("kind") or wanted["type"] in {"dev.knative.sources.ping", *Announced}


def test_notify_is_one_pod_that_hears_every_announcement():
    objects = render(KNATIVE)
    triggers = [each["spec"] for each in by_name(objects, "Trigger").values()]
    heard = [each["filter"] for each in triggers if each["subscriber"]["ref"]["name"] == "notify"]
    assert sorted(each["attributes"]["type"] for each in heard) == sorted(Announced)
    template = by_name(objects, "Service")["notify"]["spec"]["template"]
    assert template["metadata"]["annotations"]["autoscaling.knative.dev/max-scale"] == "1"
    secrets = {
        name: volume["secret"]
        for name, spec in pod_specs(objects).items()
        for volume in spec["volumes"]
        if "secret" in volume
    }
    assert secrets == {"notify": {"secretName": "opmedic-notify", "optional": True}}


def test_nothing_that_holds_up_a_watch_is_retried():
    objects = render(KNATIVE)
    for obj in [*by_name(objects, "Broker").values(), *by_name(objects, "Trigger").values()]:
        if not obj["metadata"]["name"].startswith("notify"):
            assert obj["spec"]["delivery"]["retry"] == 0
            assert obj["spec"]["delivery"]["timeout"]


def test_each_timeout_outlasts_the_one_inside_it():
    objects = render(KNATIVE)
    for trigger in by_name(objects, "Trigger").values():
        spec = trigger["spec"]
        if spec["subscriber"]["ref"]["name"] == "notify":  # it answers before it sends
            continue
        is_tick = spec["filter"]["attributes"].get("type") == "dev.knative.sources.ping"
        outer = pod_specs(objects)[spec["subscriber"]["ref"]["name"]]["timeoutSeconds"]
        assert (30 if is_tick else 10) < seconds(spec["delivery"]["timeout"]) < outer


@pytest.mark.parametrize("install", INSTALLS)
def test_one_entry_sets_every_image(editable, install):
    edit(editable / "base/kustomization.yaml", "registry.example/opmedic", "mine.example/medic")
    specs = pod_specs(render(editable / INSTALLS[install].relative_to(KNATIVE))).values()
    assert {spec["containers"][0]["image"].split(":")[0] for spec in specs} == {
        "mine.example/medic"
    }


@pytest.mark.parametrize(
    ("install", "placer"), [("full", "place-catalog-pods"), ("without-knative", "repair")]
)
def test_a_changed_policy_rolls_out_its_reader_alone(editable, install, placer):
    (editable / "base/config/placement.yaml").write_text("architectures: [arm64]\n")
    edited = render(editable / INSTALLS[install].relative_to(KNATIVE))
    before, after = pod_specs(render(INSTALLS[install])), pod_specs(edited)

    assert [name for name in before if before[name] != after[name]] == [placer]
    path = environment(edited, placer)["OPMEDIC_PLACEMENT_FILE"]
    assert mounted_file(edited, placer, path) == "architectures: [arm64]\n"


@pytest.mark.parametrize("install", ["full", "without-knative"])
def test_a_changed_setting_rolls_out_everywhere(editable, install):
    edit(editable / "base/config/settings.env", "# OPMEDIC_RULES", "OPMEDIC_RULES")
    edited = render(editable / INSTALLS[install].relative_to(KNATIVE))
    for name, spec in pod_specs(render(INSTALLS[install])).items():
        assert pod_specs(edited)[name] != spec
        assert environment(edited, name)["OPMEDIC_RULES"].startswith("orphan-csv=repair")


@pytest.mark.parametrize("install", INSTALLS)
def test_only_the_dry_run_overlay_is_dry(install):
    objects = render(INSTALLS[install])
    values = {environment(objects, name).get("OPMEDIC_DRY_RUN") for name in pod_specs(objects)}
    assert values == {"true" if install == "dry-run" else None}


def test_without_olm_only_what_needs_none_remains():
    objects = render(INSTALLS["without-olm"])
    assert list(pod_specs(objects)) == ["explain-operator", "notify", "release-leader-lock"]
    assert list(by_name(objects, "ApiServerSource")) == ["all-pods", "operator-deployments"]
    triggers = by_name(chart(olm="none"), "Trigger")
    assert by_name(objects, "Trigger").keys() == triggers.keys()
    assert "explain-operator-sweep" in triggers


def test_without_knative_the_cronjob_holds_what_the_functions_held():
    objects, full = render(INSTALLS["without-knative"]), render(KNATIVE)
    assert not [obj for obj in objects if "knative" in obj["apiVersion"]]
    held = set().union(*(granted(full, name) for name in pod_specs(full)))
    assert granted(objects, "repair") == held | MARK


def test_all_components_combine(editable):
    edit(editable / "kustomization.yaml", "# - components/", "- components/")
    objects = render(editable)

    assert list(pod_specs(objects)) == ["repair"]
    assert environment(objects, "repair")["OPMEDIC_DRY_RUN"] == "true"
    accounts = ("release-leader-lock", "explain-operator", "notify")
    held = [granted(render(KNATIVE), each) for each in accounts]
    assert granted(objects, "repair") == MARK.union(*held)
    (container,) = pod_specs(objects)["repair"]["containers"]
    assert set(container["args"]) == {"--resume", *(f"--function={n}" for n in NEED_NO_OLM)}
    assert not by_name(objects, "ValidatingAdmissionPolicy")


@pytest.mark.parametrize("install", INSTALLS)
def test_a_kustomization_of_ones_own_moves_everything(tmp_path, install):
    image = {"name": "registry.example/opmedic", "newName": "mine.example/medic", "newTag": "7"}
    objects = render(
        own_kustomization(tmp_path, INSTALLS[install], namespace="ops", images=[image])
    )

    assert list(by_name(objects, "Namespace")) == ["ops"]
    assert {each["namespace"] for obj in objects for each in obj.get("subjects", [])} == {"ops"}
    for name, spec in pod_specs(objects).items():
        assert spec["containers"][0]["image"] == "mine.example/medic:7"
        sink = "http://broker-ingress.knative-eventing.svc/ops/opmedic"
        expected = None if name in ("notify", "repair") else sink
        assert environment(objects, name).get("K_SINK") == expected


@pytest.mark.parametrize("install", INSTALLS)
def test_an_upgrade_leaves_no_released_object_behind(install):
    def names(objects):
        return {(obj["kind"], obj["metadata"]["name"]) for obj in objects}

    def is_left_out(obj):
        return {
            "dry-run": obj["metadata"]["name"].startswith("opmedic-settings-"),
            "without-admission-policy": obj["kind"].startswith("Validating"),
            "without-olm": "opmedic/needs-olm" in obj["metadata"]["labels"],
        }.get(install)

    before = released(install if install == "without-knative" else "full")
    assert names(obj for obj in before if not is_left_out(obj)) <= names(render(INSTALLS[install]))


def test_the_manuals_kustomization_works(tmp_path):
    manual = (KNATIVE.parent / "docs/install.md").read_text()
    (example,) = re.findall(r"```yaml\n(namespace: .*?)```", manual, re.DOTALL)
    shutil.copytree(KNATIVE, tmp_path / "opmedic/knative")
    other_broker = """\
  - {name: opmedic-broker, namespace: opmedic, behavior: merge, literals: [brokerIngress=http://b]}
"""
    (tmp_path / "kustomization.yaml").write_text(example + other_broker)
    assert environment(render(tmp_path), "release-leader-lock").items() >= {
        ("OPMEDIC_DRY_RUN", "true"),
        ("OPMEDIC_CLUSTER_NAME", "staging"),
        ("K_SINK", "http://b/platform-opmedic/opmedic"),
    }


def test_a_sink_in_the_settings_file_takes_the_brokers_place(editable):
    edit(editable / "base/config/settings.env", "WORKERS=1", "OPMEDIC_SINK=http://mine/")
    variables = environment(render(editable), "release-leader-lock")
    assert load_settings(variables).sink == "http://mine/"


def test_no_function_is_woken_by_opmedics_own_pods():
    objects = chart(knative={"minScale": 0})
    sources = [each for each in Routing.of(objects).sources if each.kind == "Pod"]
    for template in pod_templates(objects).values():
        assert not any(each.selects(template["metadata"]["labels"]) for each in sources)
    for labels in ({}, {"app.kubernetes.io/name": "etcd"}):
        assert any(each.selects(labels) for each in sources)
