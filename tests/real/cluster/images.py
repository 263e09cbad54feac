"""Layers made from this machine's programs, as no base image can be pulled.

A layer maps a path in the image to a file or folder (a Path), or to its content.
"""

import compileall
import functools
import re
import subprocess
import sys
import sysconfig
import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from tests.real.cluster import programs
from tests.real.cluster.registry import Link

CHECKOUT = Path(__file__).parents[3]
_LIBRARY = f"/usr/local/lib/python{sysconfig.get_python_version()}"
_PACKAGES = "/packages"
_UNUSED = re.compile(
    r"^(test|idlelib|tkinter|ensurepip|lib2to3|site-packages|config-[^/]*|kubernetes/aio|\.\.)/"
    r"|\.opt-\d\.pyc$|_tkinter"
)


@functools.cache
def busybox():
    """/bin/sh and the usual commands, and /tmp."""
    program = programs.find("busybox")
    names = subprocess.check_output([program, "--list"], text=True).split()
    links = {f"/bin/{name}": Link("busybox") for name in names}
    return {**links, "/bin/busybox": program, "/tmp/.keep": ""}


def python(*requirements):
    """Layers with `python`, and with these packages, which must be installed here."""
    return [busybox(), _interpreter(), *([_packages(requirements)] if requirements else [])]


def opmedic():
    """The layers of this checkout, laid out as in the Dockerfile."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    compileall.compile_dir(CHECKOUT / "functions", quiet=1)
    own = {
        "/app/functions": CHECKOUT / "functions",
        f"{_PACKAGES}/opmedic.pth": "/app\n",
        f"{_PACKAGES}/opmedic-{project['version']}.dist-info/METADATA": (
            f"Metadata-Version: 2.1\nName: opmedic\nVersion: {project['version']}\n"
        ),
    }
    own |= {f"/usr/local/bin/{name}": _script(to) for name, to in project["scripts"].items()}
    return [*python(*project["dependencies"]), own]


@functools.cache
def _interpreter():
    library, program = Path(sysconfig.get_path("stdlib")), Path(sys.executable).resolve()
    names = (str(file.relative_to(library)) for file in library.rglob("*") if file.is_file())
    layer = {f"{_LIBRARY}/{name}": library / name for name in names if not _UNUSED.search(name)}
    layer[f"{_LIBRARY}/sitecustomize.py"] = f"import site\nsite.addsitedir('{_PACKAGES}')\n"
    layer["/usr/local/bin/python"] = program
    return layer | _shared_libraries([program, *_extensions(layer)])


@functools.cache
def _packages(requirements):
    layer, seen = {}, set()
    wanted = [Requirement(text) for text in requirements]
    while wanted:
        requirement = wanted.pop()
        if (key := (requirement.name.lower(), *sorted(requirement.extras))) in seen:
            continue
        seen.add(key)
        package = metadata.distribution(requirement.name)
        files = (file for file in package.files if not _UNUSED.search(str(file)))
        layer |= {f"{_PACKAGES}/{f}": Path(f.locate()) for f in files if f.locate().is_file()}
        for script in package.entry_points.select(group="console_scripts"):
            layer[f"/usr/local/bin/{script.name}"] = _script(script.value)
        for needed in map(Requirement, package.requires or []):
            extras = ["", *requirement.extras]
            if not needed.marker or any(needed.marker.evaluate({"extra": e}) for e in extras):
                wanted.append(needed)
    return layer | _shared_libraries(_extensions(layer))


def _extensions(layer):
    return [file for name, file in layer.items() if name.endswith(".so")]


def _shared_libraries(files):
    listing = subprocess.run(["ldd", *files], capture_output=True, text=True).stdout
    libraries = {f"/usr/lib/{n}": Path(p) for n, p in re.findall(r"\t(\S+) => (/\S+)", listing)}
    return libraries | {loader: Path(loader) for loader in re.findall(r"\t(/\S+) \(", listing)}


def _script(target):
    call = f"pkgutil.resolve_name('{target}')()"
    return f"#!/usr/local/bin/python\nimport pkgutil, sys\nsys.exit({call})\n"
