"""Connecting as kubectl does. Plugins, proxies and the issuer are stand-ins on loopback."""

import base64
import contextlib
import datetime
import gzip
import http.server
import json
import os
import select
import socket
import ssl
import sys
import threading
import time
import traceback
from pathlib import Path
from urllib.parse import parse_qs

import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from functions.core.kube import exec_plugin, kubeconfig, list_reader, transport
from functions.core.kube.api import Api
from functions.core.kube.connection import Connection, context_names
from functions.core.model.errors import SettingsError, Unavailable
from functions.core.model.objects import Query
from functions.core.resources.pods import POD
from functions.sandbox.credentials import write_key_pair

SECRET = "s3cret"
VERSION = "client.authentication.k8s.io/v1"


class Handler(http.server.BaseHTTPRequestHandler):
    """An API server, an OIDC issuer and an HTTP proxy in one."""

    def do_GET(self):
        self.server.seen.append(self)
        self.answer(200, {"token_endpoint": f"{self.server.url}/token"})

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.server.logins.append(self.headers["Authorization"] or form["client_id"][0])
        if form["refresh_token"] != [self.server.refresh_token]:
            return self.answer(400, {"error": "invalid_grant", "error_description": str(form)})
        self.server.refresh_token += "+"
        tokens = {"id_token": jwt(60), "refresh_token": self.server.refresh_token}
        return self.answer(200, {"access_token": "a", "token_type": "Bearer", **tokens})

    def do_CONNECT(self):
        self.server.seen.append(self)
        self.send_response(200)
        self.end_headers()
        relay(self.connection, self.server.target)

    def answer(self, code, document):
        self.send_response(code)
        self.send_header("Content-Length", len(json.dumps(document)))
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass


class Socks(Handler):
    def handle(self):
        for reply in (b"\5\2", b"\1\0", b"\5\0\0\1" + bytes(6)):  # greeting, login, connect
            self.server.seen.append(self.connection.recv(512))
            self.connection.sendall(reply)
        relay(self.connection, self.server.target)


def relay(client, address):
    with socket.create_connection(address) as server, contextlib.suppress(OSError):
        while ready := select.select([client, server], [], [], 5)[0]:
            if not (data := ready[0].recv(65536)):
                return
            (server if ready[0] is client else client).sendall(data)


def jwt(seconds):
    claims = json.dumps({"exp": int(time.time()) + seconds}).encode()
    return f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.{SECRET}"


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)


@pytest.fixture
def serve(tmp_path):
    write_key_pair(tmp_path / "ca.crt", tmp_path / "key")

    def start(scheme="https", handler=Handler, target=None):
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        server.url, server.seen = f"{scheme}://127.0.0.1:{server.server_port}", []
        server.logins = []
        server.target, server.refresh_token = target and target.server_address, SECRET
        if scheme == "https":
            server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            server.tls.load_cert_chain(tmp_path / "ca.crt", tmp_path / "key")
            server.socket = server.tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        stack.enter_context(server)
        stack.callback(server.shutdown)
        return server

    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture
def api(serve):
    return serve()


@pytest.fixture
def config(api, tmp_path):
    def write(user=None, cluster=None):
        cluster = {"server": api.url, "certificate-authority": "ca.crt", **(cluster or {})}
        document = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": user or {"token": SECRET}}],
        }
        (tmp_path / "config").write_text(yaml.safe_dump(document))
        return str(tmp_path / "config")

    return write


@pytest.fixture
def later(monkeypatch):
    now = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: now() + seconds)


def sent(connection, server):
    assert connection.send("GET", "/version", {}, None, 10).status == 200
    return server.seen[-1].headers


def refusal(*arguments):
    with pytest.raises(SettingsError) as caught:
        Connection(*arguments)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def plugin(code, **fields):
    arguments = ["-c", f"import json, os, sys\n{code}", SECRET]
    return {"exec": {"apiVersion": VERSION, "command": sys.executable, "args": arguments, **fields}}


def answering(version=VERSION, **status):
    return f"print({json.dumps({'apiVersion': version, 'status': status})!r})"


def oidc(issuer, **settings):
    settings = {"idp-issuer-url": issuer.url, "client-id": "c", "refresh-token": SECRET, **settings}
    return {"auth-provider": {"name": "oidc", "config": {"id-token": jwt(-1), **settings}}}


