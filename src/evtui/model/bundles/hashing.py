"""JavaScript's `JSON.stringify`, and the two hash functions that ACM applies to its text."""

import hashlib
import json
import math
import re
import struct
from collections.abc import Callable
from decimal import Decimal

from evtui.values import Json

_SEEDS = (0x811C9DC5, 0xA2CA53C9, 0x3B2C1F7D, 0xF5E8D4B1)
# The four lanes sit 64 bits apart in one integer, where a product cannot reach its neighbour.
_SHIFTS = (192, 128, 64, 0)
_EACH_LANE = sum(1 << shift for shift in _SHIFTS)
_START = sum(seed << shift for seed, shift in zip(_SEEDS, _SHIFTS, strict=True))
_LOW_HALVES = 0xFFFFFFFF * _EACH_LANE
_ASCII = [unit * _EACH_LANE for unit in range(128)]
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_ARRAY_INDEX = re.compile("0|[1-9][0-9]{0,9}")


def fnv(text: str) -> str:
    """Four lanes of FNV-1a over UTF-16 code units."""
    if text.isascii():
        units = [_ASCII[unit] for unit in text.encode()]
    else:
        pairs = struct.iter_unpack("<H", text.encode("utf-16-le", "surrogatepass"))
        units = [unit * _EACH_LANE for (unit,) in pairs]
    state, mask = _START, _LOW_HALVES
    for unit in units:
        state = (state ^ unit) * 0x01000193 & mask
    digits = f"{state:056x}"
    return digits[:8] + digits[16:24] + digits[32:40] + digits[48:]


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


HASHES: dict[str, Callable[[str], str]] = {"SHA-256": sha256, "FNV-1a": fnv}
"""The hash functions by name, the cheaper one first."""


def parse(text: str) -> Json:
    """Parses as JavaScript does: every number is a double, and a lone surrogate stays. None for invalid JSON."""
    try:
        return json.loads(text, parse_int=float)
    except (ValueError, RecursionError):
        return None


def stringify(value: Json) -> str:
    if isinstance(value, str):
        quoted = json.encoder.encode_basestring(value)
        return quoted if quoted.isascii() else _LONE_SURROGATE.sub(lambda s: f"\\u{ord(s[0]):04x}", quoted)
    if isinstance(value, dict):
        indexes = sorted(
            (key for key in value if _ARRAY_INDEX.fullmatch(key) and int(key) < 2**32 - 1), key=int
        )
        keys = dict.fromkeys([*indexes, *value]) if indexes else value
        return "{" + ",".join([f"{stringify(key)}:{stringify(value[key])}" for key in keys]) + "}"
    if isinstance(value, list):
        return "[" + ",".join([stringify(item) for item in value]) + "]"
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    return _number(float(value))


def _number(value: float) -> str:
    if not math.isfinite(value):
        return "null"
    shortest = repr(value or 0.0).removesuffix(".0")
    if "e" not in shortest:
        return shortest
    if 1e-6 <= abs(value) < 1e21:
        return format(Decimal(shortest), "f")
    digits, _, exponent = shortest.partition("e")
    return f"{digits}e{int(exponent):+}"
