"""The report as JUnit XML: a suite for each scenario, with a case for its verdict and one for its audit."""

from collections.abc import Iterator, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from evtui.diagnosis.results import Diagnosis
from evtui.reports.gate import DEFAULT, Gate
from evtui.text import one_line, printable
from evtui.views import excerpt
from evtui.views.report.document import ReportDocument
from evtui.views.report.scenario import ShownFinding, ShownScenario

_MOST_CITATIONS = 5


def render(diagnoses: Sequence[Diagnosis], gate: Gate = DEFAULT) -> str:
    return as_junit(gate.document(diagnoses))


def as_junit(document: ReportDocument) -> str:
    root = Element("testsuites", name="evtui")
    root.extend(_suite(scenario, has_options=document.has_options) for scenario in document.scenarios)
    if not_judged := document.matrix.not_judged:
        SubElement(root[0], "system-out").text = one_line(not_judged, 2000)
    for element in (root, *root):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
        element.set("errors", "0")
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _suite(scenario: ShownScenario, *, has_options: bool) -> Element:
    name, facts = one_line(scenario.name, 400), scenario.facts
    suite = Element("testsuite", name=name)
    properties = SubElement(suite, "properties")
    setting = {"verdict": scenario.verdict, "adapter": facts.adapter, "model": facts.model, **facts.versions}
    for key, value in setting.items():
        if value:
            SubElement(properties, "property", name=one_line(key), value=one_line(value))
    cases = {"verdict": [shown for shown in scenario.findings if shown.finding.failure_class != "coverage"]}
    coverage = [shown for shown in scenario.findings if shown.finding.failure_class == "coverage"]
    if coverage or scenario.audit.items:
        cases["audit"] = coverage
    for title, findings in cases.items():
        case = SubElement(suite, "testcase", classname=name, name=title)
        cause = scenario.cause if scenario.cause in findings else None
        if failed := [shown for shown in findings if shown.ruling.fails]:
            # With options, the root cause may be just what the user chose to ignore.
            first = cause if cause and not has_options else failed[0]
            failure = SubElement(
                case, "failure", message=first.finding.message, type=first.finding.failure_class
            )
            failure.text = "\n".join(_described(failed if first in failed else [first, *failed]))
        elif cause:
            SubElement(case, "skipped", message=cause.finding.message)
        output = list(_described([shown for shown in findings if not shown.ruling.fails]))
        if title == "audit":
            output += [one_line(f"{i.status}: {i.title}. {i.detail}", 2000) for i in scenario.audit.items]
        if output:
            SubElement(case, "system-out").text = "\n".join(output)
    return suite


def _described(findings: Sequence[ShownFinding]) -> Iterator[str]:
    for shown in findings:
        finding = shown.finding
        yield f"{finding.role}, {finding.severity}, {finding.rule}: {printable(finding.message)}"
        for proof in shown.proof[:_MOST_CITATIONS]:
            yield printable(f"  at {proof.place} {proof.citation.field}".rstrip())
        if finding.excerpt:
            yield from (
                f"  {line}" for line in (excerpt.title(finding.excerpt), *excerpt.as_text(finding.excerpt))
            )
        if finding.role == "cause":
            yield f"  Next: {printable(finding.advice)}"
            for label, commands in finding.commands:
                yield from (f"  {label}:", *(f"    {command}" for command in commands))
