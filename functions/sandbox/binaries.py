"""etcd, kube-apiserver, kubectl and helm, installed from conda-forge on first use."""

import asyncio
import fcntl
import os
import re
import shutil
import sys
from pathlib import Path

import platformdirs

from functions.sandbox.errors import SandboxError

DEFAULT_VERSION = "1.34"
HELM_VERSION = "4.2"
PROGRAMS = ("etcd", "kube-apiserver", "kubectl")


def binaries_folder(version: str | None = None) -> Path:
    """The folder that holds the programs, installing them if need be."""
    if assets := os.environ.get("KUBEBUILDER_ASSETS"):
        missing = [name for name in PROGRAMS if not shutil.which(name, path=assets)]
        if missing:
            raise SandboxError(f"KUBEBUILDER_ASSETS={assets} lacks {', '.join(missing)}")
        return Path(assets).resolve()

    version = version or os.environ.get("OPMEDIC_SANDBOX_KUBERNETES") or DEFAULT_VERSION
    if not re.fullmatch(r"1\.\d+(\.\d+)?", version):
        raise SandboxError(
            f"OPMEDIC_SANDBOX_KUBERNETES must be a version such as {DEFAULT_VERSION}, "
            f"not {version!r}"
        )
    # kubectl stays current: the one that came with 1.22 cannot render today's kustomizations.
    specs = [f"kubernetes-server {version}.*", "kubernetes-client", "etcd"]
    otherwise = f"Or set KUBEBUILDER_ASSETS to a folder that holds {', '.join(PROGRAMS)}."
    return installed(f"Kubernetes {version} and etcd", f"kubernetes-{version}", specs, otherwise)


def helm_program() -> Path:
    """Never the user's own, since the rendered manifests are compared byte for byte."""
    specs = [f"kubernetes-helm {HELM_VERSION}.*"]
    return installed(f"helm {HELM_VERSION}", f"helm-{HELM_VERSION}", specs) / "helm"


def installed(title: str, folder: str, specs: list[str], otherwise: str = "") -> Path:
    prefix = platformdirs.user_cache_path("opmedic") / folder
    try:
        _install_once(title, specs, prefix)
    except Exception as error:  # rattler's errors share no base class
        message = f"could not install {title} from conda-forge: {error}\n{otherwise}"
        raise SandboxError(message.strip()) from error
    return prefix / "bin"


def _install_once(title: str, specs: list[str], prefix: Path) -> None:
    complete = prefix / ".complete"
    if complete.exists():
        return
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with Path(f"{prefix}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if complete.exists():  # another process installed it while this one waited
            return
        shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted install left
        print(f"Installing {title}, once, into {prefix}", file=sys.stderr)
        asyncio.run(_install(specs, prefix))
        complete.touch()


async def _install(specs: list[str], prefix: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=True)
