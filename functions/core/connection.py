"""Credentials and the HTTP connection. The only module that imports `kubernetes`."""

import functools
import os
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import urllib3
import yaml
from kubernetes import config
from kubernetes.client.configuration import Configuration
from kubernetes.client.rest import RESTClientObject

from functions.core.errors import SettingsError, Unavailable

_ACCOUNT_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_POOL_SIZE = 32


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    data: bytes


class Connection:
    """Finds the cluster as kubectl does. It opens no socket before the first request."""

    context_namespace = "default"
    account_namespace = ""  # in a cluster, the service account's

    def __init__(self, kubeconfig: str = "", context: str = "") -> None:
        self._kubeconfig = kubeconfig or os.environ.get("KUBECONFIG", "")
        self._context = context
        self._reloading = threading.Lock()
        self._load()

    @property
    def server(self) -> str:
        return str(self._configuration.host).rstrip("/")

    def send(
        self, method: str, path: str, headers: Mapping[str, str], body: bytes | None, seconds: float
    ) -> Response:
        """One attempt: a request that is silently sent again could act on a stale decision."""
        deadline = time.monotonic() + seconds
        try:
            authorization = _authorization(self._configuration, int(time.monotonic()))
            response = self._pool.urlopen(
                method,
                self.server + path,
                body=body,
                headers={
                    "User-Agent": "opmedic",
                    **({"Authorization": authorization} if authorization else {}),
                    **headers,
                },
                timeout=urllib3.Timeout(total=seconds),
                retries=False,
                redirect=False,
                preload_content=False,
            )
            return Response(response.status, response.headers, _body(response, deadline))
        except (urllib3.exceptions.ReadTimeoutError, TimeoutError) as error:
            raise Unavailable(f"the API server did not answer in {seconds:.1f} s") from error
        except (urllib3.exceptions.HTTPError, OSError) as error:
            why = error.__cause__ or error
            raise Unavailable(f"cannot reach the API server at {self.server}: {why}") from error

    def reload(self) -> bool:
        """Read the credentials again, which may have been rotated. True if they were readable."""
        with self._reloading:
            try:
                self._load()
            except SettingsError:
                return False
            return True

    def _load(self) -> None:
        configuration = Configuration()
        in_cluster = "KUBERNETES_SERVICE_HOST" in os.environ
        paths = self._kubeconfig or "~/.kube/config"
        try:
            files = [Path(path).expanduser() for path in paths.split(os.pathsep) if path]
            files = [file for file in files if file.is_file() and file.stat().st_size]
            if files:
                self._load_kubeconfig(files, configuration)
            elif in_cluster and not self._kubeconfig and not self._context:
                paths = "the service account's token"
                config.load_incluster_config(configuration)
                self.account_namespace = _ACCOUNT_NAMESPACE.read_text().strip()
            else:
                raise SettingsError(f"no kubeconfig at {paths}; set KUBECONFIG to your cluster's")
            configuration.connection_pool_maxsize = _POOL_SIZE
            pool: urllib3.PoolManager = RESTClientObject(configuration).pool_manager
        except SettingsError:
            raise
        except yaml.YAMLError as error:  # its text would quote the file, which holds credentials
            raise SettingsError(f"cannot use {paths} (KUBECONFIG): it is not valid YAML") from error
        except Exception as error:  # the library lets through whatever a malformed file causes
            raise SettingsError(f"cannot use {paths} (KUBECONFIG): {error}") from error
        self._configuration, self._pool = configuration, pool

    def _load_kubeconfig(self, files: list[Path], configuration: Configuration) -> None:
        # kubectl takes the first file's current context. The library would take the last one's.
        current = (yaml.safe_load(file.read_bytes()).get("current-context") for file in files)
        self._context = self._context or next(filter(None, current), "")
        if not self._context:
            raise ValueError("it has no current context")
        merged = config.kube_config.KubeConfigMerger(os.pathsep.join(map(str, files)))
        loader = config.kube_config.KubeConfigLoader(
            merged.config, active_context=self._context, config_base_path=None
        )
        loader.load_and_set(configuration)
        self.context_namespace = loader.current_context["context"].get("namespace") or "default"


@functools.lru_cache(maxsize=4)
def _authorization(configuration: Configuration, second: int) -> str:
    """Once a second: the library applies the whole kubeconfig again whenever it is asked."""
    return configuration.get_api_key_with_prefix("BearerToken") or ""


def _body(response: urllib3.BaseHTTPResponse, deadline: float) -> bytes:
    """A socket's timeout starts again with every byte, so an answer that trickles needs this."""
    parts = []
    while part := response.read1(2**16):
        parts.append(part)
        if time.monotonic() > deadline and not response.closed:
            response.close()
            response.release_conn()
            raise TimeoutError
    return b"".join(parts)
