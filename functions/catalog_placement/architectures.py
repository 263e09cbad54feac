"""CPU architectures, as required node affinity."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from functions.catalog_placement.scheduling import REQUIRED
from functions.core.model.fields import Fields
from functions.core.model.settings import suggest
from functions.core.resources.catalogs import CatalogSource

ANNOTATION = "opmedic/architectures"
LABEL = "kubernetes.io/arch"
_KNOWN = ("386", "amd64", "arm", "arm64", "loong64", "mips64le", "ppc64le", "riscv64", "s390x")
_SYNONYMS = {"x86_64": "amd64", "x86-64": "amd64", "x64": "amd64", "aarch64": "arm64"}


def known_architecture(name: str) -> str:
    if name not in _KNOWN:
        meant = name.lower().removeprefix("linux/")
        advice = suggest(_SYNONYMS.get(meant, meant), _KNOWN)
        raise ValueError(f"{name[:40]!r} is not a value of {LABEL}; {advice}")
    return name


def annotated_architectures(source: CatalogSource) -> list[str]:
    """Separated by commas or spaces, or written as the policy's list. ValueError if misspelt."""
    names = re.findall(r"""[^\s,\[\]"']+""", source.architectures)
    return [known_architecture(name) for name in names]


def restricted_to(architectures: Sequence[str], affinity: Mapping[str, Any]) -> dict[str, Any]:
    """A node needs to match only one term, so the requirement goes into each."""
    requirement = {"key": LABEL, "operator": "In", "values": list(dict.fromkeys(architectures))}
    node_affinity = Fields(Fields(affinity).mapping("nodeAffinity"))
    terms = [
        {**term.raw, "matchExpressions": [*term.sequence("matchExpressions"), requirement]}
        for term in node_affinity.each(REQUIRED, "nodeSelectorTerms") or [Fields({})]
    ]
    required = {REQUIRED: {"nodeSelectorTerms": terms}}
    return {**affinity, "nodeAffinity": {**node_affinity.raw, **required}}
