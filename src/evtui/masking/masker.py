"""Replacement of the secrets in plain text and in JSON."""

import json
import re
from collections.abc import Callable, Container, Iterable, Iterator

from evtui import values
from evtui.masking import assignments, contexts, names, nearby, private_keys, shapes
from evtui.masking.leak import MASK, Leak, Occurrence, compiled
from evtui.masking.private_keys import KeyReader

ESCAPED_LETTER = r"\\u00(?:3[0-9]|[46][1-9a-fA-F]|[57][0-9aA]|5[fF]|2[dD])"
ESCAPED_PUNCTUATION = r"\\(?:/|u00(?:2[02367bfBF]|3[acdeACDE]|[46]0|5[b-eB-E]|7[b-fB-F]))"
"""JSON escapes of characters that need no escape. Such escapes hide a secret from the other patterns."""

_LITERAL = re.compile(r'"([^"\\]*+(?:\\.[^"\\]*+)*+)"(?=(\s*:)?)')
_LABEL = r"(?i)(?:--|x-)[\w-]+|api-key|(?:proxy-)?authorization|(?:set-)?cookie"
_HOLDS_IDENTIFIER = r"(?:Ids?|_ids?|_ID|Ref|Dir|invocationKey)$"
_NAME_KEYS = ("name", "key", "Name", "Key", "ParameterKey")
_VALUE_KEYS = ("value", "Value", "ParameterValue")
_MOST_NESTING = 20
_LONG = 4000

SuspectRanges = Callable[[str], Iterable[slice]]
"""A function that returns the only parts of a plain text that can contain a secret."""


def mask(
    text: str,
    *,
    is_json: bool = False,
    identifiers: Container[str] = (),
    key: KeyReader | None = None,
    suspect_ranges: SuspectRanges | None = None,
) -> tuple[str, list[Leak]]:
    """Returns the text with each secret replaced, and the secrets. JSON stays valid and keeps its layout.

    Values in `identifiers` are kept under any field name. `key` carries the state of a private key that began in an
    earlier text. `suspect_ranges` only saves time on a long text.
    """
    suspect_ranges = suspect_ranges if len(text) > _LONG else None
    masker = _Masker(
        text, is_json=is_json, identifiers=identifiers, key=key or KeyReader(), suspect_ranges=suspect_ranges
    )
    if not masker.cues:
        return text, []
    masked = masker.json(text) if is_json else masker.plain(text, field="")
    return (masked, masker.leaks) if masker.leaks else (text, [])


