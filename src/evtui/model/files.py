"""Checks that apply to any file, whatever its producer."""

import re
from collections.abc import Iterable
from typing import Literal

from evtui.formats import export, markers
from evtui.formats.generic import UNKNOWN
from evtui.formats.harnesses import harness_of
from evtui.formats.reading import NON_LOG_ENDINGS
from evtui.formats.recognition import of_document
from evtui.formats.sdk_runs import RUN_VALUE
from evtui.formats.splitting import STRAY_TEXT
from evtui.model.records import Records
from evtui.record import Artifact, Record


def is_unknown(artifact: Artifact) -> bool:
    return artifact.format is UNKNOWN


def is_free_form(artifact: Artifact) -> bool:
    """True if no producer prescribes the file's content."""
    return is_unknown(artifact) or artifact.format.opaque


def is_process_result(artifact: Artifact) -> bool:
    return artifact.format is RUN_VALUE and artifact.name.lower() == "output.json"


def in_no_known_format(records: Records, artifacts: Iterable[Artifact]) -> list[Artifact]:
    """The unrecognised files that could be a log or a result. Files in a run's folder or a bundle are left out."""
    homes = {artifact.home for artifact in records.artifacts if artifact.format.essential} - {None}
    bundles = {a.home for a in records.artifacts if a.format.layer == "replay"} - {None}
    return [
        artifact
        for artifact in artifacts
        if is_unknown(artifact) and (artifact.count or artifact.note == "binary") and not artifact.problem
        if not artifact.place.lower().endswith(NON_LOG_ENDINGS) and not artifact.holds_credentials
        if homes.isdisjoint(_folders(artifact.place)) and bundles.isdisjoint(["", *_folders(artifact.path)])
    ]


def _folders(path: str) -> list[str]:
    return [path[: slash.start()] for slash in re.finditer("/", path)]


def stray_records(records: Records) -> list[Record]:
    """Returns one record from each file that seems to have a run's records but was not parsed as such."""
    unknown = [artifact for artifact in in_no_known_format(records, records.artifacts) if artifact.count]
    found = records.store.first_matches(unknown, markers.PATTERN)
    # A file that is named like a journal event or a gateway log, and has no JSON in it.
    unparsed = [a for a in records.artifacts if a.format.essential and a.count and a.count == a.problems]
    firsts = filter(None, map(records.first_record, unparsed))
    return found + [
        first for first in firsts if all(map(is_stray_text, records.store.problems([first.artifact])))
    ]


def foreign_records(records: Records) -> list[tuple[Record, str]]:
    """The first record in each agent log that another producer wrote, with the name of that record's format."""
    found: dict[Artifact, tuple[Record, str]] = {}
    for record in records.store.without_type([a for a in records.artifacts if a.format.producer]):
        other = of_document(record.data)
        if other is not record.format and (other.producer or other.essential):
            found.setdefault(record.artifact, (record, other.name))
    return list(found.values())


def could_not_be_opened(record: Record) -> bool:
    """True if the record stands for a file or folder that the operating system would not open."""
    return (record.problem or "").startswith("cannot be")


def obstacle(artifact: Artifact) -> Literal["archive", "permission", "link"] | None:
    """What prevented reading a file that may itself be undamaged."""
    problem = artifact.problem or ""
    if problem.startswith("archive refused") or (problem.startswith("cannot be") and artifact.archive):
        return "archive"
    if problem.startswith("cannot be"):
        return "permission"
    return "link" if "leads outside" in problem else None


def is_dead_link(artifact: Artifact) -> bool:
    """True for a symbolic link that is dangling or circular, and so has nothing to read."""
    return (artifact.problem or "").startswith("a symbolic link") and obstacle(artifact) is None


def opens_a_record(record: Record) -> bool:
    return record.text.lstrip().startswith('{"')


def is_stray_text(record: Record) -> bool:
    """True if the record's only problem is that it is plain text among JSON."""
    return record.problem == STRAY_TEXT


def excerpts(records: Records) -> list[Artifact]:
    """The files of records that evtui exported from a timeline."""
    return records.files(export.EXPORT_EXCERPT)


def is_transcript(artifact: Artifact) -> bool:
    return harness_of(artifact.format) is not None


def is_uploaded(artifact: Artifact, *, by_a_test: bool) -> bool:
    """True if the file is among a test's artifacts. Files that `--home` added are not."""
    return by_a_test and not artifact.path.startswith(("~/", "/"))
