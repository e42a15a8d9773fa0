"""What can be said of any file, whatever wrote it."""

from collections import defaultdict
from collections.abc import Iterable

from evtui.formats import export
from evtui.formats.generic import UNKNOWN
from evtui.formats.harnesses import harness_of
from evtui.formats.splitting import STRAY_TEXT
from evtui.model.records import Records
from evtui.store import Artifact, Record, Store
from evtui.store.query import timeline


def is_unknown(artifact: Artifact) -> bool:
    return artifact.format is UNKNOWN


def is_the_users_own(artifact: Artifact) -> bool:
    """Whether no producer prescribes what it holds."""
    return is_unknown(artifact) or artifact.format.opaque


def may_hide_evidence(artifact: Artifact) -> bool:
    """Whether it is an archive, or past a limit, and could not be read: anything could have been in it."""
    if not artifact.problem or not is_unknown(artifact):
        return False
    return artifact.name.lower().endswith((".zip", ".tar", ".gz", ".tgz")) or "limit" in artifact.problem


def is_out_of_reach(record: Record) -> bool:
    """Whether it stands for a file or folder that the system would not open."""
    return (record.problem or "").startswith("cannot be")


def is_stray_text(record: Record) -> bool:
    """Whether its only problem is that it stands among JSON."""
    return record.problem == STRAY_TEXT


def excerpts(records: Records) -> list[Artifact]:
    """The files of records that evtui exported from a timeline."""
    return records.files(export.EXPORT_EXCERPT)


def first_record_ids(store: Store) -> dict[int, int]:
    """By artifact number."""
    return timeline.first_records(store)


def problems(store: Store, artifacts: Iterable[Artifact], most: int) -> dict[Artifact, list[Record]]:
    """The first records with a problem in each file."""
    found = defaultdict(list)
    for record in store.problems(artifacts, most):
        found[record.artifact].append(record)
    return dict(found)


def is_transcript(artifact: Artifact) -> bool:
    return harness_of(artifact.format) is not None


def is_private(artifact: Artifact, *, among_uploads: bool) -> bool:
    """Whether it is a transcript that nothing shows to have left the user's machine."""
    return is_transcript(artifact) and (not among_uploads or artifact.path.startswith(("~/", "/")))
