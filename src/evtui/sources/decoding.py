"""Bytes as chunks of whole lines."""

import codecs
import json
from collections.abc import Iterator
from typing import IO

from evtui import limits

# Non-characters, so that neither can be mistaken for evidence.
UNDECODABLE = "\ufdd0"
OVERSIZE = "\ufdd1"

FIRST_READ = 64 * 1024
CHUNK_SIZE = 2 * limits.MIB

codecs.register_error("evtui", lambda error: (UNDECODABLE, getattr(error, "end", 0)))


def chunks(head: bytes, stream: IO[bytes]) -> Iterator[str]:
    """Decode `head`, the first read, and the rest of the stream. Only the last chunk may lack a final newline.

    A line past the record limit comes as OVERSIZE and its first characters.
    """
    decoder = codecs.getincrementaldecoder(json.detect_encoding(head))("evtui")
    pending, data, skipping = "", head, False
    while following := stream.read(CHUNK_SIZE if len(data) >= FIRST_READ else 1):
        text, data = decoder.decode(data), following
        if skipping:
            _, newline, rest = text.partition("\n")
            text, skipping = newline + rest, not newline
        # Cutting before a brace keeps an indented document in one chunk.
        if cut := text.rfind("\n{") + 1 or text.rfind("\n") + 1:
            yield _unix(pending + text[:cut])
            pending = text[cut:]
        elif len(pending := pending + text) > limits.RECORD_SIZE:
            lines, newline, last = pending.rpartition("\n")
            pending, skipping = lines + newline + OVERSIZE + last[:200], True
    text = decoder.decode(data, final=True)
    if skipping:
        text = "".join(text.partition("\n")[1:])
    yield _unix(pending + text)


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n") if "\r" in text else text
