"""Classifies a failed request to the model by its text, since harnesses and proxies have no error types for that."""

import re
from dataclasses import dataclass

from evtui import values
from evtui.model.error_patterns import SEARCHED_CHARS, with_json_on_one_line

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
        r"\bmodel [^ ]+ (?:does not exist|is not (?:found|supported|available))",
    ),
}
_FAULT_PATTERNS = {
    kind: re.compile("|".join(patterns), re.IGNORECASE) for kind, patterns in _PROVIDER_FAULTS.items()
}
_PER_MINUTE = re.compile(r"per[ _-]?min", re.IGNORECASE)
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
    text = with_json_on_one_line(text[-SEARCHED_CHARS:])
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
    return next((line for line in text[-SEARCHED_CHARS:].split("\n") if _BROKEN_STREAM.search(line)), "")


def unreachable(text: str) -> str:
    """The line that says that the model's API could not be reached."""
    lines = text[-SEARCHED_CHARS:].split("\n")
    return next(
        (line for line in lines if _UNREACHABLE.search(line) and re.search(r"API|\[transport-", line)), ""
    )


def fault_of_error(error: str, status: int | None) -> ProviderFault | None:
    """Like `provider_fault`, for a text that is known to be one failed request. There any HTTP status counts."""
    named = (
        re.match(r"\W*([45]\d\d)\b", error)
        or _STATUS.search(error)
        or re.search(r'"code\W+([45]\d\d)\b', error)
    )
    status = status or (int(next(filter(None, named.groups()))) if named else None)
    if found := provider_fault(error, status):
        return found
    return ProviderFault(_BY_STATUS.get(str(status), "error"), str(status), error) if status else None
