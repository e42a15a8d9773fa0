"""Builds a masked record, with the fields that every format has, from a piece of text."""

import re

from evtui import values
from evtui.formats.splitting import STRAY_TEXT, Piece
from evtui.record import Artifact, Record
from evtui.store.load.secrets import Secrets

_NUMBERED = re.compile(r"[A-Za-z_-]+-([0-9]{1,18})")


def record(id: int, artifact: Artifact, piece: Piece, secrets: Secrets, is_suspect: bool) -> Record:
    """Only a piece that `is_suspect`, meaning that it may hold a secret, is masked."""
    format = artifact.format
    line, text, data, is_json, problem, source = piece
    if source is not None:
        secrets.originals[id] = source
    if is_suspect and (text := secrets.mask(id, text, is_json)) is not piece.text and is_json:
        data = values.parse(text)[0]
    seq = ts = kind = None
    if type(data) is dict:
        if format.type:
            kind = values.as_text(values.dig(data, format.type)) or None
        if format.ts and (ts := values.millis(given := values.dig(data, format.ts))) is None:
            is_wrong = format.essential and given is not None
            problem = problem or (_wrong(format.ts, given, "a time") if is_wrong else None)
        if format.seq and (seq := seq_of(given := values.dig(data, format.seq))) is None:
            is_wrong = bool(format.producer and kind) and format.seq in data
            problem = problem or (_wrong(format.seq, given, "a whole number") if is_wrong else None)
    elif is_json and format.essential and not format.opaque:
        problem = problem or "an object belongs here"
    if artifact.seq is not None and problem != STRAY_TEXT:
        seq = artifact.seq
    return Record(
        id, artifact, line, seq=seq, ts=ts, type=kind, text=text, is_json=is_json, problem=problem, data=data
    )


def _wrong(paths: str, given: values.Json, wanted: str) -> str:
    return f"{paths.replace('|', ' or ')} is {values.dumps(given)[:40]}, not {wanted}"


def seq_of(given: values.Json) -> int | None:
    """Reads a sequence number from a number, or from the end of an ID such as `ledger-27`."""
    numbered = _NUMBERED.fullmatch(given) if isinstance(given, str) else None
    return int(numbered[1]) if numbered else values.whole(given)
