"""A replay bundle's audit items: its contents, joins, hashes and packaging."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evtui.audit.bundle_contents import gaps
from evtui.audit.items import SHORTFALLS, AuditItem, Status
from evtui.formats import acm
from evtui.model import Cite
from evtui.model.bundles import Bundle, Entry, Part
from evtui.model.bundles.flaws import Flaw
from evtui.text import count, duration, listing

CONTENTS, JOINS, HASHES, PACKAGING = "Bundle contents", "Bundle joins", "Bundle hashes", "Packaging"
PACKAGING_LIMIT = 120_000

_JOINS = {
    "goal-id": "Goal ID",
    "run-id": "Run ID",
    "context-ref": "Context reference",
    "plan-id": "Plan ID",
    "spec-copy": "Task specs match the plan",
    "task-ids": "Tasks belong to the plan",
    "results": "Results match the ledger",
    "sequence": "Ledger is unbroken",
}


def items(bundles: Sequence[Bundle]) -> list[AuditItem]:
    """Of several bundles, each item shows the one that fares worst."""
    if len(bundles) == 1:
        return list(of_bundle(bundles[0]))
    by_id = defaultdict(list)
    for bundle in bundles:
        for item in of_bundle(bundle):
            by_id[item.id].append(replace(item, detail=f"{bundle.id}: {item.detail}".removesuffix(": ")))
    order = (*SHORTFALLS, "unverifiable", "met", "not_recorded", "not_applicable")
    return [min(found, key=lambda item: order.index(item.status)) for found in by_id.values()]


def of_bundle(bundle: Bundle) -> Iterator[AuditItem]:
    yield from _contents(bundle)
    for topic, title in _JOINS.items():
        yield _flawed(JOINS, topic, title, bundle) or _join(bundle, topic, title)
    yield from (_ledger_hashes(bundle), _context_hash(bundle), *_signatures(bundle), packaging(bundle))


def _item(section: str, id: str, title: str, status: Status, detail: str, *cites: Cite | None) -> AuditItem:
    return AuditItem(section, f"bundle.{id}", title, status, detail, tuple(filter(None, cites)))


def _flawed(section: str, topic: str, title: str, bundle: Bundle) -> AuditItem | None:
    flaws = [flaw for flaw in bundle.flaws if flaw.topic == topic]
    return _of_flaws(section, topic, title, flaws) if flaws else None


def _of_flaws(section: str, id: str, title: str, flaws: list[Flaw]) -> AuditItem:
    status: Status = "missing" if flaws[0].is_absence else "violated"
    more = f" There are {len(flaws) - 1:,} more." if flaws[1:] else ""
    return _item(section, id, title, status, flaws[0].message + more, *flaws[0].cites)


def _join(bundle: Bundle, topic: str, title: str) -> AuditItem:
    if compared := bundle.compared.get(topic):
        return _item(JOINS, topic, title, "met", *compared)
    return _item(JOINS, topic, title, "not_applicable", "nothing to compare")


def _contents(bundle: Bundle) -> Iterator[AuditItem]:
    """The seven minimum contents, and the required fields."""
    plan, specs, ledger, lacking = bundle.selected, list(bundle.specs.values()), bundle.ledger, gaps(bundle)
    rows: dict[str, tuple[str, Sequence[Part | Entry | None], str]] = {
        "goal": ("Goal card", [bundle.goal], bundle.goal_id),
        "context": ("Context packet", [bundle.context], ""),
        "plan": (
            "Selected plan",
            [plan.part] if plan else [],
            f"{plan.id}, of {len(bundle.plans)}" if plan else "",
        ),
        "specs": ("Task specs", specs, count(len(specs), "spec")),
        "ledger": ("Ledger", ledger, count(len(ledger), "entry", "entries")),
        "nucleus": ("Nucleus artifacts", bundle.parts(acm.NUCLEUS), ""),
        "rulesets": ("Policy and verification", bundle.parts(acm.POLICY, acm.VERIFICATION), ""),
    }
    for topic, (title, parts, detail) in rows.items():
        cite = next((part.cite for part in parts if part), None)
        if flawed := _flawed(CONTENTS, topic, title, bundle):
            yield flawed
        elif topic in lacking:
            yield _item(CONTENTS, topic, title, "missing", f"It lacks {listing(lacking[topic])}.", cite)
        elif cite:
            yield _item(CONTENTS, topic, title, "met", detail, cite)
        elif bundle.checkpoint:
            yield _item(CONTENTS, topic, title, "not_applicable", "a checkpoint need not hold it")
        else:
            yield _item(CONTENTS, topic, title, "missing", "It cannot be read.")
    title = "Required fields and files"
    yield _flawed(CONTENTS, "fields", title, bundle) or _item(CONTENTS, "fields", title, "met", "")


def _ledger_hashes(bundle: Bundle) -> AuditItem:
    id, title, ledger = "ledger-digests", "Ledger digests", bundle.ledger
    if flawed := _flawed(HASHES, id, title, bundle):
        return flawed
    states: Counter[str] = Counter(entry.seal.state for entry in ledger)
    cite = ledger[0].cite if ledger else None
    functions = listing(sorted({entry.seal.function for entry in ledger} - {""}))
    words = {
        "match": f"match under {functions}",
        "masked": "masked in the export",
        "unverifiable": "with a hash that nobody defined",
        "absent": "without a digest",
    }
    detail = ", ".join(f"{states[state]:,} {said}" for state, said in words.items() if states[state])
    status: Status = "met" if states["match"] else "not_recorded"
    return _item(
        HASHES,
        id,
        title,
        "unverifiable" if states["masked"] or states["unverifiable"] else status,
        detail,
        cite,
    )


def _context_hash(bundle: Bundle) -> AuditItem:
    id, title, seal = "context-hash", "Context hash", bundle.context_seal
    said: dict[str, tuple[Status, str]] = {
        "match": ("met", f"matches under {seal.function}"),
        "masked": ("unverifiable", "the context holds a masked secret"),
        "unverifiable": ("unverifiable", "nobody defined how it is computed"),
        "absent": ("not_recorded", "the context is named, not hashed" if bundle.context else ""),
    }
    cite = bundle.context.cite if bundle.context else None
    return _flawed(HASHES, id, title, bundle) or _item(HASHES, id, title, *said[seal.state], cite)


def _signatures(bundle: Bundle) -> Iterator[AuditItem]:
    signed = [part.cite for part in bundle.parts(acm.LEDGER_MANIFEST)]
    signed += [
        found.cite for found in [bundle.metadata and bundle.metadata.at("checksum|signature")] if found
    ]
    signed += [entry.cite.at("signature") for entry in bundle.ledger if "signature" in entry.data][:1]
    status: Status = "unverifiable" if signed else "not_recorded"
    detail = "nobody defined how they are computed" if signed else ""
    yield _item(HASHES, "signatures", "Manifest checksum and signatures", status, detail, *signed)


def packaging(bundle: Bundle) -> AuditItem:
    def item(status: Status, detail: str) -> AuditItem:
        cites = [entry.cite for entry in (prepared, created) if entry]
        return _item(
            PACKAGING, "packaging", f"Packaged within {PACKAGING_LIMIT // 1000} s", status, detail, *cites
        )

    last = {entry.type: entry for entry in bundle.ledger if entry.step == "packaging"}
    prepared, created = last.get("REPLAY_PREPARE"), last.get("REPLAY_PACKAGE_CREATED")
    if not prepared:
        return item(
            "not_recorded", "REPLAY_PACKAGE_CREATED has no REPLAY_PREPARE to time it from" if created else ""
        )
    after = bundle.ledger[bundle.ledger.index(prepared) :]
    if late := next(
        (entry for entry in after if entry.step in ("start", "end", "error") and entry.task), None
    ):
        return item("violated", f"Packaging began at {prepared.id}, before task {late.task} had ended.")
    if created not in after or not created:
        return item("missing", f"Packaging began at {prepared.id}, and no REPLAY_PACKAGE_CREATED follows.")
    if created.ts is None or prepared.ts is None:
        return item("not_recorded", "its entries have no time")
    if (took := created.ts - prepared.ts) > PACKAGING_LIMIT:
        return item(
            "violated", f"Packaging took {took / 1000:,.0f} s, over the limit of {PACKAGING_LIMIT // 1000} s."
        )
    return item("met", f"it took {duration(max(took, 0))}")
