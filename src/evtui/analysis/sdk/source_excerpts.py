"""Finds the source lines that an SDK run's stack trace points to. Its paths may be from another machine."""

import hashlib
import os
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from evtui import limits, masking
from evtui.analysis.scenario import Scenario
from evtui.discovery.locations import with_tilde
from evtui.model.sdk.journal import ProcessChange, StackFrame
from evtui.model.sdk.runs import SdkRun
from evtui.record import Record
from evtui.sources import decoding
from evtui.sources.entry import SCRIPT_ENDINGS
from evtui.sources.folders import read_start

_CONTEXT_LINES = 3
_LONGEST_LINE = 160
_LONGEST_PREFIX = 60
_CAVEATS = {True: "The file has changed since.", None: "The file may have changed since.", False: ""}
_WRITTEN_WITHIN_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Excerpt:
    path: str
    line: int
    lines: tuple[tuple[int, str], ...]
    """The masked source lines, each with its line number."""
    column: int
    """The 0-based column of the error within the excerpt's copy of that line."""
    caveat: str
    """A note that the file may differ from the one that ran. Empty if it is known to be unchanged."""
    disk: str | None
    was_edited: bool = False
    """True if the file is known to have changed since the error."""


class _Script(NamedTuple):
    path: str
    content: bytes
    disk: str | None = None


def excerpts(scenario: Scenario) -> dict[int, Excerpt]:
    """Returns an excerpt for each run ending whose source file was found, by the ending's record ID."""
    found = {}
    for run in scenario.sdk_runs:
        for ending in run.endings:
            frame = ending.frame
            script = _find(scenario, run, frame) if frame and frame.path.endswith(SCRIPT_ENDINGS) else None
            if frame is None or script is None:
                continue
            has_changed = _has_changed(run, ending, frame, script)
            was_edited = bool(has_changed) or _script_is_newer(script, ending)
            if excerpt := _excerpt(scenario, script, frame, _CAVEATS[has_changed], was_edited=was_edited):
                found[ending.id] = excerpt
    return found


def _find(scenario: Scenario, run: SdkRun, frame: StackFrame) -> _Script | None:
    record = run.metadata or run.creation
    if record is None or not run.process_file:
        return None
    levels = 1 if record is run.metadata else 2
    scripts = {
        artifact.path: artifact for artifact in scenario.artifacts if artifact.path.endswith(SCRIPT_ENDINGS)
    }
    roots = [root for root in scenario.store.source.paths if os.path.isdir(root)]
    folder = "/".join(record.path.split("/")[:-levels])
    for relative in _relative_candidates(run.process_file, frame.path):
        if record.artifact.disk:
            disk = os.path.join(Path(record.artifact.disk).parents[levels - 1], relative)
            if script := _on_disk(disk, roots):
                return script
        elif (
            artifact := scripts.get(posixpath.normpath(posixpath.join(folder, relative)))
        ) and artifact.script:
            return _Script(artifact.path, artifact.script)
    # The run's folder may have been moved away from its project, as when `~/.a5c` and a project are both copied.
    for suffix in _path_suffixes(frame.path, may_be_bare=_is_in_process_file(run, frame)):
        fitting = [
            each for path, each in scripts.items() if f"/{path}".endswith(f"/{suffix}") and not each.disk
        ]
        if len(fitting) == 1 and fitting[0].script:
            return _Script(fitting[0].path, fitting[0].script)
        if script := next(
            filter(None, (_on_disk(os.path.join(root, suffix), roots) for root in roots)), None
        ):
            return script
    return None


def _is_in_process_file(run: SdkRun, frame: StackFrame) -> bool:
    return posixpath.basename(frame.path) == posixpath.basename(run.process_file)


def _relative_candidates(entry: str, thrown_in: str) -> Iterator[str]:
    """Yields candidate paths, relative to the run folder, of the process file or of a nearby file that it imports."""
    folders, names = posixpath.dirname(entry).split("/"), thrown_in.split("/")
    for depth in range(len(folders), 0, -1):
        name = folders[depth - 1]
        if name in names[:-1]:
            after = len(names) - names[-2::-1].index(name) - 1
            yield "/".join([*folders[:depth], *names[after:]])
    if names[-1] == posixpath.basename(entry):
        yield entry
    if set(folders) <= {"..", ".", ""}:
        yield "/".join([*folders, names[-1]])


