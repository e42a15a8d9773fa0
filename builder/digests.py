"""ACM's two hash functions."""

import struct
from collections.abc import Callable

from builder.world import sha256

FNV_SEEDS = (0x811C9DC5, 0xA2CA53C9, 0x3B2C1F7D, 0xF5E8D4B1)


def fnv(text: str) -> str:
    """Four lanes of FNV-1a over UTF-16 code units."""
    units = [unit for (unit,) in struct.iter_unpack("<H", text.encode("utf-16-le", "surrogatepass"))]
    lanes = []
    for lane in FNV_SEEDS:
        for unit in units:
            lane = (lane ^ unit) * 0x01000193 & 0xFFFFFFFF
        lanes.append(f"{lane:08x}")
    return "".join(lanes)


HASHES: dict[str, Callable[[str], str]] = {"fnv": fnv, "sha256": sha256}
