"""The nodes of the Replay tree, and how they are drawn."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace

from evtui.formats.identifiers import Identifier
from evtui.model.bundles import BundlePart, Flaw, LedgerEntry
from evtui.model.bundles.ledger import is_in_ledger_file
from evtui.model.facts import Cite
from evtui.text import one_line
from evtui.views.rows import Folds, Link, Row, Segment, Tone
from evtui.views.symbols import AUDIT_STATUSES, OUTCOMES
from evtui.views.wrapping import clip, fold_mark, measure, paragraph

GOOD, BAD = OUTCOMES["ok"].segment(), OUTCOMES["failed"].segment()
OPEN, IDLE = OUTCOMES["open"].segment(), OUTCOMES["idle"].segment()
MISSING, PLAIN = AUDIT_STATUSES["missing"].segment(), AUDIT_STATUSES["not_recorded"].segment()
SYMBOLS = {True: GOOD, False: BAD, None: PLAIN}
"""The symbol for success, failure and an unknown outcome."""
_MOST_LINES = 4
_DIGESTS: dict[str, tuple[str, Tone]] = {
    "mismatch": ("digest mismatch ", "error"),
    "masked": ("masked ", "warning"),
}


@dataclass(frozen=True, slots=True)
class ReplayNode:
    key: str
    symbol: Segment
    label: Sequence[Segment]
    cite: Cite | None = None
    _: KW_ONLY
    identifier: Identifier | None = None
    children: "Callable[[], Sequence[ReplayNode]] | None" = None
    """Builds the child nodes. Called only when the node is open."""
    is_open: bool = False
    folded_cites: Sequence[Cite] = ()
    """The records that the node represents only while it is closed."""
    other_cites: Sequence[Cite] = ()
    """The records besides `cite` that the node represents whether open or closed."""
    wraps: bool = False


def role(name: str) -> Segment:
    return Segment(f"{name:<7} ", "strong")


def remarks(*texts: str) -> list[Segment]:
    return [Segment("  " + " · ".join(filter(None, texts)), "dim")] if any(texts) else []


def preview(part: BundlePart) -> Segment:
    return Segment(one_line(part.as_text, 240))


def cites(found: Iterable[LedgerEntry | BundlePart]) -> list[Cite]:
    return [each.cite for each in found]


def flaw_nodes(flaws: Sequence[Flaw]) -> list[ReplayNode]:
    return [
        ReplayNode(
            f"flaw {number}",
            MISSING if flaw.is_absence else BAD,
            [Segment(flaw.message, "warning" if flaw.is_absence or flaw.is_minor else "error")],
            flaw.cites[0],
            wraps=True,
        )
        for number, flaw in enumerate(flaws)
    ]


def entry_symbol(entry: LedgerEntry) -> Segment:
    return BAD if entry.digest.state == "mismatch" else SYMBOLS[entry.went_well]


def explained(statement: str, explanation: str) -> str:
    return f"{statement}: {explanation}" if explanation else statement


def _sentence(entry: LedgerEntry) -> str:
    """Describes an entry. Policy and check results are worded here, since a summary template cannot word booleans."""
    subject = entry.task or "the run"
    if (policy := entry.policy) and policy.allowed is not None:
        judged = f"the result of {subject}" if policy.is_after else subject
        return explained(f"Policy {'allowed' if policy.allowed else 'denied'} {judged}", policy.reason)
    if (check := entry.check) and check.passed is not None:
        outcome = "passed" if check.passed else "failed"
        return explained(f"Verification of {subject} {outcome}", "; ".join(check.expressions))
    return entry.summary


def entry_label(entry: LedgerEntry, id_width: int = 0) -> list[Segment]:
    digest = Segment(*_DIGESTS.get(entry.digest.state, ("", "plain")))
    return [Segment(f"{entry.id:<{id_width}} ", "dim"), digest, Segment(_sentence(entry))]


def entry_nodes(entries: Sequence[LedgerEntry]) -> list[ReplayNode]:
    widest = max((len(entry.id) for entry in entries), default=0)
    return [
        ReplayNode(f"entry {number}", entry_symbol(entry), entry_label(entry, widest), entry.details.cite)
        for number, entry in enumerate(entries)
    ]


def draw(
    nodes: Sequence[ReplayNode], width: int, folds: Folds, parent_key: str = "", guide: str = ""
) -> Iterator[Row]:
    """Yields the tree's rows. `parent_key` and `guide`, the outer levels' tree lines, are empty at the top level."""
    for node in nodes:
        key = f"{parent_key}/{node.key}"
        expanded = folds.is_open(key, by_default=node.is_open) if node.children else None
        if parent_key:
            branch, below = ("└", " ") if node is nodes[-1] else ("├", "│")
            mark = fold_mark(expanded) if node.children else Segment("─ ", "dim")
            inner_guide = f"{guide}{below} "
        else:
            branch = below = inner_guide = ""
            mark = fold_mark(expanded)
        lead = [Segment(guide + branch, "dim"), mark, node.symbol]
        row = _row(node, key, expanded)
        if node.wraps and width > 2 * measure(lead):
            hang = f"{inner_guide}│" if expanded else guide + below
            yield from paragraph(row, width, lead, [Segment(hang, "dim")], _MOST_LINES)
        else:
            yield replace(row, segments=clip([*lead, *node.label], width))
        if expanded and node.children:
            yield from draw(node.children(), width, folds, key, inner_guide)


def _row(node: ReplayNode, key: str, expanded: bool | None) -> Row:
    represented = node.other_cites if expanded else (*node.other_cites, *node.folded_cites)
    other_records = tuple(dict.fromkeys(cite.record.id for cite in represented))
    row = Row(
        key, tuple(node.label), identifier=node.identifier, expanded=expanded, other_records=other_records
    )
    if node.cite is None:
        return row
    return replace(row, record=node.cite.record.id, field=node.cite.field, link=link(node.cite))


def link(cite: Cite) -> Link:
    return Link("timeline" if is_in_ledger_file(cite) else "", cite.record.id, cite.field)