@pytest.mark.parametrize(
    ("user", "cluster", "cause"),
    [
        ({"token": f"{SECRET}\n{SECRET}"}, {}, "token must"),
        ({"token": [SECRET]}, {}, "token must be text"),
        ({"tokenFile": SECRET}, {}, "tokenFile"),
        ({"tokenFile": "key"}, {}, "tokenFile must"),
        ({"as-groups": ["g"]}, {}, "as-groups needs a user"),
        ({"as-uid": "1"}, {}, "as-uid needs a user"),
        ({"as": " "}, {}, "as must"),
        ({"as": "a\r\nX: y"}, {}, "as must"),
        ({"as": "a", "as-groups": "g"}, {}, "as-groups must be a list"),
        ({"as": "a", "as-user-extra": {"k": "v"}}, {}, "as-user-extra"),
        ({"client-certificate": "ca.crt"}, {}, "client-key"),
        ({"auth-provider": {"name": "azure"}}, {}, "auth-provider"),
        ({"token": SECRET, "exec": SECRET}, {}, "exec must"),
        (plugin("sys.exit(3)"), {}, f"{sys.executable} failed with exit code 3"),
        (plugin("", command="./gone", installHint="Get it."), {}, "gone: No such file"),
        (plugin(f"print('{SECRET}')"), {}, "no ExecCredential"),
        (plugin(answering()), {}, "no ExecCredential"),
        (plugin(answering("v0", token=SECRET)), {}, "no ExecCredential"),
        (plugin(answering(token=f"{SECRET}\nx")), {}, "credential plugin"),
        (plugin("", interactiveMode="Always"), {}, "interactiveMode"),
        (None, {"insecure-skip-tls-verify": True}, "not both"),
        (None, {"insecure-skip-tls-verify": "false"}, "true or false"),
        (None, {"certificate-authority": "key"}, "certificate-authority"),
        (None, {"server": f"https://me:{SECRET}@127.0.0.1"}, "server"),
        (None, {"proxy-url": f"ftp://me:{SECRET}@127.0.0.1"}, "proxy-url"),
        (None, {"proxy-url": f"http://me:{SECRET}/x@127.0.0.1"}, "proxy-url"),
    ],
)
def test_a_refusal_names_its_cause_and_no_credential(config, api, user, cluster, cause):
    assert cause in refusal(config(user, cluster))
    assert api.seen == []


@pytest.mark.parametrize(
    "damage",
    [("  user:\n", "  usr: [\n"), ("name: u", "name: other"), ("users:", f"users:\n- {SECRET}")],
)
def test_a_damaged_file_is_not_quoted(config, tmp_path, damage):
    path = config()
    (tmp_path / "config").write_text((tmp_path / "config").read_text().replace(*damage))
    assert path in refusal(path)


@pytest.mark.parametrize("form", ["{0}---", "---\n{0}---\n# the end\n", "{0}...\n"])
def test_document_marks_change_nothing(config, tmp_path, form):
    path, file = config(), tmp_path / "config"
    file.write_text(form.format(file.read_text()))
    assert Connection(path).context_name == "c"


def test_two_kubeconfigs_in_one_file_are_refused(config, tmp_path):
    path, file = config(), tmp_path / "config"
    file.write_text("---\n".join([file.read_text()] * 2))
    assert "several YAML documents" in refusal(path)


@pytest.mark.parametrize("text", ["", "\n", "# nothing yet\n"])
def test_an_empty_file_adds_nothing(config, tmp_path, text):
    (tmp_path / "empty").write_text(text)
    (tmp_path / "last").write_text("current-context: d\ncontexts: [{name: c}, {name: d}]")
    paths = f"{tmp_path}/empty:{config()}:{tmp_path}/last"
    assert Connection(paths).context_name == "c"
    assert context_names(paths) == ["c", "d"]


def test_a_token_file_is_trimmed_preferred_and_read_again(config, api, tmp_path, later):
    (tmp_path / "token").write_text("\ufeffold\r\n")
    connection = Connection(config({"tokenFile": "token", "token": "inline"}))
    assert sent(connection, api)["Authorization"] == "Bearer old"
    (tmp_path / "token").write_text("new\n")
    later(61)
    assert sent(connection, api)["Authorization"] == "Bearer new"


def test_a_pod_uses_its_service_account(api, tmp_path, monkeypatch):
    (tmp_path / "token").write_text("pod")
    (tmp_path / "namespace").write_text("opmedic")
    monkeypatch.setattr(kubeconfig, "_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBECONFIG", "")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(api.server_port))
    connection = Connection()
    assert (connection.context_name, connection.account_namespace) == ("", "opmedic")
    assert sent(connection, api)["Authorization"] == "Bearer pod"


