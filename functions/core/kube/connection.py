"""The HTTP connection to the API server, with credentials that are kept fresh."""

import contextlib
import math
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import urllib3

from functions.core.kube import identity, transport
from functions.core.kube.kubeconfig import KubeContext, documents, find_context, named, search_path
from functions.core.kube.list_reader import whole
from functions.core.model.errors import SettingsError, TooSlow, Unavailable

_MAX_REDIRECTS = 10
_LOGIN_PAUSE_SECONDS = 5
_NO_RETRIES = urllib3.Retry(False, redirect=False)
_MAX_ANSWER_BYTES = 2**30  # once inflated; a page of the largest objects that etcd stores is less


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    data: Any  # bytes, or what `read` has made of a 200


@dataclass(frozen=True, repr=False)
class _Session:
    """Replaced as a whole, so that no thread sends one server's credential to another."""

    context: KubeContext
    credential: identity.Credential
    headers: urllib3.HTTPHeaderDict
    pool: urllib3.HTTPConnectionPool
    prefix: str
    authority: bytes  # what the pool trusts


def context_names(kubeconfig: str = "") -> list[str]:
    with _explained(kubeconfig):
        return list(named(documents(kubeconfig), "context"))


def uses_a_kubeconfig(kubeconfig: str = "") -> bool:
    """False where a connection would use the pod's service account."""
    with _explained(kubeconfig):
        return bool(documents(kubeconfig))


