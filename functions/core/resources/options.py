"""The few flags and variables of a container that rules read.

Any other may hold a secret. So these are picked out as an object is parsed, by name and by the
form of their value, and kept under a key of opmedic's own.
"""

import re
from collections.abc import Iterator

from functions.core.model.face import Face, Field, Json, Kept, only, parts, text
from functions.core.model.fields import Fields, of_type
from functions.core.resources.containers import ContainerPort

OWN_NAMESPACE = "(its own namespace)"
UNKNOWN = "(unknown)"  # from a ConfigMap, say
SCOPE = re.compile(
    r"([A-Z0-9]+_)*(WATCH(ED)?_?NAMESPACES?|NAMESPACES?_TO_WATCH)|STRIMZI_NAMESPACE"
    r"|--(watch(ed)?-?[nN]amespaces?|namespaces|namespaces?-to-watch|kopf-namespace)"
)
_OTHERS = re.compile(
    r"--((watch-)?all-namespaces|namespaced|(enable-)?leader-elect(ion)?(-namespace|-id)?)"
)
_WEBHOOK_PORT = re.compile(
    r"(?:^| )--?webhooks?[-.](?:server-|bind-|listen-|secure-)?(?:port|addr|address)"
    r"[= ](?:\S{0,60}:)?(\d{2,5})(?= |$)"
)
_VALUE = re.compile(r"[-a-z0-9., ]{0,4000}")
_KEY = "opmedicOptions"


def _picked(container: Json) -> Json:
    if _KEY in container:
        return {_KEY: container[_KEY]}
    fields = Fields(container)
    env = {each.text("name"): _value_of(each) for each in fields.each("env")}
    words = [str(each) for key in ("command", "args") for each in fields.sequence(key)]
    options = {name: value for name, value in env.items() if SCOPE.fullmatch(name)}
    for name, given in _flags(words):
        value = env.get(given[2:-1], UNKNOWN) if given.startswith("$(") else _plain(given)
        is_repeated = name in options and SCOPE.fullmatch(name)
        options[name] = f"{options[name]},{value}" if is_repeated else value
    if len(ports := set(_WEBHOOK_PORT.findall(" ".join(words)))) == 1:
        options["--webhook-port"] = ports.pop()
    return {_KEY: options} if options else {}


def _value_of(variable: Fields) -> str:
    if variable.text("valueFrom", "fieldRef", "fieldPath") == "metadata.namespace":
        return OWN_NAMESPACE
    return UNKNOWN if variable.at("valueFrom") else _plain(variable.text("value"))


def _plain(value: str) -> str:
    return "" if value in ("*", '""') else value if _VALUE.fullmatch(value) else UNKNOWN


def _flags(words: list[str]) -> Iterator[tuple[str, str]]:
    """To kopf, `--namespace` is what it watches. To many others it is only where they run."""
    is_kopf = any(word.rpartition("/")[2] == "kopf" or word.endswith(".py") for word in words)
    for word, following in zip(words, [*words[1:], "-"], strict=False):
        flag, equals, value = word.partition("=")
        name = f"--{flag.lstrip('-')}" if flag.startswith("-") else ""
        if is_kopf and "run" in words and name in ("--n", "--namespace"):
            name = "--kopf-namespace"
        if SCOPE.fullmatch(name):
            yield name, value if equals else UNKNOWN if following.startswith("-") else following
        elif _OTHERS.fullmatch(name):
            takes_one = name.endswith(("-namespace", "-id"))
            yield name, value if equals else following if takes_one else "true"


class Program(Face):
    """A container of a workload's template."""

    name = text("name")
    image = text("image")
    ports = parts("ports", ContainerPort)
    resources = only("resources", "limits", "requests")
    memory_limit = text("resources.limits.memory")
    _options = Field(_KEY, lambda value: of_type(dict, value))

    @classmethod
    def kept(cls) -> Kept:  # type: ignore[override]
        return Kept(super().kept().children, summary=_picked)

    @property
    def webhook_port(self) -> str:
        return self.options.get("--webhook-port", "")

    @property
    def options(self) -> dict[str, str]:
        """By a variable's name, or a flag's with two dashes."""
        return {str(name): str(value) for name, value in self._options.items()}
