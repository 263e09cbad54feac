"""A node's boot, from the world into namespaces of its own, and then its first process.

A kubelet takes the machine for its own: it sets sysctls, and manages every cgroup that it sees.
So it starts only once the machine's files and kernel settings are read-only to it, and the
node's cgroup is the root of all that it can see.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path

from tests.real.cluster import addresses, cgroups, logind

# The kubelet insists on these. It reads them from files that hide the machine's own.
KERNEL_SETTINGS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1000000,
    "kernel/keys/root_maxbytes": 25000000,
}
DISKS = {"kubelet": "300m", "containerd": "4g"}


def sh(*lines):
    subprocess.run(["sh", "-ec", "\n".join(lines)], check=True)


def node_cgroups():
    world = json.loads(Path("../world.json").read_text())
    return cgroups.Group(world["cgroups"]) / Path.cwd().name


def power_on(number):
    """Runs in the world, where the disks outlive the node."""
    for disk, size in DISKS.items():
        if not Path(disk).is_mount():
            sh(f"mkdir {disk}", f"mount -n -t tmpfs -o size={size} {disk} {disk}")
    address = addresses.of_node(number)
    sh(f"ip route replace {addresses.pods_of_node(number)} via {address}")
    if number == 1:
        sh(f"ip route replace {addresses.SERVICES} via {address}")
    node_cgroups().join()
    unshare = ["unshare", "--net", "--mount", "--pid", "--uts", "--ipc", "--cgroup", "--fork"]
    os.execvp("unshare", [*unshare, sys.executable, "-m", __spec__.name, str(number)])


def join_network(number):
    """/proc is still the world's, so process 1 there leads to the world's network."""
    in_world, cable = "nsenter --net=/proc/1/ns/net", f"node{number}"
    sh(
        f"{in_world} ip link delete {cable} 2>/dev/null || true",  # of the last boot
        f"{in_world} ip link add {cable} type veth"
        f" peer name eth0 address 02:00:00:00:01:{number:02x} netns 1",
        f"{in_world} ip link set {cable} master world up",
        "ip link set lo up",
        f"ip address add {addresses.of_node(number)}/24 dev eth0",
        "ip link set eth0 up",
        f"ip route add default via {addresses.WORLD}",
        "echo 1 > /proc/sys/net/ipv4/ip_forward",
        f"echo node-{number} > /proc/sys/kernel/hostname",
    )


def shield_machine():
    hierarchies = node_cgroups().folders
    sh(
        "mount -t proc proc /proc",
        *(f"mount -t tmpfs tmpfs {folder}" for folder in ("/run", "/var/lib", "/var/log")),
        "mkdir /run/dbus /run/tmp /var/log/node",
        "mount --bind ../logs /var/log/node",
        *(f"mkdir /var/lib/{disk}; mount --bind {disk} /var/lib/{disk}" for disk in DISKS),
        "[ ! -e /etc/resolv.conf ] || mount --bind resolv.conf /etc/resolv.conf",
        "mount -t sysfs -o ro sysfs /sys",
        f"mount -t tmpfs tmpfs {cgroups.ROOT}",
    )
    for hierarchy in hierarchies:
        point = cgroups.mount_point(hierarchy)
        options = f"none,{hierarchy}" if hierarchy.startswith("name=") else hierarchy
        sh(f"mkdir {point}", f"mount -t cgroup -o {options} cgroup {point}")
    # All but `net`, which is the node's own.
    for part in Path("/proc/sys").iterdir():
        if part.name != "net":
            sh(f"mount --bind -o ro {part} {part}")
    for name, value in {**KERNEL_SETTINGS, "kernel/random/boot_id": uuid.uuid4()}.items():
        file = Path("/run") / name.replace("/", ".")
        file.write_text(f"{value}\n")
        sh(f"mount --bind -o ro {file} /proc/sys/{name}")
    # Shared only now, and so only with the node's own containers.
    sh("mount -o remount,bind,ro /", "mount --make-rshared /")


def keep_running(command, log):
    while True:
        subprocess.run(command, stdout=log, stderr=log, env=os.environ | {"TMPDIR": "/run/tmp"})
        time.sleep(1)


def boot(number):
    commands = [
        ["dbus-daemon", "--config-file=dbus.xml", "--nofork"],
        ["containerd", "--config=containerd.toml"],
        ["kube-proxy", "--config=kube-proxy.json"],
        [
            "kubelet",
            "--config=kubelet.json",
            "--kubeconfig=../inside.kubeconfig",
            f"--node-ip={addresses.of_node(number)}",
        ],
    ]
    join_network(number)
    shield_machine()
    signal.signal(signal.SIGCHLD, lambda *_: reap())
    for command in commands:
        log = Path(f"/var/log/node/node-{number}-{command[0]}.log").open("ab")  # noqa: SIM115
        threading.Thread(target=keep_running, args=[command, log], daemon=True).start()
        if command[0] == "dbus-daemon":
            manager = logind.Logind()
    manager.serve_until_shut_down()
    os._exit(0)


def reap():
    """The first process inherits every orphan."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        pass


if __name__ == "__main__":
    assert b"cluster.world" in Path("/proc/1/cmdline").read_bytes(), "this runs only in the world"
    (boot if os.getpid() == 1 else power_on)(int(sys.argv[1]))
