"""The Findings pane: the root cause, its proof and what followed, then the session chain, notes and the audit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.rules.rule import Verdict
from evtui.text import count
from evtui.views import audit
from evtui.views.findings import chain as findings_chain
from evtui.views.findings import proof as findings_proof
from evtui.views.findings.marks import SEVERITY_LOOKS, VERDICT_LOOKS
from evtui.views.graph.nodes import state
from evtui.views.rows import Link, Row, Span
from evtui.views.wrapping import (
    blank,
    briefly,
    clip,
    fold_mark,
    heading,
    linked,
    measure,
    pad,
    paragraph,
    separated,
)

_FIRST_TITLES: dict[Verdict, str] = {
    "fail": "Root cause",
    "incomplete": "Why it is incomplete",
    "skip": "Why it was skipped",
    "pass": "Passed",
}
_LAYER_STATES = {"ok": "ok", "failed": "failed", "open": "unfinished", "stub": "skipped"}
_FEW = 8
_DEEPEST = 12


def key_of(finding: Finding) -> str:
    return f"finding:{finding.id}"


def rows(diagnosis: Diagnosis, width: int, toggled: frozenset[str]) -> list[Row]:
    panel = _Panel(diagnosis, width, toggled)
    cause = diagnosis.cause
    roots = [finding for finding in diagnosis.findings if finding.caused_by is None and finding is not cause]
    others = [finding for finding in roots if finding.role != "note"]
    notes = [finding for finding in roots if finding.role == "note"]
    chain = findings_chain.rows(diagnosis, width, toggled)
    is_about_sessions = cause is not None and cause.failure_class == "session_correlation"
    sections = (
        panel.cause(cause) if cause else panel.all_clear(others),
        chain if is_about_sessions else (),
        panel.consequences(cause) if cause else (),
        panel.section("others", "Also found" if cause else "Warnings", others, is_open=True),
        () if is_about_sessions else chain,
        panel.section("notes", "Notes", notes, is_open=False),
        audit.rows(diagnosis, width, toggled),
    )
    filled = filter(None, map(list, sections))
    return [row for section in filled for row in (blank(section[0].key), *section)][1:]


class _Panel:
    def __init__(self, diagnosis: Diagnosis, width: int, toggled: frozenset[str]) -> None:
        self._diagnosis, self._width, self._toggled = diagnosis, width, toggled
        self._following: dict[int | None, list[Finding]] = defaultdict(list)
        for finding in diagnosis.findings:
            self._following[finding.caused_by].append(finding)

    def cause(self, finding: Finding) -> Iterator[Row]:
        sign, tone = VERDICT_LOOKS[self._diagnosis.verdict]
        yield heading("cause", _FIRST_TITLES[self._diagnosis.verdict], self._width, _traits(finding))
        message = linked(finding.message, finding.identifiers, "strong")
        row = self._row(
            finding, message if self._width >= findings_chain.WHOLE_IDS_FROM else briefly(message), None
        )
        yield from paragraph(row, self._width, [Span(f"{sign} #{finding.id} ", tone)])
        yield from self._details(finding, "  ")

    def consequences(self, finding: Finding) -> Iterator[Row]:
        if following := self._following[finding.id]:
            yield heading("led", "It led to", self._width)
            yield from self._branches(following, "")

    def all_clear(self, warnings: Sequence[Finding]) -> Iterator[Row]:
        diagnosis = self._diagnosis
        sign, tone = VERDICT_LOOKS[diagnosis.verdict]
        yield heading("cause", _FIRST_TITLES[diagnosis.verdict], self._width)
        files = count(sum(not artifact.note for artifact in diagnosis.scenario.artifacts), "file")
        said = f"No error in {files}." if warnings else f"Nothing went wrong in the {files} that were read."
        yield from paragraph(Row("verdict", (Span(said, "strong"),)), self._width, [Span(f"{sign} ", tone)])
        for layer in diagnosis.layers:
            word = "only a stub was captured" if layer.status == "stub" else layer.word
            spans = (state(_LAYER_STATES[layer.status], word), Span(f"  {self._extent(layer.layer)}", "dim"))
            lead = pad([Span(f"  {layer.layer}")], 13)
            yield from paragraph(Row(f"layer:{layer.layer}", spans, link=Link("graph")), self._width, lead)

    def _extent(self, layer: str) -> str:
        """How much evidence a layer's outcome rests on."""
        scenario = self._diagnosis.scenario
        runs = [run for run in scenario.sdk_runs if not run.is_bare]
        amounts = {
            "test": {"check": sum(len(test.checks) for test in scenario.live_tests)},
            "gateway": {"run": len(scenario.agent_runs)},
            "hooks": {"invocation": sum(not hook.stub for hook in scenario.hooks)},
            "SDK": {"run": len(runs), "effect": sum(len(run.effects) for run in runs)},
            "transport": {"request": sum(len(trace.requests) for trace in scenario.traces)},
            "replay": {"task": sum(len(bundle.tasks) for bundle in scenario.bundles)},
        }
        return ", ".join(count(number, noun) for noun, number in amounts.get(layer, {}).items() if number)

    def section(self, key: str, title: str, findings: Sequence[Finding], *, is_open: bool) -> Iterator[Row]:
        if not findings:
            return
        is_open = is_open != (key in self._toggled)
        classes = dict.fromkeys(map(_class_of, findings))
        remark = Span(f"{len(findings):,}" + ("" if is_open else f": {', '.join(classes)}"), "dim")
        yield heading(key, title, self._width, [remark], expanded=is_open)
        for finding in findings if is_open else ():
            yield from self._finding(finding, "", "", is_brief=len(findings) > _FEW)

    def _branches(self, findings: Sequence[Finding], lines: str) -> Iterator[Row]:
        lines = lines[:_DEEPEST]
        for number, finding in enumerate(findings, 1):
            fork, passing = ("╰─", "  ") if number == len(findings) else ("├─", "│ ")
            yield from self._finding(finding, lines + fork, lines + passing, is_brief=len(findings) > _FEW)

    def _finding(self, finding: Finding, fork: str, passing: str, *, is_brief: bool) -> Iterator[Row]:
        """Folded, it is its message alone. In a long list that is cut to two lines, and what followed is hidden."""
        is_open = key_of(finding) in self._toggled
        following = self._following[finding.id] if is_open or not is_brief else []
        sign, tone = SEVERITY_LOOKS[finding.severity]
        lead = (Span(fork, "dim"), fold_mark(is_open), Span(f"{sign} #{finding.id} ", tone))
        hang = (passing + ("│" if following else "")).ljust(measure(lead))
        message = linked(finding.message, finding.identifiers)
        most = None
        if not is_open:
            # That a failed run also falls short of the checklist is no news.
            is_minor = finding.failure_class == "coverage" and finding.role == "consequence"
            message = briefly(linked(finding.message, finding.identifiers, "dim") if is_minor else message)
            message += [Span(" "), *separated(_doubts(finding), " ")]
            most = 1 if is_minor else 2 if is_brief else None
        yield from paragraph(
            self._row(finding, message, is_open), self._width, lead, [Span(hang, "dim")], most
        )
        if is_open:
            traits = clip((Span(hang, "dim"), *_traits(finding)), self._width)
            yield Row(f"{key_of(finding)}:traits", traits, selectable=False)
            yield from self._details(finding, hang)
        yield from self._branches(following, passing)

    def _row(self, finding: Finding, spans: Sequence[Span], expanded: bool | None) -> Row:
        identifier = next(iter(finding.identifiers), None)
        if not finding.evidence:
            return Row(key_of(finding), tuple(spans), identifier=identifier, expanded=expanded)
        first = finding.evidence[0]
        link = Link(record=first.record, field=first.field) if expanded is None else None
        return Row(key_of(finding), tuple(spans), first.record, first.field, identifier, link, expanded)

    def _details(self, finding: Finding, lines: str) -> Iterator[Row]:
        key, start = key_of(finding), Span(lines, "dim")
        advice = (Span("What to do: ", "accent"), *linked(finding.advice, finding.identifiers))
        if finding.advice:
            yield from paragraph(
                Row(f"{key}:advice", advice, selectable=False), self._width, [start], [start]
            )
        yield from findings_proof.rows(
            self._diagnosis.scenario.store, finding, key, start, self._width, self._toggled
        )


def _class_of(finding: Finding) -> str:
    return finding.failure_class.replace("_", " ").replace("sdk", "SDK")


def _traits(finding: Finding) -> list[Span]:
    repeats = f"{finding.count:,} times" if finding.count > 1 else ""
    return separated(
        [
            Span(_class_of(finding)),
            Span(finding.certainty, "warning" if finding.certainty == "likely" else "dim"),
            Span(repeats, "dim"),
            Span(finding.rule, "dim"),
        ]
    )


def _doubts(finding: Finding) -> list[Span]:
    return [
        Span("(likely)" if finding.certainty == "likely" else "", "warning"),
        Span(f"×{finding.count:,}" if finding.count > 1 else "", "dim"),
    ]
