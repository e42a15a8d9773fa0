"""The report for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

import click

from evtui.diagnosis.results import Diagnosis
from evtui.reports.gate import DEFAULT, Gate
from evtui.text import count, one_line, printable
from evtui.views import excerpt, symbols
from evtui.views.report.document import ReportDocument
from evtui.views.report.matrix import CauseGroup
from evtui.views.report.scenario import ShownChain, ShownFinding, ShownScenario, layer_in_words
from evtui.views.rows import Tone

_COLOURS = {"error": "red", "warning": "yellow", "ok": "green"}
_TOLD_BY_THE_AUDIT = ("coverage.unmet-items", "coverage.claim-unproven")
_FEW = 3
_SOME = 8
_MANY = 40


def render(
    diagnoses: Sequence[Diagnosis], gate: Gate = DEFAULT, *, width: int = 100, verbose: bool = False
) -> str:
    return as_text(gate.document(diagnoses), width=width, verbose=verbose)


def as_text(document: ReportDocument, *, width: int = 100, verbose: bool = False) -> str:
    """With colour codes, which `click.echo` removes where they do not belong."""
    return "\n".join(_TextReport(document, width, verbose).lines()).strip("\n") + "\n"


def _strong(text: str, tone: Tone = "plain") -> str:
    return click.style(one_line(text), fg=_COLOURS.get(tone), bold=True)


def _dim(text: str) -> str:
    return click.style(printable(text).replace("\n", "\\n"), dim=True)


def _verdict(verdict: str) -> str:
    return _strong(verdict.upper(), symbols.VERDICTS[verdict].tone)


def _label(shown: ShownFinding) -> str:
    severity = symbols.SEVERITIES[shown.finding.severity]
    return f"{_strong(severity.word, severity.tone)} {_dim(', '.join([shown.finding.rule, *shown.tags]))}"


def _fix(shown: ShownFinding, indent: int) -> Iterator[str]:
    """A command is never wrapped, and has its line to itself, so that it can be pasted."""
    for label, commands in shown.finding.commands:
        yield " " * indent + f"{label}, from the project's folder:"
        yield from (" " * (indent + 2) + click.style(command, bold=True) for command in commands)


def _excerpt(shown: ShownFinding, indent: int) -> Iterator[str]:
    if thrown := shown.finding.excerpt:
        yield " " * indent + excerpt.title(thrown)
        for margin, text, is_at_fault in excerpt.lines(thrown):
            yield " " * indent + click.style((margin + text).rstrip(), fg="red" if is_at_fault else None)


class _TextReport:
    def __init__(self, document: ReportDocument, width: int, verbose: bool) -> None:
        self._document, self._width, self._verbose = document, width, verbose
        self._advised: set[str] = set()

    def lines(self) -> Iterator[str]:
        document = self._document
        if document.leads_with_matrix:
            yield from self._matrix()
        if self._verbose or not document.leads_with_matrix:
            for scenario in document.scenarios:
                yield from ("", *self._scenario(scenario))
        if not_judged := document.matrix.not_judged:
            yield from ("", *self._wrap(not_judged, 0))
        if document.fixed:
            yield from ("", _strong("Fixed since the baseline"))
            yield from (f"  {old.scenario}  {_dim(old.rule)}" for old in document.fixed)
        if outcome := document.outcome:
            yield from ("", *map(_strong, self._wrap(outcome, 0)))

    def _wrap(self, text: str, indent: int, lead: str = "") -> list[str]:
        """An ID or a path is never broken, so that it can be copied and searched for."""
        return textwrap.wrap(
            one_line(text, 2000),
            self._width,
            initial_indent=" " * indent + lead,
            subsequent_indent=" " * (indent + len(lead)),
            break_long_words=False,
            break_on_hyphens=False,
        )

    def _most(self, usual: int) -> int | None:
        return None if self._verbose else usual

    def _more(self, left_out: int, indent: int) -> Iterator[str]:
        if left_out > 0 and not self._verbose:
            yield " " * indent + _dim(f"and {left_out:,} more (--verbose)")

    def _scenario(self, scenario: ShownScenario) -> Iterator[str]:
        caveat = f"  {_strong(scenario.caveat, 'warning')}" if scenario.caveat else ""
        yield f"{_verdict(scenario.verdict)}  {_strong(scenario.title)}{caveat}"
        if scenario.layers:
            yield "  " + "   ".join(one_line(layer_in_words(layer)) for layer in scenario.layers)
        yield from map(_dim, self._wrap(scenario.setting, 2))
        for shown in scenario.findings:
            if shown.finding.role == "cause":
                yield from self._cause(shown)
            elif shown.finding.role == "consequence":
                yield from self._consequence(shown)
        for chain in scenario.chains_at_fault[: self._most(1)]:
            yield from self._chain(chain)
        yield from self._notes(scenario)
        yield from self._audit(scenario)

    def _cause(self, shown: ShownFinding) -> Iterator[str]:
        yield from ("", f"{_strong(shown.title)}: {shown.class_name}  {_label(shown)}")
        yield from self._with_proof(shown, 2, most=_FEW + 1)
        yield from self._more(len(shown.proof) - (_FEW + 1), 4)
        yield from _excerpt(shown, 2)
        yield from self._wrap(shown.finding.advice, 2, "Next: ")
        yield from _fix(shown, 2)

    def _consequence(self, shown: ShownFinding) -> Iterator[str]:
        indent = 2 * min(shown.depth, 4)
        yield f"{' ' * indent}└ So: {_label(shown)}"
        yield from self._with_proof(shown, indent + 2, most=1)
        yield from _excerpt(shown, indent + 2)
        if self._verbose and shown.finding.commands:
            yield from self._wrap(shown.finding.advice, indent + 2, "Then: ")
            yield from _fix(shown, indent + 2)

    def _with_proof(self, shown: ShownFinding, indent: int, most: int) -> Iterator[str]:
        yield from self._wrap(shown.finding.message, indent)
        for proof in shown.proof[: self._most(most)]:
            yield " " * (indent + 2) + _dim(f"{proof.place}  {proof.citation.field}".rstrip())

    def _chain(self, chain: ShownChain) -> Iterator[str]:
        yield from ("", _strong("Session chain"))
        widest = max(len(one_line(hop.value_in_words)) for hop in chain.hops)
        for hop in chain.hops:
            line = f"  {hop.appearance.symbol} {hop.name:<17}{one_line(hop.value_in_words):<{widest}}  "
            line = (line + one_line(hop.remark, max(self._width - len(line), 20))).rstrip()
            tone = hop.appearance.tone
            yield click.style(line, fg="red" if tone == "error" else None, dim=tone == "dim" or None)

    def _notes(self, scenario: ShownScenario) -> Iterator[str]:
        # The headline of a pass counts its warnings, so each must be there to find.
        shows_all = self._verbose or scenario.verdict == "pass"
        notes = [note for note in scenario.notes if shows_all or note.finding.rule not in _TOLD_BY_THE_AUDIT]
        if notes:
            yield from ("", _strong("Notes"))
            for note in notes[: self._most(_SOME)]:
                yield f"  {_label(note)}"
                yield from self._wrap(note.finding.message, 4)
            yield from self._more(len(notes) - _SOME, 2)

    def _audit(self, scenario: ShownScenario) -> Iterator[str]:
        audit = scenario.full_audit if self._verbose else scenario.audit
        if audit.items:
            yield from ("", _strong("Audit"), *self._wrap(audit.headline, 2))
            items = audit.items if self._verbose else audit.unsettled
            # Beneath a root cause, most of what is unmet only repeats it.
            usual = _SOME if scenario.verdict == "pass" or self._document.is_strict else _FEW
            for item in items[: self._most(usual)]:
                status = item.appearance.word.ljust(15 if self._verbose else 13)
                yield from self._wrap(
                    f"{item.title}: {item.detail}" if item.detail else item.title, 2, status
                )
            yield from self._more(len(items) - usual, 2)

    def _matrix(self) -> Iterator[str]:
        matrix = self._document.matrix
        for headline in matrix.headlines:
            yield from map(_strong, self._wrap(headline.text, 0))
        for group in matrix.groups:
            title = f"{group.cause}  ({count(len(group.members), matrix.unit)})".strip()
            yield from ("", f"{_verdict(group.verdict)}  {title}", *self._members(group))
        yield from self._others("Other errors", matrix.other_errors, _MANY)
        yield from self._others("Warnings", matrix.warnings, _SOME)
        yield ""
        for line in matrix.coverage_lines:
            yield from self._wrap(line, 0)
        if not self._verbose:
            yield _dim("A cause that repeats is told once. `evtui check --verbose` prints every finding.")

    def _others(self, title: str, others: list[tuple[str, ShownFinding]], most: int) -> Iterator[str]:
        if others:
            yield from ("", _strong(title))
        for name, shown in others[: self._most(most)]:
            yield f"  {one_line(name)}  {_label(shown)}"
            yield from self._wrap(shown.finding.message, 4)
            yield from self._remedy(shown)
        yield from self._more(len(others) - most, 2)

    def _remedy(self, shown: ShownFinding) -> Iterator[str]:
        """Advice that repeats is told once, but each run has its own commands."""
        if shown.finding.advice not in self._advised:
            self._advised.add(shown.finding.advice)
            yield from self._wrap(shown.finding.advice, 4, "Next: ")
        yield from _fix(shown, 4)

    def _members(self, group: CauseGroup) -> Iterator[str]:
        told: set[str] = set()
        left_out = 0
        most = _SOME if group.verdict == "pass" else _MANY
        for number, member in enumerate(group.members):
            cause = member.cause
            news = cause.finding if cause and cause.finding.fingerprint not in told else None
            if number >= most and not news and not self._verbose:
                left_out += 1
                continue
            name = f"  {one_line(member.name)}"
            about = " · ".join(filter(None, [cause.ruling.standing if cause else None, member.setting]))
            yield f"{name}  {_dim(one_line(about))}" if about else name
            # Each run's commands need its own message, such as the question that they answer.
            if cause and (news or (member.run and cause.finding.commands)):
                told.add(cause.finding.fingerprint)
                yield from self._wrap(cause.finding.message, 4)
                yield from self._remedy(cause)
        yield from self._more(left_out, 2)
