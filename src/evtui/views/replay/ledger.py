"""The ledger in the Replay pane: its steps, its node in the tree, and the packaging that it records."""

from collections import Counter
from collections.abc import Iterator, Sequence

from evtui.audit.bundles import packaging
from evtui.model.bundles import Bundle, Flaw, LedgerEntry
from evtui.text import count
from evtui.views.looks import AUDIT_STATUSES
from evtui.views.replay.nodes import (
    BAD,
    GOOD,
    IDLE,
    PLAIN,
    ReplayNode,
    cites,
    entry_label,
    entry_nodes,
    entry_sign,
    flaw_nodes,
    link,
    remarks,
    role,
)
from evtui.views.rows import Row, Span
from evtui.views.wrapping import clip

_SEAL_WORDS = {
    "match": "match",
    "masked": "masked",
    "unverifiable": "unverifiable",
    "absent": "without a digest",
}
_ALL_SEALS = {"match": "digests match", "unverifiable": "hashes unverifiable", "absent": "no digests"}


def steps(bundle: Bundle, key: str, width: int) -> Iterator[Row]:
    widest = max((len(entry.id) for entry in bundle.ledger), default=0)
    gaps = {flaw.cites[0]: flaw for flaw in bundle.flaws if flaw.kind == "ledger-gap"}
    for number, entry in enumerate(bundle.ledger):
        if gap := gaps.get(entry.id_cite):
            words = Span(f"✗ gap: {gap.message.partition(':')[0].removeprefix('The ')}", "error")
            yield Row(f"{key} gap {number}", clip([words], width), selectable=False)
        cite = entry.details.cite
        task = branch.target if (branch := entry.branch) else entry.task
        yield Row(
            f"{key} {number}",
            clip([entry_sign(entry), *entry_label(entry, widest)], width),
            record=cite.record.id,
            field=cite.field,
            identifier=bundle.task_identifier(task) if task else None,
            link=link(cite),
        )


def ledger_node(bundle: Bundle, flaws: Sequence[Flaw], loose: Sequence[LedgerEntry]) -> ReplayNode:
    """`loose` is the entries that no other node stands for."""
    ledger = bundle.ledger
    seals: Counter[str] = Counter(entry.seal.state for entry in ledger)
    unread = sum(file.problems for file in bundle.damaged_ledgers)
    label = [role("Ledger"), Span(count(len(ledger), "entry", "entries"))]
    if seals["mismatch"]:
        label.append(Span(f"  {count(seals['mismatch'], 'digest mismatch', 'digest mismatches')}", "error"))
    if unread:
        label.append(Span(f"  {count(unread, 'unreadable line')}", "error"))
    alike = [words for state, words in _ALL_SEALS.items() if 0 < seals[state] == len(ledger)]
    label += remarks(
        *alike or [f"{seals[state]:,} {word}" for state, word in _SEAL_WORDS.items() if seals[state]]
    )
    sign = GOOD if seals["match"] else PLAIN
    if seals["mismatch"] or unread or any(flaw.topic == "sequence" for flaw in bundle.flaws):
        sign = BAD
    changed = [entry for entry in ledger if entry.seal.state == "mismatch" and entry.task]
    entries = [*changed, *loose]
    return ReplayNode(
        "ledger",
        sign,
        label,
        ledger[0].cite if ledger else None,
        children=(lambda: [*flaw_nodes(flaws), *entry_nodes(entries)]) if flaws or entries else None,
        is_open=bool(flaws or changed),
        holds=cites(loose),
    )


def packaging_nodes(bundle: Bundle) -> Iterator[ReplayNode]:
    item, held = packaging(bundle), cites(bundle.logged("packaging"))
    if bundle.checkpoint and not held:
        return
    if not held:
        sign, text = IDLE, Span("not recorded", "dim")
    elif item.status == "not_recorded":
        sign, text = PLAIN, Span("created, but not timed")
    else:
        sign = AUDIT_STATUSES[item.status].span()
        text = Span(item.detail, "warning" if item.falls_short else "plain")
    cite = next(iter(item.evidence), None)
    yield ReplayNode("packaging", sign, [role("Package"), text], cite, holds=held, wraps=True)