class Connection:
    """Finds the cluster as kubectl does, and sends it nothing before the first request.

    A credential plugin runs inside `lend_terminal()`, since it may ask the user something.
    """

    def __init__(
        self,
        kubeconfig: str = "",
        context: str = "",
        as_user: str = "",
        as_groups: Sequence[str] = (),
        lend_terminal: identity.LendTerminal = contextlib.nullcontext,
    ) -> None:
        self._kubeconfig = kubeconfig
        self._acting_as = as_user, as_groups
        self._lend_terminal = lend_terminal
        self._renewing = threading.Lock()
        self._reloaded = -math.inf
        self._failed_login: tuple[float, SettingsError] | None = None
        with _explained(kubeconfig):
            found = find_context(kubeconfig, context)
        self.context_name = found.name  # empty in a cluster
        self.context_namespace = found.namespace
        self.account_namespace = found.account_namespace  # in a cluster, the service account's
        self._session = self._log_in(found)

    @property
    def user_name(self) -> str:
        """As the kubeconfig or --as has it. The server may know the user by another name."""
        if self.account_namespace:
            return self._acting_as[0] or f"a service account of {self.account_namespace}"
        return self._acting_as[0] or self._session.context.user_name or "an unnamed user"

    @property
    def server(self) -> str:
        return transport.server_url(self._session.context.cluster).geturl()

    def send(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str],
        body: bytes | None,
        seconds: float,
        read: Callable[[Iterator[bytes]], Any] = whole,
    ) -> Response:
        """One attempt: a request that is silently sent again could act on a stale decision."""
        deadline = time.monotonic() + seconds
        if not self._session.context.cluster.get("disable-compression"):
            headers = {**headers, "Accept-Encoding": "gzip"}
        with self._opened(method, path, headers, body, seconds) as response:
            data = (read if response.status == 200 else whole)(_chunks(response, deadline))
            return Response(response.status, response.headers, data)

    def stream(
        self, path: str, headers: Mapping[str, str], quiet_seconds: float
    ) -> contextlib.AbstractContextManager[urllib3.BaseHTTPResponse]:
        """An answer to read for as long as it is never quiet for that time."""
        return self._opened("GET", path, headers, None, quiet_seconds)

    @contextlib.contextmanager
    def _opened(
        self, method: str, path: str, headers: Mapping[str, str], body: bytes | None, seconds: float
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        deadline = time.monotonic() + seconds
        session = self._fresh_session()
        if time.monotonic() >= deadline:
            raise Unavailable(f"renewing the credential took more than {seconds:.1f} s")

        def request(session: _Session) -> urllib3.BaseHTTPResponse:
            return _request(session, method, path, headers, body, deadline)

        try:
            try:
                response = request(session)
            except urllib3.exceptions.SSLError as error:
                # With the server's certificate refused, nothing has been sent.
                is_refused = isinstance(error.args[0], ssl.SSLCertVerificationError)
                if not (is_refused and self._trust_anew(session)):
                    raise
                response = request(self._session)
            try:
                yield response
            finally:
                _close(response)
        except (urllib3.exceptions.ReadTimeoutError, TimeoutError) as error:
            raise TooSlow(f"the API server did not answer in {seconds:.1f} s") from error
        except (urllib3.exceptions.HTTPError, OSError) as error:
            why = error.__cause__ or error
            raise Unavailable(f"cannot reach the API server at {self.server}: {why}") from error

    def reload(self, unless_since: float = math.inf) -> bool:
        """Log in again, as credentials may have been rotated. False if the kubeconfig is broken."""
        with self._renewing:
            if self._reloaded > unless_since:  # one login serves all the requests that it overtook
                return True
            try:
                with _explained(self._kubeconfig):
                    found = find_context(self._kubeconfig, self.context_name)
            except SettingsError:
                return False
            self._renew(found)
            self._reloaded = time.monotonic()
            return True

    def _trust_anew(self, failed: _Session) -> bool:
        """False unless the CA file has been rotated since that session read it."""
        with self._renewing, contextlib.suppress(SettingsError):
            if _authority(self._session.context) != self._session.authority:
                self._session = self._log_in(self._session.context)
        return self._session.authority != failed.authority

    def _fresh_session(self) -> _Session:
        if self._session.credential.expires <= time.time():
            with self._renewing:
                if self._session.credential.expires <= time.time():
                    self._renew(self._session.context, self._session)
        return self._session

    def _renew(self, context: KubeContext, last: _Session | None = None) -> None:
        """A failure holds for a moment, or each request under way would ask the user to log in."""
        if self._failed_login and abs(time.time() - self._failed_login[0]) < _LOGIN_PAUSE_SECONDS:
            raise self._failed_login[1].with_traceback(None)
        try:
            self._session = self._log_in(context, last)
        except SettingsError as error:
            self._failed_login = time.time(), error
            raise

    def _log_in(self, context: KubeContext, last: _Session | None = None) -> _Session:
        with _explained(self._kubeconfig, in_cluster=not context.name):
            headers = identity.impersonation(context.user, *self._acting_as)
            headers["User-Agent"] = "opmedic"
            credential = identity.Credential()  # plain HTTP would show it to the whole network
            if transport.server_url(context.cluster).scheme == "https":
                credential = identity.find_credential(context, self._lend_terminal)
            if credential.authorization:
                headers["Authorization"] = credential.authorization
            authority = _authority(context)
            if last and (last.credential.key_pair, last.authority) == (
                credential.key_pair,
                authority,
            ):
                return _Session(context, credential, headers, last.pool, last.prefix, authority)
            pool, prefix = transport.open_pool(context.cluster, credential.key_pair)
            return _Session(context, credential, headers, pool, prefix, authority)


def _authority(context: KubeContext) -> bytes:
    is_tls = transport.server_url(context.cluster).scheme == "https"
    return context.cluster.content("certificate-authority") if is_tls else b""


def _request(
    session: _Session,
    method: str,
    path: str,
    headers: Mapping[str, str],
    body: bytes | None,
    deadline: float,
) -> urllib3.BaseHTTPResponse:
    """It follows the two redirects that keep a request as it is, on the same server only."""
    target = session.prefix + path
    for _ in range(_MAX_REDIRECTS):
        if (seconds_left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        response = session.pool.urlopen(
            method,
            target,
            body=body,
            headers=session.headers | headers,
            timeout=urllib3.Timeout(total=seconds_left),
            retries=_NO_RETRIES,
            redirect=False,
            assert_same_host=False,
            preload_content=False,
        )
        if response.status not in (307, 308) or "Location" not in response.headers:
            return response
        _close(response)
        target = transport.redirected(session.context.cluster, target, response.headers["Location"])
    raise Unavailable(f"the API server redirected a request {_MAX_REDIRECTS} times")


def _close(response: urllib3.BaseHTTPResponse) -> None:
    if not response.closed:  # with a part unread, the connection is of no more use
        response.close()
        response.release_conn()


@contextlib.contextmanager
def _explained(kubeconfig: str, in_cluster: bool = False) -> Iterator[None]:
    """Lets through only opmedic's own words: those of any other error might quote a credential."""
    source = "the service account" if in_cluster else f"{search_path(kubeconfig)} (KUBECONFIG)"
    lead = f"cannot use {source}"
    try:
        yield
    except SettingsError as error:
        raise error.within(lead) from None
    except OSError as error:
        raise SettingsError(f"{lead}: {error.strerror}") from None
    except Exception as error:
        raise SettingsError(f"{lead}: it is malformed ({type(error).__name__})") from None


def _chunks(response: urllib3.BaseHTTPResponse, deadline: float) -> Iterator[bytes]:
    """A socket's timeout starts again with every byte, so an answer that trickles needs this."""
    size = 0
    while chunk := response.read1(2**18, decode_content=True):
        if (size := size + len(chunk)) > _MAX_ANSWER_BYTES:
            raise Unavailable("the API server sent an answer of over 1 GiB")
        yield chunk
        if time.monotonic() > deadline and not response.closed:
            raise TimeoutError
