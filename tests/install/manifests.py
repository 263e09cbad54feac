"""The manifests as kubectl and helm render them."""

import functools
import itertools
import json
import os
import re
import subprocess
from pathlib import Path

import yaml

from functions.sandbox.binaries import binaries_folder, helm_program
from functions.sandbox.function_process import SOURCES
from manifests.rendering import CHART, KNATIVE, ROOT

OVERLAYS = sorted(folder.name for folder in (KNATIVE / "overlays").iterdir())
INSTALLS = {"full": KNATIVE} | {name: KNATIVE / "overlays" / name for name in OVERLAYS}
SERVED = SOURCES | {"notify": "functions/finding_changed/main.py"}
NEED_NO_OLM = {"release_leader_lock", "explain_operator"}
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def _objects(result):
    assert (result.returncode, result.stderr) == (0, "")
    return list(filter(None, yaml.load_all(result.stdout, LOADER)))


@functools.cache
def render(folder):
    command = [binaries_folder() / "kubectl", "kustomize", folder]
    return _objects(subprocess.run(command, capture_output=True, text=True))


@functools.cache
def helm_template(values, namespace="opmedic", *flags):
    command = [helm_program(), "template", "opmedic", CHART, "-n", namespace, "--values=-"]
    return subprocess.run([*command, *flags], input=values, capture_output=True, text=True)


def chart(namespace="opmedic", **values):
    return _objects(helm_template(json.dumps(values), namespace))


def released(install):
    lines = (ROOT / f"tests/fixtures/released-install/{install}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def own_kustomization(folder, base, **fields):
    """A user's, built on one of opmedic's."""
    folder.mkdir(exist_ok=True)
    fields["resources"] = [os.path.relpath(base, folder)]
    (folder / "kustomization.yaml").write_text(json.dumps(fields))
    return folder


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def by_name(objects, kind):
    return {obj["metadata"]["name"]: obj for obj in objects if obj["kind"] == kind}


def pod_templates(objects):
    """Those of the Services, the Deployment and the CronJob, by their names."""
    owners = by_name(objects, "Service") | by_name(objects, "Deployment")
    specs = {name: obj["spec"] for name, obj in owners.items()}
    for name, obj in by_name(objects, "CronJob").items():
        specs[name] = obj["spec"]["jobTemplate"]["spec"]
    return {name: spec["template"] for name, spec in specs.items()}


def pod_specs(objects):
    return {name: template["spec"] for name, template in pod_templates(objects).items()}


def environment(objects, name):
    """The variables that a kubelet would give the container."""
    (container,) = pod_specs(objects)[name]["containers"]
    (source,) = container["envFrom"]
    config_maps = by_name(objects, "ConfigMap")
    variables = dict(config_maps[source["configMapRef"]["name"]]["data"])
    for variable in container["env"]:
        if reference := variable.get("valueFrom", {}).get("configMapKeyRef"):
            value = config_maps[reference["name"]]["data"][reference["key"]]
        else:
            value = re.sub(r"\$\((\w+)\)", lambda used: variables[used[1]], variable["value"])
        variables[variable["name"]] = value
    return variables


def local_environment(objects, name):
    """For a process on this machine, where the Broker's address leads nowhere."""
    return environment(objects, name) | {"K_SINK": "", "OPMEDIC_NOTIFY_FILE": ""}


def mounted_file(objects, name, path):
    """The text that the container would find at this path."""
    spec, path = pod_specs(objects)[name], Path(path)
    mounts = {mount["mountPath"]: mount["name"] for mount in spec["containers"][0]["volumeMounts"]}
    (volume,) = [volume for volume in spec["volumes"] if volume["name"] == mounts[str(path.parent)]]
    return by_name(objects, "ConfigMap")[volume["configMap"]["name"]]["data"][path.name]


def granted(objects, account, binding_kinds=("ClusterRoleBinding", "RoleBinding")):
    """Every (verb, group, resource, name) that the account's bindings give it."""
    roles = [
        by_name(objects, binding["roleRef"]["kind"])[binding["roleRef"]["name"]]
        for binding in objects
        if binding["kind"] in binding_kinds
        and any(subject["name"] == account for subject in binding["subjects"])
    ]
    return {
        right
        for role in roles
        for rule in role["rules"]
        for right in itertools.product(
            rule["verbs"], rule["apiGroups"], rule["resources"], rule.get("resourceNames", [""])
        )
    }
