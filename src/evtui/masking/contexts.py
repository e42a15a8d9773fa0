"""Detection of secrets by their context: in a URL, after `Bearer`, or in the options of a well-known command."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evtui.masking import heuristics
from evtui.masking.leak import Leak, Occurrence, compiled


class SecretContext(NamedTuple):
    kind: str
    cue: str
    """The pattern is tried only on a text that contains this substring."""
    before: str
    """A pattern for the text that precedes the value."""
    value: str
    after: str = ""


_WORD = r"""[^\s"'\\`]"""
_QUOTE = r"""\\*["']?"""
_USER = r"""[^\s/:@"'\\]"""
_OPTIONS = r"[^\n|;]{0,300}? "
_HOST = r"(?=@(?P<host>[\w.\[\]${}-]*))"
_LOCAL_HOST = r"localhost|127\..*|0\.0\.0\.0|\[|host\.docker\.internal"

CONTEXTS = (
    # A password may hold a slash or an @. Digits and a slash are a port and a path.
    SecretContext(
        "password in a URL",
        "://",
        rf"://{_USER}{{0,200}}:",
        rf"(?!\d*/){_WORD}{{1,200}}?",
        r"(?=@[^@\s/]*(?![^\s/]))",
    ),
    SecretContext("token in a URL", "://", "://", rf"{_USER}{{20,200}}", "(?=@)"),
    SecretContext("signature in a URL", "sig=", "[?&;]sig=", r"[\w%+/=-]{20,}"),
    SecretContext("signature in a URL", "-Signature=", "X-(?:Amz|Goog)-Signature=", r"\w{20,}"),
    SecretContext(
        "webhook", "hooks.slack.com/", r"hooks\.slack\.com/[a-z]+/(?:[A-Z0-9]+/)+", r"[A-Za-z0-9]{16,}"
    ),
    SecretContext("webhook", "/api/webhooks/", r"discord(?:app)?\.com/api/webhooks/\d+/", r"[\w-]{20,}"),
    SecretContext("webhook", "/IncomingWebhook/", "/IncomingWebhook/", r"[\w/-]{20,}"),
    SecretContext("access token", ":AA", r"\d{8}:", r"AA[\w-]{30,}"),
    SecretContext("bearer token", "Bearer ", "Bearer +", r"[\w.~+/=-]{8,}"),
    SecretContext("bearer token", "bearer ", "bearer +", r"[\w.~+/=-]{8,}"),
    SecretContext(
        "password",
        "curl ",
        f"curl (?:{_OPTIONS})?(?:-u|--user|--proxy-user)[ =]*{_QUOTE}{_USER}*:",
        f"{_WORD}+",
    ),
    SecretContext("password", "mysql", f"mysql[a-z]* (?:{_OPTIONS})?-p{_QUOTE}", f"{_WORD}+"),
    SecretContext("password", "sshpass ", f"sshpass -p *{_QUOTE}", f"{_WORD}+"),
    SecretContext(
        "password", " login ", f"(?:docker|podman|az|oc) login (?:{_OPTIONS})?-p +{_QUOTE}", f"{_WORD}+"
    ),
    SecretContext("password", "redis-cli ", f"redis-cli (?:{_OPTIONS})?-a +{_QUOTE}", f"{_WORD}+"),
    SecretContext("password", "sqlcmd ", f"sqlcmd (?:{_OPTIONS})?-P +{_QUOTE}", f"{_WORD}+"),
    SecretContext("password", "IDENTIFIED ", "IDENTIFIED (?:WITH \\w+ )?BY '", "[^'\\n]+"),
    SecretContext("password", " PASSWORD '", " PASSWORD '", "[^'\\n]+"),
    SecretContext(
        "password", "-SecureString ", f"ConvertTo-SecureString +(?:-String +)?{_QUOTE}", f"(?!-){_WORD}+"
    ),
    SecretContext(
        "password",
        "--password-stdin",
        f"echo +{_QUOTE}",
        f"{_WORD}+",
        rf"(?={_QUOTE} *\|{_OPTIONS}--password-stdin)",
    ),
    SecretContext(
        "password",
        "chpasswd",
        f"echo +{_QUOTE}{_USER}+:",
        f"{_WORD}+",
        rf"(?={_QUOTE} *\| *(?:sudo )?chpasswd)",
    ),
    SecretContext("password in a URL", "@tcp(", ":", r"""[^\s:"'\\]{1,200}""", r"(?=@tcp\()"),
    SecretContext("secret", "MNEMONIC", f"MNEMONIC *[=:] *{_QUOTE}", "(?:[a-z]{3,8} ){11,23}[a-z]{3,8}"),
)
SUSPECT = "|".join(
    [
        rf"://{_USER}*:[^\s\"]+@|://{_USER}{{20}}{_USER}*@",
        r"[?&;]sig=|-Signature=|hooks\.slack\.com/|/api/webhooks/|/IncomingWebhook/|\d:AA[\w-]{8}",
        r"[Bb]earer +[\w.~+/=-]{8}",
        r"curl (?:[^\n|;]* )?--?(?:proxy-)?u|mysql[a-z]* (?:[^\n|;]* )?-p|sshpass -p",
        r" login (?:[^\n|;]* )?-p |redis-cli (?:[^\n|;]* )?-a ",
        r"sqlcmd |IDENTIFIED | PASSWORD '|-SecureString |--password-stdin|chpasswd|@tcp\(|MNEMONIC",
    ]
)


def occurring(text: str) -> list[SecretContext]:
    return [context for context in CONTEXTS if context.cue in text]


def find(text: str, field: str, contexts: Sequence[SecretContext]) -> Iterator[Occurrence]:
    """Yields the secrets that occur in the given contexts. `field` is the name of the field that holds the text."""
    for context in contexts:
        if context.cue not in text:
            continue
        for found in compiled(f"{context.before}(?P<value>{context.value}){context.after}").finditer(text):
            value = found["value"]
            if _may_be_secret(context, value):
                host = compiled(_HOST).match(text, found.end())
                is_local = host is not None and compiled(_LOCAL_HOST).fullmatch(host["host"]) is not None
                is_certain = _is_certain(context, value) and not is_local
                yield Occurrence(found.start("value"), Leak(context.kind, field, value, is_certain))


def _may_be_secret(context: SecretContext, value: str) -> bool:
    if heuristics.is_placeholder(value):
        return False
    if context.kind == "token in a URL":
        return heuristics.is_random(value)
    if context.kind == "bearer token":
        return not heuristics.is_words(value) and (heuristics.is_opaque(value) or len(value) >= 20)
    return True


def _is_certain(context: SecretContext, value: str) -> bool:
    # A signed URL is meant to be shared, and the user part of a URL may be a public key.
    if context.kind in ("signature in a URL", "token in a URL"):
        return False
    return heuristics.is_plainly_secret(value) and not heuristics.is_identifier(value)
