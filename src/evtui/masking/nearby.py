"""Detection of a random value shortly after a word such as `password`, in any syntax.

It is only ever a guess. It must mix digits, capitals and small letters, as no word, digest or ULID does.
"""

from collections.abc import Iterator

from evtui.masking import heuristics
from evtui.masking.leak import Leak, Occurrence, compiled
from evtui.masking.names import lowered

WORD = (
    r"pass(?:word|wd|out|in)|storepass|secret|token|credentials?|auth|authorization|login|jwt|key|pem|id_rsa"
)
CUES = ("login", "pem", "id_rsa")
"""The cues of this module that are not in `names.CUES`."""

_MIXED = r"[a-z][A-Z]+\d|\d[a-z]+[A-Z]|[A-Z]\d+[a-z]|[a-z]\d+[A-Z]|\d[A-Z]+[a-z]|[A-Z][a-z]+\d"
_MOST_QUOTES = 4
_BEFORE_NEXT_LINE = r"""["']?[ \t]*(?:[=:{]|: *[|>][+-]?|</key>)?[ \t]*"""
"""The text after a name at the end of a line, when the value is on the next line."""
ENDS_IN_WORD = f"(?i:(?:{WORD}){_BEFORE_NEXT_LINE})$"
# What is escaped or not ASCII takes more bytes, and so may push the value further away.
# One character after a digit does not count: Claude Code puts `→` after the number of each line that it reads.
_WIDE = r"[\x00-/:-\x7f][^\x00-\x7f]|[^\x00-\x7f]{4}|\\u"
SUSPECT = rf"(?i:{WORD})(?:[^A-Za-z][^\n]{{0,80}}(?:{_MIXED})|[^\x00-\x7f]|[^\n]{{0,48}}(?:{_WIDE}))"

_RUN = r"[\w+/*!#%^.-]{8,}+=*+"
_LEAD = rf"(?:{WORD})(?![a-z])(?:{_BEFORE_NEXT_LINE}\r?\n)?[^\n]{{0,48}}\Z"
_LONGEST_LEAD = 80
_SHORTEST = 12
_BELOW_A_PASSWORD = r"""pass(?:word|wd)["']?[ \t]*[=:](?: *[|>][+-]?)?[ \t]*\r?\n[ \t]*["']?\Z"""
"""Only here is a value that is shorter than `_SHORTEST` taken for a secret."""
_IS_PUBLIC = (
    r"(?:pub|public|site|publishable|cache|idempotency|invocation|page|next|host)[ _-]?(?:key|token)"
    r"|ssh-|(?:id\W+|h1:|redirect_uri=|sha256:|-nistp\d+ )\Z"
)
_ID_OR_NAME = (
    r"[a-z]{2,10}[_-].*|sha\d.*|.*\.[a-z]{1,5}|.*[/.][a-z]{4,}[/.].*|[A-Z\d]{0,4}(?:[A-Z]?[a-z]{3,}+\d*+)+"
)
"""Matches the ID of a tool call, a digest, a file name, a URL or a class name."""
_DECLARES = r"\b(?:class|const|def|fn|func|function|new|return|struct|type|var) \Z"
_HOLDS_CUE = r"[\w.]*(?:Key|Token|Auth|Cred)(?![a-z])[\w.]*"
_ASKS_FOR_PASSWORD = r"(?<!/)(?:pass(?:word|wd|out|in)|storepass|login|secret|credentials?)(?![\w./])"


def find(text: str) -> Iterator[Occurrence]:
    for run in compiled(_RUN).finditer(text):
        value = run[0].rstrip(".")
        if not compiled(_MIXED).search(value):
            continue
        before = lowered(text[max(run.start() - _LONGEST_LEAD, 0) : run.start()])
        lead = compiled(_LEAD).search(before)
        if lead is None or lead[0].count('"') > _MOST_QUOTES or before.endswith(("\\", "\x1b[")):
            continue
        is_other = compiled(_ID_OR_NAME).fullmatch(value) or compiled(_IS_PUBLIC).search(before)
        is_below = compiled(_BELOW_A_PASSWORD).search(before) and not text.startswith(":", run.end())
        least = 8 if is_below else _SHORTEST
        if is_other or not heuristics.is_random(value, least=least):
            continue
        if not _is_code(value, before[max(lead.start() - 1, 0) :], text[run.end() : run.end() + 2]):
            leak = Leak("secret", "", value, is_certain=False, may_be_name=heuristics.is_name(value))
            yield Occurrence(run.start(), leak)


def _is_code(value: str, lead: str, after: str) -> bool:
    """True if the value is a name in code. Being made of words is not enough, since a password may be too."""
    if after.startswith(("(", "{", " =", " {")) or compiled(_DECLARES).search(lead):
        return heuristics.word_share(value) >= 0.2
    if compiled(_ASKS_FOR_PASSWORD).search(lead):
        return False
    has_cue = compiled(_HOLDS_CUE).fullmatch(value) is not None and heuristics.word_share(value) >= 0.2
    return has_cue or heuristics.is_test_name(value)
