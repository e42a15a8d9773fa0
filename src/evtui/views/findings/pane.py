"""The Findings pane: the root cause, its proof and what followed, then the session chain, notes and the audit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evtui.analysis.not_judged import in_one_line
from evtui.analysis.sdk.source_excerpts import Excerpt
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.text import count
from evtui.views import audit, excerpt, phrases, symbols
from evtui.views.findings import chain, proof
from evtui.views.findings.marks import first_cited
from evtui.views.identifiers import linked, with_short_ids
from evtui.views.rows import Folds, Link, Row, Segment
from evtui.views.wrapping import blank, clip, fold_mark, heading, measure, note, pad, paragraph, separated

_FEW_FINDINGS = 8
_DEEPEST_INDENT = 12


def key_of(finding: Finding) -> str:
    return f"finding:{finding.id}"


def rows(diagnosis: Diagnosis, width: int, toggled: frozenset[str]) -> list[Row]:
    folds = Folds(toggled)
    panel, cause = _Panel(diagnosis, width, folds), diagnosis.cause
    roots = [finding for finding in diagnosis.findings if finding.cause is None and finding is not cause]
    others = [finding for finding in roots if finding.role != "note"]
    notes = [finding for finding in roots if finding.role == "note"]
    if cause:
        sections = [
            panel.cause(cause),
            panel.consequences(cause),
            panel.section(
                "others", "Unrelated to it" if diagnosis.unrelated_causes else "Also found", others
            ),
            panel.not_judged(),
        ]
    else:
        sections = [panel.without_cause(), panel.not_judged(), panel.section("others", "Warnings", others)]
    is_about_sessions = cause is not None and cause.failure_class == "session_correlation"
    sections.insert(1 if is_about_sessions else len(sections), chain.rows(diagnosis, width, folds))
    sections += [
        panel.section("notes", "Notes", notes, starts_open=False),
        audit.rows(diagnosis, width, folds),
    ]
    filled = filter(None, map(list, sections))
    return [row for section in filled for row in (blank(section[0].key), *section)][1:]


class _Panel:
    def __init__(self, diagnosis: Diagnosis, width: int, folds: Folds) -> None:
        self._diagnosis, self._width, self._folds = diagnosis, width, folds
        self._verdict = symbols.VERDICTS[diagnosis.verdict]

    def cause(self, finding: Finding) -> Iterator[Row]:
        yield heading("cause", phrases.title_of(finding, self._diagnosis), self._width, _tags(finding))
        message = linked(finding.message, finding.identifiers, "strong")
        row = _row(finding, message if self._width >= chain.WIDTH_FOR_WHOLE_IDS else with_short_ids(message))
        if row.record is not None:
            row = replace(row, link=Link(record=row.record, field=row.field))
        yield from paragraph(row, self._width, [self._verdict.segment(f"#{finding.id} ")])
        yield from self._details(finding, "  ")

    def consequences(self, finding: Finding) -> Iterator[Row]:
        if following := finding.consequences:
            yield heading("led", "It led to", self._width)
            yield from self._branches(following, "")

    def without_cause(self) -> Iterator[Row]:
        warnings = phrases.caveat(self._diagnosis.verdict, self._diagnosis.warnings)
        yield heading("cause", f"{self._verdict.word.title()} {warnings}".rstrip(), self._width)
        files = count(sum(not file.note for file in self._diagnosis.scenario.artifacts), "file")
        message = (
            f"No error in {files}." if warnings else f"Nothing went wrong in the {files} that were read."
        )
        yield from paragraph(
            Row("verdict", (Segment(message, "strong"),)), self._width, [self._verdict.segment()]
        )
        for layer in self._diagnosis.layers:
            appearance = symbols.OUTCOMES[layer.status]
            segments = (
                appearance.segment(appearance.word if layer.status == "stub" else layer.word),
                Segment(f"  {layer.extent}", "dim"),
            )
            lead = pad([Segment(f"  {layer.layer}")], 13)
            yield from paragraph(Row(f"layer:{layer.layer}", segments, link=Link("graph")), self._width, lead)

    def not_judged(self) -> Iterator[Row]:
        if line := in_one_line(self._diagnosis.not_judged):
            yield from note("not judged", line, self._width)

    def section(
        self, key: str, title: str, findings: Sequence[Finding], *, starts_open: bool = True
    ) -> Iterator[Row]:
        if not findings:
            return
        is_open = self._folds.is_open(key, by_default=starts_open)
        classes = ", ".join(dict.fromkeys(symbols.class_name(finding.failure_class) for finding in findings))
        remark = f"{len(findings):,}" if is_open else f"{len(findings):,}: {classes}"
        yield heading(key, title, self._width, [Segment(remark, "dim")], expanded=is_open)
        if is_open:
            for finding in findings:
                yield from self._finding(finding, "", "", is_brief=len(findings) > _FEW_FINDINGS)

    def _branches(self, findings: Sequence[Finding], lines: str) -> Iterator[Row]:
        lines = lines[:_DEEPEST_INDENT]
        for number, finding in enumerate(findings, 1):
            fork, passing = ("╰─", "  ") if number == len(findings) else ("├─", "│ ")
            yield from self._finding(
                finding, lines + fork, lines + passing, is_brief=len(findings) > _FEW_FINDINGS
            )

    def _finding(self, finding: Finding, fork: str, passing: str, *, is_brief: bool) -> Iterator[Row]:
        """A finding's rows, only its message if folded. `is_brief` cuts that to two lines and hides consequences."""
        is_open = self._folds.is_open(key_of(finding))
        following = finding.consequences if is_open or not is_brief else []
        lead = (
            Segment(fork, "dim"),
            fold_mark(is_open),
            symbols.SEVERITIES[finding.severity].segment(f"#{finding.id} "),
        )
        hang = Segment((f"{passing}│" if following else passing).ljust(measure(lead)), "dim")
        if is_open:
            row = _row(finding, linked(finding.message, finding.identifiers), expanded=True)
            yield from paragraph(row, self._width, lead, [hang])
            yield Row(f"{key_of(finding)}:tags", clip((hang, *_tags(finding)), self._width), selectable=False)
            yield from self._details(finding, hang.text)
        else:
            # A failed run is expected to fall short of the checklist, so such a finding is dimmed.
            is_minor = finding.failure_class == "coverage" and finding.role == "consequence"
            message = with_short_ids(
                linked(finding.message, finding.identifiers, "dim" if is_minor else "plain")
            )
            row = _row(finding, [*message, Segment(" "), *_short_tags(finding)], expanded=False)
            most = 2 if is_brief else None
            yield from paragraph(row, self._width, lead, [hang], 1 if is_minor else most)
        yield from self._branches(following, passing)

    def _details(self, finding: Finding, lines: str) -> Iterator[Row]:
        start = Segment(lines, "dim")
        if finding.excerpt:
            yield from self._excerpt(finding, finding.excerpt, start)
        if finding.advice:
            advice = Segment("Next: ", "accent"), *linked(finding.advice, finding.identifiers)
            row = Row(f"{key_of(finding)}:advice", advice, selectable=False)
            yield from paragraph(row, self._width, [start], [start])
        yield from self._fix(finding, start)
        yield from proof.rows(finding, key_of(finding), start, self._width, self._folds)

    def _excerpt(self, finding: Finding, thrown: Excerpt, start: Segment) -> Iterator[Row]:
        key, hint = f"{key_of(finding)}:source", " v opens it." if thrown.disk else ""
        title = Row(
            key, (Segment(excerpt.title(thrown), "accent"), Segment(hint, "dim")), *first_cited(finding)
        )
        yield from paragraph(title, self._width, [start], [start])
        for number, (margin, text, is_at_fault) in enumerate(excerpt.lines(thrown)):
            segments = (
                start,
                Segment(margin, "error" if is_at_fault else "dim"),
                Segment(text, "error" if is_at_fault else "plain"),
            )
            yield Row(f"{key}\nline {number}", clip(segments, self._width), selectable=False)

    def _fix(self, finding: Finding, start: Segment) -> Iterator[Row]:
        if finding.fix:
            title = (
                start,
                Segment("Fix:", "accent"),
                Segment(" Y copies it. Run it in the project's folder.", "dim"),
            )
            yield Row(f"{key_of(finding)}:fix", clip(title, self._width), selectable=False)
            yield from self._commands(f"{key_of(finding)}:fix", finding.fix, start)
        for number, (label, commands) in enumerate(finding.choices):
            key = key_of_choice(finding, number)
            heading = Segment(f"{label}:", "accent"), Segment(" Y on this row copies it.", "dim")
            yield from paragraph(Row(key, heading, *first_cited(finding)), self._width, [start], [start])
            yield from self._commands(key, commands, start)

    def _commands(self, key: str, commands: Sequence[str], start: Segment) -> Iterator[Row]:
        for number, command in enumerate(commands):
            row = Row(f"{key}:{number}", (Segment(command, "strong"),), selectable=False)
            yield from paragraph(row, self._width, [start, Segment("$ ", "dim")], [start])


def key_of_choice(finding: Finding, number: int) -> str:
    return f"{key_of(finding)}:choice {number}"


def _row(finding: Finding, segments: Sequence[Segment], expanded: bool | None = None) -> Row:
    record, field = first_cited(finding)
    identifier = next(iter(finding.identifiers), None)
    return Row(key_of(finding), tuple(segments), record, field, identifier, expanded=expanded)


def _tags(finding: Finding) -> list[Segment]:
    return separated(
        [
            Segment(symbols.class_name(finding.failure_class)),
            Segment(finding.certainty, "strong" if finding.certainty == "likely" else "dim"),
            Segment(f"{finding.count:,} times", "dim") if finding.count > 1 else None,
            Segment(finding.rule, "dim"),
        ]
    )


def _short_tags(finding: Finding) -> list[Segment]:
    likely = Segment("(likely)", "strong") if finding.certainty == "likely" else None
    repeats = Segment(f"×{finding.count:,}", "dim") if finding.count > 1 else None
    return separated([likely, repeats], " ")
