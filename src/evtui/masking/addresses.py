"""Secrets that their place gives away: in a URL, after `Bearer`, or in the options of a well-known command."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evtui.masking import heuristics
from evtui.masking.leak import Leak, Occurrence, compiled


class Giveaway(NamedTuple):
    kind: str
    cue: str
    """The pattern is only tried on a text that holds this."""
    before: str
    """A pattern for what leads up to the value."""
    value: str
    after: str = ""


_WORD = r"""[^\s"'\\`]"""
_QUOTE = r"""\\*["']?"""
_USER = r"""[^\s/:@"'\\]"""
_OPTIONS = r"[^\n|;]{0,300}? "
_HOST = r"(?=@(?P<host>[\w.\[\]${}-]*))"
_LOCAL_HOST = r"localhost|127\..*|0\.0\.0\.0|\[|host\.docker\.internal"

GIVEAWAYS = (
    # A password may hold a slash or an @. Digits and a slash are a port and a path.
    Giveaway(
        "password in a URL",
        "://",
        rf"://{_USER}{{0,200}}:",
        rf"(?!\d*/){_WORD}{{1,200}}?",
        r"(?=@[^@\s/]*(?![^\s/]))",
    ),
    Giveaway("token in a URL", "://", "://", rf"{_USER}{{20,200}}", "(?=@)"),
    Giveaway("signature in a URL", "sig=", "[?&;]sig=", r"[\w%+/=-]{20,}"),
    Giveaway("signature in a URL", "-Signature=", "X-(?:Amz|Goog)-Signature=", r"\w{20,}"),
    Giveaway("webhook", "hooks.slack.com/", r"hooks\.slack\.com/[a-z]+/(?:[A-Z0-9]+/)+", r"[A-Za-z0-9]{16,}"),
    Giveaway("webhook", "/api/webhooks/", r"discord(?:app)?\.com/api/webhooks/\d+/", r"[\w-]{20,}"),
    Giveaway("webhook", "/IncomingWebhook/", "/IncomingWebhook/", r"[\w/-]{20,}"),
    Giveaway("access token", ":AA", r"\d{8}:", r"AA[\w-]{30,}"),
    Giveaway("bearer token", "Bearer ", "Bearer +", r"[\w.~+/=-]{8,}"),
    Giveaway("bearer token", "bearer ", "bearer +", r"[\w.~+/=-]{8,}"),
    Giveaway(
        "password",
        "curl ",
        f"curl (?:{_OPTIONS})?(?:-u|--user|--proxy-user)[ =]*{_QUOTE}{_USER}*:",
        f"{_WORD}+",
    ),
    Giveaway("password", "mysql", f"mysql[a-z]* (?:{_OPTIONS})?-p{_QUOTE}", f"{_WORD}+"),
    Giveaway("password", "sshpass ", f"sshpass -p *{_QUOTE}", f"{_WORD}+"),
    Giveaway(
        "password", " login ", f"(?:docker|podman|az|oc) login (?:{_OPTIONS})?-p +{_QUOTE}", f"{_WORD}+"
    ),
    Giveaway("password", "redis-cli ", f"redis-cli (?:{_OPTIONS})?-a +{_QUOTE}", f"{_WORD}+"),
    Giveaway("password", "sqlcmd ", f"sqlcmd (?:{_OPTIONS})?-P +{_QUOTE}", f"{_WORD}+"),
    Giveaway("password", "IDENTIFIED ", "IDENTIFIED (?:WITH \\w+ )?BY '", "[^'\\n]+"),
    Giveaway("password", " PASSWORD '", " PASSWORD '", "[^'\\n]+"),
    Giveaway(
        "password", "-SecureString ", f"ConvertTo-SecureString +(?:-String +)?{_QUOTE}", f"(?!-){_WORD}+"
    ),
    Giveaway(
        "password",
        "--password-stdin",
        f"echo +{_QUOTE}",
        f"{_WORD}+",
        rf"(?={_QUOTE} *\|{_OPTIONS}--password-stdin)",
    ),
    Giveaway(
        "password",
        "chpasswd",
        f"echo +{_QUOTE}{_USER}+:",
        f"{_WORD}+",
        rf"(?={_QUOTE} *\| *(?:sudo )?chpasswd)",
    ),
    Giveaway("password in a URL", "@tcp(", ":", r"""[^\s:"'\\]{1,200}""", r"(?=@tcp\()"),
    Giveaway("secret", "MNEMONIC", f"MNEMONIC *[=:] *{_QUOTE}", "(?:[a-z]{3,8} ){11,23}[a-z]{3,8}"),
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


def occurring(text: str) -> list[Giveaway]:
    return [giveaway for giveaway in GIVEAWAYS if giveaway.cue in text]


def find(text: str, field: str, giveaways: Sequence[Giveaway]) -> Iterator[Occurrence]:
    """`field` is the name of the field that holds the text."""
    for giveaway in giveaways:
        if giveaway.cue not in text:
            continue
        for found in compiled(f"{giveaway.before}(?P<value>{giveaway.value}){giveaway.after}").finditer(text):
            value = found["value"]
            if _may_be_secret(giveaway, value):
                host = compiled(_HOST).match(text, found.end())
                is_local = host is not None and compiled(_LOCAL_HOST).fullmatch(host["host"]) is not None
                is_certain = _is_certain(giveaway, value) and not is_local
                yield Occurrence(found.start("value"), Leak(giveaway.kind, field, value, is_certain))


def _may_be_secret(giveaway: Giveaway, value: str) -> bool:
    if heuristics.is_placeholder(value):
        return False
    if giveaway.kind == "token in a URL":
        return heuristics.is_random(value)
    if giveaway.kind == "bearer token":
        return not heuristics.is_words(value) and (heuristics.is_opaque(value) or len(value) >= 20)
    return True


def _is_certain(giveaway: Giveaway, value: str) -> bool:
    # A signed URL is made to be handed on, and the user part of a URL may be a public key.
    if giveaway.kind in ("signature in a URL", "token in a URL"):
        return False
    return heuristics.is_plainly_secret(value) and not heuristics.is_identifier(value)
