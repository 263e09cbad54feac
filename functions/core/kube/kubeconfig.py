"""Finds a context as kubectl does. No message quotes a kubeconfig, which holds credentials.

The kubernetes package's reader is not used: its errors quote whole entries, tokens and all.
"""

import base64
import functools
import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from functions.core.model.errors import SettingsError

_READING = threading.Lock()
_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
# A wrong type must not pass: the text "false" would count as true, and a group as its letters.
_TYPES = {
    bool: "disable-compression insecure-skip-tls-verify provideClusterInfo",
    list: "clusters contexts users as-groups args env",
    dict: "as-user-extra auth-provider config exec",
    str: "server proxy-url tls-server-name token tokenFile username password as as-uid command",
}


@dataclass(frozen=True, repr=False)
class Entry:
    """A part of a kubeconfig, such as one user, and the file that it came from."""

    fields: Mapping[str, Any]
    file: Path

    def __post_init__(self) -> None:
        for expected, keys in _TYPES.items():
            for key in keys.split():
                if not isinstance(self.fields.get(key), expected | None):
                    words = {bool: "true or false", list: "a list", dict: "a map", str: "text"}
                    raise SettingsError(f"{key} must be {words[expected]}")

    def get(self, key: str, default: Any = "") -> Any:
        return self.fields.get(key) or default

    def part(self, key: str) -> "Entry":
        return Entry(self.get(key, {}), self.file)

    def has(self, key: str) -> bool:
        return bool(self.get(key) or self.get(f"{key}-data"))

    def content(self, key: str) -> bytes:
        """What `KEY-data` holds or, failing that, the file that `KEY` names."""
        try:
            if self.get(f"{key}-data"):
                return base64.b64decode(self.get(f"{key}-data"))
            return (self.file.parent / self.get(key)).read_bytes() if self.get(key) else b""
        except ValueError:
            raise SettingsError(f"{key}-data is not base64") from None
        except OSError as error:  # without the path: a credential may have been pasted there
            raise SettingsError(f"cannot read the file in {key}: {error.strerror}") from None


@dataclass(frozen=True)
class KubeContext:
    cluster: Entry
    user: Entry
    user_name: str = ""
    name: str = ""
    namespace: str = "default"
    account_namespace: str = ""


def search_path(kubeconfig: str) -> str:
    return kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"


def _bytes_of(file: Path) -> bytes:
    with _READING:
        return _drained(file) if file.is_fifo() else file.read_bytes()


@functools.cache
def _drained(pipe: Path) -> bytes:
    """As in `--kubeconfig <(...)`. A pipe can be read only once."""
    return pipe.read_bytes()


def read(file: Path) -> dict[str, Any]:
    try:
        found = [each for each in yaml.load_all(_bytes_of(file), yaml.CSafeLoader) if each]
    except OSError as error:
        raise SettingsError(f"cannot read {file}: {error.strerror}") from None
    except (yaml.YAMLError, ValueError):
        raise SettingsError(f"{file} is not valid YAML") from None
    if len(found) > 1:
        raise SettingsError(f"{file} holds several YAML documents; give each a file of its own")
    document = found[0] if found else {}
    if not isinstance(document, dict):
        raise SettingsError(f"{file} is not a kubeconfig")
    return document


def documents(kubeconfig: str) -> list[Entry]:
    """A file that is missing or empty adds nothing."""
    paths = search_path(kubeconfig).split(os.pathsep)
    files = [Path(path).expanduser().absolute() for path in paths if path]
    files = [file for file in files if file.is_file() or file.is_fifo()]
    return [Entry(fields, file) for file in files if (fields := read(file))]


def named(files: list[Entry], kind: str) -> dict[str, Entry]:
    """The clusters, contexts or users. Of two with the same name, the first counts."""
    found: dict[str, Entry] = {}
    for file in files:
        for item in file.get(f"{kind}s", []):
            found.setdefault(str(item.get("name")), Entry(item.get(kind) or {}, file.file))
    return found


def find_context(kubeconfig: str, name: str) -> KubeContext:
    files = documents(kubeconfig)
    if not files:
        chosen = kubeconfig or name or os.environ.get("KUBECONFIG")
        if chosen or "KUBERNETES_SERVICE_HOST" not in os.environ:
            raise SettingsError("there is no kubeconfig; set KUBECONFIG to your cluster's")
        return _service_account()
    name = name or str(next(filter(None, (file.get("current-context") for file in files)), ""))
    if not name:
        raise SettingsError("it has no current context")

    def entry(kind: str, name: str) -> Entry:
        if found := named(files, kind).get(name):
            return found
        raise SettingsError(f"it has no {kind} named {name!r}")

    context = entry("context", name)
    cluster, user_name = entry("cluster", str(context.get("cluster"))), str(context.get("user"))
    user = named(files, "user").get(user_name, Entry({}, context.file))
    if user_name and not cluster.get("server").startswith("http://"):
        user = entry("user", user_name)  # a misspelt name must not mean anonymous
    return KubeContext(cluster, user, user_name, name, str(context.get("namespace", "default")))


def _service_account() -> KubeContext:
    host = os.environ["KUBERNETES_SERVICE_HOST"]
    port = os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    file = _ACCOUNT / "namespace"
    try:
        namespace = file.read_text().strip()
    except OSError:
        raise SettingsError(
            f"there is no kubeconfig, and no service account in {_ACCOUNT}"
        ) from None
    cluster = Entry({"server": server, "certificate-authority": "ca.crt"}, file)
    return KubeContext(cluster, Entry({"tokenFile": "token"}, file), account_namespace=namespace)
