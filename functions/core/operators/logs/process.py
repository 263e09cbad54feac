"""What goes wrong in the process itself: its start, its leadership, and a panic."""

import re
from collections.abc import Iterator

from functions.core.operators.logs.errors import (
    Known,
    LeadershipLost,
    LeaseFailed,
    MissingFile,
    MissingFlag,
    MissingVariable,
    OutOfMemory,
    Panic,
    UnknownFlag,
    WrongArchitecture,
)

_NAME = r"[a-z0-9][-a-z0-9.]{0,252}"
_LEASE = re.compile(
    r"[eE]rror retrieving (?:resource|lease) lock|No permission to lease resource"
    r"|[eE]rror initially creating (?:leader election record|lease lock)"
    r"|Failed to update (?:lock|lease)\b(?! optimi)"
)
_LOCK = re.compile(rf'(?:resource lock |\block"?(?:=|: ?)")({_NAME})/({_NAME})')
_LOST = re.compile(r"leader ?election lost|[fF]ailed to renew lease|Stopped leading for identity")
_PANIC = re.compile(r"Observed a panic|(?:^|[\"=]|http: )panic(?::| serving)", re.MULTILINE)
_RUNTIME_FAULT = re.compile(
    "nil pointer dereference|index out of range|slice bounds out of range|interface conversion"
    "|assignment to entry in nil map|integer divide by zero"
    "|concurrent map (?:writes|read|iteration)"
)
_MEMORY = re.compile(r"java\.lang\.OutOfMemoryError|fatal error: runtime: out of memory")
_ARCHITECTURE = re.compile("[eE]xec format error|cannot execute binary file")

_WORD, _JOINED = r"[A-Z][A-Z0-9_]{2,62}", r"[A-Z][A-Z0-9]{0,30}_[A-Z0-9_]{1,62}"
_VARIABLE = r"(?i:env(?:ironment(?:al)?)?[ -]?(?:var(?:iable)?s?)?)"
_UNSET = (
    r"(?:must be (?:set|defined|provided|specified)|(?:is |was )?(?:not (?:set|defined)|unset)"
    r"|isn't set|is (?:required|missing|empty)|(?:must not|cannot) be empty)"
)
_FLAG, _PATH = r"[A-Za-z][-\w.]{0,62}", r"(/[-\w./]{1,200})"
_SETTINGS = [
    (error, re.compile(form))
    for error, form in (
        (MissingVariable, rf"\b({_JOINED})[\"'`]? (?:{_VARIABLE} )?{_UNSET}"),
        (MissingVariable, rf"\b{_VARIABLE}:? [\"'`$]?({_WORD})[\"'`]? (?:{_UNSET}|not found)"),
        (MissingVariable, rf"\b({_WORD})[\"'`]? {_VARIABLE} (?:{_UNSET}|not found)"),
        (
            MissingVariable,
            rf"\b(?i:missing|required)(?: required)? {_VARIABLE}:? [\"'`]?({_WORD})\b",
        ),
        (MissingVariable, rf"required key ({_WORD}) missing value"),
        (MissingVariable, rf"(?s)\benviron\b.{{0,600}}\nKeyError: '({_WORD})'"),
        (UnknownFlag, rf"(?:flag provided but not defined:|unknown flag:) (--?{_FLAG})"),
        (
            UnknownFlag,
            rf"(?:No such option:?|unrecognized arguments:|unknown long flag) '?(--{_FLAG})",
        ),
        (MissingFile, rf"\b(?:open|stat|exec) {_PATH}: no such file or directory"),
        (MissingFile, rf"No such file or directory: '{_PATH}'"),
        (MissingFile, rf"(?:NoSuchFile|FileNotFound)Exception: {_PATH}"),
    )
]
_MAY_BE_A_SETTING = re.compile(
    "set|defined|must|required|issing|empty|not found"
    "|KeyError|flag|argument|o such|FileNotFound|NoSuch"
)
_REQUIRED_FLAG = re.compile(rf'required flag\(s\) "({_FLAG})"|--({_FLAG}) (?:flag )?{_UNSET}')


def process_faults(text: str) -> Iterator[Known]:
    if _LEASE.search(text):
        yield LeaseFailed(*lock.groups()) if (lock := _LOCK.search(text)) else LeaseFailed()
    if _LOST.search(text):
        yield LeadershipLost()
    if _ARCHITECTURE.search(text):
        yield WrongArchitecture()
    if _MEMORY.search(text):
        yield OutOfMemory()
    if _MAY_BE_A_SETTING.search(text):
        yield from (error(found[1]) for error, form in _SETTINGS if (found := form.search(text)))
        if flag := _REQUIRED_FLAG.search(text):
            yield MissingFlag(f"--{flag[1] or flag[2]}")
    if ("panic" in text and _PANIC.search(text)) or text.startswith("fatal error: concurrent"):
        yield Panic(fault[0] if (fault := _RUNTIME_FAULT.search(text)) else "")
