"""What was concluded: verdicts, findings, session chains and the audit."""

from collections.abc import Iterator, Sequence

from evtui.model import Cite
from evtui.model.hops import first_break
from evtui.reports import wording
from evtui.reports.html.markup import Content, Element, fold, omission, table
from evtui.reports.html.records import Records
from evtui.rules.diagnosis import Diagnosis
from evtui.rules.finding import Finding, Verdict
from evtui.rules.matrix import Matrix
from evtui.text import count, one_line

MOST_FINDINGS = 50
MOST_CITATIONS = 8
_MOST_MEMBERS = 500
_MOST_CHAINS = 5
_MOST_ITEMS = 200
_LAYER_TONES = {"ok": "ok", "failed": "error", "open": "warning", "stub": "dim"}
_HOP_TONES = {"same": "ok", "changed": "error", "lost": "error", "unrecorded": "dim"}
_ITEM_TONES = {"met": "ok", "violated": "error", "missing": "warning", "unproven": "warning"}


def badge(verdict: Verdict) -> Element:
    return Element(f"span.badge.{verdict}", verdict.upper())


def outcome(diagnosis: Diagnosis) -> Content:
    """Each layer's own outcome, and the setting."""
    layers = [Element(f"li.{_LAYER_TONES[layer.status]}", wording.layer(layer)) for layer in diagnosis.layers]
    return Element("ul.layers", layers), Element("p.dim", wording.setting(diagnosis))


def overview(grid: Matrix, anchors: dict[Diagnosis, str]) -> Content:
    members = [member for group in grid.groups for member in group.members]
    rows = (
        (
            badge(member.verdict),
            Element("a", member.name, href=anchors[member.diagnosis])
            if member.diagnosis in anchors
            else member.name,
            one_line(member.cause.message, 300) if member.cause else None,
            Element("span.dim", wording.member_setting(member)),
        )
        for member in members[:_MOST_MEMBERS]
    )
    return (
        table(("Verdict", grid.unit.title(), "Root cause", "Setting"), rows),
        omission(len(members) - _MOST_MEMBERS, f"{grid.unit}s"),
        [Element("p.dim", line) for line in wording.coverage(grid)],
    )


def findings(diagnosis: Diagnosis, shown: Sequence[Finding], records: Records) -> Iterator[Content]:
    cards = [(finding, _finding(diagnosis, finding, records)) for finding in shown[:MOST_FINDINGS]]
    loud = [card for finding, card in cards if finding.role != "note"]
    notes = [card for finding, card in cards if finding.role == "note"]
    if loud or shown != diagnosis.findings:
        yield loud
    else:
        yield Element("p", "No fault was found.")
    yield fold(count(len(notes), "note"), notes) if notes else None
    yield omission(len(diagnosis.findings) - len(cards), "findings")


def _finding(diagnosis: Diagnosis, finding: Finding, records: Records) -> Element:
    role = "Root cause" if finding is diagnosis.cause else finding.role.title()
    said = [
        finding.failure_class.replace("_", " "),
        finding.severity,
        "likely" * (finding.certainty == "likely"),
        f"{finding.count:,} times" * (finding.count > 1),
        f"follows from {finding.caused_by}" * bool(finding.caused_by),
    ]
    title = Element("strong", f"{finding.id}. {role}"), " · ", " · ".join(filter(None, said))
    cited = [
        Element(
            "li",
            records.link(citation.record, Element("code", wording.place(citation)), citation.field),
            citation.field and Element("code.dim", f" {citation.field}"),
        )
        for citation in finding.evidence[:MOST_CITATIONS]
    ]
    return Element(
        f"article.finding.is-{finding.severity}.{finding.role}",
        Element("p.tags", title, Element("code.rule", finding.rule)),
        Element("p.message", _prose(finding.message)),
        Element("ul.evidence", cited),
        omission(len(finding.evidence) - MOST_CITATIONS, "citations"),
        Element("p", Element("strong", "Next: "), _prose(finding.advice))
        if finding.role != "consequence"
        else None,
    )


def _prose(text: str) -> Content:
    """Backticks mark commands and fields."""
    parts = text.split("`")
    return (
        [Element("code", part) if n % 2 else part for n, part in enumerate(parts)] if len(parts) % 2 else text
    )


def _place(cite: Cite, records: Records) -> Content:
    label = Element("code", f"{cite.record.artifact.name}:{cite.record.line}", title=cite.record.path)
    return records.link(cite.record.id, label, cite.field)


def session_chains(diagnosis: Diagnosis, records: Records) -> Iterator[Content]:
    chains = sorted(
        (hops for _, hops in diagnosis.session_chains), key=lambda hops: first_break(hops) is None
    )
    for hops in chains[:_MOST_CHAINS]:
        rows = (
            (
                Element(f"span.name.{_HOP_TONES[hop.state]}", f"{sign} {hop.name}"),
                Element(
                    f"code.name.{'plain' if hop.state == 'same' else _HOP_TONES[hop.state]}",
                    one_line(value, 80),
                ),
                one_line(remark),
                hop.cite and _place(hop.cite, records),
            )
            for hop, sign, value, remark in wording.chain_rows(hops)
        )
        yield table(("Hop", "Session", "Remark", "Record"), rows)
    if len(chains) > _MOST_CHAINS:
        yield omission(len(chains) - _MOST_CHAINS, "sessions")


def audit(diagnosis: Diagnosis, records: Records) -> Iterator[Content]:
    items = diagnosis.audit.items
    if not items:
        return
    unsettled = wording.open_items(diagnosis.audit)
    settled = [item for item in items if item not in unsettled]
    tables = [
        table(
            ("Status", "Section", "Item", "Detail"),
            (
                (
                    Element(
                        f"span.name.{_ITEM_TONES.get(item.status, 'dim')}", item.status.replace("_", " ")
                    ),
                    item.section,
                    _prose(item.title),
                    (
                        _prose(one_line(item.detail, 600)),
                        " ",
                        [_place(cite, records) for cite in item.evidence[:1]],
                    ),
                )
                for item in listed[:_MOST_ITEMS]
            ),
        )
        for listed in (unsettled, settled)
    ]
    yield Element("p", wording.audit_headline(diagnosis.audit))
    yield tables[0] if unsettled else None
    yield fold(count(len(settled), "settled item"), tables[1]) if settled else None
    yield omission(sum(max(len(listed) - _MOST_ITEMS, 0) for listed in (unsettled, settled)), "items")
