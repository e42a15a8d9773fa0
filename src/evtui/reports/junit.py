"""The report as JUnit XML: a suite for each scenario, with a case for its verdict and one for its audit."""

from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.reports import wording
from evtui.reports.gate import DEFAULT, Gate
from evtui.text import one_line, printable


def render(diagnoses: Sequence[Diagnosis], gate: Gate = DEFAULT) -> str:
    root = Element("testsuites", name="evtui")
    root.extend(_suite(diagnosis, gate) for diagnosis in diagnoses)
    for element in (root, *root):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
        element.set("errors", "0")
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _suite(diagnosis: Diagnosis, gate: Gate) -> Element:
    name = one_line(diagnosis.name, 400)
    suite = Element("testsuite", name=name)
    properties = SubElement(suite, "properties")
    facts = diagnosis.facts
    said = {"verdict": diagnosis.verdict, "adapter": facts.adapter, "model": facts.model, **facts.versions}
    for key, value in said.items():
        if value:
            SubElement(properties, "property", name=one_line(key), value=one_line(value))
    failing = gate.failing(diagnosis)
    cases = {"verdict": [finding for finding in diagnosis.findings if finding.failure_class != "coverage"]}
    coverage = [finding for finding in diagnosis.findings if finding.failure_class == "coverage"]
    if coverage or diagnosis.shown_audit.items:
        cases["audit"] = coverage
    for title, findings in cases.items():
        case = SubElement(suite, "testcase", classname=name, name=title)
        if failed := [finding for finding in findings if finding in failing]:
            first = diagnosis.cause if diagnosis.cause in findings and gate == DEFAULT else None
            first = first or failed[0]
            failure = SubElement(case, "failure", message=first.message, type=first.failure_class)
            failure.text = _described(failed if first in failed else [first, *failed])
        elif diagnosis.cause in findings and diagnosis.cause:
            SubElement(case, "skipped", message=diagnosis.cause.message)
        output = [_described([finding for finding in findings if finding not in failed])]
        if title == "audit":
            output += [
                one_line(f"{i.status}: {i.title}. {i.detail}", 2000) for i in diagnosis.shown_audit.items
            ]
        if text := "\n".join(filter(None, output)):
            SubElement(case, "system-out").text = text
    return suite


def _described(findings: Sequence[Finding]) -> str:
    lines = []
    for finding in findings:
        lines.append(f"{finding.role}, {finding.severity}, {finding.rule}: {finding.message}")
        lines += [
            f"  at {wording.place(citation)} {citation.field}".rstrip() for citation in finding.evidence[:5]
        ]
        lines += [f"  Next: {finding.advice}"] * (finding.role == "cause")
    return printable("\n".join(lines))
