"""One Helm release of the operator, in a namespace and an API group of its own."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from functions.sandbox import objects
from tests.real.cluster import eventually, images
from tests.real.cluster.waiting import condition

_HERE = Path(__file__).parent


def push_image(real):
    program = {"/app/program.py": _HERE / "program.py"}
    env = {"USER": "parcel"}  # kopf exits if its uid has no name
    return real.push("parcel:1", *images.python("kopf"), program, env=env, user="65532")


class Release:
    def __init__(self, real, image, namespace):
        self.real, self.namespace = real, namespace
        self.group = f"{namespace}.example.com"
        self.parcels = f"parcels.{self.group}"
        self.cluster_name = f"{namespace}-parcel"  # of its role, binding and webhook configuration
        self._values = {"image": image, "tls": self.certificate()}

    def install(self, **values):
        """Or upgrade. Values of earlier calls are forgotten."""
        values = json.dumps(objects.merge(self._values, values))
        options = ["--install", "--create-namespace", "-n", self.namespace, "-f-"]
        self.real.helm("upgrade", self.namespace, _HERE / "chart", *options, stdin=values)
        return self

    def uninstall(self):
        self.real.helm("uninstall", self.namespace, "-n", self.namespace, "--ignore-not-found")
        self.wait(lambda: not self.pods(), "its pod to go")

    def remove(self):
        """With all that it left, since other tests share the cluster."""
        self.uninstall()
        listed = self.real.kubectl("get", self.parcels, "-A", "-ojson", check=False).stdout
        for parcel in json.loads(listed or "{}").get("items", []):
            name, namespace = (parcel["metadata"][key] for key in ("name", "namespace"))
            patch = ["--type=merge", "-p", '{"metadata": {"finalizers": null}}']
            self.real.kubectl("patch", self.parcels, name, "-n", namespace, *patch)
        self.real.kubectl("delete", "crd", self.parcels, "--ignore-not-found")
        self.real.kubectl("delete", "namespace", self.namespace, "--wait=false")

    def certificate(self, days_left=365):
        """A self-signed one for the webhook, as the value `tls`."""
        key, host = ec.generate_private_key(ec.SECP256R1()), f"parcel-webhook.{self.namespace}.svc"
        name = x509.Name.from_rfc4514_string("CN=parcel")
        end = datetime.now(UTC) + timedelta(days=days_left)
        builder = x509.CertificateBuilder(
            name, name, key.public_key(), x509.random_serial_number(), end - timedelta(366), end
        )
        builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), False)
        pem = serialization.Encoding.PEM
        public = builder.sign(key, hashes.SHA256()).public_bytes(pem).decode()
        private = key.private_bytes(
            pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        return {"ca": public, "crt": public, "key": private.decode()}

    def kubectl(self, *arguments, **options):
        return self.real.kubectl("-n", self.namespace, *arguments, **options)

    def wait(self, probe, what):
        def details():
            return f"{what} in {self.namespace}\n{self.kubectl('get', 'pods,events').stdout}"

        return eventually(probe, details)

    def pods(self):
        return self.real.client.list("Pod", self.namespace)

    def wait_until_ready(self):
        def ready():
            pods = (pod for pod in self.pods() if "deletionTimestamp" not in pod["metadata"])
            return any(condition(pod, "Ready") == "True" for pod in pods)

        self.wait(ready, "a Ready pod")
        return self

    def wait_for_crash_loop(self):
        def restarted():
            statuses = (s for p in self.pods() for s in p["status"].get("containerStatuses", []))
            return any(status["restartCount"] >= 3 for status in statuses)

        self.wait(restarted, "three restarts")

    def wait_for_log(self, words, times=1):
        def logged():
            return sum(self.real.logs(pod).count(words) for pod in self.pods()) >= times

        self.wait(logged, f"the log to say {words!r}")

    def send(self, name, grams=1, namespace=None):
        """Create or change a Parcel. Returns the API server's refusal, if any."""
        namespace = namespace or self.namespace
        parcel = objects.build(f"{self.group}/v1", "Parcel", name, namespace, spec={"grams": grams})
        del parcel["metadata"]["uid"]
        command = ["apply", "--server-side", "--validate=false", "-f-"]
        return self.real.kubectl(*command, stdin=json.dumps(parcel), check=False).stderr

    def add_parcel(self, name, grams=1, namespace=None):
        self.wait(lambda: not self.send(name, grams, namespace), f"the webhook to admit {name}")

    def wait_until_refused(self, words):
        self.wait(lambda: words in self.send("refused", 0), f"a refusal with {words!r}")

    def wait_until_weighed(self, name, namespace=None):
        def weighed():
            command = ["get", self.parcels, name, "-n", namespace or self.namespace, "-ojson"]
            parcel = json.loads(self.real.kubectl(*command).stdout)
            seen = parcel.get("status", {}).get("observedGeneration")
            return seen == parcel["metadata"]["generation"]

        self.wait(weighed, f"{name} to be weighed")

    def prove_it_works(self, name="proof"):
        """A new Parcel passes the webhook, and is weighed."""
        self.wait_until_ready().add_parcel(name)
        self.wait_until_weighed(name)
        return self
