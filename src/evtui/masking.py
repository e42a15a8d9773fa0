"""What a secret looks like, and text without it."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache

from evtui import values

MASK = "[MASKED]"
PRIVATE_KEY = "private key"
PRIVATE_KEY_HEADER = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
SEARCHABLE = r"[A-Za-z0-9_.+/=~@!#$%^&*-]{10,}"

_SHAPES = (
    # The kind, the first characters, and a pattern for the rest.
    ("API key", "sk-", r"[\w-]{16,}"),
    ("API key", "sk_", r"(?:live|test)_[A-Za-z0-9]{16,}"),
    ("API key", "rk_", r"(?:live|test)_[A-Za-z0-9]{16,}"),
    ("API key", "AIza", r"[\w-]{30,}"),
    ("API key", "gsk_", r"[A-Za-z0-9]{30,}"),
    ("API key", "xai-", r"[A-Za-z0-9]{30,}"),
    ("access token", "gh", r"[pousr]_[A-Za-z0-9]{20,}"),
    ("access token", "github_pat_", r"\w{20,}"),
    ("access token", "pat_", r"\w{20,}"),
    ("access token", "glpat-", r"[\w-]{16,}"),
    ("access token", "xox", r"[abeprs]-[A-Za-z0-9-]{10,}"),
    ("access token", "npm_", r"[A-Za-z0-9]{30,}"),
    ("access token", "hf_", r"[A-Za-z0-9]{30,}"),
    ("access token", "ya29", r"\.[\w-]{20,}"),
    ("AWS access key", "AKIA", r"[0-9A-Z]{16}\b"),
    ("AWS access key", "ASIA", r"[0-9A-Z]{16}\b"),
    ("JSON web token", "eyJ", r"[\w-]{8,900}\.eyJ[\w-]{8,}\.[\w-]*"),
)
_BEFORE_SHAPE = (r"\\[nrt]", r"\dm", "%3D", "%20")
"""What ends in a letter or digit and still starts a word: an escape, a colour code, URL encoding."""
_KEYS = (
    *("api", "access", "secret", "private", "provider", "signing", "subscription", "auth", "master"),
    *("encryption", "account", "openai", "anthropic", "gemini", "azure", "foundry", "openrouter"),
)
_WORDS = {
    # How the name of a secret ends, if not in one of those keys: a word, and a pattern for the rest.
    **dict.fromkeys(("token", "secret", "authorization"), ""),
    **dict.fromkeys(("credential", "cookie"), "s?"),
    "pass": "(?:w(?:or)?d|phrase)",
}
_NAME_END = "|".join([f"(?:{'|'.join(_KEYS)})[_-]?key", *map("".join, _WORDS.items())])
_SPACE = r"(?:\s|\\+[nrt])*"
_AFTER_NAME = (
    rf"""(?:(?:\\*["'])?{_SPACE}(?:=|:{_SPACE}(?:\[|\\*["'][^\[<"]|[^\s"',}}]{{4}}[^,}}]))"""
    rf"""|\\*["'],{_SPACE}\\*["'][^"])"""
)
_URL_USER = r"://[^\s/:@\"'\\]*:"
_ESCAPED = r"\\(?:/|u00(?:2[027dfDF]|3[0-9adAD]|[4-7]))"
_SHAPE_STARTS = "|".join(start + rest.partition("{")[0] + "{8}" for _, start, rest in _SHAPES)

# Matches wherever `mask` could change something. The store runs it (as RE2) to leave clean lines in bulk.
SUSPECT = "|".join(
    [
        rf"(?i:(?:{_NAME_END}){_AFTER_NAME}|--[\w-]*(?:{_NAME_END}) |bearer +[\w.~+/=-]{{8}})",
        f"(?:^|[^A-Za-z0-9]|{'|'.join(_BEFORE_SHAPE)})(?:{_SHAPE_STARTS})",
        PRIVATE_KEY_HEADER,
        _URL_USER + r"[^\s/@]+@",
        _ESCAPED,
    ]
)


