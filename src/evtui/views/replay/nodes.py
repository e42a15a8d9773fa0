"""The nodes of the Replay tree, and how they are drawn."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from evtui.formats import acm
from evtui.formats.identifiers import Identifier
from evtui.formats.summary import summarise
from evtui.model import Cite
from evtui.model.bundles import Entry, outcomes
from evtui.model.bundles.flaws import Flaw
from evtui.views.rows import Link, Row, Span, Tone
from evtui.views.wrapping import clip, fold_mark, measure, paragraph

GOOD, BAD, MISSING = Span("✓ ", "ok"), Span("✗ ", "error"), Span("? ", "warning")
OPEN, IDLE, PLAIN = Span("… ", "warning"), Span("– ", "dim"), Span("· ", "dim")
_MOST_LINES = 4
_SEALS: dict[str, tuple[str, Tone]] = {
    "mismatch": ("digest mismatch ", "error"),
    "masked": ("masked ", "warning"),
}


@dataclass(frozen=True, slots=True)
class Node:
    key: str
    sign: Span
    label: Sequence[Span]
    cite: Cite | None = None
    identifier: Identifier | None = None
    children: "Callable[[], Sequence[Node]] | None" = None
    is_open: bool = False
    holds: Sequence[Cite] = ()
    """The records that it stands for unless it is open."""
    stands_for: Sequence[Cite] = ()
    """Those that it stands for even then."""
    wraps: bool = False


def role(name: str) -> Span:
    return Span(f"{name:<7} ", "strong")


def remarks(*texts: str) -> list[Span]:
    return [Span("  " + " · ".join(filter(None, texts)), "dim")] if any(texts) else []


def flaw_nodes(flaws: Sequence[Flaw]) -> list[Node]:
    return [
        Node(
            f"flaw {number}",
            MISSING if flaw.is_absence else BAD,
            [Span(flaw.message, "warning" if flaw.is_absence or flaw.is_minor else "error")],
            flaw.cites[0],
            wraps=True,
        )
        for number, flaw in enumerate(flaws)
    ]


def entry_sign(entry: Entry) -> Span:
    details = entry.details
    good: bool | None = None
    if entry.step == "policy":
        good = outcomes.decision(details, entry.type).allowed
    elif entry.step == "check":
        good = outcomes.check(details).passed
    elif entry.step in ("end", "summary", "error") or (
        entry.step == "tool" and details.string("stage") != "start"
    ):
        good = entry.step != "error" and details.string("stage") != "error"
    return BAD if good is False or entry.seal.state == "mismatch" else GOOD if good else PLAIN


def _sentence(entry: Entry) -> str:
    """A summary template cannot turn true and false into words."""
    subject = entry.task or "the run"
    if entry.step == "policy" and (made := outcomes.decision(entry.details, entry.type)).allowed is not None:
        said = f"Policy {'allowed' if made.allowed else 'denied'} {'the result of ' * made.is_after}{subject}"
        return said + (made.reason and f": {made.reason}")
    if entry.step == "check" and (check := outcomes.check(entry.details)).passed is not None:
        said = f"Verification of {subject} {'passed' if check.passed else 'failed'}"
        return said + (f": {'; '.join(check.expressions)}" if check.expressions else "")
    return summarise(acm.LEDGER, entry.type, entry.data, entry.type)


def entry_label(entry: Entry, id_width: int = 0) -> list[Span]:
    seal = Span(*_SEALS.get(entry.seal.state, ("", "plain")))
    return [Span(f"{entry.id:<{id_width}} ", "dim"), seal, Span(_sentence(entry))]


def entry_nodes(entries: Sequence[Entry]) -> list[Node]:
    widest = max((len(entry.id) for entry in entries), default=0)
    return [
        Node(f"entry {number}", entry_sign(entry), entry_label(entry, widest), entry.details.cite)
        for number, entry in enumerate(entries)
    ]


def draw(
    nodes: Sequence[Node], width: int, toggled: frozenset[str], above: str = "", guide: str = ""
) -> Iterator[Row]:
    """`guide` is the lines of the levels above. The top level has none."""
    for node in nodes:
        key = f"{above}/{node.key}"
        expanded = node.is_open != (key in toggled) if node.children else None
        is_last = node is nodes[-1]
        branch, below = ("", "") if not above else ("└", " ") if is_last else ("├", "│")
        mark = fold_mark(expanded) if expanded is not None or not above else Span("─ ", "dim")
        lead = [Span(guide + branch, "dim"), mark, node.sign]
        cite = node.cite
        row = Row(
            key,
            tuple(node.label),
            cite.record.id if cite else None,
            cite.field if cite else "",
            node.identifier,
            Link("timeline" if cite.record.format is acm.LEDGER else "", cite.record.id, cite.field)
            if cite
            else None,
            expanded,
            also=tuple(
                dict.fromkeys(c.record.id for c in (*node.stands_for, *(() if expanded else node.holds)))
            ),
        )
        if node.wraps and width > 2 * measure(lead):
            yield from paragraph(row, width, lead, [Span(guide + below, "dim")], _MOST_LINES)
        else:
            yield replace(row, spans=clip([*lead, *node.label], width))
        if expanded and node.children:
            yield from draw(node.children(), width, toggled, key, guide + below + (" " if above else ""))
