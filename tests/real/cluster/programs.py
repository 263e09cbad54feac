"""The cluster's programs, installed into the cache on first use.

Debian's packages are only unpacked: to install them would start services.
"""

import fcntl
import functools
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zlib
from pathlib import Path

import platformdirs

from functions.sandbox import binaries
from functions.sandbox.errors import SandboxError

CACHE = platformdirs.user_cache_path("opmedic")
PACKAGES = (
    "busybox-static",
    "conntrack",
    "containerd",
    "containernetworking-plugins",
    "dbus-daemon",
    "docker-registry",
    "iproute2",
    "iptables",
    "runc",
)


@functools.cache
def debian():
    """A folder laid out like /, with the packages and the libraries that this machine lacks."""
    folder = CACHE / f"node-packages-{zlib.crc32(' '.join(PACKAGES).encode()):08x}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            print(f"Unpacking containerd and its helpers, once, into {folder}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=CACHE) as work:
                _unpack(Path(work)).rename(folder)
    return folder


def find(name):
    return Path(shutil.which(name, path=environment()["PATH"]))


@functools.cache
def environment():
    """What the cluster's own processes run with."""
    root, architecture = debian(), sysconfig.get_config_var("MULTIARCH")
    coredns = binaries.installed("CoreDNS", "coredns", ["coredns"])
    system = ["usr/sbin", "usr/bin", "sbin", "bin"]
    path = [binaries.binaries_folder(), coredns]
    path += [top / folder for top in (root, Path("/")) for folder in system]
    libraries = [root / "usr/lib" / architecture, root / "lib" / architecture]
    return {
        "PATH": ":".join(map(str, path)),
        "LD_LIBRARY_PATH": ":".join(map(str, libraries)),
        "XTABLES_LIBDIR": str(libraries[0] / "xtables"),
        "PYTHONPATH": str(Path(__file__).parents[3]),
    }


def _unpack(work):
    for folder in ("lists/partial", "archives/partial"):
        (work / folder).mkdir(parents=True)
    apt = ["apt-get", "-qq", f"-oDir::State::Lists={work}/lists", f"-oDir::Cache={work}"]
    download = ["--download-only", "--reinstall", "--no-install-recommends", "-oDebug::NoLocking=1"]
    _run(*apt, "update")
    _run(*apt, *download, "install", *PACKAGES)
    root = work / "root"
    for package in (work / "archives").glob("*.deb"):
        _run("dpkg", "-x", package, root)
    # An install makes these links.
    for name in ("iptables", "iptables-save", "iptables-restore"):
        (root / "usr/sbin" / name).symlink_to("xtables-legacy-multi")
    return root


def _run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise SandboxError(f"could not unpack Debian's packages: {result.stderr.strip()}")
