"""The webhook stage: each fault with its code, and the healthy states that look like it."""

import base64
import subprocess
import sys
from datetime import timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from functions.core.dumps.shareable import shareable
from functions.core.kube.api import Api
from functions.core.kube.connection import Connection
from functions.core.kube.live import LiveView
from functions.core.operators.recognition import crds_in
from functions.core.resources.pods import POD as PODS
from functions.core.resources.records import EVENT
from functions.sandbox import objects as real
from tests.operator_stuck import helm_world as h
from tests.operator_stuck import world as w
from tests.operator_stuck.world import NEW, ago, condition, obj, shows
from tests.support.cases import FIXTURES
from tests.support.incidents import incidents
from tests.support.logs import crd, log, recurring, stamped
from tests.support.table import ALL_RULES, KINDS, NOW, findings
from tests.support.views import in_a_sweep, in_every_view


def bundle(*periods):
    """Each CA is valid from and until so many days from now."""
    key, name = ed25519.Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string("CN=ca")
    pem = b""
    for start, end in periods:
        times = NOW + timedelta(days=start), NOW + timedelta(days=end)
        built = x509.CertificateBuilder(name, name, key.public_key(), 1, *times)
        pem += built.sign(key, None).public_bytes(serialization.Encoding.PEM)
    return base64.b64encode(pem).decode()


VALID, EXPIRED = bundle((-9, 9)), bundle((-9, -1))
ON_PODS = [{"apiGroups": [""], "resources": ["pods"], "operations": ["CREATE"]}]
ON_DBS = [{"apiGroups": ["x.io"], "resources": ["dbs"], "operations": ["CREATE"]}]


def client(ca=VALID, **service):
    return {"caBundle": ca, "service": {"namespace": "shop", "name": "hook", **service}}


def hooks(ca=VALID, service=None, **rest):
    hook = {"name": "v.x.io", "admissionReviewVersions": ["v1"], "rules": ON_DBS}
    return {"webhooks": [w.merged(hook | {"clientConfig": client(ca, **service or {})}, rest)]}


def serves(*ports, image="x.io/db:1"):
    declared = [{"name": name, "containerPort": port} for name, port in ports]
    return h.template(containers=[{"name": "main", "image": image, "ports": declared}])


def target(port):
    return {"spec": {"ports": [{"port": 443, "targetPort": port}]}}


SERVES = serves(("https", 9443))
SERVICE = w.merged(obj("Service", "hook", spec={"selector": {"app": "db"}}), target(9443))
CONFIGURATION = obj("ValidatingWebhookConfiguration", "hook", **hooks(), **h.released())
POD = h.pod()


def served(*more, **patches):
    parts = h.parts() | {"service": SERVICE, "hook": CONFIGURATION}
    return w.changed(
        parts | {"deployment": w.merged(parts["deployment"], SERVES)}, *more, **patches
    )


def under_olm(*more, **patches):
    owner = {"olm.owner": "db.v1", "olm.owner.kind": "ClusterServiceVersion"}
    owner |= {"olm.owner.namespace": "shop"}
    hook = obj("ValidatingWebhookConfiguration", "hook", labels=owner, **hooks())
    return w.changed(w.classic() | {"service": SERVICE, "hook": hook}, *more, **patches)


def beside(patch, name="other", labels=None, **rest):
    """Another Deployment, whose pods the Service selects too."""
    labelled = {"spec": {"template": {"metadata": {"labels": labels or {"app": "db"}}}}}
    return w.merged(w.merged(h.workload(name, **rest), patch), labelled)


def failure(why, start='failed calling webhook "v.x.io": failed to call webhook'):
    return f'{start}: Post "https://hook.shop.svc:443/validate?timeout=10s": {why}'


def event(why, first=60, last=3, kind="Job", name="backup", namespace="web"):
    said = w.warning(kind, name, "FailedCreate", failure(why), namespace)
    return said | {"type": "Warning", "firstTimestamp": ago(first), "lastTimestamp": ago(last)}


def refused(why, since=30):
    down = condition("Available", status="False")
    said = condition("ReplicaFailure", "FailedCreate", failure(why), since=ago(since))
    return shows(down, said, availableReplicas=0)


