"""A replay bundle's audit items: its contents, joins, hashes and packaging."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evtui.audit.bundle_contents import gaps
from evtui.audit.items import SHORTFALLS, AuditItem, Status
from evtui.model.bundles import Bundle, BundlePart, LedgerEntry, specification
from evtui.model.facts import Cite
from evtui.text import count, duration, listing

CONTENTS, JOINS, HASHES, PACKAGING = "Bundle contents", "Bundle joins", "Bundle hashes", "Packaging"
SPECIFICATION, REPLAY = "Specification", "Replay"
PACKAGING_LIMIT = 120_000

_JOINS = {
    "goal-id": "Goal ID",
    "run-id": "Run ID",
    "context-ref": "Context reference",
    "plan-id": "Plan ID",
    "spec-copy": "Task specs match the plan",
    "task-ids": "Tasks belong to the plan",
    "results": "Results match the ledger",
    "inputs": "Inputs and capabilities match",
    "expressions": "Guards and checks match",
    "model-calls": "Model calls match the ledger",
    "sequence": "Ledger is unbroken",
}


@dataclass(frozen=True, slots=True)
class _Requirement:
    section: str
    topic: str
    title: str

    def item(self, status: Status, detail: str = "", *cites: Cite | None) -> AuditItem:
        evidence = tuple(filter(None, cites))
        return AuditItem(self.section, f"bundle.{self.topic}", self.title, status, detail, evidence=evidence)

    def if_flawed(self, bundle: Bundle) -> AuditItem | None:
        flaws = [flaw for flaw in bundle.flaws if flaw.topic == self.topic]
        if not flaws:
            return None
        first, *others = flaws
        more = f" There {'are' if others[1:] else 'is'} {len(others):,} more." if others else ""
        return self.item("missing" if first.is_absence else "violated", first.message + more, *first.cites)


def items(bundles: Sequence[Bundle]) -> list[AuditItem]:
    """Returns the bundles' audit items. With several bundles, each item reports the worst result."""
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
    yield from _joins(bundle)
    yield from (_ledger_hashes(bundle), _context_hash(bundle), _signatures(bundle), packaging(bundle))
    yield from _specification(bundle)
    yield _replay(bundle)


def _specification(bundle: Bundle) -> Iterator[AuditItem]:
    for topic, title, lack, cite in specification.requirements(bundle):
        requirement = _Requirement(SPECIFICATION, topic, title)
        if bundle.checkpoint:
            yield requirement.item("not_applicable", "a checkpoint need not hold it")
        elif lack:
            yield requirement.item("missing", f"The specification asks for {lack}.", cite)
        else:
            yield requirement.item("met" if cite else "not_applicable", "", cite)


def _replay(bundle: Bundle) -> AuditItem:
    requirement = _Requirement(REPLAY, "replay", "The recorded path follows from the recorded values")
    if (replay := bundle.replayed) is None or not bundle.is_whole:
        return requirement.item("unverifiable", "a part of the bundle is missing or unreadable")
    if differing := replay.differing:
        status: Status = "violated" if bundle.is_of_the_runtime else "unverifiable"
        detail = f"The replay leaves it at {listing(differing, 3)}."
        detail += "" if bundle.is_of_the_runtime else " This engine's schedule is not known."
        return requirement.item(status, detail, replay.plan.cite)
    if unknown := [each for each in replay.evaluations if each.is_true is None]:
        detail = f"{count(len(unknown), 'expression')} not replayed, the first because {unknown[0].result.obstacle}"
        return requirement.item("unverifiable", detail, replay.plan.cite)
    return requirement.item("met", count(len(replay.evaluations), "expression"), replay.plan.cite)


def _contents(bundle: Bundle) -> Iterator[AuditItem]:
    """Yields an item for each of the seven minimum contents, and one for the required fields."""
    lacking = gaps(bundle)

    def content(
        topic: str, title: str, parts: Sequence[BundlePart | LedgerEntry | None], detail: str = ""
    ) -> AuditItem:
        requirement = _Requirement(CONTENTS, topic, title)
        cite = next((part.cite for part in parts if part), None)
        if flawed := requirement.if_flawed(bundle):
            return flawed
        if topic in lacking:
            return requirement.item("missing", f"It lacks {listing(lacking[topic])}.", cite)
        if cite:
            return requirement.item("met", detail, cite)
        if bundle.checkpoint:
            return requirement.item("not_applicable", "a checkpoint need not hold it")
        return requirement.item("missing", "It cannot be read.")

    plan, specs, ledger = bundle.selected, list(bundle.specs.values()), bundle.ledger
    yield content("goal", "Goal card", [bundle.goal], bundle.goal_id)
    yield content("context", "Context packet", [bundle.context])
    yield content("plan", "Selected plan", [plan], f"{plan.id}, of {len(bundle.plans)}" if plan else "")
    yield content("specs", "Task specs", specs, count(len(specs), "spec"))
    yield content("ledger", "Ledger", ledger, count(len(ledger), "entry", "entries"))
    yield content("nucleus", "Nucleus artifacts", bundle.nucleus_records)
    yield content(
        "rulesets", "Policy and verification", [*bundle.policy_records, *bundle.verification_records]
    )
    fields = _Requirement(CONTENTS, "fields", "Required fields and files")
    yield fields.if_flawed(bundle) or fields.item("met")


