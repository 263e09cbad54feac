"""A small admin client on plain dicts, independent of the code under test."""

import builtins
import contextlib
import json
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import urllib3

from functions.sandbox.errors import SandboxError

Object = dict[str, Any]

OLM = "operators.coreos.com/v1alpha1"
_KINDS = {
    OLM: "CatalogSource ClusterServiceVersion InstallPlan Subscription",
    "admissionregistration.k8s.io/v1": "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
    "apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "apps/v1": "Deployment",
    "batch/v1": "CronJob Job",
    "coordination.k8s.io/v1": "Lease",
    "operators.coreos.com/v1": "OperatorGroup",
    "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding Role RoleBinding",
    "scheduling.k8s.io/v1": "PriorityClass",
}
_API_VERSIONS = {kind: version for version, kinds in _KINDS.items() for kind in kinds.split()}

# A server that is still filling a kind's cache answers 429. It has done nothing, so ask again.
_RETRY_WHEN_BUSY = urllib3.Retry(
    total=60,
    connect=False,
    read=False,
    other=0,
    allowed_methods=None,
    status_forcelist=[429],
    respect_retry_after_header=False,  # a whole second, for what takes milliseconds
    backoff_factor=0.01,
    backoff_max=0.5,
    raise_on_status=False,
)


class AdminError(SandboxError):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code


def address(obj: Object) -> tuple[str, str, str | None]:
    """(kind, name, namespace), as the client's methods take them: `client.get(*address(pod))`."""
    metadata = obj["metadata"]
    return f"{obj['apiVersion']}/{obj['kind']}", metadata.get("name", ""), metadata.get("namespace")


class AdminWatch:
    """The changes to one kind, as (ADDED | MODIFIED | DELETED, object), until closed."""

    def __init__(self, response: urllib3.BaseHTTPResponse) -> None:
        self._response = response

    def __iter__(self) -> Iterator[tuple[str, Object]]:
        with self._response, contextlib.suppress(urllib3.exceptions.ProtocolError):
            pending = b""
            for chunk in self._response.stream():
                *lines, pending = (pending + chunk).split(b"\n")
                for change in map(json.loads, lines):
                    if change["type"] == "ERROR":
                        raise AdminError(change["object"]["code"], change["object"]["message"])
                    yield change["type"], change["object"]

    def close(self) -> None:
        """End the iteration, from any thread."""
        hang_up(self._response)


def hang_up(response: urllib3.BaseHTTPResponse) -> None:
    """Not `response.shutdown()`, which drops TLS too: a reader would get the rest undeciphered."""
    if sock := getattr(response.connection, "sock", None):
        with contextlib.suppress(OSError):  # it had ended already
            socket.socket.shutdown(sock, socket.SHUT_RD)


