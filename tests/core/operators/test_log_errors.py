"""What is recognised in one entry, in each format. The lines follow upstream's sources."""

import json
from datetime import UTC, datetime

import pytest

from functions.core.model.evidence import Tail
from functions.core.operators.logs import errors as e
from functions.core.operators.logs.entries import NamedResource, entries
from functions.core.operators.logs.errors import Why
from functions.core.operators.logs.judging import logged_in
from tests.support.logs import stamped

NOW = datetime(2025, 1, 1, tzinfo=UTC)
USER = "system:serviceaccount:ops:manager"
CANNOT = f'is forbidden: User "{USER}" cannot'
SECRETS = f'secrets {CANNOT} list resource "secrets" in API group "" at the cluster scope'
LEASE = (
    f'leases.coordination.k8s.io "lock" {CANNOT} get resource "leases" '
    'in API group "coordination.k8s.io" in the namespace "ops"'
)
NO_LEASE = e.Denied(USER, "get", "leases", "", "coordination.k8s.io", "ops")
HOOK = (
    'Internal error occurred: failed calling webhook "v.example.com": failed to call webhook: '
    'Post "https://hook.ops.svc:443/validate?timeout=10s": '
)
API = 'failed to get server groups: Get "https://10.96.0.1:443/api?timeout=32s": '
FABRIC8 = "io.fabric8.kubernetes.client.KubernetesClientException: Failure executing: GET at: "
NOT_FOUND = "the server could not find the requested resource"
KOPF = "Request attempt #1/9 failed; will retry: GET https://kubernetes.default.svc"
KLOG = "E1231 23:59:00.000467       1 reflector.go:147] "


def quoted(text):
    return json.dumps(text)


FORMATS = {
    "klog to 0.30": lambda t: f"{KLOG}Failed to watch *v1.T: {t}",
    "klog 0.31": lambda t: f'{KLOG}"Unhandled Error" err={quoted(t)} logger="UnhandledError"',
    "klog 0.33": lambda t: f'{KLOG}"Failed to watch" err={quoted(t)} type="*v1.T"',
    "zap JSON": lambda t: json.dumps({"level": "error", "ts": 1735689540.1, "error": t}),
    "zap console": lambda t: f'2024-12-31T23:59:00Z\tERROR\tfailed\t{{"error": {quoted(t)}}}',
    "pasted from a web page": lambda t: f"{KLOG}{t}\r".replace(" ", "\xa0"),
    "in colour": lambda t: f"2024-12-31T23:59:00Z\t\x1b[31mERROR\x1b[0m\t{t}",
    "logrus": lambda t: f'time="2024-12-31T23:59:00Z" level=error msg={quoted(t)}',
    "klog in JSON": lambda t: json.dumps({"time": "2024-12-31T23:59:00Z", "msg": f"e={quoted(t)}"}),
    "Java": lambda t: (
        f"2024-12-31 23:59:00 ERROR Op:9 - failed\n\tat a.B.c(B.java:1)\nCaused by: {t}"
    ),
    "kopf": lambda t: (
        "[2024-12-31 23:59:00,500] kopf.objects         [ERROR   ] [a/b] Handler 'h' failed\n"
        f'Traceback (most recent call last):\n  File "/a.py", line 1\nAPIError: ({t!r}, {{}})'
    ),
}


def read(text, has_failed=False):
    return logged_in(Tail.of(text.encode()), NOW, has_failed)


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
def test_each_format_gives_the_same_error_and_time(write):
    (found,) = read(write(f"failed to list *v1.Secret: {SECRETS}"))
    assert found.error == e.Denied(USER, "list", "secrets")
    assert found.error.account == ("ops", "manager")
    assert f"{found.last:%F %T}" == "2024-12-31 23:59:00"
    assert "cannot list resource" in found.quote


