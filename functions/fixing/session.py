"""`opmedic fix`: first what an earlier run left unfinished, then each finding, the widest first."""

import enum
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from functions.core.cures.guard import refusal
from functions.core.kube.api import Api
from functions.core.model.errors import LoginFailed, OpmedicError, Unavailable
from functions.core.model.findings import Finding, Grace
from functions.core.model.fixes import Fix, FixStep
from functions.core.model.objects import AnyRef
from functions.core.model.recovery import Progress
from functions.core.model.results import Outcome
from functions.core.records.home import Home
from functions.core.records.outbox import key_of
from functions.diagnosis.assessment import Assessment
from functions.diagnosis.coverage import ShowProgress
from functions.diagnosis.focus import Focus
from functions.diagnosis.inspection import inspect_live
from functions.diagnosis.names import UnknownName
from functions.diagnosis.report import Report
from functions.diagnosis.where import Where
from functions.diagnosis.wording import counted
from functions.fixing import brakes, dependents, naming, repairs, staleness
from functions.fixing.consent import Consent
from functions.fixing.course import Course
from functions.fixing.dialogue import Dialogue, Tone
from functions.fixing.folder import Folder
from functions.fixing.history import History
from functions.fixing.recovery import Recovered, identity, wait_for_health
from functions.fixing.runner import Runner
from functions.repairing.terms import Terms


class ExitStatus(enum.IntEnum):
    """Each is its exit code. The worst is first."""

    FAILED = 2
    NOT_RECOVERED = 3
    DECLINED = 1
    FINE = 0


