"""The ledger in the Replay pane: its steps, its node in the tree, and the packaging that it records."""

from collections import Counter
from collections.abc import Iterator, Sequence

from evtui.audit.bundles import packaging
from evtui.formats import acm
from evtui.formats.identifiers import Identifier
from evtui.model.bundles import Bundle, Entry, outcomes
from evtui.model.bundles.flaws import Flaw
from evtui.text import count
from evtui.views.replay.nodes import (
    BAD,
    GOOD,
    IDLE,
    MISSING,
    PLAIN,
    Node,
    entry_label,
    entry_nodes,
    entry_sign,
    flaw_nodes,
    remarks,
    role,
)
from evtui.views.rows import Link, Row, Span
from evtui.views.wrapping import clip

_PACKAGING_SIGNS = {"met": GOOD, "violated": BAD, "missing": MISSING}
_SEAL_WORDS = {
    "match": "match",
    "masked": "masked",
    "unverifiable": "unverifiable",
    "absent": "without a digest",
}
_ALL_SEALS = {"match": "digests match", "unverifiable": "hashes unverifiable", "absent": "no digests"}


def steps(bundle: Bundle, key: str, width: int) -> Iterator[Row]:
    widest = max((len(entry.id) for entry in bundle.ledger), default=0)
    for number, entry in enumerate(bundle.ledger):
        record, field = entry.cite.record.id, entry.details.cite.field
        task = outcomes.guard(entry)[1] if entry.step == "guard" else entry.task
        yield Row(
            f"{key} {number}",
            clip([entry_sign(entry), *entry_label(entry, widest)], width),
            record,
            field,
            Identifier("task", task, bundle.root or ".") if task else None,
            Link("" if bundle.checkpoint else "timeline", record, field),
        )


def ledger_node(bundle: Bundle, flaws: Sequence[Flaw], loose: Sequence[Entry]) -> Node:
    """`loose` is the entries that no other node stands for."""
    ledger = bundle.ledger
    seals: Counter[str] = Counter(entry.seal.state for entry in ledger)
    unread = sum(file.problems for file in bundle.damaged_files(acm.LEDGER))
    label = [role("Ledger"), Span(count(len(ledger), "entry", "entries"))]
    if seals["mismatch"]:
        label.append(Span(f"  {count(seals['mismatch'], 'digest mismatch', 'digest mismatches')}", "error"))
    if unread:
        label.append(Span(f"  {count(unread, 'unreadable line')}", "error"))
    alike = [words for state, words in _ALL_SEALS.items() if 0 < seals[state] == len(ledger)]
    label += remarks(
        *alike or (f"{seals[state]:,} {word}" for state, word in _SEAL_WORDS.items() if seals[state])
    )
    is_broken = seals["mismatch"] or unread or any(flaw.topic == "sequence" for flaw in bundle.flaws)
    changed = [entry for entry in ledger if entry.seal.state == "mismatch" and entry.task]
    entries = [*changed, *loose]
    return Node(
        "ledger",
        BAD if is_broken else GOOD if seals["match"] else PLAIN,
        label,
        ledger[0].cite if ledger else None,
        children=(lambda: [*flaw_nodes(flaws), *entry_nodes(entries)]) if flaws or entries else None,
        is_open=bool(flaws or changed),
        holds=[entry.cite for entry in loose],
    )


def packaging_nodes(bundle: Bundle) -> Iterator[Node]:
    item, held = packaging(bundle), [entry.cite for entry in bundle.ledger if entry.step == "packaging"]
    if held or not bundle.checkpoint:
        said = (
            "created, but not timed"
            if held and item.status == "not_recorded"
            else item.detail or "not recorded"
        )
        label = [role("Package"), Span(said, "warning" if item.falls_short else "plain" if held else "dim")]
        sign = _PACKAGING_SIGNS.get(item.status, PLAIN if held else IDLE)
        yield Node("packaging", sign, label, next(iter(item.evidence), None), holds=held, wraps=True)
