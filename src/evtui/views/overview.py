"""The overview of many scenarios, or of one store of many runs, grouped by root cause."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evtui.audit import permutations
from evtui.diagnosis.matrix import VERDICT_WORDS, Group, Matrix, Member, matrix
from evtui.diagnosis.results import Diagnosis
from evtui.formats.identifiers import Identifier
from evtui.text import count, iso_time, listing, short_id
from evtui.views.findings.marks import VERDICT_LOOKS
from evtui.views.rows import Link, Row, Span, Tone
from evtui.views.wrapping import (
    Line,
    blank,
    clip,
    continuation,
    fold_mark,
    heading,
    measure,
    pad,
    paragraph,
    separated,
    shortened,
    squeeze,
    wrap,
)

_FEW = 5
_INDENT = "    "
_SENTENCE = re.compile(r"(?:“[^”]*”|[^“])*?\.(?= [A-Z])")
_TOLD: tuple[int, Tone] = (4, "plain")
_RETOLD: tuple[int, Tone] = (1, "dim")


def rows(diagnoses: Sequence[Diagnosis], width: int, toggled: frozenset[str]) -> list[Row]:
    found = matrix(diagnoses)
    facts = _Facts(diagnoses, found)
    listed = [*_headlines(found, width)]
    for group in found.groups:
        # A long group shows its first few, so that the next cause is near.
        is_cut = len(group.members) > 2 * _FEW and group is not found.groups[-1]
        listed += _group(group, facts, width, toggled, is_cut=is_cut)
    return [*listed, *_apart(found, width, toggled), *_coverage(diagnoses, found, width, toggled)]


def _headlines(found: Matrix, width: int) -> Iterator[Row]:
    verdicts = list(dict.fromkeys(group.verdict for group in found.groups))
    for number, line in enumerate(found.headlines):
        sign, tone = VERDICT_LOOKS[verdicts[number]] if number < len(verdicts) else ("·", "dim")
        total, colon, causes = line.partition(":")
        said = (
            Span(part, "strong" if number == 0 else "plain") for part in re.split("(?<=,) ", causes.strip())
        )
        spans = tuple(separated([Span(total + colon, tone), *said], " "))
        yield from paragraph(
            Row(f"headline:{number}", spans, selectable=False), width, [Span(f"{sign} ", tone)]
        )


class _Facts:
    """What is said of each member besides its name, by column."""

    def __init__(self, diagnoses: Sequence[Diagnosis], found: Matrix) -> None:
        self._runs = {run.id: run for run in diagnoses[0].scenario.sdk_runs} if found.unit == "run" else {}

    def of(self, member: Member) -> list[str]:
        if member.run is None:
            facts = member.diagnosis.facts
            versions = (f"{name} {version.partition(' (')[0]}" for name, version in facts.versions.items())
            return [
                member.diagnosis.shown_audit.primary_path,
                facts.adapter,
                facts.model,
                ", ".join(versions),
            ]
        run = self._runs.get(member.run.id)
        created = iso_time(run.created)[:16].replace("T", " ") if run and run.created else ""
        version = f"SDK {run.version}" if run and run.version else ""
        return [member.run.name, member.run.state, created, run.harness if run else "", version]

    def record(self, member: Member) -> tuple[int | None, str]:
        if member.cause and member.cause.evidence:
            return member.cause.evidence[0].record, member.cause.evidence[0].field
        run = self._runs.get(member.name)
        scenario = member.diagnosis.scenario
        record = run.cite.record if run else scenario.declaration.record if scenario.declaration else None
        return record.id if record else None, ""


def _group(
    group: Group, facts: _Facts, width: int, toggled: frozenset[str], *, is_cut: bool
) -> Iterator[Row]:
    key = f"group:{group.verdict}:{group.cause}"
    title = f"{len(group.members):,} {VERDICT_WORDS[group.verdict]}" + (group.cause and f": {group.cause}")
    yield blank(key)
    yield heading(key, title, width)
    is_whole = not is_cut or f"{key}:more" in toggled
    members = group.members if is_whole else group.members[:_FEW]
    table = [[short_id(member.name) if member.run else member.name, *facts.of(member)] for member in members]
    sizes = [max(measure([Span(cell)]) for cell in column) for column in zip(*table, strict=True)]
    told = set()
    for number, (member, cells) in enumerate(zip(members, table, strict=True)):
        lines = _lines(member, cells, sizes, width)
        if member.cause:
            # A fault that was already told in this group gets one line.
            most, tone = _RETOLD if member.cause.fingerprint in told else _TOLD
            said = wrap([Span(_first_sentence(member.cause.message), tone)], width - len(_INDENT), most)
            lines += [(Span(_INDENT), *line) for line in said]
            told.add(member.cause.fingerprint)
        yield from _member(f"{key}:{number}", member, facts, lines, width)
        if is_cut and number == _FEW - 1:
            more = Span(f"{len(group.members) - _FEW:,} more", "dim")
            yield Row(f"{key}:more", clip([Span("  "), fold_mark(is_whole), more], width), expanded=is_whole)


def _lines(member: Member, cells: list[str], sizes: list[int], width: int) -> list[Line]:
    """Aligned columns where they fit on one line, or else the name and then the rest."""
    sign, tone = VERDICT_LOOKS[member.verdict]
    start = Span(f"  {sign} ", tone)
    name = Span(squeeze(cells[0], width - len(_INDENT)), "strong", _identifier(member))
    spans = [name, *(Span(cell, "dim") for cell in cells[1:])]
    if len(_INDENT) + sum(size + 2 for size in sizes if size) - 2 <= width:
        columns = (pad([span], size + 2) for span, size in zip(spans, sizes, strict=True) if size)
        return [(start, *(span for column in columns for span in column))[:-1]]
    if measure(separated(spans, "  ")) > width - len(_INDENT):
        spans[-1] = Span(cells[-1].partition(", ")[0], "dim")  # The first version tells the release.
    first, *rest = wrap(separated(spans, "  "), width - len(_INDENT))
    return [(start, *first), *((Span(_INDENT), *line) for line in rest)]


def _first_sentence(message: str) -> str:
    found = _SENTENCE.match(message)
    return shortened(found[0] if found else message)


def _identifier(member: Member) -> Identifier | None:
    return Identifier(member.run.kind, member.run.id) if member.run else None


def _member(key: str, member: Member, facts: _Facts, lines: list[Line], width: int) -> Iterator[Row]:
    record, field = facts.record(member)
    identifier = _identifier(member)
    link = Link(scenario=member.diagnosis.name)
    if member.run:
        link = Link("findings" if member.cause else "graph", record, field, member.diagnosis.name, identifier)
    yield (row := Row(key, clip(lines[0], width), record, field, identifier, link))
    yield from (continuation(row, number, clip(line, width)) for number, line in enumerate(lines[1:], 1))


def _apart(found: Matrix, width: int, toggled: frozenset[str]) -> Iterator[Row]:
    others = found.other_errors
    if not others:
        return
    is_open = (len(others) <= _FEW) != ("apart" in toggled)
    yield blank("apart")
    yield heading("apart", count(len(others), "other error"), width, expanded=is_open)
    for diagnosis, finding in others if is_open else ():
        record, field = (
            (finding.evidence[0].record, finding.evidence[0].field) if finding.evidence else (None, "")
        )
        where = Span(f"{diagnosis.name}: " if found.unit == "scenario" else "", "strong")
        link = Link("findings", record, field, diagnosis.name)
        row = Row(
            f"apart:{diagnosis.name}:{finding.id}", (where, Span(shortened(finding.message))), record, field
        )
        yield from paragraph(replace(row, link=link), width, [Span("  ✗ ", "error")], most=2)


def _coverage(
    diagnoses: Sequence[Diagnosis], found: Matrix, width: int, toggled: frozenset[str]
) -> Iterator[Row]:
    """Only scenarios of the agent stack can cover anything."""
    if found.unit != "scenario" or not any(diagnosis.shown_audit.primary_path for diagnosis in diagnoses):
        return
    total, is_open = len(found.covered) + len(found.not_covered), "coverage" not in toggled
    remark = Span(f"passing scenarios cover {len(found.covered)} of {total} permutations and flows", "dim")
    yield blank("coverage")
    yield heading("coverage", "Coverage", width, [remark], expanded=is_open)
    titles = {each.id: each.title for each in (*permutations.STACK, *permutations.FLOWS)}
    passed = [diagnosis for diagnosis in diagnoses if diagnosis.verdict == "pass"]
    for id in (*found.covered, *found.not_covered) if is_open else ():
        names = [d.name for d in passed if id in (*d.audit.permutations, *d.audit.flows)]
        said = Span("✓ covered ", "ok") if names else Span("· left out", "dim")
        spans = (
            Span(titles[id], "plain" if names else "dim"),
            Span(f"  {listing(names, 1)}" if names else "", "dim"),
        )
        row = Row(f"coverage:{id}", spans, link=Link(scenario=names[0]) if names else None)
        yield from paragraph(row, width, [Span("  "), said, Span(f"  {id:<6}")], most=2)
