"""A running cluster. All its state is in its folder, so any process can attach to it."""

import contextlib
import ctypes
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from functions.sandbox.audit import AuditLog
from functions.sandbox.binaries import helm_program
from functions.sandbox.child import clean_environment
from functions.sandbox.client import AdminClient, address
from functions.sandbox.errors import SandboxError
from tests.real.cluster import cgroups, control_plane, images, machine, programs
from tests.real.cluster.node import Node
from tests.real.cluster.node_config import PAUSE_IMAGE
from tests.real.cluster.registry import Registry
from tests.real.cluster.waiting import eventually


class Cluster:
    """opmedic runs on `nodes[0]`. Faults are for the other nodes."""

    @classmethod
    @contextlib.contextmanager
    def start(cls, nodes=2, keep_logs_in=None):
        if obstacle := machine.obstacle():
            raise SandboxError(obstacle)
        env = programs.environment()
        folder = Path(tempfile.mkdtemp(prefix="opmedic-real-"))
        (folder / "logs").mkdir()
        command = [sys.executable, "-m", "tests.real.cluster.keeper", folder]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env=env, start_new_session=True, **pipes) as keeper:
            if not keeper.stdout.readline():
                raise SandboxError("This machine refused the real cluster its namespaces.")
            try:
                control_plane.write_files(folder, _url(folder))
                cluster = cls(folder)
                cluster._boot(nodes)
                yield cluster
            finally:
                if keep_logs_in:
                    shutil.copytree(folder / "logs", keep_logs_in, dirs_exist_ok=True)

    def __init__(self, folder):
        self.folder = folder = Path(folder)
        if not (folder / "world.json").exists():
            raise SandboxError(f"No cluster is running in {folder}: start one with `make cluster`.")
        world = json.loads((folder / "world.json").read_text())
        self._world = Path(f"/proc/{world['pid']}")
        self.cgroups = cgroups.Group(world["cgroups"])
        self.kubeconfig = folder / "kubeconfig"
        self.unaudited_kubeconfig = folder / "unaudited.kubeconfig"
        self.client = AdminClient(
            _url(folder), folder / "server.crt", (folder / "token").read_text()
        )
        self.nodes = [Node(self, n + 1) for n in range(len(list(folder.glob("node-*"))))]
        self._registry = Registry(folder / "registry")
        self._audit_log = AuditLog(folder / "logs/audit.log")

    def add_node(self):
        self.nodes.append(node := Node(self, len(self.nodes) + 1))
        node.start()
        return node

    def push(self, name, *layers, entrypoint=(), cmd=(), env=(), labels=(), user="", workdir=""):
        """Returns the image's full name. For layers, see `images`."""
        env = {"PATH": "/usr/local/bin:/usr/bin:/bin", **dict(env)}
        config = {
            "Entrypoint": list(entrypoint),
            "Cmd": list(cmd),
            "Env": [f"{key}={value}" for key, value in env.items()],
            "Labels": dict(labels),
            "User": user,
            "WorkingDir": workdir,
        }
        return self._registry.push(name, layers, config)

    def digest(self, image):
        return self._registry.digest(image)

    def apply(self, *objects):
        """Create or update. The uid that the sandbox's builders make up is dropped."""
        objects = [{**obj, "metadata": {**obj["metadata"], "uid": None}} for obj in objects]
        return [self.client.apply(obj, "scenario", force=True) for obj in objects]

    def logs(self, pod, *options):
        _, name, namespace = address(pod)
        return self.kubectl("logs", "-n", namespace, name, *options, check=False).stdout

    def evict(self, pod):
        """Have the kubelet evict a pod that has `sh`, `dd` and a limit on its storage.

        It overfills an emptyDir with a size limit, or else the log, which counts as ephemeral
        storage. Either limit must be below 8Mi.
        """
        kind, name, namespace = address(pod)
        volumes = pod["spec"].get("volumes", [])
        limited = {v["name"] for v in volumes if v.get("emptyDir", {}).get("sizeLimit")}
        mounts = pod["spec"]["containers"][0].get("volumeMounts", [])
        files = [f"{mount['mountPath']}/ballast" for mount in mounts if mount["name"] in limited]
        fill = f"dd if=/dev/zero bs=1M count=8 >> {files[0] if files else '/proc/1/fd/1'}"
        self.kubectl("exec", "-n", namespace, name, "--", "sh", "-c", fill)

        def ended():
            now = self.client.find(kind, name, namespace)
            replaced = not now or now["metadata"]["uid"] != pod["metadata"]["uid"]
            return replaced or now["status"]["phase"] in {"Failed", "Succeeded"}

        eventually(ended, f"the eviction of {name}")

    def requests(self):
        """Those of opmedic's accounts, and of whoever uses `kubeconfig`."""
        return self._audit_log.requests()

    def received(self, path):
        """What was posted to this path of the webhook receiver, as `headers` and `body`."""
        lines = (self.folder / "received.jsonl").read_text().split("\n")[:-1]
        return [request for request in map(json.loads, lines) if request["path"] == path]

    def kubectl(self, *arguments, **options):
        return self.run("kubectl", *arguments, **options)

    def helm(self, *arguments, **options):
        return self.run("helm", *arguments, **options)

    def shell(self, line, **options):
        """Run a line as a person would paste it."""
        return self.run("sh", "-ec", line, **options)

    def run(self, *command, stdin="", check=True, kubeconfig=None):
        """Run a program outside the cluster, with kubectl, helm and opmedic at hand."""
        env = clean_environment(self.folder)
        tools = [Path(sys.executable), programs.find("kubectl"), helm_program()]
        env["PATH"] = ":".join([*(str(tool.parent) for tool in tools), env["PATH"]])
        env["KUBECONFIG"] = str(kubeconfig or self.unaudited_kubeconfig)
        result = subprocess.run(command, input=stdin, env=env, capture_output=True, text=True)
        if check and result.returncode:
            raise SandboxError(f"{' '.join(map(str, command))}: {result.stderr or result.stdout}")
        return result

    def spawn(self, name, command, folder=None):
        """Start a program in the world. It writes logs/NAME.log, and ends with the cluster."""
        spaces = {"net": "net", "mount": "mnt", "pid": "pid_for_children"}
        enter = ["nsenter", *(f"--{flag}={self._world}/ns/{ns}" for flag, ns in spaces.items())]
        detach = ["env", f"--chdir={folder or self.folder}", "setsid", "--fork"]
        env = programs.environment() | {"HOME": str(self.folder), "TMPDIR": str(self.folder)}
        with (self.folder / f"logs/{name}.log").open("ab") as log:
            files = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            subprocess.run([*enter, *detach, *map(str, command)], env=env, check=True, **files)

    def inside(self, function):
        """Call it in the cluster's network, where the addresses of pods and Services work."""

        def enter_and_call():
            with (self._world / "ns/net").open() as network:
                if ctypes.CDLL(None, use_errno=True).setns(network.fileno(), 0):
                    raise OSError(os.strerror(ctypes.get_errno()))
            return function()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(enter_and_call).result()

    def in_world(self, path):
        """The way from here to a path on one of the world's mounts."""
        return self._world / "root" / path.relative_to("/")

    def tail(self, prefix):
        """The ends of the logs whose names start so."""
        logs = sorted(self.folder.glob(f"logs/{prefix}*.log"))
        return "\n".join(f"{log.name}: {log.read_text(errors='replace')[-1000:]}" for log in logs)

    def _boot(self, nodes):
        for command in control_plane.FIRST:
            self.spawn(command[0], command)
        self.push(PAUSE_IMAGE, images.busybox(), entrypoint=["sleep", "inf"], user="65535")
        eventually(self.client.is_ready, lambda: f"the API server\n{self.tail('')}")
        for command in control_plane.ONCE_THE_API_SERVER_ANSWERS:
            self.spawn(command[0], command)
        self.nodes = [Node(self, n + 1) for n in range(nodes)]
        for node in self.nodes:
            node.power_on()
        for node in self.nodes:
            node.wait_until_ready()
        eventually(lambda: self.client.list("ServiceAccount", "default"), "the controller manager")


def _url(folder):
    return f"https://127.0.0.1:{json.loads((folder / 'world.json').read_text())['port']}"
