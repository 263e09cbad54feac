"""opmedic as users run it: from its chart, as pods, under its own accounts and policies."""

import json
import re

import urllib3
from prometheus_client.parser import text_string_to_metric_families

from functions.sandbox import objects
from tests.real.cluster import images
from tests.real.cluster.addresses import RECEIVER_PORT, WORLD
from tests.real.cluster.waiting import condition, eventually

NAMESPACE = "opmedic"
RECEIVER = f"{WORLD}:{RECEIVER_PORT}"
SINK = f"http://{RECEIVER}/events"  # give it as `settings.sink` to get `announcements`


class Opmedic:
    """What it reports, it reports from the time when this object was made."""

    def __init__(self, cluster):
        self._real, self._client = cluster, cluster.client
        self._earlier_requests = len(cluster.requests())
        self._earlier_posts = {path: len(cluster.received(path)) for path in ("/chat", "/events")}

    def install(self, values=None):
        """Or upgrade, to an image of the checkout as it is now."""
        env = {"PYTHONUNBUFFERED": "1", "XDG_RUNTIME_DIR": "/tmp"}
        image = self._real.push(
            "opmedic:checkout",
            *images.opmedic(),
            cmd=["functions-framework"],
            env=env,
            user="65532:65532",
            workdir="/app",
        )
        defaults = {
            "host": "standalone",
            "olm": "none",
            "image": {"digest": self._real.digest(image)},
            "standalone": {"nodeSelector": self._real.nodes[0].selector},
        }
        self._client.ensure_namespace(NAMESPACE)
        urls = {"urls": f"json://{RECEIVER}/chat"}
        self._real.apply(
            objects.build("v1", "Secret", "opmedic-notify", NAMESPACE, stringData=urls)
        )
        chart = images.CHECKOUT / "charts/opmedic"
        values = json.dumps(objects.merge(defaults, values or {}))
        self._real.helm(
            "upgrade", "--install", "opmedic", chart, "-n", NAMESPACE, "-f-", stdin=values
        )
        eventually(self._is_rolled_out, lambda: f"opmedic to be Ready\n{self._describe()}", 300)
        return self

    def uninstall(self):
        """With its records, so that the next install starts afresh."""
        self._real.helm("uninstall", "opmedic", "-n", NAMESPACE, "--ignore-not-found")
        eventually(lambda: not self.pods(), "opmedic's pods to go")
        self._real.kubectl("delete", "leases", "--all", "-n", NAMESPACE)

    def pods(self):
        return self._client.list("Pod", NAMESPACE, "app.kubernetes.io/name=opmedic")

    def cli(self, *arguments):
        """The command line, outside the cluster and as an admin. Returns its JSON."""
        command = ["opmedic", *arguments, "-o", "json"]
        result = self._real.run(*command, check=False, kubeconfig=self._real.kubeconfig)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    def requests(self):
        """Those of its own accounts, from the audit log."""
        since = self._real.requests()[self._earlier_requests :]
        return [r for r in since if r.user.startswith(f"system:serviceaccount:{NAMESPACE}:")]

    def writes(self, namespace=None):
        """Refused ones and Events too. Left out are its own Leases, and its questions on rights."""
        return [
            request
            for request in self.requests()
            if request.is_write
            and namespace in (None, request.namespace)
            and (request.namespace, request.resource) != (NAMESPACE, "leases")
            and not request.resource.endswith("reviews")
        ]

    def events(self, namespace=None):
        """The Kubernetes Events that it created."""
        writes = self.writes(namespace)
        return [write.body for write in writes if write.summary == "create events"]

    def messages(self, namespace=None):
        """What reached the chat, each with a `title` and a `message`."""
        messages = [post["body"] for post in self._posts("/chat")]
        mention = re.compile(rf"(?<![\w-]){namespace}(?![\w-])" if namespace else "")
        return [each for each in messages if mention.search(f"{each['title']} {each['message']}")]

    def announcements(self, namespace=None):
        """The data of the CloudEvents that reached SINK, each with a `type` such as `repaired`."""
        return [
            {**post["body"], "type": post["headers"]["ce-type"].removeprefix("opmedic.finding.")}
            for post in self._posts("/events")
            if namespace in (None, post["body"]["namespace"])
        ]

    def log(self):
        """The JSON lines of its present pods."""
        lines = [line for pod in self.pods() for line in self._real.logs(pod).split("\n")[:-1]]
        return [json.loads(line) for line in lines if line.startswith("{")]

    def wait_for_sweep(self):
        """Until each function has ended another sweep, which takes up to a minute."""
        before = eventually(self._sweeps, "a first sweep")
        eventually(lambda: all(self._sweeps()[f] > count for f, count in before.items()), "a sweep")

    def _serving_pods(self):
        return self.pods()

    def _sweeps(self):
        counts = {}
        for pod in self._serving_pods():
            url = f"http://{pod['status']['podIP']}:8080/metrics"
            page = self._real.inside(lambda url=url: _read(url))
            for family in text_string_to_metric_families(page):
                for name, labels, value, *_ in family.samples:
                    if name == "opmedic_requests_total" and labels["trigger"] == "sweep":
                        counts[labels["function"]] = counts.get(labels["function"], 0) + value
        return counts

    def _posts(self, path):
        return self._real.received(path)[self._earlier_posts[path] :]

    def _is_rolled_out(self):
        deployments = self._client.list("Deployment", NAMESPACE)
        pods = self.pods()
        return (
            pods
            and all(
                d["status"].get("observedGeneration") == d["metadata"]["generation"]
                for d in deployments
            )
            and len(pods) == sum(d["status"].get("updatedReplicas", 0) for d in deployments)
            and all(condition(pod, "Ready") == "True" for pod in pods)
        )

    def _describe(self):
        listing = self._real.kubectl("get", "pods,events", "-n", NAMESPACE).stdout
        return "\n".join([listing, *(self._real.logs(pod, "--tail=20") for pod in self.pods())])


def _read(url):
    with urllib3.PoolManager() as pool:
        return pool.request("GET", url, timeout=30).data.decode()