def test_a_plugins_token_is_kept_until_it_expires(config, api, tmp_path, later, monkeypatch):
    monkeypatch.chdir(tmp_path.parent)
    once = tmp_path / "once"
    expiry = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=120)
    code = f"open({str(once)!r}, 'x').write(os.getcwd() + ' ' + os.environ['KUBERNETES_EXEC_INFO'])"
    code += "\n" + answering(token="short", expirationTimestamp=expiry.isoformat())
    connection = Connection(config(plugin(code, provideClusterInfo=True)))
    folder, request = once.read_text().split(" ", 1)
    assert folder == str(tmp_path.parent)
    assert json.loads(request)["spec"]["cluster"]["server"] == api.url
    later(90)
    assert sent(connection, api)["Authorization"] == "Bearer short"
    later(121)
    for renew in (lambda: sent(connection, api), connection.reload):
        with pytest.raises(SettingsError, match=r"credential plugin .* failed"):
            renew()
    assert len(api.seen) == 1


def test_a_login_that_fails_is_not_tried_again_by_each_request(config, api, tmp_path, later):
    runs = tmp_path / "runs"
    expiry = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=120)
    code = f"runs = open({str(runs)!r}, 'a')\nis_first = not runs.tell()\nruns.write('x')\n"
    code += f"assert is_first\n{answering(token='short', expirationTimestamp=expiry.isoformat())}"
    connection = Connection(config(plugin(code)))

    def runs_after_requests():
        for renew in (lambda: sent(connection, api), connection.reload) * 2:
            with pytest.raises(SettingsError, match=r"credential plugin .* failed"):
                renew()
        return len(runs.read_text())

    later(121)
    assert runs_after_requests() == 2
    later(200)
    assert runs_after_requests() == 3


def test_a_plugin_that_hangs_is_ended(config, monkeypatch):
    monkeypatch.setattr(exec_plugin, "_UNATTENDED_SECONDS", 0.1)
    assert "did not finish" in refusal(config(plugin("import time; time.sleep(30)")))


def test_a_client_certificate_comes_from_files_or_a_plugin(config, api, tmp_path):
    api.tls.verify_mode = ssl.CERT_REQUIRED
    api.tls.load_verify_locations(tmp_path / "ca.crt")
    certificate, key = ((tmp_path / name).read_text() for name in ("ca.crt", "key"))
    for user in (
        {"client-certificate": "ca.crt", "client-key": "key", **plugin("sys.exit(1)")},
        plugin(answering(clientCertificateData=certificate, clientKeyData=key)),
    ):
        assert "Authorization" not in sent(Connection(config(user)), api)


def test_refreshed_oidc_tokens_are_saved(config, api, serve, tmp_path, later):
    issuer = serve()
    path = config(oidc(issuer, **{"idp-certificate-authority": "ca.crt"}))
    first, second = Connection(path), Connection(path)
    assert issuer.refresh_token == f"{SECRET}+"
    later(55)
    headers = [sent(each, api)["Authorization"] for each in (first, second)]
    (user,) = yaml.safe_load((tmp_path / "config").read_text())["users"]
    saved = user["user"]["auth-provider"]["config"]
    assert saved["refresh-token"] == issuer.refresh_token == f"{SECRET}++"
    assert headers == [f"Bearer {saved['id-token']}"] * 2
    assert saved["idp-certificate-authority"] == "ca.crt"


@pytest.mark.parametrize(("secret", "login"), [("", "Basic Yzo="), ("ab", "Basic YzphYg==")])
def test_the_issuer_learns_which_client_asks(config, serve, secret, login):
    issuer = serve()
    settings = {"idp-certificate-authority": "ca.crt", "client-secret": secret}
    Connection(config(oidc(issuer, **settings)))
    assert issuer.logins == [login]


def test_an_issuer_that_never_answers_is_not_waited_for(config, serve, monkeypatch):
    class Silent(Handler):
        def do_POST(self):
            self.rfile.read()  # until the client hangs up

    monkeypatch.setattr("functions.core.kube.oidc._TIMEOUT_SECONDS", 0.3)
    user = oidc(serve(handler=Silent), **{"idp-certificate-authority": "ca.crt"})
    assert "Timeout" in refusal(config(user))


