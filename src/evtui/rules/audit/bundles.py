"""A replay bundle's audit items: its contents, joins, hashes and packaging."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from evtui.formats import acm
from evtui.model import Cite
from evtui.model.bundles import Bundle, Part
from evtui.model.bundles.flaws import Flaw
from evtui.rules.audit.items import SHORTFALLS, AuditItem, Status
from evtui.text import count, duration, listing

CONTENTS, JOINS, HASHES, PACKAGING = "Bundle contents", "Bundle joins", "Bundle hashes", "Packaging"
PACKAGING_LIMIT = 120_000

_JOINS = {
    "goal-id": "Goal ID",
    "run-id": "Run ID",
    "context-ref": "Context reference",
    "plan-id": "Selected plan",
    "spec-copy": "Task specs match the plan",
    "task-ids": "Tasks belong to the plan",
    "results": "Results match the ledger",
    "sequence": "Ledger is unbroken",
}
_LEDGER_SPAN = {"planner": ("plan", "inference"), "runtime": ("start", "tool", "end", "guard", "error")}
_OWNERS = {"context": "The context", "ledger": "The ledger"}
_RULESET_NAMES = "ruleset|policyId|policyBundle|bundleDigest|policyVersion"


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
    yield from contents(bundle)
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


def contents(bundle: Bundle) -> Iterator[AuditItem]:
    """The seven minimum contents, and the required fields."""
    checkpoint = bundle.checkpoint is not None
    plan, parts = bundle.selected, list(bundle.specs.values())
    rows: tuple[tuple[str, str, Part | None, str, list[str]], ...] = (
        ("goal", "Goal card", bundle.goal, bundle.goal_id, []),
        ("context", "Context with digests and provenance", bundle.context, "", _context_gaps(bundle.context)),
        ("plan", "Plans and the choice", plan.part if plan else None, _plans(bundle), []),
        ("specs", "Task specs", parts[0] if parts else None, count(len(parts), "spec"), []),
        (
            "ledger",
            "Ledger",
            _first_entry(bundle),
            count(len(bundle.ledger), "entry", "entries"),
            _ledger_gaps(bundle),
        ),
    )
    for topic, title, part, detail, gaps in rows:
        if flawed := _flawed(CONTENTS, topic, title, bundle):
            yield flawed
        elif part is None:
            yield _item(CONTENTS, topic, title, "not_applicable", "it depends on a part that cannot be read")
        else:
            yield _part(topic, title, part, detail, gaps)
    for id, title, (part, gaps) in (
        ("nucleus", "Nucleus prompts, responses and seeds", _nucleus(bundle)),
        ("rulesets", "Policy and verification", _rulesets(bundle)),
    ):
        if checkpoint and gaps:
            yield _item(CONTENTS, id, title, "not_applicable", "a checkpoint does not hold them")
        else:
            yield _part(id, title, part, "", gaps)
    title = "Required fields and files"
    yield _flawed(CONTENTS, "fields", title, bundle) or _item(CONTENTS, "fields", title, "met", "")


def _part(id: str, title: str, part: Part | None, detail: str, gaps: list[str]) -> AuditItem:
    cite = part.cite if part else None
    if gaps:
        return _item(
            CONTENTS, id, title, "missing", f"{_OWNERS.get(id, 'The bundle')} lacks {listing(gaps)}.", cite
        )
    return _item(CONTENTS, id, title, "met", detail, cite)


def _plans(bundle: Bundle) -> str:
    return f"{bundle.selected.id} of {count(len(bundle.plans), 'plan')}" if bundle.selected else ""


def _first_entry(bundle: Bundle) -> Part | None:
    return next((Part(entry.cite, entry.data) for entry in bundle.ledger), None)


def _absent(present: Mapping[str, object]) -> list[str]:
    return [name for name, found in present.items() if not found]


def _context_gaps(context: Part | None) -> list[str]:
    sources = context.each("sources") if context else []
    has_digests = sources and all(source.string("digest") for source in sources)
    return _absent(
        {"a digest for each source": has_digests, "provenance": context and context.at("provenance")}
    )


def _ledger_gaps(bundle: Bundle) -> list[str]:
    steps = {entry.step for entry in bundle.ledger}
    present: dict[str, object] = {
        f"{name} entries": steps.intersection(of) for name, of in _LEDGER_SPAN.items()
    }
    present["policy entries"] = "policy" in steps
    # The spec's dialect has no entry for a verification, and for a task only the branch into it.
    if bundle.layout == "spec":
        del present["runtime entries"]
    else:
        present["verification entries"] = "check" in steps
    return [] if bundle.checkpoint else _absent(present)


def _any(parts: Iterable[Part], paths: str) -> bool:
    return any(part.at(paths) for part in parts)


def _nucleus(bundle: Bundle) -> tuple[Part | None, list[str]]:
    files = bundle.parts(acm.NUCLEUS)
    if not files:
        return None, ["its model calls (planner/ or nucleus/)"]
    calls = [*files, *(entry.details for entry in bundle.ledger if entry.step == "inference")]
    present: dict[str, object] = {
        "the model's prompts": _any(calls, "promptDigest|prompt|content"),
        "the model's responses": _any(calls, "response|reasoning|completion|toolCalls|decision"),
        "the model's seeds": _any(calls, "seed|llmCall.seed"),
    }
    return files[0], _absent(present)


def _rulesets(bundle: Bundle) -> tuple[Part | None, list[str]]:
    policy, checks = bundle.parts(acm.POLICY), bundle.parts(acm.VERIFICATION)
    decisions = [*policy, *(entry.details for entry in bundle.ledger if entry.step == "policy")]
    is_ruleset = any(not part.at("decision|action|allow|allowed") for part in policy)
    is_named = _any(decisions, _RULESET_NAMES) or (
        bundle.goal and bundle.goal.at("policy_context.policy_sheet")
    )
    present = {
        "policy files": policy,
        "a policy ruleset or its name": is_ruleset or is_named,
        "verification files": checks,
        "the verified assertions": not checks
        or bundle.sheets
        or _any(checks, "expressions|expression|assertion"),
    }
    return next(iter([*policy, *checks]), None), _absent(present)


def _ledger_hashes(bundle: Bundle) -> AuditItem:
    id, title, ledger = "ledger-digests", "Ledger digests", bundle.ledger
    if flawed := _flawed(HASHES, id, title, bundle):
        return flawed
    states: Counter[str] = Counter(entry.seal.state for entry in ledger)
    cite = ledger[0].cite if ledger else None
    functions = listing(sorted({entry.seal.function for entry in ledger} - {""}))
    words = {
        "match": f"match under {functions}",
        "masked": "hold a masked secret",
        "unverifiable": "have a hash that nobody defined",
        "absent": "have no digest",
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
