"""The cause of a crash, or of a pod that is never Ready, as the program itself gives it."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from functions.core.model.evidence import Tail
from functions.core.model.objects import shortened
from functions.core.model.view import View
from functions.core.operators.allowances import has_lasted
from functions.core.operators.logs import errors
from functions.core.operators.logs.entries import entries
from functions.core.operators.logs.errors import Known, Why
from functions.core.operators.logs.judging import Logged
from functions.core.operators.logs.reading import Log, ended_logs, running_logs
from functions.core.operators.pods import probes
from functions.core.operators.pods.causes import Advice, PodFault, Trouble

_CODES: dict[type[Known], str] = {
    errors.WrongArchitecture: "wrong-architecture",
    errors.OutOfMemory: "heap-exhausted",
    errors.MissingVariable: "missing-variable",
    errors.UnknownFlag: "wrong-flags",
    errors.MissingFlag: "wrong-flags",
    errors.MissingFile: "missing-file",
    errors.Denied: "forbidden",
    errors.Escalation: "forbidden",
    errors.OwnerDenied: "forbidden",
    errors.Unauthorized: "token-refused",
    errors.MissingApi: "missing-api",
    errors.MissingOperator: "missing-api",
    errors.BrokenDiscovery: "api-not-answering",
    errors.Undecodable: "undecodable-resource",
    errors.WebhookFailed: "webhook-fails",
    errors.ConversionFailed: "webhook-fails",
    errors.ApiServerUnreachable: "api-server-unreachable",
    errors.CacheNotSynced: "caches-not-synced",
    errors.LeadershipLost: "leadership-lost",
    errors.Panic: "panic",
}
_UNREACHABLE = {
    Why.PROXY: "api-server-behind-proxy",
    **dict.fromkeys([Why.UNTRUSTED, Why.EXPIRED, Why.WRONG_NAME], "api-server-untrusted"),
}
_A_FEW = 3  # a panic on more resources is about none of them
_PATH = r"(/[-\w./]{1,200})"
# What matters only as a program's last words: the code, the form, and opmedic's words for it.
_LAST_WORDS = (
    ("cpu-too-old", r"CPU does not support (x86-64-v\d)", r"it needs a CPU of level \1"),
    (
        "broken-image",
        rf"(?m)^exec {_PATH}: (?:no such file|permission denied)",
        "\\1 cannot be run: it, or the loader or interpreter that it needs, is missing or not "
        "permitted",
    ),
    (
        "broken-image",
        r"error while loading shared libraries|version .GLIBC_[\d.]+' not found",
        "its image lacks a library that it needs",
    ),
    (  # only what looks like a command: a shell also runs the rest of a password that holds a `;`
        "broken-image",
        r"(?m)sh: (?:(?:line )?\d+: )?(?:exec: )?(\.?/[-\w./]{1,200}|[a-z][-a-z_.]{0,40}\d?): "
        r"(?:command )?not found$",
        r"its image has no command \1",
    ),
    (
        "invalid-catalog-cache",
        "cache requires rebuild|integrity check failed",
        "its cache does not match its content",
    ),
    (
        "bundle-too-large",
        r"(?i)configmap.{0,400}(?:Too long: m.{0,30}1048576|entity too large|request is too large)",
        "the bundle is too large for a ConfigMap",
    ),
    ("port-in-use", r":(\d{1,5}): bind: address already in use", r"port \1 is already in use"),
    ("too-many-open-files", "too many open files", "it has too many open files"),
    (
        "file-not-accessible",
        rf"\b(?:open|mkdir|stat|chmod) {_PATH}: (permission denied|read-only file system)",
        r"it cannot use \1 (\2)",
    ),
)
_SERVES_PROBES = re.compile(r"(?i)(?:health|probe).{0,80}?(?:\]|[\"= ]|0\.0\.0\.0):(\d{2,5})\b")


def with_own_words(fault: PodFault, view: View, now: datetime) -> PodFault:
    log = log_of(fault, view, now)
    if not log or not log.tail:
        return fault
    ports = set(_SERVES_PROBES.findall(log.tail.text)) if fault.closed_port else set()
    fault = probes.with_health_port(fault, ports.pop()) if len(ports) == 1 else fault
    if fault.code == "probe-wrong-port":
        return fault
    counting: list[Logged[Known]] = log.errors()
    found = [each for each in counting if type(each.error) in _CODES]
    last_words = log.last_words()
    if fault.code == "crashing" and (told := _by_last_words(fault, log, found)):
        return told
    found = [e for e in found if e.ended_run or not isinstance(e.error, errors.Panic)]
    if found and fault.code != "killed":  # a kill ends a program in the middle of anything
        return with_error(fault, _with_its_resource(_likeliest(found), log))
    if not last_words:
        return fault
    quote = "; ".join(
        filter(None, [fault.quote if fault.probe else "", shortened(last_words, 450)])
    )
    unknown = Advice("The cause is not known. Start from the last lines of its logs.")
    is_unknown = fault.code in ("crashing", "not-ready") and not fault.particular_cure
    return replace(
        fault, quote=quote, particular_cure=unknown if is_unknown else fault.particular_cure
    )


def _likeliest(found: list[Logged[Known]]) -> Logged[Known]:
    ending = [each for each in found if each.ended_run]
    if ending and isinstance(ending[0].error, errors.Panic):  # other errors only went on beside it
        return ending[0]
    # A leader has reached the API server before, so the way there is slow, not closed.
    lost = [each for each in ending if isinstance(each.error, errors.LeadershipLost)]
    return lost[0] if lost and isinstance(found[0].error, errors.ApiServerUnreachable) else found[0]


def _with_its_resource(logged: Logged[Known], log: Log) -> Logged[Known]:
    """Older libraries name no resource in a panic, but the line just before it often does."""
    if not isinstance(logged.error, errors.Panic) or logged.about or not log.tail:
        return logged
    before = [each for each in entries(log.tail, log.now)[-3:] if each.named]
    if not before or has_lasted(timedelta(seconds=2), logged.last or log.now, before[-1].time):
        return logged
    return replace(logged, about=tuple(filter(None, [before[-1].named])))


def log_of(fault: PodFault, view: View, now: datetime) -> Log | None:
    """Without the log, a termination message may hold its last lines."""
    if fault.trouble not in (Trouble.CRASHING, Trouble.NOT_READY) or not fault.container:
        return None
    read = ended_logs if fault.trouble == Trouble.CRASHING else running_logs
    logs = (each for each in read([fault.pod], view, now) if each.run.container == fault.container)
    log = next(logs, None)
    if log and log.end.message and not (log.tail and log.tail.text):
        return replace(log, tail=Tail(log.end.message))
    return log


def _by_last_words(fault: PodFault, log: Log, found: list[Logged[Known]]) -> PodFault | None:
    last = log.last_words()
    has_a_cause = any(
        each.ended_run and type(each.error) is not errors.MissingFile for each in found
    )
    for code, form, words in () if has_a_cause else _LAST_WORDS:
        if told := re.search(form, last):
            says = f"{fault.says}; {told.expand(words)}"
            return replace(fault, code=code, says=says, quote=shortened(last, 450))
    return None


def with_error(fault: PodFault, logged: Logged[Known]) -> PodFault:
    error, cure = logged.error, None
    code, says = _CODES[type(error)], str(error)
    if isinstance(error, errors.ApiServerUnreachable):
        code = _UNREACHABLE.get(error.why, code)
    elif isinstance(error, errors.Panic) and 0 < len(logged.about) <= _A_FEW:
        named = ", ".join(map(str, logged.about))
        says += f" while it handles {named}"
        cure = Advice(
            f"Correct {named}, or undo its last change. The panic is a bug in the operator, so "
            "also look for a version that fixes it."
        )
    elif isinstance(error, errors.MissingFile) and error.path.endswith(("tls.crt", "tls.key")):
        cure = Advice(
            "Check that the Secret with its certificate is issued, as by cert-manager, and is "
            "mounted at that path."
        )
    return replace(
        fault,
        code=code,
        says=f"{fault.says}; its log shows that {says}",
        quote=logged.quote,
        logged=logged,
        particular_cure=cure,
    )