def converted(ca=VALID, versions=("v1", "v2"), **service):
    webhook = {"clientConfig": client(ca, **service), "conversionReviewVersions": ["v1"]}
    whole = crd("Db", "x.io", conversion={"strategy": "Webhook", "webhook": webhook})
    whole["spec"]["versions"] = [whole["spec"]["versions"][0] | {"name": v} for v in versions]
    written = {"fieldsV1": {"f:spec": {"f:conversion": {"f:webhook": {}}}}}
    return w.merged(whole, {"metadata": {"managedFields": [written]}})


def api(ca=VALID, available=None, **spec):
    spec = client(ca) | {"groupPriorityMinimum": 100} | spec
    return obj("APIService", "v1.m.x.io", spec=spec, **shows(available or condition("Available")))


def guard(*ingress):
    return obj("NetworkPolicy", "lockdown", spec={"podSelector": {}, "ingress": list(ingress)})


UNKNOWN_CA = "tls: failed to verify certificate: x509: certificate signed by unknown authority"
OTHER_NAME = "x509: certificate is valid for localhost, not hook.shop.svc"
NO_ENDPOINTS = 'no endpoints available for service "hook"'
TIMEOUT = "context deadline exceeded"
BAD = "http: TLS handshake error from 10.0.0.7:4242: remote error: tls: bad certificate"
CONVERSION = failure(UNKNOWN_CA, "conversion webhook for x.io/v1, Kind=Db failed")
REFUSES = log(POD, recurring(BAD))
OFF = {"spec": {"replicas": 0}, "status": {"availableReplicas": 0, "replicas": 0}}
JUST_WRITTEN = {"metadata": {"managedFields": [{"time": NEW}]}}
CRASHING = w.waiting("CrashLoopBackOff", restarts=9)
TO_SIBLING = {"spec": {"selector": {"app": "hook"}}}


def sibling(patch=None):
    return w.merged(beside(SERVES, "db-webhook", {"app": "hook"}, **h.released()), patch or {})


def caller_at(name):
    return w.pod(name, "monitoring", None, {"app": name}, status={"podIP": "10.0.0.7"})


def failing(code, subject="hook"):
    return f"failing-webhook/{code} on {subject}"