ERRORS = {
    f'widgets.example.com "w" {CANNOT} update resource "widgets/status" in API group "example.com" '
    'in the namespace "shop": RBAC: clusterrole.rbac.authorization.k8s.io "mgr" not found': [
        e.Denied(
            USER,
            "update",
            "widgets",
            "status",
            "example.com",
            "shop",
            missing_roles=(("ClusterRole", "mgr"),),
        )
    ],
    f"{SECRETS}: GKE Warden authz [denied by managed-namespaces-limitation]": [
        e.Denied(USER, "list", "secrets", denied_by="GKE Autopilot")
    ],
    f'roles.rbac.authorization.k8s.io "r" is forbidden: user "{USER}" '
    f'(groups=["a" "b"]) is attempting '
    'to grant RBAC permissions not currently held:\n{APIGroups:[""], '
    'Resources:["pods/log"], Verbs:["get" "list"]}': [
        e.Escalation(USER, (e.AskedRule(("",), ("pods/log",), ("get", "list")),), "roles")
    ],
    'deployments.apps "d" is forbidden: cannot set blockOwnerDeletion if an '
    "ownerReference refers": [e.OwnerDenied("deployments")],
    "failed to list *v1.Pod: Unauthorized": [e.Unauthorized()],
    'no matches for kind "PodSecurityPolicy" in version "policy/v1beta1"': [
        e.MissingApi("PodSecurityPolicy", "policy", "v1beta1")
    ],
    f"failed to list *v1beta1.CronJob: {NOT_FOUND}": [e.MissingApi("CronJob", version="v1beta1")],
    f"failed to list *v1.Route: {NOT_FOUND} (get routes.route.openshift.io)": [
        e.MissingApi("Route", "route.openshift.io", "v1", "routes")
    ],
    f"unable to retrieve the complete list of server APIs: a.io/v1: {NOT_FOUND}": [
        e.MissingApi(group="a.io", version="v1")
    ],
    "unable to retrieve the complete list of server APIs: "
    "metrics.k8s.io/v1beta1: stale GroupVersion discovery": [
        e.BrokenDiscovery("metrics.k8s.io", "v1beta1")
    ],
    f"{FABRIC8}https://10.96.0.1/apis/a.io/v1/namespaces/ops/realms?resourceVersion=0. "
    "Message: Not Found.": [e.MissingApi("", "a.io", "v1", "realms")],
    "operator meshoperator not found. Please install it": [e.MissingOperator("meshoperator")],
    "failed to wait for w caches to sync: timed out waiting for cache to be "
    "synced for Kind *v1.W": [e.CacheNotSynced()],
    "failed to list *v1.Shard: json: cannot unmarshal number into Go struct "
    "field Cpu.items.spec.cpu of type string": [
        e.Undecodable("Shard", "spec.cpu", "number", "string")
    ],
    "failed to list *v1.Shard: quantities must match the regular expression": [
        e.Undecodable("Shard")
    ],
    "Cannot deserialize value (through reference chain: "
    'a.List["items"]->a.Realm["spec"]->a.Spec["size"])': [e.Undecodable("Realm", "spec.size")],
    f"error retrieving resource lock ops/lock: {LEASE}": [NO_LEASE, e.LeaseFailed()],
    "Error initially creating lease lock": [e.LeaseFailed()],
    "problem running manager: leader election lost": [e.LeadershipLost()],
    "Stopped leading for identity: a. Exiting.": [e.LeadershipLost()],
    f'{HOOK}no endpoints available for service "hook"': [
        e.WebhookFailed("v.example.com", Why.NO_ENDPOINTS, "ops", "hook")
    ],
    f"{HOOK}tls: failed to verify certificate: x509: certificate has expired or is not yet valid": [
        e.WebhookFailed("v.example.com", Why.EXPIRED, "ops", "hook")
    ],
    f"{HOOK}{NOT_FOUND}": [e.WebhookFailed("v.example.com", Why.NO_PATH, "ops", "hook")],
    "conversion webhook for a.io/v1, Kind=W failed: Post "
    '"https://c.ops.svc:443/convert": service "c" not found': [
        e.ConversionFailed("W", "a.io", Why.NO_SERVICE, "ops", "c")
    ],
    "http: TLS handshake error from 10.0.0.2:4000: remote error: tls: bad certificate": [
        e.CertificateRefused()
    ],
    f"{API}dial tcp 10.96.0.1:443: i/o timeout": [
        e.ApiServerUnreachable("10.96.0.1:443", Why.TIMEOUT)
    ],
    f"{API}Forbidden": [e.ApiServerUnreachable("10.96.0.1:443", Why.PROXY)],
    f"{API}proxyconnect tcp: dial tcp 10.1.1.1:3128: connection refused": [
        e.ApiServerUnreachable("10.96.0.1:443", Why.PROXY, "10.1.1.1:3128")
    ],
    "Cannot connect to host 10.96.0.1:443 ssl:default [Connect call failed ('10.96.0.1', 443)]": [
        e.ApiServerUnreachable("10.96.0.1", Why.REFUSED)
    ],
    **{
        f"{KOPF}/api -> {words}": [e.ApiServerUnreachable("kubernetes.default.svc", why)]
        for why, words in {
            Why.REFUSED: 'ClientConnectorError(ConnectionRefusedError(111, "Connect call failed',
            Why.TIMEOUT: "TimeoutError()",
            Why.NO_HOST: "ClientConnectorDNSError(gaierror(-3, 'failure in name resolution'))",
            Why.WRONG_NAME: "[SSL: CERTIFICATE_VERIFY_FAILED] certificate is not valid for 'k'",
        }.items()
    },
    f"{KOPF}/api/v1/namespaces/a/secrets -> APIForbiddenError('{SECRETS}')": [
        e.Denied(USER, "list", "secrets")
    ],
    "panic: runtime error: invalid memory address or nil pointer dereference [recovered]": [
        e.Panic("nil pointer dereference")
    ],
    "java.lang.OutOfMemoryError: Java heap space": [e.OutOfMemory()],
    "WATCH_NAMESPACE must be set": [e.MissingVariable("WATCH_NAMESPACE")],
    'environment variable "API_TOKEN" is not set': [e.MissingVariable("API_TOKEN")],
    "required key REGION missing value": [e.MissingVariable("REGION")],
    "  File \"<frozen os>\", in __getitem__\n    os.environ['DB_URL']\nKeyError: 'DB_URL'": [
        e.MissingVariable("DB_URL")
    ],
    "flag provided but not defined: -metrics-addr": [e.UnknownFlag("-metrics-addr")],
    "unknown flag: --logtostderr": [e.UnknownFlag("--logtostderr")],
    'required flag(s) "cluster-name" not set': [e.MissingFlag("--cluster-name")],
    "open /tmp/serving-certs/tls.crt: no such file or directory": [
        e.MissingFile("/tmp/serving-certs/tls.crt")
    ],
    "exec /manager: exec format error": [e.WrongArchitecture()],
}
HARMLESS = [
    'Operation cannot be fulfilled on w "a": the object has been modified; '
    "please apply your changes",
    "http: TLS handshake error from 10.0.0.2:4000: EOF",
    "Failed to update lock optimistically: the lease is stale, falling back to slow path",
    f"watch of *v1.Secret ended with: {API}connection refused",
    "attempting to acquire leader lease ops/lock...",
    "Not enough permissions to watch for namespaces: changes will not be noticed",
    f'events {CANNOT} create resource "events" in API group "" in the namespace "ops"',
    'no matches for kind "ServiceMonitor" in version "monitoring.coreos.com/v1", skipping',
    f"{KOPF}/apis/a.io/v1/ws -> APIServerError('etcdserver: request timed out')",
    *(
        f"{KOPF}{path}/{plural} -> APIForbiddenError('{SECRETS.replace('secrets', plural)}')"
        for path, plural in [
            ("/api/v1", "namespaces"),
            ("/apis/apiextensions.k8s.io/v1", "customresourcedefinitions"),
        ]
    ),
    'Secret "smtp" not found',
    'Get "https://grafana.shop.svc:3000/api/health": dial tcp 10.1.1.1:3000: connection refused',
    "json: cannot unmarshal string into Go struct field Reply.id of type int",
    'admission webhook "v.example.com" denied the request: size is too large',
    'pods "a" is forbidden: exceeded quota: small',
    # No name or verb looks like these, so none of it may reach a command.
    SECRETS.replace("manager", "$(reboot)"),
    SECRETS.replace("list", "rm"),
    SECRETS.replace('"secrets"', '"a;b"'),
]


