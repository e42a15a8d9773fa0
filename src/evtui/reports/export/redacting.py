"""Masks the secrets in a file. Every line keeps its number, so that findings cite the same places."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, pairwise
from typing import IO

from evtui import limits, masking, values
from evtui.formats import splitting
from evtui.formats.agent_mux import GATEWAY_INDEX
from evtui.formats.reading import classify
from evtui.masking import MASK, KnownSecrets, Leak
from evtui.masking.private_keys import KeyReader
from evtui.record import Artifact
from evtui.sources import decoding
from evtui.store import Store
from evtui.store.query import copying


class Unmaskable(Exception):
    """A file cannot be searched for secrets. The message says why."""


class Redactor:
    """Masks one file, and counts what was masked."""

    def __init__(self, store: Store, secrets: KnownSecrets, own: Sequence[Leak]) -> None:
        """`secrets` are masked everywhere. `own` are this file's leaks, masked where they follow their names."""
        self._store, self._secrets = store, secrets
        self._own = {leak for leak in own if leak.name and leak.value not in secrets.leaks}
        self._key = KeyReader()
        self.masked: Counter[tuple[str, str]] = Counter()
        """The number of masked values, by kind of secret and field name."""

    def content(self, artifact: Artifact, stream: IO[bytes]) -> Iterator[bytes]:
        """Yields the masked file. May raise Unmaskable before the first chunk, and OSError at any point."""
        if artifact.format is GATEWAY_INDEX:
            yield self._index(artifact)
            return
        head = decoding.head(stream)
        way, start, *_ = classify(artifact.place, head)
        # Binary data may begin like UTF-16, and decoding it so would hide the ASCII secrets in it.
        is_misread = b"\0" in head[:4] and 2 * len(start.encode("ascii", "ignore")) < len(start)
        if way in ("binary", "database") or is_misread:
            raise Unmaskable("a binary file cannot be searched for secrets")
        if way == "whole":
            head += stream.read(limits.RECORD_SIZE)
            if len(head) <= limits.RECORD_SIZE:
                yield self._whole(head, is_yaml=artifact.place.lower().endswith((".yaml", ".yml")))
                return
            if artifact.problem:
                raise Unmaskable(artifact.problem)
        yield from (_encoded(self._chunk(chunk)) for chunk in decoding.chunks(head, stream))

    def _whole(self, original: bytes, *, is_yaml: bool) -> bytes:
        """Masks a file that is read in one piece. A file without secrets keeps its exact bytes."""
        text = decoding.whole_text(original)
        masked = self._yaml(text) if is_yaml else self._mixed(text)
        return original if masked == text else _encoded(masked)

    def _chunk(self, text: str) -> str:
        is_suspect = self._key.is_open or copying.matches(self._store, text, rf"{masking.SUSPECT}|\x00")
        return self._mixed(text) if is_suspect or self._secrets.occurring(text) else text

    def _mixed(self, text: str) -> str:
        """Masks JSON as JSON, so that it stays valid, and the text around it as free text."""
        whole = splitting.whole_document(text)
        pieces = [whole] if whole else splitting.json_pieces(text)
        parts, done, position = [], 0, 0
        for piece in pieces:
            written = piece.source or piece.text
            start = text.index(written, position)
            position = start + len(written)
            if piece.is_json:
                parts += [self._plain(text[done:start]), self._json(written)]
                done = position
        return "".join([*parts, self._plain(text[done:])])

    def _yaml(self, text: str) -> str:
        """Masks YAML scalar by scalar. A masked value is quoted, or YAML would read the mask as a list."""
        import yaml

        try:
            tokens = list(yaml.scan(text, yaml.SafeLoader)) if len(text) <= limits.YAML_SIZE else []
        except yaml.YAMLError:
            tokens = []
        parts, done, key = [], 0, ""
        for before, token in pairwise(tokens):
            if isinstance(token, yaml.ScalarToken):
                is_key = isinstance(before, yaml.KeyToken)
                value = token.value.encode(errors="replace").decode()
                field = values.dumps({"" if is_key else key: value})
                (masked,) = values.parse(self._json(field))[0].values()
                key = value if is_key else key
                start, end = token.start_mark.index, token.end_mark.index
                written = text[start:end]
                if masked != value:
                    line_breaks = written.count("\n")
                    written = values.dumps(masked) + "\n" * line_breaks
                parts += [self._plain(text[done:start]), written]
                done = end
        return "".join([*parts, self._plain(text[done:])])

    def _index(self, artifact: Artifact) -> bytes:
        """Rebuilds the gateway's index with only its table of runs, since deleted rows remain in SQLite pages."""
        texts = map(self._store.original, self._store.records_of([artifact]))
        rows = [values.parse(self._json(text))[0] for text in texts]
        names = dict.fromkeys(chain(*rows[:1], ["run_id", "status"]))
        columns = ", ".join('"' + name.replace('"', '""') + '"' for name in names)
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute(f"CREATE TABLE runs ({columns})")
            insert = f"INSERT INTO runs VALUES ({', '.join('?' * len(names))})"
            database.executemany(insert, ([row.get(name) for name in names] for row in rows))
            database.commit()
            return database.serialize()

    def _json(self, text: str) -> str:
        masked, leaks = self._mask(text, is_json=True)
        self.masked.update((leak.kind, leak.name) for leak in leaks)
        return self._known(masked, is_json=True)

    def _plain(self, text: str) -> str:
        if not text.strip():
            return text
        text, leaks = self._mask(text, is_json=False)
        if "\0" in text:
            # A line in UTF-16 that was appended to a log in UTF-8 has a NUL after each letter.
            narrowed, hidden = masking.mask(text.replace("\0", ""))
            text, leaks = (narrowed, leaks + hidden) if hidden else (text, leaks)
        # A session file and the like are read as fields, whose values are masked more readily than free text.
        for leak in self._own:
            if leak.value in text:
                assignment = rf"({re.escape(leak.name)}[\"']?[ \t]*[:=][ \t]*[\"']?){re.escape(leak.value)}"
                text, repeats = re.subn(assignment, rf"\1{MASK}", text)
                leaks += [leak] * repeats
        self.masked.update((leak.kind, leak.name) for leak in leaks)
        return self._known(text, is_json=False)

    def _known(self, text: str, *, is_json: bool) -> str:
        masked, leaks = self._secrets.mask(text, is_json=is_json)
        self.masked.update(("repeat of a secret", "") for _ in leaks)
        return masked

    def _mask(self, text: str, *, is_json: bool) -> tuple[str, list[Leak]]:
        return masking.mask(text, is_json=is_json, identifiers=self._store.secrets.identifiers, key=self._key)


def _encoded(text: str) -> bytes:
    """Encodes text as UTF-8. Each undecodable byte becomes an invalid byte again, so the damage is still reported."""
    return (
        text.replace(decoding.OVERSIZE, "")
        .replace(decoding.UNDECODABLE, "\udcff")
        .encode(errors="surrogateescape")
    )
