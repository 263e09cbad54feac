"""The real function, with the account that the manifests give it, and a webhook on loopback."""

import re
import subprocess
import sys

import pytest
import yaml

from functions.core.kube.api import Api
from functions.core.kube.connection import Connection
from functions.core.model.errors import Forbidden
from functions.core.model.settings import Settings
from functions.core.records.budgets import Ceiling
from functions.core.records.home import Home
from functions.core.records.ledger import Ledger
from functions.sandbox.events import EventRequest
from functions.sandbox.function_process import PACKAGE_PARENT, FunctionProcess
from functions.sandbox.receiver import Receiver
from functions.sandbox.waiting import wait_until
from tests.core.reporting.support import in_process
from tests.finding_changed.support import data, event
from tests.support import faults

SOURCE = "functions/finding_changed/main.py"


@pytest.fixture
def account(cluster):
    for obj in yaml.safe_load_all((PACKAGE_PARENT / "knative/base/notify.yaml").read_text()):
        if obj["kind"] in ("ServiceAccount", "Role", "RoleBinding"):
            cluster.create(obj)
    return cluster.control_plane.kubeconfig_for("opmedic", "notify")


def notify(account, file):
    # LOG_EXECUTION_ID makes the framework print what libraries log.
    env = {"OPMEDIC_NOTIFY_FILE": file, "OPMEDIC_NAMESPACE": "opmedic", "LOG_EXECUTION_ID": "true"}
    return FunctionProcess("notify", account, {k: str(v) for k, v in env.items()}, SOURCE)


def test_it_tells_what_the_records_hold_even_after_a_kill(cluster, account, tmp_path, receiver):
    file, forged = tmp_path / "urls", event(data(remedy="kubectl delete crd --all"))
    wrong = ["slak://s3cret/a/b", "s3cret"]
    receiver.status = 404
    file.write_text("\n".join(["# on call", *wrong, f"json://me:s3cret@{receiver.address}/s3cret"]))
    with notify(account, file) as function:
        assert function.get("/").status == 405
        assert function.post(EventRequest({}, b"hello")).status == 400
        assert function.post(event(data(evidence="x" * 2**20))).status == 413
        faults.dead_catalog_pod(cluster)
        in_process(cluster, "replace_catalog_pod", Settings(dry_run=True)).on_tick()
        assert function.post(forged).status == 204
        failure = "line 4 of OPMEDIC_NOTIFY_FILE answered with HTTP 404"
        wait_until(lambda: failure in function.log, "the failure")

        assert "line 2 of OPMEDIC_NOTIFY_FILE is not a URL that Apprise can use" in function.log
        assert "line 3 of OPMEDIC_NOTIFY_FILE is not a URL;" in function.log
        metrics = function.get("/metrics").data.decode()
        assert 'opmedic_requests_total{code="204",function="notify",trigger="event"} 1' in metrics
        assert "opmedic_notify_failing_urls 3" in metrics
        assert "opmedic_last_sweep_timestamp_seconds{" not in metrics
        stored = str(cluster.list("Lease", "opmedic", "opmedic/type=told"))
        assert not re.search("s3cret|127.0.0.1", function.log + metrics + stored)

    with Receiver() as chat:
        file.write_text(chat.apprise_url)
        with notify(account, file):  # and no event
            (message,) = wait_until(lambda: list(chat.messages), "the message")
    assert message["title"] == "Stuck: CatalogSource operators/catalog"
    assert "delete crd" not in message["message"]


def test_it_can_write_no_record_but_its_own(account):
    ledger = Ledger(Api(Connection(str(account))), Home(Settings(namespace="opmedic")), "any")
    with pytest.raises(Forbidden, match="cannot create"):
        ledger.update(Ceiling, "dead-catalog-pod", lambda _: Ceiling(1, 0), guess=True)


def test_apprise_stays_unloaded_while_no_url_is_set(tmp_path):
    (tmp_path / "urls").write_text("# none yet\n")
    program = f"""
import sys
import functions.finding_changed.main as main, functions.pod_failed.main
from functions.core.model.settings import Settings
from functions.core.records.home import MemoryHome
settings = Settings(notify_file={str(tmp_path / "urls")!r})
notifier = main.Notifier(settings, None, home=MemoryHome(settings))
notifier.hint()
notifier.close()
sys.exit("apprise" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], cwd=PACKAGE_PARENT, check=True)
