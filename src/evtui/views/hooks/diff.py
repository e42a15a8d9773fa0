"""What became of each field on its way into a hook and out of it, as plain data."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from evtui import values
from evtui.formats import hook_mappings
from evtui.formats.identifiers import FIELD_KINDS
from evtui.model import Cite
from evtui.model.hooks.invocation import RAW_CALL_PATHS, RAW_SESSION_KEYS, Invocation
from evtui.text import count
from evtui.values import Json, Object

Fate = Literal["changed", "dropped", "renamed", "kept", "added"]
FATES: dict[Fate, str] = {"changed": "≠", "dropped": "−", "renamed": "→", "kept": "=", "added": "+"}
"""Each with its sign, in the order that they are listed."""

_SESSION = "execution.sessionId"
# What these fields mean is the same in every adapter, whether or not the adapter reads them.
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
_UNSAID = {"continueSession": True, "suppressOutput": False}
"""What merging fills in where no handler said otherwise."""
_FEW_LEAVES = 6
_EMPTY: tuple[Json, ...] = (None, "", {}, [])


@dataclass(frozen=True, slots=True)
class Side:
    """A field in one of the two documents."""

    path: str
    value: Json
    cite: Cite | None
    """None if the field is absent."""

    @property
    def text(self) -> str:
        """The value in words."""
        return describe(self.value) if self.cite else "absent"


@dataclass(frozen=True, slots=True)
class Change:
    fate: Fate
    before: Side | None
    after: Side | None
    """For a dropped field, the place where one would look for it, if there is such a place."""
    is_serious: bool = False
    """The session, the tool call or the event's name changed, or a decision to stop was lost."""

    @property
    def side(self) -> Side:
        """The side that has the value; the later one if both have."""
        found = self.before if self.fate == "dropped" else self.after or self.before
        assert found is not None
        return found

    @property
    def kind(self) -> str:
        """The kind of identifier that the field holds, if any."""
        kind = FIELD_KINDS.get(self.side.path.rpartition(".")[2], "")
        return kind if kind in ("session", "tool_call") else ""


def describe(value: Json) -> str:
    if value in _EMPTY:
        return "null" if value is None else "empty"
    if isinstance(value, dict | list):
        return count(len(value), "field" if isinstance(value, dict) else "item")
    return values.as_text(value)


def normalization(hook: Invocation) -> list[Change]:
    """The native payload against the normalized event. Nothing unless both were captured."""
    event, place = normalized(hook)
    if not (hook.raw and hook.raw_cite and place):
        return []
    renames = hook_mappings.renames(hook.adapter, hook.name)
    targets = {}
    for key in hook.raw:
        camel = re.sub(r"_(\w)", lambda found: found[1].upper(), key)
        meant = [_MEANINGS[key]] if key in _MEANINGS else []
        targets[key] = [
            *meant,
            *renames.get(key, ()),
            f"execution.{camel}",
            f"payload.{camel}",
            f"payload.{key}",
        ]
    rest = {key: value for key, value in event.items() if key != "raw"}
    return _compare(hook.raw, hook.raw_cite, rest, place, targets)


def normalized(hook: Invocation) -> tuple[Object, Cite | None]:
    """The event from its own file, or else from the copy in the handler's environment."""
    if hook.event:
        return hook.event.data, Cite(hook.event)
    if hook.env and isinstance(copy := values.unfold(hook.env.get("HOOKS_PROXY_EVENT")), dict):
        return copy, Cite(hook.env, "HOOKS_PROXY_EVENT")
    return {}, None


