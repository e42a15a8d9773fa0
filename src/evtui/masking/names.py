"""Recognition of the names of secrets, and of whether the value under such a name is a secret."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from evtui.masking import heuristics, shapes
from evtui.masking.leak import Leak, compiled

CUES = (
    "token",
    "secret",
    "auth",
    "cred",
    "cookie",
    "key",
    "pass",
    "pw",
    "salt",
    "jwt",
    "_pat",
    "psk",
    "sessid",
)
"""Every name of a secret contains one of these substrings."""

_KINDS_OF_KEY = (
    "api|access|secret|private|provider|signing|subscription|auth|master|encryption|account|app|admin|client|deploy"
    "|hmac|license|role|service|session|shared|storage|webhook|openai|anthropic|gemini|azure|foundry|openrouter"
)
_VARIANT = r"(?:[_-]?(?:base|value|prod|production|dev|staging|test|live|old|new|primary|secondary|\d\d?))?"
NAME = (
    rf"(?:(?:{_KINDS_OF_KEY})[_-]?keys?|[_-]key|token|secrets?|auth|authorization|cred(?:ential)?s?|cookies?"
    rf"|pass(?:words?|wd|phrase|code)?|pwd|_pw|bindpw|psk|sessid|salt|jwt|_pat){_VARIANT}"
)
"""A pattern for the end of a secret's name, to be matched ignoring case."""
_HARMLESS = (
    r"(?i)(?:completion[_-]?secret|(?:by|com|sur|tres|under|over)pass|^(?-i:(?:OLD)?PWD)"
    r"|(?:^|_)(?:x|(?:to|all|should|must|tests)_)pass"
    r"|(?:page|next|continuation|cancell?ation|sync|first|last|stop|eos|bos|pad|unk|per|input|output|idempotency"
    r"|resume|progress|lock|public|publickey)[_-]?token"
    r"|(?:cache|foreign|gpg|idempotency|invocation|object|partition|primary|pub|public|publishable|routing|row|site|sort)"
    r"[_-]key)$"
)
_NAMES_A_CREDENTIAL = (
    rf"(?i)(?:(?:{_KINDS_OF_KEY})[_-]?key|pass(?:word|wd|phrase)|authorization|(?-i:[A-Z]_(?:TOKEN|SECRET|PASS|PAT))"
    rf"|(?:access|api|app|auth|bearer|bot|client|consumer|jwt|refresh|security|session|signing|webhook)"
    rf"[_-]?(?:token|secret)){_VARIANT}$"
)
_ONLY_IF_RANDOM = (
    rf"(?i)(?:(?<![a-z])(?!(?:{_KINDS_OF_KEY})[_-]key)[a-z0-9]*[_-]key|auth|salt|jwt|_pat){_VARIANT}$"
)

_FILE = r"(?:~|\.{0,2}|[A-Z]:)[/\\].*|[\w./-]+\.(?:json|pem|key|p12|txt|ya?ml|env|crt|[jt]sx?|py|md)|[a-z]+://.*|arn:.*"
_VERSION = r"[\^~<>=v]*\d+(?:\.[\dx*]+)+(?:[-+][\w.]+)?|workspace:.*"
_VARIABLE = (
    r"[A-Z][A-Z0-9]{0,14}(?:_[A-Z][A-Z0-9]{0,14})+(?:_\d\d?)?"
    r"|(?:process\.env|os\.environ|secrets|self|this|config|env)[.\[].*"
)
_EXPRESSION = (
    r"[!&*@]*[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)+[!?]?|[!&*]*[A-Za-z_$][\w$.?:]*[(\[<].*"
    r"|&?[A-Za-z][\w.]*\{\}?|&\[\w+\]|@[a-z]+(?:_[a-z]+)+|-?0x[0-9a-fA-F]{1,8}[UL]*"
)
_TYPE = (
    r"(?i)(?:str|string|text|varchar|bytes|int|number|bool|boolean|any|object|await|new|function|async)\??"
)
_CALL = r"[a-z]{3,}\([\d\s.,%]*\)"
_OPTION = r"--[a-z]+(?:-[a-z]+)*"
_CLASS = r"(?:[A-Z][a-z]{2,}+\d{0,3}+){2,}"
_AWS_SECRET = r"/(?=.*[A-Z])[A-Za-z0-9+/]{39}"
_SCHEME = r"(?i)(?:bearer|basic|token|digest|apikey) +(?=\S)"
_SCRIPT = r"(?=.*[_./])[a-z0-9]+(?:[_./=-]+[a-z0-9]+)+"
_COOKIE_ATTRIBUTES = ("path", "domain", "expires", "max-age", "samesite")


