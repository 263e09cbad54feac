"""A node, and what can happen to one."""

import contextlib
import os
import signal
import sys
from pathlib import Path

from tests.real.cluster import cgroups, node_config, programs
from tests.real.cluster.waiting import condition, eventually


class Node:
    def __init__(self, cluster, number):
        self.name = f"node-{number}"
        self.selector = {"kubernetes.io/hostname": self.name}
        self._cluster, self._number = cluster, number
        self._folder = cluster.folder / self.name
        self._cgroups = cluster.cgroups / self.name

    def read(self):
        return self._cluster.client.find("Node", self.name)

    @property
    def is_on(self):
        return bool(self._cgroups.processes())

    def start(self):
        self.power_on()
        self.wait_until_ready()

    def power_on(self):
        files = node_config.files(self._folder, self._number, programs.debian() / "usr/lib/cni")
        for name, text in files.items():
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_text(text)
        self._cgroups.create()
        command = [sys.executable, "-m", "tests.real.cluster.node_boot", self._number]
        self._cluster.spawn(self.name, command, self._folder)

    def wait_until_ready(self):
        def ready():
            node = self.read()
            # After a short power cut, the status of the last boot still says Ready.
            return (
                condition(node, "Ready") == "True"
                and node["status"]["nodeInfo"]["bootID"] == self._boot_id()
                and not {"not-ready", "unreachable"} & self._automatic_taints(node)
            )

        eventually(ready, lambda: f"{self.name} to be Ready\n{self._cluster.tail(self.name)}")

    def shut_down(self):
        """Gracefully: the kubelet ends its pods first."""
        os.kill(self._first_process(), signal.SIGTERM)
        eventually(lambda: not self.is_on, f"{self.name} to shut down")
        self._cgroups.remove()

    def cut_power(self):
        os.kill(self._first_process(), signal.SIGKILL)
        self._cgroups.remove()

    def fill_disk(self):
        """Returns once the node reports DiskPressure."""
        disk = os.statvfs(self._ballast.parent)
        with self._ballast.open("wb") as file:
            os.posix_fallocate(
                file.fileno(), 0, (disk.f_bavail - disk.f_blocks // 20) * disk.f_bsize
            )
        eventually(lambda: condition(self.read(), "DiskPressure") == "True", "DiskPressure")

    def free_disk(self):
        self._ballast.unlink(missing_ok=True)
        eventually(lambda: "disk-pressure" not in self._automatic_taints(self.read()), "free disk")

    def drain(self):
        options = ["--ignore-daemonsets", "--delete-emptydir-data", "--force", "--timeout=180s"]
        self._cluster.kubectl("drain", self.name, *options)

    def uncordon(self):
        self._patch({"spec": {"unschedulable": None}})

    def label(self, key, value):
        """None removes the label."""
        self._patch({"metadata": {"labels": {key: value}}})

    def taint(self, taint):
        """As in `key=value:NoSchedule`."""
        self._cluster.kubectl("taint", "--overwrite", "node", self.name, taint)

    def untaint(self, key):
        self._cluster.kubectl("taint", "node", self.name, f"{key}-")

    def restore(self):
        """Undo every fault."""
        if not self.is_on:
            self.start()
        self.free_disk()
        self.uncordon()
        for taint in self.read()["spec"].get("taints", []):
            if not taint["key"].startswith("node.kubernetes.io/"):
                self.untaint(taint["key"])

    def _patch(self, patch):
        self._cluster.client.patch(self.read(), patch)

    @staticmethod
    def _automatic_taints(node):
        taints = node["spec"].get("taints", [])
        return {taint["key"].removeprefix("node.kubernetes.io/") for taint in taints}

    @property
    def _ballast(self):
        return self._cluster.in_world(self._folder / "kubelet/ballast")

    def _first_process(self):
        for pid in self._cgroups.processes():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if cgroups.process_status(pid)["NSpid"].split()[-1] == "1":
                    return pid
        raise AssertionError(f"{self.name} is off")

    def _boot_id(self):
        with contextlib.suppress(AssertionError, FileNotFoundError):
            file = Path(f"/proc/{self._first_process()}/root/run/kernel.random.boot_id")
            return file.read_text().strip()
        return None
