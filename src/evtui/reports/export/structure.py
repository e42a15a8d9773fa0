"""Strips the text from a transcript record.

Only objects that its format declares are kept, so new ones stay private.
"""

import re
from dataclasses import astuple
from functools import cache
from typing import Any

from evtui import values
from evtui.formats.format import Format
from evtui.formats.harnesses import harness_of
from evtui.formats.summary import TEMPLATE_FIELD
from evtui.record import Record
from evtui.values import Json

LEFT_OUT = "[left out]"

_WORD = re.compile(r"\s*|[\w.:<>@/+-]{1,100}")
"""A short value that is safe to keep, such as an ID, a time or a type."""
_HOLDS_TEXT = re.compile(
    r"(?i)content|text|output|std|result|display|message$|prompt$|title|summary|diff|patch"
)
_KEPT_FIELDS = (
    *("session", "own_id", "parent", "parent_call", "run", "forked_from", "cleared_from", "row"),
    *("cwd", "model", "cost", "tool", "tool_call", "hook_command"),
)
_WHOLE = "whole"
_Tree = dict[str, Any]
"""Maps a field, or `0` for every item of a list, to a subtree, or to `_WHOLE` if the value is kept unchanged."""


def structure(record: Record) -> Json:
    return _kept(record.data, "", _declared(record.format))


def _kept(value: Json, name: str, tree: _Tree | str) -> Json:
    if isinstance(tree, str):
        return value
    if isinstance(value, dict):
        return {key: _kept(item, key, tree.get(key, {})) for key, item in value.items() if tree}
    if isinstance(value, list):
        return [_kept(item, name, tree.get("0", {})) for item in value if tree]
    if isinstance(value, str) and value.strip() and (_HOLDS_TEXT.search(name) or not _WORD.fullmatch(value)):
        return LEFT_OUT
    return value


@cache
def _declared(format: Format) -> _Tree:
    harness = harness_of(format)
    assert harness is not None
    summaries = [format.summary] if isinstance(format.summary, str) else list(format.summary.values())
    summaries += [event.summary for event in harness.events if event.kind != "call"]
    containers = [
        *(paths for event in harness.events for paths in event.when),
        *(paths for summary in summaries for paths in TEMPLATE_FIELD.findall(summary)),
        *harness.continues_turn,
    ]
    whole = [
        # The path of a field that has a pattern leads to other text too.
        *(getattr(harness, name) for name in _KEPT_FIELDS if name not in harness.patterns),
        *(paths for tokens in harness.tokens for paths in astuple(tokens) if isinstance(paths, str)),
    ]
    tree: _Tree = {}
    for paths in containers + whole:
        for path in filter(None, paths.split("|")):
            *parents, last = path.partition(">")[0].split(".")
            branch = tree
            for step in parents:
                branch = branch.setdefault(step, {})
            if paths in whole:
                branch[last] = _WHOLE
            else:
                branch.setdefault(last, {})
    return tree


def with_value(kept: Json, original: Json, paths: str, value: Json) -> Json:
    """Returns `kept` with `value` set at the first of `paths` that exists in `original`."""
    path = next(path for path in paths.split("|") if values.dig(original, path) is not None)
    return _put(kept, original, path.replace(">", ".>.").split("."), value)


def _put(kept: Json, original: Json, steps: list[str], value: Json) -> Json:
    if not steps:
        return value
    step, *rest = steps
    if step == ">":
        inner = _put(values.unfold(kept), values.unfold(original), rest, value)
        return values.dumps(inner) if isinstance(original, str) else inner
    if isinstance(original, list):
        items, index = list(kept) if isinstance(kept, list) else [], int(step)
        items += [None] * (index + 1 - len(items))
        items[index] = _put(items[index], original[index], rest, value)
        return items
    fields = kept if isinstance(kept, dict) else {}
    return fields | {step: _put(fields.get(step), original[step], rest, value)}
