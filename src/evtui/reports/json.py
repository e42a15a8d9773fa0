"""The report as JSON."""

from collections.abc import Sequence

from evtui.diagnosis.results import Diagnosis
from evtui.reports import document
from evtui.reports.gate import DEFAULT, Gate
from evtui.text import printable_json


def render(diagnoses: Sequence[Diagnosis], gate: Gate = DEFAULT) -> str:
    return printable_json(document.build(diagnoses, gate).model_dump_json(indent=2)) + "\n"
