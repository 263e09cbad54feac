"""The manifests as kubectl renders them."""

import functools
import subprocess
from pathlib import Path

import yaml

from functions.sandbox.binaries import binaries_folder

ROOT = Path(__file__).parents[2]
KNATIVE = ROOT / "knative"
OVERLAYS = sorted(folder.name for folder in (KNATIVE / "overlays").iterdir())
INSTALLS = {"full": KNATIVE} | {name: KNATIVE / "overlays" / name for name in OVERLAYS}


@functools.cache
def render(folder):
    command = [binaries_folder() / "kubectl", "kustomize", folder]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return list(yaml.safe_load_all(result.stdout))


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def by_name(objects, kind):
    return {obj["metadata"]["name"]: obj for obj in objects if obj["kind"] == kind}


def pod_specs(objects):
    """Those of the Services and of the CronJob, by their names."""
    specs = {name: obj["spec"] for name, obj in by_name(objects, "Service").items()}
    for name, obj in by_name(objects, "CronJob").items():
        specs[name] = obj["spec"]["jobTemplate"]["spec"]
    return {name: spec["template"]["spec"] for name, spec in specs.items()}


def environment(objects, name):
    """The variables that a kubelet would give the container."""
    (container,) = pod_specs(objects)[name]["containers"]
    (source,) = container["envFrom"]
    settings = by_name(objects, "ConfigMap")[source["configMapRef"]["name"]]["data"]
    return settings | {variable["name"]: variable["value"] for variable in container["env"]}


def mounted_file(objects, name, path):
    """The text that the container would find at this path."""
    spec, path = pod_specs(objects)[name], Path(path)
    mounts = {mount["mountPath"]: mount["name"] for mount in spec["containers"][0]["volumeMounts"]}
    (volume,) = [volume for volume in spec["volumes"] if volume["name"] == mounts[str(path.parent)]]
    return by_name(objects, "ConfigMap")[volume["configMap"]["name"]]["data"][path.name]


def granted(objects, account):
    """Every (verb, resource) that the account's bindings give it."""
    roles = [
        by_name(objects, binding["roleRef"]["kind"])[binding["roleRef"]["name"]]
        for binding in objects
        if any(subject["name"] == account for subject in binding.get("subjects", []))
    ]
    rules = [rule for role in roles for rule in role["rules"]]
    return {
        (v, resource) for rule in rules for v in rule["verbs"] for resource in rule["resources"]
    }
