"""The OLM that the person supplies."""

import functools
import os
import shutil
from pathlib import Path

from functions.sandbox.crds import read_crds

VARIABLE = "OPMEDIC_SANDBOX_OLM"
PROGRAMS = ("catalog", "olm", "opm", "cpb", "grpc_health_probe")


def folder():
    return Path(os.environ[VARIABLE]).expanduser().resolve()


@functools.cache
def crds():
    return read_crds(folder() / "crds")


@functools.cache
def is_old():
    """Whether it is 0.20 or a near release. A program built from source does not know its version,
    so this goes by `grpcPodConfig.affinity`, which came with 0.26."""
    (catalogs,) = [crd for crd in crds() if crd["spec"]["names"]["kind"] == "CatalogSource"]
    spec = catalogs["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    return "affinity" not in spec["properties"]["grpcPodConfig"]["properties"]


def what_is_missing():
    """A message for the person, or None if the tests can run."""
    if not os.environ.get(VARIABLE):
        problem = f"{VARIABLE} is not set"
    elif absent := [name for name in PROGRAMS if not shutil.which(folder() / name)]:
        problem = f"{folder()} has no program named {' or '.join(absent)}"
    elif not crds():
        problem = f"{folder() / 'crds'} has no .yaml file"
    else:
        return None
    return f"These tests need the real OLM, and {problem}. See docs/contributing.md."
