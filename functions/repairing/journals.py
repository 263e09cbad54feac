"""What `opmedic repair` remembers and announces: each function's journal, for one run."""

import time

from functions.core.engine.journal import Journal
from functions.core.engine.rule_set import RuleSet
from functions.core.kube.connection import Connection
from functions.core.model.function import Function
from functions.core.model.results import Result
from functions.core.model.settings import Settings
from functions.core.records.history import RepairRecord
from functions.core.records.home import Home
from functions.core.reporting.log import JsonLog

_SENDING_SECONDS = 30


class Journals:
    """With `as_lines` it writes the functions' JSON log. Else it keeps the warnings for later."""

    def __init__(
        self, settings: Settings, connection: Connection, home: Home, as_lines: bool
    ) -> None:
        self.warnings: dict[str, None] = {}
        self.repairs: list[tuple[Result, RepairRecord, Journal]] = []
        self._settings, self._connection, self._home = settings, connection, home
        self._as_lines = as_lines
        self._journals: dict[Function, Journal] = {}

    def of(self, function: Function, rules: RuleSet) -> Journal:
        if function not in self._journals:
            self._journals[function] = Journal(
                function.target,
                rules,
                self._settings,
                self._connection,
                self._home,
                log=JsonLog(function.target) if self._as_lines else self._keep_warning,
            )
        return self._journals[function]

    def finish_sending(self) -> None:
        """What is not sent by then stays in the records, for the next run."""
        deadline = time.monotonic() + _SENDING_SECONDS
        for journal in self._journals.values():
            journal.announcer.wait(max(0, deadline - time.monotonic()))

    def _keep_warning(self, level: str, message: str, **details: object) -> None:
        if level == "warning":
            about = (
                f" on {details['kind']} {details['name']}: {details['reason']}" if details else ""
            )
            self.warnings[message + about] = None
