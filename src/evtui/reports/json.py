"""The JSON report and its schema. In JSON each name is in camel case, and `failure_class` is `class`."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from evtui.analysis.sdk.source_excerpts import Excerpt
from evtui.audit import items
from evtui.diagnosis import findings, results
from evtui.diagnosis.findings import Certainty, Role
from evtui.model.facts import Cite
from evtui.reports.baseline import SCHEMA_VERSION
from evtui.reports.result import BaselineState, CheckResult
from evtui.rules.rule import FailureClass, Severity, Verdict
from evtui.text import iso_time, printable_json
from evtui.version import VERSION
from evtui.views.matrix import Matrix


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        from_attributes=True,
        defer_build=True,
    )


class Identifier(Model):
    kind: str
    value: str


class Citation(Model):
    path: str
    line: int
    field: str | None


class SourceLine(Model):
    line: int
    text: str


class Source(Model):
    path: str
    line: int
    lines: list[SourceLine]
    may_have_changed: bool


class Choice(Model):
    label: str
    commands: list[str]


class Finding(Model):
    id: int
    rule: str
    failure_class: Annotated[FailureClass, Field(alias="class")]
    severity: Severity
    role: Role
    caused_by: int | None
    certainty: Certainty
    message: str
    advice: str
    fix: list[str] = []
    """Has a default so that a report without this field can still be parsed."""
    choices: list[Choice] = []
    identifiers: list[Identifier]
    evidence: list[Citation]
    count: int
    fingerprint: str
    source: Source | None = None
    ignored: bool
    baseline: BaselineState | None


class Run(Model):
    id: str
    verdict: Verdict
    kind: str
    state: str
    name: str
    cause: int | None


class Layer(Model):
    layer: str
    status: str
    word: str


class Hop(Model):
    name: str
    state: str
    value: str | None
    evidence: Citation | None


class SessionChain(Model):
    session: str | None
    hops: list[Hop]


class AuditItem(Model):
    section: str
    id: str
    title: str
    status: str
    detail: str
    evidence: list[Citation]


class Audit(Model):
    primary_path: str | None
    declared: bool
    permutations: list[str]
    flows: list[str]
    items: list[AuditItem]


class ScenarioReport(Model):
    name: str
    verdict: Verdict
    passed: bool
    """True if the scenario passes under the options that were given."""
    folder: str = ""
    """The innermost folder or archive that has all the scenario's files."""
    started_at: str | None = None
    ended_at: str | None = None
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


class Group(Model):
    verdict: Verdict
    cause: str | None
    members: list[str]


class Summary(Model):
    unit: str
    headlines: list[str]
    groups: list[Group]
    bare_runs: int
    covered: list[str]
    not_covered: list[str]
    not_judged: str | None = None


class FixedFinding(Model):
    scenario: str
    rule: str
    fingerprint: str
    message: str


class BaselineResult(Model):
    new: int
    known: int
    fixed: list[FixedFinding]


class Report(Model):
    schema_version: int
    evtui_version: str
    passed: bool
    """Whether `evtui check` exits with 0."""
    summary: Summary
    baseline: BaselineResult | None
    scenarios: list[ScenarioReport]

    def __str__(self) -> str:
        """A line for each scenario, fit for an assertion's message."""
        lines = []
        for scenario in self.scenarios:
            line = f"{scenario.name}: {scenario.verdict}"
            if scenario.cause or not scenario.passed:
                line += f": {scenario.findings[0].message}"
            lines.append(line)
        return "\n".join(filter(None, [*lines, self.summary.not_judged]))


def render(result: CheckResult) -> str:
    return printable_json(as_report(result).model_dump_json(indent=2)) + "\n"


def as_report(result: CheckResult) -> Report:
    return Report(
        schema_version=SCHEMA_VERSION,
        evtui_version=VERSION,
        passed=not result.failing,
        summary=_summary(result.matrix),
        baseline=_baseline(result),
        scenarios=[_scenario(diagnosis, result) for diagnosis in result.diagnoses],
    )


