"""Lays a diagnosis out for the report."""

from collections.abc import Iterator, Mapping

from evtui.analysis.links.chains import Chain
from evtui.analysis.links.hops import Hop, first_break
from evtui.audit.items import Audit
from evtui.diagnosis.findings import Citation, Finding
from evtui.diagnosis.matrix import is_matrix
from evtui.diagnosis.results import Diagnosis
from evtui.diagnosis.verdicts import lineage
from evtui.model.facts import Cite
from evtui.model.proof import cited_value
from evtui.record import Record
from evtui.views.identifiers import linked
from evtui.views.report.scenario import (
    Ruling,
    ShownAudit,
    ShownChain,
    ShownFinding,
    ShownHop,
    ShownItem,
    ShownJoin,
    ShownProof,
    ShownScenario,
)
from evtui.views.rows import Segment

_CAUSE_TITLES = {"fail": "Root cause", "incomplete": "Why it is incomplete", "skip": "Why it was skipped"}


def lay_out(
    diagnosis: Diagnosis, rulings: Mapping[int, Ruling] | None = None, *, with_values: bool = False
) -> ShownScenario:
    """`rulings` are by the finding's ID. Only `with_values` are the cited records read."""
    scenario = diagnosis.scenario
    records = _cited_records(diagnosis) if with_values else {}
    findings = tuple(_findings(diagnosis, rulings or {}, records))
    return ShownScenario(
        name=diagnosis.name,
        verdict=diagnosis.verdict,
        facts=diagnosis.facts,
        layers=diagnosis.layers,
        runs=diagnosis.runs,
        findings=findings,
        cause=findings[0] if diagnosis.cause else None,
        has_unrelated_causes=bool(diagnosis.unrelated_causes),
        chains=tuple(_chains(diagnosis)),
        audit=_audit(diagnosis.shown_audit),
        full_audit=_audit(diagnosis.audit),
        is_store=is_matrix([diagnosis]),
        files_read=sum(not artifact.note for artifact in scenario.artifacts),
        records=sum(artifact.count for artifact in scenario.artifacts),
        declaration=scenario.declaration.record.id if scenario.declaration else None,
        not_judged=diagnosis.not_judged,
        run=diagnosis.scope.run.id if diagnosis.scope else "",
    )


def citation_of(cite: Cite) -> Citation:
    return Citation(cite.record.path, cite.record.line, cite.field, cite.record.id)


def _cited_records(diagnosis: Diagnosis) -> dict[int, Record]:
    ids = {citation.record for finding in diagnosis.findings for citation in finding.evidence}
    return {record.id: record for record in diagnosis.scenario.among(ids)}


def _findings(
    diagnosis: Diagnosis, rulings: Mapping[int, Ruling], records: Mapping[int, Record]
) -> Iterator[ShownFinding]:
    for finding in diagnosis.findings:
        causes = list(lineage(finding, diagnosis.findings))
        yield ShownFinding(
            finding=finding,
            title=_title(finding, diagnosis),
            root=causes[-1].id,
            depth=len(causes) - 1,
            proof=tuple(
                ShownProof(c, _value(records.get(c.record), c.field, finding)) for c in finding.evidence
            ),
            ruling=rulings.get(finding.id) or Ruling(),
        )


def _title(finding: Finding, diagnosis: Diagnosis) -> str:
    if place := diagnosis.unrelated_causes.get(finding.id):
        return f"Problem {place} of {len(diagnosis.unrelated_causes)}"
    if finding is diagnosis.cause and diagnosis.unrelated_causes:
        return "Finding"
    if finding is diagnosis.cause:
        return _CAUSE_TITLES[diagnosis.verdict]
    if finding.role == "cause":
        return "Also" if diagnosis.cause else "Finding"
    return finding.role.title()


def _value(record: Record | None, field: str, finding: Finding) -> tuple[Segment, ...]:
    if record is None:
        return ()
    value = cited_value(record, field)
    match value.kind:
        case "summary":
            return (Segment(value.text),)
        case "members":
            return Segment(field), Segment(f": {value.text}", "dim")
        case "value":
            return Segment(field), Segment(" = ", "dim"), *linked(value.text, finding.identifiers, "strong")
        case "absent":
            return Segment(field), Segment(" is absent", "dim")
        case "unparsed":
            return (Segment(field),)


def _chains(diagnosis: Diagnosis) -> Iterator[ShownChain]:
    blamed = {
        subject.value
        for finding in diagnosis.findings
        if finding.failure_class == "session_correlation" and finding.role != "note"
        for subject in finding.subjects
    }
    for chain, hops in diagnosis.session_chains:
        broken = first_break(hops)
        yield ShownChain(
            session=chain.session,
            hops=tuple(_hop(hop, is_first_break=hop is broken) for hop in hops),
            evidence=_join_evidence(chain),
            is_at_fault=bool(blamed) and not blamed.isdisjoint(_own_ids(chain)),
        )


def _own_ids(chain: Chain) -> list[str]:
    """Not those that only its hooks saw, since an inherited ID is another session's."""
    runs = [chain.agent_run, *chain.runs]
    return [*chain.sessions, *(run.id for run in runs if run)]


def _hop(hop: Hop, *, is_first_break: bool) -> ShownHop:
    citation = citation_of(hop.cite) if hop.cite else None
    return ShownHop(hop.name, hop.state, hop.value, citation, hop.note, is_first_break=is_first_break)


def _join_evidence(chain: Chain) -> ShownJoin | None:
    evidence = chain.hook_evidence or next(iter(chain.run_evidence.values()), None)
    if evidence is None:
        return None
    claim = "It is one session" if evidence.certain else "It is likely one session"
    return ShownJoin(f"{claim}: {evidence.reason}.", citation_of(evidence.cites[0]))


def _audit(audit: Audit) -> ShownAudit:
    items = (
        ShownItem(i.section, i.id, i.title, i.status, i.detail, evidence=tuple(map(citation_of, i.evidence)))
        for i in audit.items
    )
    return ShownAudit(audit.primary_path, audit.declared, audit.permutations, audit.flows, tuple(items))
