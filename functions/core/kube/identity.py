"""Who opmedic is to the API server: a user's credential, and whom that user acts as."""

import base64
import math
import re
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from urllib.parse import quote

from urllib3 import HTTPHeaderDict

from functions.core.kube import exec_plugin, oidc
from functions.core.kube.kubeconfig import Entry, KubeContext
from functions.core.model.errors import SettingsError

LendTerminal = Callable[[], AbstractContextManager[object]]
_TOKEN_FILE_SECONDS = 60


@dataclass(frozen=True, repr=False)
class Credential:
    authorization: str = ""
    key_pair: bytes = b""  # a client certificate and its key, as PEM
    expires: float = math.inf


def find_credential(context: KubeContext, lend_terminal: LendTerminal) -> Credential:
    """Of several, the one that kubectl would use. One that fails is never replaced by another."""
    user = context.user
    key_pair = _key_pair(user.content("client-certificate"), user.content("client-key"))
    if user.get("tokenFile"):
        token = user.content("tokenFile").decode("utf-8-sig", "replace")
        return Credential(_bearer(token, "tokenFile"), key_pair, time.time() + _TOKEN_FILE_SECONDS)
    if user.get("token"):
        return Credential(_bearer(user.get("token"), "token"), key_pair)
    if user.get("username"):
        login = f"{user.get('username')}:{user.get('password')}".encode()
        return Credential(f"Basic {base64.b64encode(login).decode()}", key_pair)
    if user.get("auth-provider"):
        token, expires = oidc.current_token(context)
        return Credential(_bearer(token, "id-token"), key_pair, expires)
    if user.get("exec") and not key_pair:
        with lend_terminal():
            answer = exec_plugin.run(user.part("exec"), context.cluster)
        source = f"the answer of the credential plugin {user.part('exec').get('command')}"
        authorization = answer.token and _bearer(answer.token, source)
        return Credential(authorization, _key_pair(answer.certificate, answer.key), answer.expires)
    return Credential(key_pair=key_pair)


def impersonation(user: Entry, as_user: str, as_groups: Sequence[str]) -> HTTPHeaderDict:
    """As with kubectl, each flag replaces its own field of the kubeconfig, and no other."""
    as_user = as_user or user.get("as")
    wanted = [
        ("as", "User", [as_user] if as_user else []),
        ("as-groups", "Group", list(as_groups) or user.get("as-groups", [])),
        ("as-uid", "Uid", [user.get("as-uid")] if user.get("as-uid") else []),
    ]
    for key, values in user.get("as-user-extra", {}).items():
        wanted.append(("as-user-extra", f"Extra-{quote(key, safe='')}", values))
    headers = HTTPHeaderDict()
    for field, header, values in wanted:
        if values and not as_user:
            raise SettingsError(f"{field} needs a user to act as: set as, or give --as")
        if not isinstance(values, list):
            raise SettingsError(f"each value of {field} must be a list")
        for value in values:
            # The server trims a header, and takes a blank user to mean no impersonation.
            if not (
                isinstance(value, str) and value.isprintable() and value == value.strip() != ""
            ):
                raise SettingsError(f"{field} must be printable text, with no space around it")
            headers.add(f"Impersonate-{header}", value.encode().decode("latin-1"))  # sent as UTF-8
    return headers


def _bearer(token: str, source: str) -> str:
    # Checked here, because http.client's own complaint would quote the token.
    if not re.fullmatch(r"[ -~]+", token.strip()):
        raise SettingsError(f"{source} must hold a token, as one line of ASCII")
    return f"Bearer {token.strip()}"


def _key_pair(certificate: bytes, key: bytes) -> bytes:
    return certificate and certificate + b"\n" + key
