"""An incident is a folder with `objects.json` and perhaps `logs/`, beside an `index.json`.

To see what `diagnose` says of some: python -m tests.support.incidents FOLDER [NAME-GLOB]...
"""

import json
import re
import sys
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from functions.core.model.evidence import ContainerRun
from functions.core.model.face import parse_time
from functions.core.model.settings import Settings
from functions.diagnosis.inspection import inspect_files
from functions.diagnosis.where import Where
from tests.support.logs import saved_log

_LONGEST_FINDING = 1500


@dataclass
class Incident:
    folder: Path

    @property
    def label(self):
        return json.loads((self.folder.parent / "index.json").read_bytes())[self.folder.name]

    @property
    def at(self):
        return parse_time(self.label["at"])

    def row(self):
        """Its objects and logs, for `in_every_view`."""
        saved = json.loads((self.folder / "objects.json").read_bytes())
        objects = list(saved["items"])
        for file in sorted(self.folder.glob("logs/*/*/*.log")):
            container, _, previous = file.stem.partition(".")
            run = ContainerRun(*file.parts[-3:-1], container, bool(previous))
            objects.append(saved_log(run, file.read_text()))
        return objects

    def findings(self):
        """As `diagnose -f FOLDER --at TIME` has them, with their quotes."""
        report = inspect_files([str(self.folder)], self.at, Where(), [], Settings(), lambda _: None)
        return [each.finding for each in report.assessments]

    def shortcomings(self, findings):
        """Empty if the findings are what its label asks for."""
        if not self.label["cause"]:
            return [f"a false alarm: {each.rule}" for each in findings]
        roots = {(each["kind"], each["name"]) for each in self.label["root"]}
        on_root = [f for f in findings if (f.subject.kind.name, f.subject.name) in roots]
        faults = min(map(self._faults_of, on_root), key=len, default=["no finding on a root"])
        return faults + ([f"{len(findings)} findings"] if len(findings) > 2 else [])

    def _faults_of(self, finding):
        words = f"{finding.problem} {finding.evidence} {finding.remedy}"
        faults = [f"lacks {e}" for e in self.label["must_mention"] if not re.search(e, words, re.I)]
        if (wrong := self.label.get("must_not_advise")) and re.search(wrong, finding.remedy, re.I):
            faults.append(f"advises {wrong}")
        return faults + ([f"{len(words)} characters"] if len(words) >= _LONGEST_FINDING else [])


def incidents(folder, *globs):
    names = json.loads(Path(folder, "index.json").read_bytes())
    chosen = (name for name in names if any(fnmatch(name, glob) for glob in globs or "*"))
    return [Incident(Path(folder, name)) for name in chosen]


def main(folder, *globs):
    """Given globs, it prints the findings too."""
    chosen, right = incidents(folder, *globs), 0
    for incident in chosen:
        findings = incident.findings()
        faults = incident.shortcomings(findings)
        right += not faults
        print(f"{incident.folder.name}: {'; '.join(faults) or 'right'}")
        for each in findings if globs else ():
            parts = f"{each.rule} on {each.subject.ref}", each.problem, each.evidence, each.remedy
            print("    " + "\n      ".join(parts))
    print(f"{right} of {len(chosen)} are right")


if __name__ == "__main__":
    main(*sys.argv[1:])
