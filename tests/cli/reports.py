"""Reports that are put together by hand, for the tests of the formats."""

from dataclasses import replace

from functions.core.model.findings import Finding, Link
from functions.core.model.gaps import Gaps
from functions.core.model.operators import OperatorState, State
from functions.core.model.settings import Settings
from functions.core.resources.csvs import CSV
from functions.core.resources.pods import POD
from functions.core.resources.subscriptions import SUBSCRIPTION
from functions.diagnosis import kubectl
from functions.diagnosis.assessment import Assessment
from functions.diagnosis.coverage import Coverage
from functions.diagnosis.fleet import Fleet, Member
from functions.diagnosis.provenance import Provenance
from functions.diagnosis.report import Report
from functions.diagnosis.where import Where
from functions.sandbox import objects

DB = SUBSCRIPTION.ref("operators", "db")


def operator(name, state=State.HEALTHY, why=""):
    return OperatorState(SUBSCRIPTION.ref("operators", name), "olm-v0", name, "1.0.0", state, why)


def crash(pod_name="db-7f9c-x2x", text="killed at its 128Mi memory limit", **fields):
    pod = POD.parse(objects.pod(pod_name))
    chain = (Link(DB, text), Link(CSV.ref("operators", "db.v1"), "Failed"), Link(pod.ref, text))
    finding = Finding(pod, "its pod crashes", text, "Raise the limit.", chain=chain, affects=(DB,))
    return replace(finding, rule="failing-operator-pod", **fields)


def report_of(operators, *findings, cluster="prod"):
    assessments = [
        Assessment(f, "no", "no safe repair", kubectl.suggested(f, [])) for f in findings
    ]
    made = Provenance(cluster, server="https://api.example.invalid")
    return Report(made, Where(), (), operators, assessments, Coverage(Settings(), Gaps()))


def fleet_of(*reports):
    members = [Member(each.provenance.cluster, each) for each in reports]
    return Fleet(Provenance(f"{len(reports)} clusters"), members)
