"""The overview: many scenarios grouped by root cause, or the table of one project's runs."""

from collections.abc import Iterator, Sequence

from evtui.analysis.not_judged import in_one_line
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.text import count, listing
from evtui.views import symbols
from evtui.views.findings.marks import first_cited
from evtui.views.identifiers import shortened
from evtui.views.matrix import CauseGroup, Coverage, Matrix, MatrixMember, matrix_of
from evtui.views.rows import Folds, Link, Row, Segment, Tone
from evtui.views.run import recurring, table
from evtui.views.wrapping import (
    Line,
    blank,
    clip,
    continuation,
    first_sentence,
    fold_mark,
    heading,
    measure,
    note,
    pad,
    paragraph,
    separated,
    squeeze,
    wrap,
)

_ITEMS_BEFORE_FOLD = 5
_INDENT = "    "
_FIRST_MENTION: tuple[int, Tone] = (4, "plain")
"""The most lines, and the tone, for the message of a cause."""
_REPEATED_MENTION: tuple[int, Tone] = (1, "dim")


def of_runs(diagnosis: Diagnosis, width: int, toggled: frozenset[str], sort: str) -> list[Row]:
    """The table of runs, what keeps coming back, and the errors and warnings that are no run's root cause."""
    listed = list(table.rows(diagnosis, width, sort))
    runs = table.listed_runs(diagnosis)
    listed += recurring.rows(runs, diagnosis.name, width, Folds(toggled))
    shown = {run.cause.id for run in runs if run.cause}
    for severity, noun in (("error", "other error"), ("warning", "other warning")):
        causes = (finding for finding in diagnosis.findings if finding.role == "cause")
        others = [
            ("", finding) for finding in causes if finding.severity == severity and finding.id not in shown
        ]
        listed += _others(noun, others, width, Folds(toggled))
    return [*listed, *_not_judged(in_one_line(diagnosis.not_judged), width)]


def _not_judged(line: str, width: int) -> list[Row]:
    return [blank("not judged"), *note("not judged", line, width)] if line else []


def rows(diagnoses: Sequence[Diagnosis], width: int, toggled: frozenset[str]) -> list[Row]:
    matrix, folds = matrix_of(diagnoses), Folds(toggled)
    listed = [*_headlines(matrix, width)]
    settings = [_setting(member) for member in matrix.members]
    shared = (
        [fact for fact in settings[0] if all(fact in other for other in settings)] if settings[1:] else []
    )
    if facts := " · ".join(filter(None, shared)):
        listed += note("shared", f"All have {facts}.", width, indent=2)
    for group in matrix.groups:
        # A long group shows only its first few members, so that the next group stays in view.
        is_cut = len(group.members) > 2 * _ITEMS_BEFORE_FOLD and group is not matrix.groups[-1]
        listed += _group(group, width, folds, shared, is_cut=is_cut)
    listed += _others("other error", matrix.other_errors, width, folds)
    listed += _others("warning", matrix.warnings, width, folds)
    return [*listed, *_not_judged(matrix.not_judged, width), *_coverage(matrix, width, folds)]


def _headlines(matrix: Matrix, width: int) -> Iterator[Row]:
    for number, headline in enumerate(matrix.headlines):
        symbol = symbols.VERDICTS[headline.verdict].segment() if headline.verdict else Segment("· ", "dim")
        total = Segment(f"{headline.total}:" if headline.causes else headline.total, symbol.tone)
        # A segment for each cause, so that no line breaks inside one.
        causes = [f"{cause}," for cause in headline.causes[:-1]] + list(headline.causes[-1:])
        segments = separated(
            [total, *(Segment(cause, "strong" if number == 0 else "plain") for cause in causes)], " "
        )
        yield from paragraph(Row(f"headline:{number}", tuple(segments), selectable=False), width, [symbol])


def _setting(member: MatrixMember) -> list[str]:
    facts = member.diagnosis.facts
    versions = (f"{name} {version.partition(' (')[0]}" for name, version in facts.versions.items())
    return [member.diagnosis.shown_audit.primary_path, facts.adapter, facts.model, *versions]


def _cells(member: MatrixMember, shared: Sequence[str]) -> list[str]:
    """The member's name, and a cell for each fact of its setting. A fact that all members share is left blank."""
    path, adapter, model, *versions = ("" if fact in shared else fact for fact in _setting(member))
    return [member.name, path, adapter, model, ", ".join(filter(None, versions))]


