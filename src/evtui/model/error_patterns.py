"""Classifies errors by their text, since harnesses and proxies have no error types that show the cause."""

import re
from dataclasses import dataclass

from evtui import values
from evtui.record import Record

_SEARCHED_CHARS = 20_000
_LONGEST_LEAD = 100
_MESSAGE_FIELDS = (
    "error.message|errors.0.message|errors.0.detail|message|"
    "error_description|detail|error|reason|result|stderr"
)
_STATUS = re.compile(
    r"(?:api error|http(?:/[\d.]+)?(?: error)?|status(?:[ _]?code)?|error(?: code)?|response)"
    r"[\"']?[:= ]+[\"'(]?([45]\d\d)\b"
    r"|\b([45]\d\d) \(?(?:too many|unauthorized|forbidden|payment|overloaded|service unavail|bad gateway)",
    re.IGNORECASE,
)
_PROVIDER_FAULTS = {
    "quota": (
        r"insufficient[_ ](?:quota|credits?|funds|balance)",
        r"exceeded your (?:current )?quota|(?<!disk )quota (?:has been |is |was )?(?:exceeded|exhausted|reached)",
        r"credit balance|out of (?:credits?|quota)|payment required",
        r"billing (?:details|hard limit|issue|is)|(?:usage|spend(?:ing)?) limit",
        r"hit your (?:\w+ )?limit|(?:\d+-hour|daily|weekly|monthly) limit reached|out of extra usage",
        r"exhausted your (?:\w+ )?(?:quota|capacity)",
    ),
    "auth": (
        r"(?:invalid|incorrect|missing|expired|revoked|\bno)[ _](?:[\w-]+ ){0,2}?[\w-]*(?:api|subscription)[ _-]?key",
        r"api[ _-]?key[\w ]{0,12} (?:invalid|not valid|missing|not set|required|expired)",
        r"authentication[_ ](?:error|failed|required)|\bunauthori[sz]ed\b|unauthenticated",
        r"not (?:logged|signed) in|please (?:run /?|re-?)?(?:log ?in|authenticate|sign in)",
        r"(?:oauth|access) token (?:has |is )?(?:expired|revoked)|accessdeniedexception",
    ),
    "rate-limit": (
        r"rate[ _-]?limit(?:ed|[ _](?:error|exceeded|reached|hit))",
        r"(?:exceeded?|hit|reached) [\w' ]{0,30}rate limit|too many requests|resource_exhausted",
    ),
    "error": (
        r"overloaded(?:_error)?\b|model[_ ]not[_ ]found|deploymentnotfound|context[_ ]length[_ ]exceeded",
    ),
}
_FAULT_PATTERNS = {
    kind: re.compile("|".join(patterns), re.IGNORECASE) for kind, patterns in _PROVIDER_FAULTS.items()
}
_PER_MINUTE = re.compile(r"per[ _-]?min", re.IGNORECASE)
_BREAK_IN_JSON = re.compile(r'(?<=[{\[,])\r?\n[ \t]*(?=["{\[])|\r?\n[ \t]*(?=[}\]])')
_BY_STATUS = {"401": "auth", "403": "auth", "402": "quota", "429": "rate-limit"}
_TRANSIENT = re.compile(r"retrying|^\W*(?:[\d:.TZ-]+ +)?\W*warn", re.IGNORECASE)
_OTHER_SERVER = re.compile(r"\bMCP (?:server|client)\b", re.IGNORECASE)
_FROM_PROVIDER = re.compile(r"\bAPI error:? \(?[45]\d\d", re.IGNORECASE)
_BROKEN_STREAM = re.compile(
    r"stream (?:was )?(?:disconnected|closed|ended|terminated|interrupted)"
    r"[^.\n]{0,20}(?:before|prematurely|unexpectedly|without)"
    r"|premature close|socket hang up|ECONNRESET|connection (?:was )?(?:closed|reset|lost|dropped)"
    r"|SSE stream error|incomplete (?:chunked|stream|JSON)",
    re.IGNORECASE,
)
_UNREACHABLE = re.compile(
    r"fetch failed|ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|unable to connect to", re.IGNORECASE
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
_VARYING = re.compile(r"\S*[/\\]\S*|\S*\d\S*")
_BY_A_HOOK = re.compile(
    r"^\W*(?:PreToolUse|BeforeTool|PermissionRequest)\b|^[^\n]{0,60}(?:blocked|denied|stopped) by (?:an? "
    r"|the )?(?:[A-Z]\w+ )?hook"
    r"|^Hook \S+ denied"
)
_TOO_LONG = re.compile(
    r"(?i)(?:prompt|input|conversation) (?:is )?too long|context[_ ](?:window|length|limit|size)"
    r"|token count[^.]* exceeds|maximum (?:prompt length|number of tokens)"
)
_BAD_REQUEST = re.compile(r"(?i)invalid[_ ](?:request|argument)|bad request")
_ABOUT_THE_HISTORY = re.compile(
    r"(?i)\b(?:messages|input|contents)[.\[]\d|tool[_ ](?:use|result|call|output)|function[_ ](?:call|response)"
    r"|signature|encrypted|\b(?:images?|PDF|surrogate)\b|too large"
)
_ABOUT_SETTINGS = re.compile(
    r"(?i)\bmodel\b|parameter|header|\btools[.\[]\d|schema|max_\w*tokens|organi[sz]ation|account"
)
_ASKS_FOR_A_NEW_SESSION = re.compile(
    r"(?i)start a new (?:session|conversation|thread|chat)|/rewind|press esc"
)
_NO_CONNECTION = re.compile(
    r"(?i)connect|timed out|timeout|socket|fetch failed|network|error sending request|certificate|^terminated"
    r"|\bE(?:NOTFOUND|AI_AGAIN)"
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


@dataclass(frozen=True, slots=True)
class ProviderFault:
    kind: str
    """`quota`, `auth`, `rate-limit` or `error`."""
    status: str
    words: str
    """The innermost message, without the wrapping of the proxy and the harness."""
    context: str = ""
    """The matching line, preceded by the line before it if that one has the request's URL."""


def provider_fault(text: str, status: int | None = None) -> ProviderFault | None:
    """Finds the first line that looks like a model provider's error."""
    text = _BREAK_IN_JSON.sub(" ", text[-_SEARCHED_CHARS:])
    *earlier, last = (line[:2000] for line in text.strip().split("\n"))
    # A harness's stderr also has earlier warnings and retried provider errors, which did not cause the failure.
    for line in (*(line for line in earlier if not _TRANSIENT.search(line)), last):
        if _OTHER_SERVER.search(line):
            continue
        statuses = ["".join(groups) for groups in _STATUS.findall(line)]
        # Each layer puts its own status in front, so the provider's is the last.
        innermost = statuses[-1] if statuses else str(status or "")
        kind = next((kind for kind, pattern in _FAULT_PATTERNS.items() if pattern.search(line)), "")
        if kind == "quota" and _PER_MINUTE.search(line):
            kind = "rate-limit"
        # The proxy answers 500 when it cannot reach the provider, which is not an error from the provider.
        reason = _FROM_PROVIDER.split(line)[-1]
        is_connection_error = _UNREACHABLE.search(reason) or _BROKEN_STREAM.search(reason)
        if (
            not kind
            and not is_connection_error
            and (_FROM_PROVIDER.search(line) or innermost in ("402", "429"))
        ):
            kind = _BY_STATUS.get(innermost, "error")
        if kind:
            return ProviderFault(kind, innermost, _innermost(line), _with_request_line(text, line))
    return None


def _with_request_line(text: str, line: str) -> str:
    before = text.partition(line)[0].rstrip().rpartition("\n")[2]
    return f"{before}\n{line}" if re.search(r"\b(?:POST|GET|url:?) +https?://", before) else line


def _innermost(line: str) -> str:
    start = line.find("{")
    body = values.unfold(line[start : line.rfind("}") + 1]) if start >= 0 else None
    if message := values.string(body, "error.message|message"):
        if message.lstrip().startswith("{"):
            return _innermost(message)
        code = values.string(body, "error.code|error.type")
        return f"{message} ({code})" if code and not code.isdigit() else message
    return re.sub(r"^\[[\w -]+\] ", "", line.strip())


def broken_stream(text: str) -> str:
    """The line that reports a broken response stream. "" if there is none, or if the API was unreachable."""
    if unreachable(text):
        return ""
    return next((line for line in text[-_SEARCHED_CHARS:].split("\n") if _BROKEN_STREAM.search(line)), "")


def unreachable(text: str) -> str:
    """The line that says that the model's API could not be reached."""
    lines = text[-_SEARCHED_CHARS:].split("\n")
    return next(
        (line for line in lines if _UNREACHABLE.search(line) and re.search(r"API|\[transport-", line)), ""
    )


def missing_item(text: str) -> str:
    """The program, module or package that the text says is missing."""
    if not any(hint in text for hint in _HINTS_OF_MISSING):
        return ""
    lines = (_MISSING.search(line[-400:]) for line in text[-_SEARCHED_CHARS:].split("\n"))
    names = [next(filter(None, found.groups())) for found in lines if found]
    return min(names, key=lambda name: name == UNNAMED_MODULE, default="").replace("%2f", "/")


def http_status(error: str) -> int | None:
    """The HTTP status that a harness's error starts with or names."""
    found = (
        re.match(r"\W*([45]\d\d)\b", error)
        or _STATUS.search(error)
        or re.search(r'"code\W+([45]\d\d)\b', error)
    )
    return int(next(filter(None, found.groups()))) if found else None


def kind_of_status(status: int) -> str:
    return _BY_STATUS.get(str(status), "error")


def could_not_send(error: str) -> bool:
    """True if the request never reached a server, which Codex also calls a disconnected stream."""
    return "error sending request" in error


def is_refusal_of_content(error: str) -> bool:
    return (
        re.search(r"(?i)content.?(?:filter|policy|management)|usage polic|\bsafety\b|\bflagged\b", error)
        is not None
    )


def has_providers_reason(error: str) -> bool:
    """True if a broken stream's error goes on to give a reason that is not about the connection."""
    line = broken_stream(error)
    reason = _BROKEN_STREAM.split(line, maxsplit=1)[-1].partition(": ")[2]
    return bool(reason) and not (
        is_connection_error(reason) or re.search(r"(?i)stream|transport|decod", reason)
    )


def is_about_thoughts(error: str) -> bool:
    return re.search(r"(?i)thinking|reasoning|encrypted", error) is not None


def is_about_tool_calls(error: str) -> bool:
    return re.search(r"(?i)tool|function", error) is not None


def is_overflow(error: str) -> bool:
    return _TOO_LONG.search(error) is not None


def is_connection_error(error: str) -> bool:
    return _NO_CONNECTION.search(error) is not None


def is_bad_request(error: str) -> bool:
    return _BAD_REQUEST.search(error) is not None


def is_about_the_history(error: str) -> bool:
    """True if an error names a part of the conversation, such as a message, a tool call or an image."""
    return _ABOUT_THE_HISTORY.search(error) is not None


def is_about_settings(error: str) -> bool:
    return _ABOUT_SETTINGS.search(error) is not None


def asks_for_a_new_session(error: str) -> bool:
    return _ASKS_FOR_A_NEW_SESSION.search(error) is not None


def own_remedy(text: str) -> list[str]:
    """The sentences of an error that tell the user what to do."""
    sentences = _SENTENCE_END.split(short_error(text, _SEARCHED_CHARS))
    return [sentence.strip() for sentence in sentences if _INSTRUCTION.search(sentence)]


def asks_for_a_retry(sentence: str) -> bool:
    return re.search(r"(?i)\bretry|try again|resum", sentence) is not None


def main_line(text: str) -> str:
    """The last line of a Python traceback, or else the first line that names an error, or else the first line."""
    lines = [line.strip() for line in text[:_SEARCHED_CHARS].split("\n") if line.strip()]
    if "Traceback (most" in text:
        return error_line(text)
    named = (line for line in lines if names_an_error(line) and not line.startswith(("at ", "throw ")))
    return next(named, lines[0] if lines else "")


def error_key(text: str) -> str:
    """The same text for errors whose first sentences differ only in paths, numbers and IDs."""
    line = short_error(main_line(_BREAK_IN_JSON.sub(" ", text)), 400)
    return " ".join(_VARYING.sub("", _SENTENCE_END.split(line)[0]).lower().split()[:20])


def names_a_hook(error: str) -> bool:
    """True if an error says that one of the harness's hooks refused a prompt or a tool call."""
    return _BY_A_HOOK.search(error[:200]) is not None


def names_an_error(line: str) -> bool:
    return _FAILURE_WORD.search(line) is not None


def error_line(text: str) -> str:
    """The last line that names an error, or the last line if none does. Stack frames are skipped."""
    lines = [
        line.strip()
        for line in text[-_SEARCHED_CHARS:].split("\n")
        if line.strip() and not re.match(r"\s+at ", line)
    ]
    return next((line for line in reversed(lines) if _FAILURE_WORD.search(line)), lines[-1] if lines else "")


def short_error(text: str, width: int) -> str:
    """Shortens an error: JSON to its message and short prefix, and a long text to its first line and error line."""
    start = text.find("{", 0, _SEARCHED_CHARS)
    body = values.unfold(text[start : text.rfind("}") + 1]) if start >= 0 else None
    if message := values.string(body, _MESSAGE_FIELDS):
        code = values.string(body, "error.code|error.type|error.status|code")
        lead = text[:start].strip() if start < _LONGEST_LEAD else ""
        shortened = f"{lead} {short_error(message, width)}".strip()
        return f"{shortened} ({code})" if code and code not in shortened else shortened
    first, _, rest = text.strip().partition("\n")
    if len(text) > width and rest:
        lines = (line.strip() for line in rest[:_SEARCHED_CHARS].split("\n") if not re.match(r"\s+at ", line))
        detail = next(filter(_ERROR_WORD.search, lines), "") or error_line(rest)
        return f"{first[: width // 2]} … {detail}" if names_an_error(detail) else first
    return text


def is_about_install(record: Record) -> bool:
    return "harness:install" in record.text or "HarnessInstall" in record.text