def _shape(start: str, rest: str) -> str:
    """Led by its literal, a pattern is found many times faster."""
    after = "|".join(f"(?<={before}{start})" for before in _BEFORE_SHAPE)
    return f"(?P<value>{start}(?:(?<![A-Za-z0-9]{start})|{after}){rest})"


_PATTERNS = (
    # The kind, a substring without which the pattern is not tried, and the pattern.
    (PRIVATE_KEY, "PRIVATE KEY", rf"{PRIVATE_KEY_HEADER}(?P<value>(?:[A-Za-z0-9+/=\s]|\\+[nr/]){{32,}})"),
    ("password in a URL", "://", _URL_USER + r"(?P<value>[^\s/@\"'\\]+)@"),
    *(
        ("bearer token", word, rf"{word} +(?P<value>(?=[A-Za-z._-]{{0,20}}\d|[\w.-]{{20}})[\w.~+/=-]{{8,}})")
        for word in ("Bearer", "bearer")
    ),
    *((kind, start, _shape(start, rest)) for kind, start, rest in _SHAPES),
)
_IS_A_KEY = "|".join(f"(?<={kind}key)|(?<={kind}[_-]key)" for kind in _KEYS)
_NAME_CUES = {
    word: f"{word}{rest}(?:{_AFTER_NAME}| )" for word, rest in (_WORDS | {"key": f"(?:{_IS_A_KEY})"}).items()
}

_SECRET_NAME = rf"(?i)(?:{_NAME_END})$"
_HARMLESS_NAME = (
    r"(?i)(?:completion[_-]?secret|(?:page|next|continuation|cancell?ation|sync|first|last|stop|eos|bos|pad"
    r"|per|input|output|idempotency|resume|progress)[_-]?token)$"
)
_ASSIGNMENT = (
    rf"(?i)(?P<name>{_NAME_END})"
    r"(?:\\*[\"']?[ \t]*(?P<sign>[:=])[ \t]*(?:\[(?=\\*[\"']))?| +)(?P<quote>\\*[\"'])?"
)
_PLACEHOLDER = (
    r"(?is)(?:(?:bearer|basic|token) ++)?(?:[\[<{(].*|\$[a-z_{(][^!#%&*@]*|%\w+%|(?:~|\.{0,2})/.*|your[_ -].*"
    r"|.*(?:\*\*\*|\.\.\.|…|redacted|masked|xxxx).*"
    r"|null|none|true|false|undefined|required|optional|missing|present|string|hidden|removed|unset"
    r"|invalid|expired)"
)
_WORDS_IN_A_SHAPE = r"[a-z]{1,14}(?:[_-][a-z]{1,14})+\.?|[\w-]{1,16}[_-][xX]+"
_VARIABLE_NAME = (
    r"[A-Z]+(?:_[A-Z]+)+|(?:process\.env|os\.environ|secrets|self|this|config|env)[.\[].*|[\w.]+\(\w*"
)
_LITERAL = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)"(?=(\s*:)?)')
_MOST_NESTING = 20


