"""What a secret looks like, and text without it."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from evtui import values

MASK = "[MASKED]"

_SHAPES = {
    "API key": r"sk-[A-Za-z0-9_-]{16,}|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|AIza[A-Za-z0-9_-]{30,}",
    "access token": r"gh[pousr]_[A-Za-z0-9]{20,}|(?:github_)?pat_[A-Za-z0-9_]{20,}|glpat-[A-Za-z0-9_-]{16,}"
    r"|xox[abeprs]-[A-Za-z0-9-]{10,}|npm_[A-Za-z0-9]{30,}|hf_[A-Za-z0-9]{30,}|ya29\.[A-Za-z0-9_-]{20,}",
    "AWS access key": r"A[KS]IA[0-9A-Z]{16}",
    "JSON web token": r"eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
}
_NAME_END = (
    r"(?:api|access|secret|private|provider|signing|subscription|auth|master|encryption|openai|anthropic)"
    r"[_-]?key|token|secret|passw(?:or)?d|passphrase|credentials?|authorization|cookies?"
)
_PRIVATE_KEY = r"-----BEGIN [A-Z ]*PRIVATE KEY-----"
_URL_USER = r"://[^\s/:@\"'\\]*:"

# Matches wherever `mask` could change something. The store runs it (as RE2) to leave clean lines in bulk.
SUSPECT = "|".join(
    [
        rf"(?i:(?:{_NAME_END})\\*[\"']?\s*[:=,])",
        rf"(?i:-(?:{_NAME_END}) )",
        r"(?i:bearer )",
        *(re.sub(r"\{(\d+),\}", "{8}", shape) for shape in _SHAPES.values()),
        _PRIVATE_KEY,
        _URL_USER + r"[^\s/@]+@",
    ]
)
# The same test for Python, where plain substring search is ten times faster than one large pattern.
_HINTS = (
    *("key", "token", "secret", "pass", "credential", "authorization", "cookie", "bearer ", "@", "sk-", "k_"),
    *(
        "aiza",
        "ghp_",
        "gho_",
        "ghu_",
        "ghs_",
        "ghr_",
        "pat_",
        "glpat-",
        "xox",
        "npm_",
        "hf_",
        "ya29.",
        "akia",
    ),
    *("asia", "eyj"),
)

_BOUNDARY = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\dm)|(?<=%3D)|(?<=%20))"
_SHAPED = [(kind, re.compile(f"{_BOUNDARY}(?P<value>{shape})")) for kind, shape in _SHAPES.items()]
_FRAMED = [
    ("private key", re.compile(rf"{_PRIVATE_KEY}(?P<value>(?:[A-Za-z0-9+/=\s]|\\+[nr]){{32,}})")),
    ("password in a URL", re.compile(_URL_USER + r"(?P<value>[^\s/@\"'\\]+)@")),
    ("bearer token", re.compile(r"(?i:bearer) +(?P<value>(?=[A-Za-z._-]{0,64}\d)[A-Za-z0-9._~+/=-]{8,})")),
]
_SECRET_NAME = re.compile(rf"(?:{_NAME_END})$", re.IGNORECASE)
_HARMLESS_NAME = re.compile(
    r"(?:completion_?secret|(?:page|next|continuation|cancell?ation|sync|first|last|stop|eos|bos|pad|per)[_-]?token)$",
    re.IGNORECASE,
)
_ASSIGNMENT = re.compile(
    rf"(?P<name>{_NAME_END})(?:\\*[\"']?[ \t]*(?P<sign>[:=])[ \t]*\[?| +)(?P<quote>\\*[\"'])?", re.IGNORECASE
)
_NAME_START = re.compile(r"(?:\\[nrt])?([\w-]*)$")
_BARE = re.compile(r"[^\s\"'\\,;&)\]}]+")
_REST_OF_LINE = re.compile(r"[^\n\"'\\]+")
_PLACEHOLDER = re.compile(
    r"(?:(?:bearer|basic|token) +)?(?:[\[<{$%(/~].*|.*(?:\*\*\*|\.\.\.|…|redacted|masked|xxxx).*|your[_ -].*"
    r"|null|none|true|false|undefined|required|optional|missing|present|string|hidden|removed|unset|invalid|expired)",
    re.IGNORECASE | re.DOTALL,
)
_VARIABLE_NAME = re.compile(r"[A-Z]+(?:_[A-Z]+)+|(?:process\.env|os\.environ|secrets|self|this|config)\b.*")
_LITERAL = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')


@dataclass(frozen=True, slots=True)
class Leak:
    """One secret. `name` is the field or variable that held it, if any."""

    kind: str
    name: str
    value: str = field(repr=False)


def mask(text: str, *, is_json: bool = False) -> tuple[str, list[Leak]]:
    """The text with each secret replaced, and the secrets. JSON stays valid and keeps its layout."""
    leaks: list[Leak] = []
    if not _suspect(text):
        return text, leaks
    return (_mask_json(text, leaks) if is_json else _mask_plain(text, "", leaks)), leaks


def mask_known(text: str, secrets: Iterable[str]) -> str:
    """The text without values that were found to be secrets elsewhere."""
    for secret in secrets:
        text = text.replace(secret, MASK)
    return text


def is_searchable(secret: str) -> bool:
    """Whether a value is distinctive enough to mask wherever it occurs, and safe to replace inside JSON."""
    return (
        bool(re.fullmatch(r"(?=.*\d)(?=.*[g-zG-Z]|.{20})[\w.+/=~@!#$%^&*-]{10,}", secret))
        and not secret.isdigit()
    )


def _suspect(text: str) -> bool:
    lowered = text.lower()
    hints = [hint for hint in _HINTS if hint in lowered]
    if hints == ["key"]:
        # Journals are full of invocation keys.
        return lowered.count("key") > lowered.count("invocationkey")
    return bool(hints)


def _mask_json(text: str, leaks: list[Leak]) -> str:
    parts: list[str] = []
    done = previous_end = 0
    key = previous = ""
    for literal in _LITERAL.finditer(text):
        between = text[previous_end : literal.start()].strip()
        inner, previous_end = literal[0][1:-1], literal.end()
        if between.startswith(":"):
            key = previous if between[1:].strip() in ("", "[") else ""
        elif between == "," and previous.startswith("--"):
            key = previous
        elif (
            between != ","
            or text[previous_end : previous_end + 8].lstrip().startswith(":")
            or key[:2] == "--"
        ):
            key = ""
        previous = inner[:200]
        if not (_SECRET_NAME.search(key) or _suspect(inner)):
            continue
        value = json.loads(literal[0])
        masked = _mask_value(value, key, leaks)
        if masked != value:
            parts += [
                text[done : literal.start()],
                json.dumps(masked, ensure_ascii=not literal[0].isprintable() or literal[0].isascii()),
            ]
            done = literal.end()
    return "".join([*parts, text[done:]])


def _mask_value(value: str, key: str, leaks: list[Leak]) -> str:
    if _is_credential(key, value, quoted=True):
        leaks.append(Leak(_kind(key), key.lstrip("-"), value))
        return MASK
    if values.unfold(value) is not value:
        return _mask_json(value, leaks)
    return _mask_plain(value, key, leaks)


def _mask_plain(text: str, key: str, leaks: list[Leak]) -> str:
    text = _mask_assignments(text, leaks)
    for kind, pattern in (*_FRAMED, *_SHAPED):
        for found in reversed(list(pattern.finditer(text))):
            value = found["value"]
            is_words = kind == "API key" and re.fullmatch(r"[a-z_-]+", value)
            if not is_words and not (kind == "password in a URL" and _PLACEHOLDER.fullmatch(value)):
                leaks.append(Leak(kind, key, value))
                # Line numbers must survive a key that spans lines.
                text = (
                    text[: found.start("value")]
                    + MASK
                    + "\n" * value.count("\n")
                    + text[found.end("value") :]
                )
    return text


def _mask_assignments(text: str, leaks: list[Leak]) -> str:
    """`NAME=value`, `Header: value`, `"name": "value"` and `--flag value` in free text."""
    parts: list[str] = []
    done = 0
    for found in _ASSIGNMENT.finditer(text):
        start = _NAME_START.search(text[max(0, found.start() - 60) : found.start()])
        name = (start[1] if start else "") + found["name"]
        if found.start() < done or not (found["sign"] or name.startswith("--")):
            continue
        value = _assigned_value(text, found, name)
        if _is_credential(
            name, value, quoted=bool(found["quote"]) or (found["sign"] == "=" and name.isupper())
        ):
            leaks.append(Leak(_kind(name), name.lstrip("-"), value))
            parts += [text[done : found.end()], MASK]
            done = found.end() + len(value)
    return "".join([*parts, text[done:]])


def _assigned_value(text: str, assignment: re.Match[str], name: str) -> str:
    rest = text[assignment.end() : assignment.end() + 8192].partition("\n")[0]
    if assignment["quote"]:
        return re.split(r"(?<!\\)" + re.escape(assignment["quote"]), rest, maxsplit=1)[0]
    found = (_REST_OF_LINE if _kind(name) in ("cookie", "auth header") else _BARE).match(rest)
    value = found[0].rstrip() if found else ""
    return " ".join(value.split(" ")[:2]) if _kind(name) == "auth header" else value


def _kind(name: str) -> str:
    kinds = {"cookie": "cookie", "authorization": "auth header", "pass": "password", "key": "API key"}
    ending = found[0].lower() if (found := _SECRET_NAME.search(name)) else ""
    return next(
        (kind for word, kind in kinds.items() if word in ending), "token" if ending == "token" else "secret"
    )


def _is_credential(name: str, value: str, *, quoted: bool) -> bool:
    if not _SECRET_NAME.search(name) or _HARMLESS_NAME.search(name):
        return False
    kind = _kind(name)
    if kind == "cookie":
        pairs = re.findall(r"(?:^|; *)[\w.-]+=([^;\s]{4,})", value)
        return any(not _PLACEHOLDER.fullmatch(pair) for pair in pairs[:1]) or _is_opaque(value)
    if _PLACEHOLDER.fullmatch(value) and not (value[0] == "/" and re.fullmatch(r"/[A-Za-z0-9+/]{39}", value)):
        return False
    if _VARIABLE_NAME.fullmatch(value):
        return False
    if kind == "auth header" and re.fullmatch(r"(?i:bearer|basic|token|digest) +\S{8,}", value):
        return True
    if kind == "password" and quoted:
        return len(value) >= 4 and value.count(" ") < 4
    if quoted and re.fullmatch(r"\S{8,}", value):
        # One plain word or a number is a setting, such as `credentials: "same-origin"`.
        return not re.fullmatch(r"[a-z]{1,12}(?:-[a-z]{1,8})?|[\d.]{1,12}", value) or kind == "API key"
    return _is_opaque(value) or (kind == "API key" and bool(re.fullmatch(r"(?=.*-)[\w-]{8,}", value)))


def _is_opaque(value: str) -> bool:
    return bool(re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[\w.+/=~@!#$%^*:-]{8,}", value))
