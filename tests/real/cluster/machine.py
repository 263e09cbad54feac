"""Whether this machine can run the cluster."""

import os
import shutil
import sys

from tests.real.cluster import cgroups

_CAP_NET_ADMIN, _CAP_SYS_ADMIN = 12, 21


def obstacle():
    """One sentence, or None if there is no obstacle."""
    if sys.platform != "linux" or not all(map(shutil.which, ("apt-get", "unshare", "nsenter"))):
        return "The real cluster needs Debian, or a Linux like it with apt-get and util-linux."
    if os.geteuid() != 0:
        return "The real cluster needs root, to make its namespaces and cgroups."
    if not _has(_CAP_NET_ADMIN) or not _has(_CAP_SYS_ADMIN):
        return "The real cluster needs CAP_SYS_ADMIN and CAP_NET_ADMIN, which this container lacks."
    own = cgroups.own()
    if "memory" not in own:
        return "The real cluster needs cgroup v1, and this machine has only cgroup v2."
    if not all(os.access(folder, os.W_OK) for folder in own.values()):
        return "The real cluster needs to make cgroups, and /sys/fs/cgroup is read-only here."
    return None


def _has(capability):
    return int(cgroups.process_status("self")["CapEff"], 16) >> capability & 1