@dataclass(frozen=True, slots=True)
class Leak:
    """One secret. `name` is the field or variable that held it, if any."""

    kind: str
    name: str
    value: str = field(repr=False)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On first use, since most evidence needs few of them."""
    return re.compile(pattern, re.ASCII)


def mask(text: str, *, is_json: bool = False) -> tuple[str, list[Leak]]:
    """The text with each secret replaced, and the secrets. JSON stays valid and keeps its layout."""
    is_escaped = is_json and "\\" in text and _compiled(_ESCAPED).search(text)
    patterns = [p for p in _PATTERNS if is_escaped or (p[1] in text and _compiled(p[2]).search(text))]
    lowered = text.lower()
    words = [
        w for w, cue in _NAME_CUES.items() if is_escaped or (w in lowered and _compiled(cue).search(lowered))
    ]
    if not (patterns or words):
        return text, []
    cues = [*words, *(start for _, start, _ in patterns), *(["\\"] if is_escaped else [])]
    masker = _Masker(patterns, cues)
    return (masker.json(text) if is_json else masker.plain(text, "")), masker.leaks


def mask_known(text: str, secrets: Iterable[str]) -> str:
    """The text without values that were found to be secrets elsewhere."""
    for secret in secrets:
        text = text.replace(secret, MASK)
    return text


def is_searchable(secret: str) -> bool:
    """Whether a value is distinctive enough to mask wherever it occurs."""
    is_number = re.fullmatch(r"[\d.eE+-]+", secret)
    return not is_number and bool(re.fullmatch(rf"(?=.*\d)(?=.*[g-zG-Z]|.{{20}}){SEARCHABLE}", secret))


class _Masker:
    def __init__(self, patterns: Sequence[tuple[str, str, str]], cues: Sequence[str]) -> None:
        """Only the patterns that match the whole text are tried, and only on the parts that have a cue."""
        self._patterns = patterns
        self._has_cue = re.compile("|".join(map(re.escape, cues)), re.IGNORECASE | re.ASCII).search
        self.leaks: list[Leak] = []

    def json(self, text: str, depth: int = 0) -> str:
        parts: list[str] = []
        done = end = 0
        key = announced = flag = ""
        for literal in _LITERAL.finditer(text):
            between, end = text[end : literal.start()].strip(), literal.end()
            value, colon = literal.groups()
            has_cue = self._has_cue(value)
            if has_cue and colon and "\\" in value:
                value = json.loads(literal[0])
            if colon:
                # In {"name": "API_KEY", "value": "…"} the first value is the name of the second.
                name, key, announced = "", announced if value == "value" and announced else value, ""
            else:
                if between != "," and between != ":" and "".join(between.split()) != ":[":
                    key = ""
                name = flag if flag and between == "," else key
                announced = value if key in ("name", "key") else ""
            # An array may hold a flag and then its value, or a header's name and then its value.
            flag = value if has_cue and _is_label(value) else ""
            if not has_cue and not (name and self._has_cue(name)):
                continue
            value = json.loads(literal[0])
            if (masked := self._value(value, name[-200:], depth)) != value:
                is_ascii = literal[0].isascii() or not masked.isprintable()
                parts += [text[done : literal.start()], json.dumps(masked, ensure_ascii=is_ascii)]
                done = end
        return "".join([*parts, text[done:]])

    def plain(self, text: str, key: str) -> str:
        text = self._assignments(text)
        for kind, start, pattern in self._patterns:
            if start in text:
                text = self._matches(text, key, kind, _compiled(pattern))
        return text

    def _value(self, value: str, key: str, depth: int) -> str:
        if _is_secret_name(key) and _is_credential(key, value, quoted=True):
            self._found(key, value)
            return MASK
        if depth < _MOST_NESTING and values.unfold(value) is not value:
            return self.json(value, depth + 1)
        return self.plain(value, key)

    def _found(self, name: str, value: str) -> None:
        self.leaks.append(Leak(_kind(name), name.lstrip("-"), value))

    def _matches(self, text: str, key: str, kind: str, pattern: re.Pattern[str]) -> str:
        def replacement(found: re.Match[str]) -> str:
            value = found["value"]
            harmless = _PLACEHOLDER if kind == "password in a URL" else _WORDS_IN_A_SHAPE
            if _compiled(harmless).fullmatch(value):
                return found[0]
            self.leaks.append(Leak(kind, key, value))
            # Line numbers must survive a key that spans lines.
            masked = MASK + "\n" * value.count("\n")
            return (
                text[found.start() : found.start("value")] + masked + text[found.end("value") : found.end()]
            )

        return pattern.sub(replacement, text)

    def _assignments(self, text: str) -> str:
        """`NAME=value`, `Header: value`, `"name": "value"` and `--flag value` in free text."""
        parts: list[str] = []
        done = 0
        for found in _compiled(_ASSIGNMENT).finditer(text) if _has_name(text) else ():
            before = text[max(0, found.start() - 60) : found.start()]
            name = _compiled(r"\\[nrt]|[^\w-]").split(before)[-1] + found["name"]
            if (
                found.start() < done
                or not (found["sign"] or name.startswith("--"))
                or not _is_secret_name(name)
            ):
                continue
            value = _assigned_value(text, found, name)
            is_setting = found["sign"] == "=" and name.isupper()
            if _is_credential(name, value, quoted=bool(found["quote"]) or is_setting):
                self._found(name, value)
                parts += [text[done : found.end()], MASK]
                done = found.end() + len(value)
        return "".join([*parts, text[done:]])


def _has_name(text: str) -> bool:
    return any(map(text.lower().__contains__, _NAME_CUES))


@lru_cache(maxsize=4096)
def _is_secret_name(name: str) -> bool:
    return bool(_compiled(_SECRET_NAME).search(name[-40:])) and not _compiled(_HARMLESS_NAME).search(
        name[-40:]
    )


def _is_label(text: str) -> bool:
    return bool(
        _compiled(r"(?i)(?:--|x-)[\w-]+|api-key|(?:proxy-)?authorization|(?:set-)?cookie").fullmatch(text)
    )


def _assigned_value(text: str, assignment: re.Match[str], name: str) -> str:
    rest = text[assignment.end() : assignment.end() + 8192].partition("\n")[0]
    if assignment["quote"]:
        return re.split(r"(?<!\\)" + re.escape(assignment["quote"]), rest, maxsplit=1)[0]
    extents = {"cookie": r"[^\"'\\]*[^\s\"'\\]", "auth header": r"(?:[A-Za-z]+ )?[^\s\"'\\]+"}
    found = re.match(extents.get(_kind(name), r"[^\s\"'\\,;&)\]}]+"), rest)
    return found[0] if found else ""


def _kind(name: str) -> str:
    kinds = {"cookie": "cookie", "authorization": "auth header", "pass": "password", "key": "API key"}
    ending = found[0].lower() if (found := _compiled(_SECRET_NAME).search(name[-40:])) else ""
    return next(
        (kind for word, kind in kinds.items() if word in ending), "token" if ending == "token" else "secret"
    )


def _is_credential(name: str, value: str, *, quoted: bool) -> bool:
    """Whether what stands under a secret's name is one, and not a placeholder, a setting or prose."""
    kind, is_placeholder = _kind(name), _compiled(_PLACEHOLDER).fullmatch
    if kind == "cookie":
        pairs = re.findall(r"(?:^|; *)([\w.-]+)=([^;\s]{4,})", value)
        attributes = ("path", "domain", "expires", "max-age", "samesite")
        baked = [content for label, content in pairs if label.lower() not in attributes]
        return not all(map(is_placeholder, baked)) or (_is_opaque(value) and not is_placeholder(value))
    # One AWS secret in 64 starts like a path.
    if is_placeholder(value) and not re.fullmatch(r"/(?=.*[A-Z])[A-Za-z0-9+/]{39}", value):
        return False
    if re.fullmatch(_VARIABLE_NAME, value):
        return False
    if kind == "auth header" and re.fullmatch(r"(?i:bearer|basic|token|digest|apikey) +\S{8,}", value):
        return True
    if kind == "password" and quoted:
        return len(value) >= 4 and value.count(" ") < 4
    if quoted and re.fullmatch(r"\S{8,}", value):
        # One plain word or a number is a setting, such as `credentials: "same-origin"`.
        return not re.fullmatch(r"[a-z]{1,12}(?:-[a-z]{1,8})?|[\d.]{1,12}", value) or kind == "API key"
    return _is_opaque(value) or (kind == "API key" and bool(re.fullmatch(r"(?=.*-)[\w-]{8,}", value)))


def _is_opaque(value: str) -> bool:
    return bool(re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[\w.+/=~@!#$%^*:-]{8,}", value))
