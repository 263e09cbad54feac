"""The way to a cluster: its address, its TLS and its proxy, with kubectl's rules."""

import contextlib
import ipaddress
import os
import ssl
import tempfile
from typing import Any
from urllib.parse import SplitResult, unquote, urljoin, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import urllib3

from functions.core.kube.kubeconfig import Entry
from functions.core.model.errors import SettingsError, Unavailable

_POOL_SIZE = 112  # one for each thread of a diagnosis; they are opened only when needed


def server_url(cluster: Entry) -> SplitResult:
    server = _url(cluster.get("server").rstrip("/"), "server", ("https", "http"))
    if "@" in server.netloc:
        raise SettingsError("server must hold no user name or password")
    return server


def open_pool(cluster: Entry, key_pair: bytes) -> tuple[urllib3.HTTPConnectionPool, str]:
    """The pool, and what goes before the path of each request."""
    server, proxy = server_url(cluster), find_proxy(cluster)
    options: dict[str, Any] = {"maxsize": _POOL_SIZE}
    if server.scheme == "https":
        tls = _tls(cluster, key_pair)
        name = cluster.get("tls-server-name", None)
        options |= {"ssl_context": tls, "cert_reqs": tls.verify_mode, "server_hostname": name}
    manager = _through(proxy, cluster, options) if proxy else urllib3.PoolManager(**options)
    is_forwarded = manager.proxy and server.scheme == "http"
    prefix = server.geturl() if is_forwarded else server.path
    return manager.connection_from_url(server.geturl()), prefix


def redirected(cluster: Entry, target: str, location: str) -> str:
    """The next request's target. Another host gets no credential, and its answer proves nothing."""
    server = server_url(cluster)
    with contextlib.suppress(ValueError):
        url = urlsplit(urljoin(urljoin(server.geturl(), target), location))
        if _origin(url) == _origin(server):
            origin = "" if target.startswith("/") else f"{server.scheme}://{server.netloc}"
            return origin + url._replace(scheme="", netloc="", fragment="").geturl()
    raise Unavailable(
        f"the API server at {server.geturl()} redirects to another address, where opmedic will not"
        " send your credentials; if you trust it, put it in the kubeconfig as the server"
    )


def _origin(url: SplitResult) -> tuple[str, str | None, int]:
    return url.scheme, url.hostname, url.port or (443 if url.scheme == "https" else 80)


def find_proxy(cluster: Entry) -> SplitResult | None:
    server, source, url = server_url(cluster), "proxy-url", cluster.get("proxy-url")
    if not url:
        source = f"{server.scheme.upper()}_PROXY"
        url = _variable(source)
        if not url or _is_exempt(server):
            return None
        url = url if "://" in url else f"http://{url}"
    return _url(url, source, ("http", "https", "socks5", "socks5h"))


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _is_exempt(server: SplitResult) -> bool:
    exempt = ["localhost", "127.0.0.0/8", "::1", *_variable("NO_PROXY").replace(" ", "").split(",")]
    # In a pod, a proxy is there for the messages. It cannot reach the API server's cluster IP.
    own_cluster = os.environ.get("KUBERNETES_SERVICE_HOST", "")
    for each in [*exempt, own_cluster]:
        with contextlib.suppress(ValueError):
            if ipaddress.ip_address(server.hostname or "") in ipaddress.ip_network(each, False):
                return True
    address = f"{server.hostname}:{_origin(server)[2]}"
    names = ",".join(each.removeprefix("*.") for each in exempt)
    return "*" in exempt or bool(proxy_bypass_environment(address, {"no": names}))


def _url(text: str, field: str, schemes: tuple[str, ...]) -> SplitResult:
    """The error does not show the URL, which may hold a password."""
    with contextlib.suppress(ValueError):
        url = urlsplit(text.strip())
        password_is_cut = "@" in url.path + url.query + url.fragment
        if url.scheme in schemes and url.hostname and url.port != 0 and not password_is_cut:
            return url
    raise SettingsError(f"{field} must be a valid {' or '.join(schemes)} URL")


def _through(proxy: SplitResult, cluster: Entry, options: dict[str, Any]) -> urllib3.PoolManager:
    address = proxy.netloc.rpartition("@")[2]
    user, password = unquote(proxy.username or ""), unquote(proxy.password or "")
    if proxy.scheme.startswith("socks"):
        from urllib3.contrib.socks import SOCKSProxyManager

        # The h makes the proxy resolve names.
        return SOCKSProxyManager(f"socks5h://{address}", user or None, password or None, **options)
    if user:
        login = f"{user}:{password}".encode().decode("latin-1")  # sent as UTF-8
        options["proxy_headers"] = urllib3.make_headers(proxy_basic_auth=login)
    if proxy.scheme == "https":
        options["proxy_ssl_context"] = _tls(cluster)
        options["proxy_ssl_context"].load_default_certs()
    return urllib3.ProxyManager(f"{proxy.scheme}://{address}", **options)


def _tls(cluster: Entry, key_pair: bytes = b"") -> ssl.SSLContext:
    # Not create_default_context: from Python 3.13 that refuses old CAs which kubectl accepts.
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # an intermediate CA may be the only root
    if cluster.get("insecure-skip-tls-verify"):
        if cluster.has("certificate-authority"):
            raise SettingsError("set certificate-authority or insecure-skip-tls-verify, not both")
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    elif cluster.has("certificate-authority"):
        authority = cluster.content("certificate-authority").decode("ascii", "ignore")
        try:
            tls.load_verify_locations(cadata=authority)
        except (ssl.SSLError, ValueError):
            raise SettingsError("certificate-authority holds no PEM certificate") from None
    else:
        tls.load_default_certs()
    if key_pair:
        with tempfile.NamedTemporaryFile(buffering=0) as file:  # ssl reads keys only from files
            file.write(key_pair)
            try:
                tls.load_cert_chain(file.name, password="")
            except ssl.SSLError:
                raise SettingsError(
                    "client-certificate and client-key are not a PEM pair"
                ) from None
    return tls
