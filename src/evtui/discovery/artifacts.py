"""Recognition of the files in a checkout's folder that are artifacts of a run."""

import io
import re

from evtui import limits
from evtui.discovery.credentials import holds_credentials
from evtui.formats import (
    acm,
    agent_mux,
    gateway_index,
    hooks,
    live_stack,
    markers,
    reading,
    saved_logs,
    sdk_cli,
    sdk_runs,
    transport,
)
from evtui.formats.format import Format
from evtui.formats.generic import UNKNOWN
from evtui.formats.reading import NON_LOG_ENDINGS
from evtui.formats.recognition import format_by_name, recognise
from evtui.formats.splitting import whole_document
from evtui.sources import compression, decoding, rotation
from evtui.sources.path_filter import FolderListing

# Source, configuration or an example could match these formats, so they count only beside an unambiguous artifact.
_AMBIGUOUS_FORMATS = (
    *(agent_mux.AGENT_LOG, agent_mux.AMUX_ERROR, agent_mux.AMUX_SUCCESS),
    *(hooks.HOOK_ENV, hooks.HOOK_ENV_FILE, hooks.HOOK_HANDLER, hooks.HOOK_RAW),
    *(
        live_stack.LIVE_DURATION,
        live_stack.LIVE_REPORT,
        live_stack.LIVE_VERSIONS,
        live_stack.REDACTION_REPORT,
    ),
    *(
        sdk_cli.CLI_COMMANDS,
        sdk_cli.CLI_ERROR,
        sdk_cli.CLI_NO_OUTPUT,
        sdk_cli.CLI_SESSION,
        sdk_cli.CLI_TASK_LIST,
    ),
    *(sdk_runs.RUN_VALUE, sdk_runs.TASK_BLOB, sdk_runs.TASK_LOG, sdk_runs.TASK_OUTPUT, sdk_runs.RUN_LOG_SEQS),
    *(transport.CACHE_STATS, transport.HEALTH, transport.READY, transport.RESPONSE_BODY, transport.SSE_BODY),
)
_MAY_BE_ARTIFACT = re.compile(
    r".+\.(?:json|jsonl|ndjson|log|txt|sse|out|err|stdout|stderr)|index\.db|claude-env.*\.sh", re.IGNORECASE
)
_MAY_BE_REPORT = re.compile(r"verification-report.*\.md|[0-9a-f-]{36}\.md", re.IGNORECASE)
_SETTINGS = re.compile(r"package\.json|.*[.-]lock\.json|[jt]sconfig.*|requirements.*\.txt", re.IGNORECASE)
_EXAMPLE = re.compile(r"(?:^|[._-])(?:example|sample|template|fixture|mock|schema)s?[._-]", re.IGNORECASE)
_BUNDLE_FOLDER = re.compile(acm.ROLE_FOLDERS)
_START_BYTES = 16 * 1024
_HEAD_BYTES = 256 * 1024
_COMPRESSED_HEAD_BYTES = 1024 * 1024
"""bzip2 gives nothing until it has a whole block, of up to 900 kB."""


def is_run(folder: FolderListing) -> bool:
    """True for a run folder. File names suffice where possible, since a damaged run is evidence too."""
    if "journal" in folder.names and not {"run.json", "tasks", "state"}.isdisjoint(folder.names):
        return "run.json" in folder.names or bool(re.fullmatch("[0-9A-Z]{26}", folder.name))
    return "run.json" in folder.names and _format(folder, "run.json") is sdk_runs.RUN_METADATA


def is_bundle(folder: FolderListing) -> bool:
    roles = [name for name in folder.names if _BUNDLE_FOLDER.fullmatch(name)]
    # A web app has a `manifest.json`, and a bundle a `manifest.yaml`.
    has_description = any(name.startswith(("metadata.", "manifest.y")) for name in folder.names)
    return (
        len(roles) >= 3 and "goal" in roles and (has_description or any("ledger" in role for role in roles))
    )


def is_named_as_example(name: str) -> bool:
    return bool(_EXAMPLE.search(name))


def artifacts_in(folder: FolderListing, *, is_output: bool = False) -> dict[str, Format]:
    """The format of each artifact, by file name. Empty unless at least one artifact is unambiguous."""
    names = [name for name in folder.names if _is_candidate(name, is_output=is_output)]
    formats = {name: _format(folder, name, is_output=is_output) for name in names}
    # A bundle's parts are recognised by folder names that source code has too, so they are not counted here.
    found = {
        name: format
        for name, format in formats.items()
        if format is acm.CHECKPOINT or format.layer not in ("replay", "other")
    }
    unknown = (name for name in names if formats[name] is UNKNOWN)
    found |= {name: UNKNOWN for name in unknown if _has_markers(folder, name, is_output=is_output)}
    # The parts of a rotated log go together, although the newest may be empty.
    logs = {
        rotation.current_name(name): format for name, format in found.items() if rotation.is_rotated(name)
    }
    found = {name: format for name, format in logs.items() if name in folder.names} | found
    return found if any(format not in _AMBIGUOUS_FORMATS for format in found.values()) else {}


def is_unreadable(folder: FolderListing, name: str) -> bool:
    """True if a possible artifact is not empty but cannot be read."""
    return _is_candidate(name) and not folder.peek(name, 1) and folder.size(name) > 0


def _is_candidate(name: str, *, is_output: bool = False) -> bool:
    """True if a file is worth opening, judged by its name. Among a test's output, a log may have any name."""
    name = rotation.current_name(name)
    has_ending = _MAY_BE_ARTIFACT.fullmatch(name) or _MAY_BE_REPORT.fullmatch(name)
    may_be = has_ending or "." not in name or (is_output and not name.lower().endswith(NON_LOG_ENDINGS))
    return bool(may_be) and not _SETTINGS.fullmatch(name) and not holds_credentials(name)


def _content(folder: FolderListing, name: str, size: int) -> bytes:
    head = folder.peek(name, size)
    method = compression.of_content(head)
    return method.start_of(folder.peek(name, max(size, _COMPRESSED_HEAD_BYTES)), size) if method else head


def _has_markers(folder: FolderListing, name: str, *, is_output: bool) -> bool:
    """True if a file of no known format contains a run's records.

    A `.json` outside a test's output is mostly data, so only its start is searched.
    """
    is_data = not is_output and name.lower().endswith(".json")
    if is_data and folder.size(name) <= _HEAD_BYTES:
        return False
    start = _content(folder, name, _START_BYTES)
    if b"\0" in start:
        return False
    return markers.occur_in(
        start if is_data or len(start) < _START_BYTES else _content(folder, name, limits.PREAMBLE)
    )


def _format(folder: FolderListing, name: str, *, is_output: bool = False) -> Format:
    head, place = _content(folder, name, _HEAD_BYTES), f"{folder.place}/{rotation.current_name(name)}"
    if head.startswith(gateway_index.MAGIC):
        return agent_mux.GATEWAY_INDEX if b"run_id" in head else UNKNOWN
    with saved_logs.restored(place, io.BytesIO(head)) as restored:
        text = decoding.whole_text(restored.read())
    if document := whole_document(text):
        return recognise(
            place, text, document.data[:1] if isinstance(document.data, list) else [document.data]
        )
    if text.strip():
        return (
            UNKNOWN
            if reading.is_binary(text[:4096])
            else reading.detect_format(place, text[: decoding.FIRST_READ])[0]
        )
    # An empty file among a test's output is damage.
    return (format_by_name(place) if is_output else None) or UNKNOWN
