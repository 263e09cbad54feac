"""The same objects through every view: in memory, by event, in a sweep, live, and from a dump.

All but the first run the product's own readers. In the API server's place stands `Served`, since
a real one would refuse many rows of a table, and would rewrite their times and uids.
"""

import json
import tempfile
from collections import Counter
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from functions.core.dumps.layout import list_path
from functions.core.dumps.reader import read_dump
from functions.core.dumps.saved_logs import log_path
from functions.core.engine.rights import cluster_rights
from functions.core.engine.survey import survey
from functions.core.engine.triggers import Triggers
from functions.core.hosts import cloud_events
from functions.core.kube.api import Api
from functions.core.kube.cluster import Cluster, FarCluster
from functions.core.kube.connection import Response
from functions.core.kube.live import CachedView
from functions.core.model.actions import Right
from functions.core.model.evidence import ContainerRun, Evidence, Tail
from functions.core.model.fields import Fields
from functions.core.model.settings import Settings
from functions.core.model.view import MemoryView
from functions.core.resources.cluster import CRD
from functions.registry import FUNCTIONS, load_rules
from functions.sandbox.events import object_event
from tests.support.dumps import as_list
from tests.support.logs import logs_in, without_logs

_KINDS = {kind.plural: kind for kind in load_rules(Settings()).kinds}


class Served:
    """A stand-in for the connection to an API server. It fails on a read beyond `rights`."""

    def __init__(self, objects, rights=None, evidence=tuple(Evidence)):
        self._objects = without_logs(objects)
        self._logs = logs_in(objects)
        self._custom = {(kind.group, kind.plural): kind for kind in _custom_kinds(objects)}
        self._evidence = evidence
        self._rights = rights
        self.undeclared = set()

    def send(self, method, path, headers, body, seconds, read=b"".join):
        assert method == "GET"
        code, answer = self._answer(urlsplit(path), headers["Accept"])
        data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        return Response(code, {}, read(iter([data])) if code == 200 else data)

    def _answer(self, url, accept):
        if url.path == "/apis":
            crds = (CRD.parse(obj) for obj in self._objects if obj["kind"] == CRD.name)
            return 200, {"items": [_discovered(crd) for crd in crds]}
        segments = [unquote(each) for each in url.path.split("/")]
        group = "" if segments[1] == "api" else segments[2]
        segments = segments[3:] if segments[1] == "api" else segments[4:]
        namespace = ""
        if len(segments) > 2:
            _, namespace, *segments = segments
        if segments[2:] == ["log"]:
            return self._log(namespace, segments[1], dict(parse_qsl(url.query)))
        custom = self._custom.get((group, segments[0]))
        kind, name = custom or _KINDS[segments[0]], "".join(segments[1:])
        verb = "get" if name else "list"
        if custom:
            self._require(Evidence.CUSTOM_RESOURCES)
        elif self._rights and not {Right(verb, kind), Right(verb, kind, "", name)} & self._rights:
            self.undeclared.add(f"{verb} {kind.plural}")
        found = [obj for obj in self._objects if obj["kind"] == kind.name]
        if name:
            found = [obj for obj in found if _address(obj) == (namespace, name)]
            return (200, found[0]) if found else (404, {"details": {"name": name}})
        query = dict(parse_qsl(url.query))
        found = [o for o in found if namespace in ("", _address(o)[0]) and _is_selected(o, query)]
        if "as=Table" in accept:
            rows = [{"cells": [_address(o)[1], len(o.get("data") or {})]} for o in found]
            return 200, {"columnDefinitions": [{"name": "Name"}, {"name": "Data"}], "rows": rows}
        if "PartialObjectMetadata" in accept:
            found = [{"metadata": obj["metadata"]} for obj in found]
        return 200, {"items": found}

    def _log(self, namespace, pod, query):
        self._require(Evidence.LOGS)
        run = ContainerRun(namespace, pod, query["container"], "previous" in query)
        if run not in self._logs:
            return 400, {"message": "the row has no such log"}
        lines = self._logs[run].splitlines(keepends=True)[-int(query["tailLines"]) :]
        return 200, b"".join(lines)[: int(query["limitBytes"])]

    def _require(self, evidence):
        if evidence not in self._evidence:
            self.undeclared.add(f"reads={evidence}")


class Refusing(Served):
    """It fails each list of one resource."""

    def __init__(self, objects, plural, code=403):
        super().__init__(objects)
        self._plural, self._code = plural, code

    def _answer(self, url, accept):
        if url.path.endswith(f"/{self._plural}"):
            return self._code, {"message": "no"}
        return super()._answer(url, accept)


def _custom_kinds(objects):
    crds = (CRD.parse(obj) for obj in objects if obj["kind"] == CRD.name)
    known = {kind.resource for kind in _KINDS.values()}
    return [crd.custom_kind for crd in crds if crd.custom_kind and crd.name not in known]


def _discovered(crd):
    resource = {"resource": crd.plural, "responseKind": {"kind": crd.kind_name}, "scope": crd.scope}
    versions = [
        {
            "version": each.name,
            "resources": [
                resource
                | {"subresources": [{"subresource": "status"}] * each.has_status_subresource}
            ],
        }
        for each in crd.versions
        if each.is_served
    ]
    return {"metadata": {"name": crd.group}, "versions": versions}


