"""What a person must choose and agree to, at a terminal or on the command line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from functions.core.model.errors import OpmedicError
from functions.core.model.fixes import Fix, FixStep, Need
from functions.fixing.dialogue import Dialogue


@dataclass
class Consent:
    dialogue: Dialogue
    given: Mapping[str, str]  # by --set
    yes: bool
    is_dry_run: bool
    in_cluster: bool
    used: set[str] = field(default_factory=set)

    def choose_for(self, fix: Fix) -> tuple[Fix | None, dict[str, str]]:
        """One answer can bring another question. A dry run leaves open what was not given."""
        chosen: dict[str, str] = {}
        current: Fix | None = fix
        while current and (need := next(filter(self._can_settle, current.needs), None)):
            chosen[need.key] = self._answer_to(need)
            current = current.given(chosen)
        return current, chosen

    def _can_settle(self, need: Need) -> bool:
        return need.key in self.given or not self.is_dry_run

    def _answer_to(self, need: Need) -> str:
        if need.key in self.given:
            self.used.add(need.key)
            answer = self.given[need.key]
            if objection := need.objection_to(answer):
                raise OpmedicError(f"--set {need.key}={answer} is not valid: {objection}")
            return answer
        if not self.dialogue.can_ask:
            raise OpmedicError(f"this fix needs a choice. {need.in_words}")
        return self.dialogue.choose(need)

    def check_against(self, chosen: Mapping[str, str]) -> None:
        """For a fix that an earlier run began."""
        self.used |= chosen.keys()
        for key, answer in chosen.items():
            if self.given.get(key, answer) != answer:
                raise OpmedicError(
                    f"this fix was begun with {key}={answer}. Leave out --set {key} to finish it, "
                    "or answer no at a terminal to give it up"
                )

    def may_write_past_the_source(self) -> bool:
        if self.in_cluster or self.yes or self.is_dry_run:
            return self.in_cluster
        return self.dialogue.confirm("Write it in the cluster too, although that may be undone?")

    def agrees_to(self, steps: Sequence[FixStep], question: str, name_to_give: str) -> bool:
        """`name_to_give` is empty if the finding was named on the command line."""
        losing = [each for each in steps if each.loses and each.target]
        if self.yes and not (losing and name_to_give):
            return True
        if not self.dialogue.can_ask:
            raise OpmedicError(
                "a step can lose something, so --yes applies only if you name the finding: "
                f"opmedic fix {name_to_give} --yes"
            )
        names = {each.target.name: each.loses for each in losing if each.target}
        if not (self.yes or self.dialogue.confirm(question)):
            return False
        return all(self.dialogue.has_typed(name, why) for name, why in names.items())
