"""The records of one scenario, by format."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from operator import attrgetter
from posixpath import commonpath

from evtui.formats import export, sdk_cli, sdk_runs
from evtui.formats.format import Format
from evtui.formats.generic import UNKNOWN
from evtui.model.leaks import Exposure, exposure
from evtui.record import Artifact, Record
from evtui.sources import rotation
from evtui.store import Store
from evtui.text import natural_key


class Records:
    def __init__(self, store: Store, name: str, artifacts: Sequence[Artifact]) -> None:
        self.store, self.name, self.artifacts = store, name, artifacts

    @cached_property
    def by_format(self) -> dict[Format, list[Artifact]]:
        found = defaultdict(list)
        for artifact in self.artifacts:
            found[artifact.format].append(artifact)
        for format, artifacts in found.items():
            # Sort so that an archive's order has no effect. In a run folder, names are padded to sort as text.
            if format in sdk_runs.FORMATS:
                artifacts.sort(key=lambda artifact: artifact.path)
            else:
                artifacts.sort(key=lambda artifact: natural_key(artifact.log.path))
                artifacts[:] = rotation.oldest_first(artifacts, attrgetter("path"))
        return dict(found)

    def files(self, *formats: Format) -> list[Artifact]:
        return [artifact for format in formats for artifact in self.by_format.get(format, ())]

    def lines(self, *formats: Format) -> list[Record]:
        """Every record of these formats, parsed or not. Not for agent logs, which may have millions."""
        return self.store.records_of(self.files(*formats))

    def documents(self, *formats: Format) -> list[Record]:
        """The records of these formats that are JSON objects."""
        return [record for record in self.lines(*formats) if type(record.data) is dict]

    def lines_of(self, *artifacts: Artifact) -> list[Record]:
        """Every record of these files. Not for agent logs, which may have millions."""
        return self.store.records_of(artifacts)

    @cached_property
    def folder(self) -> str:
        """The innermost folder or archive that has all the files. Empty if that is what was opened."""
        return commonpath(
            [
                (file.folder if file.count and file.archive != file.path else file.path).lstrip("/")
                for file in self.artifacts
            ]
            or [""]
        )

    @cached_property
    def period(self) -> tuple[int | None, int | None]:
        """The times of the earliest record and the latest."""
        return self.store.period(self.artifacts)

    def first_record(self, artifact: Artifact) -> Record | None:
        return self.store.first_record(artifact)

    def by_id(self, ids: Iterable[int]) -> dict[int, Record]:
        """The records with these IDs, in order of ID."""
        return self.store.get_many(ids)

    def was_named(self, artifact: Artifact) -> bool:
        """True if the user gave this very file as a PATH."""
        return self.store.source.is_named(artifact.path, artifact.disk)

    def damaged_records(self) -> list[Record]:
        """The first few records with a problem in each file."""
        return self.store.problems(self.artifacts)

    def original(self, record: Record) -> str:
        """The record's text before evtui masked or repaired it."""
        return self.store.original(record)

    def among(self, ids: Collection[int], *, is_lazy: bool = False) -> list[Record]:
        """This scenario's records with these IDs. With `is_lazy`, a record's text is fetched on first use."""
        if not ids:
            return []
        held = [record for artifact in self.artifacts for record in artifact.held or () if record.id in ids]
        if all(artifact.held is not None or not artifact.count for artifact in self.artifacts):
            return held
        found = self.store.get_lazily(ids) if is_lazy else self.store.get_many(ids).values()
        return sorted(
            (record for record in found if record.artifact.scenario == self.name), key=lambda r: r.id
        )

    @cached_property
    def leaks(self) -> list[Exposure]:
        """Each masked value with its record, once for each record."""
        found = self.store.secrets.leaks
        return [
            exposure(record, leak)
            for record in self.among(found, is_lazy=True)
            for leak in dict.fromkeys(found[record.id])
        ]

    @property
    def layers(self) -> set[str]:
        return {format.layer for format in self.by_format}

    @property
    def recognised(self) -> dict[str, Artifact]:
        """The first file of each format that is evidence of a run, by the format's name."""
        return {
            format.name: artifacts[0]
            for format, artifacts in self.by_format.items()
            if format is not UNKNOWN and format not in export.FORMATS
        }

    @property
    def is_export(self) -> bool:
        """True if the files come from an evtui export, and so were masked by evtui."""
        return export.EXPORT_MANIFEST in self.by_format

    @property
    def has_session_file(self) -> bool:
        return sdk_cli.SESSION_FILE in self.by_format

    @property
    def has_agent_progress(self) -> bool:
        return bool(self.files(sdk_cli.AGENT_PROGRESS, sdk_cli.AGENT_PROGRESS_EVENTS))
