"""The report as JSON."""

from collections.abc import Sequence

from evtui.diagnosis.results import Diagnosis
from evtui.reports.document import as_report
from evtui.reports.gate import DEFAULT, Gate
from evtui.text import printable_json
from evtui.views.report.document import ReportDocument


def render(diagnoses: Sequence[Diagnosis], gate: Gate = DEFAULT) -> str:
    return as_json(gate.document(diagnoses))


def as_json(document: ReportDocument) -> str:
    return printable_json(as_report(document).model_dump_json(indent=2)) + "\n"
