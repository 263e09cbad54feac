"""The settings of the opmedic that is installed in the cluster, as its workloads use them.

Its brakes hold for a run from anywhere else. They only ever hold repairs back, so they are looked
for in every namespace. All its settings are taken only on request, and only from the namespace of
the records, since anyone could put a look-alike elsewhere.
"""

import atexit
import contextlib
import math
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from functions.core.engine.gates import Gates
from functions.core.engine.opt_outs import exclusion, freeze
from functions.core.kube.api import Api
from functions.core.kube.live import CachedView, objects
from functions.core.model.errors import (
    LoginFailed,
    NotInstalled,
    OpmedicError,
    SettingsError,
    Unavailable,
)
from functions.core.model.face import Face, mapping, part, parts, text
from functions.core.model.findings import Finding
from functions.core.model.objects import Kind, Object, Query
from functions.core.model.settings import Mode, Settings
from functions.core.records.home import Home
from functions.core.resources.cluster import NAMESPACE
from functions.diagnosis.wording import some_of
from functions.registry import RULES, load_rules, load_settings

_SETTINGS_NAME = "opmedic-settings"
_POLICY_FILE = "OPMEDIC_PLACEMENT_FILE"
# Where announcements go is no business of the command line's, and a URL can hold a credential.
_LEFT_OUT = ("OPMEDIC_SINK", "OPMEDIC_NOTIFY_FILE")
_BRAKES = (
    "OPMEDIC_DRY_RUN",
    "OPMEDIC_RULES",
    "OPMEDIC_EXCLUDE_NAMESPACES",
    "OPMEDIC_GRACE_SECONDS",
    "OPMEDIC_CEILING",
)
_SECONDS = 30
_REREAD_SECONDS, _SEARCH_AGAIN_SECONDS = 5, 60
_OVERRIDE = "To repair anyway, add --override-installed."


class _Variable(Face):
    name = text("name")
    value = text("value")
    source = mapping("valueFrom")


class _Source(Face):
    config_map = text("configMapRef.name")


class _Mount(Face):
    name = text("name")
    path = text("mountPath")


class _Container(Face):
    variables = parts("env", _Variable)
    sources = parts("envFrom", _Source)
    mounts = parts("volumeMounts", _Mount)


class _Volume(Face):
    name = text("name")
    config_map = text("configMap.name")


class _PodSpec(Face):
    containers = parts("containers", _Container)
    volumes = parts("volumes", _Volume)


class _Workload(Object):
    pod = part("spec.template.spec", _PodSpec)
    scheduled_pod = part("spec.jobTemplate.spec.template.spec", _PodSpec)


class _ConfigMap(Object):
    data = mapping("data")


# The rules' own faces of these kinds keep no env value and no ConfigMap data.
_CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps", _ConfigMap)
WORKLOADS = (
    Kind("serving.knative.dev/v1", "Service", "services", _Workload),
    # Knative keeps a Deployment for each old revision, with the settings of its day.
    Kind(
        "apps/v1", "Deployment", "deployments", _Workload, selector="!serving.knative.dev/revision"
    ),
    Kind("batch/v1", "CronJob", "cronjobs", _Workload),
)


