"""Taking the steps of one fix, in order, and keeping the record of how far it got."""

import shlex
from dataclasses import dataclass

from functions.core.kube.api import Api
from functions.core.model.errors import OpmedicError
from functions.core.model.fixes import FixStep
from functions.core.model.objects import Object
from functions.core.model.recovery import Progress
from functions.fixing import documents, put_back, tasks
from functions.fixing.dialogue import Dialogue, Tone
from functions.fixing.folder import OBJECTS, PUT_BACK, Folder
from functions.fixing.history import History


@dataclass
class Runner:
    api: Api
    folder: Folder
    history: History
    dialogue: Dialogue
    cluster_flags: list[str]
    seconds: float  # for each step that waits
    has_history: bool = True

    def save_the_objects(self) -> None:
        course, say = self.folder.course, self.dialogue.say
        targets = dict.fromkeys(each.target for each in course.steps if each.writes and each.target)
        self.folder.keep(*filter(None, (documents.read(self.api, each) for each in targets)))
        self._save_progress()
        say("The objects are saved, as they were, in:")
        self.dialogue.show_command(str(self.folder.path / OBJECTS))
        say("To restore them:")
        self.dialogue.show_command(shlex.join(["sh", str(self.folder.path / PUT_BACK)]))

    def take_the_steps(self) -> bool:
        """Returns whether all are done. Otherwise it has said where it stopped, and why."""
        course, say = self.folder.course, self.dialogue.say
        for step in course.steps_left:
            place = course.place
            try:
                word = self._take(step, place)
            except OpmedicError as error:
                course.is_over = isinstance(error, tasks.Outdated)
                course.tried = course.done if course.is_over else course.tried  # it wrote nothing
                self._save_progress()
                self.note(f"it stopped at step {place}: {error}")
                say(f"Step {place} failed: {error}.", Tone.ERROR)
                say(
                    "The fix ends here. Run opmedic fix again, to plan from what is there now."
                    if course.is_over
                    else "Run the same command again, and it continues from this step."
                )
                return False
            course.done += 1
            self._save_progress()
            say(f"Step {place} {word}: {step.says}", Tone.GOOD)
        course.is_over = True
        self._save_progress()
        self.note("")
        return True

    def note(self, reason: str, recovery: Progress = Progress.UNKNOWN, says: str = "") -> None:
        """A person who may cure the operator need not have rights in opmedic's namespace."""
        try:
            if self.has_history:
                self.history.note(self.folder.course, reason, recovery, says)
        except OpmedicError as error:
            self.has_history = False
            self.dialogue.say(f"This fix is missing from opmedic history: {error}", Tone.WARNING)

    def _take(self, step: FixStep, place: str) -> str:
        course = self.folder.course
        was_tried, course.tried = course.tried > course.done, course.done + 1
        self._save_progress()
        self.note(f"it was at step {place}, and has recorded no result")
        with self.dialogue.progress() as show:
            show(f"Step {place}: {step.says}")
            has_written = tasks.take(
                self.api, step, course.begun, self.seconds, self._before_write, was_tried
            )
        if step.writes and not (has_written or was_tried):
            course.spared.append(course.done)
        return "is done" if has_written or not step.writes else "was done already"

    def _before_write(self, obj: Object) -> None:
        """A controller may have made the object since the fix began."""
        self.folder.keep(obj)
        self._save_progress()

    def _save_progress(self) -> None:
        folder, course = self.folder, self.folder.course
        script = put_back.script(course.steps_to_undo, folder.objects, self.cluster_flags)
        folder.write(PUT_BACK, script.encode())
        folder.save_progress()
