"""Builds a scenario's audit items from the requirement tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from evtui.analysis.scenario import Scenario
from evtui.audit import names, permutations
from evtui.audit.items import SHORTFALLS, AuditItem, Status
from evtui.audit.paths import INSTALL_MODES, Path
from evtui.audit.permutations import Permutation
from evtui.audit.probes import Prover
from evtui.audit.probes.probe import Proof
from evtui.audit.prohibitions import AGENTS, PROHIBITIONS, Prohibition, agent_name
from evtui.audit.subject import Subject
from evtui.model.facts import Cite
from evtui.model.sdk.journal import JournalEvent
from evtui.text import capitalised, listing

CHECKLIST, EVIDENCE, REDACTION = "Checklist", "Evidence", "Redaction"
CLAIMS, LIMITS, INSTALL_MODE = "Permutations and flows", "Limits", "Install mode"
IDENTIFIERS_ITEM, ENDING_ITEM = "checklist.identifiers", "checklist.ending"

REDACTION_RULES = {
    "secrets": ("No keys, tokens or auth headers", "no-secrets"),
    "prompts": ("Prompts as digests or excerpts", "bounded-prompts"),
    "env": ("Env snapshots keep correlation variables", "correlation-variables"),
}


@dataclass(frozen=True, slots=True)
class JudgedItem:
    """An audit item, with the failed proofs and the remedy that the coverage rules put in their messages."""

    item: AuditItem
    lacks: tuple[Proof, ...] = ()
    remedy: str = ""


def _sentence(text: str) -> str:
    """Adds a full stop and a capital letter. A leading name of a field, file or product keeps its case."""
    word = text.partition(" ")[0]
    is_plain_word = word.isalpha() and word.islower()
    return f"{capitalised(text)}." if is_plain_word else f"{text}."


def problem(lacks: Sequence[Proof]) -> str:
    """Describes failed proofs in one line, starting with the evidence that is absent."""
    absent = list(dict.fromkeys(proof.absent for proof in lacks if proof.absent))
    clauses = list(dict.fromkeys(proof.detail for proof in lacks if not proof.absent))
    if absent:
        clauses.insert(0, f"it lacks {listing(absent, 6)}")
    return "; ".join(clauses)


def _cites_journal(proof: Proof) -> bool:
    return proof.cite is not None and isinstance(proof.cite.record, JournalEvent)


def captures(lacks: Sequence[Proof]) -> list[str]:
    """Returns the files to capture next time. Capturing cannot fix a violation, or an event that a journal lacks."""
    curable = (proof for proof in lacks if proof.status != "violated" and not _cites_journal(proof))
    return list(dict.fromkeys(proof.capture for proof in curable if proof.capture))


def _judge(section: str, id: str, title: str, proofs: Sequence[Proof]) -> JudgedItem:
    lacks = tuple(proof for proof in proofs if not proof.holds)
    cites = tuple(dict.fromkeys(proof.cite for proof in lacks or proofs if proof.cite))
    status: Status
    if lacks:
        status = min((proof.status for proof in lacks), key=SHORTFALLS.index)
        detail = _sentence(problem(lacks))
        if files := captures(lacks):
            detail += f" Capture {'; '.join(files)}."
    else:
        status = "met" if any(proof.status == "met" for proof in proofs) else "not_applicable"
        detail = ", ".join(dict.fromkeys(p.detail for p in proofs if p.detail and p.status == status))
    return JudgedItem(AuditItem(section, id, title, status, detail, evidence=cites), lacks)


class ScenarioAudit:
    def __init__(self, scenario: Scenario) -> None:
        self.subject = subject = Subject(scenario)
        self._prover = Prover(subject)
        self.supported: list[Permutation] = []
        self.checks: list[JudgedItem] = []
        if path := subject.path:
            self.checks += [*self._checklist(path), *self._table(EVIDENCE, "evidence", path.evidence)]
            self.checks += [*self._install_mode(), *self._table(REDACTION, "redaction", REDACTION_RULES)]
            self.checks += [*map(JudgedItem, names.items(subject)), *self._claims(), *self._limits(path)]
        elif scenario.layers - {"replay", "other"}:
            self.checks += [self._needs(CHECKLIST, "checklist.path", "Primary path", "declared-path")]

    def _needs(self, section: str, id: str, title: str, needs: str) -> JudgedItem:
        return _judge(section, id, title, self._prover.each(needs))

    def _table(self, section: str, prefix: str, table: Mapping[str, tuple[str, str]]) -> Iterator[JudgedItem]:
        return (self._needs(section, f"{prefix}.{id}", *row) for id, row in table.items())

    def _checklist(self, path: Path) -> Iterator[JudgedItem]:
        rows = {
            "path": ("Primary path", "declared-path"),
            "identifiers": ("Identifiers that join", path.identifiers),
            "ending": ("Terminal condition", path.ending),
            "gates": ("Capability and credential gates", "gates"),
            "redaction": ("Redaction before upload", "redaction-report"),
            "claims": ("Permutations and flows named", "named-claims"),
        }
        return self._table(CHECKLIST, "checklist", rows)

    def _install_mode(self) -> Iterator[JudgedItem]:
        name, agent = self.subject.install_mode, agent_name(self.subject.agent)
        if mode := INSTALL_MODES.get(name):
            title = f"Valid target for {name}"
            if agent in ("", *mode.targets):
                status: Status = "met" if agent else "not_applicable"
                yield JudgedItem(AuditItem(INSTALL_MODE, "install.target", title, status, agent))
            else:
                detail = f"The {name} install mode does not cover {agent}."
                item = AuditItem(
                    INSTALL_MODE,
                    "install.target",
                    title,
                    "violated",
                    detail,
                    evidence=self._declaration_cites(),
                )
                yield JudgedItem(item, remedy=f"Its targets are {listing(mode.targets)}.")
            yield from self._table(INSTALL_MODE, "install", mode.evidence)

    def _declaration_cites(self) -> tuple[Cite, ...]:
        subject = self.subject
        source = subject.declaration or subject.test or subject.agent_run
        return (source.cite,) if source else ()

    def _claims(self) -> Iterator[JudgedItem]:
        """Yields an item for each permutation that is claimed or supported. The rest would only be noise."""
        claimed = {}
        for id, place in self.subject.claims.items():
            if known := permutations.named(id):
                claimed[known.id] = place
            else:
                lacks = (Proof("unproven", "no permutation or flow has this ID", place),)
                yield _judge(CLAIMS, f"claim.{id}", id, lacks)
        for permutation in permutations.ALL:
            if check := self._claim(permutation, claimed.get(permutation.id)):
                yield check

    def _claim(self, permutation: Permutation, claim: Cite | None) -> JudgedItem | None:
        id, title = f"claim.{permutation.id}", f"{permutation.id} ({permutation.title})"
        lane = self.subject.lane
        is_in_lane = not lane or permutation.lane in (lane, permutations.EITHER)
        if is_in_lane and self._prover.holds(permutation.needs):
            self.supported.append(permutation)
            remark = "claimed" if claim else "supported, but not claimed"
            if permutation.lane and not lane:
                remark += f"; it counts in a {permutation.lane} lane"
            return JudgedItem(replace(self._needs(CLAIMS, id, title, permutation.needs).item, detail=remark))
        if not claim:
            return None
        if permutation.instead and (skip := self._prover.prove(permutation.instead)).holds:
            skipped = Proof("not_applicable", "skipped by its capability gate", skip.cite)
            return _judge(CLAIMS, id, title, [skipped])
        proofs = self._prover.each(permutation.needs)
        if not is_in_lane:
            proofs.insert(0, Proof("missing", f"it needs a {permutation.lane} lane, not {lane}"))
        check = _judge(CLAIMS, id, title, proofs)
        item = replace(check.item, status="unproven", evidence=(claim, *check.item.evidence))
        return JudgedItem(item, check.lacks)

    def _limits(self, path: Path) -> Iterator[JudgedItem]:
        # An inferred path comes from the evidence, so the evidence cannot contradict it.
        declared_path_id = path.id if self.subject.declared_path or self.subject.test else ""
        broken = [
            prohibition
            for prohibition in PROHIBITIONS
            if prohibition.path in ("", declared_path_id)
            and all(self._prover.prove(need).status == "met" for need in prohibition.when.split())
        ]
        yield from map(self._breach, broken)
        if not any(prohibition.kind == "combination" for prohibition in broken):
            yield JudgedItem(AuditItem(LIMITS, "combination.none", "No invalid combination", "met"))
        if not any(prohibition.path for prohibition in broken):
            status: Status = "met" if self.subject.claims else "not_applicable"
            detail = f"it must not claim {path.must_not_claim}"
            yield JudgedItem(AuditItem(LIMITS, "overclaim.none", "No claim beyond the path", status, detail))
        yield from self._capability(path)

    def _breach(self, prohibition: Prohibition) -> JudgedItem:
        proof = self._prover.prove(prohibition.when.split()[0])
        shown = f": {proof.detail}" if proof.is_reason else ""
        item = AuditItem(
            LIMITS,
            f"{prohibition.kind}.{prohibition.id}",
            "Invalid combination" if prohibition.kind == "combination" else "Claim beyond the path",
            "violated",
            f"{prohibition.what}{shown}.",
            evidence=(proof.cite,) if proof.cite else self._declaration_cites(),
        )
        return JudgedItem(item, remedy=prohibition.why)

    def _capability(self, path: Path) -> Iterator[JudgedItem]:
        if (agent := AGENTS.get(self.subject.agent)) is None:
            return
        id, title = "capability.agent", f"{agent.name} on this path"
        if path.id in agent.barred:
            detail = f"The capability matrix does not allow {agent.name} on the {path.id} path."
            item = AuditItem(LIMITS, id, title, "violated", detail, evidence=self._declaration_cites())
            yield JudgedItem(item, remedy="Run it through babysitter-agent, or pick an external harness.")
        elif path.id in agent.gated:
            yield self._needs(
                LIMITS, id, f"{agent.name} has proven plugin support", "capability-check|plugin-install"
            )
        else:
            yield JudgedItem(AuditItem(LIMITS, id, title, "met", "allowed by the capability matrix"))
