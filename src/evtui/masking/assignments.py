"""Detection of a secret's name followed by its value, in shell commands, headers, settings, markup and code."""

import re
from collections.abc import Iterator
from functools import lru_cache

from evtui.masking import heuristics, names
from evtui.masking.leak import Occurrence, compiled
from evtui.masking.names import Form, SecretName

# These patterns also match inside JSON strings, where quotes and control codes are escaped.
_COLOUR = r"(?:\x1b|\\+u001b)\[[0-9;]*[mK]"
_QUOTE = r"""\\*["'`]"""
_GAP = rf"(?:[ \t]|\\+t|\*\*|{_COLOUR})*"
_CLOSING = rf"(?:{_QUOTE}|[\]*?!]|\[\d+\]|{_COLOUR})*"
_TYPED = rf"(?:: ?[&A-Za-z][\w.'&<>\[\]| ]{{0,30}}|string) *=(?= *[bfr]?{_QUOTE}\w)"
_NEXT_LINE = r"(?:\n|\\+n)[ \t]*"
_SIGNS = (
    rf"{_TYPED}|===?|[:?]?=>?|:|>|\|\|?|\?\?|\) *(?:or|\|\||\?\?)|[,(]|value=|{_NEXT_LINE}value:|(?:is|to) "
)
_ASSIGNMENT = (
    rf"(?i){names.NAME}(?![a-z0-9_-])(?P<closing>(?>{_CLOSING}))(?>{_GAP})(?P<sign>{_SIGNS}|(?<=[ \t]))"
    rf"(?P<space>(?>{_GAP}))(?:\[ ?(?={_QUOTE}))?(?:[bfr](?={_QUOTE}))?(?P<quote>{_QUOTE})?(?:{_COLOUR})*(?=\S)"
)
_OPAQUE_VALUE = r"""(?:[^\s"\\]{6,80}\d|\d[^\s"\\]{6}|[^\s"\\]{1,5}\d[^\s"\\]{6})"""
SUSPECT = (
    rf"(?i:{names.NAME}(?:"
    rf"{_CLOSING}{_GAP}(?:[=>]|\?=|string *=|value=|{_NEXT_LINE}value:|\)? *(?:\|\|?|\?\?|or |\(){_GAP}[bfr]?{_QUOTE})"
    rf"""|{_CLOSING}{_GAP}:{_GAP}[bfr]?(?:\[|\\*["'`][^\[<"]|[^\s"',}}]{{1,4}}{_QUOTE}[A-Za-z0-9]|[^\s"',}}]{{4}}[^,}}]|[^\n"]{{0,34}}=)"""
    rf"""|{_QUOTE}{_CLOSING}{_GAP},{_GAP}(?:\[ ?)?[bfr]?{_QUOTE}[^\s"]*\d"""
    rf"|{_CLOSING}{_GAP}(?:[ \t]|\\+t|\||is |to ){_GAP}(?:{_QUOTE})?{_OPAQUE_VALUE}"
    rf")|--[\w-]*{names.NAME}[^\w-])"
)

_NAME_START = r"(?:\\[nrt]|\[[\d;]*[mK]|[^\w-])([\w-]*)\Z"
_BARE_VALUE = r"""(?:[^\s"'`\\\x1b]|\\*["'`](?=[A-Za-z0-9])|\\(?![nrtu"'\\]))+"""
_NEAR_VALUE = r"""[^\\"=]+=*"""
_NEXT_PAIR = r"[&;,][A-Za-z][\w.-]*[=:]|</"
_CODE = r"[(,]|.*(?:\):?$|=>|&&|\|\||[\w.]{3}\(\w*[,)])"
_EARLY_QUOTE = rf".{{0,3}}{_QUOTE}"
_LINE_ENDS = rf"[ \t]*(?:$|[\r\n#]|\\+[nr]|{_COLOUR})"
_VARIABLE = r"\w*[a-z\d](?:Key|Token|Password)"
_LONGEST_NAME = 24
LONGEST_VALUE = 8192


def find(text: str, cues: list[str]) -> Iterator[Occurrence]:
    done = 0
    for assignment in _assignments(text, cues):
        if assignment.start() < done:
            continue
        start = max(0, assignment.start() - 60)
        lead = compiled(_NAME_START).search(" " + text[start : assignment.start()])
        written = (lead[1] if lead else "") + text[assignment.start() : assignment.start("closing")]
        name = names.secret_name(written)
        if name and (hit := _assigned(text, assignment, name, is_option=written.startswith("--"))):
            done = hit.end
            yield hit


