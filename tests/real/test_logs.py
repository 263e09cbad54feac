"""What a real kubelet gives of a log: its times, the previous run, and the end of a long one."""

from datetime import UTC, datetime

from functions.core.kube.api import Api
from functions.core.kube.connection import Connection
from functions.core.kube.live import LiveView
from functions.core.operators.logs.errors import UnknownFlag
from functions.core.operators.logs.reading import ended_logs, running_logs
from functions.core.resources.pods import POD
from tests.real.cluster import eventually, images

# The first run fails. The second writes a megabyte in long lines.
SCRIPT = """
mkdir /once/done || { yes "$(seq -s ' ' 600)" | head -n 500; echo the end; exec sleep inf; }
echo unknown flag: --old; exit 2
"""


def test_the_previous_run_and_the_end_of_a_long_log(real, namespace):
    container = {
        "name": "manager",
        "image": real.push("talker:1", images.busybox()),
        "command": ["sh", "-c", SCRIPT],
        "volumeMounts": [{"name": "once", "mountPath": "/once"}],
    }
    eventually(lambda: real.client.find("ServiceAccount", "default", namespace), "its account")
    spec = {"containers": [container], "volumes": [{"name": "once", "emptyDir": {}}]}
    metadata = {"name": "talker", "namespace": namespace}
    real.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})

    def logs_once_written():
        view, now = LiveView(Api(Connection(str(real.kubeconfig)))), datetime.now(UTC)
        pods = view.list(POD, namespace)
        logs = ended_logs(pods, view, now) + running_logs(pods, view, now)
        return len(logs) == 2 and logs[1].last_words().endswith("the end") and logs

    ended, running = eventually(logs_once_written, "the second run's last line")
    (failure,) = ended.errors()
    assert (failure.error, failure.ended_run) == (UnknownFlag("--old"), True)
    assert all(line.time for line in running.tail.lines())
