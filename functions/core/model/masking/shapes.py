"""Credentials that can be told by their look alone."""

import re

MASK = "***"

_KEY_MARKER = re.compile(r"(-----(?:BEGIN|END) [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-----)")
_BASE64 = re.compile(r"(\\[nr])|[A-Za-z\d+/=]{16,}+")
_LAST_LINE_OF_KEY = re.compile(r"(\s|\\n)[A-Za-z\d+/=]{1,15}+(?=(?:\s|\\++[nr])++(?:\d\S++ )?\Z)")
_TOKENS = {  # how each begins, and goes on
    "eyJ": r"[\w+/=-]{14,}+(?:\.[\w=-]++)*+",  # a JWT, or other JSON in base64
    "LS0tLS1CRUdJTi": r"[\w+/=]++",  # PEM in base64
    r"gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt)-|glsa_|glc_|dckr_pat_|do[opr]_v1_|shpat_"
    r"|xox[a-z]-|xapp-\d-|sk_(?:live|test)_|rk_(?:live|test)_|whsec_|sk-(?:proj|ant)-|pypi-AgE"
    r"|AIza|GOCSPX-|ya29\.|hv[sbr]\.|sha256~|AGE-SECRET-KEY-": r"[\w-]{10,}+(?:\.[\w-]++)*+",
    "sk-|npm_|hf_": r"[A-Za-z\d]{20,}+(?!-)",
    r"SG\.": r"[\w-]{16,}+\.[\w-]++",
    "A[KS]IA": r"[A-Z\d]{16}\b",
}
_TOKEN_START = re.compile("|".join(_TOKENS))
_ANY_TOKEN = "|".join(f"(?:{start}){rest}" for start, rest in _TOKENS.items())
_TOKEN = re.compile(rf"(?:(?<![\w-])|(?<=\\n)|(?<=%3D))(?:{_ANY_TOKEN})")
_AFTER_SCHEME = re.compile(r"\b((?i:bearer) ++|Basic ++)([\w.~+/=-]{6,}+)")
_WORD = re.compile(r"[A-Za-z][a-z]*+(?:-[a-z]++)*+\.?|realm=")
_MIXED = (re.compile("[a-z]"), re.compile("[A-Z]"), re.compile(r"\d"))


def looks_random(word: str) -> bool:
    """No name in Kubernetes and no digest has both cases and digits, with nothing between."""
    return any(
        len(run) >= 20 and all(each.search(run) for each in _MIXED) for run in word.split(".")
    )


def without_private_keys(text: str) -> str:
    """A log's tail may begin or end inside a key, and has a time before each of its lines."""
    parts = _KEY_MARKER.split(text)
    for place in range(0, len(parts), 2):
        has_begun = place > 0 and "BEGIN" in parts[place - 1]
        ends = place + 1 < len(parts) and "END" in parts[place + 1]
        if has_begun or ends:
            parts[place] = _BASE64.sub(lambda found: found[1] or MASK, parts[place])
        if ends:
            head, tail = parts[place][:-80], parts[place][-80:]
            parts[place] = head + _LAST_LINE_OF_KEY.sub(rf"\1{MASK}", tail)
    return "".join(parts)


def without_tokens(text: str) -> str:
    if "bearer " in text.lower() or "Basic " in text:
        text = _AFTER_SCHEME.sub(lambda m: m[0] if _WORD.fullmatch(m[2]) else m[1] + MASK, text)
    return _TOKEN.sub(MASK, text) if _TOKEN_START.search(text) else text
