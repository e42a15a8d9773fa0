"""The page, as an export."""

from pathlib import Path

from evtui.reports import html
from evtui.reports.export.contents import Contents
from evtui.text import count


def write(contents: Contents, out: Path) -> str:
    picked = contents.records
    page = html.render(
        contents.store,
        contents.diagnoses,
        title=contents.name,
        footer=f"Exported by evtui {contents.version} at {contents.time}. Secrets are masked; times are in UTC.",
        mask=contents.mask,
        only=None if picked is None else [record.id for record in picked],
    )
    out.write_bytes(page.encode())
    extent = count(len(picked), "record") if picked else count(len(contents.diagnoses), "scenario")
    return f"one page on {extent}, masked"