@dataclass
class Session:
    api: Api
    where: Where
    named: Sequence[str]
    terms: Terms
    consent: Consent
    dialogue: Dialogue
    seconds: float
    endings: set[ExitStatus] = field(default_factory=set)
    # What a fix has not brought back. A later one still may.
    unrecovered: set[AnyRef] = field(default_factory=set)
    report: Report | None = None
    has_acted: bool = False
    resumed: set[tuple[str, ...]] = field(default_factory=set)  # findings, not to be planned anew

    def run(self) -> ExitStatus:
        unfinished = Folder.unfinished(self.api.connection.server)
        folders = [e for e in unfinished if e.course.is_meant_by(self.named, self.where.namespace)]
        for folder in folders:
            self._attempt(self._resume, folder)
        if self.endings <= {ExitStatus.FINE} or not self.named:
            self._go_through_the_findings(bool(folders))
        if unused := sorted(self.consent.given.keys() - self.consent.used):
            self.dialogue.say(f"No fix asked for --set {', '.join(unused)}.", Tone.WARNING)
        endings = self.endings | ({ExitStatus.NOT_RECOVERED} if self.unrecovered else set())
        return next((each for each in ExitStatus if each in endings), ExitStatus.FINE)

    def _go_through_the_findings(self, has_resumed: bool) -> None:
        try:
            report = self.report = self._look(self.named)
        except UnknownName:
            if has_resumed:  # its steps have deleted what was named
                return
            raise
        naming.require_one_place_each(report)
        focus, handled = report.focus, set()
        while waiting := [
            each
            for each in report.ranked
            if _can_be_cured(each)
            and _fault(each.finding) not in handled
            and identity(each.finding.summary()) not in self.resumed
        ]:
            handled.add(_fault(waiting[0].finding))
            self.has_acted = False
            self._attempt(self._cure, waiting[0])
            if self.has_acted:
                report = self.report = self._look(focus)
        self._show_the_rest(report, is_all=not (handled or has_resumed))

    def _attempt(self, work: Callable[..., ExitStatus], *arguments: object) -> None:
        """One fix that fails stops no other, unless the cluster itself is out of reach."""
        try:
            self.endings.add(work(*arguments))
        except (Unavailable, LoginFailed):
            raise
        except OpmedicError as error:
            self.dialogue.show_error(str(error))
            self.endings.add(ExitStatus.FAILED)

    def _cure(self, assessment: Assessment) -> ExitStatus:
        finding = assessment.finding
        self.dialogue.show_cause(
            assessment, with_remedy=bool(finding.fix and finding.fix.only_printed)
        )
        if assessment.is_repairable:
            return self._repair(finding)
        assert finding.fix
        fix, chosen = finding.fix, dict[str, str]()
        if not fix.only_printed or self.consent.given:
            choosing = replace(self.consent, is_dry_run=True) if fix.only_printed else self.consent
            spent = set(self.consent.used)
            decided, chosen = choosing.choose_for(fix)
            if not choosing.is_dry_run:
                self._require_own_choices(finding, chosen, spent)
            if not decided or not decided.steps:
                raise OpmedicError("there are no safe steps for that choice")
            fix = decided
        self.dialogue.show_steps(fix.steps)
        for need in fix.needs:
            self.dialogue.say(need.in_words, Tone.WARNING)
        if fix.only_printed:
            self.dialogue.say(fix.only_printed, Tone.WARNING)
            self.dialogue.show_by_hand(fix.steps)
            return ExitStatus.FINE
        return self._fix(finding, fix, chosen)

    def _require_own_choices(self, finding: Finding, keys: Iterable[str], spent: set[str]) -> None:
        """One operator's image or channel is no answer for the next."""
        assert self.report
        given = self.consent.given.keys() & keys
        shared = given & spent | naming.wanted_elsewhere(given, finding, self.report)
        if shared and (name := self._name_to_give(finding)):
            raise OpmedicError(
                f"several findings ask for --set {', '.join(sorted(shared))}, so name each that "
                f"you mean: opmedic fix {name}"
            )

    def _fix(self, finding: Finding, fix: Fix, chosen: dict[str, str]) -> ExitStatus:
        course = replace(self._course(finding, fix.steps), chosen=chosen)
        if fix.sources:
            self.dialogue.show_at_source(fix.steps)
        if fix.sources and not self.consent.may_write_past_the_source():
            self.dialogue.say(
                "Nothing was written. To write it in the cluster too, add --in-cluster."
            )
            return ExitStatus.FINE
        if not self._may_run(course):
            return ExitStatus.FINE
        question, name = f"Run {counted(len(fix.steps), 'step')}?", self._name_to_give(finding)
        if self.consent.yes and name and not chosen and finding.grace != Grace.NONE:
            self.dialogue.say(
                "It may still pass by itself, so --yes covers it only if you name it: "
                f"opmedic fix {name} --yes"
            )
            return ExitStatus.FINE
        if not self.consent.agrees_to(fix.steps, question, name):
            self.dialogue.say("Nothing was written.")
            return ExitStatus.DECLINED
        if self.dialogue.can_ask and not self._still_stands(finding, course):
            raise OpmedicError(
                "nothing was written, since the cluster has changed while you read. "
                "Run opmedic fix again"
            )
        if not self._may_run(course):  # a freeze may have begun while the person read
            return ExitStatus.FINE
        folder = Folder.make(course)
        with folder.held():
            return self._carry_out(folder)

    def _still_stands(self, finding: Finding, course: Course) -> bool:
        """A step checks its own object, but not the others that were its reason."""
        assert self.report
        found = (each.finding for each in self._look(self.report.focus).unsilenced)
        fixes = (
            e.fix.given(course.chosen) for e in found if e.fix and _fault(e) == _fault(finding)
        )
        return any(each and staleness.write_the_same(each.steps, course.steps) for each in fixes)

    def _resume(self, folder: Folder) -> ExitStatus:
        course, say = folder.course, self.dialogue.say
        place = f"step {course.place}"
        self.dialogue.begin(f"The fix of {course.names[0]} from {course.begun} stopped at {place}.")
        say(course.finding["problem"])
        self.resumed.add(identity(course.finding))
        self.dialogue.show_steps(course.steps, course.done)
        with folder.held():
            if course.is_too_old:
                say("That is over a day ago, so opmedic does not continue it.", Tone.WARNING)
                return self._give_up(folder)
            if why := staleness.why_not_resumed(self.api, course):
                say(f"{why}, so opmedic does not continue it.", Tone.WARNING)
                return self._give_up(folder)
            self.consent.check_against(course.chosen)
            if not self._may_run(course):
                return ExitStatus.FINE
            name = "" if self.named else course.names[0]
            if self.consent.agrees_to(course.steps_left, f"Continue from {place}?", name):
                if why := staleness.why_not_resumed(self.api, course):
                    raise OpmedicError(f"{why} while you read. Run opmedic fix again")
                return self._carry_out(folder) if self._may_run(course) else ExitStatus.FINE
            if self.dialogue.confirm("Give this fix up, and leave the objects as they are now?"):
                return self._give_up(folder)
            return ExitStatus.DECLINED

    def _give_up(self, folder: Folder) -> ExitStatus:
        self.resumed.discard(identity(folder.course.finding))
        if not self.consent.is_dry_run:
            folder.course.is_over = True
            folder.save_progress()
            self._runner(folder).note(
                f"it was given up after {counted(folder.course.done, 'step')}"
            )
        return ExitStatus.FINE

    def _repair(self, finding: Finding) -> ExitStatus:
        steps = repairs.steps_of(finding)
        self.dialogue.show_steps(steps)
        if self.consent.is_dry_run:
            return ExitStatus.FINE
        if not self.consent.agrees_to(steps, "Make this safe repair?", ""):
            self.dialogue.say("Nothing was written.")
            return ExitStatus.DECLINED
        self.terms = self.terms.read_again(self.api)
        course = replace(self._course(finding, steps), tried=len(steps), is_over=True)
        self._runner(Folder.make(course)).save_the_objects()
        self.has_acted = True
        with self.dialogue.progress() as show:
            result = repairs.repair(finding, self.api, self.terms, self._home, self.seconds, show)
        for step in result.steps:
            self.dialogue.say(f"Step: {step}", Tone.ERROR if step.failure else Tone.GOOD)
        if result.error:
            raise result.error
        if result.outcome in (Outcome.REPAIRED, Outcome.LOST_RACE):
            self._wait_for_health(course)
            return ExitStatus.FINE
        self.dialogue.say(f"It was not repaired: {result.reason}.", Tone.WARNING)
        return ExitStatus.NOT_RECOVERED if result.outcome == Outcome.WAITING else ExitStatus.FINE

    def _may_run(self, course: Course) -> bool:
        self.terms = self.terms.read_again(self.api)
        left = course.steps_left
        if refused := next(filter(None, map(refusal, left)), ""):
            raise OpmedicError(f"a step is refused: {refused}")
        targets = [
            *course.guarded_by,
            *(each.target for each in left if each.writes and each.target),
        ]
        if held := brakes.why_held(self.api, self.terms, targets):
            self.dialogue.say(f"Held back: {held}", Tone.WARNING)
            self.endings.add(
                ExitStatus.FAILED if self.terms.installation.failure else ExitStatus.FINE
            )
        if held or self.consent.is_dry_run:
            return False
        if missing := brakes.missing_rights(self.api, left):
            raise OpmedicError(f"nothing was written, since you may not {', nor '.join(missing)}")
        if loss := next(filter(None, (dependents.taken_along(self.api, e) for e in left)), ""):
            raise OpmedicError(f"nothing was written, since {loss}")
        return True

    def _carry_out(self, folder: Folder) -> ExitStatus:
        runner = self._runner(folder)
        runner.save_the_objects()
        self.has_acted = True
        if not runner.take_the_steps():
            return ExitStatus.FAILED
        after = self._wait_for_health(folder.course)
        runner.note(
            "", Progress.RECOVERED if after.is_well else Progress.NOT_RECOVERED, after.verdict
        )
        return ExitStatus.FINE

    def _wait_for_health(self, course: Course) -> Recovered:
        older = self.report.assessments if self.report else []
        with self.dialogue.waiting() as show:
            look = partial(self._inspect, show=lambda _: None)
            after = wait_for_health(course, self.where, look, older, self.seconds, show)
        self.unrecovered -= after.operators_back
        self.unrecovered |= set() if after.is_well else after.operators_down or {course.subject.ref}
        self.dialogue.say(after.verdict, Tone.GOOD if after.is_well else Tone.ERROR)
        for text in after.details:
            self.dialogue.say(text, Tone.WARNING)
        return after

    def _look(self, named: Sequence[str] | Focus) -> Report:
        with self.dialogue.progress() as show:
            return self._inspect(self.where, named, show)

    def _inspect(self, where: Where, named: Sequence[str] | Focus, show: ShowProgress) -> Report:
        settings = self.terms.settings
        return inspect_live(
            self.api.afresh(), where, named, settings, False, show, is_restrained=True
        )

    def _show_the_rest(self, report: Report, is_all: bool) -> None:
        rest = [each for each in report.ranked if not _can_be_cured(each)]
        for each in rest:
            self.dialogue.show_cause(each, with_remedy=True)
        self.dialogue.begin("")
        self.dialogue.show_gaps(report.coverage)
        if report.coverage.has_errors:
            self.endings.add(ExitStatus.FAILED)
        if rest:
            self.dialogue.say(f"opmedic has no steps to run for {counted(len(rest), 'finding')}.")
        elif is_all:
            self.dialogue.say(f"There is nothing to fix. {report.summary}")
        if self.consent.is_dry_run:
            self.dialogue.say("This was a dry run: nothing was written.")

    def _course(self, finding: Finding, steps: Sequence[FixStep]) -> Course:
        return Course.of(finding, steps, self.api.connection.server, self.named)

    def _name_to_give(self, finding: Finding) -> str:
        assert self.report
        return naming.name_to_give(finding, self.report)

    def _runner(self, folder: Folder) -> Runner:
        # The script must reach this cluster, whatever the current context is by then.
        flags = replace(self.where, context=self.api.connection.context_name).cluster_flags
        history = History(self.api, self._home)
        return Runner(self.api, folder, history, self.dialogue, flags, self.seconds)

    @property
    def _home(self) -> Home:
        return Home(self.terms.settings, self.api.connection.user_name)


def _can_be_cured(assessment: Assessment) -> bool:
    fix = assessment.finding.fix
    return assessment.is_repairable or bool(fix and fix.steps and not assessment.silenced)


def _fault(finding: Finding) -> object:
    """The same fault on the next pod is not fixed twice in one run."""
    return key_of(finding), finding.code
