"""The session chain as a table: the ID at each hop, and the first place where it is lost or changes."""

from collections.abc import Iterator

from evtui.analysis.links.hops import Hop
from evtui.diagnosis.results import Diagnosis, SessionChain
from evtui.formats.identifiers import Identifier
from evtui.text import count, one_line, short_id
from evtui.views.identifiers import shortened
from evtui.views.rows import Folds, Link, Row, Segment
from evtui.views.symbols import HOP_STATES
from evtui.views.wrapping import clip, heading, pad, paragraph, separated

WIDTH_FOR_WHOLE_IDS = 96
_MOST_OPEN_CHAINS = 3
_LONGEST_WHOLE_ID = 36


def rows(diagnosis: Diagnosis, width: int, folds: Folds) -> Iterator[Row]:
    """The rows for the chains at fault. If none is at fault and there is only one chain, the rows for that one."""
    chains = diagnosis.chains_at_fault
    if not chains and len(diagnosis.session_chains) == 1:
        chains = diagnosis.session_chains
    is_of_interest = bool(diagnosis.chains_at_fault) or diagnosis.verdict == "pass"
    for number, each in enumerate(chains):
        if sum(hop.state != "unrecorded" for hop in each.hops) > 1:
            key, session = f"chain:{number}", each.chain.session
            is_open = folds.is_open(key, by_default=is_of_interest and number < _MOST_OPEN_CHAINS)
            session_link = Segment(short_id(session), identifier=Identifier("session", session))
            yield heading(
                key, "Session chain", width, separated([session_link, _summary(each)]), expanded=is_open
            )
            if is_open:
                yield from _table(key, each, width)


def _summary(chain: SessionChain) -> Segment:
    if broken := chain.first_break:
        verb = "is first lost" if broken.state == "lost" else "first changes"
        return Segment(f"the ID {verb} at: {broken.name}", "error")
    if failed := next((hop for hop in chain.hops if hop.state == "failed"), None):
        return Segment(f"one ID, which does not lead to the run at: {failed.name}", "error")
    return Segment(f"one ID at {count(sum(hop.state == 'same' for hop in chain.hops), 'hop')}", "dim")


def _table(key: str, session: SessionChain, width: int) -> Iterator[Row]:
    (chain, hops), broken = session, session.first_break
    values = [_value(hop, width) for hop in hops]
    column = max(len(value.text) for value in values) + 2
    for hop, value in zip(hops, values, strict=True):
        yield from _hop(f"{key}:{hop.name}", hop, value, column, width, is_first_break=hop is broken)
    if broken and (evidence := chain.hook_evidence or next(iter(chain.run_evidence.values()), None)):
        claim = "It is one session" if evidence.certain else "It is likely one session"
        record, field = evidence.cites[0].record.id, evidence.cites[0].field
        link = Link(record=record, field=field)
        row = Row(f"{key}:evidence", (Segment(f"{claim}: {evidence.reason}."),), record, field, link=link)
        yield from paragraph(row, width, [Segment("  ")])


def _value(hop: Hop, width: int) -> Segment:
    if not hop.value:
        return Segment("none", "dim")
    is_whole = width >= WIDTH_FOR_WHOLE_IDS and len(hop.value) <= _LONGEST_WHOLE_ID
    return Segment(
        hop.value if is_whole else short_id(hop.value), identifier=Identifier("session", hop.value)
    )


def _hop(key: str, hop: Hop, value: Segment, column: int, width: int, *, is_first_break: bool) -> list[Row]:
    state = HOP_STATES[hop.state].segment(HOP_STATES[hop.state].word)
    if hop.cite is None:
        return [Row(key, clip((*pad([Segment(f"  {hop.name}")], 20), state), width), selectable=False)]
    record, field = hop.cite.record.id, hop.cite.field
    note = one_line(shortened(hop.note), 120)
    if is_first_break:
        name = [Segment("► ", "error"), Segment(hop.name, "strong")]
        state = Segment(state.text, "alert")
        remark = separated([Segment("first break", "error"), Segment(note, "dim")])
    else:
        name = [Segment(f"  {hop.name}")]
        remark = [Segment(note or (field if hop.value else "no session ID"), "dim")]
    row = Row(key, tuple(remark), record, field, value.identifier, link=Link(record=record, field=field))
    return paragraph(row, width, (*pad(name, 20), *pad([state], 11), *pad([value], column)), most=2)