class AdminClient:
    """A kind is a bare name such as `Pod`, or qualified: `serving.knative.dev/v1/Service`."""

    def __init__(self, url: str, certificate_file: Path, token: str) -> None:
        self.url = url
        self._headers = {"Authorization": f"Bearer {token}", "User-Agent": "sandbox"}
        self._pool = urllib3.PoolManager(
            ca_certs=str(certificate_file), maxsize=16, retries=_RETRY_WHEN_BUSY, timeout=60
        )
        self._plurals: dict[tuple[str, str], str] = {}

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        content_type: str = "application/json",
        **query: str,
    ) -> Object:
        response = self._pool.request(
            method,
            f"{self.url}{path}?{urlencode(query)}",
            body=None if body is None else json.dumps(body),
            headers={**self._headers, "Content-Type": content_type},
        )
        if response.status >= 400:
            raise AdminError(response.status, f"{method} {path}: {response.data.decode()}")
        answer: Object = response.json()
        return answer

    def is_ready(self) -> bool:
        try:
            answer = self._pool.request("GET", f"{self.url}/readyz", headers=self._headers)
        except urllib3.exceptions.HTTPError:
            return False
        return answer.status == 200

    def path(self, kind: str, name: str = "", namespace: str | None = None) -> str:
        api_version, kind = _qualify(kind)
        root = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
        if (root, kind) not in self._plurals:
            for resource in self.request("GET", root)["resources"]:
                if "/" not in resource["name"]:
                    self._plurals[root, resource["kind"]] = resource["name"]
        if (root, kind) not in self._plurals:
            raise AdminError(
                404, f"the server has no {kind} in {api_version}; try GROUP/VERSION/KIND"
            )
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"{root}{scope}/{self._plurals[root, kind]}/{name}".rstrip("/")

    def serves(self, kind: str) -> bool:
        with _ignore_missing():
            return bool(self.path(kind))
        return False

    def get(self, kind: str, name: str, namespace: str | None = None) -> Object:
        return self.request("GET", self.path(kind, name, namespace))

    def find(self, kind: str, name: str, namespace: str | None = None) -> Object | None:
        with _ignore_missing():
            return self.get(kind, name, namespace)
        return None

    def list(
        self, kind: str, namespace: str | None = None, selector: str = ""
    ) -> builtins.list[Object]:
        listing = self.request("GET", self.path(kind, "", namespace), labelSelector=selector)
        api_version, kind = _qualify(kind)
        return [{"apiVersion": api_version, "kind": kind, **item} for item in listing["items"]]

    def watch(self, kind: str, namespace: str | None = None, selector: str = "") -> AdminWatch:
        """Watch from now: objects that exist already give no change."""
        path = self.path(kind, "", namespace)
        now = self.request("GET", path, limit="1")["metadata"]["resourceVersion"]
        query = {"resourceVersion": now, "labelSelector": selector, "timeoutSeconds": 86400}
        response = self._pool.request(
            "GET",
            f"{self.url}{path}?watch=true&{urlencode(query)}",
            headers=self._headers,
            preload_content=False,
            timeout=None,
        )
        if response.status >= 400:
            raise AdminError(response.status, f"watch {path}: {response.data.decode()}")
        return AdminWatch(response)

    def create(self, obj: Object) -> Object:
        """Create the object, then give it its status, which a create drops."""
        kind, _, namespace = address(obj)
        without_status = {key: value for key, value in obj.items() if key != "status"}
        created = self.request("POST", self.path(kind, "", namespace), without_status)
        return self.patch_status(created, obj["status"]) if obj.get("status") else created

    def ensure_namespace(self, name: str) -> None:
        if not self.find("Namespace", name):
            self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})

    def patch(self, obj: Object, patch: Object, **query: str) -> Object:
        path = self.path(*address(obj))
        return self.request("PATCH", path, patch, "application/merge-patch+json", **query)

    def patch_status(self, obj: Object, status: Object) -> Object:
        path = f"{self.path(*address(obj))}/status"
        return self.request("PATCH", path, {"status": status}, "application/merge-patch+json")

    def bind(self, pod: Object, node_name: str) -> None:
        """Schedule a pod: no update may set its nodeName."""
        binding = {"metadata": {"name": pod["metadata"]["name"]}, "target": {"name": node_name}}
        self.request("POST", f"{self.path(*address(pod))}/binding", binding)

    def apply(self, obj: Object, manager: str, force: bool = False) -> Object:
        """Server-side apply."""
        path, media = self.path(*address(obj)), "application/apply-patch+yaml"
        return self.request("PATCH", path, obj, media, fieldManager=manager, force=str(force))

    def delete(self, obj: Object, grace: int = 0) -> None:
        """Delete it if it is there. With no kubelet, a scheduled pod given grace never goes."""
        options = {"gracePeriodSeconds": grace, "propagationPolicy": "Background"}
        with _ignore_missing():
            self.request("DELETE", self.path(*address(obj)), options)

    def close(self) -> None:
        self._pool.clear()


def _qualify(kind: str) -> tuple[str, str]:
    api_version, _, kind = kind.rpartition("/")
    return api_version or _API_VERSIONS.get(kind, "v1"), kind


@contextlib.contextmanager
def _ignore_missing() -> Iterator[None]:
    try:
        yield
    except AdminError as error:
        if error.code != 404:
            raise
