"""One read-only walk through a cluster or a dump, which gives its findings and its operators."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from dataclasses import replace
from datetime import UTC, datetime

from functions.core.dumps.doubts import Doubts
from functions.core.dumps.reader import read_dump
from functions.core.engine.gates import Gates
from functions.core.engine.rule_set import RuleSet
from functions.core.engine.survey import survey
from functions.core.engine.walk import ViewSource
from functions.core.kube.api import Api
from functions.core.kube.cluster import FarCluster
from functions.core.model.errors import ApiError, Bug, OpmedicError
from functions.core.model.findings import Finding
from functions.core.model.gaps import Cause, Gaps
from functions.core.model.objects import AnyRef, Object
from functions.core.model.operators import OperatorState, State
from functions.core.model.rule import Scan
from functions.core.model.settings import Settings
from functions.core.model.view import View
from functions.core.operators.finders import OPERATOR_KINDS
from functions.core.resources.subscriptions import Subscription
from functions.diagnosis import assessment
from functions.diagnosis.assessment import Assessment
from functions.diagnosis.assessor import Assessor
from functions.diagnosis.coverage import Coverage, ShowProgress
from functions.diagnosis.focus import Focus, WithItsCatalogs
from functions.diagnosis.installed import installed_settings
from functions.diagnosis.names import resolve
from functions.diagnosis.provenance import Provenance
from functions.diagnosis.report import Report
from functions.diagnosis.where import Where
from functions.diagnosis.wording import order
from functions.registry import REPAIRING_FUNCTIONS, load_rules

_LONGEST_QUOTE = 400
_NEAR_SECONDS = 0.15  # for a new connection and its first answer


def inspect_cluster(
    where: Where, named: Sequence[str], settings: Settings, use_installed: bool, show: ShowProgress
) -> Report:
    api = where.connect() if use_installed else where.open()
    return inspect_live(api, where, named, settings, use_installed, show, is_probed=use_installed)


def inspect_live(
    api: Api,
    where: Where,
    named: Sequence[str] | Focus,
    settings: Settings,
    use_installed: bool,
    show: ShowProgress,
    is_restrained: bool = False,
    is_probed: bool = True,
    was_missing: bool = False,
) -> Report:
    """An earlier report's Focus may name what is gone since. Settings that are `is_restrained`
    hold the installed brakes already, or override them. A name that `was_missing` is looked for
    before the rest is read, since lists that nobody waits for would pile up."""
    installed, note = installed_settings(api, settings) if use_installed else (None, "")
    settings = replace(installed, reach=settings.reach) if installed else settings
    provenance = Provenance.of_cluster(api.connection, settings)
    gates = Gates(load_rules(settings), settings, preview=True)
    kinds = {*gates.rules.listed_kinds, *OPERATOR_KINDS}
    cluster = FarCluster(api.noting_in(Gaps()), kinds, where.namespace, scans=gates.rules.scans)
    if not was_missing:
        cluster.start_reading()
    if not is_probed:
        probing = api.crew.checkers.submit(where.probe, api)
        if not wait([probing], _NEAR_SECONDS).done:
            cluster.open_connections()
        probing.result()
    if isinstance(named, Focus):
        names, focus = tuple(named.objects), named
    else:
        names = resolve(named, where.namespace, cluster.overview)
        focus = Focus.find(where.namespace, names, cluster.overview, "the cluster")
    if was_missing:
        cluster.start_reading()
    coverage = Coverage(settings, cluster.gaps)
    inspection = _Inspection(cluster, gates, focus, provenance.time, coverage)
    assessor = Assessor(api, gates, where, provenance.time, not (installed or is_restrained))
    assessments = list(cluster.map(assessor.assess, inspection.findings(show, assessor.prepare)))
    operators = inspection.operators(assessments)
    cluster.gaps.require_login()
    report = Report(provenance, where, names, operators, assessments, coverage, focus=focus)
    return replace(report, notes=[note] if note else [], uses_installed=bool(installed))


def inspect_files(
    paths: Sequence[str],
    at: datetime | None,
    where: Where,
    named: Sequence[str],
    settings: Settings,
    show: ShowProgress,
) -> Report:
    gates, kinds = Gates(load_rules(settings), settings, preview=True), load_rules(Settings()).kinds
    dump = read_dump(paths, kinds, where.namespace, lambda name: show(f"Reading ...{name[-60:]}"))
    now = at or dump.taken_at or datetime.now(UTC)
    provenance = Provenance.of_files(paths, now, settings.cluster_name or dump.cluster)
    names = resolve(named, where.namespace, dump)
    focus = Focus.find(where.namespace, names, dump, "the input")
    coverage, doubts = Coverage(settings, dump.gaps), Doubts(dump)
    inspection = _Inspection(dump, gates, focus, now, coverage)
    for problem in dump.unreadable:
        dump.gaps.add("a file", Cause.ERROR, problem, OpmedicError(problem))
    for what, reason in doubts.gaps():
        dump.gaps.add(what, Cause.NOT_IN_INPUT, reason)
    judged = (assessment.of_saved(each, gates, dump, doubts) for each in inspection.findings(show))
    assessments = [each.heeding_silences(gates, dump, now) for each in judged if each]
    operators = inspection.operators(assessments, dump.summed_up)
    report = Report(provenance, where, names, operators, assessments, coverage)
    notes = []
    if dump.kinds and not dump.proves_absence:
        notes.append(
            "With only one kind of object, opmedic cannot tell what is missing, so it misses most "
            "faults."
        )
    if not at and report.states[State.PROGRESSING]:
        notes.append(
            f"This is judged as of {provenance.when}, the newest time in the input. If it was "
            "saved later, what is progressing may be stuck: say when with --at TIME."
        )
    return replace(report, notes=notes, files=(dump.files_read, dump.files_skipped))


class _Inspection:
    def __init__(
        self, source: ViewSource, gates: Gates, focus: Focus, now: datetime, coverage: Coverage
    ) -> None:
        self._coverage = coverage
        if not gates.settings.reach.logs:
            source.gaps.add("logs", Cause.OFF, "switched off with --no-logs or OPMEDIC_READ_LOGS")
        self._source = WithItsCatalogs(source, focus.namespace)
        self._rules = replace(gates.rules, named=focus.declared)
        self._repairing: RuleSet = load_rules(gates.settings, REPAIRING_FUNCTIONS)
        self._focus = focus
        self._now = now
        self._states: dict[AnyRef, OperatorState] = {}

    def findings(
        self, show: ShowProgress, on_sighting: Callable[[Finding, View], None] = lambda *_: None
    ) -> list[Finding]:
        count = self._coverage.counter(self._repairing, show)

        def on_object(obj: Object) -> None:
            if self._focus.namespace in ("", obj.namespace):
                count(obj)

        def on_state(state: OperatorState) -> None:
            self._states[state.ref] = state

        found, _ = survey(self._source, self._rules, self._now, on_object, on_state, on_sighting)
        return sorted(filter(self._focus.wants, found), key=order)

    def operators(
        self, assessments: list[Assessment], summed_up: Sequence[OperatorState] = ()
    ) -> list[OperatorState]:
        """The worst first."""
        causes: dict[AnyRef, Assessment] = {}
        for each in sorted(assessments, key=lambda each: each.is_confirmed):
            causes |= dict.fromkeys(each.affected, each)
        focus, operators = self._focus, []
        for obj in self._candidates():
            is_affected = bool(focus.objects) and obj.ref in causes
            if (focus.includes(obj.ref) or is_affected) and (operator := self._operator(obj)):
                operator = _in_the_light_of(causes.get(obj.ref), operator)
                operators.append(_in_its_own_words(obj, operator))
        seen = {(each.ref.namespace, each.package) for each in operators}
        unseen = (each for each in summed_up if (each.ref.namespace, each.package) not in seen)
        operators += [each for each in unseen if focus.includes(each.ref)]
        self._coverage.misses_olm = not operators
        return sorted(
            operators, key=lambda o: (list(State).index(o.state), o.ref.namespace, o.ref.name)
        )

    def _candidates(self) -> Iterator[Object]:
        for kind in OPERATOR_KINDS:
            try:
                yield from self._source.overview.list(kind, self._focus.namespace)
            except ApiError as error:
                self._source.gaps.note_failure(Scan(kind, is_optional=True), error)

    def _operator(self, obj: Object) -> OperatorState | None:
        if obj.ref in self._states:
            return self._states[obj.ref]
        try:
            return self._rules.state_of(obj, self._source.overview, self._now)
        except OpmedicError as error:
            failure = error
        except Exception as crash:
            failure = Bug.of(crash, "its state hit a malformed object or a bug")
        self._source.gaps.note_failure(obj.ref, failure)
        return OperatorState(obj.ref, "", "", "", State.UNKNOWN, str(failure))


def _in_its_own_words(root: Object, operator: OperatorState) -> OperatorState:
    """A Subscription that was pasted alone proves little, but its status says what OLM thinks."""
    if operator.state != State.UNKNOWN or not isinstance(root, Subscription):
        return operator
    said = [f"{each.type}: {each.cause(_LONGEST_QUOTE)}" for each in root.troubles]
    if root.awaits_approval:
        why = f"plan {root.plan_name} for {root.current_csv} waits for approval"
        if not (root.installed_csv or said):
            return replace(operator, state=State.WAITING, why=why)
        said.append(why)
    return replace(operator, why="; ".join([*said, operator.why]))


def _in_the_light_of(cause: Assessment | None, operator: OperatorState) -> OperatorState:
    if cause and cause.is_confirmed:
        return replace(operator, state=State.STUCK, why=cause.finding.problem)
    if cause and operator.state in (State.HEALTHY, State.STUCK):
        return replace(operator, state=State.UNKNOWN, why=f"unconfirmed: {cause.reason}")
    if operator.state == State.STUCK:  # its finding rested on what the input leaves out
        return replace(operator, state=State.UNKNOWN, why=f"unconfirmed: {operator.why}")
    return operator
