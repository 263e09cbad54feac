"""Assesses the findings in a live cluster, and reads what that takes while the walk goes on."""

from concurrent.futures import Future
from dataclasses import replace
from datetime import datetime

from functions.core.engine.gates import Gates
from functions.core.kube.api import Api
from functions.core.kube.live import CachedView
from functions.core.model.errors import Unavailable
from functions.core.model.findings import Finding
from functions.core.model.objects import Ref
from functions.core.model.once import Once
from functions.core.model.settings import Settings
from functions.core.model.view import View
from functions.core.records.home import Home
from functions.core.records.ledger import Ledger
from functions.core.resources.records import Lease
from functions.diagnosis import assessment
from functions.diagnosis.assessment import Assessment
from functions.diagnosis.installed import Installation
from functions.diagnosis.where import Where


class Assessor:
    """Several threads may share it. It `heeds_installed` brakes, as `opmedic repair` would."""

    def __init__(
        self, api: Api, gates: Gates, where: Where, now: datetime, heeds_installed: bool
    ) -> None:
        self._api, self._gates, self._where, self._now = api, gates, where, now
        self._heeds_installed = heeds_installed
        self._home = _ReadOnce(gates.settings)
        self._views: dict[object, View] = {}
        self._lists = CachedView(api)
        self._lookup = Once()

    def prepare(self, finding: Finding, view: View) -> None:
        # What only an assessment cannot read is no gap of the diagnosis.
        self._views[finding.key] = own = CachedView(self._api, self._lists)
        own.learn_from(view)
        if not self._gates.why_only_reported(finding):
            self._installation()
        self._by_its_own_settings(finding)

    def assess(self, finding: Finding) -> Assessment:
        each = self._by_its_own_settings(finding)
        if not each.is_repairable:
            return each
        return each.under(self._installation().result(), self._gates.settings)

    def _by_its_own_settings(self, finding: Finding) -> Assessment:
        view, function = self._views[finding.key], self._gates.rules.rules[finding.rule].function
        gates = replace(self._gates, ledger=Ledger(self._api, self._home, function.target))
        each = assessment.of_live(finding, gates, view, self._where.cluster_flags)
        return each.heeding_silences(gates, view, self._now)

    def _installation(self) -> Future[Installation]:
        readers = self._api.crew.readers
        return self._lookup.get(Installation, lambda: readers.submit(self._find_installation))

    def _find_installation(self) -> Installation:
        if not self._heeds_installed:
            return Installation()
        try:
            return Installation.find(self._api, self._gates.settings)
        except Unavailable as error:  # the findings still stand
            return Installation(failure=error)


class _ReadOnce(Home):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._answers = Once()

    def name(self, api: Api) -> str:
        return self._answers.get("name", lambda: Home.name(self, api))

    def get(self, api: Api, ref: Ref[Lease]) -> Lease | None:
        return self._answers.get(ref, lambda: api.get(ref))
