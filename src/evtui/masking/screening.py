"""Whether a long text needs masking, told from a few hundred bytes around each place that suggests so.

A pattern finds the places, and a closer look dismisses nearly all that prose and source code have. Both may be wrong
only one way: whatever `mask` would change, they keep.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from evtui.masking import addresses, assignments, names, nearby, private_keys, shapes
from evtui.masking.leak import compiled
from evtui.masking.masker import ESCAPED_LETTER, ESCAPED_SIGN, mask

_QUOTE = r'\\*"'
_SPACE = r"(?:\s|\\+[nrt])*"
_NAME = f"(?i:{names.NAME}){_QUOTE}{_SPACE}"
_FIELD = r'(?P<name>[^"]*)"\s*:\s*(?P<value>"(?:[^"\\]|\\.)*+"?)'
_MOST_ESCAPING = 6


class Trigger(NamedTuple):
    pattern: str
    """For Hyperscan and RE2. It matches JSON as it is written, also inside other JSON."""
    finds: Callable[[str], bool] | None = None
    """The closer look, at plain text. Without one, a match is enough."""
    reach: int = 400
    """So many bytes before and after the end of a match decide."""


def _has_assignment(text: str) -> bool:
    lowered = names.lowered(text)
    return any(assignments.find(text, [cue for cue in names.CUES if cue in lowered]))


def _has_field(text: str) -> bool:
    for field in compiled(f'"(?={_FIELD})').finditer(text):
        if name := names.secret_name(field["name"]):
            with suppress(ValueError):
                if not names.judge(name, json.loads(field["value"]).rstrip("\n"), names.Form.LITERAL):
                    continue
            return True
    return False


def _has_any(text: str) -> bool:
    return _has_field(text) or bool(mask(text)[1])


TRIGGERS = (
    Trigger(assignments.SUSPECT, _has_assignment),
    Trigger(nearby.SUSPECT, lambda text: any(nearby.find(text))),
    Trigger(shapes.SUSPECT, lambda text: any(shapes.find(text, "")), reach=2000),
    Trigger(addresses.SUSPECT, lambda text: any(addresses.find(text, "", addresses.GIVEAWAYS)), reach=1200),
    Trigger(f'{_NAME}:{_SPACE}{_QUOTE}[^"]', _has_field),
    # Where JSON names a value from further away: in a list, in the next field, or after an option or a header.
    Trigger(rf"{_NAME}:{_SPACE}\[{_SPACE}{_QUOTE}"),
    Trigger(f'{_NAME}[^"]*"(?:Parameter)?[vV]alue{_QUOTE}'),
    Trigger(
        rf'(?i:"(?:(?:--|x-)[\w-]*{names.NAME}|api-key|[\w-]*(?:authorization|cookie))){_QUOTE}{_SPACE},'
    ),
    Trigger(private_keys.HEADER),
    Trigger(ESCAPED_LETTER),
    Trigger(ESCAPED_SIGN, _has_any),
)
SUSPECT = "|".join(f"(?:{trigger.pattern})" for trigger in TRIGGERS)
"""Matches wherever `mask` could change something."""


def is_confirmed(trigger: Trigger, lines: bytes, end: int, *, is_json: bool) -> bool:
    """Whether the line in which a match ends needs masking."""
    if trigger.finds is None:
        return True
    before = lines[max(end - trigger.reach, 0) : end - 1].rpartition(b"\n")[2]
    after = lines[end - 1 : end + trigger.reach].partition(b"\n")[0]
    # In JSON, only fields are read as they are written.
    skipped = 1 if is_json and trigger.finds not in (_has_field, _has_any) else 0
    return _finds(trigger.finds, before + after, skipped)


@lru_cache(maxsize=2048)
def _finds(finds: Callable[[str], bool], window: bytes, skipped: int) -> bool:
    """A log repeats the same text, in each event that accumulates it."""
    return any(map(finds, list(_readings(window.decode(errors="replace")))[skipped:]))


def _readings(text: str) -> Iterator[str]:
    """As it is, as the strings of JSON, as those of JSON inside them, and so on. A blank line ends a string."""
    yield text
    for _ in range(_MOST_ESCAPING):
        text = "\\".join(map(_unescaped, text.split("\\\\")))
        yield text
        if "\\" not in text and '"' not in text:
            return


def _unescaped(text: str) -> str:
    text = '"'.join(part.replace('"', "\n\n") for part in text.split('\\"'))
    text = text.replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "\r").replace("\\/", "/")
    return re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), text) if "\\u" in text else text
