"""Restores what an exported zip records only in its manifest: scenarios and unreadable files."""

import posixpath
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from evtui import values
from evtui.errors import EvtuiError
from evtui.formats import export
from evtui.formats.generic import UNKNOWN
from evtui.record import Artifact
from evtui.sources import Entry
from evtui.text import one_line
from evtui.values import Json


def unreadable(artifacts: Sequence[Artifact]) -> list[Entry]:
    """Returns the files that could not be read when the export was made, so that their damage is still reported."""
    return [
        Entry(
            posixpath.join(manifest.folder, path),
            posixpath.join(posixpath.dirname(manifest.place), path),
            archive=posixpath.join(manifest.folder, path) if file.get("isArchive") else manifest.archive,
            problem=values.string(file, "problem") or "it could not be read",
        )
        for manifest, content in _manifests(artifacts)
        for file in values.objects(content, "unreadable")
        if (path := values.string(file, "path"))
    ]


def regrouped(
    artifacts: Sequence[Artifact], scenarios: dict[str, list[Artifact]]
) -> dict[str, list[Artifact]]:
    """Returns the scenarios, with each export's files grouped as they were when it was made.

    Each exported scenario includes the manifest, by which the rules can see that evtui did the masking.
    """
    for manifest, content in _manifests(artifacts):
        names = {
            values.string(s, "root"): values.string(s, "name") for s in values.objects(content, "scenarios")
        }
        # One exported scenario beside other evidence is placed like any other archive.
        if not names or (len(names) == 1 and manifest.folder):
            continue
        prefix = manifest.folder and f"{manifest.folder}/"
        members: dict[str, list[Artifact]] = {root: [] for root in names}
        for artifact in artifacts:
            if artifact.path.startswith(prefix) and artifact is not manifest:
                path = PurePosixPath(artifact.path.removeprefix(prefix))
                roots = (*map(str, (path, *path.parents)), "")
                if (root := next((root for root in roots if root in names), None)) is not None:
                    members[root].append(artifact)
        claimed = {artifact for own in members.values() for artifact in own}
        rest = {
            name: [artifact for artifact in own if artifact not in claimed] for name, own in scenarios.items()
        }
        scenarios = {name: own for name, own in rest.items() if any(map(_is_evidence, own))}
        for root, name in names.items():
            scenarios.setdefault(prefix + (name or "unnamed"), []).extend([*members[root], manifest])
    return scenarios


def _is_evidence(artifact: Artifact) -> bool:
    return bool(artifact.problem) or artifact.format not in (UNKNOWN, *export.FORMATS)


def _manifests(artifacts: Sequence[Artifact]) -> Iterator[tuple[Artifact, Json]]:
    for artifact in artifacts:
        if artifact.format is export.EXPORT_MANIFEST and artifact.held and artifact.held[0].is_json:
            content = artifact.held[0].data
            if (version := values.dig(content, export.VERSION_KEY)) not in range(1, export.VERSION + 1):
                raise EvtuiError(
                    f"{artifact.path}: this export has format {one_line(values.dumps(version), 20)}, and this evtui "
                    f"reads formats up to {export.VERSION}. Upgrade evtui to open it."
                )
            yield artifact, content
