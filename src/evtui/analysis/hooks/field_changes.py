"""Compares a hook's fields: native payload with normalized event, and handler result with rendered output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from evtui import values
from evtui.formats import hook_mappings
from evtui.formats.identifiers import FIELD_KINDS, Identifier
from evtui.model.facts import Cite
from evtui.model.hooks.events import (
    CAPABILITIES_VARIABLE,
    EVENT_VARIABLE,
    RAW_CALL_PATHS,
    RAW_SESSION_KEYS,
    SESSION_VARIABLE,
    HandlerEnv,
)
from evtui.model.hooks.invocation import Invocation
from evtui.model.hooks.results import HookResult
from evtui.model.proof import describe
from evtui.values import Json, Object

Fate = Literal["changed", "dropped", "renamed", "kept", "added"]
"""What happened to a field. Changes are listed in this order."""

_SESSION = "execution.sessionId"
# These payload fields mean the same in every adapter, whether or not the adapter reads them.
_MEANINGS = {
    **dict.fromkeys(RAW_SESSION_KEYS, _SESSION),
    **dict.fromkeys(RAW_CALL_PATHS.split("|"), "execution.toolCallId"),
    "hook_event_name": "rawEventName",
}
_PRINTED_AS = {
    "decision": ("hookSpecificOutput.permissionDecision", "permissionDecision"),
    "reason": ("hookSpecificOutput.permissionDecisionReason",),
    "additionalContext": ("hookSpecificOutput.additionalContext",),
    "continueSession": ("continue",),
}
_DEFAULTS = {"continueSession": True, "suppressOutput": False}
"""The values that merging fills in when no handler sets them."""
_LONG_FIELDS = {
    "contentTail": "the end of a log",
    EVENT_VARIABLE: "the normalized event",
    CAPABILITIES_VARIABLE: "the adapter's capabilities",
}
_FEW_LEAVES = 6


@dataclass(frozen=True, slots=True)
class Side:
    """A field in one of the two documents that are compared."""

    path: str
    value: Json
    cite: Cite | None
    """The field's location, or None if the field is absent."""

    @property
    def text(self) -> str:
        """The value as display text."""
        return describe(self.value) if self.cite else "absent"

    @property
    def description(self) -> str:
        """A short description of a field that is known to be too long to show. Empty for other fields."""
        return _LONG_FIELDS.get(self.path, "")


@dataclass(frozen=True, slots=True)
class FieldChange:
    fate: Fate
    before: Side | None
    after: Side | None
    """The field in the later document. For a dropped field, the place where it was expected, if any."""
    is_serious: bool = False
    """True if the session ID, tool call ID or event name changed, or a blocking decision was lost."""

    @property
    def side(self) -> Side:
        """The side that has the value, or `after` if both do."""
        found = self.before if self.fate == "dropped" else self.after or self.before
        assert found is not None
        return found

    @property
    def is_routine(self) -> bool:
        """True for a field that was only added, unless it is an identifier, which may have been inherited."""
        return self.fate == "added" and not self.is_serious and self.identifier(self.side) is None

    def identifier(self, side: Side) -> Identifier | None:
        """Returns the session or tool call ID in `side`, if the field holds one."""
        kind = FIELD_KINDS.get(self.side.path.rpartition(".")[2], "")
        if kind in ("session", "tool_call") and side.value and isinstance(side.value, str):
            return Identifier(kind, side.value)
        return None


@dataclass(frozen=True, slots=True)
class _Content:
    """A JSON object and its location in a record."""

    data: Object
    cite: Cite

    def without(self, *keys: str) -> "_Content":
        return _Content({key: value for key, value in self.data.items() if key not in keys}, self.cite)

    def side(self, path: str, value: Json) -> Side:
        return Side(path, value, self.cite.at(path))

    def find(self, path: str) -> Side | None:
        parent, _, name = path.rpartition(".")
        holder = values.mapping(self.data, parent) if parent else self.data
        return self.side(path, holder[name]) if name in holder else None

    @property
    def fields(self) -> list[Side]:
        return [
            self.side(path, value) for path, value in values.leaves(self.data) if value not in values.EMPTY
        ]


def normalization(hook: Invocation) -> list[FieldChange]:
    """Compares the native payload with the normalized event. Returns [] unless both were captured."""
    payload, event = hook.payload, _normalized(hook)
    if not payload or not event:
        return []
    renames = hook_mappings.renames(hook.adapter, hook.name)
    targets = {}
    for key in payload.data:
        camel = re.sub(r"_(\w)", lambda found: found[1].upper(), key)
        meant = [_MEANINGS[key]] if key in _MEANINGS else []
        alike = [f"execution.{camel}", f"payload.{camel}", f"payload.{key}"]
        targets[key] = [*meant, *renames.get(key, ()), *alike]
    return _compare(_Content(payload.data, payload.cite), event.without("raw"), targets)


def has_normalized_event(hook: Invocation) -> bool:
    return _normalized(hook) is not None