def _address(obj):
    return obj["metadata"].get("namespace", ""), obj["metadata"]["name"]


def _is_selected(obj, query):
    labels = obj["metadata"].get("labels") or {}
    for term in filter(None, query.get("labelSelector", "").split(",")):
        key, has_value, value = term.removeprefix("!").partition("=")
        if (labels.get(key) == value if has_value else key in labels) == term.startswith("!"):
            return False
    for term in filter(None, query.get("fieldSelector", "").split(",")):
        path, _, value = term.partition("=")
        if (Fields(obj).text(*path.removesuffix("!").split(".")) == value) == path.endswith("!"):
            return False
    return True


def walked(source, rules, now):
    """The findings of a walk in which no check may fail."""
    findings, gaps = survey(source, rules, now)
    for error in gaps.errors:
        raise error
    return findings


def _examine(rules, objects, view, now):
    for obj in objects:
        examination = rules.examine(obj, view, now)
        for error in examination.errors:
            raise error
        yield from (rules.completed(each, view) for each in examination.findings)


def _once_each(findings):
    found = {}
    for finding in findings:
        found[finding.key] = found.get(finding.key, finding).joined(finding)
    return list(found.values())


def _by_function(objects, rules):
    """Each function under an account that has only the rights which its declarations give it."""
    for function in FUNCTIONS.values():
        own = rules.of(function)
        server = Served(objects, cluster_rights(function, own), own.evidence)
        yield function, own, Api(server)
        assert not server.undeclared, f"no rule of {function.target} declares these reads"


def in_memory(objects, rules, now):
    kinds = {kind.name: kind for kind in [*_custom_kinds(objects), *rules.kinds]}
    known = [kinds[obj["kind"]].parse(obj) for obj in objects if obj["kind"] in kinds]
    tails = {run: Tail.of(data) for run, data in logs_in(objects).items()}
    return _once_each(_examine(rules, known, MemoryView(known, tails), now))


def by_event(objects, rules, now):
    findings = []
    for function, own, api in _by_function(objects, rules):
        triggers = Triggers(function, own)
        for obj in without_logs(objects):
            event = object_event(obj)
            if change := cloud_events.parse(event.headers, event.body, triggers.by_kind):
                view = CachedView(api)
                checked = map(view.get, triggers.objects_to_check(change, view, now))
                findings += _examine(own, filter(None, checked), view, now)
    return _once_each(findings)


def in_a_sweep(objects, rules, now):
    findings = []
    for _, own, api in _by_function(objects, rules):
        findings += walked(Cluster(api, own.listed_kinds, scans=own.scans), own, now)
    return _once_each(findings)


def live(objects, rules, now):
    cluster = FarCluster(Api(Served(objects)), rules.listed_kinds, scans=rules.scans)
    cluster.start_reading()
    return walked(cluster, rules, now)


def from_a_dump(objects, rules, now):
    with tempfile.TemporaryDirectory() as folder:
        save(objects, Path(folder))
        dump = read_dump([folder], rules.kinds)
        dump.covers = lambda *_: True  # a row holds all that there is
        return walked(dump, rules, now)


def save(objects, folder):
    """A row as a folder for `diagnose -f`."""
    files = {log_path(run): data for run, data in logs_in(objects).items()}
    files["dump.json"] = json.dumps(as_list(without_logs(objects))).encode()
    for kind in _custom_kinds(objects):  # only a list of its own shows that there are no more
        items = [obj for obj in objects if obj["kind"] == kind.name]
        listed = {"apiVersion": kind.api_version, "kind": f"{kind.name}List", "items": items}
        files[f"resources/{list_path(kind, '')}"] = json.dumps(listed).encode()
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


def in_every_view(objects, rules, now, is_silent=False):
    """The findings, once every view has given the same, and each write has been declared.

    No event tells of a fault that `is_silent`, as of a pod that is Ready and does no work.
    """

    def essence(findings):
        return {
            (f.rule, str(f.subject.ref)): (f.grace, [(a.right, a.object.ref) for a in f.actions])
            for f in findings
        }

    def words(findings):
        return {(f.rule, str(f.subject.ref)): (f.quoted().evidence, f.remedy) for f in findings}

    objects = sorted(objects, key=lambda obj: "/".join(_address(obj)))  # as a server lists them
    expected = in_memory(objects, rules, now)
    names = Counter((obj["kind"], *_address(obj)) for obj in without_logs(objects))
    twice = "".join(f"; the row has {name} twice" for name, n in names.items() if n > 1)
    for view in (*([] if is_silent else [by_event]), in_a_sweep, live, from_a_dump):
        found = view(objects, rules, now)
        assert essence(found) == essence(expected), f"{view.__name__} differs from in_memory{twice}"
        assert words(found) == words(expected), f"{view.__name__} words it differently"
    for finding in expected:
        assert {action.right for action in finding.actions} <= set(rules.rules[finding.rule].writes)
    return [finding.quoted() for finding in expected]
