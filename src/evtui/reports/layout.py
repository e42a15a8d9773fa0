"""Chooses the sections of a report, their order, and what is folded. All formats for people render this layout."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from evtui.analysis.links.hops import Hop
from evtui.audit.items import SHORTFALLS, Audit, AuditItem
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.matrix import is_matrix
from evtui.diagnosis.results import Diagnosis, SessionChain
from evtui.formats.identifiers import Identifier
from evtui.model.bundles import Bundle
from evtui.model.bundles.replay import ReplayedTask
from evtui.reports.blocks import (
    Block,
    FindingBlock,
    Fold,
    Layers,
    LeftOut,
    Member,
    Members,
    Paragraph,
    Proof,
    Section,
    Table,
    TableRow,
)
from evtui.reports.result import CheckResult
from evtui.text import count, listing, one_line
from evtui.views import phrases, symbols
from evtui.views.matrix import CauseGroup
from evtui.views.replay import phrases as replay_phrases
from evtui.views.rows import Segment

_T = TypeVar("_T")
_REPEATED_BY_THE_AUDIT = ("coverage.unmet-items", "coverage.claim-unproven")
_SHOWN_CITATIONS = {"cause": 4, "consequence": 1, "note": 0}
_FEW, _SOME, _MANY = 3, 8, 40
_MOST_OTHER_CHAINS = 5
_UNMET = (*SHORTFALLS, "unverifiable")


@dataclass
class Layout:
    result: CheckResult
    most: int | None = None
    """If set, every list is cut at this length."""
    is_verbose: bool = False
    """True to add the scenarios that pass, and the audit of evidence that is not a test."""
    lists_audit: bool = False
    """True to list the unmet audit items, which are otherwise folded."""
    has_all_chains: bool = False
    """True to add the session chains that no finding is about."""
    picked: Collection[int] | None = None
    """If set, a scenario shows only the findings that cite one of these records."""
    _advice_given: set[str] = field(default_factory=set)

    def whole(self) -> list[Block]:
        result = self.result
        if not is_matrix(result.diagnoses):
            return [self.scenario(result.diagnoses[0]), *self._ending()]
        detailed = [each for each in result.diagnoses if self.is_verbose or self._has_a_fault(each)]
        details = [Fold(each.name, [self.scenario(each)]) for each in detailed[: self.most]]
        return [self.overview(), *details, *self._left_out(detailed, "scenario"), *self._ending()]

    def _has_a_fault(self, diagnosis: Diagnosis) -> bool:
        has_cause = any(finding.role == "cause" for finding in diagnosis.findings)
        return has_cause or diagnosis.verdict != "pass" or not self.result.passes(diagnosis)

    def _ending(self) -> Iterator[Block]:
        if fixed := self.result.fixed:
            cells = ((old.scenario, old.rule, old.message) for old in fixed[: self.most])
            table = Table(
                ("Scenario", "Rule", "Was"), [TableRow(list(map(Segment, row))) for row in cells], "Was"
            )
            yield Section("Fixed since the baseline", [table, *self._left_out(fixed, "fixed finding")])
        if conclusion := self.result.conclusion:
            yield Paragraph(conclusion, "strong")

    def _left_out(self, items: Sequence[object], noun: str) -> list[Block]:
        return (
            [LeftOut(len(items) - self.most, noun)]
            if self.most is not None and len(items) > self.most
            else []
        )

    def _folded(
        self,
        shown: Sequence[_T],
        rest: Sequence[_T],
        noun: str,
        lay_out: Callable[[Sequence[_T]], Sequence[Block]],
        hidden: int | None = None,
    ) -> list[Block]:
        """Lays out `shown`, and `rest` in a fold. `hidden` replaces the number that a terminal gives for the fold."""
        kept = [*shown, *rest][: self.most]
        blocks = list(lay_out(kept[: len(shown)])) if shown and kept else []
        if more := kept[len(shown) :]:
            summary = count(len(more), f"more {noun}" if shown else noun)
            blocks.append(Fold(summary, lay_out(more), len(more) if hidden is None else hidden))
        return blocks + self._left_out([*shown, *rest], noun)

    def overview(self) -> Section:
        matrix = self.result.matrix
        first, *rest = [headline.text for headline in matrix.headlines] or ["Nothing ran"]
        blocks: list[Block] = [*(Paragraph(line, "strong") for line in rest), *self._not_judged()]
        blocks += map(self._group, matrix.groups)
        blocks += self._other_findings("Other errors", matrix.other_errors, _MANY)
        blocks += self._other_findings("Warnings", matrix.warnings, _SOME)
        if matrix.shows_coverage:
            blocks.append(Paragraph(matrix.coverage, label="Coverage"))
        if matrix.shows_coverage and self.is_verbose and matrix.not_covered:
            blocks.append(Paragraph(", ".join(each.id for each in matrix.not_covered), label="Not covered"))
        return Section(first, blocks)

    def _not_judged(self) -> list[Block]:
        return [Paragraph(line)] if (line := self.result.matrix.not_judged) else []

    def _group(self, group: CauseGroup) -> Section:
        """A member with a cause that is new to the group is never folded."""
        unit, fingerprints = self.result.matrix.unit, set()
        shown: list[Member] = []
        rest: list[Member] = []
        for number, member in enumerate(group.members):
            cause = member.cause
            is_new = cause is not None and cause.fingerprint not in fingerprints
            is_shown = is_new or number < (_SOME if group.verdict == "pass" else _MANY)
            # Each run's commands need their own message, such as the question that they answer.
            has_message = is_new or bool(cause and member.run and cause.commands)
            status = self.result.baseline.get(cause) if cause else ""
            listed = Member(
                member.name,
                " · ".join(filter(None, [status, member.setting, cause.rule if cause and is_new else ""])),
                member.diagnosis.name,
                cause,
                self.result.tags(cause) if cause else [],
                is_repeat=not has_message,
                advice=self._new_advice(cause) if cause and has_message else [],
            )
            (shown if is_shown else rest).append(listed)
            fingerprints.add(cause.fingerprint if cause else "")
        blocks = self._folded(shown, rest, unit, lambda members: [Members(unit, members)])
        member_count = count(len(group.members), unit)
        return Section(
            f"{group.cause}  ({member_count})" if group.cause else member_count, blocks, group.verdict
        )

    def _other_findings(self, title: str, found: list[tuple[str, Finding]], shown: int) -> list[Block]:
        members = []
        for name, finding in found:
            tags = self.result.tags(finding)
            about = ", ".join([f"{finding.severity} {finding.rule}", *tags])
            members.append(
                Member(name, about, name, finding, tags, is_repeat=False, advice=self._new_advice(finding))
            )
        blocks = self._folded(
            members[:shown], members[shown:], "finding", lambda each: [Members("scenario", each)]
        )
        return [Section(title, blocks)] if blocks else []

    def _new_advice(self, finding: Finding) -> list[Block]:
        """The overview gives the same advice only once, but each run's own commands."""
        if finding.advice in self._advice_given:
            return list(finding.commands)
        self._advice_given.add(finding.advice)
        return _advice(finding)

    def scenario(self, diagnosis: Diagnosis) -> Section:
        blocks: list[Block] = [Layers(diagnosis.layers), Paragraph(phrases.setting(diagnosis), "dim")]
        if not is_matrix(self.result.diagnoses):
            blocks += self._not_judged()
        findings = [f for f in diagnosis.findings if self.picked is None or any(map(f.cites, self.picked))]
        faults = [finding for finding in findings if finding.role != "note"]
        faults = [finding for finding in faults if self.is_verbose or not phrases.repeats_its_cause(finding)]
        blocks += [*self._findings(faults[: self.most], diagnosis), *self._left_out(faults, "finding")]
        notes = self._notes([finding for finding in findings if finding.role == "note"], diagnosis)
        blocks += (
            [*self._chains(diagnosis), *self._replays(diagnosis), *notes, *self._audit(diagnosis)]
            if self.picked is None
            else notes
        )
        caveat = phrases.caveat(diagnosis.verdict, diagnosis.warnings)
        return Section(diagnosis.title, blocks, diagnosis.verdict, caveat)

    def _findings(self, findings: Sequence[Finding], diagnosis: Diagnosis) -> list[Block]:
        return [
            FindingBlock(
                each, phrases.title_of(each, diagnosis), self.result.tags(each), list(_details(each))
            )
            for each in findings
        ]

    def _notes(self, notes: list[Finding], diagnosis: Diagnosis) -> list[Block]:
        # The title of a pass counts its warnings, so a pass does not hide those that the audit repeats.
        shown = [
            note for note in notes if diagnosis.verdict == "pass" or note.rule not in _REPEATED_BY_THE_AUDIT
        ]
        rest = shown[_SOME:] + [note for note in notes if note not in shown]
        blocks = self._folded(
            shown[:_SOME], rest, "note", lambda each: self._findings(each, diagnosis), len(shown[_SOME:])
        )
        return [Section("Notes", blocks, summary=count(len(notes), "note"))] if notes else []

    def _chains(self, diagnosis: Diagnosis) -> list[Block]:
        at_fault = diagnosis.chains_at_fault
        others = [
            chain for chain in diagnosis.session_chains if self.has_all_chains and chain not in at_fault
        ]
        others.sort(key=lambda chain: chain.first_break is None)

        def tables(chains: Sequence[SessionChain]) -> list[Block]:
            blocks: list[Block] = []
            for each in chains:
                if len(at_fault) + len(others) > 1:
                    blocks.append(Paragraph(f"Session {each.chain.session or 'without an ID'}:"))
                blocks.append(_chain_table(each))
            return blocks

        blocks = self._folded(
            at_fault[:1], at_fault[1:] + others[:_MOST_OTHER_CHAINS], "session", tables, hidden=0
        )
        if len(others) > _MOST_OTHER_CHAINS:
            blocks.append(LeftOut(len(others) - _MOST_OTHER_CHAINS, "session"))
        summary = "" if at_fault else count(len(others), "session chain")
        return [Section("Session chain", blocks, summary=summary)] if blocks else []

    def _replays(self, diagnosis: Diagnosis) -> list[Block]:
        """Of many bundles, only the first few are laid out, those that did not complete before the others."""
        bundles = sorted(diagnosis.scenario.bundles, key=lambda bundle: bundle.state == "completed")
        blocks: list[Block] = []
        for bundle in bundles[:_FEW]:
            if (replay := bundle.replayed) is None:
                continue
            tasks = list(replay.tasks.values())
            shown = tasks if len(tasks) <= _SOME else [t for t in tasks if t.reason or t.difference][:_SOME]
            blocks += [Paragraph(f"Run {bundle.id}:")] if bundles[1:] else []
            blocks += _plans(bundle)
            blocks += self._folded(shown, [task for task in tasks if task not in shown], "task", _path)
            blocks.append(Paragraph(replay_phrases.conclusion(replay)))
        if blocks and len(bundles) > _FEW:
            blocks.append(LeftOut(len(bundles) - _FEW, "bundle"))
        return [Section("Replay", blocks)] if blocks else []

    def _audit(self, diagnosis: Diagnosis) -> list[Block]:
        audit = diagnosis.audit if self.is_verbose else diagnosis.shown_audit
        unmet = [item for status in _UNMET for item in audit.items if item.status == status]
        shown = _SOME if self.lists_audit or self.result.is_strict else 0
        rest = unmet[shown:] + [item for item in audit.items if item.status not in _UNMET]
        blocks = self._folded(
            unmet[:shown], rest, "item", lambda each: [_audit_table(each)], len(unmet[shown:]) if shown else 0
        )
        return (
            [Section("Audit", blocks, summary=_audit_summary(audit), shows_summary=True)]
            if audit.items
            else []
        )


