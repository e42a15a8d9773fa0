"""Exports the report as one HTML page."""

from functools import partial
from pathlib import Path

from evtui.analysis.timeline.arranging import arrange
from evtui.diagnosis.results import Diagnosis
from evtui.reports.export.contents import Contents
from evtui.reports.gate import DEFAULT
from evtui.reports.html import page, panes
from evtui.reports.html.markup import Sections
from evtui.reports.html.records import PageRecords
from evtui.views.timeline.pane import Timelines


def write(contents: Contents, out: Path) -> str:
    picked = None if contents.records is None else [record.id for record in contents.records]
    records = PageRecords(contents.store.get_many, picked)

    def panes_of(diagnosis: Diagnosis, share: float) -> Sections:
        timelines = Timelines(partial(arrange, contents.store), diagnosis.scenario.artifacts, diagnosis)
        return panes.sections(diagnosis, timelines, records, share)

    privacy = (
        "Secrets are masked and transcripts are shortened" if contents.shortened else "Secrets are masked"
    )
    html = page.render(
        DEFAULT.check(contents.diagnoses),
        records,
        panes_of,
        title=contents.name,
        footer=f"Exported by evtui {contents.version} at {contents.time}. {privacy}; times are in UTC.",
        mask=contents.mask,
    )
    out.write_bytes(html.encode())
    return f"one page on {contents.extent}, masked"
