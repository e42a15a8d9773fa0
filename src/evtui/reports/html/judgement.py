"""What was concluded: verdicts, findings, session chains and the audit."""

from collections.abc import Iterator, Mapping, Sequence

from evtui.analysis.sdk.source_excerpts import Excerpt
from evtui.diagnosis.findings import Citation
from evtui.formats.identifiers import Identifier
from evtui.reports.html.markup import Content, Element, fold, omission, table
from evtui.reports.html.records import PageRecords
from evtui.text import count, one_line
from evtui.views import excerpt, symbols
from evtui.views.identifiers import linked
from evtui.views.report.matrix import Matrix, MatrixMember
from evtui.views.report.scenario import (
    ShownAudit,
    ShownChain,
    ShownFinding,
    ShownHop,
    ShownItem,
    ShownProof,
    ShownScenario,
    layer_in_words,
)
from evtui.views.wrapping import squeeze

MOST_FINDINGS = 50
MOST_LINKED = 8
"""Of the records that one finding cites. The others are behind a fold, with only their values."""
_MOST_MEMBERS = 500
_MOST_CHAINS = 5
_MOST_ITEMS = 200


def badge(verdict: str, caveat: str = "") -> Element:
    return Element(f"span.badge.is-{symbols.VERDICTS[verdict].tone}", f"{verdict.upper()} {caveat}".rstrip())


def outcome(scenario: ShownScenario) -> Content:
    """Each layer's own outcome, and the setting."""
    layers = [
        Element(f"li.{symbols.OUTCOMES[each.status].tone}", layer_in_words(each)) for each in scenario.layers
    ]
    return Element("ul.layers", layers), Element("p.dim", scenario.setting)


def overview(matrix: Matrix, anchors: Mapping[str, str]) -> Iterator[Content]:
    """`anchors` are by the scenario's name."""
    room = _MOST_MEMBERS
    for group in matrix.groups:
        members = group.members[:room]
        room -= len(members)
        yield Element("h3", badge(group.verdict), group.title)
        yield Element(
            "ul.members", (_member(member, anchors.get(member.scenario.name)) for member in members)
        )
        yield omission(len(group.members) - len(members), matrix.unit)
    yield [Element("p.dim", line) for line in matrix.coverage_lines]


def _member(member: MatrixMember, anchor: str | None) -> Element:
    name = Element("a.strong", member.name, href=f"#{anchor}") if anchor else Element("strong", member.name)
    title = Element("span.parts", name, Element("span.dim", member.setting))
    if member.cause is None:
        return Element("li", title)
    cause = member.cause.finding
    return Element("li", title, Element("p", _prose(one_line(cause.message, 400), cause.identifiers)))


def chosen_findings(scenario: ShownScenario, records: PageRecords) -> list[ShownFinding]:
    """If records were picked, only those that cite one."""
    if records.picked is None:
        return list(scenario.findings[:MOST_FINDINGS])
    citing = [s for s in scenario.findings if any(records.may_show(p.citation.record) for p in s.proof)]
    return citing[:MOST_FINDINGS]


def findings(scenario: ShownScenario, records: PageRecords) -> Iterator[Content]:
    chosen = chosen_findings(scenario, records)
    if faults := [shown for shown in chosen if shown.finding.role != "note"]:
        yield [_finding(shown, records) for shown in faults]
    elif len(scenario.notes) == len(scenario.findings):
        yield Element("p", "No fault was found.")
    if notes := [shown for shown in chosen if shown.finding.role == "note"]:
        yield fold(count(len(notes), "note"), [_finding(note, records) for note in notes])
    yield omission(len(scenario.findings) - len(chosen), "finding")


def _finding(shown: ShownFinding, records: PageRecords) -> Element:
    finding = shown.finding
    traits = [shown.class_name, finding.severity, *shown.tags]
    if finding.caused_by:
        traits.append(f"follows from #{finding.caused_by}")
    title = Element("span", Element("strong", f"#{finding.id} {shown.title}"), " · ", " · ".join(traits))
    advice = Element("p", Element("strong", "Next: "), _prose(finding.advice))
    return Element(
        f"article.finding.is-{symbols.SEVERITIES[finding.severity].tone}.{finding.role}",
        Element("p.tags", title, Element("code", finding.rule)),
        Element("p.message", _prose(finding.message, finding.identifiers)),
        [_proof(shown, records), _excerpt(finding.excerpt) if finding.excerpt else None],
        None if finding.role == "consequence" else [advice, [_commands(*each) for each in finding.commands]],
    )


