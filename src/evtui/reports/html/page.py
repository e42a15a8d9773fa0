"""Assembles the HTML page from its sections, and limits the size of each."""

import base64
import hashlib
from collections.abc import Callable
from importlib import resources

from evtui.diagnosis.matrix import is_matrix
from evtui.diagnosis.results import Diagnosis
from evtui.reports.blocks import FindingBlock, LeftOut, Section
from evtui.reports.html.blocks import Renderer, badge
from evtui.reports.html.markup import Content, Element, Sections, omission
from evtui.reports.html.records import PageRecords
from evtui.reports.layout import Layout
from evtui.reports.result import CheckResult
from evtui.text import count
from evtui.views import symbols

MOST_ITEMS = 100
_MOST_SCENARIOS = 40
_MOST_MEMBERS = 500
_MOST_LINKED_RECORDS = 8
"""The page includes this many of the records that one finding cites. For the others it has only the cited values."""

PanesOf = Callable[[Diagnosis, float], Sections]
"""Returns the explorer's panes for a scenario, given that scenario's share of the page's room for panes."""


def render(
    result: CheckResult,
    records: PageRecords,
    panes_of: PanesOf,
    *,
    title: str,
    footer: str,
    mask: Callable[[str], str],
) -> str:
    """Returns the page's HTML. All text goes through `mask`."""
    ranked = sorted(result.diagnoses, key=lambda each: symbols.verdict_rank(each.verdict))[:_MOST_SCENARIOS]
    layout = Layout(result, MOST_ITEMS, has_all_chains=True, picked=records.picked)
    laid_out = {diagnosis: layout.scenario(diagnosis) for diagnosis in ranked}
    _admit_cited_records(list(laid_out.values()), records)
    is_single = len(result.diagnoses) == 1
    anchors = (
        {} if is_single else {diagnosis.name: f"s{number}" for number, diagnosis in enumerate(ranked, 1)}
    )
    renderer = Renderer(records, anchors)

    def parts_of(diagnosis: Diagnosis) -> tuple[Content, Sections]:
        opening, sections = _split(laid_out[diagnosis], renderer)
        panes = panes_of(diagnosis, 1 / len(ranked)) if records.picked is None else {}
        return opening, sections | {name: content for name, content in panes.items() if content}

    sections: Sections = {}
    if is_matrix(result.diagnoses) and records.picked is None:
        overview = Layout(result, _MOST_MEMBERS).overview()
        sections["Runs" if is_single else "Overview"] = [
            Element("p.strong", overview.title),
            renderer.body(overview),
        ]
    if is_single:
        opening, own = parts_of(ranked[0])
        header: Content = Element("h1", badge(laid_out[ranked[0]]), title), opening
        sections |= own
    else:
        header = Element("h1", title)
        folded = [_folded(laid_out[each], *parts_of(each), anchors[each.name]) for each in ranked]
        sections["Scenarios"] = [folded, omission(len(result.diagnoses) - len(ranked), "scenario")]
    total = count(sum(file.count for each in result.diagnoses for file in each.scenario.artifacts), "record")
    which = "that it links to" if records.picked is None else "that were picked"
    about = Element("p.dim", f"The evidence has {total}. This page holds the ones {which}.")
    sections["Records"] = [about, records.section()]
    return _whole(title, _body(header, sections, footer), mask)


def _admit_cited_records(scenarios: list[Section], records: PageRecords) -> None:
    """Adds the cited records to the page: those of every root cause first, then of each second finding, and so on."""
    parts = [block for scenario in scenarios for block in scenario.blocks]
    parts += [block for part in parts if isinstance(part, Section) for block in part.unfolded]
    findings = [block.finding for block in parts if isinstance(block, FindingBlock)]
    for finding in sorted(findings, key=lambda finding: finding.id):
        linked = list(dict.fromkeys(cite.record for cite in finding.evidence))[:_MOST_LINKED_RECORDS]
        for cite in finding.evidence:
            if cite.record in linked:
                records.admit(
                    cite.record.id, cite.field, is_open=len(scenarios) == 1 and finding.role == "cause"
                )


def _split(scenario: Section, renderer: Renderer) -> tuple[Content, Sections]:
    """Returns the content below the scenario's title, and its findings and its other sections by their titles."""
    findings = [block for block in scenario.blocks if isinstance(block, FindingBlock | LeftOut)]
    others = [block for block in scenario.blocks if isinstance(block, Section)]
    opening = [block for block in scenario.blocks if not isinstance(block, FindingBlock | LeftOut | Section)]
    empty = "No fault was found." if renderer.records.picked is None else "No fault cites the picked records."
    shown = renderer.blocks(findings) or [Element("p", empty)]
    return renderer.blocks(opening), {
        "Findings": shown,
        **{each.title: renderer.body(each) for each in others},
    }


def _folded(scenario: Section, opening: Content, sections: Sections, anchor: str) -> Element:
    content = opening, [(Element("h3", name), part) for name, part in sections.items()]
    summary = Element("summary", badge(scenario), scenario.title)
    return Element("details.scenario", summary, Element("div", content, id=anchor))


def _body(header: Content, sections: Sections, footer: str) -> Element:
    ids = {name: name.lower().replace(" ", "-") for name in sections}
    return Element(
        "body",
        Element("header", header),
        Element("nav", Element("div", (Element("a", name, href=f"#{id}") for name, id in ids.items()))),
        Element(
            "main",
            (Element("section", Element("h2", name), part, id=ids[name]) for name, part in sections.items()),
        ),
        Element("footer", footer),
    )


def _whole(title: str, body: Element, mask: Callable[[str], str]) -> str:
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
