"""A comparison as text or JSON."""

from evtui import values
from evtui.compare import Change, Comparison, Pair, Step
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.model.facts import Cite
from evtui.record import Artifact
from evtui.values import Object
from evtui.views.comparison import layout

SCHEMA_VERSION = 1


def render(comparison: Comparison, format: str, width: int) -> str:
    """`format` is `text` or `json`. `width` applies only to text."""
    if format == "json":
        return values.dumps(_document(comparison), indent=True) + "\n"
    return "".join(f"{row.text.rstrip()}\n" for row in layout(comparison, width))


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
