"""The report's schema. In JSON each name is in camel case, and `failure_class` is `class`."""

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from evtui.diagnosis import matrix
from evtui.diagnosis.findings import Certainty, Role
from evtui.diagnosis.results import Diagnosis
from evtui.model import Cite
from evtui.reports.baseline import SCHEMA_VERSION
from evtui.reports.gate import DEFAULT, Gate, Standing
from evtui.rules.rule import FailureClass, Severity, Verdict
from evtui.version import VERSION


class _Part(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        from_attributes=True,
        defer_build=True,
    )


class Identifier(_Part):
    kind: str
    value: str


class Citation(_Part):
    path: str
    line: int
    field: str | None


class Finding(_Part):
    id: int
    rule: str
    failure_class: FailureClass = Field(alias="class")
    severity: Severity
    role: Role
    caused_by: int | None
    certainty: Certainty
    message: str
    advice: str
    identifiers: list[Identifier]
    evidence: list[Citation]
    count: int
    fingerprint: str
    ignored: bool
    baseline: Standing | None


class Run(_Part):
    id: str
    verdict: Verdict
    kind: str
    state: str
    name: str
    cause: int | None


class Layer(_Part):
    layer: str
    status: str
    word: str


class Hop(_Part):
    name: str
    state: str
    value: str | None
    evidence: Citation | None


class SessionChain(_Part):
    session: str | None
    hops: list[Hop]


class AuditItem(_Part):
    section: str
    id: str
    title: str
    status: str
    detail: str
    evidence: list[Citation]


class Audit(_Part):
    primary_path: str | None
    declared: bool
    permutations: list[str]
    flows: list[str]
    items: list[AuditItem]


class ScenarioReport(_Part):
    name: str
    verdict: Verdict
    passed: bool
    """Whether it passes under the options that were given."""
    adapter: str | None
    model: str | None
    versions: dict[str, str]
    layers: list[Layer]
    runs: list[Run]
    findings: list[Finding]
    session_chains: list[SessionChain]
    audit: Audit

    @property
    def cause(self) -> Finding | None:
        """The root cause. A scenario whose verdict is `pass` has none."""
        return self.findings[0] if self.findings and self.verdict != "pass" else None


class Group(_Part):
    verdict: Verdict
    cause: str | None
    members: list[str]


class Summary(_Part):
    unit: str
    headlines: list[str]
    groups: list[Group]
    bare_runs: int
    covered: list[str]
    not_covered: list[str]


class FixedFinding(_Part):
    scenario: str
    rule: str
    fingerprint: str
    message: str


class BaselineResult(_Part):
    new: int
    known: int
    fixed: list[FixedFinding]


class Report(_Part):
    schema_version: int
    evtui_version: str
    passed: bool
    """Whether `evtui check` exits with 0."""
    summary: Summary
    baseline: BaselineResult | None
    scenarios: list[ScenarioReport]

    def __str__(self) -> str:
        """A line for each scenario, fit for an assertion's message."""
        return "\n".join(
            f"{scenario.name}: {scenario.verdict}"
            + (f": {scenario.findings[0].message}" if not scenario.passed or scenario.cause else "")
            for scenario in self.scenarios
        )


def build(diagnoses: Sequence[Diagnosis], gate: Gate = DEFAULT) -> Report:
    grid = matrix.matrix(diagnoses)
    groups = [
        {"verdict": group.verdict, "cause": group.cause or None, "members": [m.name for m in group.members]}
        for group in grid.groups
    ]
    summary = _attributes(grid, "unit headlines bare_runs covered not_covered") | {"groups": groups}
    compared = gate.baseline and {
        "new": gate.tally(diagnoses, "new"),
        "known": gate.tally(diagnoses, "known"),
        "fixed": gate.fixed(diagnoses),
    }
    return Report.model_validate(
        {
            "schema_version": SCHEMA_VERSION,
            "evtui_version": VERSION,
            "passed": gate.passes(diagnoses),
            "summary": summary,
            "baseline": compared,
            "scenarios": [_scenario(diagnosis, gate) for diagnosis in diagnoses],
        }
    )


def _attributes(source: object, names: str) -> dict[str, object]:
    return {name: getattr(source, name) for name in names.split()}


def _citation(cite: Cite) -> dict[str, object]:
    return {"path": cite.record.path, "line": cite.record.line, "field": cite.field or None}


def _scenario(diagnosis: Diagnosis, gate: Gate) -> dict[str, object]:
    facts, audit = diagnosis.facts, diagnosis.audit
    findings = [
        _attributes(finding, "id rule failure_class severity role caused_by certainty message advice")
        | _attributes(finding, "identifiers count fingerprint")
        | {
            "evidence": [
                {"path": c.path, "line": c.line, "field": c.field or None} for c in finding.evidence
            ],
            "ignored": gate.is_ignored(diagnosis, finding),
            "baseline": gate.standing(diagnosis, finding),
        }
        for finding in diagnosis.findings
    ]
    chains = [
        {
            "session": chain.session or None,
            "hops": [
                _attributes(hop, "name state")
                | {"value": hop.value or None, "evidence": hop.cite and _citation(hop.cite)}
                for hop in hops
            ],
        }
        for chain, hops in diagnosis.session_chains
    ]
    items = [
        _attributes(item, "section id title status detail")
        | {"evidence": list(map(_citation, item.evidence))}
        for item in audit.items
    ]
    return _attributes(diagnosis, "name verdict layers runs") | {
        "passed": not gate.failing(diagnosis),
        "adapter": facts.adapter or None,
        "model": facts.model or None,
        "versions": facts.versions,
        "findings": findings,
        "session_chains": chains,
        "audit": _attributes(audit, "declared permutations flows")
        | {"primary_path": audit.primary_path or None, "items": items},
    }
