"""Turns any producer's records into rows of the events table. A row has identifiers and numbers, and no free text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from functools import cache
from itertools import compress
from typing import Any

from evtui import limits, values
from evtui.formats.events import CALLS, RESULTS, EventType, Kind, Producer, in_block
from evtui.store.load.columns import FieldColumns, as_text, is_null
from evtui.store.schema import SESSION_FIELDS
from evtui.values import Json

Rows = dict[str, Sequence[Any]]
"""The values of some events, by column name. An absent column is null."""

_WITHOUT_ROWS: tuple[Kind, ...] = ("draft", "stdout")
"""These kinds make up most of a gateway log and can be recognised by record type alone, so they get no rows."""
# The plugin's instructions call the CLI through a variable, and `npx` by its package.
_SDK_COMMAND = re.compile(
    r"""(?:^['"]?|[\s;&|(/]|-l?c(?: |",)['"])(?:babysitter[\w@./-]*+|"?\$\{?\w++\}?"?)(?:[\s\\]++-\S++)*+[\s\\]++"""
    r"(run:create|run:iterate|run:halt|task:post|task:cancel|session:resume)\b"
)
_MAY_BE_SDK_OUTPUT = ('Id"', 'committed"', '"runDir"', "not found", "Cannot find module")
_SDK_OUTPUT = re.compile(
    r'(?:runId|committed|effectId)"|"runDir"|: (?:command )?not found|Cannot find module'
)
_MOST_TOKENS = 2**30 - 1


def paths_read(producer: Producer) -> Iterator[str]:
    """Yields every field path that `event_rows` reads."""
    for declared in producer.events:
        yield from declared.when
    yield from (declared.message for declared in producer.of_kind("reply", *RESULTS))
    yield from (producer.blocks, producer.session, producer.row, producer.previous_row, producer.cost)
    yield from (
        producer.tool_call,
        producer.tool,
        producer.input,
        producer.run if producer.shares_file or producer.is_transcript else "",
    )
    yield from (getattr(producer, name) for name in SESSION_FIELDS)
    yield from (paths for tokens in producer.tokens for paths in astuple(tokens) if isinstance(paths, str))


def event_rows(producer: Producer, records: Rows, data: Sequence[Json]) -> Iterator[Rows]:
    """Yields the events of the JSON objects in `data`. `records` has each one's `position`, `type`, `seq` and `ts`."""
    by_type: dict[str | None, list[int]] = defaultdict(list)
    types = records["type"]
    wanted = {type for type in set(types) if (type and producer.shares_file) or _candidates(producer, type)}
    for number in compress(range(len(types)), map(wanted.__contains__, types)):
        by_type[types[number]].append(number)
    for type, numbers in by_type.items():
        for block in range(limits.BLOCKS):
            candidates = _candidates(in_block(producer, block), type)
            if not (candidates or (producer.shares_file and not block)):
                break
            columns = FieldColumns(_at(data, numbers))
            for declared, matching in _classified(columns, len(numbers), candidates):
                if _has_row(declared) or (producer.shares_file and not block):
                    own = numbers if len(matching) == len(numbers) else _at(numbers, matching)
                    rows: Rows = {name: _at(records[name], own) for name in ("position", "seq", "ts")}
                    fields = columns if len(own) == len(numbers) else FieldColumns(_at(data, own))
                    yield rows | {"block": [block] * len(own)} | _fields(producer, block, declared, fields)
            following = "|".join(f"{holder}.{block + 1}" for holder in producer.blocks.split("|") if holder)
            items = columns.values(following) if following else ()
            if not (numbers := [numbers[each] for each, item in enumerate(items) if item is not None]):
                break


def _at(column: Sequence[Any], numbers: Sequence[int]) -> list[Any]:
    return list(map(column.__getitem__, numbers))


@cache
def _candidates(producer: Producer, type: str | None) -> list[EventType]:
    found = [declared for declared in producer.events if (type or "") in declared.type_names]
    return found if any(map(_has_row, found)) else []


def _has_row(declared: EventType | None) -> bool:
    return declared is not None and declared.kind not in _WITHOUT_ROWS


def _classified(
    columns: FieldColumns, size: int, candidates: list[EventType]
) -> Iterator[tuple[EventType | None, Sequence[int]]]:
    """Groups the row numbers by the first event type that matches. The unmatched rows come last, under None."""
    left: Sequence[int] = range(size)
    for declared in candidates:
        matching = left
        for paths, condition in declared.when.items():
            matching = columns.matching(matching, paths, condition)
        if matching:
            yield declared, matching
            if len(matching) == len(left):
                return
            taken = set(matching)
            left = [number for number in left if number not in taken]
    yield None, left


def _fields(whole: Producer, block: int, declared: EventType | None, columns: FieldColumns) -> Rows:
    producer = in_block(whole, block)
    rows: Rows = (
        {"run": columns.texts(producer.run)} if producer.shares_file or producer.is_transcript else {}
    )
    if declared is None:
        return rows
    kind, size = declared.kind, columns.size
    rows |= {
        "kind": [kind] * size,
        "fault": [declared.fault or None] * size,
        "row": columns.texts(producer.row),
    }
    if producer.has_branches:
        rows["previous_row"] = columns.texts(producer.previous_row)
    if not producer.is_transcript:
        rows["session"] = columns.texts(producer.session)
    if kind in CALLS + RESULTS:
        rows |= _call_columns(producer, declared, columns)
    elif kind == "reply":
        rows["has_text"] = [message != "" for message in columns.values(declared.message)]
    if not block:
        rows |= _session_columns(producer, kind, columns)
    # In a launcher's log the ending event repeats the token totals, so only usage events count.
    if not block and (producer.is_transcript or kind == "usage"):
        rows |= _usage(producer, columns)
    return {name: column for name, column in rows.items() if not is_null(column)}


def _call_columns(producer: Producer, declared: EventType, columns: FieldColumns) -> Rows:
    if declared.tool:
        names, present = [declared.tool] * columns.size, [True] * columns.size
        return {"tool_call": columns.texts(producer.row), "tool": names, "has_text": present}
    inputs = columns.texts(producer.input)
    rows: Rows = {
        "tool_call": columns.texts(producer.tool_call),
        "tool": columns.texts(producer.tool),
        "has_text": [bool(given) or None for given in inputs],
        "sdk_command": [
            _sdk_command(producer, given) if given and ":" in given else None for given in inputs
        ],
    }
    # A gateway log may lack a call's input, so there an SDK command is recognised by its output.
    if declared.kind in RESULTS and not producer.is_transcript:
        outputs = columns.values(declared.message)
        rows["has_sdk_output"] = [_has_sdk_output(as_text(output)) or None for output in outputs]
    return rows


def _sdk_command(producer: Producer, command: str) -> str | None:
    if not any(word in command for word in ("run:", "task:", "session:")):
        return None
    found = _SDK_COMMAND.search(producer.without_noise(command))
    return found[1] if found else None


def _has_sdk_output(output: str) -> bool:
    return any(map(output.__contains__, _MAY_BE_SDK_OUTPUT)) and _SDK_OUTPUT.search(output) is not None


def _session_columns(producer: Producer, kind: Kind, columns: FieldColumns) -> Rows:
    """The session's fields, with repeated values nulled. The model is kept in every row, for per-response usage."""
    # If a harness has a session-start record, the path of its ID means something else in other records.
    states_id = kind == "session_start" or not producer.of_kind("session_start")
    rows: Rows = {}
    # Each embedded subagent needs the values in rows of its own.
    is_embedded = producer.is_transcript and not is_null(columns.values(producer.run))
    for name in SESSION_FIELDS:
        if (paths := getattr(producer, name)) and (name != "own_id" or states_id):
            column = columns.texts(paths)
            if pattern := producer.patterns.get(name):
                column = [found[1] if (found := pattern.search(text or "")) else None for text in column]
            rows[name] = (
                column if name == "model" or is_embedded or is_null(column) else _without_repeats(column)
            )
    return rows


def _without_repeats(column: Sequence[str | None]) -> list[str | None]:
    kept: list[str | None] = [None] * len(column)
    for value, number in dict(zip(reversed(column), reversed(range(len(column))), strict=True)).items():
        kept[number] = value
    return kept


def _usage(producer: Producer, columns: FieldColumns) -> Rows:
    """The cost and token columns, from the first of the producer's `tokens` declarations that these records have."""
    costs = columns.values(producer.cost)
    rows: Rows = {} if is_null(costs) else {"cost": list(map(_dollars, costs))}
    for source, tokens in enumerate(producer.tokens):
        given = columns.values(tokens.output)
        if is_null(given):
            continue
        paths = (tokens.input, tokens.output, tokens.thinking, tokens.cache_read, tokens.cache_write)
        sent, output, thinking, read, written = (_counts(columns.values(each)) for each in paths)
        if tokens.input_includes_cache:
            sent = [max(total - old - new, 0) for total, old, new in zip(sent, read, written, strict=True)]
        return rows | {
            "usage_source": [None if each is None else source for each in given],
            "response": columns.texts(tokens.response),
            "input_tokens": sent,
            "output_tokens": list(map(sum, zip(output, thinking, strict=True)))
            if tokens.thinking
            else output,
            "cache_read_tokens": read,
            "cache_write_tokens": written,
        }
    return rows


def _counts(column: Sequence[Json]) -> list[int]:
    counts = (count if type(count) is int else count and values.whole(count) for count in column)
    return [count if count and 0 < count <= _MOST_TOKENS else 0 for count in counts]


def _dollars(cost: Json) -> float | None:
    return float(cost) if type(cost) in (int, float) and abs(cost) < _MOST_TOKENS else None
