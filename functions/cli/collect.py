"""`opmedic collect`."""

import contextlib
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import click

from functions.cli import terminal
from functions.cli.options import cluster_options, namespace_name, where_of
from functions.core.dumps.notes import Omission, manifest
from functions.core.dumps.quotable import in_order
from functions.core.dumps.writer import Writer, writing
from functions.core.kube import evidence
from functions.core.kube.api import Api
from functions.core.kube.cluster import Cluster
from functions.core.kube.live import LiveView, objects
from functions.core.model.errors import ApiError, Forbidden, NotInstalled, OpmedicError
from functions.core.model.evidence import Reach
from functions.core.model.gaps import Gaps
from functions.core.model.objects import NAMESPACE_NAME, AnyKind, Object, Query
from functions.core.model.settings import Settings
from functions.core.operators.logs.reading import ended_logs, running_logs
from functions.core.operators.products import products_in, workloads_in
from functions.core.resources.cluster import NAMESPACE, Crd
from functions.core.resources.pods import Pod
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.diagnosis.coverage import describe
from functions.diagnosis.provenance import Provenance
from functions.diagnosis.wording import counted
from functions.registry import load_rules, load_settings

_EXAMPLES = """\b
Examples:
  opmedic collect dump.tar.gz
  opmedic collect --context prod -n operators prod.tar.gz
  opmedic diagnose -f dump.tar.gz
"""


def _archive_name(_context: click.Context, _argument: click.Parameter, path: Path) -> Path:
    if not path.name.endswith((".tar.gz", ".tgz")):  # so that a slip overwrites no other file
        raise click.BadParameter("its name must end in .tar.gz or .tgz")
    return path


@click.command(short_help="Save what a diagnosis needs to a file.", epilog=_EXAMPLES)
@click.argument(
    "file",
    metavar="FILE.tar.gz",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_archive_name,
)
@click.option(
    "-n",
    "--namespace",
    metavar="NAME",
    callback=namespace_name,
    help="Only this namespace, those of its catalogs, and the cluster-scoped kinds.",
)
@click.option("-A", "--all-namespaces", is_flag=True, help="Every namespace (the default).")
@click.option(
    "--logs",
    is_flag=True,
    help="Also save the last log lines of operator, catalog and unpack pods.",
)
@cluster_options
def collect(
    file: Path,
    namespace: str,
    all_namespaces: bool,
    logs: bool,
    kubeconfig: str,
    context: str,
    as_user: str,
    as_groups: tuple[str, ...],
) -> None:
    """Save the fields that the rules read, for `opmedic diagnose -f`. It only reads the cluster.

    The file holds no Secret, no content of a ConfigMap, and no environment value except watched
    namespaces. It holds the messages of operators and of OLM, and the status of custom resources,
    with known forms of credentials masked. Logs may hold other secrets, so read them before you
    share the file.
    """
    where = where_of(namespace, all_namespaces, kubeconfig, context, as_user, as_groups)
    with terminal.exit_on_error(), terminal.progress() as show, writing(file) as writer:
        settings, api = load_settings(), where.connect()
        about = Provenance.of_cluster(api.connection, settings)
        collection = _Collection(api, writer, show)
        kinds = load_rules(Settings()).kinds
        collection.save(kinds, namespace)
        collection.save_custom_resources(kinds, namespace, settings.reach)
        saved_logs = f" and {counted(collection.save_logs(about.time), 'log')}" if logs else ""
        omissions = collection.omissions
        writer.add_manifest(
            manifest(about.time, about.cluster, about.version, omissions + collection.failed_lists)
        )
    saved = counted(collection.count, "object")
    terminal.paragraph(f"Saved {saved}{saved_logs} of cluster {about.cluster}.", "green")
    for each in omissions:
        if each.cause != "not-installed":
            terminal.paragraph(each.reason, "yellow", lead="Not saved: ")
    for _, words in describe(collection.gaps):
        terminal.paragraph(words, "yellow", lead="Not saved: ")
    terminal.line("To diagnose it:")
    terminal.line("    " + shlex.join(["opmedic", "diagnose", "-f", str(file)]), "cyan")


