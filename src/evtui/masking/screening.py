"""A quick test of whether a long text needs masking, from a few hundred bytes around each possible secret.

A pattern finds the candidates, and a second check dismisses nearly all of those in prose and source code. Both may
give false positives, but neither misses anything that `mask` would change.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from evtui.masking import assignments, contexts, names, nearby, private_keys, shapes
from evtui.masking.leak import compiled
from evtui.masking.masker import ESCAPED_LETTER, ESCAPED_PUNCTUATION, mask

_QUOTE = r'\\*"'
_SPACE = r"(?:\s|\\+[nrt])*"
_NAME = f"(?i:{names.NAME}){_QUOTE}{_SPACE}"
_FIELD = r'(?P<name>[^"]*)"\s*:\s*(?P<value>"(?:[^"\\]|\\.)*+"?)'
_MOST_ESCAPING = 6


class Trigger(NamedTuple):
    pattern: str
    """A pattern for Hyperscan and RE2. It matches JSON as written, also when nested in a JSON string."""
    check: Callable[[str], bool] | None = None
    """The second check, which is given plain text. If None, a match of the pattern is enough."""
    reach: int = 400
    """How many bytes before and after the end of a match are given to the second check."""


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
    Trigger(contexts.SUSPECT, lambda text: any(contexts.find(text, "", contexts.CONTEXTS)), reach=1200),
    Trigger(f'{_NAME}:{_SPACE}{_QUOTE}[^"]', _has_field),
    # Where JSON names a value from further away: in a list, in the next field, or after an option or a header.
    Trigger(rf"{_NAME}:{_SPACE}\[{_SPACE}{_QUOTE}"),
    Trigger(f'{_NAME}[^"]*"(?:Parameter)?[vV]alue{_QUOTE}'),
    Trigger(
        rf'(?i:"(?:(?:--|x-)[\w-]*{names.NAME}|api-key|[\w-]*(?:authorization|cookie))){_QUOTE}{_SPACE},'
    ),
    Trigger(private_keys.HEADER),
    Trigger(ESCAPED_LETTER),
    Trigger(ESCAPED_PUNCTUATION, _has_any),
)
SUSPECT = "|".join(f"(?:{trigger.pattern})" for trigger in TRIGGERS)
"""Matches wherever `mask` could change something."""


def is_confirmed(trigger: Trigger, lines: bytes, end: int, *, is_json: bool) -> bool:
    """True if the line in which a match ends needs masking."""
    if trigger.check is None:
        return True
    before = lines[max(end - trigger.reach, 0) : end - 1].rpartition(b"\n")[2]
    after = lines[end - 1 : end + trigger.reach].partition(b"\n")[0]
    # In JSON, only the checks for fields are given the text with its escapes.
    skipped = 1 if is_json and trigger.check not in (_has_field, _has_any) else 0
    return _run_check(trigger.check, before + after, skipped)


@lru_cache(maxsize=2048)
def _run_check(check: Callable[[str], bool], window: bytes, skipped: int) -> bool:
    """Runs a second check. Cached, since a log repeats the same text in each event that accumulates it."""
    return any(map(check, list(_unescaped_forms(window.decode(errors="replace")))[skipped:]))


def _unescaped_forms(text: str) -> Iterator[str]:
    """Yields the text, then the text with each further level of JSON escaping removed. A blank line ends a string."""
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
