"""Reads the text of any error: the line that matters, what is missing, and what it tells the user to do."""

import re

from evtui import values
from evtui.record import Record

SEARCHED_CHARS = 20_000
_LONGEST_LEAD = 100
_MESSAGE_FIELDS = (
    "error.message|errors.0.message|errors.0.detail|message|"
    "error_description|detail|error|reason|result|stderr"
)
_MISSING = re.compile(
    r"([\w@./-]+): (?:command )?not found\s*$|command not found: (\S+)"
    r"|Cannot find (?:module|package) ['\"]([^'\"]+)|spawn (\S+) ENOENT|'([^'\s]+)' is not recognized as"
    r"|404\s+(?:Not Found - GET \S+?://[^/\s]+/(\S+)|'([^']+)' is not in)|(MODULE_NOT_FOUND)"
    r"|env: .?([\w.-]+).?: No such file",
)
_HINTS_OF_MISSING = ("not found", "Cannot find", "ENOENT", "not recognized", "404", "NOT_FOUND", "env: ")
"""These substrings are far cheaper to search for than `_MISSING`."""
UNNAMED_MODULE = "MODULE_NOT_FOUND"
_ERROR_WORD = re.compile(r"\berror\b[ :]", re.IGNORECASE)
_BREAK_IN_JSON = re.compile(r'(?<=[{\[,])\r?\n[ \t]*(?=["{\[])|\r?\n[ \t]*(?=[}\]])')
VARYING = re.compile(r"(?<!\S)\S*[/\\\d]\S*")
"""A word with a path, a number or an ID in it, which differs between repeats of one fault."""
_BY_A_HOOK = re.compile(
    r"^\W*(?:PreToolUse|BeforeTool|PermissionRequest)\b|^Hook \S+ denied"
    r"|^[^\n]{0,60}(?:blocked|denied|stopped) by (?:an? |the )?(?:[A-Z]\w+ )?hook"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])|\n| [·∙] ")
_INSTRUCTION = re.compile(
    r"(?i)\bplease\b|^\W*(?:run|try|use|start|check|set|see|visit|switch|upgrade|update|install|contact|ask|remove"
    r"|reduce|increase|double[ -]press|press|(?:log|sign) ?(?:in|out)|you (?:can|may|must|need)|to \w+[^.]*,)\s"
)
_FAILURE_WORD = re.compile(
    r"error|fail|fatal|panic|exception|denied|cannot|refus|reject|timed out|not found|no such|not permitted",
    re.IGNORECASE,
)


def missing_item(text: str) -> str:
    """The program, module or package that the text says is missing."""
    if not any(hint in text for hint in _HINTS_OF_MISSING):
        return ""
    lines = (_MISSING.search(line[-400:]) for line in text[-SEARCHED_CHARS:].split("\n"))
    names = [next(filter(None, found.groups())) for found in lines if found]
    return min(names, key=lambda name: name == UNNAMED_MODULE, default="").replace("%2f", "/")


def own_remedy(text: str) -> list[str]:
    """The sentences of an error that tell the user what to do."""
    sentences = _SENTENCE_END.split(short_error(text, SEARCHED_CHARS))
    return [sentence.strip() for sentence in sentences if _INSTRUCTION.search(sentence)]


def asks_for_a_retry(sentence: str) -> bool:
    return re.search(r"(?i)\bretry|try again|resum", sentence) is not None


def with_json_on_one_line(text: str) -> str:
    return _BREAK_IN_JSON.sub(" ", text)


def main_line(text: str) -> str:
    """The last line of a Python traceback, or else the first line that names an error, or else the first line."""
    lines = [line.strip() for line in text[:SEARCHED_CHARS].split("\n") if line.strip()]
    if "Traceback (most" in text:
        return error_line(text)
    named = (line for line in lines if names_an_error(line) and not line.startswith(("at ", "throw ")))
    return next(named, lines[0] if lines else "")


def error_key(text: str) -> str:
    """The same text for errors whose first sentences differ only in paths, numbers and IDs."""
    line = short_error(main_line(with_json_on_one_line(text[:SEARCHED_CHARS])), 400)[:400]
    return " ".join(re.findall(r"\w+", VARYING.sub("", _SENTENCE_END.split(line)[0]).lower())[:20])


def names_a_hook(error: str) -> bool:
    """True if an error says that one of the harness's hooks refused a prompt or a tool call."""
    return _BY_A_HOOK.search(error[:200]) is not None


def names_an_error(line: str) -> bool:
    return _FAILURE_WORD.search(line) is not None


def error_line(text: str) -> str:
    """The last line that names an error, or the last line if none does. Stack frames are skipped."""
    lines = [
        line.strip()
        for line in text[-SEARCHED_CHARS:].split("\n")
        if line.strip() and not re.match(r"\s+at ", line)
    ]
    return next((line for line in reversed(lines) if _FAILURE_WORD.search(line)), lines[-1] if lines else "")


def short_error(text: str, width: int) -> str:
    """Shortens an error: JSON to its message and short prefix, and a long text to its first line and error line."""
    start = text.find("{", 0, SEARCHED_CHARS)
    body = values.unfold(text[start : text.rfind("}") + 1]) if start >= 0 else None
    if message := values.string(body, _MESSAGE_FIELDS):
        code = values.string(body, "error.code|error.type|error.status|code")
        lead = text[:start].strip() if start < _LONGEST_LEAD else ""
        shortened = f"{lead} {short_error(message, width)}".strip()
        return f"{shortened} ({code})" if code and code not in shortened else shortened
    first, _, rest = text.strip().partition("\n")
    if len(text) > width and rest:
        lines = (line.strip() for line in rest[:SEARCHED_CHARS].split("\n") if not re.match(r"\s+at ", line))
        detail = next(filter(_ERROR_WORD.search, lines), "") or error_line(rest)
        return f"{first[: width // 2]} … {detail}" if names_an_error(detail) else first
    return text


def is_about_install(record: Record) -> bool:
    return "harness:install" in record.text or "HarnessInstall" in record.text