def _summary(matrix: Matrix) -> Summary:
    return Summary(
        unit=matrix.unit,
        headlines=[headline.text for headline in matrix.headlines],
        groups=[
            Group(verdict=group.verdict, cause=group.cause or None, members=[m.name for m in group.members])
            for group in matrix.groups
        ],
        bare_runs=matrix.bare_runs,
        covered=[each.id for each in matrix.covered],
        not_covered=[each.id for each in matrix.not_covered],
        not_judged=matrix.not_judged or None,
    )


def _baseline(result: CheckResult) -> BaselineResult | None:
    if result.fixed is None:
        return None
    fixed = [FixedFinding.model_validate(old) for old in result.fixed]
    return BaselineResult(new=result.count_of("new"), known=result.count_of("known"), fixed=fixed)


def _scenario(diagnosis: results.Diagnosis, result: CheckResult) -> ScenarioReport:
    started, ended = (iso_time(time) if time else None for time in diagnosis.scenario.period)
    return ScenarioReport(
        name=diagnosis.name,
        verdict=diagnosis.verdict,
        passed=result.passes(diagnosis),
        folder=diagnosis.scenario.folder,
        started_at=started,
        ended_at=ended,
        adapter=diagnosis.facts.adapter or None,
        model=diagnosis.facts.model or None,
        versions=diagnosis.facts.versions,
        layers=list(map(Layer.model_validate, diagnosis.layers)),
        runs=list(map(Run.model_validate, diagnosis.runs)),
        findings=[_finding(finding, result) for finding in diagnosis.findings],
        session_chains=list(map(_chain, diagnosis.session_chains)),
        audit=_audit(diagnosis.audit),
    )


def _citation(cite: Cite) -> Citation:
    return Citation(path=cite.record.path, line=cite.record.line, field=cite.field or None)


def _finding(finding: findings.Finding, result: CheckResult) -> Finding:
    return Finding(
        id=finding.id,
        rule=finding.rule,
        failure_class=finding.failure_class,
        severity=finding.severity,
        role=finding.role,
        caused_by=finding.caused_by,
        certainty=finding.certainty,
        message=finding.message,
        advice=finding.advice_with_choices,
        fix=list(finding.fix),
        choices=[Choice(label=label, commands=list(commands)) for label, commands in finding.choices],
        identifiers=[Identifier(kind=each.kind, value=each.value) for each in finding.identifiers],
        evidence=list(map(_citation, finding.evidence)),
        count=finding.count,
        fingerprint=finding.fingerprint,
        source=_source(finding.excerpt) if finding.excerpt else None,
        ignored=finding in result.ignored,
        baseline=result.baseline.get(finding),
    )


def _source(excerpt: Excerpt) -> Source:
    lines = [SourceLine(line=number, text=text) for number, text in excerpt.lines]
    return Source(path=excerpt.path, line=excerpt.line, lines=lines, may_have_changed=bool(excerpt.caveat))


def _chain(chain: results.SessionChain) -> SessionChain:
    hops = [
        Hop(
            name=hop.name,
            state=hop.state,
            value=hop.value or None,
            evidence=_citation(hop.cite) if hop.cite else None,
        )
        for hop in chain.hops
    ]
    return SessionChain(session=chain.chain.session or None, hops=hops)


def _audit(audit: items.Audit) -> Audit:
    listed = [
        AuditItem(
            section=item.section,
            id=item.id,
            title=item.title,
            status=item.status,
            detail=item.detail,
            evidence=list(map(_citation, item.evidence)),
        )
        for item in audit.items
    ]
    return Audit(
        primary_path=audit.primary_path or None,
        declared=audit.declared,
        permutations=list(audit.permutations),
        flows=list(audit.flows),
        items=listed,
    )
