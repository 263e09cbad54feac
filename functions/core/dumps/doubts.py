"""What a dump cannot prove, because it lacks a kind or a sanitiser has been at it."""

from collections.abc import Iterator
from functools import cached_property

from functions.core.dumps.dump import Dump
from functions.core.dumps.redaction import KINDS_JUDGED_BY_STATUS
from functions.core.model.errors import OpmedicError
from functions.core.model.objects import AnyKind, AnyRef
from functions.core.operators.recognition import may_be_an_operator
from functions.core.resources.catalogs import CATALOG_SOURCE
from functions.core.resources.cluster import CRD, NAMESPACE, NODE
from functions.core.resources.config_maps import CONFIG_MAP
from functions.core.resources.csvs import CSV
from functions.core.resources.install_plans import INSTALL_PLAN
from functions.core.resources.pods import POD
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.core.resources.workloads import DEPLOYMENT, JOB, WORKLOAD_KINDS

# Without one of these, some fault cannot be seen. Any other kind only adds detail to a finding.
_NEEDED = (POD, CONFIG_MAP, NODE, JOB, CATALOG_SOURCE, SUBSCRIPTION, INSTALL_PLAN, CSV)
# These matter only beside what they would break, so that not every dump is said to lack them.
_NEEDED_BY_OPERATORS = (
    "OperatorGroup",
    "Deployment",
    "ValidatingWebhookConfiguration",
    "MutatingWebhookConfiguration",
)
_NEEDED_BY_OLM_V1 = ("ClusterExtension", "ClusterCatalog", "Deployment")
_NEEDED_TO_FIND_OPERATORS = ("ClusterRole", "ClusterRoleBinding")
_NEEDED_BY_UNINSTALLS = ("APIService",)
_BACKED_BY_SERVICES = ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")
_OLM_V1 = "olm.operatorframework.io"


class Doubts:
    def __init__(self, dump: Dump) -> None:
        self._dump = dump

    def about(self, subject: AnyRef) -> str:
        """Rules read a missing status as a state, such as not Ready, so no finding stands then."""
        if sign := self._dump.redaction.statuses:
            return f"statuses were stripped from the input ({sign})"
        return self._config_maps.get(subject, "")

    def gaps(self) -> Iterator[tuple[str, str]]:
        """What was not checked, and why."""
        yield from self._missing_kinds()
        dump, namespace = self._dump, self._dump.namespace
        for ref, reason in self._config_maps.items():
            if namespace in ("", ref.namespace):
                yield "ConfigMap data", reason
        if dump.redaction.statuses:
            yield "statuses", f"they were stripped ({dump.redaction.statuses})"
            return
        for obj in (obj for kind in KINDS_JUDGED_BY_STATUS for obj in dump.list(kind, namespace)):
            if not obj.has_status:
                yield str(obj.ref), "no status: stripped, or not yet written"

    def _missing_kinds(self) -> Iterator[tuple[str, str]]:
        dump, namespace = self._dump, self._dump.namespace
        if namespace and not dump.knows(namespace):
            raise OpmedicError(
                f"the input holds nothing that opmedic reads in namespace {namespace}"
            )
        needed = self._needed()
        omitted = [
            each
            for each in dump.omissions
            if (each.kind in _NEEDED or each.cause != "not-installed")
        ]
        for kind, where, _, reason in omitted:
            yield f"{kind.plural_name}{f' of {where}' if where else ''}", f"not collected: {reason}"
        for kind in needed:
            if not dump.holds(kind, namespace) and all(kind != each.kind for each in omitted):
                yield kind.plural_name, "the input has none"
        # A must-gather has OLM's objects from every namespace, but the Pods of only a few.
        olm = [*dump.list(SUBSCRIPTION, namespace), *dump.list(CATALOG_SOURCE, namespace)]
        csvs = dump.list(CSV, namespace)
        for kind, users in ((POD, [*olm, *csvs]), (CONFIG_MAP, olm), (DEPLOYMENT, csvs)):
            for name in sorted({obj.namespace for obj in users}):
                if dump.holds(kind, namespace) and not dump.holds(kind, name):
                    yield f"{kind.plural_name} of {name}", "the input has none there"
                elif dump.holds(kind, name) and not dump.has_all(kind, name):
                    yield f"{kind.plural_name} of {name}", "the input may have only some"

    def _needed(self) -> list[AnyKind]:
        dump, namespace = self._dump, self._dump.namespace
        names: list[str] = []
        if any([dump.list(SUBSCRIPTION, namespace), dump.list(CSV, namespace)]):
            names += _NEEDED_BY_OPERATORS
        if any(dump.list(kind) for kind in dump.kinds if kind.group == _OLM_V1) or any(
            crd.name.endswith(f".{_OLM_V1}") for crd in dump.list(CRD)
        ):
            names += _NEEDED_BY_OLM_V1
        if any(
            may_be_an_operator(w) for kind in WORKLOAD_KINDS for w in dump.list(kind, namespace)
        ):
            names += _NEEDED_TO_FIND_OPERATORS
        if any(each.is_terminating for each in dump.list(NAMESPACE)):
            names += _NEEDED_BY_UNINSTALLS
        if any(dump.list(kind) for kind in dump.kinds if kind.name in _BACKED_BY_SERVICES):
            names.append("Service")
        return [*_NEEDED, *(kind for kind in dump.sought if kind.name in names)]

    @cached_property
    def _config_maps(self) -> dict[AnyRef, str]:
        """Those that may be empty only in the dump, each with the reason."""
        config_maps = self._dump.list(CONFIG_MAP)
        empty = [each for each in config_maps if not each.has_data]
        if sign := self._dump.redaction.data:
            return {e.ref: f"ConfigMap data was stripped from the input ({sign})" for e in empty}
        if len(empty) < len(config_maps):
            return {}
        reason = "no ConfigMap in the input has data, so it may have been stripped"
        # A lock is always empty, and so is the ConfigMap of a bundle that is not unpacked yet.
        return {e.ref: reason for e in empty if not (e.is_named_as_lock or e.owner(CATALOG_SOURCE))}
