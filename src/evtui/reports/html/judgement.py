"""What was concluded: verdicts, findings, session chains and the audit."""

from collections.abc import Iterator, Sequence

from evtui.diagnosis.findings import Citation, Finding
from evtui.diagnosis.matrix import VERDICT_WORDS, Matrix, Member
from evtui.diagnosis.results import Diagnosis
from evtui.formats.identifiers import Identifier
from evtui.model import Cite
from evtui.model.sessions.hops import first_break
from evtui.reports import wording
from evtui.reports.html.markup import Content, Element, fold, omission, table
from evtui.reports.html.records import Records
from evtui.rules.rule import Verdict
from evtui.text import count, one_line
from evtui.views.wrapping import linked, squeeze

MOST_FINDINGS = 50
_MOST_CITED = 8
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


def overview(grid: Matrix, anchors: dict[Diagnosis, str]) -> Iterator[Content]:
    room = _MOST_MEMBERS
    for group in grid.groups:
        title = f"{len(group.members):,} {VERDICT_WORDS[group.verdict]}" + (
            group.cause and f": {group.cause}"
        )
        shown, room = group.members[:room], max(room - len(group.members), 0)
        yield Element("h3", badge(group.verdict), title)
        yield Element("ul.members", (_member(member, anchors.get(member.diagnosis)) for member in shown))
        yield omission(len(group.members) - len(shown), grid.unit)
    yield [Element("p.dim", line) for line in wording.coverage(grid)]


def _member(member: Member, anchor: str | None) -> Element:
    name = Element("a.strong", member.name, href=anchor) if anchor else Element("strong", member.name)
    cause = (
        Element("p", _prose(one_line(member.cause.message, 400), member.cause.identifiers))
        if member.cause
        else None
    )
    return Element(
        "li", Element("span.parts", name, Element("span.dim", wording.member_setting(member))), cause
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
    yield omission(len(diagnosis.findings) - len(cards), "finding")


def _finding(diagnosis: Diagnosis, finding: Finding, records: Records) -> Element:
    role = "Root cause" if finding is diagnosis.cause else finding.role.title()
    said = [
        finding.failure_class.replace("_", " ").replace("sdk", "SDK"),
        finding.severity,
        "likely" * (finding.certainty == "likely"),
        f"{finding.count:,} times" * (finding.count > 1),
        f"follows from #{finding.caused_by}" * bool(finding.caused_by),
    ]
    title = Element("strong", f"#{finding.id} {role}"), " · ", " · ".join(filter(None, said))
    cited = [
        Element(
            "li",
            records.link(same[0].record, Element("code", wording.place(same[0]))),
            Element("code.dim", " ", ", ".join(citation.field for citation in same if citation.field)),
        )
        for same in by_record(finding)
    ]
    further = len({citation.record for citation in finding.evidence}) - len(cited)
    return Element(
        f"article.finding.is-{finding.severity}.{finding.role}",
        Element("p.tags", Element("span", title), Element("code", finding.rule)),
        Element("p.message", _prose(finding.message, finding.identifiers)),
        Element("ul.evidence", cited),
        omission(further, "record"),
        Element("p", Element("strong", "Next: "), _prose(finding.advice))
        if finding.role != "consequence"
        else None,
    )


def by_record(finding: Finding) -> list[list[Citation]]:
    """The citations that the page has room for, those of one record together."""
    found: dict[int, list[Citation]] = {}
    for citation in finding.evidence:
        found.setdefault(citation.record, []).append(citation)
    return list(found.values())[:_MOST_CITED]


def _prose(text: str, identifiers: Sequence[Identifier] = ()) -> Content:
    """Identifiers, and what backticks mark, are set as code."""
    parts = text.split("`") if text.count("`") % 2 == 0 else [text]
    return [
        Element("code.id", span.text) if number % 2 or span.identifier else span.text
        for number, part in enumerate(parts)
        for span in linked(part, identifiers)
    ]


def _place(cite: Cite, records: Records) -> Content:
    name = f"{squeeze(cite.record.artifact.name, 40)}:{cite.record.line}"
    return records.link(cite.record.id, Element("code.name", name, title=cite.record.path), cite.field)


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
                _place(hop.cite, records) if hop.cite else None,
            )
            for hop, sign, value, remark in wording.chain_rows(hops)
        )
        yield table(("Hop", "Session", "Remark", "Record"), rows)
    if len(chains) > _MOST_CHAINS:
        yield omission(len(chains) - _MOST_CHAINS, "session")


def audit(diagnosis: Diagnosis, records: Records) -> Iterator[Content]:
    items = diagnosis.shown_audit.items
    if not items:
        return
    unsettled = wording.open_items(diagnosis.shown_audit)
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
    yield Element("p", wording.audit_headline(diagnosis.shown_audit))
    yield tables[0] if unsettled else None
    yield fold(count(len(settled), "settled item"), tables[1]) if settled else None
    yield omission(sum(max(len(listed) - _MOST_ITEMS, 0) for listed in (unsettled, settled)), "item")
