"""The session chain as a table: the ID at each hop, and the first place where it is lost or changes."""

from collections.abc import Iterator

from evtui.formats.identifiers import Identifier
from evtui.text import count, one_line, short_id
from evtui.views.identifiers import shortened
from evtui.views.report.scenario import ShownChain, ShownHop, ShownScenario
from evtui.views.rows import Folds, Link, Row, Segment
from evtui.views.wrapping import clip, heading, pad, paragraph, separated

WHOLE_IDS_FROM = 96
_MOST_OPEN = 3
_LONGEST_WHOLE_ID = 36


def rows(scenario: ShownScenario, width: int, folds: Folds) -> Iterator[Row]:
    """The chains at fault, or else the only chain."""
    chains = scenario.chains_at_fault
    if not chains and len(scenario.chains) == 1:
        chains = list(scenario.chains)
    for number, chain in enumerate(chains):
        if sum(hop.state != "unrecorded" for hop in chain.hops) > 1:
            key = f"chain:{number}"
            is_of_interest = chain.is_at_fault or scenario.verdict == "pass"
            is_open = folds.is_open(key, by_default=is_of_interest and number < _MOST_OPEN)
            named = Segment(short_id(chain.session), identifier=Identifier("session", chain.session))
            yield heading(key, "Session chain", width, separated([named, _gist(chain)]), expanded=is_open)
            if is_open:
                yield from _table(key, chain, width)


def _gist(chain: ShownChain) -> Segment:
    if broken := chain.first_break:
        verb = "is first lost" if broken.state == "lost" else "first changes"
        return Segment(f"the ID {verb} at: {broken.name}", "error")
    if failed := next((hop for hop in chain.hops if hop.state == "failed"), None):
        return Segment(f"one ID, which does not lead to the run at: {failed.name}", "error")
    return Segment(f"one ID at {count(sum(hop.state == 'same' for hop in chain.hops), 'hop')}", "dim")


def _table(key: str, chain: ShownChain, width: int) -> Iterator[Row]:
    values = [_value(hop, width) for hop in chain.hops]
    column = max(len(value.text) for value in values) + 2
    for hop, value in zip(chain.hops, values, strict=True):
        yield from _hop(f"{key}:{hop.name}", hop, value, column, width)
    if chain.first_break and chain.evidence:
        record, field = chain.evidence.citation.record, chain.evidence.citation.field
        link = Link(record=record, field=field)
        row = Row(f"{key}:tie", (Segment(chain.evidence.sentence),), record, field, link=link)
        yield from paragraph(row, width, [Segment("  ")])


def _value(hop: ShownHop, width: int) -> Segment:
    if not hop.value:
        return Segment("none", "dim")
    is_whole = width >= WHOLE_IDS_FROM and len(hop.value) <= _LONGEST_WHOLE_ID
    return Segment(
        hop.value if is_whole else short_id(hop.value), identifier=Identifier("session", hop.value)
    )


def _hop(key: str, hop: ShownHop, value: Segment, column: int, width: int) -> list[Row]:
    state = hop.appearance.segment(hop.appearance.word)
    if hop.citation is None:
        return [Row(key, clip((*pad([Segment(f"  {hop.name}")], 20), state), width), selectable=False)]
    record, field = hop.citation.record, hop.citation.field
    note = one_line(shortened(hop.note), 120)
    if hop.is_first_break:
        name = [Segment("► ", "error"), Segment(hop.name, "strong")]
        state = Segment(state.text, "alert")
        remark = separated([Segment("first break", "error"), Segment(note, "dim")])
    else:
        name = [Segment(f"  {hop.name}")]
        remark = [Segment(note or (field if hop.value else "no session ID"), "dim")]
    row = Row(key, tuple(remark), record, field, value.identifier, link=Link(record=record, field=field))
    return paragraph(row, width, (*pad(name, 20), *pad([state], 11), *pad([value], column)), most=2)
