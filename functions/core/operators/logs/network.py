"""Calls that fail on the way: to a webhook, from its callers, and to the API server."""

import re
from collections.abc import Iterator

from functions.core.operators.logs.errors import (
    ApiServerUnreachable,
    CertificateRefused,
    ConversionFailed,
    Known,
    WebhookFailed,
    Why,
)

_NAME = r"[a-z0-9][-a-z0-9.]{0,252}"
_LABEL = r"[a-z0-9][-a-z0-9]{0,62}"
_ADDRESS = rf"(?:{_NAME}|\[[0-9a-f:]{{2,45}}\])(?::\d{{1,5}})?"
_WHY = {
    Why.NO_SERVICE: r'service "[-a-z0-9]{1,63}" not found',
    Why.NO_PORT: r"no service port \S{1,20} found",
    Why.NO_ENDPOINTS: "no endpoints available",
    Why.EXPIRED: "certificate has expired",
    Why.WRONG_NAME: "certificate is (?:not )?valid for",
    Why.UNTRUSTED: "signed by unknown authority|PKIX path|CERTIFICATE_VERIFY_FAILED",
    Why.REFUSED: "[cC]onnection refused|Connect call failed",
    Why.NO_ROUTE: "[nN]o route to host|[nN]etwork is unreachable",
    Why.NO_HOST: "no such host|UnknownHostException|Name or service not known|in name resolution",
    Why.TIMEOUT: r"i/o timeout|deadline exceeded|Client\.Timeout|handshake timeout|timed out"
    r"|TimeoutError\(",
    Why.NO_PATH: "could not find the requested resource",
}
_WEBHOOK = re.compile(rf'failed calling (?:admission )?webhook "({_NAME})"')
_CONVERSION = re.compile(rf"conversion webhook for ({_NAME})/\w{{1,63}}, Kind=(\w{{1,63}}) failed")
_SERVICE = re.compile(rf"https://({_LABEL})\.({_LABEL})\.svc\b")
_HANDSHAKE = re.compile(
    r"TLS handshake error from \S{1,60} remote error: tls: "
    r"(?:bad|unknown|expired) certificate"
)
# Other servers have an /api too, so the path must be one of Kubernetes' own.
_API_PATH = (
    r"/(?:(?:api|apis|version|api/v1)/?(?:\?timeout=|(?=[\".]\W))"
    rf"|apis/{_NAME}/v\d|api/v1/(?:namespaces|pods|nodes|secrets|configmaps|services)\b)"
)
_REQUEST = re.compile(
    rf'(?:\b(?:Get|Put|Post|Patch|Delete) "?|Failure executing: \w{{1,7}} at: )'
    rf"https://({_ADDRESS}){_API_PATH}"
)
# Python's and Java's clients name only the host: here the first address of the Service range.
_OWN_CLUSTER = r"\d{1,3}\.\d{1,3}\.\d{1,3}\.1|kubernetes\.default[.a-z]{0,30}"
_HOST = re.compile(
    rf"(?:Cannot connect to host |Failed to connect to /?|HTTPSConnectionPool\(host=')"
    rf"({_OWN_CLUSTER})(?::|', port=)443\b"
)
# kopf calls only its own cluster. An error such as APIServerError is an answer.
_KOPF = re.compile(
    rf"failed; (?:will retry|escalating): [A-Z]{{3,6}} https://({_ADDRESS})/\S{{0,2000}} -> (?!API)"
)
_THROUGH_A_PROXY = re.compile(
    r"proxyconnect|ProxyConnectException|ProxyError|Unable to tunnel through proxy"
    r"|response code for CONNECT"
    # Go reports the proxy's answer to CONNECT by its bare status text.
    r'|": (?:Forbidden|Service Unavailable|Bad Gateway|Gateway Time-?out|Proxy Authentication)'
)
_PROXY = re.compile(
    rf"proxyconnect tcp: dial tcp ({_ADDRESS})"
    rf"|ProxyConnectException: \w{{1,8}}, \w{{1,8}}, ({_NAME})"
)


def failed_calls(text: str) -> Iterator[Known]:
    if found := _CONVERSION.search(text):
        yield ConversionFailed(found[2], found[1], *_call(text[found.end() :]))
    elif found := _WEBHOOK.search(text):
        yield WebhookFailed(found[1], *_call(text[found.end() :]))
    elif _HANDSHAKE.search(text):
        yield CertificateRefused()
    elif found := (
        "https://" in text and (_REQUEST.search(text) or _KOPF.search(text))
    ) or _HOST.search(text):
        rest = text[found.start() :]
        if _THROUGH_A_PROXY.search(rest):
            proxy = _PROXY.search(rest)
            yield ApiServerUnreachable(found[1], Why.PROXY, (proxy[1] or proxy[2]) if proxy else "")
        elif (why := why_in(rest)) not in (Why.UNKNOWN, Why.NO_PATH, Why.NO_SERVICE):
            yield ApiServerUnreachable(found[1], why)


def _call(text: str) -> tuple[Why, str, str]:
    service = _SERVICE.search(text)
    return (why_in(text), service[2], service[1]) if service else (why_in(text), "", "")


def why_in(text: str) -> Why:
    return next((why for why, form in _WHY.items() if re.search(form, text)), Why.UNKNOWN)