def _joins(bundle: Bundle) -> Iterator[AuditItem]:
    for topic, title in _JOINS.items():
        requirement = _Requirement(JOINS, topic, title)
        if flawed := requirement.if_flawed(bundle):
            yield flawed
        elif compared := bundle.compared.get(topic):
            yield requirement.item("met", compared.detail, compared.cite)
        else:
            yield requirement.item("not_applicable", "nothing to compare")


def _ledger_hashes(bundle: Bundle) -> AuditItem:
    requirement = _Requirement(HASHES, "ledger-digests", "Ledger digests")
    if flawed := requirement.if_flawed(bundle):
        return flawed
    ledger = bundle.ledger
    states: Counter[str] = Counter(entry.digest.state for entry in ledger)
    functions = listing(sorted({entry.digest.function for entry in ledger} - {""}))
    phrases = {
        "match": f"match under {functions}",
        "masked": "masked in the export",
        "unverifiable": "with a hash that nobody defined",
        "absent": "without a digest",
    }
    detail = ", ".join(f"{states[state]:,} {phrase}" for state, phrase in phrases.items() if states[state])
    cite = ledger[0].cite if ledger else None
    if states["masked"] or states["unverifiable"]:
        return requirement.item("unverifiable", detail, cite)
    return requirement.item("met" if states["match"] else "not_recorded", detail, cite)


def _context_hash(bundle: Bundle) -> AuditItem:
    requirement, digest = _Requirement(HASHES, "context-hash", "Context hash"), bundle.context_digest
    if bundle.context is None:
        return requirement.item("not_recorded")
    results: dict[str, tuple[Status, str]] = {
        "match": ("met", f"matches under {digest.function}"),
        "masked": ("unverifiable", "the context holds a masked secret"),
        "unverifiable": ("unverifiable", "nobody defined how it is computed"),
        "absent": ("not_recorded", "the context is named, not hashed"),
    }
    return requirement.if_flawed(bundle) or requirement.item(*results[digest.state], bundle.context.cite)


def _signatures(bundle: Bundle) -> AuditItem:
    requirement = _Requirement(HASHES, "signatures", "Manifest checksum and signatures")
    if signatures := bundle.signatures:
        return requirement.item("unverifiable", "nobody defined how they are computed", *signatures)
    return requirement.item("not_recorded")


def packaging(bundle: Bundle) -> AuditItem:
    requirement = _Requirement(PACKAGING, "packaging", f"Packaged within {PACKAGING_LIMIT // 1000} s")
    cites = [entry.cite for entry in (bundle.packaging_start, bundle.packaging_end) if entry]
    return requirement.item(*_packaging_result(bundle), *cites)


def _packaging_result(bundle: Bundle) -> tuple[Status, str]:
    start, end = bundle.packaging_start, bundle.packaging_end
    if start is None:
        return "not_recorded", "REPLAY_PACKAGE_CREATED has no REPLAY_PREPARE to time it from" if end else ""
    after = bundle.ledger[bundle.ledger.index(start) :]
    for entry in after:
        if entry.task and entry.step in ("start", "end", "error"):
            return "violated", f"Packaging began at {start.id}, before task {entry.task} had ended."
    if end is None or end not in after:
        return "missing", f"Packaging began at {start.id}, and no REPLAY_PACKAGE_CREATED follows."
    if start.ts is None or end.ts is None:
        return "not_recorded", "its entries have no time"
    if (took := end.ts - start.ts) > PACKAGING_LIMIT:
        return (
            "violated",
            f"Packaging took {took / 1000:,.0f} s, over the limit of {PACKAGING_LIMIT // 1000} s.",
        )
    return "met", f"it took {duration(max(took, 0))}"