@dataclass
class _Collection:
    api: Api
    writer: Writer
    show: Callable[[str], None]
    count: int = 0
    lists: int = 0
    omissions: list[Omission] = field(default_factory=list)
    failed_lists: list[Omission] = field(default_factory=list)  # of custom resources
    gaps: Gaps = field(default_factory=Gaps)  # in the logs and custom resources
    crds: list[Crd] = field(default_factory=list)
    pods: list[Pod] = field(default_factory=list)  # of operators and of OLM

    def save(self, kinds: list[AnyKind], namespace: str) -> None:
        namespaces = sorted({namespace, *self._of_catalogs(namespace)}) if namespace else [""]
        self._note_operators(namespace)
        for kind in in_order(kinds):
            for each in namespaces if kind.namespaced else [""]:
                self._save_list(kind, each)
        if not self.lists:
            raise OpmedicError(f"nothing could be read: {self.omissions[0].reason}")
        if any(each.kind == NAMESPACE for each in self.omissions):
            self._save_namespaces(namespaces)

    def save_custom_resources(self, saved: list[AnyKind], namespace: str, reach: Reach) -> None:
        self.show("Reading custom resources")
        known = {kind.resource for kind in saved}
        served = filter(None, (crd.custom_kind for crd in self.crds))
        kinds = [k for k in served if k.resource not in known and reach.includes(k.group)]
        samples = evidence.samples(self._with_limits_of_its_own(), kinds, namespace)
        for kind, sample in zip(kinds, samples, strict=True):
            if sample and sample.error:
                self.failed_lists.append(Omission(kind, namespace, "error", sample.error))
            elif sample:
                self.count += self.writer.add_list(kind, namespace, sample.objects)

    def save_logs(self, now: datetime) -> int:
        self.show("Reading logs")
        view = LiveView(self._with_limits_of_its_own())
        logs = ended_logs(self.pods, view, now) + running_logs(self.pods, view, now)
        tails = {log.run: log.tail for log in logs if log.tail}
        for run, tail in tails.items():
            self.writer.add_log(run, tail)
        return len(tails)

    def _note_operators(self, namespace: str) -> None:
        self.show("Looking for operators")
        view = Cluster(self.api, (), namespace).overview
        with contextlib.suppress(ApiError):  # the lists that are saved meet it again, and note it
            for each in {workload.namespace for workload in workloads_in(view, namespace)}:
                self.writer.note_operators(products_in(view, each).roots)

    def _with_limits_of_its_own(self) -> Api:
        return Api(self.api.connection).noting_in(self.gaps)

    def _noting(self, listed: Iterator[Object]) -> Iterator[Object]:
        for obj in listed:
            yield obj
            if isinstance(obj, Crd):
                self.crds.append(obj)
            elif isinstance(obj, Pod) and self.writer.may_quote(obj):
                self.pods.append(obj)

    def _of_catalogs(self, namespace: str) -> Iterator[str]:
        with contextlib.suppress(ApiError):  # the list that is saved meets it again, and notes it
            for subscription in objects(self.api, Query(SUBSCRIPTION, namespace)):
                # OLM also resolves against every global catalog, and lists those in the status.
                seen = [each.namespace for each in subscription.catalog_health]
                yield from filter(NAMESPACE_NAME.fullmatch, [subscription.source_namespace, *seen])

    def _save_list(self, kind: AnyKind, namespace: str) -> None:
        self.show(f"Reading {kind.resource}")
        listed: Iterator[Object] = objects(self.api, Query(kind, namespace))
        try:
            self.count += self.writer.add_list(kind, namespace, self._noting(listed))
            self.lists += 1
        except ApiError as error:
            self.omissions.append(Omission(kind, namespace, _cause(kind, error), str(error)))

    def _save_namespaces(self, names: list[str]) -> None:
        """A tenant may not list them, but may get its own, which can hold an opt-out."""
        for name in filter(None, names):
            with contextlib.suppress(ApiError):
                if namespace := self.api.get(NAMESPACE.ref("", name)):
                    self.writer.add_object(namespace)
                    self.count += 1


def _cause(kind: AnyKind, error: ApiError) -> str:
    if isinstance(error, NotInstalled) and kind.is_optional:
        return "not-installed"
    return "forbidden" if isinstance(error, Forbidden) else "error"
