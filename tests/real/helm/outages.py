"""Each function breaks a `Release` that is not yet installed, and waits until that shows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Outage:
    rule: str
    code: str
    mentions: str  # a name or a value that the reader needs
    normal_at_first: bool = False  # so it is judged as if half an hour later


OUTAGES = []


def outage(stage):
    OUTAGES.append(stage)
    return stage


@outage
def missing_variable(release):
    release.install(setGroup=False).wait_for_crash_loop()
    return Outage("failing-operator-pod", "missing-variable", "PARCEL_GROUP")


@outage
def unknown_flag(release):
    release.install(args=["--all-namespaces", "--leader-elect"]).wait_for_crash_loop()
    return Outage("failing-operator-pod", "wrong-flags", "--leader-elect")


@outage
def out_of_memory(release):
    release.install(memory="20Mi").wait_for_crash_loop()
    return Outage("failing-operator-pod", "out-of-memory", "20Mi")


@outage
def probe_port(release):
    release.install(probePort=8081).wait_for_log("Initial authentication has finished")
    return Outage("failing-operator-pod", "probe-wrong-port", "8081", normal_at_first=True)


@outage
def api_server_refuses(release):
    aliases = [{"ip": "127.0.0.1", "hostnames": ["kubernetes.default.svc"]}]
    release.install(hostAliases=aliases, retries=1)
    release.wait_for_crash_loop()
    return Outage("failing-operator-pod", "api-server-unreachable", "kubernetes.default.svc")


@outage
def service_elsewhere(release):
    release.install(webhook={"serviceNamespace": "system"}).wait_until_ready()
    release.wait_until_refused("not found")
    return Outage("orphaned-webhook", "service-in-other-namespace", "system", normal_at_first=True)


@outage
def service_selects_nothing(release):
    release.install(webhook={"selects": "packet"}).wait_until_ready()
    release.wait_until_refused("no endpoints")
    return Outage("orphaned-webhook", "selects-no-pod", "parcel-webhook", normal_at_first=True)


@outage
def empty_ca_bundle(release):
    release.install(tls={"ca": ""}).wait_until_ready().wait_until_refused("unknown authority")
    return Outage("failing-webhook", "ca-bundle-empty", "caBundle", normal_at_first=True)


@outage
def expired_certificate(release):
    release.install(tls=release.certificate(days_left=-2)).wait_until_ready()
    release.wait_until_refused("expired")
    return Outage("failing-webhook", "ca-bundle-expired", "expired")


@outage
def stale_certificate(release):
    """An upgrade made a new authority, and the pod still serves the old certificate."""
    release.install().prove_it_works("first").add_parcel("too-heavy", grams=2000)
    release.install(tls=release.certificate())
    # kopf gives up on a write after 54 seconds, which is less than a webhook is allowed.
    release.wait_for_log("#6/9 failed; will retry: PATCH")
    release.kubectl("delete", release.parcels, "first", "--wait=false")
    release.wait_for_log("escalating: PATCH", times=2)
    return Outage("failing-webhook", "certificate-untrusted", "certificate")


@outage
def blocks_its_own_pod(release):
    release.install().wait_until_ready().install(webhook={"coversPods": True})
    release.kubectl("delete", "pods", "--all")
    release.wait(lambda: "failed calling" in release.kubectl("get", "events").stdout, "a refusal")
    return Outage("webhook-deadlock", "blocks-its-own-pod", "failurePolicy", normal_at_first=True)


@outage
def forbidden_verb(release):
    release.install(rbac={"verbs": ["get", "list", "watch"]}).wait_until_ready()
    release.add_parcel("first")
    release.wait_for_log("Throttling is over")  # kopf has given up, and logs no more
    return Outage("missing-permission", "no-verb", release.cluster_name, normal_at_first=True)


@outage
def binding_elsewhere(release):
    release.install(rbac={"subjectNamespace": "default"}, retries=1).wait_for_crash_loop()
    return Outage("failing-operator-pod", "binding-names-other-namespace", release.cluster_name)


@outage
def unwatched_namespace(release):
    release.install(args=[f"--namespace={release.namespace}"]).prove_it_works()
    release.real.client.ensure_namespace(other := f"{release.namespace}-team")
    release.add_parcel("stray", namespace=other)
    return Outage("unhandled-resource", "outside-watched-namespaces", other, normal_at_first=True)


@outage
def idle(release):
    """Without the right to watch CRDs, kopf never sees one that came after its start."""
    release.install().wait_until_ready().kubectl("delete", "crd", release.parcels)
    release.kubectl("delete", "pods", "--all")
    release.wait_for_log("Unresolved resources")
    release.install(webhook={"failurePolicy": "Ignore"})
    release.add_parcel("first")
    return Outage("missing-dependency", "api-came-later", "Parcel", normal_at_first=True)


@outage
def finalizer_left_behind(release):
    release.install().prove_it_works("first").uninstall()
    release.kubectl("delete", release.parcels, "first", "--wait=false")
    return Outage(
        "stuck-uninstall",
        "finalizer-without-operator",
        f"{release.group}/unload",
        normal_at_first=True,
    )
