"""The settings that a round of repairs goes by: the user's, the installed ones, or both."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from functions.core.kube.api import Api
from functions.core.model.results import Result
from functions.core.model.settings import Settings
from functions.diagnosis.installed import Installation, installed_settings

_ONLY_A_PLAN = "So nothing is repaired. To use your own settings, leave out --installed-settings."


@dataclass(frozen=True)
class Terms:
    """`own` are the user's settings, or the installed ones if the user has asked for those."""

    own: Settings
    installation: Installation = field(default_factory=Installation)
    notes: Sequence[str] = ()
    lacks_settings: bool = False  # those that the user asked for
    is_overriding: bool = False

    @classmethod
    def obeying(cls, api: Api, own: Settings) -> "Terms":
        return cls(own, Installation.find(api, own))

    @classmethod
    def as_installed(cls, api: Api, own: Settings) -> "Terms":
        installed, note = installed_settings(api, own)
        notes = [note] if installed else [note, _ONLY_A_PLAN]
        return cls(installed or own, notes=notes, lacks_settings=not installed)

    @classmethod
    def overriding(cls, own: Settings) -> "Terms":
        return cls(replace(own, overrides_freeze=True), is_overriding=True)

    def read_again(self, api: Api) -> "Terms":
        """A freeze may begin while a person reads the plan."""
        if self.is_overriding:
            return self
        return replace(self, installation=Installation.find(api, self.own))

    @property
    def settings(self) -> Settings:
        return self.installation.restrain(self.own)

    @property
    def allow_only_a_plan(self) -> bool:
        """Settings that could not be read may hold a freeze."""
        return self.lacks_settings or bool(self.installation.failure)

    def notes_on(self, results: Sequence[Result]) -> list[str]:
        return [*self.notes, *self.installation.notes_on((r.finding for r in results), self.own)]

    def leave_in_doubt(self, results: Sequence[Result]) -> bool:
        """Whether a repair was left out only because the installed settings could not be read."""
        return bool(self.installation.failure and self.notes_on(results))
