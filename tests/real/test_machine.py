"""The cluster leaves the machine as it was, however it ends."""

import contextlib
import os
import re
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from functions.sandbox.errors import SandboxError
from tests.real.cluster import Cluster, cgroups, eventually, images, programs

# These count or change by themselves.
VOLATILE = re.compile(r"ns_last_pid|perf_event_max_sample_rate|stat_refresh")
WHERE_ITS_PROGRAMS_WRITE = ["/etc", "/opt", "/run", "/usr/libexec", "/var/lib", "/var/log"]


def machine_state():
    state = {"mounts": Path("/proc/self/mounts").read_text()}
    for setting in Path("/proc/sys").rglob("*"):
        with contextlib.suppress(OSError):
            if setting.stat().st_mode & stat.S_IWUSR and not VOLATILE.search(setting.name):
                state[str(setting)] = setting.read_text()
    for topic in ("link", "address", "route"):
        command = ["ip", "-brief", topic]
        state[topic] = subprocess.check_output(command, env=programs.environment())
    state["firewall"] = [file.read_text() for file in Path("/proc/net").glob("ip*_tables_names")]
    return state | {folder: sorted(Path(folder).glob("*")) for folder in WHERE_ITS_PROGRAMS_WRITE}


def processes_of(cluster):
    """A container is in its cgroups, and all else names its folder or works in it."""
    names = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            clues = [(process / file).read_text(errors="replace") for file in ("cgroup", "cmdline")]
            if cluster.folder.name in f"{clues} {(process / 'cwd').readlink()}":
                names[process.name] = (process / "comm").read_text().strip()
    return names


def remains_of(cluster):
    folders = [cluster.folder, *cluster.cgroups.folders.values()]
    return [*processes_of(cluster).values(), *filter(Path.exists, folders)]


@contextlib.contextmanager
def make_cluster():
    command = [sys.executable, "-m", "tests.real.cluster", "--nodes=1"]
    options = {"cwd": images.CHECKOUT, "stdout": subprocess.PIPE, "text": True, "process_group": 0}
    with subprocess.Popen(command, **options) as owner:
        try:
            yield owner
        finally:
            owner.kill()


def attach(owner):
    line = next(line for line in owner.stdout if "OPMEDIC_SANDBOX_CLUSTER=" in line)
    return Cluster(line.strip().partition("=")[2])


def resolves_a_service_in_a_pod(cluster):
    image = cluster.push("probe:1", images.busybox())
    script = "nslookup kubernetes.default.svc.cluster.local; sleep inf"
    cluster.kubectl("run", "probe", f"--image={image}", "--", "sh", "-c", script)
    pod = cluster.client.get("Pod", "probe", "default")
    return eventually(lambda: "10.96.0.1" in cluster.logs(pod), "an answer from DNS")


def test_two_clusters_leave_nothing_after_ctrl_c_and_a_crash():
    before = machine_state()
    with make_cluster() as interrupted, make_cluster() as crashed:
        endings = [(interrupted, signal.SIGINT), (crashed, signal.SIGKILL)]
        clusters = [attach(owner) for owner, _ in endings]
        for cluster, (owner, ending) in zip(clusters, endings, strict=True):
            assert resolves_a_service_in_a_pod(cluster)
            assert {"etcd", "kubelet", "sleep"} <= set(processes_of(cluster).values())
            assert machine_state() == before

            os.killpg(owner.pid, ending)
            eventually(
                lambda cluster=cluster: not remains_of(cluster),
                lambda cluster=cluster: f"the end of {remains_of(cluster)}",
            )
    assert machine_state() == before


@pytest.mark.parametrize(
    ("module", "name", "answer", "need"),
    [(os, "geteuid", 1000, "root"), (cgroups, "own", {}, "cgroup v1")],
)
def test_an_unfit_machine_gets_one_sentence(monkeypatch, module, name, answer, need):
    monkeypatch.setattr(module, name, lambda: answer)
    sentence = rf"^The real cluster needs {need}[^.]*\.$"
    with pytest.raises(SandboxError, match=sentence), Cluster.start():
        pass
