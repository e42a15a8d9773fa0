"""Exports a zip of the masked evidence under its own paths, with a manifest and the reports."""

import io
import posixpath
import re
import stat
import time
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import IO

from evtui import masking, values
from evtui.analysis.scope import records_of
from evtui.diagnosis.results import Diagnosis
from evtui.formats import export, saved_logs
from evtui.masking import Leak
from evtui.record import Artifact, Record
from evtui.reports import json, markdown
from evtui.reports.export.contents import Contents
from evtui.reports.export.destination import file_stem
from evtui.reports.export.redacting import Redactor, Unmaskable
from evtui.reports.gate import DEFAULT
from evtui.sources import Entry, compression, decoding, unread
from evtui.text import count, iso_time
from evtui.values import Json, Object

# Replaces a file that should be text but is binary, so that the export still shows it as damaged.
_BINARY_STAND_IN = bytes(16)


def write(contents: Contents, out: Path) -> str:
    with zipfile.ZipFile(out, "x") as file:
        archive = _Archive(contents, file)
        if contents.records is None:
            archive.add_evidence()
        else:
            archive.add_excerpt(contents.records)
        archive.add_reports()
    parts = [count(len(contents.records), "record") if contents.records else count(archive.files, "file")]
    masked = sum(redaction["count"] for redaction in archive.redactions)
    parts.append(f"{count(masked, 'secret')} masked" if masked else "no secret found")
    if archive.left_out:
        parts.append(
            f"{count(len(archive.left_out), 'file')} left out (listed in {export.REDACTIONS_FOLDER}/)"
        )
    return ", ".join(parts)


