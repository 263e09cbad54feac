"""A cluster's cgroups (v1). They lie below those of whoever started it, whose limits so hold."""

import contextlib
import errno
from pathlib import Path

from functions.sandbox.waiting import wait_until

ROOT = Path("/sys/fs/cgroup")


def mount_point(hierarchy):
    return ROOT / hierarchy.removeprefix("name=")


def own():
    """This process's folder in each hierarchy, such as `cpu,cpuacct` or `name=systemd`."""
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    folders = {name: mount_point(name) / path.lstrip("/") for _, name, path in lines if name}
    return {name: folder for name, folder in folders.items() if folder.is_dir()}


def process_status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


class Group:
    """One cgroup in each hierarchy."""

    def __init__(self, folders):
        self.folders = {name: Path(folder) for name, folder in folders.items()}

    def __truediv__(self, name):
        return Group({hierarchy: folder / name for hierarchy, folder in self.folders.items()})

    def create(self):
        for folder in self.folders.values():
            folder.mkdir()
            # A new cpuset is empty, and takes no process.
            for file in folder.glob("cpuset.[cm][pe][um]s"):
                file.write_text((folder.parent / file.name).read_text())
            # Else a busy machine gives all that runs here the time of one process.
            for file in folder.glob("cpu.shares"):
                file.write_text("8192")

    def join(self):
        for folder in self.folders.values():
            (folder / "cgroup.procs").write_text("0")

    def processes(self):
        """Those directly in it."""
        with contextlib.suppress(FileNotFoundError):
            return [int(p) for p in (self.folders["memory"] / "cgroup.procs").read_text().split()]
        return []

    def remove(self):
        """With all below it, as soon as their killed processes are gone."""
        wait_until(self._try_to_remove, "the cgroups to empty", timeout=120)

    def _try_to_remove(self):
        for folder in self.folders.values():
            for state in folder.rglob("freezer.state"):  # a frozen process does not die
                state.write_text("THAWED")
        try:
            for folder in self.folders.values():
                for file in sorted(folder.rglob("tasks"), key=lambda f: -len(f.parts)):
                    file.parent.rmdir()
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            return False
        return True
