"""What can be told from the rendered manifests, including what only Knative's webhook checks."""

import itertools

import pytest

from functions.sandbox.function_process import SOURCES
from tests.install.manifests import (
    INSTALLS,
    KNATIVE,
    by_name,
    edit,
    environment,
    granted,
    mounted_file,
    pod_specs,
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
RESERVED_PORTS = {8008, 8012, 8013, 8022, 9090, 9091}
each_install = pytest.mark.parametrize("folder", INSTALLS.values(), ids=INSTALLS)


def seconds(duration):
    return int(duration.removeprefix("PT").removesuffix("S"))


@each_install
def test_no_role_has_a_wildcard_or_reaches_secrets(folder):
    rules = [rule for obj in render(folder) for rule in obj.get("rules", [])]
    words = {word for rule in rules for values in rule.values() for word in values}
    assert "pods" in words
    assert not [word for word in words if "*" in word or word == "secrets"]


@each_install
def test_containers_are_hardened(folder):
    assert pod_specs(render(folder))
    for spec in pod_specs(render(folder)).values():
        (container,) = spec["containers"]
        assert container["securityContext"] == {
            "runAsNonRoot": True,
            "readOnlyRootFilesystem": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        }
        assert {"name": "tmp", "mountPath": "/tmp"} in container["volumeMounts"]


@each_install
def test_every_reference_resolves_and_every_account_is_used(folder):
    objects = render(folder)
    for trigger in by_name(objects, "Trigger").values():
        assert trigger["spec"]["broker"] in by_name(objects, "Broker")
        assert trigger["spec"]["subscriber"]["ref"]["name"] in by_name(objects, "Service")
    sources = [obj["spec"] for obj in by_name(objects, "ApiServerSource").values()]
    used = {spec["serviceAccountName"] for spec in [*sources, *pod_specs(objects).values()]}
    bound = {subject["name"] for obj in objects for subject in obj.get("subjects", [])}
    assert used == bound == set(by_name(objects, "ServiceAccount"))


def test_each_function_has_a_service_and_an_account_of_its_own():
    objects = render(KNATIVE)
    served = {}
    for name, spec in pod_specs(objects).items():
        assert spec["serviceAccountName"] == name
        variables = environment(objects, name)
        served[variables["FUNCTION_TARGET"]] = variables["FUNCTION_SOURCE"]
        assert variables["WORKERS"] == "1"
    assert served == SOURCES


@pytest.mark.parametrize("name", SOURCES)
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
        assert set(volume) <= {"name", "configMap", "emptyDir"}
    for variable in container["env"]:
        assert set(variable) == {"name", "value"}
        assert not variable["name"].startswith(("K_", "PORT"))


def test_sources_watch_one_group_in_all_namespaces_and_may_do_so():
    objects = render(KNATIVE)
    for source in by_name(objects, "ApiServerSource").values():
        spec = source["spec"]
        assert (spec["mode"], spec["namespaceSelector"]) == ("Resource", {})
        assert len({resource["apiVersion"] for resource in spec["resources"]}) == 1
        plurals = [f"{resource['kind'].lower()}s" for resource in spec["resources"]]
        needed = set(itertools.product(["get", "list", "watch"], plurals))
        assert granted(objects, spec["serviceAccountName"]) == needed


def test_no_trigger_matches_a_reply():
    for trigger in by_name(render(KNATIVE), "Trigger").values():
        wanted = trigger["spec"]["filter"]["attributes"]
        assert wanted.get("kind") or wanted["type"].startswith("dev.knative.")


def test_each_timeout_outlasts_the_one_inside_it():
    objects = render(KNATIVE)
    for trigger in by_name(objects, "Trigger").values():
        spec = trigger["spec"]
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


def test_without_olm_only_the_lock_function_and_its_source_remain():
    objects = render(INSTALLS["without-olm"])
    assert list(pod_specs(objects)) == ["release-leader-lock"]
    assert list(by_name(objects, "ApiServerSource")) == ["all-pods"]


def test_without_knative_the_cronjob_holds_what_the_functions_held():
    objects, full = render(INSTALLS["without-knative"]), render(KNATIVE)
    assert not [obj for obj in objects if "knative" in obj["apiVersion"]]
    held = set().union(*(granted(full, name) for name in pod_specs(full)))
    assert granted(objects, "repair") == held


def test_all_components_combine(editable):
    edit(editable / "kustomization.yaml", "# - components/", "- components/")
    objects = render(editable)

    assert list(pod_specs(objects)) == ["repair"]
    assert environment(objects, "repair")["OPMEDIC_DRY_RUN"] == "true"
    assert granted(objects, "repair") == granted(render(KNATIVE), "release-leader-lock")
    assert not by_name(objects, "ValidatingAdmissionPolicy")