def _normalized(hook: Invocation) -> _Content | None:
    """Returns the normalized event from its own file, or else from the copy in the handler's environment."""
    if hook.event:
        return _Content(hook.event.data, hook.event.cite)
    if hook.env and isinstance(hook.env.event.value, dict):
        return _Content(hook.env.event.value, hook.env.event.cite)
    return None


def rendering(hook: Invocation) -> list[FieldChange]:
    """Compares the handlers' result with the rendered output, `decision` first. Returns [] unless both exist."""
    if not hook.result or not hook.rendered:
        return []
    non_default = {
        key: value
        for key, value in hook.result.data.items()
        if value not in values.EMPTY and _DEFAULTS.get(key) != value and key != "diagnostics"
    }
    targets = {key: [key, *_PRINTED_AS.get(key, ())] for key in non_default}
    output = _Content(hook.rendered.data, hook.rendered.cite)
    changes = _compare(_Content(non_default, hook.result.cite), output, targets)
    absent = Side("decision", None, None)
    before = next((c.before for c in changes if c.before and c.before.path == "decision"), absent)
    after = next((c.after for c in changes if c.after and c.after.path.lower().endswith("decision")), absent)
    decision = FieldChange(_fate(before, after), before, after, is_serious=bool(hook.lost_decision))
    return [decision, *(change for change in changes if change.side.path not in ("decision", after.path))]


def _fate(before: Side, after: Side) -> Fate:
    if before.value == after.value:
        return "kept"
    if not before.cite:
        return "added"
    return "changed" if after.cite else "dropped"


def incoming_fields(hook: Invocation) -> list[Side]:
    """Returns the fields of the best record of the hook's input, for when there is nothing to compare it with."""
    if event := _normalized(hook):
        return event.fields
    if hook.raw_cite:
        return _Content(hook.payload.data, hook.payload.cite).fields if hook.payload else []
    if record := hook.stub or hook.journal or hook.log:
        key = next((key for key in ("data", "ctx") if values.mapping(record.data, key)), "")
        return _Content(record.get(key) if key else record.data, Cite(record, key)).fields
    return []


def environment_fields(env: HandlerEnv) -> list[Side]:
    """Returns the handler's environment variables, except the session ID."""
    return _Content(env.data, env.cite).without(SESSION_VARIABLE).fields


def result_fields(result: HookResult) -> list[Side]:
    return _Content(result.data, result.cite).fields


def _compare(source: _Content, result: _Content, targets: dict[str, list[str]]) -> list[FieldChange]:
    changes: list[FieldChange] = []
    reached: set[str] = set()
    for key, value in source.data.items():
        places = [side for path in dict.fromkeys(targets[key]) if (side := result.find(path))]
        reached.update(side.path for side in places)
        changes += _changes_of(source.side(key, value), places)
    changes += [
        FieldChange("added", None, result.side(path, value))
        for path, value in _unreached(result.data, reached)
        if value not in values.EMPTY
    ]
    order = get_args(Fate)
    return sorted(changes, key=lambda change: (not change.is_serious, order.index(change.fate)))


def _unreached(document: Object, reached: set[str], prefix: str = "") -> Iterator[tuple[str, Json]]:
    for key, value in document.items():
        if (path := prefix + key) not in reached:
            yield from _unreached(value, reached, f"{path}.") if isinstance(value, dict) else [(path, value)]


def _changes_of(before: Side, places: list[Side]) -> Iterator[FieldChange]:
    """Compares a field with its targets. Each differing target is a change, and all equal targets are one."""
    same = [side for side in places if side.value == before.value]
    differing = [side for side in places if side.value != before.value and side.value not in values.EMPTY]
    for side in differing:
        yield from _by_leaf("changed", before, side)
    lost_session = [side for side in places if side.path == _SESSION and side not in (*same, *differing)]
    if lost_session or not (same or differing):
        yield FieldChange("dropped", before, next(iter(lost_session or places), None), bool(lost_session))
    if same:
        is_kept = same[0].path.rpartition(".")[2] == before.path
        yield from _by_leaf("kept" if is_kept else "renamed", before, same[0])


def _by_leaf(fate: Fate, before: Side, after: Side) -> Iterator[FieldChange]:
    """Yields a change for each leaf of a nested value, or one change for a scalar or a large unchanged value."""
    is_nested = all(side.value and isinstance(side.value, dict | list) for side in (before, after))
    old = _leaves(before) if is_nested else {}
    if not is_nested or (fate != "changed" and len(old) > _FEW_LEAVES):
        yield FieldChange(
            fate, before, after, is_serious=fate == "changed" and after.path in _MEANINGS.values()
        )
        return
    new = _leaves(after)
    for path in old | new:
        was, now = old.get(path), new.get(path)
        if not (was and now):
            yield FieldChange("dropped" if was else "added", was, now)
        elif fate != "changed" or was.value != now.value:
            yield FieldChange(fate, was, now)
        else:
            yield FieldChange("kept", was, now)


def _leaves(side: Side) -> dict[str, Side]:
    return {
        path: Side(f"{side.path}.{path}", value, side.cite.at(path) if side.cite else None)
        for path, value in values.leaves(side.value)
    }