def test_no_refresh_token_is_spent_if_the_next_cannot_be_saved(config, serve, monkeypatch):
    issuer = serve()
    path = config(oidc(issuer, **{"idp-certificate-authority": "ca.crt"}))
    monkeypatch.setattr("os.access", lambda *_: False)  # no file mode stops root
    assert "cannot be saved" in refusal(path)
    assert issuer.refresh_token == SECRET


def test_no_refresh_token_is_sent_over_plain_http(config, serve):
    issuer = serve("http")
    assert "https" in refusal(config(oidc(issuer)))
    assert issuer.seen == []


def test_an_issuer_that_is_untrusted_or_refuses_stops_the_run(config, serve):
    issuer = serve()
    assert "SSLError" in refusal(config(oidc(issuer)))
    assert issuer.seen == []
    issuer.refresh_token = "another"
    assert "log in again" in refusal(
        config(oidc(issuer, **{"idp-certificate-authority": "ca.crt"}))
    )


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_gets_its_password_despite_no_proxy(config, api, serve, monkeypatch, scheme):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    proxy = serve(scheme, target=api)
    url = proxy.url.replace("//", "//me:p%40ss@")
    assert "Proxy-Authorization" not in sent(Connection(config(None, {"proxy-url": url})), api)
    assert proxy.seen[0].headers["Proxy-Authorization"] == "Basic bWU6cEBzcw=="  # me:p@ss


def test_a_socks_proxy_resolves_the_name(config, api, serve):
    proxy = serve("socks5", Socks, api)
    url = proxy.url.replace("//", "//me:p%40ss@")
    server = api.url.replace("127.0.0.1", "localhost")
    sent(Connection(config(None, {"proxy-url": url, "server": server})), api)
    assert b"p@ss" in proxy.seen[1]
    assert b"localhost" in proxy.seen[2]


@pytest.mark.parametrize(
    ("host", "no_proxy", "is_proxied"),
    [
        ("api.example", "", True),
        ("api.example", "other.example,pi.example,api.example:1,10.0.0.0/8", True),
        ("api.example", "a, .example", False),
        ("api.example", "*.example", False),
        ("api.example", "api.example:443", False),
        ("api.example", "*", False),
        ("192.0.2.1", "192.0.2.0/24", False),
        ("127.0.0.1", "", False),
        ("[::1]", "", False),
        ("localhost", "", False),
    ],
)
def test_which_servers_the_environments_proxy_is_for(
    monkeypatch, tmp_path, host, no_proxy, is_proxied
):
    cluster = kubeconfig.Entry({"server": f"https://{host}"}, tmp_path)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    monkeypatch.setenv("ALL_PROXY", "127.0.0.1:1")
    assert transport.find_proxy(cluster) is None
    monkeypatch.setenv("HTTPS_PROXY", "me:pass@127.0.0.1:1")
    proxy = transport.find_proxy(cluster)
    assert (proxy and proxy.password) == ("pass" if is_proxied else None)


@pytest.mark.parametrize("is_proxied", [False, True])
def test_plain_http_gets_impersonation_but_no_credential(config, serve, is_proxied):
    plain = serve("http")
    user = {"token": SECRET, "as": "jane", "as-groups": ["a", "b"]}
    cluster = {"server": f"{plain.url}/k8s/", "proxy-url": plain.url if is_proxied else ""}
    headers = sent(Connection(config(user, cluster)), plain)
    assert "Authorization" not in headers
    assert headers.get_all("Impersonate-Group") == ["a", "b"]
    assert plain.seen[0].path == f"{plain.url if is_proxied else ''}/k8s/version"


def test_an_intermediate_ca_without_extensions_is_a_root(config, api, serve, tmp_path):
    key, pem = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)

    def certificate(subject, issuer, extension):
        names = [x509.Name.from_rfc4514_string(f"CN={name}") for name in (issuer, subject)]
        builder = x509.CertificateBuilder(*names, key.public_key(), 1, now - day, now + day)
        return builder.add_extension(extension, False).sign(key, hashes.SHA256()).public_bytes(pem)

    (tmp_path / "middle").write_bytes(certificate("mid", "root", x509.BasicConstraints(True, None)))
    leaf = certificate("api", "mid", x509.SubjectAlternativeName([x509.DNSName("api.example")]))
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "leaf").write_bytes(leaf + private)
    api.tls.load_cert_chain(tmp_path / "leaf")
    cluster = {"certificate-authority": "middle", "tls-server-name": "api.example"}
    assert sent(Connection(config(None, cluster)), api)["Authorization"] == f"Bearer {SECRET}"
    for wrong in ({"tls-server-name": ""}, {"certificate-authority": "ca.crt"}):
        with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
            sent(Connection(config(None, cluster | wrong)), api)


