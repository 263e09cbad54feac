"""The status patch that makes OLM plan afresh, and the cases in which it must not be made."""

from dataclasses import dataclass

from functions.core.model.actions import Patch, Right
from functions.core.model.findings import Repair
from functions.core.model.view import View
from functions.core.resources.subscriptions import SUBSCRIPTION, Subscription

PATCH_STATUS = Right("patch", SUBSCRIPTION, "status")
# The rule whose mode says whether a CSV that someone may have deleted is installed again.
REINSTALLING_RULE = "missing-csv"
IF_UNINSTALLED = "If the operator was meant to go, delete the Subscription instead."
_RESET = "Remove status.state and status.currentCSV; OLM then creates a new plan."


@dataclass(frozen=True)
class Reset:
    remedy: str
    patch: Patch | None = None

    def repair(self, needs_consent_of: str) -> Repair | None:
        return Repair((self.patch,), needs_consent_of=needs_consent_of) if self.patch else None


def reset_of(subscription: Subscription, lost_csv: str, view: View) -> Reset:
    """`lost_csv` is the CSV that was installed last, if it is gone."""
    # These two fields and no more: a wider patch orphans a CSV or blocks the namespace.
    patch = Patch(subscription, {"status": {"state": None, "currentCSV": None}}, "status")
    if subscription.csv(subscription.installed_csv, view):
        return Reset(_RESET, patch)

    csvs = subscription.csvs_of_package(view)
    if replaced := [csv.name for csv in csvs if csv.phase == "Replacing"]:
        return Reset(
            f"OLM cannot create a new plan while {replaced[0]} is left Replacing. If that is this "
            "Subscription's CSV, name it in status.installedCSV and status.currentCSV."
        )
    starting = subscription.starting_csv
    if starting and lost_csv and starting != lost_csv:
        return Reset(
            f"First set spec.startingCSV to {lost_csv}, or remove it to get the head of the "
            f"channel. As it is, a new plan would install {starting} in place of {lost_csv}, "
            "which may be a downgrade."
        )
    if starting:
        return Reset(f"{_RESET} With no CSV left it installs spec.startingCSV, {starting}.", patch)
    if csvs:
        return Reset(_RESET, patch)
    return Reset(
        f"{_RESET} With no CSV left it installs the head of the channel, which may be newer than "
        f"{subscription.current_csv}.",
        patch,
    )
