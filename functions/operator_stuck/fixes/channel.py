from collections.abc import Iterator

from functions.core.cures.cure import Case, cure
from functions.core.cures.steps import change, edit
from functions.core.model.fixes import FixStep
from functions.core.resources.packages import PackageManifest
from functions.core.resources.subscriptions import Subscription
from functions.operator_stuck.offers import package_of
from functions.operator_stuck.rules.dead_end_channel import DeadEndFacts


@cure("unresolvable-subscription", "no-channel", proved=True)
def change_the_channel(case: Case) -> Iterator[FixStep]:
    sub = case.finding.subject
    if not isinstance(sub, Subscription):
        return
    package = package_of(sub, case.view)
    channel = case.ask(
        "channel",
        f"Which channel of {sub.package} should it follow?",
        choices=[each.name for each in package.channels] if package else (),
        hint=_hint(sub, package) if package else "The catalog's channels could not be read.",
        check=lambda answer: (
            "that is the current channel, which does not exist" if answer == sub.channel else ""
        ),
    )
    yield _following(sub, channel)


@cure("dead-end-channel", "no-upgrade-path", proved=False)
def take_a_channel_that_leads_on(case: Case) -> Iterator[FixStep]:
    sub, facts = case.finding.subject, case.finding.facts
    if isinstance(sub, Subscription) and isinstance(facts, DeadEndFacts) and facts.channels:
        question = f"Which channel should upgrade {facts.installed}?"
        yield _following(sub, case.ask("channel", question, facts.channels))


def _following(sub: Subscription, channel: str) -> FixStep:
    return edit(
        sub,
        f"Set the channel of Subscription {sub.name} to {channel}.",
        change("spec.channel", sub.channel, channel),
    )


def _hint(sub: Subscription, package: PackageManifest) -> str:
    heads = ", ".join(f"{each.name} ends at {each.head}" for each in package.channels)
    installed = f"{sub.installed_csv} is installed. " if sub.installed_csv else ""
    return f"{installed}The default is {package.default_channel}; {heads}."
