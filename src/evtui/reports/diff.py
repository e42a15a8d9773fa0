"""A comparison as text or JSON."""

from collections.abc import Iterator, Sequence

from evtui import values
from evtui.compare import Change, Comparison, Pair, Step
from evtui.compare.matrices import LanePair
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.model.facts import Cite
from evtui.record import Artifact
from evtui.reports.blocks import Block, Paragraph, Section
from evtui.reports.text import render_blocks
from evtui.text import listing, printable_json
from evtui.values import Object
from evtui.views.comparison import changes_in_words, headline, layout

SCHEMA_VERSION = 1
_MOST_NAMES = 20


def render(comparison: Comparison, format: str, width: int) -> str:
    """`format` is `text` or `json`. `width` applies only to text."""
    if format == "json":
        return values.dumps(_document(comparison), indent=True) + "\n"
    return "".join(f"{row.text.rstrip()}\n" for row in layout(comparison, width))


def render_lanes(pairs: Sequence[LanePair], format: str, width: int) -> str:
    """The comparison of two matrices."""
    diverging = [pair for pair in pairs if pair.diverges]
    if format == "json":
        document = {
            "schemaVersion": SCHEMA_VERSION,
            "diverges": bool(diverging),
            "lanes": list(map(_lane, pairs)),
        }
        return printable_json(values.dumps(document, indent=True)) + "\n"
    blocks: list[Block] = [Paragraph(f"Lanes that diverge: {len(diverging):,} of {len(pairs):,}.", "strong")]
    blocks += [Section(f"{pair.name}: {_verdicts(pair)}", list(_differences(pair))) for pair in diverging]
    same = [pair.name for pair in pairs if pair.comparison and not pair.diverges]
    alone = [f"{pair.name} ({_verdicts(pair)})" for pair in pairs if not (pair.comparison or pair.diverges)]
    for label, names in (("No divergence", same), ("Did not run on both sides", alone)):
        blocks += [Paragraph(listing(names, _MOST_NAMES), label=label)] if names else []
    return render_blocks(blocks, width=width)


def _verdicts(pair: LanePair) -> str:
    return " → ".join(side.verdict if side else "absent" for side in (pair.good, pair.bad))


def _differences(pair: LanePair) -> Iterator[Block]:
    if comparison := pair.comparison:
        yield Paragraph(headline(comparison))
    if pair.bad and pair.bad.cause:
        yield Paragraph(pair.bad.cause.message, label="Cause")
    if comparison and comparison.changes:
        yield Paragraph(changes_in_words(comparison.changes), label="Changed")


def _lane(pair: LanePair) -> Object:
    return {
        "name": pair.name,
        "diverges": pair.diverges,
        "good": pair.good and _side(pair.good),
        "bad": pair.bad and _side(pair.bad),
        "comparison": pair.comparison and _document(pair.comparison),
    }


def _document(comparison: Comparison) -> Object:
    return {
        "schemaVersion": SCHEMA_VERSION,
        "diverges": comparison.diverges,
        "good": _side(comparison.good),
        "bad": _side(comparison.bad),
        "newFindings": list(map(_finding, comparison.new_findings)),
        "goneFindings": list(map(_finding, comparison.gone_findings)),
        "changed": list(map(_change, comparison.changes)),
        "firstDivergence": comparison.first and _pair(comparison.first),
        "missingArtifacts": list(map(_artifact, comparison.missing)),
        "addedArtifacts": list(map(_artifact, comparison.added)),
        "steps": list(map(_pair, comparison.pairs)),
    }


def _side(diagnosis: Diagnosis) -> Object:
    return {"name": diagnosis.name, "verdict": diagnosis.verdict}


def _finding(finding: Finding) -> Object:
    return {
        "rule": finding.rule,
        "class": finding.failure_class,
        "severity": finding.severity,
        "role": finding.role,
        "message": finding.message,
        "fingerprint": finding.fingerprint,
        "evidence": list(map(_place, finding.evidence)),
    }


def _change(change: Change) -> Object:
    return {"name": change.name, "good": change.good, "bad": change.bad}


def _artifact(artifact: Artifact) -> Object:
    return {"format": artifact.format.name, "path": artifact.path}


def _pair(pair: Pair) -> Object:
    return {
        "layer": pair.step.layer,
        "kind": pair.step.kind.name,
        "name": pair.step.name,
        "status": pair.status,
        "good": pair.good and _step(pair.good),
        "bad": pair.bad and _step(pair.bad),
        "changed": list(map(_change, pair.changes)),
    }


def _step(step: Step) -> Object:
    return {
        "outcome": step.outcome,
        "count": step.count,
        "detail": step.detail or None,
        "evidence": step.cite and _place(step.cite),
    }


def _place(citation: Cite) -> Object:
    return {"path": citation.record.path, "line": citation.record.line, "field": citation.field or None}
