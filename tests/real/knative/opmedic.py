"""opmedic from its chart with `host: knative`."""

import contextlib
import json
import time

from functions.sandbox import objects
from tests.real.cluster import condition, eventually
from tests.real.cluster.opmedic import NAMESPACE, Opmedic

SERVICE = "serving.knative.dev/v1/Service"
REVISION = "serving.knative.dev/v1/Revision"
_TICKS = "sources.knative.dev/v1/PingSource"
_SOURCE = "sources.knative.dev/v1/ApiServerSource"
_KINDS = (SERVICE, _TICKS, _SOURCE, "eventing.knative.dev/v1/Trigger")
_ON_LEAP_DAYS = "0 0 29 2 *"
_SWEEP_SECONDS = 30


class OpmedicOnKnative(Opmedic):
    def install(self, values=None):
        """It returns once the new pods serve. Knative keeps the old ones for a while."""
        ((label, node),) = self._real.nodes[0].selector.items()
        pinned = {"scheduler.alpha.kubernetes.io/node-selector": f"{label}={node}"}
        self._real.apply(objects.namespace(NAMESPACE, metadata={"annotations": pinned}))
        super().install({**(values or {}), "host": "knative"})
        self.wait_for_sources()
        return self

    def pods_of(self, function):
        return self._client.list("Pod", NAMESPACE, f"serving.knative.dev/service={function}")

    def wait_for_old_pods_to_go(self):
        eventually(lambda: len(self.pods()) == len(self._serving_pods()), "old pods to go", 300)

    def wait_for_sources(self):
        """Until they watch each namespace. Knative restarts them for a new one."""

        def watch_all():
            namespaces = self._client.list("Namespace")
            wanted = {n["metadata"]["name"] for n in namespaces if n["status"]["phase"] == "Active"}
            pods = self._client.list("Pod", NAMESPACE, "eventing.knative.dev/sourceName")
            pods = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
            return len(pods) == len(self._client.list(_SOURCE, NAMESPACE)) and all(
                condition(pod, "Ready") == "True" and wanted <= _watched(pod) for pod in pods
            )

        eventually(watch_all, lambda: f"the sources\n{self._describe()}", 300)

    @contextlib.contextmanager
    def without_sweeps(self):
        """Whatever opmedic does within the block, an event made it do."""
        ticks = self._client.get(_TICKS, "ticks", NAMESPACE)
        self._client.patch(ticks, {"spec": {"schedule": _ON_LEAP_DAYS}})
        try:
            time.sleep(max(0, _SWEEP_SECONDS - time.time() % 60))  # one may be under way
            before = self._sweeps()
            yield
            assert all(count <= before.get(name, 0) for name, count in self._sweeps().items())
        finally:
            self._client.patch(ticks, {"spec": {"schedule": ticks["spec"]["schedule"]}})

    def _serving_pods(self):
        services = self._client.list(SERVICE, NAMESPACE)
        latest = {service["status"]["latestCreatedRevisionName"] for service in services}
        return [
            pod
            for pod in self.pods()
            if pod["metadata"]["labels"]["serving.knative.dev/revision"] in latest
            and "deletionTimestamp" not in pod["metadata"]
            and condition(pod, "Ready") == "True"
        ]

    def _is_rolled_out(self):
        time.sleep(1)  # these are many objects
        return all(
            condition(obj, "Ready") == "True"
            and obj["status"]["observedGeneration"] == obj["metadata"]["generation"]
            for kind in _KINDS
            for obj in self._client.list(kind, NAMESPACE)
        )

    def _describe(self):
        listing = self._real.kubectl("get", "-n", NAMESPACE, "ksvc,brokers,triggers,sources").stdout
        return f"{listing}\n{super()._describe()}"


def _watched(pod):
    (container,) = pod["spec"]["containers"]
    (settings,) = [each["value"] for each in container["env"] if each["name"] == "K_SOURCE_CONFIG"]
    return set(json.loads(settings)["namespaces"])
