"""What the text, Markdown and JUnit reports say alike."""

from collections import Counter
from collections.abc import Iterator, Sequence

from evtui.audit.items import Audit, AuditItem
from evtui.diagnosis.findings import Citation, Finding
from evtui.diagnosis.matrix import Matrix, Member
from evtui.diagnosis.results import Diagnosis, LayerOutcome
from evtui.model.sessions.hops import Hop, first_break
from evtui.reports.gate import Gate
from evtui.text import count, listing

_LAYER_SIGNS = {"ok": "✓", "failed": "✗", "open": "…", "stub": "?"}
_HOP_SIGNS = {"same": "✓", "changed": "✗", "lost": "✗", "unrecorded": "·"}
_OPEN_STATUSES = ("violated", "missing", "unproven", "unverifiable")


def layer(outcome: LayerOutcome) -> str:
    return f"{outcome.layer} {_LAYER_SIGNS[outcome.status]}" + (f" {outcome.word}" * (outcome.word != "ok"))


def setting(diagnosis: Diagnosis) -> str:
    """The path, adapter, model and versions."""
    facts = diagnosis.facts
    versions = [f"{name} {version}" for name, version in facts.versions.items()]
    return " · ".join(
        filter(None, [diagnosis.shown_audit.primary_path, facts.adapter, facts.model, *versions])
    )


def member_setting(member: Member) -> str:
    return (
        " · ".join(filter(None, [member.run.name, member.run.state]))
        if member.run
        else setting(member.diagnosis)
    )


def tags(diagnosis: Diagnosis, finding: Finding, gate: Gate) -> list[str]:
    said = [
        "likely" * (finding.certainty == "likely"),
        f"{finding.count:,} times" * (finding.count > 1),
        "ignored" * gate.is_ignored(diagnosis, finding),
        gate.standing(diagnosis, finding),
    ]
    return list(filter(None, said))


def place(citation: Citation) -> str:
    return f"{citation.path}:{citation.line}"


def chain_rows(hops: Sequence[Hop]) -> Iterator[tuple[Hop, str, str, str]]:
    """Each hop with its sign, its value, and a remark."""
    broken = first_break(hops)
    for hop in hops:
        value = hop.value or ("none" if hop.state == "lost" else "not recorded")
        remark = f"first {hop.state} here" if hop is broken else hop.note
        yield hop, _HOP_SIGNS[hop.state], value, remark


def chains_at_fault(diagnosis: Diagnosis) -> list[list[Hop]]:
    """The session chains that a session finding is about."""
    sessions = [
        f for f in diagnosis.findings if f.failure_class == "session_correlation" and f.severity != "info"
    ]
    subjects = {subject.value for finding in sessions for subject in finding.subjects}
    return [
        hops
        for chain, hops in diagnosis.session_chains
        if subjects & {*chain.all_sessions, *(run.id for run in chain.runs)}
    ]


def audit_headline(audit: Audit) -> str:
    statuses = Counter(item.status.replace("_", " ") for item in audit.items)
    path = audit.primary_path and f"{audit.primary_path} ({'declared' if audit.declared else 'inferred'}): "
    supported = listing([*audit.permutations, *audit.flows], 30)
    counts = ", ".join(f"{number} {status}" for status, number in sorted(statuses.items(), key=_met_first))
    return path + counts + (supported and f"; supports {supported}")


def _met_first(counted: tuple[str, int]) -> tuple[bool, str]:
    return counted[0] != "met", counted[0]


def open_items(audit: Audit) -> list[AuditItem]:
    found = [item for item in audit.items if item.status in _OPEN_STATUSES]
    return sorted(found, key=lambda item: _OPEN_STATUSES.index(item.status))


def coverage(grid: Matrix) -> list[str]:
    if grid.unit != "scenario" or not grid.is_audited:
        return []
    return [
        f"Covered: {', '.join(grid.covered) or 'none'}",
        f"Left out: {', '.join(grid.not_covered) or 'none'}",
    ]


def outcome(diagnoses: Sequence[Diagnosis], gate: Gate) -> str:
    """Why the exit code is what it is, where the options change it."""
    if gate == Gate():
        return ""
    failing = [finding for diagnosis in diagnoses for finding in gate.failing(diagnosis)]
    rules = listing(dict.fromkeys(finding.rule for finding in failing))
    said = (
        f"The check fails on {count(len(failing), 'finding')}: {rules}." if failing else "The check passes."
    )
    if gate.baseline is None:
        return said
    new, known = gate.tally(diagnoses, "new"), gate.tally(diagnoses, "known")
    return f"Against the baseline: {new} new, {known} known, {len(gate.fixed(diagnoses))} fixed. {said}"
