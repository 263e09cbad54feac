"""The `oidc` auth-provider. The only module that imports `kubernetes`, and only to refresh."""

import base64
import json
import math
import os
import ssl
import threading
import time
from typing import Any

import yaml

from functions.core.kube import kubeconfig
from functions.core.kube.kubeconfig import Entry, KubeContext
from functions.core.model.errors import SettingsError

_EARLY_SECONDS = 10
_TIMEOUT_SECONDS = 20
_EXPIRED_TOKEN = "e30.eyJleHAiOjF9."  # {"exp":1}: makes the library refresh


def current_token(context: KubeContext) -> tuple[str, float]:
    """The ID token, and when to ask again."""
    if context.user.part("auth-provider").get("name") != "oidc":
        raise SettingsError("auth-provider must be oidc; use your provider's exec plugin")
    file = context.user.file
    # From the file each time: kubectl may have spent the refresh token that was read at start.
    settings = _settings(kubeconfig.read(file), context)
    if _expiry(settings.get("id-token", "")) <= time.time():
        if file.is_fifo() or not os.access(file, os.W_OK):
            raise SettingsError(f"id-token has expired, and a new one cannot be saved in {file}")
        tokens = _refresh(Entry(settings, file))
        document = kubeconfig.read(file)
        settings = _settings(document, context)
        settings.update(tokens)
        # In place, as kubectl does, which keeps links, the owner and the mode.
        file.write_text(yaml.safe_dump(document, sort_keys=False))
    return settings["id-token"], _expiry(settings["id-token"])


def _settings(document: dict[str, Any], context: KubeContext) -> dict[str, Any]:
    user = kubeconfig.named([Entry(document, context.user.file)], "user")[context.user_name]
    return user.part("auth-provider").get("config", {})  # type: ignore[no-any-return]


def _expiry(token: str) -> float:
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    except (IndexError, ValueError):
        return 0
    return float(claims.get("exp", math.inf)) - _EARLY_SECONDS


def _refresh(settings: Entry) -> dict[str, str]:
    import certifi
    from kubernetes.client import Configuration
    from kubernetes.config.kube_config import KubeConfigLoader

    for key in ("idp-issuer-url", "client-id", "refresh-token"):
        if not settings.get(key):
            raise SettingsError(f"id-token has expired, and there is no {key}: log in again")
    if not settings.get("idp-issuer-url").startswith("https://"):
        raise SettingsError("idp-issuer-url must be an https URL")
    # Told of no authority, the library would not check the issuer's certificate at all.
    system = ssl.get_default_verify_paths().cafile or certifi.where()
    authority = settings.file.parent / settings.get("idp-certificate-authority", system)
    config = {
        "client-secret": "",
        **{key: value for key, value in settings.fields.items() if value},
    }
    config |= {"idp-certificate-authority": str(authority), "id-token": _EXPIRED_TOKEN}
    document = {
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": {}}],
        "users": [{"name": "it", "user": {"auth-provider": {"name": "oidc", "config": config}}}],
    }
    cause = "Timeout"

    def load() -> None:
        nonlocal cause
        try:
            KubeConfigLoader(document, "it").load_and_set(Configuration())
            cause = "refused"
        except Exception as error:  # only its kind: the text may repeat the request or the answer
            cause = type(getattr(error, "reason", error)).__name__

    # The library has no time limit to set.
    refreshing = threading.Thread(target=load, daemon=True)
    refreshing.start()
    refreshing.join(_TIMEOUT_SECONDS)
    if config["id-token"] == _EXPIRED_TOKEN:
        raise SettingsError(f"idp-issuer-url gave no new id-token ({cause}): log in again")
    return {key: config[key] for key in ("id-token", "refresh-token")}