def _assignments(text: str, cues: list[str]) -> Iterator[re.Match[str]]:
    """Matches the assignment pattern only around the cues, since a pattern that ignores case is slow."""
    lowered = names.lowered(text)
    starts = set()
    for cue in cues:
        for found in compiled(rf"{cue}[\w-]{{0,{_LONGEST_NAME}}}+").finditer(lowered):
            word = lowered[max(0, found.start() - _LONGEST_NAME) : found.end()]
            if (offset := _name_offset(word)) is not None:
                starts.add(found.end() - offset)
    pattern = compiled(_ASSIGNMENT)
    return filter(None, (pattern.match(text, start, start + LONGEST_VALUE) for start in sorted(starts)))


@lru_cache(maxsize=4096)
def _name_offset(word: str) -> int | None:
    """The length of the secret's name with which the word ends, or None if there is no such name."""
    found = compiled(rf"{names.NAME}\Z").search(word)
    return len(found[0]) if found else None


def _assigned(
    text: str, assignment: re.Match[str], name: SecretName, *, is_option: bool
) -> Occurrence | None:
    start, sign, quote = assignment.end(), assignment["sign"].strip(), assignment["quote"]
    line = text[start : start + LONGEST_VALUE].partition("\n")[0]
    value = _quoted_value(line, quote) if quote else _bare_value(line, name, sign)
    if is_option and sign in ("", "="):
        is_help_text = value.isalpha() and value.isupper()
        form: Form | None = None if is_help_text else Form.LITERAL
    elif sign in ("", "is", "to", "|"):
        # Prose and tables put any word after a name.
        is_near = (
            compiled(_NEAR_VALUE).fullmatch(value)
            and heuristics.is_opaque(value)
            and heuristics.is_random(value, least=12)
        )
        form = Form.LOOSE if is_near and not heuristics.is_digest(value) else None
    elif sign in (",", "(", "||", "??") or sign.startswith(")"):
        form = _form_of_argument(assignment, value, name)
    elif quote or (sign == ">" and line.startswith("</", len(value))):
        form = Form.LITERAL
    else:
        form = _form_of_bare(assignment, value, name, after=line[len(value) :])
    is_value = value and value[0] not in ',:"'
    leak = names.judge(name, value, form) if form and is_value else None
    return Occurrence(start, leak) if leak else None


def _form_of_argument(assignment: re.Match[str], value: str, name: SecretName) -> Form | None:
    """The form of the value in `setenv("TOKEN", "…")`, `setPassword("…")` or `env.TOKEN || "…"`."""
    if not assignment["quote"]:
        return None
    if assignment["sign"] == ",":
        # A list of words is no assignment.
        is_variable = name.text.isupper() or "-" in name.text or name.names_a_credential
        is_next_name = name.text.islower() and heuristics.is_words(value) and names.secret_name(value)
        is_value = assignment["closing"] and is_variable and heuristics.is_opaque(value) and not is_next_name
        return Form.LOOSE if is_value else None
    return Form.LOOSE if assignment["sign"] == "(" else Form.LITERAL


def _form_of_bare(assignment: re.Match[str], value: str, name: SecretName, *, after: str) -> Form | None:
    sign, is_spaced = assignment["sign"], bool(assignment["space"])
    if sign in (">", "==", "==="):
        return None
    if sign == ":" and ("," in value[:5] or (not is_spaced and (":" in value or "," in value))):
        return None  # The parts of a longer name, such as `group:artifact:version`.
    if name.text.isupper() and sign == "=" and not is_spaced:
        return Form.LITERAL
    # A quote near the start opens a string in code, as in `u"text"`, unless the whole value is random.
    opens_string = compiled(_EARLY_QUOTE).match(value) and not heuristics.is_random(value, least=8)
    if compiled(_CODE).match(value) or opens_string:
        return None
    if is_spaced and compiled(_VARIABLE).fullmatch(value) and after.startswith((",", ";", ")")):
        return None
    may_be_variable = sign != ":" and is_spaced and value.isalpha() and len(value) < 14
    if compiled(_LINE_ENDS).match(after) and (is_spaced or sign == "=") and not may_be_variable:
        return Form.SETTING
    return Form.LOOSE


def _quoted_value(line: str, quote: str) -> str:
    end = compiled(rf"(?<!\\){re.escape(quote)}|{_COLOUR}").search(line)
    return line[: end.start()] if end else line


def _bare_value(line: str, name: SecretName, sign: str) -> str:
    extents = {"cookie": r"[^\"'\\\x1b]*[^\s\"'\\\x1b]", "auth header": r"(?:[A-Za-z]+ )?[^\s\"'`\\\x1b]+"}
    if name.kind in extents:
        found = compiled(extents[name.kind]).match(line)
        return found[0] if found else ""
    found = compiled(_BARE_VALUE).match(line)
    value = found[0] if found else ""
    if following := compiled(_NEXT_PAIR).search(value):
        value = value[: following.start()]
    # Punctuation at the end belongs to the sentence or the code, unless the value opened it.
    for opening, closing in ("()", "[]", "{}") * 2:
        value = value.rstrip(",;")
        if opening not in value:
            value = value.rstrip(closing)
    return value
