"""A Ready operator from Helm with resources, a log and a Lease, and the lines that it may log."""

import pytest

from tests.operator_stuck import helm_world as h
from tests.operator_stuck import world as w
from tests.operator_stuck.world import OLD, ago
from tests.support.logs import crd, log, recurring
from tests.support.table import ALL_RULES, NOW
from tests.support.views import in_every_view

USER = "system:serviceaccount:shop:db"
POD_NAME = "db-1-a"
LONG_AGO, AN_HOUR_AGO = ago(500), ago(60)


def since(time=OLD, **container):
    state = {"name": "main", "ready": True, "state": {"running": {"startedAt": time}}}
    status = {"containerStatuses": [state | container]}
    return {"spec": {"containers": [{"name": "main"}]}, "status": status}


def definition(kind="Db", group="x.io", established=LONG_AGO, **spec):
    status = w.shows(w.condition("Established", since=established))
    return w.merged(crd(kind, group, **spec), status | w.born(established))


def running(*more, pod=None, **patches):
    parts = h.parts() | {"crd": definition()}
    return w.changed(parts, *more, pod=w.merged(since(), pod or {}), **patches)


def started_with(*args, **env):
    variables = [{"name": name, "value": value} for name, value in env.items()]
    return h.template(containers=[{"name": "main", "args": list(args), "env": variables}])


def db(name="new", namespace="shop", created=AN_HOUR_AGO, status=None, **metadata):
    known = {"name": name, "namespace": namespace, "creationTimestamp": created, "generation": 1}
    whole = {"apiVersion": "x.io/v1", "kind": "Db", "metadata": known | metadata}
    return whole | ({"status": status} if status else {})


def handled(name="old", created=LONG_AGO, *conditions, **metadata):
    ready = w.condition("Ready", since=created)
    status = {"observedGeneration": 1, "conditions": list(conditions or [ready])}
    return db(name, created=created, status=status, **metadata)


def failing(message, time=OLD):
    return handled("old", LONG_AGO, w.condition("Ready", "Failed", message, "False", time))


def lease(renewed=w.NEW, holder=f"{POD_NAME}_1", name="leader"):
    spec = {"holderIdentity": holder, "renewTime": renewed, "leaseDurationSeconds": 15}
    return w.obj("Lease", name, spec=spec)


def logs(text, previous=False):
    return log(h.pod(), text, "main", previous)


def error(message):
    return f"E0101 00:00:00.000000       1 main.go:1] {message}"


def keeps_logging(message):
    return logs(recurring(error(message)))


def forbidden(verb="list", resource="configmaps", group="", namespace="", user=USER):
    where = f'in the namespace "{namespace}"' if namespace else "at the cluster scope"
    return (
        f'{resource} is forbidden: User "{user}" cannot {verb} resource "{resource}" in API group '
        f'"{group}" {where}'
    )


def table(rows):
    """A row is (objects, "rule: code", words in the finding...), or only objects if healthy."""

    @pytest.mark.parametrize("row", rows.values(), ids=rows)
    def test(row):
        objects, *expected = row
        found = in_every_view(objects, ALL_RULES, NOW, is_silent=True)
        assert [f"{each.rule}: {each.code}" for each in found] == expected[:1]
        for each in found:
            said = f"{each.problem} {each.evidence} {each.remedy}"
            assert [words for words in expected[1:] if words not in said] == [], said
            assert each.facts

    return test
