"""The records that prove a finding: where each is, and what it says."""

import re
from collections.abc import Iterator
from itertools import islice

from evtui import values
from evtui.diagnosis.findings import Citation, Finding
from evtui.masking import MASK
from evtui.model.complaints import provider_fault
from evtui.store import Record, Store
from evtui.text import count, one_line
from evtui.views.hooks.diff import describe
from evtui.views.rows import Link, Row, Span
from evtui.views.wrapping import clip, continuation, fold_mark, linked, measure, shortened, squeeze, wrap

_SHOWN = 4
_SAID = 160
_LEAVES = 4
_BEFORE_MASK = 24
_OUTCOME = re.compile("status|error|message|decision|reason|exit|final", re.IGNORECASE)


def rows(
    store: Store, finding: Finding, key: str, start: Span, width: int, toggled: frozenset[str]
) -> Iterator[Row]:
    """The first few, and the rest behind a fold."""
    few = len(finding.evidence) if len(finding.evidence) <= _SHOWN + 1 else _SHOWN
    is_open = f"{key}:more" in toggled
    shown = finding.evidence if is_open else finding.evidence[:few]
    records = store.get_many(citation.record for citation in shown)
    if shown:
        yield Row(f"{key}:proof", clip((start, Span("Proof:", "accent")), width), selectable=False)
    for number, citation in enumerate(finding.evidence):
        if number == few:
            more = Span(count(len(finding.evidence) - few, "more record"), "dim")
            yield Row(f"{key}:more", clip((start, fold_mark(is_open), more), width), expanded=is_open)
        if number < len(shown):
            said = _says(records.get(citation.record), citation.field, finding)
            is_repeat = number > 0 and finding.evidence[number - 1].record == citation.record
            place = "same record" if is_repeat else f"{citation.path}:{citation.line}"
            yield from _citation(f"{key}:proof:{number}", citation, place, said, start, width)


def _citation(
    key: str, citation: Citation, place: str, said: list[Span], start: Span, width: int
) -> Iterator[Row]:
    """On one line if both fit, or else the place and then what it says."""
    room = width - measure([start]) - 2
    if len(place) + measure(said) + 2 > room:
        place = shortened(place)
    line = (start, Span("› ", "accent"), Span(squeeze(place, room), "dim"))
    fits = measure((*line, *said)) + 2 <= width
    link = Link(record=citation.record, field=citation.field)
    identifier = next((span.identifier for span in said if span.identifier), None)
    spans = clip((*line, Span("  "), *said) if fits else line, width)
    yield (row := Row(key, spans, citation.record, citation.field, identifier, link))
    for number, rest in enumerate(wrap(said, room, most=2) if said and not fits else (), 1):
        yield continuation(row, number, clip((start, Span("  "), *rest), width))


def _gist(value: values.Json) -> str:
    """Of a long text, the part that a finding is likely to mean: a masked secret, or a provider's own words."""
    text = describe(value)
    if (masked := text.find(MASK)) > _BEFORE_MASK:
        return one_line("…" + text[masked - _BEFORE_MASK :], _SAID)
    if "{" in text and (fault := provider_fault(text)):
        return one_line(f"… {fault.status} {fault.words}", _SAID)
    return one_line(text, _SAID)


def _says(record: Record | None, field: str, finding: Finding) -> list[Span]:
    if record is None:
        return []
    is_present, value = _value(record.data, field)
    is_nested = bool(value) and isinstance(value, dict | list)
    # One line of a log has a sentence of its own, which says more than the name of its one big field.
    if not field or (is_nested and "." not in field and record.artifact.stream):
        return [Span(one_line(record.problem or record.summary, _SAID))]
    if is_nested:
        leaves = [
            (path, leaf) for path, leaf in islice(values.leaves(value), 50) if leaf not in (None, "", [], {})
        ]
        leaves = [pair for pair in leaves if not pair[0].endswith("stack")]
        leaves.sort(key=lambda pair: not _OUTCOME.search(pair[0]))
        said = " · ".join(
            ("" if path.isdigit() else f"{path} = ") + _gist(leaf) for path, leaf in leaves[:_LEAVES]
        )
        return [Span(field), Span(f": {one_line(said, _SAID)}", "dim")]
    if not is_present:
        return [Span(field), Span(" is absent" if record.is_json else "", "dim")]
    return [
        Span(field),
        Span(" = ", "dim"),
        *linked(_gist(value), finding.identifiers, "strong"),
    ]


def _value(document: values.Json, field: str) -> tuple[bool, values.Json]:
    """Whether the field is there, and its value. JSON inside a string counts as fields."""
    steps = field.split(".")
    for number, step in enumerate(steps):
        if isinstance(document, str):
            inner = (_value(found, ".".join(steps[number:])) for found in values.embedded(document))
            return next((found for found in inner if found[0]), (False, None))
        if isinstance(document, dict) and step in document:
            document = document[step]
        elif isinstance(document, list) and step.isdecimal() and int(step) < len(document):
            document = document[int(step)]
        else:
            return False, None
    return True, document
