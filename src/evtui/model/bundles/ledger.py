"""Ledger entries in their three dialects, and the hashes that can be recomputed."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from evtui import values
from evtui.masking import MASK
from evtui.model.bundles import hashing
from evtui.model.bundles.parts import NO_SEAL, Entry, Part, Seal, Step
from evtui.model.facts import Cite
from evtui.store import Record, Store
from evtui.values import Json

_TYPES: dict[Step, str] = {
    "plan": "PLAN_GENERATED PLAN_SELECTED REPLAN_TRIGGERED",
    "inference": "NUCLEUS_INFERENCE",
    "guard": "GUARD_EVAL GUARD_EVALUATED BRANCH_TAKEN",
    "policy": "POLICY_PRE POLICY_POST POLICY_DECISION",
    "start": "TASK_START TASK_STARTED TASK_RESUMED",
    "tool": "TOOL_CALL",
    "check": "VERIFICATION VERIFICATION_RESULT",
    "end": "TASK_END TASK_SUCCEEDED",
    "error": "ERROR TASK_FAILED",
    "summary": "GOAL_SUMMARY",
    "packaging": "REPLAY_PREPARE REPLAY_PACKAGE_CREATED",
}
_STEPS = {name: step for step, names in _TYPES.items() for name in names.split()}
_CLOSING_INFERENCE = "goal-summary"
_DIGEST = re.compile("[0-9a-f]{32}|[0-9a-f]{16}")
_HASH = re.compile("[0-9a-f]{64}|[0-9a-f]{32}")
_MATCHES = {name: Seal("match", name) for name in hashing.HASHES}
_UNVERIFIABLE = Seal("unverifiable")
_CONTEXT_CONTENT = ("sources", "facts", "assumptions", "augmentations")


def entries(parts: Iterable[Part]) -> list[Entry]:
    found = []
    for part in parts:
        data = part.data
        key = "payload" if "payload" in data and "details" not in data else "details"
        kind = values.string(data, "type")
        task = values.string(data.get(key), "taskId") or values.string(data.get(key), "nucleus.taskId")
        task = "" if task == _CLOSING_INFERENCE else task
        found.append(
            Entry(part.cite, values.string(data, "id"), kind, _STEPS.get(kind, "other"), task, key, data)
        )
    return found


class Verifier:
    """Recomputes hashes over the text as it was before masking."""

    def __init__(self, store: Store, *, is_export: bool) -> None:
        self._store, self._is_export = store, is_export
        self._parsed: tuple[Record, Json] | None = None

    def seal_entries(self, ledger: Sequence[Entry]) -> None:
        for entry in ledger:
            entry.seal = self._entry_seal(entry)
        used = Counter(entry.seal.function for entry in ledger if entry.seal.state == "match")
        usual = used.most_common(1)[0][0] if used else ""
        for entry in ledger:
            if usual and entry.seal.state == "mismatch":
                stored = entry.seal.stored
                computed = hashing.HASHES[usual](self._hashed_text(entry, stored))
                entry.seal = Seal("mismatch", usual, stored, computed[: len(stored)])

    def _entry_seal(self, entry: Entry) -> Seal:
        stored = entry.data.get("digest")
        if type(stored) is not str or not _DIGEST.fullmatch(stored) or "ts" not in entry.data:
            return (
                _UNVERIFIABLE if stored or entry.data.get("hash") or entry.data.get("signature") else NO_SEAL
            )
        # An untouched line is its own hashed text, once the digest is cut from its end.
        line, ending = (
            self._store.original(entry.cite.record).strip() if not entry.cite.field else "",
            f',"digest":"{stored}"}}',
        )
        as_written = line.removesuffix(ending) + "}" if line.endswith(ending) else ""
        if as_written and (seal := _matching(as_written, stored)):
            return seal
        text = self._hashed_text(entry, stored)
        return (text != as_written and _matching(text, stored)) or self._failed(text, stored)

    def _hashed_text(self, entry: Entry, stored: str) -> str:
        exact = self._exact(entry.cite)
        if len(stored) == 16:
            return hashing.stringify(exact.get("details"))
        return hashing.stringify({key: exact[key] for key in ("id", "ts", "type", "details") if key in exact})

    def context_seal(self, context: Part, plan_ref: str, *, is_defined: bool) -> Seal:
        """Whether the context is still what was hashed, by the plan's `contextRef` or else by its own ID."""
        own_id = context.string("id|metadata.id")
        exact = self._exact(context.cite)
        content = {key: exact[key] for key in _CONTEXT_CONTENT if key in exact}
        if _HASH.fullmatch(plan_ref) and plan_ref != own_id:
            stored = plan_ref
        elif own_id.startswith("sha256-") and _HASH.fullmatch(stored := own_id.removeprefix("sha256-")):
            built = content | {"assumptions": content.get("assumptions", [])}
            content = {key: built[key] for key in _CONTEXT_CONTENT if key in built}
        elif _DIGEST.fullmatch(plan_ref) and (seal := _matching(hashing.stringify(exact), plan_ref)):
            return seal  # The planner before 0.5.0 hashed the whole context.
        else:
            return NO_SEAL if plan_ref in ("", own_id) else _UNVERIFIABLE
        text = hashing.stringify(content)
        if seal := _matching(text, stored):
            return Seal("match", seal.function, stored)
        return self._failed(text, stored) if is_defined else Seal("unverifiable", stored=stored)

    def _failed(self, text: str, stored: str) -> Seal:
        return Seal("masked" if self._is_export and MASK in text else "mismatch", stored=stored)

    def _exact(self, cite: Cite) -> dict[str, Json]:
        if self._parsed is None or self._parsed[0] is not cite.record:
            self._parsed = cite.record, hashing.parse(self._store.original(cite.record))
        found = values.dig(self._parsed[1], cite.field) if cite.field else self._parsed[1]
        return found if isinstance(found, dict) else {}


def _matching(text: str, stored: str) -> Seal | None:
    return next(
        (_MATCHES[name] for name, hash in hashing.HASHES.items() if hash(text).startswith(stored)), None
    )
