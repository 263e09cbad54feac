"""A Subscription that asks for what does not exist, or for what another has already."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import change, create, delete, edit, expect
from functions.core.model.fixes import FixStep
from functions.core.model.objects import Ref
from functions.core.resources.catalogs import CATALOG_SOURCE, CatalogSource
from functions.core.resources.packages import PACKAGE_MANIFEST
from functions.core.resources.subscriptions import GENERATED_BY, Subscription
from functions.operator_stuck.install_steps import adopting
from functions.operator_stuck.offers import Offer
from functions.operator_stuck.rules.stale_generated_by import GeneratedByFacts
from functions.operator_stuck.rules.unresolvable_subscription import ResolutionFacts

_RULE = "unresolvable-subscription"
_NEWEST = "none"


@cure(_RULE, "no-package", proved=True)
def change_the_package(case: Case) -> Iterator[FixStep]:
    sub, offer = case.finding.subject, _offer(case)
    if not isinstance(sub, Subscription):
        return
    if offer and offer.key == "source":
        yield _pointing(sub, *_ask_for_a_catalog(case, sub, offer.choices))
    elif not sub.installed_csv:  # another package would be a second operator beside the first
        package = case.ask(
            "package",
            f"Which package of catalog {sub.source} should it install?",
            choices=offer.choices if offer else (),
            hint="" if offer else "The catalog's packages could not be read.",
            check=lambda answer: (
                "the catalog does not have that package" if answer == sub.package else ""
            ),
        )
        yield edit(
            sub,
            f"Set the package of Subscription {sub.name} to {package}.",
            change("spec.name", sub.package, package),
        )


@cure(_RULE, "no-starting-csv", proved=True)
def change_the_starting_csv(case: Case) -> Iterator[FixStep]:
    sub, offer = case.finding.subject, _offer(case)
    if not isinstance(sub, Subscription):
        return
    versions = offer.choices if offer and offer.key == "startingCSV" else ()
    last = sub.installed_csv and (
        f" {sub.installed_csv} was installed last, and an older version may not read its data."
    )
    version = case.ask(
        "startingCSV",
        f"Which CSV of {sub.package} should OLM install first?",
        choices=versions and (_NEWEST, *versions),
        hint=f"With {_NEWEST}, it installs the channel's newest.{last}",
        check=lambda answer: (
            "the channel does not have that CSV" if answer == sub.starting_csv else ""
        ),
    )
    if version == _NEWEST:
        says = f"Remove the startingCSV of Subscription {sub.name}, to get the channel's newest."
    else:
        says = f"Set the startingCSV of Subscription {sub.name} to {version}."
    new = None if version == _NEWEST else version
    yield edit(sub, says, change("spec.startingCSV", sub.starting_csv, new))


@cure(_RULE, "no-catalog", "wrong-catalog-namespace", proved=True)
def change_the_catalog(case: Case) -> Iterator[FixStep]:
    sub, offer = case.finding.subject, _offer(case)
    if not isinstance(sub, Subscription) or not offer:
        return
    fitting = [each for each in offer.choices if _may_serve(case, _catalog(each), sub)]
    if not fitting:
        return
    if case.finding.code == "wrong-catalog-namespace":  # it has named the catalog already
        namespace, name = fitting[0].split("/")
    else:
        namespace, name = _ask_for_a_catalog(case, sub, fitting)
    yield _pointing(sub, namespace, name)
    if case.needs:
        return
    # One lost catalog is one finding, however many name it.
    for other in map(case.view.get, case.finding.affects):
        if isinstance(other, Subscription) and other.ref != sub.ref:
            sees_it = namespace != sub.namespace or other.namespace == sub.namespace
            has_it = _may_serve(case, CATALOG_SOURCE.ref(namespace, name), other)
            if other.catalog == sub.catalog and sees_it and has_it:
                yield _pointing(other, namespace, name)


@cure(_RULE, "catalog-not-visible", proved=True)
def copy_the_catalog(case: Case) -> Iterator[FixStep]:
    """Into the Subscription's own namespace: in the global one it would reach every tenant."""
    sub = case.finding.subject
    if not isinstance(sub, Subscription) or not (catalog := case.view.get(sub.catalog)):
        return
    copy = CATALOG_SOURCE.ref(sub.namespace, catalog.name)
    if not case.view.get(copy):
        if catalog.serves_a_config_map or catalog.secrets:
            return  # those are in its own namespace, and a Secret is never read
        spec = {
            "sourceType": catalog.source_type,
            "image": catalog.image,
            "address": catalog.address,
            "grpcPodConfig": dict(catalog.pod_config),
            "updateStrategy": dict(catalog.update_strategy),
        }
        yield create(
            copy,
            f"Create a copy of catalog {catalog.name} in namespace {sub.namespace}.",
            like=sub,
            spec={key: value for key, value in spec.items() if value},
        )
    trust = f"OLM installs whatever catalog {sub.namespace}/{catalog.name} serves, with its rights."
    yield replace(_pointing(sub, sub.namespace, catalog.name), loses=trust)