def rendering(hook: Invocation) -> list[Change]:
    """The handlers' result against the rendered output, `decision` first. Nothing unless both were captured."""
    result, place = handler_result(hook)
    if not (place and hook.rendered):
        return []
    result = {
        key: value for key, value in result.items() if value not in _EMPTY and _UNSAID.get(key) != value
    }
    result.pop("diagnostics", None)
    targets = {key: [key, *_PRINTED_AS.get(key, ())] for key in result}
    changes = _compare(result, place, hook.rendered.data, Cite(hook.rendered), targets)
    before = next((c.before for c in changes if c.before and c.before.path == "decision"), None)
    after = next((c.after for c in changes if c.after and c.after.path.lower().endswith("decision")), None)
    before, after = before or Side("decision", None, None), after or Side("decision", None, None)
    fate: Fate = "changed" if before.cite and after.cite else "dropped" if before.cite else "added"
    decision = Change(
        "kept" if before.value == after.value else fate,
        before,
        after,
        bool(hook.rendered and hook.lost_decision),
    )
    return [decision, *(change for change in changes if change.side.path not in ("decision", after.path))]


def handler_result(hook: Invocation) -> tuple[Object, Cite | None]:
    """The merged result, or else that of the handler whose decision won."""
    if hook.merged:
        return hook.merged.data, hook.merged.cite
    winners = [result for result in hook.handlers if result.string("decision") == hook.handler_decision]
    return (winners[0].data, Cite(winners[0])) if winners else ({}, None)


def _find(document: Object, place: Cite, path: str) -> Side | None:
    parent, _, name = path.rpartition(".")
    holder = values.mapping(document, parent) if parent else document
    return Side(path, holder[name], place.at(path)) if name in holder else None


def _compare(
    source: Object, source_place: Cite, result: Object, result_place: Cite, targets: dict[str, list[str]]
) -> list[Change]:
    changes: list[Change] = []
    reached: set[str] = set()
    for key, value in source.items():
        places = [side for path in dict.fromkeys(targets[key]) if (side := _find(result, result_place, path))]
        reached.update(side.path for side in places)
        changes += _fates(Side(key, value, source_place.at(key)), places)
    changes += [
        Change("added", None, Side(path, value, result_place.at(path)))
        for path, value in _unreached(result, reached)
        if value not in _EMPTY
    ]
    order = list(FATES)
    return sorted(changes, key=lambda change: (not change.is_serious, order.index(change.fate)))


def _unreached(document: Object, reached: set[str], prefix: str = "") -> Iterator[tuple[str, Json]]:
    for key, value in document.items():
        if (path := prefix + key) not in reached:
            yield from _unreached(value, reached, f"{path}.") if isinstance(value, dict) else [(path, value)]


def _fates(before: Side, places: list[Side]) -> Iterator[Change]:
    """A field may go to several places. Each that differs is a change; those that agree are one."""
    same = [side for side in places if side.value == before.value]
    differing = [side for side in places if side.value != before.value and side.value not in _EMPTY]
    for side in differing:
        yield from _by_leaf("changed", before, side)
    lost_session = [side for side in places if side.path == _SESSION and side not in (*same, *differing)]
    if lost_session or not (same or differing):
        yield Change("dropped", before, next(iter(lost_session or places), None), bool(lost_session))
    if same:
        is_kept = same[0].path.rpartition(".")[2] == before.path
        yield from _by_leaf("kept" if is_kept else "renamed", before, same[0])


def _by_leaf(fate: Fate, before: Side, after: Side) -> Iterator[Change]:
    """An object is compared field by field, unless it is large and came through whole."""
    is_nested = all(side.value and isinstance(side.value, dict | list) for side in (before, after))
    old, new = (dict(values.leaves(side.value)) if is_nested else {} for side in (before, after))
    if not is_nested or (fate != "changed" and len(old) > _FEW_LEAVES):
        yield Change(fate, before, after, fate == "changed" and after.path in _MEANINGS.values())
        return
    for path in old | new:
        was, now = (
            Side(f"{side.path}.{path}", leaves[path], side.cite and side.cite.at(path))
            if path in leaves
            else None
            for side, leaves in ((before, old), (after, new))
        )
        if not (was and now):
            yield Change("dropped" if was else "added", was, now)
        elif fate != "changed" or was.value != now.value:
            yield Change(fate, was, now)
        else:
            yield Change("kept", was, now)
