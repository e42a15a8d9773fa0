"""Tolerant access to parsed JSON, in which any field may be absent or of any type."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from itertools import chain
from typing import Any

import orjson

from evtui import limits

Json = Any
Object = dict[str, Any]

EMPTY: tuple[Json, ...] = (None, "", [], {})
_ESCAPE = re.compile(r"\\(?:ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w)|.)", re.IGNORECASE)
_SURROGATE = re.compile(r"\\[uU][dD][89a-fA-F]")
_DOCUMENT_START = re.compile(r"^[ \t]*(?=[{\[])", re.MULTILINE)
_PUNCTUATION = re.compile(r"[\s,:]+")
_DECODER = json.JSONDecoder()


def parse(text: str) -> tuple[Json, str]:
    """Returns the parsed value and its JSON text, with any lone surrogate escape replaced. Raises ValueError.

    Node writes such escapes when it cuts a string inside an emoji.
    """
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            raise too_deep() from None
        if not _SURROGATE.search(text):
            raise
        repaired = _ESCAPE.sub(lambda found: "\\ufffd" if found[1] else found[0], text)
        if repaired == text:
            raise
        return parse(repaired)
    if len(text) > 2 * limits.JSON_DEPTH and text.count("{") + text.count("[") > limits.JSON_DEPTH:
        _check_depth(value)
    return value, text


def parses_without_repair(content: bytes) -> bool:
    try:
        _check_depth(orjson.loads(content))
    except ValueError:
        return False
    return True


def too_deep() -> ValueError:
    return ValueError(f"nested deeper than the limit of {limits.JSON_DEPTH} levels")


def _check_depth(value: Json) -> None:
    level = [value]
    for _ in range(limits.JSON_DEPTH + 1):
        level = [item for item in level if isinstance(item, dict | list)]
        if not level:
            return
        children = (item.values() if isinstance(item, dict) else item for item in level)
        level = list(chain.from_iterable(children))
    raise too_deep()


def dumps(value: Json, *, indent: bool = False) -> str:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 if indent else 0).decode()


def document_end(text: str, start: int) -> int | None:
    """The end offset of the JSON document that begins at `start`, or None if the document is invalid or cut short."""
    try:
        return _DECODER.scan_once(text, start)[1]  # type: ignore[attr-defined,no-any-return]
    except (ValueError, StopIteration, RecursionError):
        return None


def line_of(text: str, field: str) -> int:
    """The 0-based line of a dotted field in a JSON document. For a missing field, that of its nearest ancestor."""
    at = 0
    for step in field.split("."):
        found = (start for name, start in _members(text, at) if name == step)
        if (inner := next(found, None)) is None:
            break
        at = inner
    return text.count("\n", 0, at)


def _members(text: str, at: int) -> Iterator[tuple[str, int]]:
    """Yields the key or index, and the value's offset, of each member of the object or array at offset `at`."""

    def past_punctuation(at: int) -> int:
        return found.end() if (found := _PUNCTUATION.match(text, at)) else at

    at = past_punctuation(at)
    is_object, number = text[at : at + 1] == "{", 0
    at = past_punctuation(at + 1) if text[at : at + 1] in ("{", "[") else len(text)
    while end := document_end(text, at):
        name, number = str(number), number + 1
        if is_object:
            name, at = text[at + 1 : end - 1], past_punctuation(end)
            end = document_end(text, at) or len(text)
        yield name, at
        at = past_punctuation(end)


