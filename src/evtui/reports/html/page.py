"""The page as a whole: its sections, and how much of each it has room for."""

import base64
import hashlib
from collections.abc import Callable, Iterator, Sequence
from importlib import resources
from itertools import chain

from evtui.diagnosis import matrix
from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.reports.html import judgement, panes
from evtui.reports.html.markup import Content, Element, omission
from evtui.reports.html.records import Records
from evtui.rules.rule import Verdict
from evtui.store import Store
from evtui.text import count

_MOST_SCENARIOS = 40
_VERDICTS: list[Verdict] = list(matrix.VERDICT_WORDS)

_Section = tuple[str, list[Content]]


def render(
    store: Store,
    diagnoses: Sequence[Diagnosis],
    *,
    title: str,
    footer: str,
    mask: Callable[[str], str],
    only: Sequence[int] | None = None,
) -> str:
    """With `only`, the page has those records and the findings that cite them. All text goes through `mask`."""
    records = Records(store, None if only is None else set(only))
    for id in only or ():
        records.admit(id, is_cited=True)
    ranked = sorted(diagnoses, key=lambda diagnosis: _VERDICTS.index(diagnosis.verdict))[:_MOST_SCENARIOS]
    shown = {diagnosis: _findings(diagnosis, only) for diagnosis in ranked}
    _reserve(shown, records)
    sections: list[_Section] = []
    if len(diagnoses) == 1:
        (diagnosis,) = diagnoses
        header: Content = (
            Element("h1", judgement.badge(diagnosis.verdict), title),
            judgement.outcome(diagnosis),
        )
        sections += _scenario(diagnosis, shown[diagnosis], records, share=0 if only else 1)
        if matrix.is_matrix(diagnoses) and not only:
            sections.insert(0, ("Runs", [judgement.overview(matrix.matrix(diagnoses), {})]))
    else:
        grid = matrix.matrix(diagnoses)
        header = Element("h1", title), [Element("p", line) for line in grid.headlines]
        anchors = {diagnosis: f"#s{number}" for number, diagnosis in enumerate(shown, 1)}
        folded = [
            _folded(d, shown[d], anchors[d], records, share=0 if only else 1 / len(shown)) for d in shown
        ]
        sections.append(("Overview", [judgement.overview(grid, anchors)]))
        sections.append(("Scenarios", [folded, omission(len(diagnoses) - len(shown), "scenario")]))
    total = sum(artifact.count for artifact in {a for d in diagnoses for a in d.scenario.artifacts})
    which = "that were picked" if only else "that it links to"
    about = Element("p.dim", f"The evidence has {count(total, 'record')}. This page holds the ones {which}.")
    sections.append(("Records", [about, records.section()]))
    return _document(title, _body(header, sections, footer), mask)


def _findings(diagnosis: Diagnosis, only: Sequence[int] | None) -> Sequence[Finding]:
    if only is None:
        return diagnosis.findings
    picked = set(only)
    return tuple(f for f in diagnosis.findings if any(citation.record in picked for citation in f.evidence))


def _reserve(shown: dict[Diagnosis, Sequence[Finding]], records: Records) -> None:
    """Room goes to every scenario's root cause first, then to each one's second finding, and so on."""
    ranked = (finding for found in shown.values() for finding in found[: judgement.MOST_FINDINGS])
    for finding in sorted(ranked, key=lambda finding: finding.id):
        for citation in chain(*judgement.by_record(finding)):
            is_proof = len(shown) == 1 and finding.role == "cause"
            records.admit(citation.record, citation.field, is_cited=is_proof)


def _scenario(
    diagnosis: Diagnosis, findings: Sequence[Finding], records: Records, share: float
) -> Iterator[_Section]:
    """`share` is its part of the room that a page has for panes; without any, only findings are shown."""
    yield "Findings", list(judgement.findings(diagnosis, findings, records))
    if share:
        parts = {
            "Session chain": judgement.session_chains(diagnosis, records),
            "Replay": panes.replay(diagnosis, records, share),
            "Timeline": panes.timeline(diagnosis, records, share),
            "Hooks": panes.hooks(diagnosis, records, share),
            "Audit": judgement.audit(diagnosis, records),
        }
        yield from ((name, content) for name, part in parts.items() if (content := list(part)))


def _folded(
    diagnosis: Diagnosis, findings: Sequence[Finding], anchor: str, records: Records, share: float
) -> Element:
    sections = _scenario(diagnosis, findings, records, share)
    content = judgement.outcome(diagnosis), [(Element("h3", name), part) for name, part in sections]
    summary = Element("summary", judgement.badge(diagnosis.verdict), diagnosis.name)
    return Element("details.scenario", summary, Element("div", content, id=anchor[1:]))


def _body(header: Content, sections: Sequence[_Section], footer: str) -> Element:
    ids = {name: name.lower().replace(" ", "-") for name, _ in sections}
    return Element(
        "body",
        Element("header", header),
        Element("nav", Element("div", (Element("a", name, href=f"#{id}") for name, id in ids.items()))),
        Element(
            "main", (Element("section", Element("h2", name), part, id=ids[name]) for name, part in sections)
        ),
        Element("footer", footer),
    )


def _document(title: str, body: Element, mask: Callable[[str], str]) -> str:
    style = resources.files(__package__).joinpath("style.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
{Element("title", f"{title} · evtui").html(mask)}
<style>{style}</style>
</head>
{body.html(mask)}
</html>
"""
