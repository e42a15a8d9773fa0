"""The ledger in the Replay pane: a row for each entry, and the tree's Ledger and Package nodes."""

from collections import Counter
from collections.abc import Iterator, Sequence

from evtui.audit.bundles import packaging
from evtui.model.bundles import Bundle, Flaw, LedgerEntry
from evtui.text import count
from evtui.views.replay.nodes import (
    BAD,
    GOOD,
    IDLE,
    PLAIN,
    ReplayNode,
    cites,
    entry_label,
    entry_nodes,
    entry_symbol,
    flaw_nodes,
    link,
    remarks,
    role,
)
from evtui.views.rows import Row, Segment
from evtui.views.symbols import AUDIT_STATUSES
from evtui.views.wrapping import clip

_DIGEST_WORDS = {
    "match": "match",
    "masked": "masked",
    "unverifiable": "unverifiable",
    "absent": "without a digest",
}
_ALL_DIGESTS = {"match": "digests match", "unverifiable": "hashes unverifiable", "absent": "no digests"}


def entry_rows(bundle: Bundle, key: str, width: int) -> Iterator[Row]:
    widest = max((len(entry.id) for entry in bundle.ledger), default=0)
    gaps = {flaw.cites[0]: flaw for flaw in bundle.flaws if flaw.kind == "ledger-gap"}
    for number, entry in enumerate(bundle.ledger):
        if gap := gaps.get(entry.id_cite):
            gap_text = Segment(f"✗ gap: {gap.message.partition(':')[0].removeprefix('The ')}", "error")
            yield Row(f"{key} gap {number}", clip([gap_text], width), selectable=False)
        cite = entry.details.cite
        task = branch.target if (branch := entry.branch) else entry.task
        yield Row(
            f"{key} {number}",
            clip([entry_symbol(entry), *entry_label(entry, widest)], width),
            record=cite.record.id,
            field=cite.field,
            identifier=bundle.task_identifier(task) if task else None,
            link=link(cite),
        )


def ledger_node(bundle: Bundle, flaws: Sequence[Flaw], unplaced: Sequence[LedgerEntry]) -> ReplayNode:
    """`unplaced` holds the entries that no other node represents."""
    ledger = bundle.ledger
    digests: Counter[str] = Counter(entry.digest.state for entry in ledger)
    unread = sum(file.problems for file in bundle.damaged_ledgers)
    label = [role("Ledger"), Segment(count(len(ledger), "entry", "entries"))]
    if digests["mismatch"]:
        label.append(
            Segment(f"  {count(digests['mismatch'], 'digest mismatch', 'digest mismatches')}", "error")
        )
    if unread:
        label.append(Segment(f"  {count(unread, 'unreadable line')}", "error"))
    alike = [words for state, words in _ALL_DIGESTS.items() if 0 < digests[state] == len(ledger)]
    label += remarks(
        *alike or [f"{digests[state]:,} {word}" for state, word in _DIGEST_WORDS.items() if digests[state]]
    )
    symbol = GOOD if digests["match"] else PLAIN
    if digests["mismatch"] or unread or any(flaw.topic == "sequence" for flaw in bundle.flaws):
        symbol = BAD
    changed = [entry for entry in ledger if entry.digest.state == "mismatch" and entry.task]
    entries = [*changed, *unplaced]
    return ReplayNode(
        "ledger",
        symbol,
        label,
        ledger[0].cite if ledger else None,
        children=(lambda: [*flaw_nodes(flaws), *entry_nodes(entries)]) if flaws or entries else None,
        is_open=bool(flaws or changed),
        folded_cites=cites(unplaced),
    )


def packaging_nodes(bundle: Bundle) -> Iterator[ReplayNode]:
    item, held = packaging(bundle), cites(bundle.logged("packaging"))
    if bundle.checkpoint and not held:
        return
    if not held:
        symbol, text = IDLE, Segment("not recorded", "dim")
    elif item.status == "not_recorded":
        symbol, text = PLAIN, Segment("created, but not timed")
    else:
        symbol = AUDIT_STATUSES[item.status].segment()
        text = Segment(item.detail, "warning" if item.falls_short else "plain")
    cite = next(iter(item.evidence), None)
    yield ReplayNode("packaging", symbol, [role("Package"), text], cite, folded_cites=held, wraps=True)
