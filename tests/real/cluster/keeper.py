"""The one process outside the cluster's namespaces. It cleans up when its input closes.

That happens however its owner ends, even by SIGKILL. It has a session of its own, so neither
Ctrl-C nor a signal to the owner's process group reaches it. When the world's first process
ends, the kernel kills all the others, and their mounts and networks go with them. That leaves
the cgroups and the folder.
"""

import contextlib
import json
import select
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

from tests.real.cluster import cgroups


def main(folder):
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit())
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, folder)
        group = cgroups.Group(cgroups.own()) / folder.name
        stack.callback(group.remove)
        group.create()

        # A socket stays in the network where it was made, so the world can listen out here.
        door = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        unshare = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        command = [sys.executable, "-m", "tests.real.cluster.world", str(door.fileno())]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        world = stack.enter_context(
            subprocess.Popen([*unshare, *command], cwd=folder, pass_fds=[door.fileno()], **pipes)
        )
        if world.stdout.readline():
            folders = {name: str(path) for name, path in group.folders.items()}
            facts = {"pid": world.pid, "port": door.getsockname()[1], "cgroups": folders}
            (folder / "world.json").write_text(json.dumps(facts))
            print("ready", flush=True)
            select.select([sys.stdin, world.stdout], [], [])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
