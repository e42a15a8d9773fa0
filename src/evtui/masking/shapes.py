"""Detection of tokens whose prefix identifies their issuer.

The prefixes and alphabets follow the rules of gitleaks (MIT), with a few more for model providers. Each length is
only a minimum, since a log may cut a token short.
"""

import base64
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evtui.masking import heuristics
from evtui.masking.leak import Leak, Occurrence, compiled

_ALNUM = "[A-Za-z0-9]"
_URL_SAFE = r"[\w-]"
_DOTTED = r"[\w.=-]"
_BASE64 = "[A-Za-z0-9+/=]"
_HEX = "[0-9a-fA-F]"
_UPPER = "[0-9A-Z]"
_KEY, _TOKEN, _JWT = "API key", "access token", "JSON web token"


class Shape(NamedTuple):
    kind: str
    start: str
    alphabet: str
    least: int
    rest: str = ""
    """A pattern for the text that must follow."""


def _shapes(kind: str, starts: str, alphabet: str, least: int, rest: str = "") -> list[Shape]:
    return [Shape(kind, start, alphabet, least, rest) for start in starts.split()]


SHAPES = (
    *_shapes(_KEY, "sk-", _URL_SAFE, 16),
    *_shapes(_KEY, "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_", _ALNUM, 16),
    *_shapes(_KEY, "AIza xkeysib- PMAK- HRKU- sb_secret_ lsv2_pt_ lsv2_sk_ tvly- nvapi-", _URL_SAFE, 30),
    *_shapes(_KEY, "gsk_ xai- pplx- r8_ lin_api_ pnu_ rubygems_ AKCp", _ALNUM, 30),
    *_shapes(_KEY, "NRAK- LTAI", _ALNUM, 20),
    *_shapes(_KEY, "SG.", _URL_SAFE, 16, r"\.[\w-]{16,}"),
    *_shapes(_KEY, "ABSK bedrock-api-key- eyJrIjoi", _BASE64, 60),
    *_shapes(_TOKEN, "ghp_ gho_ ghu_ ghs_ ghr_", _ALNUM, 20),
    *_shapes(_TOKEN, "github_pat_ pat_ glsa_ sgp_", r"\w", 20),
    *_shapes(_TOKEN, "glpat- gldt- glrt- glptt- glcbt- gloas- glagent- glsoat- GR1348941", _URL_SAFE, 16),
    *_shapes(_TOKEN, "xoxa- xoxb- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-", "[A-Za-z0-9-]", 10),
    *_shapes(_TOKEN, "npm_ hf_ api_org_ ntn_ dp.pt. dp.st. shpat_ shpca_ shppa_ shpss_", _ALNUM, 30),
    *_shapes(_TOKEN, "ya29. hvs. hvb. sq0atp- sq0csp- fo1_ sha256~ dckr_pat_ pypi-AgE", _URL_SAFE, 20),
    *_shapes(_TOKEN, "ATATT3 dt0c01. pscale_tkn_ pscale_pw_ pscale_oauth_", _DOTTED, 30),
    *_shapes(_TOKEN, "dop_v1_ doo_v1_ dor_v1_ dapi pul- sntryu_ sbp_", _HEX, 32),
    *_shapes(_TOKEN, "glc_ fm2_ ops_eyJ sntrys_", r"[\w+/=]", 32),
    *_shapes("secret", "whsec_", _BASE64, 24),
    *_shapes("secret", "GOCSPX-", _URL_SAFE, 20),
    *_shapes("private key", "AGE-SECRET-KEY-1", _UPPER, 40),
    *_shapes("private key", "b3BlbnNzaC1rZXktdjE", _BASE64, 30),
    *_shapes("AWS access key", "AKIA ASIA ABIA", _UPPER, 16, r"\b"),
    *_shapes(_JWT, "eyJ", _URL_SAFE, 8, r"\.eyJ[\w-]{8,}\.[\w-]*"),
)
_BEFORE = (r"\\[nrt]", r"\dm", "%3D", "%20")
"""Patterns that end in a letter or digit but may precede a token: an escape, a colour code, URL encoding."""
_LONGEST = 4000
_TICKET = r"sk-\d{1,6}-[a-z]{2}"
"""A branch or a run that is named for a ticket."""
_NO_SECRET_IN_JWT = rb'"role": ?"anon"|"iss": ?"supabase-demo"|"name": ?"John Doe"'


def _starts() -> str:
    starts: dict[str, list[str]] = {}
    for shape in SHAPES:
        starts.setdefault(f"{shape.alphabet}{{8}}", []).append(re.escape(shape.start))
    return "|".join(f"(?:{'|'.join(same)}){body}" for body, same in starts.items())


def _any_start() -> str:
    """A pattern for any prefix. Grouping by first letter halves the time that Python takes to rule them all out."""
    rests: dict[str, list[str]] = {}
    for shape in SHAPES:
        rests.setdefault(shape.start[0], []).append(re.escape(shape.start[1:]))
    return "|".join(f"{first}(?:{'|'.join(same)})" for first, same in rests.items())


_ANY_START = _any_start()
SUSPECT = f"(?:^|[^A-Za-z0-9]|{'|'.join(_BEFORE)})(?:{_starts()})"


def occurring(text: str) -> list[Shape]:
    long_words = " ".join(compiled(r"[\w.~+/=-]{15,}+").findall(text))
    if not compiled(_ANY_START).search(long_words):
        return []
    return [shape for shape in SHAPES if shape.start in long_words]


def find(text: str, field: str, shapes: Sequence[Shape] = SHAPES) -> Iterator[Occurrence]:
    """Yields the tokens in a text. `field` is the name of the field that holds the text."""
    for shape in shapes:
        if shape.start not in text:
            continue
        for found in compiled(_pattern(shape)).finditer(text):
            token = found[0]
            body = token.removeprefix(shape.start)
            if not (
                heuristics.is_words(body) or heuristics.is_placeholder(body) or compiled(_TICKET).match(token)
            ):
                yield Occurrence(found.start(), Leak(shape.kind, field, token, _is_certain(shape, token)))


def _pattern(shape: Shape) -> str:
    """The pattern of a token. It starts with the literal prefix, which makes searching many times faster."""
    start = re.escape(shape.start)
    after = "|".join(f"(?<={before}{start})" for before in _BEFORE)
    most = 900 if shape.rest else _LONGEST
    return f"{start}(?:(?<![A-Za-z0-9]{start})|{after}){shape.alphabet}{{{shape.least},{most}}}+{shape.rest}"


def _is_certain(shape: Shape, token: str) -> bool:
    if shape.kind == _JWT:
        claims = token.split(".")[1]
        whole_bytes = claims[: len(claims) // 4 * 4]
        return not re.search(_NO_SECRET_IN_JWT, base64.urlsafe_b64decode(whole_bytes))
    # Only the start is checked, since a long token sometimes contains a word such as `test` by chance.
    if heuristics.is_sample(token[:48]):
        return False
    # A variable or a class may begin like a token, and go on in words.
    return shape.alphabet == _UPPER or heuristics.is_random(token) or bool(re.search(r"\d[A-Za-z]+\d", token))
