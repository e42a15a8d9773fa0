"""The report for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

import click

from evtui.diagnosis import matrix
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.diagnosis.verdicts import lineage
from evtui.model.sessions.hops import Hop
from evtui.reports import wording
from evtui.reports.gate import DEFAULT, Gate
from evtui.text import count, one_line, printable

_COLOURS = {"fail": "red", "error": "red", "incomplete": "yellow", "warning": "yellow", "pass": "green"}
_TOLD_BY_THE_AUDIT = ("coverage.unmet-items", "coverage.claim-unproven")
_FEW = 3
_SOME = 8
_MANY = 40


def render(
    diagnoses: Sequence[Diagnosis], gate: Gate = DEFAULT, *, width: int = 100, verbose: bool = False
) -> str:
    """With colour codes, which `click.echo` removes where they do not belong."""
    writer = _Writer(gate, width, verbose)
    is_matrix = matrix.is_matrix(diagnoses)
    lines = list(writer.matrix(matrix.matrix(diagnoses))) if is_matrix else []
    for diagnosis in diagnoses if verbose or not is_matrix else ():
        lines += ["", *writer.scenario(diagnosis)]
    lines += writer.outcome(diagnoses)
    return "\n".join(lines).strip("\n") + "\n"


def _strong(text: str, kind: str = "") -> str:
    return click.style(one_line(text), fg=_COLOURS.get(kind), bold=True)


def _dim(text: str) -> str:
    return click.style(printable(text).replace("\n", "\\n"), dim=True)


class _Writer:
    def __init__(self, gate: Gate, width: int, verbose: bool) -> None:
        self._gate, self._width, self._verbose = gate, width, verbose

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

    def _more(self, total: int, usual: int, indent: int) -> list[str]:
        return (
            [" " * indent + _dim(f"and {total - usual:,} more (--verbose)")]
            if total > usual and not self._verbose
            else []
        )

    def scenario(self, diagnosis: Diagnosis) -> Iterator[str]:
        yield f"{_strong(diagnosis.verdict.upper(), diagnosis.verdict)}  {_strong(diagnosis.name)}"
        if diagnosis.layers:
            yield "  " + "   ".join(one_line(wording.layer(layer)) for layer in diagnosis.layers)
        yield from map(_dim, self._wrap(wording.setting(diagnosis), 2))
        for finding in diagnosis.findings:
            if finding.role != "note":
                yield from self._finding(diagnosis, finding)
        chains = wording.chains_at_fault(diagnosis)
        for hops in chains[: self._most(1)]:
            yield from self._chain(hops)
        yield from self._notes(diagnosis)
        yield from self._audit(diagnosis)

    def _label(self, diagnosis: Diagnosis, finding: Finding) -> str:
        tags = [finding.rule, *wording.tags(diagnosis, finding, self._gate)]
        return f"{_strong(finding.severity, finding.severity)} {_dim(', '.join(tags))}"

    def _finding(self, diagnosis: Diagnosis, finding: Finding) -> Iterator[str]:
        depth = len(list(lineage(finding, diagnosis.findings))) - 1
        indent = 2 + 2 * min(depth, 4)
        if depth:
            yield f"{' ' * (indent - 2)}└ So: {self._label(diagnosis, finding)}"
        else:
            title = "Root cause" if finding is diagnosis.cause else "Also" if diagnosis.cause else "Finding"
            yield ""
            yield f"{_strong(title)}: {finding.failure_class.replace('_', ' ')}  {self._label(diagnosis, finding)}"
        yield from self._wrap(finding.message, indent)
        shown = 1 if depth else _FEW + 1
        for citation in finding.evidence[: self._most(shown)]:
            yield " " * (indent + 2) + _dim(f"{wording.place(citation)}  {citation.field}".rstrip())
        if not depth:
            yield from self._more(len(finding.evidence), shown, indent + 2)
            yield from self._wrap(finding.advice, indent, "Next: ")

    def _chain(self, hops: Sequence[Hop]) -> Iterator[str]:
        yield from ("", _strong("Session chain"))
        rows = list(wording.chain_rows(hops))
        widest = max(len(one_line(value)) for _, _, value, _ in rows)
        for hop, sign, value, remark in rows:
            line = f"  {sign} {hop.name:<17}{one_line(value):<{widest}}  "
            line = (line + one_line(remark, max(self._width - len(line), 20))).rstrip()
            yield click.style(line, fg="red" if sign == "✗" else None, dim=hop.state == "unrecorded" or None)

    def _notes(self, diagnosis: Diagnosis) -> Iterator[str]:
        notes = [finding for finding in diagnosis.findings if finding.role == "note"]
        if notes := [note for note in notes if self._verbose or note.rule not in _TOLD_BY_THE_AUDIT]:
            yield from ("", _strong("Notes"))
            for note in notes[: self._most(_SOME)]:
                yield f"  {self._label(diagnosis, note)}"
                yield from self._wrap(note.message, 4)
            yield from self._more(len(notes), _SOME, 2)

    def _audit(self, diagnosis: Diagnosis) -> Iterator[str]:
        audit = diagnosis.audit if self._verbose else diagnosis.shown_audit
        if audit.items:
            yield from ("", _strong("Audit"), *self._wrap(wording.audit_headline(audit), 2))
            items = list(audit.items) if self._verbose else wording.open_items(audit)
            # Beneath a root cause, most of what is unmet only repeats it.
            shown = _SOME if diagnosis.verdict == "pass" or self._gate.strict else _FEW
            for item in items[: self._most(shown)]:
                lead = f"{item.status.replace('_', ' '):<{15 if self._verbose else 13}}"
                yield from self._wrap(item.title + (item.detail and f": {item.detail}"), 2, lead)
            yield from self._more(len(items), shown, 2)

    def matrix(self, grid: matrix.Matrix) -> Iterator[str]:
        for headline in grid.headlines:
            yield from map(_strong, self._wrap(headline, 0))
        for group in grid.groups:
            title = f"{group.cause}  ({count(len(group.members), grid.unit)})".strip()
            yield from ("", f"{_strong(group.verdict.upper(), group.verdict)}  {title}")
            told: set[str] = set()
            left_out = 0
            most = _SOME if group.verdict == "pass" else _MANY
            for number, member in enumerate(group.members):
                cause = member.cause
                is_news = cause is not None and cause.fingerprint not in told
                if number >= most and not is_news and not self._verbose:
                    left_out += 1
                    continue
                standing = self._gate.standing(member.diagnosis, cause) if cause else None
                about = " · ".join(filter(None, [standing, wording.member_setting(member)]))
                yield (
                    f"  {one_line(member.name)}  {_dim(one_line(about))}"
                    if about
                    else f"  {one_line(member.name)}"
                )
                if cause and is_news:
                    told.add(cause.fingerprint)
                    yield from self._wrap(cause.message, 4)
            yield from self._more(left_out, 0, 2)
        if others := grid.other_errors:
            yield from ("", _strong("Other errors"))
            for diagnosis, finding in others:
                yield f"  {one_line(diagnosis.name)}  {self._label(diagnosis, finding)}"
                yield from self._wrap(finding.message, 4)
        yield ""
        for line in wording.coverage(grid):
            yield from self._wrap(line, 0)
        if not self._verbose:
            yield _dim("A cause that repeats is told once. `evtui check --verbose` prints every finding.")

    def outcome(self, diagnoses: Sequence[Diagnosis]) -> Iterator[str]:
        if fixed := self._gate.fixed(diagnoses):
            yield from ("", _strong("Fixed since the baseline"))
            yield from (f"  {old.scenario}  {_dim(old.rule)}" for old in fixed)
        if said := wording.outcome(diagnoses, self._gate):
            yield from ("", *map(_strong, self._wrap(said, 0)))
