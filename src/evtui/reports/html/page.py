"""The page as a whole: its sections, and how much of each it has room for."""

import base64
import hashlib
from collections.abc import Callable
from importlib import resources
from itertools import chain

from evtui.reports.html import judgement
from evtui.reports.html.markup import Content, Element, Sections, omission
from evtui.reports.html.records import PageRecords
from evtui.text import count
from evtui.views import symbols
from evtui.views.report.document import ReportDocument
from evtui.views.report.scenario import ShownScenario

_MOST_SCENARIOS = 40

PanesOf = Callable[[str, float], Sections]
"""The explorer's panes for a scenario's name, given its share of the room that a page has for panes."""


def as_html(
    document: ReportDocument,
    records: PageRecords,
    panes_of: PanesOf,
    *,
    title: str,
    footer: str,
    mask: Callable[[str], str],
) -> str:
    """All text goes through `mask`."""
    ranked = sorted(document.scenarios, key=lambda each: symbols.verdict_rank(each.verdict))[:_MOST_SCENARIOS]
    _reserve(ranked, records)
    sections: Sections = {}
    if len(document.scenarios) == 1:
        (only,) = document.scenarios
        header: Content = (
            Element("h1", judgement.badge(only.verdict, only.caveat), title),
            judgement.outcome(only),
        )
        if only.is_store and records.picked is None:
            sections["Runs"] = list(judgement.overview(document.matrix, {}))
        sections |= _scenario(only, records, panes_of, share=1)
    else:
        header = Element("h1", title), [Element("p", line.text) for line in document.matrix.headlines]
        anchors = {scenario.name: f"s{number}" for number, scenario in enumerate(ranked, 1)}
        folded = [
            _folded(each, _scenario(each, records, panes_of, share=1 / len(ranked)), anchors[each.name])
            for each in ranked
        ]
        sections["Overview"] = list(judgement.overview(document.matrix, anchors))
        sections["Scenarios"] = [folded, omission(len(document.scenarios) - len(ranked), "scenario")]
    header = header, Element("p.dim", document.matrix.not_judged) if document.matrix.not_judged else None
    total = count(sum(scenario.records for scenario in document.scenarios), "record")
    which = "that it links to" if records.picked is None else "that were picked"
    about = Element("p.dim", f"The evidence has {total}. This page holds the ones {which}.")
    sections["Records"] = [about, records.section()]
    return _whole(title, _body(header, sections, footer), mask)


def _reserve(scenarios: list[ShownScenario], records: PageRecords) -> None:
    """Room goes to every scenario's root cause first, then to each one's second finding, and so on."""
    findings = (shown for scenario in scenarios for shown in judgement.chosen_findings(scenario, records))
    for shown in sorted(findings, key=lambda shown: shown.finding.id):
        is_open = len(scenarios) == 1 and shown.finding.role == "cause"
        for proof in chain(*judgement.by_record(shown)[: judgement.MOST_LINKED]):
            records.admit(proof.citation.record, proof.citation.field, is_open=is_open)


def _scenario(scenario: ShownScenario, records: PageRecords, panes_of: PanesOf, share: float) -> Sections:
    """If records were picked, only the findings."""
    findings = {"Findings": list(judgement.findings(scenario, records))}
    if records.picked is not None:
        return findings
    others = {
        "Session chain": list(judgement.session_chains(scenario.chains, records)),
        **panes_of(scenario.name, share),
        "Audit": list(judgement.audit(scenario.audit, records)),
    }
    return findings | {name: content for name, content in others.items() if content}


def _folded(scenario: ShownScenario, sections: Sections, anchor: str) -> Element:
    content = judgement.outcome(scenario), [(Element("h3", name), part) for name, part in sections.items()]
    summary = Element("summary", judgement.badge(scenario.verdict, scenario.caveat), scenario.name)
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
