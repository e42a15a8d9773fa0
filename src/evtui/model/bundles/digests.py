"""Recomputes the hashes of a bundle's ledger entries and of its context."""

import re
from collections import Counter
from collections.abc import Sequence

from evtui import values
from evtui.masking import MASK
from evtui.model.bundles import hashing
from evtui.model.bundles.ledger import NO_DIGEST, Digest, LedgerEntry
from evtui.model.bundles.parts import ContextPacket
from evtui.model.facts import Cite
from evtui.record import Record
from evtui.store import Store
from evtui.values import Json

_DIGEST = re.compile("[0-9a-f]{32}|[0-9a-f]{16}")
_HASH = re.compile("[0-9a-f]{64}|[0-9a-f]{32}")
_MATCHES = {name: Digest("match", name) for name in hashing.HASHES}
_UNVERIFIABLE = Digest("unverifiable")
_SHA256_DIGITS = 64
_CONTEXT_CONTENT = ("sources", "facts", "assumptions", "augmentations")


class Verifier:
    """Recomputes hashes over the text as it was before masking."""

    def __init__(self, store: Store, *, is_export: bool) -> None:
        self._store, self._is_export = store, is_export
        self._parsed: tuple[Record, Json] | None = None

    def verify_entries(self, ledger: Sequence[LedgerEntry]) -> None:
        for entry in ledger:
            entry.digest = self._entry_digest(entry)
        used = Counter(entry.digest.function for entry in ledger if entry.digest.state == "match")
        for entry in ledger:
            if used and entry.digest.state == "mismatch":
                stored, usual = entry.digest.stored, used.most_common(1)[0][0]
                computed = _computed(self._hashed_text(entry, stored), stored, [usual])
                entry.digest = Digest("mismatch", usual, stored, computed)

    def _entry_digest(self, entry: LedgerEntry) -> Digest:
        stored = entry.data.get("digest")
        if type(stored) is not str or not _DIGEST.fullmatch(stored) or "ts" not in entry.data:
            has_hash = stored or entry.data.get("hash") or entry.data.get("signature")
            return _UNVERIFIABLE if has_hash else NO_DIGEST
        # In an unmodified line, the hashed text is the line without the digest at its end.
        line = "" if entry.cite.field else self._store.original(entry.cite.record).strip()
        suffix = f',"digest":"{stored}"}}'
        as_written = line.removesuffix(suffix) + "}" if line.endswith(suffix) else ""
        if as_written and (digest := _matching(as_written, stored)):
            return digest
        text = self._hashed_text(entry, stored)
        if text != as_written and (digest := _matching(text, stored)):
            return digest
        return self._failed(text, stored)

    def _hashed_text(self, entry: LedgerEntry, stored: str) -> str:
        exact = self._exact(entry.cite)
        if len(stored) == 16:
            return hashing.stringify(exact.get("details"))
        return hashing.stringify({key: exact[key] for key in ("id", "ts", "type", "details") if key in exact})

    def context_digest(self, context: ContextPacket, plan_ref: str, *, is_defined: bool) -> Digest:
        """Checks the context against the hash in the plan's `contextRef`, or failing that in the context's own ID."""
        own_id = context.id
        exact = self._exact(context.cite)
        content = {key: exact[key] for key in _CONTEXT_CONTENT if key in exact}
        if _HASH.fullmatch(plan_ref) and plan_ref != own_id:
            stored = plan_ref
        elif own_id.startswith("sha256-") and _HASH.fullmatch(stored := own_id.removeprefix("sha256-")):
            built = content | {"assumptions": content.get("assumptions", [])}
            content = {key: built[key] for key in _CONTEXT_CONTENT if key in built}
        elif _DIGEST.fullmatch(plan_ref) and (digest := _matching(hashing.stringify(exact), plan_ref)):
            return digest  # The planner before 0.5.0 hashed the whole context.
        else:
            return NO_DIGEST if plan_ref in ("", own_id) else _UNVERIFIABLE
        text = hashing.stringify(content)
        if digest := _matching(text, stored):
            return Digest("match", digest.function, stored)
        return self._failed(text, stored) if is_defined else Digest("unverifiable", stored=stored)

    def _failed(self, text: str, stored: str) -> Digest:
        if self._is_export and MASK in text:
            return Digest("masked", stored=stored)
        functions = list(hashing.HASHES) if len(stored) < _SHA256_DIGITS else ["SHA-256"]
        return Digest("mismatch", stored=stored, computed=_computed(text, stored, functions))

    def _exact(self, cite: Cite) -> dict[str, Json]:
        if self._parsed is None or self._parsed[0] is not cite.record:
            self._parsed = cite.record, hashing.parse(self._store.original(cite.record))
        found = values.dig(self._parsed[1], cite.field) if cite.field else self._parsed[1]
        return found if isinstance(found, dict) else {}


def _computed(text: str, stored: str, functions: Sequence[str]) -> str:
    return " and ".join(f"{name} gives {hashing.HASHES[name](text)[: len(stored)]}" for name in functions)


def _matching(text: str, stored: str) -> Digest | None:
    return next(
        (_MATCHES[name] for name, hash in hashing.HASHES.items() if hash(text).startswith(stored)), None
    )
