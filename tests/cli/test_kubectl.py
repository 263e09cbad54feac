"""The printed commands, run by a real shell and a real kubectl."""

import json
import re
import shutil

import pytest

from functions.core.model.actions import Patch
from functions.core.model.findings import Finding
from functions.core.model.view import MemoryView
from functions.core.resources.cluster import NODE
from functions.core.resources.pods import POD
from functions.diagnosis import absences
from functions.diagnosis.kubectl import repairing
from functions.registry import RULES
from functions.sandbox import objects
from tests.cli.support import lock_of_a_vanished_pod
from tests.support.cases import EXPECTED, case_objects
from tests.support.dumps import save

ALL_ON = ",".join(f"{name}=repair" for name, entry in RULES.items() if entry.can_repair)
REPAIRABLE = [
    case for case, found in EXPECTED.items() if found and f"{found[0]['rule']}=" in ALL_ON
]
VARYING = re.compile(r'("(?:uid|resourceVersion|lastUpdated|opmedic/unpack-retry)": )"[^"]+"')


def printed_command(table):
    return re.search(r"By hand\n((?: {4}.*\n)+)", table)[1]


def writes_by(agent, cluster, act):
    def body(write):
        return json.dumps(write.body if cluster.has_logged_the_body(write) else None)

    before = len(cluster.control_plane.requests())
    act()
    return [
        (each.summary, each.name, each.code, VARYING.sub(r"\1_", body(each)))
        for each in cluster.control_plane.requests()[before:]
        if each.is_write
        and each.user_agent.startswith(agent)
        and each.resource not in ("leases", "events")
    ]


@pytest.mark.parametrize("case", REPAIRABLE)
def test_the_command_makes_the_writes_of_the_repair(cluster, opmedic, shell, case):
    cluster.load(*case_objects(case))
    command = printed_command(opmedic("diagnose").stdout)
    by_hand = writes_by("kubectl", cluster, lambda: shell(command).check_returncode())

    cluster.wipe()
    cluster.load(*case_objects(case))
    repair = ["repair", "--yes", "--no-grace"]
    assert by_hand == writes_by("opmedic", cluster, lambda: opmedic(*repair, OPMEDIC_RULES=ALL_ON))
    assert by_hand


def test_an_old_command_spares_a_new_leaders_lock(cluster, opmedic, shell):
    (lock,) = cluster.load(lock_of_a_vanished_pod())
    (finding,) = opmedic.json("diagnose")["findings"]
    cluster.delete(lock)
    leader = objects.pod("new-leader")
    cluster.load(leader, objects.lock(leader))
    assert "Conflict" in shell(finding["command"]).stderr
    assert cluster.find("ConfigMap", "db-operator-lock", objects.NAMESPACE)


def test_a_command_from_a_dump_checks_that_the_holder_is_gone(cluster, offline, shell, tmp_path):
    leader = objects.replica("leader")
    cluster.load(leader, objects.replica("waiting"), objects.lock(leader))

    def finding_in(*arguments):
        saved = cluster.kubectl("get", "-n", objects.NAMESPACE, *arguments).stdout
        lock = cluster.get("ConfigMap", "db-operator-lock", objects.NAMESPACE)
        files = [save(tmp_path / "pods", saved), save(tmp_path / "lock", lock)]
        (finding,) = offline.json("diagnose", "-f", files[0], "-f", files[1])["findings"]
        return finding

    by_name = finding_in("cm/db-operator-lock", "pod/waiting", "-o", "yaml")
    assert by_name["unconfirmed"]
    assert "delete" not in by_name["command"]
    # Nothing in this list shows that a selector made it.
    path = f"/api/v1/namespaces/{objects.NAMESPACE}/pods?fieldSelector=metadata.name=waiting"
    command = finding_in("--raw", path)["command"]
    assert "pods/leader" in shell(command, cluster.kubeconfig).stderr
    assert cluster.find("ConfigMap", "db-operator-lock", objects.NAMESPACE)


@pytest.mark.parametrize(("seen", "passes"), [("", False), ("a", False), ("ab", True)])
def test_with_no_one_object_missing_any_new_one_stops_the_delete(cluster, shell, seen, passes):
    pods = {name: POD.parse(cluster.load(objects.pod(name))[0]) for name in "ab"}
    finding = Finding(
        NODE.parse(objects.node()),
        "a problem",
        "its evidence",
        "a remedy",
        commands=(("delete",),),
        assumes_missing=((POD, objects.NAMESPACE),),
    )
    (check,) = absences.checks(finding, MemoryView(pods[name] for name in seen))
    assert (cluster.kubectl(*check, check=False).returncode == 0) == passes


def test_an_old_command_spares_a_subscription_that_has_moved_on(cluster, opmedic, shell):
    (subscription,) = cluster.load(*case_objects("subscription-as-reported.yaml"))
    (finding,) = opmedic.json("diagnose")["findings"]
    cluster.patch_status(subscription, {"state": "AtLatestKnown"})
    assert "Conflict" in shell(finding["command"]).stderr


def test_the_command_names_the_same_cluster_however_its_path_is_spelt(
    cluster, offline, shell, tmp_path
):
    kubeconfig = shutil.copy(cluster.kubeconfig, tmp_path / "it's my $(config)")
    failing = {"conditions": [objects.condition("ResolutionFailed")], "lastUpdated": objects.now()}
    cluster.load(objects.subscription(status=failing), objects.csv())
    flags = ["--kubeconfig", kubeconfig, "--context", "sandbox"]
    (finding,) = offline.json("diagnose", *flags)["findings"]
    assert shell(finding["command"]).returncode == 0
    adopted = cluster.get("Subscription", "db", objects.NAMESPACE)
    assert adopted["status"]["installedCSV"] == "db.v1.0.0"


@pytest.mark.parametrize("width", [None, 20])
def test_any_text_in_a_patch_reaches_kubectl_as_it_is(shell, width):
    text = "it's \"$(id)\" `id` !! \\n, \n\x1b: é' |"
    patch = Patch(POD.parse(objects.pod()), {"metadata": {"annotations": {text: text}}})
    script = repairing([patch], [])
    last_argument = 'kubectl() { for last; do :; done; printf %s "$last"; }\n'
    result = shell(last_argument + ("\n".join(script.lines(width)) if width else str(script)))
    assert json.loads(result.stdout) == patch.changes


def test_a_placement_by_hand_stays_opmedics_to_update(cluster, opmedic, shell, tmp_path):
    def policy(pool):
        file = save(tmp_path / "policy.yaml", {"nodeSelector": {"pool": pool}})
        return {"OPMEDIC_PLACEMENT_FILE": str(file)}

    def pool():
        source = cluster.get("CatalogSource", "catalog", objects.NAMESPACE)
        return source["spec"]["grpcPodConfig"]["nodeSelector"]["pool"]

    cluster.load(objects.catalog_source())
    table = opmedic("diagnose", **policy("infra")).stdout
    assert f"\n{' ' * 12}spec:\n{' ' * 14}grpcPodConfig:\n" in table
    shell(printed_command(table)).check_returncode()
    assert (pool(), opmedic("diagnose", **policy("infra")).exit_code) == ("infra", 0)
    assert opmedic("repair", "--yes", **policy("other")).exit_code == 0
    assert pool() == "other"
