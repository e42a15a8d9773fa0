"""The session chain as a table: the ID at each hop, and the first place where it is lost or changes."""

from collections.abc import Iterator, Sequence

from evtui.diagnosis.results import Diagnosis
from evtui.formats.identifiers import Identifier
from evtui.model.sessions.chains import Chain
from evtui.model.sessions.hops import Hop, State, first_break
from evtui.rules.naming import ids
from evtui.text import count, one_line, short_id
from evtui.views.rows import Link, Row, Span, Tone
from evtui.views.wrapping import clip, heading, pad, paragraph, separated, shortened

_LOOKS: dict[State, tuple[str, Tone]] = {
    "same": ("✓ same", "ok"),
    "changed": ("≠ changed", "error"),
    "lost": ("✗ lost", "error"),
    "unrecorded": ("· not captured", "dim"),
}
_MOST_CHAINS = 3
WHOLE_IDS_FROM = 96


def rows(diagnosis: Diagnosis, width: int, toggled: frozenset[str]) -> Iterator[Row]:
    """The chains that a session finding is about, or else the only chain."""
    about = {
        subject
        for finding in diagnosis.findings
        if finding.failure_class == "session_correlation" and finding.role != "note"
        for subject in finding.subjects
    }
    chains = diagnosis.session_chains
    at_fault = [(chain, hops) for chain, hops in chains if about and about & {*ids(chain, *chain.runs)}]
    for number, (chain, hops) in enumerate(at_fault or (chains if len(chains) == 1 else ())):
        if sum(hop.state != "unrecorded" for hop in hops) > 1:
            key = f"chain:{number}"
            is_usually_open = number < _MOST_CHAINS and (bool(about) or diagnosis.verdict == "pass")
            yield from _table(key, chain, hops, width, is_usually_open != (key in toggled))


def _table(key: str, chain: Chain, hops: Sequence[Hop], width: int, is_open: bool) -> Iterator[Row]:
    broken = first_break(hops)
    recorded = sum(hop.state == "same" for hop in hops)
    remark = [Span(f"one ID at {count(recorded, 'hop')}", "dim")]
    if broken:
        verb = "is first lost" if broken.state == "lost" else "first changes"
        remark = [Span(f"the ID {verb} at: {broken.name}", "error")]
    named = Span(short_id(chain.session), identifier=Identifier("session", chain.session))
    yield heading(key, "Session chain", width, separated([named, *remark]), expanded=is_open)
    if not is_open:
        return
    shown = [
        hop.value if width >= WHOLE_IDS_FROM and len(hop.value) <= 36 else short_id(hop.value) for hop in hops
    ]
    for hop, value in zip(hops, shown, strict=True):
        yield from _hop(f"{key}:{hop.name}", hop, (value, max(map(len, shown))), hop is broken, width)
    if broken and (tie := chain.hook_tie or next(iter(chain.run_ties.values()), None)):
        said = Span(f"{'It is' if tie.certain else 'It is likely'} one session: {tie.reason}.")
        record, field = tie.cites[0].record.id, tie.cites[0].field
        row = Row(f"{key}:tie", (said,), record, field, link=Link(record=record, field=field))
        yield from paragraph(row, width, [Span("  ")])


def _hop(key: str, hop: Hop, shown: tuple[str, int], is_break: bool, width: int) -> list[Row]:
    word, tone = _LOOKS[hop.state]
    name = (
        Span("► " if is_break else "  ", "error"),
        *pad([Span(hop.name, "strong" if is_break else "plain")], 18),
    )
    if hop.cite is None:
        return [Row(key, clip((*name, Span(word, tone)), width), selectable=False)]
    identifier = Identifier("session", hop.value) if hop.value else None
    value = Span(shown[0], identifier=identifier)
    lead = (
        *name,
        *pad([Span(word, "alert" if is_break else tone)], 11),
        *pad([value if hop.value else Span("none", "dim")], max(shown[1], 4) + 2),
    )
    place = "" if is_break else hop.cite.field if hop.value else "no session ID"
    said = Span(one_line(shortened(hop.note), 120) or place, "dim")
    record, field = hop.cite.record.id, hop.cite.field
    spans = separated([Span("first break", "error") if is_break else None, said])
    return paragraph(
        Row(key, tuple(spans), record, field, identifier, Link("", record, field)), width, lead, most=2
    )
