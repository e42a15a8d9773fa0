"""Heuristics that classify a value by itself: as random, as words, or as a placeholder."""

from evtui.masking.leak import compiled

_PIECE = r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+"
_CAMEL_PIECE = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+"
_SYLLABLES = (
    r"(?=.[a-z]{2,11}$)(?i:(?!.*[aeiouy]{3})(?:(?:s?[bcdfgkpt][hlr]?|[hjlmnrsvwz]|s[hlmnwy]|w[hr]|qu)?"
    r"[aeiouy]{1,2}+(?:[lmnrsx]?[bcdfgklmnprstvx]?[hkst]?|w))+)"
)
_TEST = r"(?:.*[./])?(?:Test|Example|Benchmark|Fuzz|test)(?:[A-Z_/.-]|s/|\d+[A-Z])"
_WORD = r"(?:[A-Z]?[a-z]{1,14}+(?:[A-Z][a-z]{2,14}+){0,4}|[A-Z]{1,14})[0-9]{0,4}|[0-9]{1,6}[a-z]{0,3}"
_WORDS = rf"[-_./]{{0,2}}(?:{_WORD})(?:[-_./:]{{1,2}}(?:{_WORD}))+\.?"
_PLACEHOLDER = (
    r"(?is)(?:(?:bearer|basic|token) ++)?"
    r"(?:[\[<].*|.*\{[a-z_][a-z_.]*\}.*|\{.*\}|\{\{.*|\(.*\)|[#$]\{.*|\$\(.*|\$[a-z_][^!#%&*@$]*|\$\d|%\w+%|%\(?\w*\)?s"
    r"|your[_ -].*|.*(?:\*\*\*|\.\.\.|…|•••|redacted|masked).*|[a-z_-]{0,16}[x_-]*xxxx[x_-]*"
    r"|(?:not?[_ -]?)?(?:null|none|nil|true|false|yes|no|undefined|required|optional|missing|present|hidden|removed"
    r"|(?:un)?set|(?:in)?valid|expired|(?:un)?available|configured|provided|found|empty|unknown|enabled|disabled"
    r"|(?:in)?correct|passed|skipped|failed|denied|error|ok|n/a)(?: \(.*\)|\.)?)"
)
_SAMPLE = (
    r"(?i)example|sample|dummy|placeholder|change-?me|your|xxxx|abcdefg|1234567|0000000|(?:\b|_)test(?:\b|_)"
)
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_IDENTIFIER = rf"{_UUID}|[0-7][0-9A-HJKMNP-TV-Z]{{25}}|0x[0-9a-fA-F]{{40}}"


def is_random(value: str, *, least: int = 16) -> bool:
    """True if the value switches between digits, capitals and small letters every two or three characters."""
    pieces = compiled(_PIECE).findall(value[:400])
    length = sum(map(len, pieces))
    return (
        len(value) >= least and length >= least * 0.6 and length < 3.3 * len(pieces) and not is_words(value)
    )


def is_opaque(value: str) -> bool:
    """True for eight or more characters without spaces that include both a letter and a digit."""
    return bool(compiled(r"(?=.*\d)(?=.*[A-Za-z])\S{8,}").fullmatch(value))


def is_words(value: str) -> bool:
    """True for words joined by punctuation, such as `color-primary-500` or a branch name."""
    return bool(compiled(_WORDS).fullmatch(value))


def word_share(value: str) -> float:
    """The share of the value that is pronounceable. A few syllables among many other pieces count as none."""
    pieces = compiled(_CAMEL_PIECE).findall(value[:400])
    words = list(filter(compiled(_SYLLABLES).fullmatch, pieces))
    if not words or len(pieces) > 2 * len(words) + 3 or compiled("[0-9a-f-]+").fullmatch(value):
        return 0
    return sum(map(len, words)) / sum(map(len, pieces))


def is_name(value: str) -> bool:
    """True for a name such as `ec2RoleName`. The more random a value looks, the more of it must be words."""
    least = 0.5
    if is_random(value, least=10):
        least = 0.8 if is_random(value, least=20) else 0.65
    return is_test_name(value) or word_share(value) >= least


def is_test_name(value: str) -> bool:
    """True for a test's name such as `TestS3Upload_Retry5xx`, with or without a package or folder before it."""
    return bool(compiled(_TEST).match(value))


def is_placeholder(value: str) -> bool:
    """True for a stand-in such as `<token>`, `$TOKEN`, `sk-***` or `not set`."""
    return bool(compiled(_PLACEHOLDER).fullmatch(value))


def is_sample(value: str) -> bool:
    """True if the value looks made up for a manual or a test."""
    return bool(compiled(_SAMPLE).search(value))


def is_identifier(value: str) -> bool:
    """True for a UUID, a ULID or the address of a blockchain account."""
    return bool(compiled(_IDENTIFIER).fullmatch(value))


def is_digest(value: str) -> bool:
    return bool(compiled(r"sha\d+[-:]").match(value))


def is_plainly_secret(value: str, *, least: int = 16) -> bool:
    """True if a value that was found in a credential's position is random and is not a sample."""
    return " " not in value and is_random(value, least=least) and not is_sample(value)
