"""The records of one scenario, by format."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

from evtui.formats import sdk_runs
from evtui.formats.format import Format
from evtui.masking import MASK, Leak, looks
from evtui.store import Artifact, Record, Store
from evtui.text import natural_key


def _is_known_credential(record: Record, leak: Leak) -> bool:
    """Where the format says what a field holds, its name is no guess."""
    field = record.format.credential
    if not field or field.rpartition(".")[2] != leak.name:
        return False
    return record.string(field) in (MASK, leak.value) and not looks.is_sample(leak.value)


class Records:
    def __init__(self, store: Store, name: str, artifacts: Sequence[Artifact]) -> None:
        self.store, self.name, self.artifacts = store, name, artifacts

    @cached_property
    def by_format(self) -> dict[Format, list[Artifact]]:
        found = defaultdict(list)
        for artifact in self.artifacts:
            found[artifact.format].append(artifact)
        for format, artifacts in found.items():
            # So that the order in an archive changes nothing. In a run folder, names are padded to sort as text.
            if format in sdk_runs.FORMATS:
                artifacts.sort(key=lambda artifact: artifact.path)
            else:
                artifacts.sort(key=lambda artifact: natural_key(artifact.path))
        return dict(found)

    def files(self, *formats: Format) -> list[Artifact]:
        return [artifact for format in formats for artifact in self.by_format.get(format, ())]

    def lines(self, *formats: Format) -> list[Record]:
        """Every record, parsed or not. Not for bulk formats."""
        return self.store.records_of(self.files(*formats))

    def documents(self, *formats: Format) -> list[Record]:
        """The records that are JSON objects."""
        return [record for record in self.lines(*formats) if type(record.data) is dict]

    def among(self, ids: Collection[int]) -> list[Record]:
        """Those of the records with these IDs that are this scenario's."""
        if not ids:
            return []
        held = [record for artifact in self.artifacts for record in artifact.held or () if record.id in ids]
        if all(artifact.held is not None or not artifact.count for artifact in self.artifacts):
            return held
        found = self.store.get_many(ids).values()
        return sorted(
            (record for record in found if record.artifact.scenario == self.name), key=lambda r: r.id
        )

    @cached_property
    def leaks(self) -> list[tuple[Record, Leak]]:
        """Each masked value with its record, once for each record."""
        found = self.store.secrets.leaks
        return [
            (record, replace(leak, is_certain=True) if _is_known_credential(record, leak) else leak)
            for record in self.among(found)
            for leak in dict.fromkeys(found[record.id])
        ]

    def has_layer(self, layer: str) -> bool:
        return any(format.layer == layer for format in self.by_format)
