"""Every rule, run under the manifests' own accounts with the admission policies on."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from functions.registry import RULES
from functions.sandbox import objects
from functions.sandbox.child import clean_environment
from functions.sandbox.client import address
from functions.sandbox.events import object_event, ping
from functions.sandbox.function_process import SOURCES, FunctionProcess
from functions.sandbox.run_process import RunProcess
from functions.sandbox.waiting import wait_until
from tests.install.installing import install
from tests.install.manifests import KNATIVE, chart, edit, local_environment, pod_specs, render
from tests.support.cases import EXPECTED, case_objects

POLICY = {
    "inheritFrom": "olm/catalog-operator",
    "architectures": ["amd64"],
    "priorityClassName": "system-cluster-critical",
}
SETTINGS = {
    "OPMEDIC_GRACE_SECONDS": "0.5",
    "OPMEDIC_RULES": ",".join(f"{name}=repair" for name, rule in RULES.items() if rule.can_repair),
}
# The command line, with the service account's files in its home folder.
AS_IN_A_POD = """
import pathlib
from functions.cli.main import main
from functions.core.kube import kubeconfig
kubeconfig._ACCOUNT = pathlib.Path.home()
main()
"""


def built_cases():
    """What no saved case shows, as (rule, objects). The finding is on the first object."""
    labels = {"app": "catalog-operator"}
    pod = {"metadata": {"labels": labels}, "spec": objects.pod(spec={"nodeName": None})["spec"]}
    pod["spec"]["tolerations"] = [{"key": "infra", "operator": "Exists"}]
    spec = {"selector": {"matchLabels": labels}, "template": pod}
    operator = objects.build("apps/v1", "Deployment", "catalog-operator", "olm", spec=spec)
    tolerant, waiting = (objects.catalog_source(namespace=name) for name in ("tolerant", "waiting"))
    unschedulable = objects.condition("PodScheduled", "False", reason="Unschedulable")
    pending = objects.catalog_pod(
        waiting, phase="Pending", spec={"nodeName": None}, status={"conditions": [unschedulable]}
    )
    blanket = objects.catalog_pod(tolerant, spec={"tolerations": [{"operator": "Exists"}]})
    roomy = objects.node("worker-amd64")
    jobless = objects.subscription(namespace="jobless", status=objects.unpack_failed_status())
    groups = [
        objects.build("operators.coreos.com/v1", "OperatorGroup", name, "crowded", spec={})
        for name in ("first", "second")
    ]
    return [
        ("operator-group", [*groups, objects.subscription(namespace="crowded")]),
        ("failed-bundle-unpack", [jobless]),
        ("catalog-placement", [objects.catalog_source(namespace="new"), operator, roomy]),
        ("blanket-toleration", [tolerant, blanket]),
        ("unschedulable-catalog-pod", [pending, waiting]),
    ]


def saved_case(file, finding):
    """In a namespace of its own, so that one sweep meets them all."""
    namespace, saved = Path(file).stem.replace(".", "-"), case_objects(file)
    text = json.dumps(saved, default=str)
    for old in {obj["metadata"].get("namespace") for obj in saved} - {None}:
        text = text.replace(f'amespace": "{old}"', f'amespace": "{namespace}"')
    moved = json.loads(text)
    is_subject = {"kind": finding["kind"], "name": finding["name"]}.items()
    moved.sort(key=lambda obj: not is_subject <= (obj | obj["metadata"]).items())
    return finding["rule"], moved


def stage(cluster, targets):
    """Load a case for each rule of these functions. Returns [(rule, the object that it is on)]."""
    cases = [saved_case(file, each) for file, found in EXPECTED.items() for each in found]
    rules = {name for name, entry in RULES.items() if entry.function.target in targets}
    cases = [(rule, case) for rule, case in cases + built_cases() if rule in rules]
    # explain_operator's rules share their reads, and their tables fail on an undeclared one.
    without_a_case = rules - {rule for rule, _ in cases}
    assert {RULES[rule].function.target for rule in without_a_case} <= {"explain_operator"}
    staged = []
    for rule, case in cases:
        subject, *_ = cluster.load(*(obj for obj in case if not cluster.find(*address(obj))))
        staged.append((rule, subject))
    return staged


def refused(cluster):
    return [request.summary for request in cluster.requests() if request.code in (401, 403)]


def see_through(cluster, staged, sweep):
    """Sweep until each case has its Event, and check that nothing was refused on the way."""

    def untold():
        sweep()
        assert refused(cluster) == []
        events = cluster.list("Event", selector="opmedic/rule")
        told = {
            (event["metadata"]["labels"]["opmedic/rule"], event["metadata"]["namespace"])
            for event in events
            if event["reason"] in ("Repaired", "Reported")
        }
        return {(rule, subject["metadata"]["namespace"]) for rule, subject in staged} - told

    wait_until(lambda: not untold(), "an Event for each case")
    for rule, subject in staged:
        if RULES[rule].can_repair:
            assert cluster.find(*address(subject)) != subject, rule
    record = "budget" if any(RULES[rule].can_repair for rule, _ in staged) else "finding"
    wait_until(lambda: cluster.list("Lease", "opmedic", f"opmedic/type={record}"), "a record")


def settings_of(plane, manifests, name):
    variables = local_environment(manifests, name) | SETTINGS
    if "OPMEDIC_PLACEMENT_FILE" in variables:
        policy = plane.folder / "placement.yaml"
        policy.write_text(json.dumps(POLICY))
        variables["OPMEDIC_PLACEMENT_FILE"] = str(policy)
    return variables


@pytest.mark.parametrize("target", SOURCES)
def test_a_function_works_under_its_account(control_plane, cluster, target):
    manifests, account = render(KNATIVE), target.replace("_", "-")
    install(control_plane, manifests)
    staged = stage(cluster, {target})
    kubeconfig = control_plane.kubeconfig_for("opmedic", account)

    with FunctionProcess(
        target, kubeconfig, settings_of(control_plane, manifests, account)
    ) as process:
        # An event's reads differ from a sweep's. These wake it for whatever it might watch.
        for kind in ("Pod", "Subscription", "CatalogSource"):
            for obj in cluster.list(kind)[:2]:
                answer = process.post(object_event(obj, mode="Reference"))
                assert answer.status in (200, 204), answer.data
        see_through(cluster, staged, lambda: process.post(ping()))
        for lease in cluster.list("Lease", "opmedic"):  # idle now, so the next sweep removes it
            cluster.patch(lease, {"spec": {"renewTime": "2024-03-01T09:00:00.000000Z"}})
        process.post(ping())

    assert {request.user for request in cluster.requests()} == {
        f"system:serviceaccount:opmedic:{account}"
    }
    assert refused(cluster) == []


@pytest.mark.parametrize("has_olm", [True, False], ids=["alone", "and-without-olm"])
def test_the_cronjob_repairs_under_its_account(control_plane, cluster, editable, tmp_path, has_olm):
    for name in ["without-knative"] + ([] if has_olm else ["without-olm"]):
        edit(editable / "kustomization.yaml", f"# - components/{name}", f"- components/{name}")
    manifests = render(editable)
    install(control_plane, manifests)
    staged = stage(cluster, SOURCES if has_olm else {"release_leader_lock"})
    (container,) = pod_specs(manifests)["repair"]["containers"]
    (tmp_path / "token").write_text(control_plane.token_for("opmedic", "repair"))
    (tmp_path / "namespace").write_text("opmedic")
    shutil.copy(control_plane.certificate_file, tmp_path / "ca.crt")
    host, port = control_plane.url.removeprefix("https://").split(":")
    env = clean_environment(tmp_path) | settings_of(control_plane, manifests, "repair")
    env |= {"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port}
    program, *arguments = container["command"] + container["args"]
    assert program == "opmedic"

    def run():
        command = [sys.executable, "-c", AS_IN_A_POD, *arguments]
        job = subprocess.run(command, env=env, input="", capture_output=True, text=True)
        assert job.returncode == 0, job.stdout + job.stderr
        assert all(json.loads(line)["message"] for line in job.stdout.splitlines())

    see_through(cluster, staged, run)


def test_standalone_works_under_its_account(control_plane, cluster):
    manifests = chart(host="standalone")
    install(control_plane, manifests)
    staged = stage(cluster, SOURCES)
    kubeconfig = control_plane.kubeconfig_for("opmedic", "opmedic-standalone")
    hurry = "from functions.core.hosts.standalone import runner; runner.TICK_SECONDS = 1"
    env = settings_of(control_plane, manifests, "opmedic")

    # With a kubeconfig it would take itself for a run from a laptop.
    with RunProcess(kubeconfig, env, ["--override-installed"], hurry) as process:
        see_through(cluster, staged, lambda: None)
        (container,) = pod_specs(manifests)["opmedic"]["containers"]
        for probe in ("readinessProbe", "livenessProbe"):
            assert process.get(container[probe]["httpGet"]["path"]).status == 200


def test_the_diagnose_role_is_enough(control_plane, cluster):
    install(control_plane, chart(host="standalone", settings={"rules": {"orphan-csv": "off"}}))
    stage(cluster, SOURCES)
    cluster.kubectl(
        "create", "clusterrolebinding", "it", "--clusterrole=opmedic-diagnose", "--user=sre"
    )
    command = [Path(sys.executable).with_name("opmedic"), "diagnose", "--installed-settings"]
    command += ["--kubeconfig", cluster.kubeconfig, "--as=sre", "--output=json"]
    result = subprocess.run(command, capture_output=True, text=True)

    assert result.stdout, result.stderr
    assert refused(cluster) == []
    found = {finding["rule"] for finding in json.loads(result.stdout)["findings"]}
    assert found & {"dead-catalog-pod", "orphan-csv"} == {"dead-catalog-pod"}
