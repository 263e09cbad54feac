"""What a fix needs of the person who runs it. The terminal's side is in cli/formats/."""

import enum
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from functions.core.model.fixes import FixStep, Need
from functions.diagnosis.assessment import Assessment
from functions.diagnosis.coverage import Coverage, ShowProgress


class Tone(enum.Enum):
    PLAIN = enum.auto()
    GOOD = enum.auto()
    WARNING = enum.auto()
    ERROR = enum.auto()


class Dialogue(Protocol):
    can_ask: bool

    def say(self, text: str, tone: Tone = Tone.PLAIN) -> None: ...

    def show_error(self, text: str) -> None: ...

    def begin(self, heading: str) -> None: ...

    def show_cause(self, assessment: Assessment, with_remedy: bool) -> None: ...

    def show_steps(self, steps: Sequence[FixStep], done: int = 0) -> None: ...

    def show_at_source(self, steps: Sequence[FixStep]) -> None: ...

    def show_by_hand(self, steps: Sequence[FixStep]) -> None: ...

    def show_command(self, command: str) -> None: ...

    def show_gaps(self, coverage: Coverage) -> None: ...

    def progress(self) -> AbstractContextManager[ShowProgress]: ...

    def waiting(self) -> AbstractContextManager[ShowProgress]: ...

    def choose(self, need: Need) -> str:
        """Asks until the answer fits."""

    def confirm(self, question: str) -> bool: ...

    def has_typed(self, name: str, why: str) -> bool: ...
