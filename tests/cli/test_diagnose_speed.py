"""What makes `diagnose` fast, against a real API server. No time is judged here."""

import time

from functions.core.kube.api import Api
from functions.core.kube.connection import Connection
from functions.core.kube.live import CachedView
from functions.core.operators.custom_resources import resources_of
from functions.core.resources.cluster import CRD
from functions.core.resources.subscriptions import SUBSCRIPTION
from tests.cli.support import healthy_namespace


def test_discovery_says_what_the_crd_says_and_an_old_server_gives_the_crd(cluster):
    cluster.load(*healthy_namespace("db"))
    expected = CRD.parse(cluster.get(CRD.name, SUBSCRIPTION.resource)).custom_kind
    cluster.forget_requests()

    view = CachedView(Api(Connection(str(cluster.kubeconfig))))
    (found,) = resources_of([SUBSCRIPTION.resource], view)

    assert (found.kind, [each.name for each in found.objects]) == (expected, ["db"])
    was_read = any(each.name == SUBSCRIPTION.resource for each in cluster.requests())
    assert was_read == (cluster.control_plane.version < (1, 27))


def test_requests_that_are_refused_together_cost_one_login(cluster, monkeypatch):
    connection, logins = Connection(str(cluster.kubeconfig)), []
    log_in = connection._log_in
    monkeypatch.setattr(connection, "_log_in", lambda *a: logins.append(a) or log_in(*a))

    sent = time.monotonic()
    assert all(connection.reload(unless_since=sent) for _ in range(5))
    assert len(logins) == 1
    assert connection.reload(unless_since=time.monotonic())
    assert len(logins) == 2