@dataclass(frozen=True)
class Installation:
    """As it was read. With no settings and no failure, none is installed."""

    namespaces: tuple[str, ...] = ()
    settings: Settings | None = None
    failure: OpmedicError | None = None  # it may be frozen, so nothing is repaired

    @classmethod
    def find(cls, api: Api, own: Settings) -> "Installation":
        """An outage is raised, as by any other read: it says nothing about the install."""
        try:
            found = _installed(api.within(_SECONDS), own)
        except (LoginFailed, Unavailable):
            raise
        except OpmedicError as error:
            return cls(failure=error)
        return cls(tuple(found), _strictest(list(found.values()))) if found else cls()

    def restrain(self, own: Settings) -> Settings:
        """A rule that is off there is still reported here."""
        if not (theirs := self.settings):
            return replace(own, dry_run=own.dry_run or bool(self.failure))
        held = [name for name, mode in theirs.modes.items() if mode != Mode.REPAIR]
        has_own_grace = own.grace_seconds != Settings.grace_seconds
        return replace(
            own,
            dry_run=own.dry_run or theirs.dry_run,
            frozen=theirs.frozen,
            modes={**own.modes, **{n: Mode.REPORT for n in held if own.modes.get(n) != Mode.OFF}},
            excluded_namespaces=(*own.excluded_namespaces, *theirs.excluded_namespaces),
            grace_seconds=max(own.grace_seconds, 0 if has_own_grace else theirs.grace_seconds),
            ceiling=min(own.ceiling, theirs.ceiling),
        )

    def why_held(self, finding: Finding, own: Settings) -> str:
        """Empty unless these settings are all that keeps it from being repaired."""
        if not (self.settings or self.failure) or _brake_on(finding, own):
            return ""
        if self.failure:
            return str(self)
        reason = _brake_on(finding, self.restrain(own))
        return reason and f"{self._name} holds this back: {reason}. {_OVERRIDE}"

    def notes_on(self, findings: Iterable[Finding], own: Settings) -> list[str]:
        held: dict[str, list[str]] = {}
        for finding in findings:
            if reason := self.why_held(finding, own):
                held.setdefault(reason, []).append(str(finding.subject.ref))
        return [f"{some_of(names)}: {reason}" for reason, names in held.items()]

    def __str__(self) -> str:
        if self.failure:
            return (
                "an installed opmedic may have frozen repairs, and its settings cannot be read "
                f"({self.failure}). {_OVERRIDE}"
            )
        if not (theirs := self.settings):
            return "no opmedic is installed in this cluster"
        brakes = [
            *(["a freeze (OPMEDIC_DRY_RUN)"] if theirs.dry_run else []),
            *filter(None, [theirs.frozen]),
            *(f"no repairs in {glob}" for glob in theirs.excluded_namespaces),
            *(f"{name}={mode}" for name, mode in theirs.modes.items() if mode != Mode.REPAIR),
        ]
        return f"obeying {self._name}: {', '.join(brakes) or 'it holds nothing back'}"

    @property
    def _name(self) -> str:
        return f"the opmedic installed in namespace {', '.join(self.namespaces)}"


class FollowedInstallation:
    """For a run that lasts, since a freeze may begin at any time. Threads may share it."""

    def __init__(self, api: Api, own: Settings, on_change: Callable[[Installation], None]) -> None:
        self._api, self._own, self._on_change = api, own, on_change
        self._last, self._good_until = Installation(), -math.inf
        self._lock = threading.Lock()

    def settings_now(self) -> Settings:
        with self._lock:
            if time.monotonic() >= self._good_until:
                found = Installation.find(self._api, self._own)
                # To search every namespace costs more than to read a known one.
                seconds = _REREAD_SECONDS if found.settings else _SEARCH_AGAIN_SECONDS
                if str(found) != str(self._last):
                    self._on_change(found)
                self._last, self._good_until = found, time.monotonic() + seconds
            return self._last.restrain(self._own)


def installed_settings(api: Api, own: Settings) -> tuple[Settings | None, str]:
    """To use in place of `own`, with a note on where they are from. A dry run stays one."""
    try:
        api = api.within(_SECONDS)
        namespace = Home(own).name(api)
        theirs = _read(api, namespace, with_policy=True)
    except LoginFailed:
        raise
    except OpmedicError as error:
        return None, f"The installed settings were not read: {error}."
    if not theirs:
        return None, f"No opmedic is installed in namespace {namespace} (OPMEDIC_NAMESPACE)."
    dry_run, name = theirs.dry_run or own.dry_run, own.cluster_name or theirs.cluster_name
    note = f"These are the settings of the opmedic installed in namespace {namespace}."
    return replace(theirs, dry_run=dry_run, cluster_name=name), note


def _brake_on(finding: Finding, settings: Settings) -> str:
    """Only what follows from settings, not from a budget or an annotation elsewhere."""
    gates = Gates(load_rules(settings, ()), settings)
    reason = exclusion(finding, settings) or gates.why_only_reported(finding) or settings.frozen
    return reason or ("OPMEDIC_DRY_RUN is true" if settings.dry_run else "")


