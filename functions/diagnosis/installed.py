"""The settings of the opmedic that is installed in the cluster, as its workloads use them."""

import atexit
import contextlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from functions.core.engine.gates import Gates
from functions.core.engine.opt_outs import opt_out
from functions.core.kube.api import Api, Query
from functions.core.kube.live import CachedView, objects
from functions.core.model.errors import Forbidden, NotInstalled, OpmedicError, SettingsError
from functions.core.model.face import Face, mapping, part, parts, text
from functions.core.model.findings import Finding, Grace
from functions.core.model.objects import Kind, Object
from functions.core.model.results import Outcome, Result
from functions.core.model.settings import Mode, Settings
from functions.core.model.view import MemoryView
from functions.core.records.ledger import Home
from functions.diagnosis.wording import some_of
from functions.registry import RULES, load_rules, load_settings

_SETTINGS_NAME = "opmedic-settings"
_POLICY_FILE = "OPMEDIC_PLACEMENT_FILE"
# Where announcements go is no business of the command line's, and a URL can hold a credential.
_LEFT_OUT = ("OPMEDIC_SINK", "OPMEDIC_NOTIFY_FILE")
_BRAKES = (
    *("OPMEDIC_DRY_RUN", "OPMEDIC_RULES", "OPMEDIC_EXCLUDE_NAMESPACES"),
    *("OPMEDIC_GRACE_SECONDS", "OPMEDIC_CEILING"),
)
_SECONDS = 10
_NOT_HELD = (Outcome.DRY_RUN, Outcome.WAITING, Outcome.REPAIRED)
_ONLY_A_PLAN = "So nothing is repaired. To use your own settings, leave out --installed-settings."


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


class Installation:
    """Reads nothing until it is asked. Whatever goes wrong becomes one of `notes`."""

    def __init__(self, api: Api, own: Settings, is_wanted: bool) -> None:
        self.notes: list[str] = []
        self._api = api
        self._own = own
        self._is_wanted = is_wanted

    def settings_to_use(self) -> Settings:
        """A dry run that the user asked for stays one."""
        if not (self._is_wanted and (installed := self._settings)):
            return self._own
        return replace(
            installed,
            dry_run=installed.dry_run or self._own.dry_run,
            cluster_name=self._own.cluster_name or installed.cluster_name,
        )

    @property
    def allows_only_a_plan(self) -> bool:
        """Settings that the user asked to obey, and that were not found, may hold a freeze."""
        return self._is_wanted and not self._settings

    def notes_on(self, results: Iterable[Result]) -> list[str]:
        """For a repair's plan or outcome: which of its repairs the installed settings forbid."""
        held: dict[str, list[str]] = {}
        for result in results:
            is_to_be_made = result.outcome in _NOT_HELD and result.finding.actions
            if is_to_be_made and (reason := self.would_hold(result.finding)):
                held.setdefault(reason, []).append(str(result.finding.subject.ref))
        notes = [*self.notes, *(f"{some_of(names)}: {reason}" for reason, names in held.items())]
        return [*notes, _ONLY_A_PLAN] if self.allows_only_a_plan else notes

    def would_hold(self, finding: Finding) -> str:
        """How the installed settings, which this run ignores, would hold its repair back."""
        is_in_a_pod = self._api.connection.account_namespace  # as the CronJob, which has them
        if self._is_wanted or is_in_a_pod or not (installed := self._settings):
            return ""
        gates = Gates(load_rules(installed), installed, preview=True)
        # Only what follows from settings: a budget or an annotation holds this run back too.
        if installed.modes.get(finding.rule) == Mode.OFF:
            reason = f"{finding.rule} is switched off in OPMEDIC_RULES"
        elif installed.dry_run:
            reason = "OPMEDIC_DRY_RUN is true"
        else:
            reason = opt_out(finding, installed, MemoryView()) or gates.why_only_reported(finding)
        waits_longer = installed.grace_seconds > self._own.grace_seconds
        if not reason and waits_longer and finding.grace != Grace.NONE:
            reason = f"their grace period is {installed.grace_seconds:g} s"
        return reason and (
            f"the installed settings would hold this back: {reason}. "
            "Add --installed-settings to obey them."
        )

    @cached_property
    def _settings(self) -> Settings | None:
        try:
            api = self._api.within(_SECONDS)
            namespace = Home(self._own).name(api)
            settings = _read(api, namespace, with_policy=self._is_wanted)
        except OpmedicError as error:
            is_by_the_way = isinstance(error, Forbidden) and not self._is_wanted
            why = "this account may not" if is_by_the_way else error
            self.notes.append(f"The installed settings were not read: {why}.")
            return None
        if self._is_wanted:
            self.notes.append(
                f"These are the settings of the opmedic installed in namespace {namespace}."
                if settings
                else f"No opmedic is installed in namespace {namespace} (OPMEDIC_NAMESPACE)."
            )
        return settings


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
    settings = replace(settings, namespace=settings.namespace or namespace)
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