def lowered(text: str) -> str:
    """Lower-cases a text and keeps every offset, which `str.lower` does not guarantee. Non-ASCII becomes `?`."""
    return text.lower() if text.isascii() else text.encode("ascii", "replace").lower().decode()


class Form(Enum):
    """How a value is written, which shows how likely the value is to be code or prose."""

    LITERAL = auto()
    """In quotes, or the whole value of an environment variable or an option."""
    SETTING = auto()
    """Unquoted, and running to the end of its line."""
    LOOSE = auto()
    """Unquoted among other words, or only near the name."""


class SecretName(NamedTuple):
    text: str
    kind: str
    names_a_credential: bool
    """True for a name such as `apiKey`. A plain `token` or `secret` may name many things."""
    is_vague: bool
    """True for a name such as `STRIPE_KEY` or `auth`, under which only a random value counts as a secret."""
    is_weak: bool
    """True for a name such as `token`, which also precedes harmless values. False for the option `--token`."""


@lru_cache(maxsize=4096)
def secret_name(text: str) -> SecretName | None:
    tail = text[-60:]
    ending = compiled(f"(?i){NAME}$").search(tail)
    if ending is None or compiled(_HARMLESS).search(tail):
        return None
    is_bare_pass = ending[0].lower() == "pass" and not compiled(
        r"(?i)(?:db|smtp|mail|user|auth|admin)_?pass$"
    ).search(tail)
    names_a_credential = bool(compiled(_NAMES_A_CREDENTIAL).search(tail))
    is_vague = not names_a_credential and (is_bare_pass or bool(compiled(_ONLY_IF_RANDOM).search(tail)))
    is_plain_word = not names_a_credential and ending[0].lower().startswith(("token", "secret", "cred"))
    is_weak = (is_vague or is_plain_word) and not text.startswith("--")
    return SecretName(text.lstrip("-"), _kind(ending[0].lower()), names_a_credential, is_vague, is_weak)


def _kind(ending: str) -> str:
    kinds = {"cookie": "cookie", "authorization": "auth header", "pass": "password", "pw": "password"}
    kinds |= {"key": "API key", "token": "token"}
    return next((kind for word, kind in kinds.items() if word in ending), "secret")


@lru_cache(maxsize=4096)
def judge(name: SecretName, value: str, form: Form) -> Leak | None:
    """Returns a leak if the value under a secret's name may be a secret."""
    if name.kind == "cookie":
        return _judge_cookies(name, value)
    credential = _without_scheme(value)
    if _is_reference(credential, form) or not _may_be_secret(name, credential, form):
        return None
    has_shape = any(hit.leak.is_certain for hit in shapes.find(credential, ""))
    is_plain = name.names_a_credential and heuristics.is_plainly_secret(credential)
    may_be_name = name.is_weak and not has_shape and heuristics.is_name(credential)
    return Leak(name.kind, name.text, value, is_certain=has_shape or is_plain, may_be_name=may_be_name)


def _without_scheme(value: str) -> str:
    scheme = compiled(_SCHEME).match(value)
    return value[scheme.end() :] if scheme else value


