"""Puts images straight into the storage folder of the real registry, which serves them.

A big layer is built once, kept in the cache, and only linked from there, so a push copies nothing.
"""

import contextlib
import hashlib
import io
import json
import platform
import tarfile
import tempfile
from pathlib import Path, PurePosixPath

from tests.real.cluster.addresses import REGISTRY
from tests.real.cluster.programs import CACHE

_OCI = "application/vnd.oci.image"
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_WORTH_CACHING = 20 * 2**20


class Link(str):
    """In a layer, a symbolic link to this path."""


class Registry:
    def __init__(self, folder):
        self._root = folder / "docker/registry/v2"
        self._layers = folder / "layers"

    def push(self, name, layers, config):
        repository, tag = name.removeprefix(f"{REGISTRY}/").split(":")
        blobs = [self._link(*self._archive(layer)) for layer in layers]
        image = {
            "os": "linux",
            "architecture": _ARCHITECTURES[platform.machine()],
            "config": config,
            "rootfs": {"type": "layers", "diff_ids": [blob["digest"] for blob in blobs]},
        }
        settings = self._store(image)
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{_OCI}.manifest.v1+json",
            "config": {"mediaType": f"{_OCI}.config.v1+json", **settings},
            "layers": [{"mediaType": f"{_OCI}.layer.v1.tar", **blob} for blob in blobs],
        }
        digest = self._store(manifest)["digest"]
        links = {f"_layers/{b['digest']}": b["digest"] for b in [*blobs, settings]}
        links |= {
            f"_manifests/revisions/{digest}": digest,
            f"_manifests/tags/{tag}/current": digest,
        }
        for place, target in links.items():
            _write(
                self._root / "repositories" / repository / place.replace(":", "/") / "link", target
            )
        return f"{REGISTRY}/{repository}:{tag}"

    def digest(self, name):
        repository, tag = name.removeprefix(f"{REGISTRY}/").split(":")
        tags = self._root / "repositories" / repository / "_manifests/tags"
        return (tags / tag / "current/link").read_text()

    def _blob(self, sha256):
        return self._root / "blobs/sha256" / sha256[:2] / sha256 / "data"

    def _store(self, document):
        text = json.dumps(document)
        sha256 = hashlib.sha256(text.encode()).hexdigest()
        _write(self._blob(sha256), text)
        return {"digest": f"sha256:{sha256}", "size": len(text)}

    def _link(self, file, sha256):
        self._blob(sha256).parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            self._blob(sha256).symlink_to(file)
        return {"digest": f"sha256:{sha256}", "size": file.stat().st_size}

    def _archive(self, layer):
        entries = dict(sorted(_entries(layer)))
        stats = {name: it.stat() for name, it in entries.items() if isinstance(it, Path)}
        versions = [(name, stat.st_size, stat.st_mtime) for name, stat in stats.items()]
        key = hashlib.sha256(repr([entries, versions]).encode()).hexdigest()
        is_big = sum(stat.st_size for stat in stats.values()) > _WORTH_CACHING
        folder = CACHE / "layers" if is_big else self._layers
        file, checksum = folder / f"{key}.tar", folder / f"{key}.sha256"
        if not checksum.exists():
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
                _write_tar(draft, entries)
                draft.seek(0)
                sha256 = hashlib.file_digest(draft, "sha256").hexdigest()
            Path(draft.name).rename(file)
            _write(checksum, sha256)
        return file, checksum.read_text()


def _entries(layer):
    for name, source in layer.items():
        name = name.strip("/")
        if isinstance(source, Path) and source.is_dir():
            for file in filter(Path.is_file, source.rglob("*")):
                yield str(PurePosixPath(name, file.relative_to(source))), file
        else:
            yield name, source


def _write_tar(file, entries):
    folders = {str(parent) for name in entries for parent in PurePosixPath(name).parents}
    with tarfile.open(fileobj=file, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for name in sorted(folders - {"."}):
            member = tarfile.TarInfo(name)
            member.type, member.mode = tarfile.DIRTYPE, 0o1777 if name == "tmp" else 0o755
            tar.addfile(member)
        for name, source in entries.items():
            member = tarfile.TarInfo(name)
            member.mode, content = 0o755, b""
            if isinstance(source, Link):
                member.type, member.linkname = tarfile.SYMTYPE, source
            elif isinstance(source, Path):
                # Python trusts its bytecode only if the source has kept its time.
                member.mtime, content = int(source.stat().st_mtime), source.read_bytes()
            else:
                content = source.encode() if isinstance(source, str) else source
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))


def _write(file, text):
    """Whole or not at all, since others may be reading."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:
        draft.write(text)
    Path(draft.name).rename(file)