class _Archive:
    def __init__(self, contents: Contents, file: zipfile.ZipFile) -> None:
        self._contents, self._file = contents, file
        own = (artifact for diagnosis in contents.diagnoses for artifact in diagnosis.scenario.artifacts)
        wanted = contents.store.artifacts if contents.is_everything else own
        self._artifacts = {
            artifact.path: artifact
            for artifact in wanted
            if artifact.format not in (export.EXPORT_MANIFEST, export.EXPORT_REPORT)
        }
        self._above = _folders_above(list(self._artifacts.values()))
        scope = records_of(diagnosis.scenario for diagnosis in contents.diagnoses)
        self._lines_of_others: dict[Artifact, set[int]] = defaultdict(set)
        for record in contents.store.get_many(scope.without if scope else ()).values():
            self._lines_of_others[record.artifact].update(
                range(record.line, record.line + record.text.count("\n") + 1)
            )
        self._taken = {export.MANIFEST_NAME}
        self._unreadable: list[Object] = []
        self.redactions: list[Object] = []
        self.left_out: list[Object] = []
        self.files = 0

    def add_evidence(self) -> None:
        """The files are read again, since records keep neither comments nor layout."""
        store = self._contents.store
        leaks, unseen = store.leaks_by_path(), dict(self._artifacts)
        for entry in store.source:
            if artifact := self._artifacts.get(masking.mask(entry.path)[0]):
                unseen.pop(artifact.path, None)
                self._add_entry(entry, artifact, leaks.get(artifact.path, ()))
        for artifact in unseen.values():
            self._leave_out(
                artifact, artifact.problem or "it is no longer there", is_damage=bool(artifact.problem)
            )

    def _add_entry(self, entry: Entry, artifact: Artifact, leaks: Sequence[Leak]) -> None:
        if artifact.holds_credentials:
            self._leave_out(artifact, unread.CREDENTIALS, is_damage=False)
            return
        if entry.problem or entry.stream is None:
            self._leave_out(artifact, entry.problem or entry.skipped or "", is_damage=bool(entry.problem))
        if entry.stream is None:
            return
        name = self._name(artifact)
        redactor = Redactor(self._contents.store, self._contents.secrets, leaks)
        content = self._readable(artifact, self._masked(artifact, entry.stream, redactor))
        if (first := next(content, None)) is not None:
            self._put(name, chain([first], content))
            self.files += 1
        redactor.masked.update(
            (leak.kind, leak.name) for leak in self._contents.shortened.get(artifact.path, ())
        )
        for (kind, field), number in redactor.masked.items():
            self._note_masked(name, kind, field, number)

    def _masked(self, artifact: Artifact, stream: IO[bytes], redactor: Redactor) -> Iterator[bytes]:
        with saved_logs.restored(artifact.place, stream) as restored:
            yield from redactor.content(artifact, self._own_lines(artifact, restored))

    def _own_lines(self, artifact: Artifact, stream: IO[bytes]) -> IO[bytes]:
        """Returns the stream with the lines of other runs blanked, if the file is a shared log."""
        if not (others := self._lines_of_others.get(artifact)):
            return stream
        lines = enumerate(decoding.whole_text(stream.read()).split("\n"), 1)
        return io.BytesIO("\n".join("" if number in others else line for number, line in lines).encode())

    def _readable(self, artifact: Artifact, content: Iterator[bytes]) -> Iterator[bytes]:
        """Yields as much of the content as can be read and masked. An error in writing is not caught here."""
        try:
            yield from content
        except Unmaskable as error:
            self._leave_out(artifact, artifact.problem or str(error), is_damage=bool(artifact.problem))
            if artifact.format.essential and not artifact.problem:
                yield _BINARY_STAND_IN
        except OSError as error:
            self._leave_out(artifact, artifact.problem or str(error), is_damage=True)

    def add_excerpt(self, records: Sequence[Record]) -> None:
        """Writes the picked records to one file. Under their own paths, they would look like files with gaps."""
        lines = (
            {
                "path": record.path,
                "line": record.line,
                "format": record.format.name,
                "time": record.ts and iso_time(record.ts),
                "type": record.type,
                "summary": record.summary,
                "record": record.text if record.data is None else record.data,
            }
            for record in records
        )
        self._put_text(export.EXCERPT_NAME, "".join(f"{values.dumps(line)}\n" for line in lines))
        for record in records:
            for leak in self._contents.store.secrets.leaks.get(record.id, ()):
                self._note_masked(record.path, leak.kind, leak.name, 1)

    def add_reports(self) -> None:
        contents = self._contents
        manifest = {
            export.VERSION_KEY: export.VERSION,
            "evtuiVersion": contents.version,
            "exportedAt": contents.time,
            "scenarios": self._scenarios(),
            "unreadable": self._unreadable,
        }
        id = contents.mask(self._scenario_id())
        redaction_report = {
            "scenarioId": id,
            "generatedAt": contents.time,
            "status": "completed",
            "redactions": self.redactions,
            "leftOut": self.left_out,
            "shortened": [
                self._name(file) for file in self._artifacts.values() if file.path in contents.shortened
            ],
            "sessionsLeftOut": contents.sessions_left_out,
        }
        self._taken.remove(export.MANIFEST_NAME)
        self._put_json(export.MANIFEST_NAME, manifest)
        self._put_json(f"{export.REDACTIONS_FOLDER}/redaction-report-{file_stem(id)}.json", redaction_report)
        result = DEFAULT.check(contents.diagnoses)
        self._put_text(f"{export.REPORT_STEM}.json", json.render(result))
        self._put_text(f"{export.REPORT_STEM}.md", markdown.render(result))

    def _scenario_id(self) -> str:
        """The ID that a lone scenario gives itself, or else the export's name."""
        if len(self._contents.diagnoses) == 1:
            scenario = self._contents.diagnoses[0].scenario
            if scenario.declaration and scenario.declaration.id:
                return scenario.declaration.id
            for test in scenario.live_tests:
                if test.id:
                    return test.id
        return self._contents.name

    def _scenarios(self) -> list[Object]:
        """The manifest's scenarios. A file belongs to the scenario with the longest root that contains it."""
        contents = self._contents
        if len(contents.diagnoses) == 1 or contents.records is not None:
            return [
                {
                    "name": contents.mask(contents.diagnoses[0].name) if contents.run else contents.name,
                    "root": "",
                    **_session_context(contents.diagnoses[0]),
                }
            ]
        found = []
        for diagnosis in contents.diagnoses:
            names = [self._name(a) for a in diagnosis.scenario.artifacts if a.path in self._artifacts]
            root = posixpath.commonpath(names) if names else diagnosis.name
            found.append({"name": diagnosis.name, "root": root, **_session_context(diagnosis)})
        return found

    def _name(self, artifact: Artifact) -> str:
        return self._contents.mask(posixpath.join(self._above, _relative(artifact.path)))

    def _leave_out(self, artifact: Artifact, reason: str, *, is_damage: bool) -> None:
        name, reason = self._name(artifact), masking.mask(reason)[0]
        self.left_out.append({"file": name, "reason": reason})
        if is_damage:
            self._unreadable.append(
                {"path": name, "problem": reason, "isArchive": artifact.archive == artifact.path}
            )

    def _note_masked(self, file: str, kind: str, name: str, number: int) -> None:
        self.redactions.append(
            {"file": file, "name": name or None, "kind": kind, "action": "masked", "count": number}
        )

    def _put_json(self, name: str, document: Json) -> None:
        self._put_text(name, values.dumps(document, indent=True) + "\n")

    def _put_text(self, name: str, text: str) -> None:
        self._put(name, [self._contents.mask(text).encode()])

    def _put(self, name: str, content: Iterable[bytes]) -> None:
        stem, ending = posixpath.splitext(name)
        repeat = 1
        # Masking can make two names equal.
        while name in self._taken:
            repeat += 1
            name = f"{stem}.{repeat}{ending}"
        self._taken.add(name)
        info = zipfile.ZipInfo(name, time.localtime()[:6])
        info.compress_type, info.external_attr = zipfile.ZIP_DEFLATED, (stat.S_IFREG | 0o600) << 16
        method = compression.of_name(name)
        with (
            self._file.open(info, "w", force_zip64=True) as member,
            method.open(member, "wb") if method else member as target,
        ):
            target.writelines(content)


