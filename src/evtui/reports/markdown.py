"""The report for a CI job summary or a bug report."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Sized

from evtui.diagnosis.results import Diagnosis
from evtui.reports.gate import DEFAULT, Gate
from evtui.text import count, one_line
from evtui.views import excerpt, symbols
from evtui.views.report.document import ReportDocument
from evtui.views.report.matrix import Matrix, MatrixMember
from evtui.views.report.scenario import ShownFinding, ShownHop, ShownProof, ShownScenario, layer_in_words

_EMOJI = {"error": "❌", "warning": "⚠️", "dim": "⏭️", "ok": "✅"}
"""By tone, since Markdown has no colour."""
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|^[-+#=]|(?<=^\d)[.)]")
# GitHub links these even when they are escaped, and notifies whoever is named. It leaves code alone.
_CODE_OR_LINK = re.compile(r"`([^`]+)`|(\S*(?:://|www\.|@|#\d)\S*)", re.IGNORECASE)
_MOST_CITATIONS = 5
_MOST_CHAINS = 3
LARGEST = 1024 * 1024
_CUTS = (None, 1000, 300, 100, 30, 10, 3, 1, 0)


def render(diagnoses: Sequence[Diagnosis], gate: Gate = DEFAULT) -> str:
    return as_markdown(gate.document(diagnoses))


def as_markdown(document: ReportDocument) -> str:
    """Under GitHub's limit for a job summary, which shows nothing of a larger one."""
    for most in _CUTS:
        text = "\n\n".join(filter(None, _blocks(document, most))) + "\n"
        if len(text.encode()) < LARGEST:
            break
    return text


def _blocks(document: ReportDocument, most: int | None) -> list[str]:
    """`most` bounds each list."""
    if document.leads_with_matrix:
        blocks = list(_matrix(document.matrix, most))
        troubled = [scenario for scenario in document.scenarios if _has_trouble(scenario)]
        for scenario in troubled[:most]:
            blocks += _folded(scenario.name, _scenario(scenario, most))
        blocks.append(_left_out(troubled, most, "scenario in detail", "scenarios in detail"))
    else:
        blocks = list(_scenario(document.scenarios[0], most))
    blocks.insert(1, _text(document.matrix.not_judged))
    if outcome := document.outcome:
        blocks.insert(1, f"**{_text(outcome)}**")
    if fixed := document.fixed:
        rows = ((_text(old.scenario), _cell_code(old.rule), _text(old.message)) for old in fixed[:most])
        blocks += ["### Fixed since the baseline", _table(("Scenario", "Rule", "Was"), rows)]
        blocks.append(_left_out(fixed, most, "fixed finding"))
    return blocks


def _has_trouble(scenario: ShownScenario) -> bool:
    has_warnings = any(shown.finding.role == "cause" for shown in scenario.findings)
    return scenario.verdict != "pass" or not scenario.passes or has_warnings


def _left_out(items: Sized, most: int | None, noun: str, plural: str = "") -> str:
    if most is None or len(items) <= most:
        return ""
    rest = count(len(items) - most, noun, plural)
    return f"_Left out to stay under 1 MiB: {rest}. `evtui check --format json` has everything._"