def _advice(finding: Finding) -> list[Block]:
    return [Paragraph(finding.advice, label="Next"), *finding.commands]


def _details(finding: Finding) -> Iterator[Block]:
    """The proof and the advice. Most of them are folded for a consequence or a note."""
    shown = _SHOWN_CITATIONS[finding.role]
    rest = finding.evidence[shown:]
    if finding.evidence[:shown]:
        yield Proof(finding.evidence[:shown])
    folded: list[Block] = [Proof(rest)] if rest else []
    if finding.role == "cause" and folded:
        yield Fold(count(len(rest), "more citation"), folded, len(rest))
    if finding.excerpt:
        yield finding.excerpt
    if finding.role == "cause":
        yield from _advice(finding)
    elif folded := folded + (_advice(finding) if finding.commands or finding.role == "note" else []):
        yield Fold("Details", folded)


def _plans(bundle: Bundle) -> Iterator[Block]:
    for plan in sorted(bundle.plans, key=lambda plan: plan is not bundle.selected)[:_SOME]:
        about = f"{plan.id} ({replay_phrases.outline(plan)}). {replay_phrases.rationale(plan)}"
        yield Paragraph(about.strip(), label="Selected" if plan is bundle.selected else "Rejected")
    yield from (Paragraph(text, label="Planner") for text, _ in replay_phrases.planner_reasons(bundle)[:_FEW])


