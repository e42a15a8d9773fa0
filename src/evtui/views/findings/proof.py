"""The records that prove a finding: where each is, and what it says."""

from collections.abc import Iterator, Sequence

from evtui.diagnosis.findings import Finding
from evtui.model.facts import Cite
from evtui.text import count
from evtui.views.phrases import value_at
from evtui.views.rows import Folds, Link, Row, Segment
from evtui.views.wrapping import clip, continuation, fold_mark, measure, path_end, wrap

_RECORDS_BEFORE_FOLD = 4


def rows(finding: Finding, key: str, start: Segment, width: int, folds: Folds) -> Iterator[Row]:
    """The first few citations, and the rest behind a fold."""
    proofs = finding.evidence
    if proofs:
        yield Row(f"{key}:proof", clip((start, Segment("Proof:", "accent")), width), selectable=False)
    for number, proof in enumerate(proofs):
        if number == _RECORDS_BEFORE_FOLD and len(proofs) > _RECORDS_BEFORE_FOLD + 1:
            is_open = folds.is_open(f"{key}:more")
            more = Segment(count(len(proofs) - _RECORDS_BEFORE_FOLD, "more record"), "dim")
            yield Row(f"{key}:more", clip((start, fold_mark(is_open), more), width), expanded=is_open)
            if not is_open:
                return
        is_repeat = number > 0 and proofs[number - 1].record == proof.record
        place = "same record" if is_repeat else proof.location
        yield from _proof(
            f"{key}:proof:{number}", proof, value_at(proof, finding.identifiers), place, start, width
        )


def _proof(
    key: str, proof: Cite, value: Sequence[Segment], place: str, start: Segment, width: int
) -> Iterator[Row]:
    """The rows for one citation: its location and its value, on one line if both fit."""
    record, field = proof.record.id, proof.field
    free_width = width - measure([start]) - 2
    line = (start, Segment("› ", "accent"), Segment(path_end(place, free_width), "dim"))
    fits = measure((*line, *value)) + 2 <= width
    identifier = next((segment.identifier for segment in value if segment.identifier), None)
    segments = clip((*line, Segment("  "), *value) if fits else line, width)
    row = Row(key, segments, record, field, identifier, link=Link(record=record, field=field))
    yield row
    if value and not fits:
        for number, rest in enumerate(wrap(value, free_width, most=2), 1):
            yield continuation(row, number, clip((start, Segment("  "), *rest), width))