def _entities(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _text(text: str) -> str:
    """Evidence as literal text, in a paragraph or a table cell."""
    parts = _CODE_OR_LINK.split(one_line(text, 2000))
    return "".join(
        _cell_code(part) if index % 3 else _entities(_MARKUP.sub(r"\\\g<0>", part))
        for index, part in enumerate(parts)
        if part
    )


def _cell_code(text: str) -> str:
    """What a code span cannot hold in every place and renderer goes into a `code` element, as entities."""
    flat = one_line(text, 2000)
    if not re.search(r"[`|<\\]", flat):
        return f"`{flat}`"
    return "<code>" + re.sub(r"[^\w ./,-]|_", lambda found: f"&#{ord(found[0])};", flat) + "</code>"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _folded(title: str, blocks: Iterable[str]) -> list[str]:
    return [f"<details><summary>{_entities(one_line(title, 400))}</summary>", *blocks, "</details>"]


def _emoji(verdict: str) -> str:
    return _EMOJI[symbols.VERDICTS[verdict].tone]


def _message(shown: ShownFinding, longest: int = 2000) -> str:
    finding = shown.finding
    label = ", ".join([f"`{finding.rule}`", finding.severity, *shown.tags])
    return f"{_text(one_line(finding.message, longest))} ({label})"


def _matrix(matrix: Matrix, most: int | None) -> Iterator[str]:
    first, *rest = [headline.text for headline in matrix.headlines] or ["Nothing ran"]
    yield f"## {_text(first)}"
    yield " · ".join(map(_text, rest))
    yield _table(
        ("Verdict", matrix.unit.title(), "Setting", "Root cause"), map(_member, matrix.members[:most])
    )
    yield _left_out(matrix.members, most, matrix.unit)
    yield from map(_text, matrix.coverage_lines)


def _member(member: MatrixMember) -> list[str]:
    cause = _message(member.cause, 300) if member.cause else ""
    return [f"{_emoji(member.verdict)} {member.verdict}", _text(member.name), _text(member.setting), cause]


def _scenario(scenario: ShownScenario, most: int | None) -> Iterator[str]:
    verdict = f"{scenario.verdict.upper()} {scenario.caveat}".rstrip()
    yield f"## {_emoji(scenario.verdict)} {verdict}: {_text(scenario.title)}"
    yield " · ".join(_text(layer_in_words(layer)) for layer in scenario.layers)
    yield _text(scenario.setting)
    causes = [shown for shown in scenario.findings if shown.finding.role == "cause"]
    followed = defaultdict(list)
    for shown in scenario.findings:
        if shown.depth:
            followed[shown.root].append(shown)
    for cause in causes[:most]:
        yield from _cause(cause, followed[cause.root], most)
    yield _left_out(causes, most, "finding")
    for chain in scenario.chains_at_fault[:_MOST_CHAINS]:
        yield "### Session chain"
        yield _table(("Hop", "Session", "Remark", "Record"), map(_hop, chain.hops))
    if notes := scenario.notes:
        listed = "\n".join(f"- {_message(note)}" for note in notes[:most])
        yield from _folded(f"Notes: {len(notes)}", [listed, _left_out(notes, most, "note")])
    if items := scenario.audit.items:
        rows = (
            (item.appearance.word, _text(item.section), _text(item.title), _text(item.detail))
            for item in items[:most]
        )
        table = _table(("Status", "Section", "Item", "Detail"), rows)
        yield from _folded(f"Audit: {scenario.audit.headline}", [table, _left_out(items, most, "item")])


def _cause(cause: ShownFinding, followed: list[ShownFinding], most: int | None) -> Iterator[str]:
    yield f"### {cause.title}: {cause.class_name}"
    yield _message(cause)
    yield "\n".join(map(_proof, cause.proof[:_MOST_CITATIONS]))
    if thrown := next(filter(None, (shown.finding.excerpt for shown in (cause, *followed))), None):
        yield _text(excerpt.title(thrown))
        # No line of it can close the fence, since each begins with its margin.
        yield "\n".join(["```text", *excerpt.as_text(thrown), "```"])
    yield f"**Next:** {_text(cause.finding.advice)}"
    for label, commands in cause.finding.commands:
        yield f"{_text(label)}:"
        # No line of it can close the fence, since each begins with a program's name.
        yield "\n".join(["```sh", *commands, "```"])
    if followed:
        yield "What followed from it:"
        yield "\n".join(f"{'  ' * (shown.depth - 1)}- {_message(shown)}" for shown in followed[:most])
        yield _left_out(followed, most, "consequence")


def _proof(proof: ShownProof) -> str:
    return "- " + " ".join(_cell_code(part) for part in (proof.place, proof.citation.field) if part)


def _hop(hop: ShownHop) -> list[str]:
    return [
        f"{hop.appearance.symbol} {hop.name}",
        _cell_code(hop.value) if hop.value else hop.value_in_words,
        _text(hop.remark),
        _cell_code(f"{hop.citation.path}:{hop.citation.line}") if hop.citation else "",
    ]
