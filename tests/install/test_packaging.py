"""opmedic as pip installs it, away from the checkout. These need a package index."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from functools import partial

import pytest
import urllib3

from functions.sandbox import objects
from functions.sandbox.child import LOOPBACK, Child, clean_environment, free_ports
from functions.sandbox.events import ping
from tests.install.manifests import INSTALLS, KNATIVE, ROOT, local_environment, pod_specs, render

pytestmark = pytest.mark.any_version
NO_CACHES = shutil.ignore_patterns("__pycache__")


def run(*command, code=0, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == code, result.stdout + result.stderr
    return result


def copy(name, folder):
    folder.mkdir(exist_ok=True)
    if (ROOT / name).is_dir():
        shutil.copytree(ROOT / name, folder / name, ignore=NO_CACHES)
    else:
        shutil.copy(ROOT / name, folder)


def instructions(name):
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    return re.findall(rf"^{name} (.*)", text, re.MULTILINE)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The Dockerfile's COPY and RUN, in a new virtual environment. Gives its folder and ENV."""
    root = tmp_path_factory.mktemp("image")
    workdir, path = root / "app", f"{root}/venv/bin{os.pathsep}{os.defpath}"
    sent = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    for *names, destination in map(str.split, instructions("COPY")):
        assert set(names) <= set(sent)
        assert destination in ("./", *names)
        for name in names:
            copy(name, workdir)
    venv.create(root / "venv", with_pip=True)
    for command in instructions("RUN"):
        # Compiling every dependency would take longer than all the rest. pip reads 0 as "no".
        run("sh", "-c", command, cwd=workdir, env=os.environ | {"PATH": path, "PIP_COMPILE": "0"})
    variables = dict(each.split("=") for line in instructions("ENV") for each in line.split())
    return workdir, clean_environment(root) | variables | {"PATH": path}


def in_pod(image, cluster, manifests, name):
    """The container's environment, but for the ways to the cluster and to the mounted file."""
    variables = image[1] | local_environment(manifests, name)
    variables |= {"KUBECONFIG": str(cluster.kubeconfig)}
    if "OPMEDIC_PLACEMENT_FILE" in variables:
        variables["OPMEDIC_PLACEMENT_FILE"] = str(KNATIVE / "base/config/placement.yaml")
    return variables


def is_healthy(url):
    with contextlib.suppress(urllib3.exceptions.HTTPError):
        return urllib3.request("GET", f"{url}/healthz", retries=False).status == 200


def test_the_image_starts_each_service(image, cluster, tmp_path):
    (command,) = map(json.loads, instructions("CMD"))
    manifests = render(KNATIVE)
    for name, spec in pod_specs(manifests).items():
        assert not spec["containers"][0].keys() & {"command", "args"}
        (port,) = free_ports(1)
        url = f"http://{LOOPBACK}:{port}"
        env = in_pod(image, cluster, manifests, name)
        env |= {"HOST": LOOPBACK, "PORT": str(port), "XDG_RUNTIME_DIR": str(tmp_path)}
        env["DEBUG"] = "true"  # a common name, which must not start the framework's debugger
        log = image[0] / f"{name}.log"  # a child runs in its log's folder
        child = Child(command, env, log)
        try:
            child.wait_ready(partial(is_healthy, url))
            assert "Debug mode: on" not in log.read_text()
            if name == "notify":  # it has no sweep
                continue
            assert urllib3.request("POST", url, headers=ping().headers, timeout=45).status == 204
            assert f'"function": "{env["FUNCTION_TARGET"]}", "message": "swept"' in log.read_text()
        finally:
            child.kill()


def test_the_image_runs_the_cronjob(image, cluster):
    manifests = render(INSTALLS["without-knative"])
    cluster.load(objects.catalog_pod(objects.catalog_source(), phase="Failed"))
    (container,) = pod_specs(manifests)["repair"]["containers"]
    command = container["command"] + container["args"]
    run(*command, cwd=image[0], env=in_pod(image, cluster, manifests, "repair"))
    assert not cluster.list("Pod")


def test_the_image_lacks_the_sandbox_and_the_demo_says_what_to_install(image):
    advice = run("opmedic", "demo", cwd=image[0], env=image[1], code=2).stderr.splitlines()[-1]
    python, *arguments = shlex.split(advice)
    assert python.startswith(str(image[0].parent / "venv/bin/python"))
    assert arguments == ["-m", "pip", "install", "opmedic[sandbox]"]


@pytest.mark.parametrize(
    ("working", "chosen"),
    [("docker podman buildah", "docker"), ("podman buildah", "podman"), ("buildah", "buildah")],
)
def test_make_image_takes_the_first_engine_that_works(tmp_path, working, chosen):
    for name in ("docker", "podman", "buildah"):
        (tmp_path / name).write_text(
            f'#!/bin/sh\necho {name} "$@"\nexit {int(name not in working)}'
        )
        (tmp_path / name).chmod(0o755)
    make = [shutil.which("make"), "--silent", "image", "IMAGE=mine:1"]
    assert run(*make, cwd=ROOT, env={"PATH": tmp_path}).stdout == f"{chosen} build --tag mine:1 .\n"


def test_make_image_says_that_it_needs_an_engine(tmp_path):
    result = run(shutil.which("make"), "image", cwd=ROOT, env={"PATH": tmp_path}, code=2)
    assert "no working docker, podman or buildah" in result.stderr


def test_the_demo_runs_from_a_wheel_built_from_a_git_url(tmp_path):
    repository, target = tmp_path / "repository", tmp_path / "venv"
    for name in (".gitignore", "pyproject.toml", "README.md", "functions", "knative"):
        copy(name, repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "All"]):
        run(*git, *step)
    pip = [sys.executable, "-m", "pip"]
    run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, f"git+{repository.as_uri()}")
    shutil.rmtree(repository)

    venv.create(target)
    run(*pip, "--python", target / "bin/python", "install", "--no-deps", *tmp_path.glob("*.whl"))
    # It borrows the dependencies. Python does not follow the .pth files among them to the checkout.
    (packages,) = target.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert "The final state is right" in run(target / "bin/opmedic", "demo", cwd=tmp_path).stdout
