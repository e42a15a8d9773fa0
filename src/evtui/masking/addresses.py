"""Secrets that their place gives away: in a URL, after `Bearer`, or in the options of a well-known command."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evtui.masking import looks
from evtui.masking.leak import Hit, Leak, compiled


class Place(NamedTuple):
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

PLACES = (
    # A password may hold a slash or an @. Digits and a slash are a port and a path.
    Place(
        "password in a URL",
        "://",
        rf"://{_USER}{{0,200}}:",
        rf"(?!\d*/){_WORD}{{1,200}}?",
        r"(?=@[^@\s/]*(?![^\s/]))",
    ),
    Place("token in a URL", "://", "://", rf"{_USER}{{20,200}}", "(?=@)"),
    Place("signature in a URL", "sig=", "[?&;]sig=", r"[\w%+/=-]{20,}"),
    Place("signature in a URL", "-Signature=", "X-(?:Amz|Goog)-Signature=", r"\w{20,}"),
    Place("webhook", "hooks.slack.com/", r"hooks\.slack\.com/[a-z]+/(?:[A-Z0-9]+/)+", r"[A-Za-z0-9]{16,}"),
    Place("webhook", "/api/webhooks/", r"discord(?:app)?\.com/api/webhooks/\d+/", r"[\w-]{20,}"),
    Place("webhook", "/IncomingWebhook/", "/IncomingWebhook/", r"[\w/-]{20,}"),
    Place("access token", ":AA", r"\d{8}:", r"AA[\w-]{30,}"),
    Place("bearer token", "Bearer ", "Bearer +", r"[\w.~+/=-]{8,}"),
    Place("bearer token", "bearer ", "bearer +", r"[\w.~+/=-]{8,}"),
    Place(
        "password",
        "curl ",
        f"curl (?:{_OPTIONS})?(?:-u|--user|--proxy-user)[ =]*{_QUOTE}{_USER}*:",
        f"{_WORD}+",
    ),
    Place("password", "mysql", f"mysql[a-z]* (?:{_OPTIONS})?-p{_QUOTE}", f"{_WORD}+"),
    Place("password", "sshpass ", f"sshpass -p *{_QUOTE}", f"{_WORD}+"),
    Place("password", " login ", f"(?:docker|podman|az|oc) login (?:{_OPTIONS})?-p +{_QUOTE}", f"{_WORD}+"),
    Place("password", "redis-cli ", f"redis-cli (?:{_OPTIONS})?-a +{_QUOTE}", f"{_WORD}+"),
    Place("password", "sqlcmd ", f"sqlcmd (?:{_OPTIONS})?-P +{_QUOTE}", f"{_WORD}+"),
    Place("password", "IDENTIFIED ", "IDENTIFIED (?:WITH \\w+ )?BY '", "[^'\\n]+"),
    Place("password", " PASSWORD '", " PASSWORD '", "[^'\\n]+"),
    Place("password", "-SecureString ", f"ConvertTo-SecureString +(?:-String +)?{_QUOTE}", f"(?!-){_WORD}+"),
    Place(
        "password",
        "--password-stdin",
        f"echo +{_QUOTE}",
        f"{_WORD}+",
        rf"(?={_QUOTE} *\|{_OPTIONS}--password-stdin)",
    ),
    Place(
        "password",
        "chpasswd",
        f"echo +{_QUOTE}{_USER}+:",
        f"{_WORD}+",
        rf"(?={_QUOTE} *\| *(?:sudo )?chpasswd)",
    ),
    Place("password in a URL", "@tcp(", ":", r"""[^\s:"'\\]{1,200}""", r"(?=@tcp\()"),
    Place("secret", "MNEMONIC", f"MNEMONIC *[=:] *{_QUOTE}", "(?:[a-z]{3,8} ){11,23}[a-z]{3,8}"),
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


def occurring(text: str) -> list[Place]:
    return [place for place in PLACES if place.cue in text]


def find(text: str, field: str, places: Sequence[Place]) -> Iterator[Hit]:
    """`field` is the name of the field that holds the text."""
    for place in places:
        if place.cue not in text:
            continue
        for found in compiled(f"{place.before}(?P<value>{place.value}){place.after}").finditer(text):
            value = found["value"]
            if _may_be_secret(place, value):
                host = compiled(_HOST).match(text, found.end())
                is_local = host is not None and compiled(_LOCAL_HOST).fullmatch(host["host"]) is not None
                is_certain = _is_certain(place, value) and not is_local
                yield Hit(found.start("value"), Leak(place.kind, field, value, is_certain))


def _may_be_secret(place: Place, value: str) -> bool:
    if looks.is_placeholder(value):
        return False
    if place.kind == "token in a URL":
        return looks.is_random(value)
    if place.kind == "bearer token":
        return not looks.is_words(value) and (looks.is_opaque(value) or len(value) >= 20)
    return True


def _is_certain(place: Place, value: str) -> bool:
    # A signed URL is made to be handed on, and the user part of a URL may be a public key.
    if place.kind in ("signature in a URL", "token in a URL"):
        return False
    return looks.is_plainly_secret(value) and not looks.is_identifier(value)
