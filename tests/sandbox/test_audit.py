"""The audit log gives each request with its answer."""

import json

from functions.sandbox import audit


def test_it_waits_for_the_requests_so_far_on_a_server_that_is_never_idle(tmp_path, monkeypatch):
    file = tmp_path / "audit.log"

    def log(name, stage, **more):
        entry = {"auditID": name, "stage": stage, "verb": "get", "requestURI": name, "user": {}}
        with file.open("a") as lines:
            print(json.dumps(entry | more), file=lines)

    def wait_until(probe, what):
        assert not probe()
        log("/second", "RequestReceived")
        log("/first", "ResponseComplete", responseStatus={"code": 200})
        assert probe()

    monkeypatch.setattr(audit, "wait_until", wait_until)
    log("/first", "RequestReceived")

    assert [(each.path, each.code) for each in audit.AuditLog(file).requests()] == [("/first", 200)]
