"""The report as JUnit XML: a suite for each scenario, with a case for its verdict and one for its audit."""

from collections.abc import Iterator, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from evtui.diagnosis.findings import Finding
from evtui.diagnosis.results import Diagnosis
from evtui.reports.result import CheckResult
from evtui.text import one_line, printable
from evtui.values import elapsed
from evtui.views import excerpt

_MOST_CITATIONS = 5


def render(result: CheckResult) -> str:
    root = Element("testsuites", name="evtui")
    root.extend(_suite(diagnosis, result) for diagnosis in result.diagnoses)
    if not_judged := result.matrix.not_judged:
        SubElement(root[0], "system-out").text = one_line(not_judged, 2000)
    for element in (root, *root):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
        element.set("errors", "0")
        element.set("time", f"{sum(float(case.attrib['time']) for case in element.iter('testcase')):.3f}")
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _suite(diagnosis: Diagnosis, result: CheckResult) -> Element:
    name, facts = one_line(diagnosis.name, 400), diagnosis.facts
    suite = Element("testsuite", name=name)
    properties = SubElement(suite, "properties")
    setting = {"verdict": diagnosis.verdict, "adapter": facts.adapter, "model": facts.model, **facts.versions}
    for key, value in setting.items():
        if value:
            SubElement(properties, "property", name=one_line(key), value=one_line(value))
    cases = {"verdict": [finding for finding in diagnosis.findings if finding.failure_class != "coverage"]}
    coverage = [finding for finding in diagnosis.findings if finding.failure_class == "coverage"]
    if coverage or diagnosis.shown_audit.items:
        cases["audit"] = coverage
    for title, findings in cases.items():
        millis = elapsed(*diagnosis.scenario.period) if title == "verdict" else 0
        case = SubElement(suite, "testcase", classname=name, name=title, time=f"{(millis or 0) / 1000:.3f}")
        cause = diagnosis.cause if diagnosis.cause in findings else None
        if failed := [finding for finding in findings if finding in result.failing]:
            # With options, the root cause may be just what the user chose to ignore.
            first = cause if cause and not result.has_options else failed[0]
            failure = SubElement(case, "failure", message=first.message, type=first.failure_class)
            failure.text = "\n".join(_described(failed if first in failed else [first, *failed]))
        elif cause:
            SubElement(case, "skipped", message=cause.message)
        output = list(_described([finding for finding in findings if finding not in result.failing]))
        if title == "audit":
            output += [
                one_line(f"{i.status}: {i.title}. {i.detail}", 2000) for i in diagnosis.shown_audit.items
            ]
        if output:
            SubElement(case, "system-out").text = "\n".join(output)
    return suite


def _described(findings: Sequence[Finding]) -> Iterator[str]:
    for finding in findings:
        yield f"{finding.role}, {finding.severity}, {finding.rule}: {printable(finding.message)}"
        for proof in finding.evidence[:_MOST_CITATIONS]:
            yield printable(f"  at {proof.location} {proof.field}".rstrip())
        if finding.excerpt:
            yield from (
                f"  {line}" for line in (excerpt.title(finding.excerpt), *excerpt.as_text(finding.excerpt))
            )
        if finding.role == "cause":
            yield f"  Next: {printable(finding.advice)}"
            for label, commands in finding.commands:
                yield from (f"  {label}:", *(f"    {command}" for command in commands))