def _excerpt(thrown: Excerpt) -> Content:
    lines = (
        (Element("span.dim", margin), Element("mark", text) if is_at_fault else text, "\n")
        for margin, text, is_at_fault in excerpt.lines(thrown)
    )
    return Element("p", excerpt.title(thrown)), Element("pre.pane", lines)


def _commands(label: str, commands: Sequence[str]) -> Content:
    heading = Element("p", Element("strong", label), ", from the project's folder:")
    return heading, Element("pre.fix", "\n".join(commands))


def by_record(shown: ShownFinding) -> list[list[ShownProof]]:
    found: dict[int, list[ShownProof]] = {}
    for proof in shown.proof:
        found.setdefault(proof.citation.record, []).append(proof)
    return list(found.values())


def _proof(shown: ShownFinding, records: PageRecords) -> Iterator[Content]:
    def item(proofs: Sequence[ShownProof], *, is_linked: bool) -> Element:
        record, place = proofs[0].citation.record, Element("code", proofs[0].place)
        values = map(_value, proofs) if records.may_show(record) else None
        return Element("li", records.link(record, place) if is_linked else place, values)

    cited = by_record(shown)
    yield Element("ul.evidence", (item(proofs, is_linked=True) for proofs in cited[:MOST_LINKED]))
    if further := [item(proofs, is_linked=False) for proofs in cited[MOST_LINKED:]]:
        yield fold(count(len(further), "more record"), Element("ul.evidence", further))


def _value(proof: ShownProof) -> Element:
    return Element("code.value", (Element(f"span.{segment.tone}", segment.text) for segment in proof.value))


def _prose(text: str, identifiers: Sequence[Identifier] = ()) -> Content:
    """Identifiers, and what backticks mark, are set as code."""
    parts = text.split("`") if text.count("`") % 2 == 0 else [text]
    return [
        Element("code.id", segment.text) if number % 2 or segment.identifier else segment.text
        for number, part in enumerate(parts)
        for segment in linked(part, identifiers)
    ]


def _place(citation: Citation, records: PageRecords) -> Content:
    name = f"{squeeze(citation.path.rpartition('/')[2], 40)}:{citation.line}"
    return records.link(citation.record, Element("code.name", name, title=citation.path), citation.field)


def session_chains(chains: Sequence[ShownChain], records: PageRecords) -> Iterator[Content]:
    ranked = sorted(chains, key=lambda chain: (not chain.is_at_fault, chain.first_break is None))
    for chain in ranked[:_MOST_CHAINS]:
        yield table(("Hop", "Session", "Remark", "Record"), (_hop(hop, records) for hop in chain.hops))
    if len(chains) > _MOST_CHAINS:
        yield omission(len(chains) - _MOST_CHAINS, "session")


def _hop(hop: ShownHop, records: PageRecords) -> list[Content]:
    value_tone = "plain" if hop.state == "same" else hop.appearance.tone
    return [
        Element(f"span.name.{hop.appearance.tone}", f"{hop.appearance.symbol} {hop.name}"),
        Element(f"code.name.{value_tone}", one_line(hop.value_in_words, 80)),
        one_line(hop.remark),
        _place(hop.citation, records) if hop.citation else None,
    ]


def audit(shown: ShownAudit, records: PageRecords) -> Iterator[Content]:
    def listed(items: Sequence[ShownItem]) -> Content:
        rows = (_item(item, records) for item in items[:_MOST_ITEMS])
        return table(("Status", "Section", "Item", "Detail"), rows), omission(
            len(items) - _MOST_ITEMS, "item"
        )

    if shown.items:
        yield Element("p", shown.headline)
    if unsettled := shown.unsettled:
        yield listed(unsettled)
    if settled := [item for item in shown.items if item not in unsettled]:
        yield fold(count(len(settled), "settled item"), listed(settled))


def _item(item: ShownItem, records: PageRecords) -> list[Content]:
    place = _place(item.evidence[0], records) if item.evidence else None
    return [
        Element(f"span.name.{item.appearance.tone}", item.appearance.word),
        item.section,
        _prose(item.title),
        (_prose(one_line(item.detail, 600)), " ", place),
    ]