CONTROLLER_REFUSED = served(
    sibling(),
    service=TO_SIBLING,
    deployment=refused(UNKNOWN_CA),
    hook=hooks(EXPIRED),
    pod=None,
)
DEADLOCK = "webhook-deadlock/blocks-its-own-pod on hook"
# The objects, the one finding, and words that it has.
BROKEN = {
    "no Service": (served(service=None), "orphaned-webhook/no-service on hook", "helm upgrade"),
    "a Service in another namespace": (
        served(hook=hooks(service={"namespace": "system"})),
        "orphaned-webhook/service-in-other-namespace on hook",
        "that it calls to shop",
    ),
    "a selector that fits nothing": (
        served(service=TO_SIBLING),
        "orphaned-webhook/selects-no-pod on hook",
        "app=hook",
    ),
    "the same under OLM": (under_olm(service=TO_SIBLING), failing("selects-no-pod"), "app=hook"),
    "no such port": (served(hook=hooks(service={"port": 8443})), failing("no-such-port"), "8443"),
    "no such named port": (served(service=target("tls")), failing("no-such-port"), "port tls"),
    "other pods too": (
        served(beside(serves(("metrics", 8080)))),
        failing("selects-other-pods"),
        "selects Deployment other too",
    ),
    "another product on the same port": (
        served(beside(serves(("https", 9443), image="y.io/cache:1"))),
        failing("selects-other-pods"),
        "only Deployment db serves",
    ),
    "only other pods": (
        served(beside(serves(), labels={"app": "hook"}), service=TO_SIBLING),
        failing("selects-other-pods"),
        "and not Deployment db",
    ),
    "a server that is scaled to 0": (
        served(sibling(OFF), service=TO_SIBLING),
        failing("server-scaled-to-zero"),
        "Scale Deployment db-webhook up",
    ),
    "switched off, and still guarding pods": (
        served(deployment=OFF, pod=None, hook=hooks(rules=ON_PODS)),
        failing("server-scaled-to-zero"),
        "refuses writes of pods",
    ),
    "bare pods that are not Ready": (
        served(w.pod("bare", owner=None, labels={"app": "hook"}, **CRASHING), service=TO_SIBLING),
        failing("no-ready-backend"),
        "no pod is Ready",
    ),
    "an empty caBundle": (served(hook=hooks(None)), failing("ca-bundle-empty"), "helm upgrade"),
    "a placeholder that cert-manager should replace": (
        served(
            hook=hooks("Cg==")
            | {"metadata": {"annotations": {"cert-manager.io/inject-ca-from": "shop/serving"}}}
        ),
        failing("ca-bundle-empty"),
        "cainjector",
    ),
    "an expired CA": (
        served(
            hook=hooks(EXPIRED),
            deployment=h.template(volumes=[{"secret": {"secretName": "db-tls"}}]),
        ),
        failing("ca-bundle-expired"),
        "delete the Secret db-tls",
    ),
    "an expired CA of a webhook on pods": (
        under_olm(hook=hooks(EXPIRED, rules=ON_PODS)),
        failing("ca-bundle-expired"),
        "Secret hook-cert",
        "refuses its own new pod",
    ),
    "a CA of tomorrow": (
        served(hook=hooks(bundle((-9, -1), (1, 9)))),
        failing("ca-bundle-not-yet-valid"),
        "clocks",
    ),
    "an untrusted certificate": (
        served(event(UNKNOWN_CA)),
        failing("certificate-untrusted"),
        "Job web/backup",
    ),
    "an expired certificate of a valid CA": (
        served(event("x509: certificate has expired or is not yet valid")),
        failing("certificate-expired"),
    ),
    "another name, in a condition": (
        served(w.deployment("web", "web", **refused(OTHER_NAME))),
        failing("certificate-for-other-name"),
        "for hook.shop.svc",
    ),
    "in the operator's own log": (
        served(log(POD, recurring(f"ERROR {failure(UNKNOWN_CA)}"))),
        failing("certificate-untrusted"),
    ),
    "in the server's log": (served(REFUSES), failing("certificate-refused")),
    "in the server's log, at each rare write": (
        served(log(POD, stamped(BAD, 6000, 3000, 600))),
        failing("certificate-refused"),
    ),
    "the same, through a tunnel": (
        served(REFUSES, caller_at("konnectivity-agent-x")),
        failing("certificate-refused"),
    ),
    "in use, though it fails open": (
        served(REFUSES, hook=hooks(EXPIRED, failurePolicy="Ignore")),
        failing("ca-bundle-expired"),
        "fails open",
    ),
    "a wrong targetPort": (
        served(event("connect: connection refused"), service=target(8443)),
        failing("connection-refused"),
        "its pods declare 9443",
    ),
    "a NetworkPolicy": (served(event(TIMEOUT), guard()), failing("unreachable"), "lockdown"),
    "a path of another version": (
        served(event("the server could not find the requested resource")),
        failing("path-not-served"),
    ),
    "an unknown cause": (served(event("EOF")), failing("calls-fail"), "does not know"),
    "its own pod": (
        served(deployment=refused(NO_ENDPOINTS), pod=None, hook=hooks(rules=ON_PODS)),
        DEADLOCK,
        "namespaceSelector",
    ),
    "its own pod, under OLM": (under_olm(deployment=refused(NO_ENDPOINTS), pod=None), DEADLOCK),
    "its own next pod, for an expired CA": (
        served(deployment=refused(UNKNOWN_CA), hook=hooks(EXPIRED, rules=ON_PODS)),
        DEADLOCK,
        "expired at",
    ),
    "its controller's pod, for an expired CA": (
        CONTROLLER_REFUSED,
        failing("ca-bundle-expired"),
    ),
    "a crash comes first": (
        served(deployment=w.UNAVAILABLE, pod=CRASHING, hook=hooks(None)),
        "failing-operator-pod/",
        "webhook v.x.io has no Ready pod",
    ),
    "a conversion with no Service": (
        served(crd=converted(name="gone"), hook=None),
        failing("no-service", "dbs.x.io"),
        "Do not delete the CRD",
    ),
    "a conversion with no CA": (
        served(crd=converted(None)),
        failing("ca-bundle-empty", "dbs.x.io"),
    ),
    "a conversion that fails in the log": (
        served(log(POD, recurring(f"ERROR {CONVERSION}")), crd=converted()),
        failing("certificate-untrusted", "dbs.x.io"),
    ),
    "one CA for a webhook and a conversion": (
        served(crd=converted(EXPIRED), hook=hooks(EXPIRED)),
        failing("ca-bundle-expired", "dbs.x.io"),
        "the same is true of hook",
    ),
    "an APIService with an expired CA": (
        served(api(EXPIRED)),
        failing("ca-bundle-expired", "v1.m.x.io"),
    ),
    "an APIService that times out": (
        served(api(available=condition("Available", "FailedDiscoveryCheck", TIMEOUT, "False"))),
        failing("unreachable", "v1.m.x.io"),
    ),
}
BY_URL = {"service": None, "url": "https://hooks.example.com", "caBundle": None}
HEALTHY = {
    "served": served(crd=converted()),
    "served under OLM": under_olm(),
    "an old CA beside the new one": served(hook=hooks(bundle((-9, -1), (-2, 9)))),
    "a caBundle that a dump has blanked": served(hook=hooks("eHh4eA==")),
    "an archive that kept no caBundle": served(hook=hooks(None, admissionReviewVersions=None)),
    "a fresh install": served(hook=hooks(None) | w.born(NEW)),
    "an upgrade has just emptied the caBundle": served(hook=hooks(None) | JUST_WRITTEN),
    "it fails open": served(hook=hooks(None, failurePolicy="Ignore"), service=None),
    "no rules": served(hook=hooks(None, rules=None), service=None),
    "a URL": served(hook=hooks(clientConfig=BY_URL), service=None),
    "an ExternalName": served(
        hook=hooks(None), service={"spec": {"externalName": "x.example.com", "ports": None}}
    ),
    "endpoints by hand": served(service={"spec": {"selector": None}}),
    "a port that is not declared": served(deployment=serves(("metrics", 8080))),
    "other pods lack the named port": served(beside(serves()), service=target("https")),
    "a canary": served(beside(serves(("https", 9443), image="x.io/db:2"))),
    "other pods are scaled to 0": served(w.merged(beside(serves(("metrics", 8080))), OFF)),
    "switched off, and guarding its own kinds": served(deployment=OFF, pod=None),
    "an old Event": served(event(UNKNOWN_CA, last=40)),
    "one failed call": served(event(TIMEOUT, first=3)),
    "an Event from before a restart": served(
        event(UNKNOWN_CA), pod=shows(condition("Ready", since=ago(2)))
    ),
    "an Event from before an edit": served(event(UNKNOWN_CA), hook=JUST_WRITTEN),
    "the caller has got its pods": served(
        event(UNKNOWN_CA, kind="ReplicaSet", name="web-1"), w.deployment("web", "web")
    ),
    "the caller is now refused by a quota": served(
        w.deployment("web", "web", **refused(UNKNOWN_CA)),
        event("", kind="ReplicaSet", name="web-1") | {"message": "exceeded quota: q"},
    ),
    "it has endpoints again": served(event(NO_ENDPOINTS)),
    "a webhook of the same name elsewhere": served(
        event("") | {"message": failure(UNKNOWN_CA).replace(".shop.", ".test.")}
    ),
    "it denies a request": served(
        event("") | {"message": 'admission webhook "v.x.io" denied the request: no'}
    ),
    "handshakes failed at its start": served(log(POD, stamped(BAD, 7100, 7050, 7000))),
    "handshakes failed at its start, and once since": served(
        log(POD, stamped(BAD, 7190, 7180, 600))
    ),
    "an Event from before a new CA": served(event(UNKNOWN_CA), hook=hooks(bundle((-0.001, 9)))),
    "a scraper distrusts it": served(REFUSES, caller_at("prometheus-0")),
    "a conversion of one version": served(crd=converted(None, ["v1"], name="gone")),
    "an APIService that is not verified": served(api(None, insecureSkipTLSVerify=True)),
    "an APIService that is just down": served(
        api(available=condition("Available", "FailedDiscoveryCheck", TIMEOUT, "False", NEW))
    ),
}