def _session_context(diagnosis: Diagnosis) -> Object:
    """The manifest fields that the rules need in place of the sessions that were left out."""
    before = diagnosis.scenario.whole.before_export
    if before is None:
        return {}
    latest = [
        session.id for session in diagnosis.scenario.transcripts if session.id in before.latest_sessions
    ]
    return {"newestAt": before.newest and iso_time(before.newest), "latestSessions": latest}


def _relative(path: str) -> str:
    """Makes the path relative. `~` becomes `home`, since an unpacked folder named `~` is dangerous to delete."""
    return f"home{path[1:]}" if f"{path}/".startswith("~/") else path.lstrip("/")


def _folders_above(artifacts: Sequence[Artifact]) -> str:
    """The parent folders that are needed to recognise the files, as when only `journal/` was opened."""
    prefixes = {a.place.removesuffix(a.path) for a in artifacts if a.place.endswith(f"/{a.path}")}
    folders = prefixes.pop().split("/")[:-1] if len(prefixes) == 1 else []
    # A deeper path is long enough to be recognised without the parent folders.
    near = [
        artifact
        for artifact in artifacts
        if artifact.path.count("/") < 4 and artifact.place.endswith(artifact.path)
    ]
    for start in range(len(folders), 0, -1):
        kept = "/".join(folders[start:])
        if all(_path_matches(a, posixpath.join(kept, a.path)) == _path_matches(a, a.place) for a in near):
            return kept
    return "/".join(folders)


def _path_matches(artifact: Artifact, place: str) -> list[object]:
    """Which of the format's path patterns match `place`, and the values that the format reads from it."""
    format, captures = artifact.format, artifact.format.search_path(place)
    patterns = [
        *(signature.path for signature in format.signatures),
        format.fallback_path,
        r"\.a5c/[^/]+\.md",
    ]
    fits = (bool(re.search(f"/(?:{pattern})$", f"/{place.lower()}")) for pattern in patterns if pattern)
    return [*fits, captures and captures.groupdict()]
