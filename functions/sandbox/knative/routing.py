"""Who hears what, read from the manifests."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Self

import yaml
from pydantic import TypeAdapter

from functions.sandbox.client import Object
from functions.sandbox.errors import SandboxError
from functions.sandbox.events import Mode

# A wheel carries a copy of knative/base beside this file; a checkout has the original.
_PACKAGED = Path(__file__).parent / "base"
MANIFESTS = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "knative" / "base"

# Any other field could change the routing, so it is refused rather than passed over.
_UNDERSTOOD = {
    "ApiServerSource": "ceOverrides mode namespaceSelector resources serviceAccountName sink",
    "PingSource": "ceOverrides schedule sink timezone",
    "Trigger": "broker delivery filter subscriber",
}
_DURATION = TypeAdapter(timedelta)


@dataclass(frozen=True)
class KnativeSource:
    """One resource of an ApiServerSource."""

    api_version: str
    kind: str
    namespace: str | None
    requirements: list[Object]
    mode: Mode
    extensions: dict[str, str]

    @property
    def selector(self) -> str:
        forms = {"Exists": "{}", "DoesNotExist": "!{}", "In": "{} in ({})"}
        return ",".join(
            forms.get(r["operator"], "{} notin ({})").format(r["key"], ",".join(r["values"]))
            for r in self.requirements
        )

    def selects(self, labels: Mapping[str, str]) -> bool:
        return all(
            (labels.get(r["key"]) in r["values"] if r["values"] else r["key"] in labels)
            == (r["operator"] in {"Exists", "In"})
            for r in self.requirements
        )


@dataclass(frozen=True)
class KnativeService:
    target: str
    source: str
    namespace: str
    account: str


@dataclass(frozen=True)
class KnativeTrigger:
    name: str
    target: str
    attributes: dict[str, str]
    backoffs: tuple[float, ...] = ()  # the pause before each retry
    timeout: float = 60

    def matches(self, attributes: Mapping[str, str]) -> bool:
        # An empty filter value stands for any value, but the attribute must be there.
        return all(
            attributes.get(name) and wanted in ("", attributes[name])
            for name, wanted in self.attributes.items()
        )


@dataclass(frozen=True)
class Routing:
    sources: list[KnativeSource]
    pings: list[dict[str, str]]  # the attributes of each PingSource's tick
    triggers: list[KnativeTrigger]
    services: list[KnativeService]
    manifests: list[Object]

    @classmethod
    def read(cls, folder: Path = MANIFESTS) -> Self:
        files = yaml.safe_load((folder / "kustomization.yaml").read_bytes())["resources"]
        documents = [yaml.safe_load_all((folder / file).read_bytes()) for file in files]
        return cls.of([obj for document in documents for obj in document if obj])

    @classmethod
    def of(cls, manifests: list[Object]) -> Self:
        def all_of(kind: str) -> list[Object]:
            return [obj for obj in manifests if obj["kind"] == kind]

        (broker,) = all_of("Broker")
        for kind in _UNDERSTOOD:
            for obj in all_of(kind):
                _check(obj, broker)
        return cls(
            [
                _source(obj, r)
                for obj in all_of("ApiServerSource")
                for r in obj["spec"]["resources"]
            ],
            [_ping(obj) for obj in all_of("PingSource")],
            [_trigger(obj, all_of("Service")) for obj in all_of("Trigger")],
            [_service(obj) for obj in all_of("Service")],
            manifests,
        )


def _refuse(obj: Object, problem: str) -> SandboxError:
    return SandboxError(f"{obj['kind']} {obj['metadata']['name']}: {problem}")


def _resolve(obj: Object, reference: Object, candidates: list[Object]) -> Object:
    wanted = {"namespace": obj["metadata"]["namespace"], **reference}
    for candidate in candidates:
        if wanted.items() <= (candidate | candidate["metadata"]).items():
            return candidate
    raise _refuse(obj, f"the manifests have no {wanted['kind']} {wanted['name']} for it")


def _check(obj: Object, broker: Object) -> None:
    spec = obj["spec"]
    if unknown := sorted(spec.keys() - _UNDERSTOOD[obj["kind"]].split()):
        raise _refuse(obj, f"the stand-in for Knative does not know spec.{unknown[0]}")
    if spec.get("namespaceSelector"):
        raise _refuse(obj, "the stand-in for Knative knows only an empty namespaceSelector")
    sink = spec["sink"]["ref"] if "sink" in spec else {"kind": "Broker", "name": spec.get("broker")}
    _resolve(obj, sink, [broker])


def _extensions(obj: Object) -> dict[str, str]:
    return dict(obj["spec"].get("ceOverrides", {}).get("extensions", {}))


def _source(obj: Object, resource: Object) -> KnativeSource:
    selector = resource.get("selector", {})
    requirements = [{"values": [], **r} for r in selector.get("matchExpressions", [])]
    for key, value in selector.get("matchLabels", {}).items():
        requirements.append({"key": key, "operator": "In", "values": [value]})
    namespace = None if "namespaceSelector" in obj["spec"] else obj["metadata"]["namespace"]
    mode = obj["spec"].get("mode", "Reference")
    return KnativeSource(
        resource["apiVersion"], resource["kind"], namespace, requirements, mode, _extensions(obj)
    )


def _ping(obj: Object) -> dict[str, str]:
    source = "/apis/v1/namespaces/{namespace}/pingsources/{name}".format_map(obj["metadata"])
    return {"source": source, **_extensions(obj)}


def _service(obj: Object) -> KnativeService:
    pod = obj["spec"]["template"]["spec"]
    env = {variable["name"]: variable.get("value") for variable in pod["containers"][0]["env"]}
    namespace, account = obj["metadata"]["namespace"], pod["serviceAccountName"]
    return KnativeService(env["FUNCTION_TARGET"], env["FUNCTION_SOURCE"], namespace, account)


def _trigger(obj: Object, services: list[Object]) -> KnativeTrigger:
    spec, delivery = obj["spec"], obj["spec"].get("delivery", {})
    delay = _DURATION.validate_python(delivery.get("backoffDelay", 0)).total_seconds()
    linear = delivery.get("backoffPolicy") == "linear"
    return KnativeTrigger(
        obj["metadata"]["name"],
        _service(_resolve(obj, spec["subscriber"]["ref"], services)).target,
        spec.get("filter", {}).get("attributes", {}),
        tuple(delay * (n if linear else 2**n) for n in range(delivery.get("retry", 0))),
        _DURATION.validate_python(delivery.get("timeout", KnativeTrigger.timeout)).total_seconds(),
    )