def _path_suffixes(path: str, *, may_be_bare: bool) -> Iterator[str]:
    names = [name for name in path.split("/") if name not in ("", ".", "..")]
    for start in range(len(names) - (0 if may_be_bare else 1)):
        yield "/".join(names[start:])


def _on_disk(disk: str, roots: list[str]) -> _Script | None:
    """Reads a script, but only if it lies inside a folder that the user opened, after symlinks are resolved."""
    if "\0" in disk:
        return None
    real = Path(os.path.realpath(disk))
    for root in map(Path, map(os.path.realpath, roots)):
        if real.is_relative_to(root) and real.name.endswith(SCRIPT_ENDINGS) and os.path.isfile(real):
            path = real.relative_to(root).as_posix() if len(roots) == 1 else with_tilde(real)
            return _Script(path, read_start(str(real), limits.SCRIPT_SIZE), str(real))
    return None


def _has_changed(run: SdkRun, ending: Record, frame: StackFrame, script: _Script) -> bool | None:
    """True if the script's digest differs from the one that the run recorded. None if that is unknown."""
    changes = [change for change in run.events(ProcessChange) if change.path < ending.path]
    digests = (each.process_digest for each in (*reversed(changes), run.creation, run.metadata) if each)
    if _is_in_process_file(run, frame) and (digest := next(filter(None, digests), "")):
        return hashlib.sha256(script.content).hexdigest() != digest
    if script.disk and os.path.getmtime(script.disk) * 1000 <= (ending.ts or 0):
        return False
    return None


def _written_at(record: Record) -> float | None:
    """Returns the mtime of the record's file, or None if it is far from the record's time, as in a copied folder."""
    disk = record.artifact.disk
    if not (disk and record.ts and os.path.exists(disk)):
        return None
    written = os.path.getmtime(disk)
    return written if abs(written - record.ts / 1000) < _WRITTEN_WITHIN_SECONDS else None


def _script_is_newer(script: _Script, ending: Record) -> bool:
    written = _written_at(ending)
    return bool(written and script.disk and os.path.getmtime(script.disk) > written)


def lacks_process_file(run: SdkRun) -> bool:
    """True if the run is still where it was created, and the process file that it names is gone."""
    disk = run.creation.artifact.disk if run.creation and _written_at(run.creation) else None
    is_path = run.process_file.endswith(SCRIPT_ENDINGS) and "://" not in run.process_file
    return bool(
        disk and is_path and not os.path.exists(os.path.join(Path(disk).parents[1], run.process_file))
    )


def _excerpt(
    scenario: Scenario, script: _Script, frame: StackFrame, caveat: str, *, was_edited: bool
) -> Excerpt | None:
    written = decoding.whole_text(script.content).replace("\r\n", "\n").removesuffix("\n")
    lines = scenario.store.secrets.known.mask(masking.mask(written)[0])[0].split("\n")
    if not 0 < frame.line <= len(lines):
        return None
    column = len(lines[frame.line - 1][: max(frame.column - 1, 0)].expandtabs(2))
    numbers = range(max(frame.line - _CONTEXT_LINES, 1), min(frame.line + _CONTEXT_LINES, len(lines)) + 1)
    near = {number: lines[number - 1].expandtabs(2).rstrip() for number in numbers}
    if column > _LONGEST_PREFIX + 1:
        near[frame.line], column = f"…{near[frame.line][column - _LONGEST_PREFIX + 1 :]}", _LONGEST_PREFIX
    cut = (
        (number, f"{text[:_LONGEST_LINE]}…" if len(text) > _LONGEST_LINE else text)
        for number, text in near.items()
    )
    return Excerpt(
        masking.mask(script.path)[0],
        frame.line,
        lines=tuple(cut),
        column=column,
        caveat=caveat,
        disk=script.disk,
        was_edited=was_edited,
    )
