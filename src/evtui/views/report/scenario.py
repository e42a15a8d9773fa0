"""What the report shows of one scenario. Nothing here leads back to the evidence but a record's ID."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from evtui.analysis.links.hops import State
from evtui.analysis.not_judged import NotJudged
from evtui.audit.items import SHORTFALLS, Status
from evtui.diagnosis.findings import Citation, Finding
from evtui.diagnosis.results import Facts, LayerOutcome, RunVerdict
from evtui.rules.rule import Verdict
from evtui.text import count, listing
from evtui.views import symbols
from evtui.views.rows import Segment
from evtui.views.symbols import Appearance

Standing = Literal["new", "known"]

_UNSETTLED = (*SHORTFALLS, "unverifiable")


@dataclass(frozen=True, slots=True)
class Ruling:
    """What the options of `check` make of a finding."""

    fails: bool = False
    is_ignored: bool = False
    standing: Standing | None = None


@dataclass(frozen=True, slots=True)
class ShownProof:
    citation: Citation
    value: tuple[Segment, ...]
    """Such as `exitCode = 1`. It is empty in a report that was laid out without values."""

    @property
    def place(self) -> str:
        return f"{self.citation.path}:{self.citation.line}"


@dataclass(frozen=True, slots=True)
class ShownFinding:
    finding: Finding
    title: str
    """Such as `Root cause`."""
    root: int
    """The ID of the finding that it goes back to, which may be its own."""
    depth: int
    """How many steps it is from there."""
    proof: tuple[ShownProof, ...]
    ruling: Ruling

    @property
    def class_name(self) -> str:
        return symbols.class_name(self.finding.failure_class)

    @property
    def tags(self) -> list[str]:
        tags = []
        if self.finding.certainty == "likely":
            tags.append("likely")
        if self.finding.count > 1:
            tags.append(f"{self.finding.count:,} times")
        if self.ruling.is_ignored:
            tags.append("ignored")
        if self.ruling.standing:
            tags.append(self.ruling.standing)
        return tags


@dataclass(frozen=True, slots=True)
class ShownHop:
    name: str
    state: State
    value: str
    citation: Citation | None
    note: str
    is_first_break: bool

    @property
    def appearance(self) -> Appearance:
        return symbols.HOP_STATES[self.state]

    @property
    def value_in_words(self) -> str:
        return self.value or ("none" if self.state == "lost" else self.appearance.word)

    @property
    def remark(self) -> str:
        return f"first {self.appearance.word} here" if self.is_first_break else self.note


@dataclass(frozen=True, slots=True)
class ShownJoin:
    """Why records with different session IDs are one session."""

    sentence: str
    citation: Citation


@dataclass(frozen=True, slots=True)
class ShownChain:
    session: str
    hops: tuple[ShownHop, ...]
    evidence: ShownJoin | None
    is_at_fault: bool
    """Whether a session finding, other than a note, is about it."""

    @property
    def first_break(self) -> ShownHop | None:
        return next((hop for hop in self.hops if hop.is_first_break), None)


@dataclass(frozen=True, slots=True)
class ShownItem:
    section: str
    id: str
    title: str
    status: Status
    detail: str
    evidence: tuple[Citation, ...]

    @property
    def appearance(self) -> Appearance:
        return symbols.AUDIT_STATUSES[self.status]

    @property
    def falls_short(self) -> bool:
        return self.status in SHORTFALLS


@dataclass(frozen=True, slots=True)
class ShownAudit:
    primary_path: str
    declared: bool
    permutations: tuple[str, ...]
    flows: tuple[str, ...]
    items: tuple[ShownItem, ...]

    @property
    def supported(self) -> tuple[str, ...]:
        return (*self.permutations, *self.flows)

    @property
    def unsettled(self) -> list[ShownItem]:
        """The worst first."""
        return [item for status in _UNSETTLED for item in self.items if item.status == status]

    @property
    def headline(self) -> str:
        counted = Counter(item.appearance.word for item in self.items)
        met_first = sorted(counted, key=lambda word: (word != "met", word))
        line = ", ".join(f"{counted[word]} {word}" for word in met_first)
        if self.primary_path:
            line = f"{self.primary_path} ({'declared' if self.declared else 'inferred'}): {line}"
        return f"{line}; supports {listing(self.supported, 30)}" if self.supported else line


@dataclass(frozen=True, slots=True)
class ShownScenario:
    name: str
    verdict: Verdict
    facts: Facts
    layers: tuple[LayerOutcome, ...]
    runs: tuple[RunVerdict, ...]
    findings: tuple[ShownFinding, ...]
    """By rank, so that each is followed by its consequences."""
    cause: ShownFinding | None
    has_unrelated_causes: bool
    """Whether `cause` is only the first of several runs' own."""
    chains: tuple[ShownChain, ...]
    audit: ShownAudit
    full_audit: ShownAudit
    """With the checklist that only a test is held to."""
    is_store: bool
    """Whether it is many unrelated runs, which a matrix tells best."""
    files_read: int
    records: int
    declaration: int | None
    """The record that declares it."""
    not_judged: tuple[NotJudged, ...]
    run: str = ""
    """The ID of the only run that it is about, if so."""

    @property
    def title(self) -> str:
        return f"{self.name}, run {self.run}" if self.run else self.name

    @property
    def warnings(self) -> int:
        return sum(shown.finding.severity == "warning" for shown in self.findings)

    @property
    def caveat(self) -> str:
        """Stands beside a PASS, such as `with 2 warnings`."""
        return caveat(self.verdict, self.warnings)

    @property
    def passes(self) -> bool:
        return not any(shown.ruling.fails for shown in self.findings)

    @property
    def notes(self) -> list[ShownFinding]:
        return [shown for shown in self.findings if shown.finding.role == "note"]

    @property
    def chains_at_fault(self) -> list[ShownChain]:
        """If one of them breaks, the whole ones say nothing."""
        at_fault = [chain for chain in self.chains if chain.is_at_fault]
        return [chain for chain in at_fault if chain.first_break] or at_fault

    @property
    def setting(self) -> str:
        """The path, adapter, model and versions."""
        facts = self.facts
        versions = [f"{name} {version}" for name, version in facts.versions.items()]
        return " · ".join(filter(None, [self.audit.primary_path, facts.adapter, facts.model, *versions]))


def caveat(verdict: Verdict, warnings: int) -> str:
    return f"with {count(warnings, 'warning')}" if verdict == "pass" and warnings else ""


def layer_in_words(outcome: LayerOutcome) -> str:
    """Such as `SDK ✓ completed`."""
    signed = f"{outcome.layer} {symbols.OUTCOMES[outcome.status].symbol}"
    return signed if outcome.word == "ok" else f"{signed} {outcome.word}"