@cure(_RULE, "package-subscribed-twice", proved=True)
def keep_one_subscription(case: Case) -> Iterator[FixStep]:
    facts = case.finding.facts
    rivals = map(case.view.get, facts.rivals if isinstance(facts, ResolutionFacts) else ())
    subs = {each.name: each for each in rivals if isinstance(each, Subscription)}
    if len(subs) < 2 or len({each.package for each in subs.values()}) > 1:
        return  # a dependency or a CSV asks for the package, and no second Subscription
    csvs = next(iter(subs.values())).csvs_of_package(case.view)
    if csvs[1:]:
        return  # one of the versions would have to go too
    kept = case.pick(
        "keep",
        f"Which Subscription should stay? {'; '.join(map(_describe, subs.values()))}.",
        subs,
        outline="Delete the other Subscriptions. The operator keeps running.",
    )
    # First, since a deletion starts a resolution, which can write an old status back.
    if csvs and kept.installed_csv != csvs[0].name:
        yield adopting(kept, csvs[0])
    for other in subs.values():
        if other is not kept:
            yield delete(
                other,
                f"Delete Subscription {other.name}. The operator keeps running.",
                only_if=[expect("spec.name", other.package)],
                loses=f"Only the channel, approval and config of {kept.name} then count, so OLM "
                "may upgrade or restart the operator.",
            )


@cure("stale-generated-by", "generating-plan-gone", proved=True)
def forget_the_deleted_plan(case: Case) -> Iterator[FixStep]:
    facts = case.finding.facts
    refs = facts.subscriptions if isinstance(facts, GeneratedByFacts) else ()
    for sub in filter(None, map(case.view.get, refs)):
        yield edit(
            sub,
            f"Remove the annotation {GENERATED_BY} from Subscription {sub.name}.",
            change(("metadata", "annotations", GENERATED_BY), sub.generated_by, None),
        )


def _offer(case: Case) -> Offer | None:
    facts = case.finding.facts
    return facts.offer if isinstance(facts, ResolutionFacts) else None


def _catalog(choice: str) -> Ref[CatalogSource]:
    return CATALOG_SOURCE.ref(*choice.split("/"))


def _ask_for_a_catalog(case: Case, sub: Subscription, choices: Sequence[str]) -> tuple[str, str]:
    answer = case.ask("source", f"Which catalog should {sub.package} come from?", choices)
    namespace, _, name = answer.partition("/")
    return (namespace, name) if name else (f"<namespace of {answer[1:]}", answer)


def _may_serve(case: Case, catalog: Ref[CatalogSource], sub: Subscription) -> bool:
    """False only if the catalog's packages are known, and lack this one."""
    packages = {
        each.name
        for each in case.view.list(PACKAGE_MANIFEST, sub.namespace)
        if (each.catalog_namespace, each.catalog_name) == (catalog.namespace, catalog.name)
    }
    return not packages or sub.package in packages


def _pointing(sub: Subscription, namespace: str, name: str) -> FixStep:
    changes = (
        change("spec.source", sub.source, name),
        change("spec.sourceNamespace", sub.source_namespace, namespace),
    )
    return edit(
        sub,
        f"Point Subscription {sub.namespace}/{sub.name} at catalog {name} in {namespace}.",
        *(each for each in changes if each.old != each.new),
    )


def _describe(sub: Subscription) -> str:
    installed = f", and has installed {sub.installed_csv}" if sub.installed_csv else ""
    return f"{sub.name} follows {sub.channel or 'the default channel'} of {sub.source}{installed}"