@pytest.mark.parametrize("row", BROKEN.values(), ids=BROKEN)
def test_a_fault_is_one_finding(row):
    objects, expected, *words = row
    (found,) = in_every_view(objects, ALL_RULES, NOW, is_silent=True)
    assert f"{found.rule}/{found.code} on {found.subject.name}".startswith(expected)
    said = f"{found.problem} {found.evidence} {found.remedy}"
    assert [each for each in words if each not in said] == []
    assert found.facts
    assert len({link.ref for link in found.chain}) == len(found.chain)
    assert [each.name for each in found.affects] == ["db"]


@pytest.mark.parametrize("objects", HEALTHY.values(), ids=HEALTHY)
def test_a_look_alike_is_left_alone(objects):
    assert in_every_view(objects, ALL_RULES, NOW) == []


@pytest.mark.parametrize(
    "incident", incidents(FIXTURES / "webhook-incidents"), ids=lambda each: each.folder.name
)
def test_an_incident_is_blamed_on_its_root(incident):
    found = incident.findings()
    assert [f"{each.rule}/{each.code}" for each in found] == incident.label["findings"]
    assert incident.shortcomings(found) == []


def test_an_operator_whose_pod_is_refused_is_only_affected():
    labelled = {"metadata": {"labels": {"opmedic/operator": "true"}}}
    other = h.workload("cache", namespace="web", **labelled, **refused(UNKNOWN_CA))
    (found,) = in_a_sweep(served(other, hook=hooks(EXPIRED, rules=ON_PODS)), ALL_RULES, NOW)
    assert found.code == "ca-bundle-expired"
    assert sorted(each.name for each in found.affects) == ["cache", "db"]