@pytest.mark.parametrize("form", ["klog 0.33", "zap JSON", "logrus"])
def test_each_error_is_recognised(form):
    found = {text: [each.error for each in read(FORMATS[form](text))] for text in ERRORS}
    assert found == ERRORS
    assert all(str(error).isprintable() for errors in found.values() for error in errors)


def test_harmless_errors_are_not():
    assert [text for text in HARMLESS if read(KLOG + text)] == []


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ('{"msg":"Reconciler error","controllerKind":"W","W":{"name":"b","namespace":"a"}}', "W"),
        (f'{KLOG}"Reconciler error" controllerKind="W" namespace="a" name="b"', "W"),
        ('ERROR\tReconciler error\t{"controller": "w", "request": "a/b"}', ""),
        ("[2024-12-31 23:59:00,500] kopf.objects         [ERROR   ] [a/b] Handler failed", ""),
        ("Error during event processing ExecutionScope{ ResourceID{name='b', namespace='a'}", ""),
    ],
)
def test_the_resource_is_named(line, kind):
    assert entries(Tail(line), NOW)[0].named == NamedResource(kind, "a", "b")


DENIED = KLOG + SECRETS
PROBE = f'{KLOG}no matches for kind "Route" in version "route.openshift.io/v1"'
INFO = "2024-12-31T23:59:00Z\tINFO\t"
PANIC = (
    f'{INFO}Observed a panic in reconciler: index out of range\t{{"name": "b"}}\n'
    "panic: runtime error: index out of range [recovered]\n\ngoroutine 1 [running]:\n"
    + "main.(*R).Reconcile(0xc0, {0x1})\n\t/workspace/r.go:9 +0x1\n"
    * 20
).strip()
RUNS = {
    "a list still fails": (stamped(DENIED, 100, 60, 20), False, [e.Denied]),
    "a list failed until ten minutes ago": (stamped(DENIED, 700, 650, 600), False, []),
    "a reconcile at its longest pause": (stamped(DENIED, 2900, 1900, 900), False, [e.Denied]),
    "a reconcile that failed an hour ago": (stamped(DENIED, 5600, 4600, 3600), False, []),
    "one burst": (stamped(DENIED, 12, 11, 10), False, []),
    "once now and once yesterday": (stamped(DENIED, 86400, 5), False, []),
    "logged as information": (stamped(INFO + SECRETS, 100, 60, 20), False, []),
    "the last line of a failed run": (stamped(PROBE, 9000), True, [e.MissingApi]),
    "a probe, and then another failure": (
        stamped(f"{PROBE}\n{INFO}starting manager\n{KLOG}no database", 9000),
        True,
        [],
    ),
    "the cause before its symptom": (
        stamped(DENIED, 9120, 9080, 9040)
        + stamped(f"{KLOG}Could not wait for Cache to sync\n{INFO}Stopping and waiting", 9000),
        True,
        [e.Denied, e.CacheNotSynced],
    ),
    "a panic with its stack": (stamped(PANIC, 9000), True, [e.Panic]),
    "a flag before the usage": (
        "flag provided but not defined: -a\nUsage of /manager:\n" + "  -b\n    \ttext\n" * 30,
        True,
        [e.UnknownFlag],
    ),
}


@pytest.mark.parametrize(("text", "has_failed", "counted"), RUNS.values(), ids=RUNS)
def test_an_error_counts_if_it_ended_the_run_or_still_recurs(text, has_failed, counted):
    assert [type(each.error) for each in read(text, has_failed) if each.counts] == counted


def test_a_quote_is_masked_and_has_no_stack():
    (found,) = read(f"{DENIED} password=hunter2hunter2\n\tat a.B.c(B.java:1)")
    assert "hunter2" not in found.quote
    assert "B.java" not in found.quote