def _installed(api: Api, own: Settings) -> dict[str, Settings]:
    """By namespace. ConfigMaps lead the way, since any account that repairs may list those."""
    for scope in (Home(own).name(api), ""):
        listed = objects(api, Query(_CONFIG_MAP, scope, metadata_only=True))
        homes = sorted({each.namespace for each in listed if each.name.startswith(_SETTINGS_NAME)})
        if api.connection.account_namespace in homes:
            return {}  # this pod is a part of it, and has its settings already
        if found := {home: s for home in homes if (s := _read(api, home, with_policy=False))}:
            return found
    return {}


def _read(api: Api, namespace: str, with_policy: bool) -> Settings | None:
    view = CachedView(api)

    def data_of(name: str) -> Mapping[str, str]:
        if not (config_map := view.get(_CONFIG_MAP.ref(namespace, name))):
            raise SettingsError(f"a workload names ConfigMap {namespace}/{name}, which is missing")
        return {key: str(value) for key, value in config_map.data.items()}

    found: list[dict[str, str]] = []
    policy = None
    for pod, container in _containers(api, namespace):
        names = [each.config_map for each in container.sources if each.config_map]
        environ = {key: value for name in names for key, value in data_of(name).items()}
        for variable in container.variables:
            if not variable.source:
                environ[variable.name] = variable.value
            elif variable.name in _BRAKES:  # to pass it over could lift a freeze
                raise SettingsError(f"a workload takes {variable.name} from valueFrom")
        if (path := environ.pop(_POLICY_FILE, "")) and with_policy:
            policy = data_of(_mounted_at(path, pod, container)).get(PurePosixPath(path).name)
        found.append(
            {k: v for k, v in environ.items() if k.startswith("OPMEDIC") and k not in _LEFT_OUT}
        )
    if not found:
        return None
    settings = _strictest([load_settings(environ) for environ in found])
    home = settings.namespace or namespace
    frozen = freeze([view.get(NAMESPACE.ref("", home))], datetime.now(UTC))
    settings = replace(settings, namespace=home, frozen=frozen)
    if policy is not None:
        settings = replace(settings, placement_file=_saved(policy))
        load_rules(settings)  # so that a broken policy shows here
    return settings


def _containers(api: Api, namespace: str) -> Iterator[tuple[_PodSpec, _Container]]:
    """kustomize leaves the ConfigMaps of earlier settings behind, so only a workload can tell."""
    for kind in WORKLOADS:
        with contextlib.suppress(NotInstalled):
            for workload in objects(api, Query(kind, namespace)):
                pod = workload.pod or workload.scheduled_pod
                for container in pod.containers:
                    if any(
                        each.config_map.startswith(_SETTINGS_NAME) for each in container.sources
                    ):
                        yield pod, container


def _mounted_at(path: str, pod: _PodSpec, container: _Container) -> str:
    """The name of the ConfigMap that holds this file."""
    file = PurePosixPath(path)
    mounts = {
        each.name for each in container.mounts if PurePosixPath(each.path) in (file, file.parent)
    }
    for volume in pod.volumes:
        if volume.name in mounts and volume.config_map:
            return volume.config_map
    raise SettingsError(f"the placement policy {path} is in no ConfigMap")


def _strictest(each: list[Settings]) -> Settings:
    """Workloads differ during a rollout, or by a variable of their own. Any one's brake holds."""
    named = {name for settings in each for name in settings.modes}
    return Settings(
        dry_run=any(s.dry_run for s in each),
        modes={
            name: min((s.modes.get(name, RULES[name].default) for s in each), key=list(Mode).index)
            for name in sorted(named)
        },
        excluded_namespaces=tuple({glob: None for s in each for glob in s.excluded_namespaces}),
        grace_seconds=max(s.grace_seconds for s in each),
        frozen=max(s.frozen for s in each),
        ceiling=min(s.ceiling for s in each),
        namespace=max(s.namespace for s in each),
        cluster_name=max(s.cluster_name for s in each),
    )


def _saved(policy: str) -> str:
    """In a file, which is where the placement rules read their policy."""
    folder = tempfile.mkdtemp(prefix="opmedic-installed-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    file = Path(folder, "placement.yaml")
    file.write_text(policy, encoding="utf-8")
    return str(file)
