"""Runs a kubeconfig's credential plugin. Its arguments, settings and answer are never shown."""

import base64
import json
import math
import os
import subprocess
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from functions.core.kube.kubeconfig import Entry
from functions.core.model.errors import SettingsError

_UNATTENDED_SECONDS = 300  # long enough for a login in a browser


@dataclass(frozen=True, repr=False)
class Answer:
    token: str
    certificate: bytes
    key: bytes
    expires: float


def run(plugin: Entry, cluster: Entry) -> Answer:
    command, mode = plugin.get("command"), plugin.get("interactiveMode", "IfAvailable")
    name = f"the credential plugin {command}"
    if not command or not plugin.get("apiVersion"):
        raise SettingsError("exec needs a command and an apiVersion")
    if mode not in ("Never", "IfAvailable", "Always"):
        raise SettingsError("interactiveMode must be Never, IfAvailable or Always")
    interactive = mode != "Never" and os.isatty(0)
    if mode == "Always" and not interactive:
        raise SettingsError(f"{name} has interactiveMode Always, but the input is not a terminal")
    spec: dict[str, Any] = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(cluster)
    request = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
    env = {each["name"]: each["value"] for each in plugin.get("env", [])}
    program = plugin.file.parent / command if os.sep in command else command
    try:
        # Standard error stays the user's: prompts and the plugin's own errors appear there.
        result = subprocess.run(
            [program, *plugin.get("args", [])],
            env={**os.environ, **env, "KUBERNETES_EXEC_INFO": json.dumps(request)},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            timeout=None if interactive else _UNATTENDED_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise SettingsError(f"{name} did not finish in {_UNATTENDED_SECONDS} s") from None
    except OSError as error:
        hint = " ".join(plugin.get("installHint").split())
        raise SettingsError(f"cannot run {name}: {error.strerror}. {hint}".strip()) from None
    except TypeError:
        raise SettingsError(f"the args and env of {name} must be text: quote numbers") from None
    if result.returncode:
        raise SettingsError(f"{name} failed with exit code {result.returncode}")
    try:
        return _parse(result.stdout, request["apiVersion"])
    except (ValueError, LookupError, TypeError, AttributeError):
        raise SettingsError(f"{name} gave no ExecCredential of {request['apiVersion']}") from None


def _parse(output: bytes, version: str) -> Answer:
    document = json.loads(output)
    status = document["status"]
    token, certificate, key, expiry = (
        (status.get(field) or "").strip()
        for field in ("token", "clientCertificateData", "clientKeyData", "expirationTimestamp")
    )
    if document["apiVersion"] != version or not (token or (certificate and key)):
        raise ValueError
    expires = datetime.fromisoformat(expiry).timestamp() if expiry else math.inf
    return Answer(token, certificate.encode(), key.encode(), expires)


def _cluster_info(cluster: Entry) -> dict[str, Any]:
    keys = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url")
    info = {key: cluster.get(key) for key in keys}
    authority = cluster.content("certificate-authority")
    info["certificate-authority-data"] = base64.b64encode(authority).decode()
    for each in cluster.get("extensions", []):
        if each["name"] == "client.authentication.k8s.io/exec":
            info["config"] = each["extension"]
    return {key: value for key, value in info.items() if value}
