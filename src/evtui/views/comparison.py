"""Two scenarios side by side: what changed and where they first diverge, then every step."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest

from evtui.compare import Change, Comparison, Pair, Step, compare
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.model.proof import spell_out
from evtui.record import Artifact
from evtui.text import count, listing, one_line
from evtui.values import Json
from evtui.views import symbols
from evtui.views.findings.marks import first_cited
from evtui.views.identifiers import linked
from evtui.views.rows import Folds, Link, Row, Segment, Tone
from evtui.views.wrapping import (
    blank,
    clip,
    continuation,
    heading,
    measure,
    note,
    pad,
    paragraph,
    path_end,
    squeeze,
    wrap,
)

_MOST_ROWS = 12
_MOST_STEPS = 200


def rows(good: Diagnosis, bad: Diagnosis, width: int, toggled: frozenset[str] = frozenset()) -> list[Row]:
    return layout(compare(good, bad), width, Folds(toggled))


def headline(comparison: Comparison) -> str:
    if first := comparison.first:
        step = first.step
        # The labels of hook and session steps already name their layer.
        place = first.label if step.layer in ("hooks", "session") else f"{step.layer} {first.label}"
        return f"The runs diverge at {'' if step.name else 'the '}{place}: {_contrast(first)}."
    if changed := comparison.input_changes:
        return f"The runs diverge in {listing((change.name for change in changed), 2)}."
    if comparison.diverges:
        is_comparable = any(pair.good and pair.bad for pair in comparison.pairs) or not comparison.pairs
        return "The runs diverge in their findings." if is_comparable else "The runs have no layer in common."
    if not comparison.pairs:
        return "The runs do not diverge, but neither has a step to compare."
    return "The runs do not diverge" + (": they fail alike." if comparison.bad.verdict == "fail" else ".")


def changes_in_words(changes: Sequence[Change]) -> str:
    """Such as `SDK version 5.0.0 → 6.0.0`."""

    def side(value: Json) -> str:
        return "absent" if value is None else one_line(spell_out(value), 60)

    return listing((f"{change.name} {side(change.good)} → {side(change.bad)}" for change in changes), 6)


def _contrast(pair: Pair) -> str:
    good, bad = pair.good, pair.bad
    if pair.changes:
        return f"it differs in {listing((change.name for change in pair.changes), 2)}"
    if good and bad:
        return f"“{bad.outcome}” instead of “{good.outcome}”"
    return f"only the bad run has it, as “{bad.outcome}”" if bad else "the bad run does not have it"


def _linked_to_step(row: Row, step: Step | None, side: Diagnosis) -> Row:
    """Returns the row, linked to the record that the step cites."""
    if step is None or step.cite is None:
        return row
    record, field = step.cite.record.id, step.cite.field
    return replace(row, record=record, field=field, link=Link(record=record, field=field, scenario=side.name))


def layout(comparison: Comparison, width: int, folds: Folds | None = None) -> list[Row]:
    """Returns the rows of a comparison. Without `folds`, no section folds, as in printed output."""
    table = _Columns(comparison, width)
    good, bad = comparison.good, comparison.bad
    first = comparison.first
    sections = {
        "New findings": _findings("new", comparison.new_findings, bad, width),
        "Findings that are gone": _findings("gone", comparison.gone_findings, good, width),
        "Changed": table.changes("changed", comparison.changes, ""),
        "First divergence": table.pair("first", first, in_full=True) if first else (),
        "Missing artifacts": _artifacts("missing", comparison.missing, good, width),
        "Added artifacts": _artifacts("added", comparison.added, bad, width),
        "Findings in both": _findings("shared", comparison.shared_findings, bad, width),
        "Steps": table.steps(),
    }
    tone: Tone = "error" if comparison.diverges else "ok"
    top = Row("headline", (Segment(headline(comparison), tone),))
    found = paragraph(_linked_to_step(top, first.bad if first else None, bad), width, [Segment(" ")], most=3)
    found += [blank("sides"), *table.sides()]
    for title, content in sections.items():
        if listed := list(content):
            expanded = folds.is_open(title, by_default=True) if folds else None
            found += [blank(title), heading(title, title, width, expanded=expanded)]
            if expanded is not False:
                found += listed
    return found


class _Columns:
    """Three columns: what is compared, the good side and the bad side."""

    def __init__(self, comparison: Comparison, width: int) -> None:
        self._comparison, self._width = comparison, width
        names = [pair.label for pair in comparison.pairs] + [change.name for change in comparison.changes]
        self._label = min(max([14, *(measure([Segment(name)]) for name in names)]) + 5, width * 2 // 5, 44)
        self._side = min((width - self._label - 2) // 2, 64)

    def _row(self, row: Row, good: Sequence[Segment], bad: Sequence[Segment], most: int = 1) -> Iterator[Row]:
        cells = (wrap(side, self._side, most) if most > 1 else [tuple(side)] for side in (good, bad))
        for number, (ours, theirs) in enumerate(zip_longest(*cells, fillvalue=())):
            label = pad(() if number else row.segments, self._label - 1)
            segments = (
                *label,
                Segment(" "),
                *pad(ours, self._side),
                Segment("  "),
                *clip(theirs, self._side),
            )
            if number:
                yield continuation(row, number, segments)
            else:
                yield replace(row, segments=segments)

    def sides(self) -> Iterator[Row]:
        good, bad = self._comparison.good, self._comparison.bad
        yield from self._row(
            Row("sides", (), selectable=False), [Segment("good", "dim")], [Segment("bad", "dim")]
        )
        names = Row("names", (Segment("   run" if good.scope else "   scenario", "dim"),), selectable=False)
        yield from self._row(names, [self._name(good)], [self._name(bad)])
        verdicts = Row("verdicts", (Segment("   verdict", "dim"),), selectable=False)
        yield from self._row(verdicts, [_verdict(good)], [_verdict(bad)])

    def _name(self, side: Diagnosis) -> Segment:
        return Segment(squeeze(f"run {side.scope.run.id}" if side.scope else side.name, self._side), "strong")

    def changes(self, key: str, changes: Sequence[Change], indent: str) -> Iterator[Row]:
        for change in changes[:_MOST_ROWS]:
            name = squeeze(change.name, self._label - 4 - len(indent))
            row = Row(f"{key} {change.name}", (Segment(f"   {indent}{name}", "dim" if indent else "plain"),))
            yield from self._row(row, _value(change.good, "plain"), _value(change.bad, "warning"), most=3)
        yield from _more(key, len(changes) - _MOST_ROWS, "field", self._width)

    def steps(self) -> Iterator[Row]:
        pairs = self._comparison.pairs
        shown = (
            [p for p in pairs if p.status == "diverges"][:_MOST_STEPS] if len(pairs) > _MOST_STEPS else pairs
        )
        for layer, own in groupby(shown, lambda pair: pair.step.layer):
            yield Row(f"layer {layer}", (Segment(f" {layer}", "strong"),), selectable=False)
            for pair in own:
                yield from self.pair(
                    f"step {layer} {pair.step.kind.name} {pair.step.key[2]}", pair, in_full=False
                )
        yield from _more("steps", len(pairs) - len(shown), "step", self._width)
        if any(pair.status == "differs" for pair in shown):
            yield blank("legend")
            yield from note("legend", "≠ diverges   ~ differs, which alone is no divergence", self._width)

    def pair(self, key: str, pair: Pair, *, in_full: bool) -> Iterator[Row]:
        mark = {"diverges": Segment(" ≠ ", "error"), "differs": Segment(" ~ ", "dim")}.get(
            pair.status, Segment("   ")
        )
        label = Segment(pair.label, "strong" if pair.status == "diverges" else "plain")
        row = _linked_to_step(
            Row(key, (mark, label)), pair.step, self._comparison.bad if pair.bad else self._comparison.good
        )
        absence = "not captured" if pair.status == "not_captured" else "absent"
        good, bad = _outcome(pair.good, absence), _outcome(pair.bad, absence)
        yield from self._row(row, good, bad, most=5 if in_full else 1)
        yield from self.changes(key, pair.changes, "  ")
        if in_full:
            yield from self._place(key, "good", pair.good, self._comparison.good)
            yield from self._place(key, "bad", pair.bad, self._comparison.bad)

    def _place(self, key: str, name: str, step: Step | None, side: Diagnosis) -> Iterator[Row]:
        if step and step.cite:
            place = path_end(f"{step.cite.record.path}:{step.cite.record.line}", self._width - 10)
            yield _linked_to_step(
                Row(f"{key} {name}", (Segment(f"   {name:<5} {place}", "dim"),)), step, side
            )


def _verdict(side: Diagnosis) -> Segment:
    return Segment(side.verdict.upper(), symbols.VERDICTS[side.verdict].tone)


def _outcome(step: Step | None, absence: str) -> list[Segment]:
    if step is None:
        return [symbols.OUTCOMES["idle"].segment(absence)]
    segments = [symbols.OUTCOMES[step.state].segment(step.outcome)]
    if step.count > 1:
        segments.append(
            Segment(f" ×{step.count:,}" if step.state == "ok" else f" ({step.count:,} in all)", "dim")
        )
    if step.detail:
        segments.append(Segment(f" · {one_line(step.detail, 300)}", "dim"))
    return segments


def _value(value: Json, tone: Tone) -> list[Segment]:
    if value is None:
        return [symbols.OUTCOMES["idle"].segment("absent")]
    return [Segment(one_line(spell_out(value), 300), tone)]


def _findings(key: str, findings: Sequence[Finding], side: Diagnosis, width: int) -> Iterator[Row]:
    listed = {finding.id for finding in findings}
    for finding in findings[:_MOST_ROWS]:
        mark = symbols.SEVERITIES[finding.severity].segment()
        lead = [Segment("   ↳ " if finding.caused_by in listed else " ", "dim"), mark]
        segments = (*linked(finding.message, finding.identifiers), Segment(f" ({finding.rule})", "dim"))
        record, field = first_cited(finding)
        link = Link("findings", record, field, side.name) if finding.evidence else None
        row = Row(f"{key} {finding.id}", segments, record, field, link=link)
        yield from paragraph(row, min(width, 140), lead, most=1 if finding.caused_by in listed else 5)
    yield from _more(key, len(findings) - _MOST_ROWS, "finding", width)


def _artifacts(key: str, artifacts: Sequence[Artifact], side: Diagnosis, width: int) -> Iterator[Row]:
    format_width = max((len(artifact.format.name) for artifact in artifacts), default=0)
    for artifact in artifacts:
        first = side.scenario.first_record(artifact)
        path = Segment(path_end(artifact.path, width - format_width - 5), "dim")
        segments = clip((Segment(f"   {artifact.format.name:<{format_width}}  "), path), width)
        link = Link("files", first.id, scenario=side.name) if first else None
        yield Row(f"{key} {artifact.format.name}", segments, first.id if first else None, link=link)


def _more(key: str, number: int, noun: str, width: int) -> list[Row]:
    return note(f"{key} more", f"and {count(number, f'more {noun}')}", width, indent=3) if number > 0 else []