def unfold(value: Json) -> Json:
    """Parses a string that contains a JSON object or array. Returns any other value unchanged."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return parse(value)[0]
        except ValueError:
            pass
    return value


def embedded(text: str) -> list[Json]:
    """The JSON documents that start a line of `text`, as in the output of several commands."""
    found: list[Json] = []
    done = failures = 0
    for start in _DOCUMENT_START.finditer(text):
        if start.end() < done:
            continue
        if end := document_end(text, start.end()):
            done = end
            if not isinstance(value := unfold(text[start.end() : end]), str):
                found.append(value)
        elif (failures := failures + 1) > 200:
            break  # Each failure costs a pass over the text, and so many failures mean source code or prose.
    return found


@cache
def steps_of(paths: str) -> tuple[tuple[str, ...], ...]:
    """Splits `a.b|c>d` into the keys of each alternative path. `>` is a key of its own."""
    return tuple(tuple(path.replace(">", ".>.").split(".")) for path in paths.split("|"))


def dig(value: Json, paths: str) -> Json:
    """The value at a dotted path, or at the first of several (`a.b|c`) that is not null.

    `a>b` is `b` inside the JSON that `a` holds as text.
    """
    if type(value) is dict and paths.isalnum():
        return value.get(paths)
    for steps in steps_of(paths):
        if (found := _walk(value, steps)) is not None:
            return found
    return None


def _walk(value: Json, steps: tuple[str, ...]) -> Json:
    for step in steps:
        if step == ">":
            value = unfold(value)
        elif type(value) is dict:
            value = value.get(step)
        elif type(value) is list and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def has(value: Json, paths: str) -> bool:
    """True if any of the paths exists, even with a null value."""
    for steps in steps_of(paths):
        holder = _walk(value, steps[:-1])
        if type(holder) is dict and steps[-1] in holder:
            return True
    return False


def as_text(value: Json) -> str:
    """Returns a string unchanged, null as "", and any other value as JSON."""
    if value is None:
        return ""
    return value if isinstance(value, str) else dumps(value)


def string(value: Json, paths: str) -> str:
    """The first non-empty string or number at any of the paths, as text. Returns "" if there is none."""
    for steps in steps_of(paths):
        found = _walk(value, steps)
        if type(found) is str:
            if found:
                return found
        elif type(found) in (int, float):
            return str(found)
    return ""


def whole(value: Json) -> int | None:
    """The value as an int, if it is a whole number or a string of digits. Otherwise None."""
    if isinstance(value, str) and re.fullmatch(r"\s*-?[0-9]{1,18}\s*", value):
        return int(value)
    if type(value) in (int, float) and abs(value) < 1 << 62 and value == int(value):
        return int(value)
    return None


def integer(value: Json, paths: str) -> int | None:
    return whole(dig(value, paths))


def mapping(value: Json, paths: str) -> Object:
    found = dig(value, paths)
    return found if isinstance(found, dict) else {}


def items(value: Json, paths: str) -> list[Json]:
    found = dig(value, paths)
    return found if isinstance(found, list) else []


def objects(value: Json, paths: str) -> list[Object]:
    return [item for item in items(value, paths) if isinstance(item, dict)]


def strings(value: Json, paths: str) -> list[str]:
    return [item for item in items(value, paths) if isinstance(item, str)]


def millis(value: Json) -> int | None:
    """Converts ISO text (UTC by default), epoch seconds or epoch milliseconds to epoch milliseconds."""
    if isinstance(value, str):
        if value[4:5] == "-":
            try:
                moment = datetime.fromisoformat(value)
            except ValueError:
                return None
            value = round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000)
            return value if 0 <= value <= limits.LATEST_TIME else None
        if not re.fullmatch(r"[0-9]{1,16}(\.[0-9]+)?", value):
            return None
        value = float(value)
    if type(value) not in (int, float) or not 0 <= value <= limits.LATEST_TIME:
        return None
    return round(float(value * 1000 if value < 1e11 else value))


def elapsed(started: int | None, ended: int | None) -> int | None:
    """Milliseconds between two times. None if either is unknown, or if the end is before the start."""
    return ended - started if started and ended and ended >= started else None


def leaves(value: Json, path: str = "") -> Iterator[tuple[str, Json]]:
    """Each scalar and empty container with its dotted path."""
    if isinstance(value, dict) and value:
        for key, child in value.items():
            yield from leaves(child, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and value:
        for index, child in enumerate(value):
            yield from leaves(child, f"{path}.{index}" if path else str(index))
    else:
        yield path, value