def _path(tasks: Sequence[ReplayedTask]) -> list[Block]:
    rows = [
        TableRow(replay_phrases.cells(task.id, task.outcome, task.reason, task.difference), task.cite)
        for task in tasks
    ]
    return [Table(("Task", "Outcome"), rows)]


def _chain_table(chain: SessionChain) -> Table:
    return Table(
        ("Hop", "Session", "Remark"), [_hop_row(hop, hop is chain.first_break) for hop in chain.hops]
    )


def _hop_row(hop: Hop, is_first_break: bool) -> TableRow:
    symbol, word, tone = symbols.HOP_STATES[hop.state]
    value = one_line(hop.value, 80) or ("none" if hop.state == "lost" else word)
    remark = f"first {word} here" if is_first_break else one_line(hop.note)
    identifier = Identifier("session", hop.value) if hop.value else None
    session = Segment(value, "plain" if hop.state == "same" else tone, identifier)
    return TableRow((Segment(f"{symbol} {hop.name}", tone), session, Segment(remark)), hop.cite)


def _audit_summary(audit: Audit) -> str:
    counted = Counter(symbols.AUDIT_STATUSES[item.status].word for item in audit.items)
    line = ", ".join(
        f"{counted[word]} {word}" for word in sorted(counted, key=lambda word: (word != "met", word))
    )
    if audit.primary_path:
        line = f"{audit.primary_path} ({'declared' if audit.declared else 'inferred'}): {line}"
    return f"{line}; supports {listing(audit.supported, 30)}" if audit.supported else line


def _audit_table(items: Sequence[AuditItem]) -> Table:
    rows = []
    for item in items:
        _, word, tone = symbols.AUDIT_STATUSES[item.status]
        text = f"{item.title}: {item.detail}" if item.detail else item.title
        cells = Segment(word, tone), Segment(item.section), Segment(text)
        rows.append(TableRow(cells, next(iter(item.evidence), None)))
    return Table(("Status", "Section", "Item"), rows, optional_column="Section")
