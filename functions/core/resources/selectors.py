"""Label selectors."""

import re
from collections.abc import Mapping
from typing import Any

from functions.core.model.face import Face, mapping, parts, text, texts

_PLAIN_LABEL = re.compile(r"[-\w./]+=[-\w.]+", re.ASCII)


def as_query(labels: Mapping[str, Any]) -> str:
    """For the API server. A label that it would misread is left out, so it selects more."""
    return ",".join(filter(_PLAIN_LABEL.fullmatch, (f"{k}={v}" for k, v in sorted(labels.items()))))


class SelectorTerm(Face):
    key = text("key")
    operator = text("operator")
    values = texts("values")

    def is_met_by(self, labels: Mapping[str, Any]) -> bool:
        if self.operator in ("Exists", "DoesNotExist"):
            return (self.key in labels) == (self.operator == "Exists")
        return (labels.get(self.key) in self.values) == (self.operator == "In")


class Selector(Face):
    """An empty one selects everything."""

    labels = mapping("matchLabels")
    requirements = parts("matchExpressions", SelectorTerm)

    def selects(self, labels: Mapping[str, Any]) -> bool:
        return self.labels.items() <= labels.items() and all(
            each.is_met_by(labels) for each in self.requirements
        )

    def describe(self) -> str:
        terms = [f"{key}={value}" for key, value in self.labels.items()]
        terms += [" ".join([r.key, r.operator, *r.values]) for r in self.requirements]
        return ", ".join(terms)