def _group(
    group: CauseGroup, width: int, folds: Folds, shared: Sequence[str], *, is_cut: bool
) -> Iterator[Row]:
    key = f"group:{group.verdict}:{group.cause}"
    yield blank(key)
    yield heading(key, group.title, width)
    is_whole = not is_cut or folds.is_open(f"{key}:more")
    members = group.members if is_whole else group.members[:_ITEMS_BEFORE_FOLD]
    grid = [_cells(member, shared) for member in members]
    sizes = [max(measure([Segment(cell)]) for cell in column) for column in zip(*grid, strict=True)]
    shown = set()
    for number, (member, cells) in enumerate(zip(members, grid, strict=True)):
        lines = _lines(member, cells, sizes, width)
        if member.cause:
            cause = member.cause
            # A fault that was already shown in this group gets only one line.
            most, tone = _REPEATED_MENTION if cause.fingerprint in shown else _FIRST_MENTION
            sentence = Segment(shortened(first_sentence(cause.message)), tone)
            lines += [(Segment(_INDENT), *line) for line in wrap([sentence], width - len(_INDENT), most)]
            shown.add(cause.fingerprint)
        yield from _member(f"{key}:{number}", member, lines, width)
        if is_cut and number == _ITEMS_BEFORE_FOLD - 1:
            more = Segment(f"{len(group.members) - _ITEMS_BEFORE_FOLD:,} more", "dim")
            yield Row(
                f"{key}:more", clip([Segment("  "), fold_mark(is_whole), more], width), expanded=is_whole
            )


def _lines(member: MatrixMember, cells: list[str], column_widths: list[int], width: int) -> list[Line]:
    """Aligned columns where they fit on one line, or else the name and then the rest."""
    appearance = symbols.VERDICTS[member.verdict]
    start = Segment(f"  {appearance.symbol} ", appearance.tone)
    name = Segment(squeeze(cells[0], width - len(_INDENT)), "strong")
    segments = [name, *(Segment(cell, "dim") for cell in cells[1:])]
    if len(_INDENT) + sum(column_width + 2 for column_width in column_widths if column_width) - 2 <= width:
        columns = (
            pad([segment], column_width + 2)
            for segment, column_width in zip(segments, column_widths, strict=True)
            if column_width
        )
        return [(start, *(segment for column in columns for segment in column))[:-1]]
    if measure(separated(segments, "  ")) > width - len(_INDENT):
        # The first version is enough to identify the release.
        segments[-1] = Segment(cells[-1].partition(", ")[0], "dim")
    first, *rest = wrap(separated(segments, "  "), width - len(_INDENT))
    return [(start, *first), *((Segment(_INDENT), *line) for line in rest)]


def _member(key: str, member: MatrixMember, lines: list[Line], width: int) -> Iterator[Row]:
    declaration = member.diagnosis.scenario.declaration
    record, field = declaration.record.id if declaration else None, ""
    if member.cause and member.cause.evidence:
        record, field = first_cited(member.cause)
    row = Row(key, clip(lines[0], width), record, field, link=Link(scenario=member.diagnosis.name))
    yield row
    yield from (continuation(row, number, clip(line, width)) for number, line in enumerate(lines[1:], 1))


def _others(noun: str, others: list[tuple[str, Finding]], width: int, folds: Folds) -> Iterator[Row]:
    if not others:
        return
    is_open = folds.is_open(noun, by_default=len(others) <= _ITEMS_BEFORE_FOLD)
    yield blank(noun)
    yield heading(noun, count(len(others), noun), width, expanded=is_open)
    if not is_open:
        return
    for name, finding in others:
        record, field = first_cited(finding)
        where = Segment(f"{name}: " if name else "", "strong")
        link = Link("findings", record, field, name or None)
        row = Row(
            f"apart:{name}:{finding.id}",
            (where, Segment(shortened(finding.message))),
            record,
            field,
            link=link,
        )
        yield from paragraph(
            row, width, [Segment("  "), symbols.SEVERITIES[finding.severity].segment()], most=2
        )


def _coverage(matrix: Matrix, width: int, folds: Folds) -> Iterator[Row]:
    if not matrix.shows_coverage:
        return
    is_open = folds.is_open("coverage", by_default=True)
    yield blank("coverage")
    yield heading(
        "coverage", "Coverage", width, [Segment(matrix.coverage.partition(":")[0], "dim")], expanded=is_open
    )
    if not is_open:
        return
    yield from (row for coverage in matrix.covered for row in _coverage_rows(coverage, width))
    if matrix.not_covered:
        has_rest = folds.is_open("not covered")
        label = Segment(f"{len(matrix.not_covered)} not covered", "dim")
        yield Row("not covered", clip([Segment("  "), fold_mark(has_rest), label], width), expanded=has_rest)
        yield from (row for each in matrix.not_covered if has_rest for row in _coverage_rows(each, width))


def _coverage_rows(coverage: Coverage, width: int) -> list[Row]:
    key = f"coverage:{coverage.id}"
    if names := coverage.scenarios:
        state = symbols.AUDIT_STATUSES["met"].segment("covered ")
        segments = Segment(coverage.title), Segment(f"  {listing(names, 1)}", "dim")
        row = Row(key, segments, link=Link(scenario=names[0]))
    else:
        state = symbols.AUDIT_STATUSES["not_recorded"].segment("left out")
        row = Row(key, (Segment(coverage.title, "dim"),))
    return paragraph(row, width, [Segment("  "), state, Segment(f"  {coverage.id:<6}")], most=2)
