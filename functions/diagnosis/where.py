"""Which cluster and namespace, and as whom."""

import contextlib
from dataclasses import dataclass

from functions.core.engine.sweep import REQUESTS_PER_SECOND
from functions.core.kube.api import Api, Pacer
from functions.core.kube.background import CREW, Crew
from functions.core.kube.connection import Connection
from functions.core.kube.identity import LendTerminal
from functions.core.model.errors import Forbidden, OpmedicError
from functions.core.model.objects import Ref
from functions.core.resources.cluster import NAMESPACE

_FIRST_ANSWER_SECONDS = 15


@dataclass(frozen=True)
class Where:
    namespace: str = ""
    kubeconfig: str = ""
    context: str = ""
    as_user: str = ""
    as_groups: tuple[str, ...] = ()
    lend_terminal: LendTerminal = contextlib.nullcontext  # to a login that asks something
    share: int = 1  # how many clusters are read at once

    @property
    def cluster_flags(self) -> list[str]:
        """What takes kubectl to the same cluster, as the same user."""
        flags = [("--kubeconfig", self.kubeconfig), ("--context", self.context)]
        flags += [("--as", self.as_user), *(("--as-group", group) for group in self.as_groups)]
        return [f"{flag}={value}" for flag, value in flags if value]

    def connect(self) -> Api:
        api = self.open()
        self.probe(api)
        return api

    def open(self) -> Api:
        """It sends nothing yet."""
        connection = Connection(
            self.kubeconfig, self.context, self.as_user, self.as_groups, self.lend_terminal
        )
        pacer = Pacer(REQUESTS_PER_SECOND, burst=REQUESTS_PER_SECOND)
        return Api(connection, pacer=pacer, crew=Crew(self.share) if self.share > 1 else CREW)

    def probe(self, api: Api) -> None:
        """A server that is down fails here, once. A misspelt namespace would look healthy."""
        with contextlib.suppress(Forbidden):
            probe = api.within(_FIRST_ANSWER_SECONDS)
            if not probe.get(Ref(NAMESPACE, "", self.namespace or "default")) and self.namespace:
                raise OpmedicError(f"the cluster has no namespace {self.namespace}")