def _is_reference(value: str, form: Form) -> bool:
    """True if the value is a placeholder, path, variable or other code, instead of the secret itself."""
    # One AWS secret in 64 starts like a path.
    if compiled(_AWS_SECRET).fullmatch(value):
        return False
    if heuristics.is_placeholder(value) or compiled(f"{_FILE}|{_VERSION}|{_VARIABLE}|{_OPTION}").fullmatch(
        value
    ):
        return True
    if compiled(_CALL).fullmatch(value) or (form is Form.LOOSE and compiled(_CLASS).fullmatch(value)):
        return True
    if form is Form.LITERAL or heuristics.is_random(value.partition("(")[0], least=20):
        return False
    return bool(compiled(_EXPRESSION).fullmatch(value) or compiled(_TYPE).fullmatch(value))


def _may_be_secret(name: SecretName, value: str, form: Form) -> bool:
    if not value.isascii() and not any(map(str.isdigit, value)):
        return False  # A translation.
    if heuristics.is_identifier(value) and not name.names_a_credential:
        return False
    if name.is_vague:
        return _is_token(value) and not _is_test_result(name, value, form)
    if name.kind == "password":
        return _may_be_password(value, form)
    if " " in value or len(value) < 8:
        return False
    if name.kind == "token" and name.text.lower().endswith(value.lower().replace("-", "_")):
        return False  # A constant, such as `INVALID_TOKEN = "invalid-token"`.
    is_environment = name.text.isupper() and "_" in name.text
    if heuristics.is_words(value) and not name.names_a_credential and not is_environment:
        return False
    if form is Form.LITERAL:
        # One plain word or a number is a setting, such as `credentials: "include"`.
        return name.names_a_credential or not re.fullmatch(r"[A-Za-z]{1,12}|[\d.]{1,12}", value)
    is_hyphenated_key = name.kind == "API key" and "-" in value
    return heuristics.is_opaque(value) or heuristics.is_random(value, least=20) or is_hyphenated_key


def _is_token(value: str) -> bool:
    return bool(compiled(r"[\w+/=.~%-]+").fullmatch(value)) and heuristics.is_random(value)


def _is_test_result(name: SecretName, value: str, form: Form) -> bool:
    """True for `PASS` before a test's name, as test runners print it. In settings, `PASS` precedes a password."""
    is_test = heuristics.is_name(value) or compiled(_SCRIPT).fullmatch(value) is not None
    return name.text.lower() == "pass" and form is not Form.LITERAL and is_test


def _may_be_password(value: str, form: Form) -> bool:
    mentions_password = (
        compiled(r"(?i)pass(?:wor[dt]|wd|phrase)|pwd|senha|kennwort|wachtwoord").search(value) is not None
    )
    if form is Form.LITERAL:
        is_label = mentions_password and (" " in value or value.rstrip(":?*").isalpha())
        is_sentence = value.count(" ") >= 5 or (" " in value and value[0].isupper())
        return len(value) >= 4 and not is_label and not is_sentence
    if compiled(r"[A-Za-z_]+").fullmatch(value):
        # Anything else that is made of letters is a variable, a type or prose.
        return (
            form is Form.SETTING
            and len(value) >= 6
            and value.isalpha()
            and value.islower()
            and not mentions_password
        )
    return (
        heuristics.is_opaque(value)
        or heuristics.is_random(value, least=12)
        or (form is Form.SETTING and len(value) >= 5)
    )


def _judge_cookies(name: SecretName, value: str) -> Leak | None:
    pairs = re.findall(r"(?:^|; *)([\w.-]+)=([^;\s]{4,})", value)
    cookies = {
        label: content
        for label, content in pairs
        if label.lower() not in _COOKIE_ATTRIBUTES and not heuristics.is_placeholder(content)
    }
    if not cookies and not (_is_token(value) and not _is_reference(value, Form.LOOSE)):
        return None
    logins = (content for label, content in cookies.items() if re.search("(?i)sid|sess|auth|token", label))
    return Leak(
        name.kind,
        name.text,
        value,
        is_certain=any(heuristics.is_plainly_secret(login, least=12) for login in logins),
    )