def replying(reply):
    """`reply` gives the status, the headers and the body for a request."""

    class Replying(Handler):
        def do_GET(self):
            self.server.seen.append(self)
            self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            code, headers, body = reply(self)
            self.send_response(code)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def do_DELETE(self):
            self.do_GET()

    return Replying


def zipping(body, code=200):
    return replying(lambda _: (code, {"Content-Encoding": "gzip"}, gzip.compress(body)))


@pytest.mark.parametrize(("is_disabled", "asked"), [(False, "gzip"), (True, "identity")])
def test_a_list_is_asked_for_as_gzip(serve, config, is_disabled, asked):
    pods = [{"metadata": {"name": f"p{n}"}} for n in range(20_000)]
    server = serve(handler=zipping(json.dumps({"items": pods}).encode()))
    file = config(cluster={"server": server.url, "disable-compression": is_disabled})
    assert len(Api(Connection(file)).page(Query(POD)).objects) == len(pods)
    assert server.seen[0].headers["Accept-Encoding"] == asked


@pytest.mark.parametrize(
    ("code", "start"),
    [(200, b'{"items": [{"a": "'), (200, b'{"items": []'), (200, b""), (500, b"")],
)
def test_an_answer_is_not_inflated_without_end(serve, config, monkeypatch, code, start):
    monkeypatch.setattr(list_reader, "_MAX_HELD", 2**20)
    server = serve(handler=zipping(start + b" " * 2**23, code))
    api = Api(Connection(config(cluster={"server": server.url})))
    for read in (lambda: api.page(Query(POD)), lambda: api.get(POD.ref("a", "b"))):
        with pytest.raises(Unavailable, match="over 1 MiB"):
            read()


@pytest.mark.parametrize("location", ["/moved?a=b", "{url}/moved?a=b", "../moved?a=b"])
def test_a_307_is_followed_with_the_whole_request(serve, config, location):
    def reply(request):
        moved = {"Location": location.format(url=request.server.url)}
        return (200, {}, b"{}") if "moved" in request.path else (307, moved, b"gone")

    server = serve(handler=replying(reply))
    connection = Connection(config(cluster={"server": server.url}))
    assert connection.send("DELETE", "/old/x", {}, b"options", 10).status == 200
    last = server.seen[-1]
    assert (last.command, last.path, last.body) == ("DELETE", "/moved?a=b", b"options")
    assert last.headers["Authorization"] == f"Bearer {SECRET}"


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("{other}/", "another address"),
        ("http://127.0.0.1:{port}/", "another address"),
        ("https://127.0.0.1:x/", "another address"),
        ("/again", "10 times"),
    ],
)
def test_a_307_leads_neither_elsewhere_nor_in_circles(serve, config, api, location, cause):
    def reply(request):
        port = request.server.server_port
        return 307, {"Location": location.format(other=api.url, port=port)}, b""

    server = serve(handler=replying(reply))
    with pytest.raises(Unavailable, match=cause):
        sent(Connection(config(cluster={"server": server.url})), server)
    assert not api.seen


def test_a_rotated_ca_file_is_read_again(api, config, tmp_path):
    connection = Connection(config())
    sent(connection, api)
    write_key_pair(tmp_path / "new.crt", tmp_path / "new.key")
    api.tls.load_cert_chain(tmp_path / "new.crt", tmp_path / "new.key")
    with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
        sent(connection, api)
    (tmp_path / "new.crt").replace(tmp_path / "ca.crt")
    assert sent(connection, api)


def test_a_kubeconfig_may_be_a_pipe(api, config, tmp_path):
    text = Path(config(cluster={"certificate-authority": str(tmp_path / "ca.crt")})).read_text()
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[text], daemon=True).start()
    assert context_names(str(pipe)) == ["c"]
    connection = Connection(str(pipe))
    assert connection.reload()
    assert sent(connection, api)


@pytest.mark.parametrize(("host", "is_direct"), [("10.96.0.1", True), ("10.96.0.2", False)])
def test_a_pod_reaches_its_own_api_server_without_the_proxy(monkeypatch, host, is_direct):
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.example:3128")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "10.96.0.1")
    cluster = kubeconfig.Entry({"server": f"https://{host}"}, Path())
    assert (transport.find_proxy(cluster) is None) == is_direct
