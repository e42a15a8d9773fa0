"""Checks that artifacts have their standard names, so that one run can be compared with another."""

from collections.abc import Iterator

from evtui.audit.items import AuditItem, Status
from evtui.audit.subject import Subject
from evtui.model.facts import Cite
from evtui.model.runner.naming import ARTIFACT_NAMES
from evtui.record import Artifact
from evtui.sources.rotation import current_name

SECTION = "Artifact names"


def items(subject: Subject) -> Iterator[AuditItem]:
    """Yields an item per artifact kind. Only the path's own artifacts and the redaction report can fall short."""
    wanted = subject.path.artifacts.split() if subject.path else []
    for kind in ARTIFACT_NAMES:
        yield _item(subject, kind, is_wanted=kind in wanted or kind == "redaction-report")


def _item(subject: Subject, kind: str, *, is_wanted: bool) -> AuditItem:
    name = ARTIFACT_NAMES[kind]
    files = subject.scenario.files(name.format)
    misnamed = next((file for file in files if not name.fits(current_name(file.name))), None)

    def item(status: Status, detail: str, file: Artifact | None = None) -> AuditItem:
        record = subject.scenario.first_record(file) if file else None
        cites = (Cite(record),) if record else ()
        return AuditItem(SECTION, f"name.{kind}", name.title, status, detail, evidence=cites)

    if files and not misnamed:
        return item("met", files[0].name, files[0])
    if not is_wanted:
        return item("not_applicable", "This path does not need it.")
    if misnamed:
        return item("missing", f"Rename {misnamed.name} to {name.suggested}.", misnamed)
    return item("missing", f"Capture {name.suggested}.")