class _Masker:
    """Masks one text. Only the patterns whose cue is in the text are tried, and only on the strings with a cue."""

    def __init__(
        self,
        text: str,
        *,
        is_json: bool,
        identifiers: Container[str],
        key: KeyReader,
        suspect_ranges: SuspectRanges | None,
    ) -> None:
        self._identifiers, self._key, self._suspect_ranges = identifiers, key, suspect_ranges
        self.leaks: list[Leak] = []
        if suspect_ranges or (
            is_json and "\\" in text and compiled(f"{ESCAPED_LETTER}|{ESCAPED_PUNCTUATION}").search(text)
        ):
            self._shapes, self._contexts = [*shapes.SHAPES], [*contexts.CONTEXTS]
            self._names = [*names.CUES]
            self.cues = ["\\", *nearby.CUES]
        else:
            self._shapes, self._contexts = shapes.occurring(text), contexts.occurring(text)
            lowered = names.lowered(text)
            self._names = [cue for cue in names.CUES if cue in lowered]
            self.cues = [cue for cue in nearby.CUES if cue in lowered]
        self.cues += self._names
        self.cues += [shape.start for shape in self._shapes]
        self.cues += [context.cue for context in self._contexts]
        if key.is_open or private_keys.CUE in text:
            self.cues.append(private_keys.CUE)

    def plain(self, text: str, field: str) -> str:
        holds_identifier = bool(compiled(_HOLDS_IDENTIFIER).search(field))
        hits = [] if holds_identifier else list(self._key.find(text, field))
        parts = self._suspect_ranges(text) if self._suspect_ranges else [slice(0, None)]
        for part in parts:
            found = self._occurrences(text[part], field, holds_identifier=holds_identifier)
            hits += [Occurrence(part.start + hit.start, hit.leak) for hit in found]
        return self._replaced(text, (hit for hit in hits if not self._is_identifier(hit.leak)))

    def _occurrences(self, text: str, field: str, *, holds_identifier: bool) -> Iterator[Occurrence]:
        """Yields the matches of each detector. If two start at the same offset, the first one names the leak."""
        if not holds_identifier:
            yield from assignments.find(text, self._names)
        yield from contexts.find(text, field, self._contexts)
        yield from shapes.find(text, field, self._shapes)
        if not holds_identifier:
            yield from nearby.find(text)

    def _is_identifier(self, leak: Leak) -> bool:
        return leak.token in self._identifiers and not any(shapes.find(leak.value, ""))

    def _replaced(self, text: str, hits: Iterable[Occurrence]) -> str:
        parts: list[str] = []
        done = 0
        for hit in sorted(hits, key=lambda hit: hit.start):
            is_apart = hit.start >= done
            if is_apart:
                parts += [text[done : hit.start], MASK]
            if is_apart or _certainty(hit.leak) > _certainty(self.leaks[-1]):
                self.leaks.append(hit.leak)
            done = max(done, hit.end)
        return "".join([*parts, text[done:]])

    def json(self, text: str, depth: int = 0) -> str:
        has_cue = compiled("|".join(re.escape(cue.lower()) for cue in self.cues)).search
        parts: list[str] = []
        done = 0
        fields = _Fields(text)
        for literal in _LITERAL.finditer(text):
            is_key = literal[2] is not None
            name = fields.name_of(literal)
            is_in_key = self._key.is_open and not is_key
            is_long = self._suspect_ranges is not None and len(literal[1]) > _LONG
            if not (
                is_in_key or is_long or has_cue(literal[1].lower()) or (name and names.secret_name(name))
            ):
                continue
            value = json.loads(literal[0])
            if (masked := self._string(value, name, depth)) != value:
                is_ascii = literal[0].isascii() or not masked.isprintable()
                parts += [text[done : literal.start()], json.dumps(masked, ensure_ascii=is_ascii)]
                done = literal.end()
        return "".join([*parts, text[done:]])

    def _string(self, value: str, field: str, depth: int) -> str:
        name = names.secret_name(field)
        is_one_line = "\n" not in value.rstrip() and len(value) < assignments.LONGEST_VALUE
        leak = names.judge(name, value.rstrip("\n"), names.Form.LITERAL) if name and is_one_line else None
        if leak and not self._is_identifier(leak):
            self.leaks.append(leak)
            return MASK
        if depth < _MOST_NESTING and values.unfold(value) is not value:
            return self.json(value, depth + 1)
        return self.plain(value, field)


def _certainty(leak: Leak) -> tuple[bool, bool]:
    """Ranks leaks by certainty. Of two leaks that overlap, the second is reported too only if it ranks higher."""
    return leak.is_certain, not leak.may_be_name


class _Fields:
    """Tracks the field name of each string literal in a JSON text. The literals must be given in order."""

    def __init__(self, text: str) -> None:
        self._text, self._end = text, 0
        self._key = self._name_of_next_value = self._label = ""

    def name_of(self, literal: re.Match[str]) -> str:
        between, self._end = self._text[self._end : literal.start()].strip(), literal.end()
        written = literal[1][-200:]
        label, self._label = self._label, ""
        if literal[2] is not None:
            key = json.loads(literal[0])[-200:] if "\\" in written else written
            # In {"name": "API_KEY", "value": "…"} the first value is the name of the second.
            self._key = self._name_of_next_value if key in _VALUE_KEYS and self._name_of_next_value else key
            self._name_of_next_value = ""
            return ""
        if between not in (",", ":") and "".join(between.split()) != ":[":
            self._key = ""
        self._name_of_next_value = written if self._key in _NAME_KEYS else ""
        # An array may hold an option and then its value, or a header's name and then its value.
        if compiled(_LABEL).fullmatch(written):
            self._label = written
        return label if label and between == "," else self._key
