"""The report for a CI job summary or a bug report."""

import re
from collections.abc import Iterable, Iterator, Sequence

from evtui.diagnosis import matrix
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.diagnosis.verdicts import lineage
from evtui.reports import wording
from evtui.reports.gate import DEFAULT, Gate
from evtui.text import one_line

_SIGNS = {"fail": "❌", "incomplete": "⚠️", "skip": "⏭️", "pass": "✅"}
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|^[-+#=]|(?<=^\d)[.)]")
# GitHub links these even when they are escaped, and notifies whoever is named. It leaves code alone.
_CODE_OR_LINK = re.compile(r"`([^`]+)`|(\S*(?:://|www\.|@|#\d)\S*)", re.IGNORECASE)
_MOST_CITATIONS = 5


def render(diagnoses: Sequence[Diagnosis], gate: Gate = DEFAULT) -> str:
    if matrix.is_matrix(diagnoses):
        blocks = list(_matrix(matrix.matrix(diagnoses), gate))
        for diagnosis in diagnoses:
            if diagnosis.verdict != "pass" or gate.failing(diagnosis):
                blocks += _folded(diagnosis.name, _scenario(diagnosis, gate))
    else:
        blocks = list(_scenario(diagnoses[0], gate))
    if said := wording.outcome(diagnoses, gate):
        blocks.insert(1, f"**{_text(said)}**")
    if fixed := gate.fixed(diagnoses):
        rows = ((_text(old.scenario), _cell_code(old.rule), _text(old.message)) for old in fixed)
        blocks += ["### Fixed since the baseline", _table(("Scenario", "Rule", "Was"), rows)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _entities(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _text(text: str) -> str:
    """Evidence as literal text, in a paragraph or a table cell."""
    parts = _CODE_OR_LINK.split(one_line(text, 2000))
    return "".join(
        _cell_code(part) if index % 3 else _entities(_MARKUP.sub(r"\\\g<0>", part))
        for index, part in enumerate(parts)
        if part
    )


def _cell_code(text: str) -> str:
    """What a code span cannot hold in every place and renderer goes into a `code` element, as entities."""
    flat = one_line(text, 2000)
    if not re.search(r"[`|<\\]", flat):
        return f"`{flat}`"
    return "<code>" + re.sub(r"[^\w ./,-]|_", lambda found: f"&#{ord(found[0])};", flat) + "</code>"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _folded(title: str, blocks: Iterable[str]) -> list[str]:
    return [f"<details><summary>{_entities(one_line(title, 400))}</summary>", *blocks, "</details>"]


def _label(diagnosis: Diagnosis, finding: Finding, gate: Gate) -> str:
    return ", ".join([f"`{finding.rule}`", finding.severity, *wording.tags(diagnosis, finding, gate)])


def _matrix(grid: matrix.Matrix, gate: Gate) -> Iterator[str]:
    first, *rest = grid.headlines or ["Nothing ran"]
    yield f"## {_text(first)}"
    yield " · ".join(map(_text, rest))
    rows = (
        (
            f"{_SIGNS[member.verdict]} {member.verdict}",
            _text(member.name),
            _text(wording.member_setting(member)),
            f"{_text(one_line(member.cause.message, 300))} ({_label(member.diagnosis, member.cause, gate)})"
            if member.cause
            else "",
        )
        for group in grid.groups
        for member in group.members
    )
    yield _table(("Verdict", grid.unit.title(), "Setting", "Root cause"), rows)
    yield from map(_text, wording.coverage(grid))


def _scenario(diagnosis: Diagnosis, gate: Gate) -> Iterator[str]:
    yield f"## {_SIGNS[diagnosis.verdict]} {diagnosis.verdict.upper()}: {_text(diagnosis.name)}"
    yield " · ".join(_text(wording.layer(layer)) for layer in diagnosis.layers)
    yield _text(wording.setting(diagnosis))
    for finding in diagnosis.findings:
        if finding.role == "cause":
            yield from _cause(diagnosis, finding, gate)
    for hops in wording.chains_at_fault(diagnosis)[:3]:
        rows = (
            (
                f"{sign} {hop.name}",
                _cell_code(value) if hop.value else value,
                _text(remark),
                _cell_code(f"{hop.cite.record.path}:{hop.cite.record.line}") if hop.cite else "",
            )
            for hop, sign, value, remark in wording.chain_rows(hops)
        )
        yield from ("### Session chain", _table(("Hop", "Session", "Remark", "Record"), rows))
    if notes := [finding for finding in diagnosis.findings if finding.role == "note"]:
        listed = "\n".join(f"- {_text(note.message)} ({_label(diagnosis, note, gate)})" for note in notes)
        yield from _folded(f"Notes: {len(notes)}", [listed])
    if items := diagnosis.shown_audit.items:
        cells = (
            (i.status.replace("_", " "), _text(i.section), _text(i.title), _text(i.detail)) for i in items
        )
        table = _table(("Status", "Section", "Item", "Detail"), cells)
        yield from _folded(f"Audit: {wording.audit_headline(diagnosis.shown_audit)}", [table])


def _cause(diagnosis: Diagnosis, cause: Finding, gate: Gate) -> Iterator[str]:
    title = "Root cause" if cause is diagnosis.cause else "Also" if diagnosis.cause else "Finding"
    yield f"### {title}: {cause.failure_class.replace('_', ' ')}"
    yield f"{_text(cause.message)} ({_label(diagnosis, cause, gate)})"
    yield "\n".join(
        f"- {_cell_code(wording.place(citation))}" + (citation.field and f" {_cell_code(citation.field)}")
        for citation in cause.evidence[:_MOST_CITATIONS]
    )
    yield f"**Next:** {_text(cause.advice)}"
    followed = [
        f"{'  ' * (len(causes) - 2)}- {_text(finding.message)} ({_label(diagnosis, finding, gate)})"
        for finding in diagnosis.findings
        if finding is not cause and (causes := list(lineage(finding, diagnosis.findings)))[-1] is cause
    ]
    if followed:
        yield from ("What followed from it:", "\n".join(followed))
