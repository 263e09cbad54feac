"""A container as a pod's spec has it."""

import re
from datetime import timedelta

from functions.core.model.face import Face, Field, Json, Kept, number, part, parts, text
from functions.core.model.fields import Fields

_HEALTH_FLAG = re.compile(
    r"(?:^| )--?(?:(?:health|[-a-z]{0,30}probe)[-a-z]{0,30}(?:addr|address|port)|liveness)"
    r"[= ](?:\S{0,60}:)?(\d{2,5})(?:[ /]|$)"
)
_KEY = "opmedicHealthPort"


def _health_port(container: Json) -> Json:
    """Other flags may hold a secret, so only this number is kept, under a key of opmedic's own."""
    if _KEY in container:
        return {_KEY: container[_KEY]}
    words = (str(each) for key in ("command", "args") for each in Fields(container).sequence(key))
    ports = set(_HEALTH_FLAG.findall(" ".join(words)))
    return {_KEY: int(ports.pop())} if len(ports) == 1 else {}


def _port(path: str) -> Field[str]:
    return Field(path, lambda value: "" if value is None else str(value))


class Probe(Face):
    _http_port = _port("httpGet.port")
    _tcp_port = _port("tcpSocket.port")
    _grpc_port = _port("grpc.port")
    _delay = number("initialDelaySeconds")
    _period = number("periodSeconds")
    _failures = number("failureThreshold")

    @property
    def port(self) -> str:
        """A number or a name. Empty if it runs a command."""
        return self._http_port or self._tcp_port or self._grpc_port

    @property
    def patience(self) -> timedelta:
        """The shortest run that it can end."""
        retries = ((self._failures or 3) - 1) * (self._period or 10)
        return timedelta(seconds=(self._delay or 0) + retries)


class ContainerPort(Face):
    name = text("name")
    number = _port("containerPort")


class Container(Face):
    name = text("name")
    image = text("image")
    memory_limit = text("resources.limits.memory")
    ports = parts("ports", ContainerPort)
    health_port = number(_KEY)  # by a flag such as --health-probe-bind-address
    _liveness = part("livenessProbe", Probe)
    _readiness = part("readinessProbe", Probe)
    _startup = part("startupProbe", Probe)

    @classmethod
    def kept(cls) -> Kept:  # type: ignore[override]
        return Kept(super().kept().children, summary=_health_port)

    def probe(self, kind: str) -> Probe:
        probes = {"liveness": self._liveness, "readiness": self._readiness}
        return probes.get(kind, self._startup)

    def port_of(self, probe: Probe) -> str:
        """Its number, or else the name that no port has."""
        named = (each.number for each in self.ports if probe.port and each.name == probe.port)
        return next(named, probe.port)