@pytest.mark.parametrize("padding", ["", " ", "  "])
def test_collect_saves_a_ca_bundle_unless_it_holds_a_key(padding):
    def saved(ca):
        whole = KINDS[CONFIGURATION["kind"]].parse(CONFIGURATION | hooks(ca))
        return shareable(whole, with_messages=True)["webhooks"][0]["clientConfig"]["caBundle"]

    with_key = base64.b64encode(f"{padding}-----BEGIN PRIVATE KEY-----".encode()).decode()
    assert (saved(VALID), saved(with_key)) == (VALID, "omitted")


def test_a_policy_that_admits_the_port_is_not_blamed():
    (found,) = findings(served(event(TIMEOUT), guard({"ports": [{"port": "https"}]})), ALL_RULES)
    assert "lockdown" not in found.evidence


def test_a_callers_words_are_only_quoted():
    (found,) = findings(served(event(f"{UNKNOWN_CA} zebra")), ALL_RULES)
    assert "zebra" in found.quote
    assert "zebra" not in f"{found.summary()} {found.facts}"


def test_the_facts_name_what_to_change():
    (found,) = findings(served(hook=hooks(EXPIRED)), ALL_RULES)
    facts = found.facts
    refs = [*facts.declared_in, facts.service, *facts.servers]
    assert list(map(str, refs)) == [
        "ValidatingWebhookConfiguration hook",
        "Service shop/hook",
        "Deployment shop/db",
    ]


def test_a_real_list_of_metadata_shows_which_crds_convert(cluster):
    converting = converted(versions=["v1"])
    del converting["metadata"]["managedFields"]
    made = [cluster.create(each) for each in (converting, crd("Plain", "x.io"))]
    try:
        found = crds_in(LiveView(Api(Connection(str(cluster.kubeconfig), ""))), "")
    finally:
        for each in made:
            cluster.delete(each)
    assert sorted(found.plurals["x.io"]) == ["dbs", "plains"]
    assert found.converted == {"dbs.x.io"}


def test_a_real_server_takes_the_field_selectors(cluster):
    view = LiveView(Api(Connection(str(cluster.kubeconfig), "")))
    cluster.load(real.pod("a"), real.pod("b"))
    cluster.patch_status(cluster.get("Pod", "a", real.NAMESPACE), {"podIP": "192.0.2.7"})
    for each in ("Warning", "Normal"):
        metadata = {"name": each.lower(), "namespace": real.NAMESPACE}
        about = {"involvedObject": metadata | {"kind": "Pod"}, "type": each}
        cluster.create({"apiVersion": "v1", "kind": "Event", "metadata": metadata, **about})
    assert [each.name for each in view.matching(PODS, fields="status.podIP=192.0.2.7")] == ["a"]
    assert {each.type for each in view.matching(EVENT, fields="type=Warning")} == {"Warning"}


def test_the_rules_load_without_the_certificate_library():
    code = "import sys, functions.operator_stuck.rules.failing_webhook; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert b"cryptography" not in loaded
