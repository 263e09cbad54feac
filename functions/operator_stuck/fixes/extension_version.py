from collections.abc import Iterator

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import change, edit
from functions.core.model.fixes import FixStep
from functions.core.resources.extensions import Extension


@cure("stuck-extension", "no-upgrade-edge", proved=False)
def ask_for_another_version(case: Case) -> Iterator[FixStep]:
    extension = case.finding.subject
    if not (isinstance(extension, Extension) and (old := extension.wanted_version)):
        return
    version = case.ask(
        "version",
        f"Which version of {extension.package} should it ask for?",
        hint=f"Give {extension.version} to stay, or one that the catalog upgrades to from there.",
        check=lambda answer: (
            "that is the version that it cannot upgrade to" if answer == old else ""
        ),
    )
    yield edit(
        extension,
        f"Set the version of ClusterExtension {extension.name} to {version}.",
        change("spec.source.catalog.version", old, version),
    )
