"""Which files in a folder of a checkout are artifacts of a run."""

import re
from collections.abc import Iterator

from evtui.formats import (
    acm,
    agent_mux,
    gateway_index,
    hooks,
    live_stack,
    reading,
    sdk_cli,
    sdk_runs,
    transport,
)
from evtui.formats.format import Format
from evtui.formats.generic import UNKNOWN
from evtui.formats.recognition import recognise
from evtui.formats.splitting import whole_document
from evtui.sources import decoding
from evtui.sources.sieve import FolderListing

# Source, configuration or an example could have these shapes, so they count only beside an artifact that is sure.
_COMMONPLACE = (
    *(agent_mux.AGENT_LOG, agent_mux.AGENT_REFUSAL, agent_mux.AGENT_RESULT),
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
    r".+\.(?:json|jsonl|ndjson|log|txt|sse)|index\.db|claude-env.*\.sh", re.IGNORECASE
)
_MAY_BE_REPORT = re.compile(r"verification-report.*\.md|[0-9a-f-]{36}\.md", re.IGNORECASE)
_SETTINGS = re.compile(
    r"package\.json|.*[.-]lock\.json|[jt]sconfig.*|\..*|requirements.*\.txt", re.IGNORECASE
)
_EXAMPLE = re.compile(r"(?:^|[._-])(?:example|sample|template|fixture|mock|schema)s?[._-]", re.IGNORECASE)
_CREDENTIALS = re.compile(
    r"\.env(?:\..*)?|.*\.(?:env|pem|key|p12|pfx|jks|keystore|tfvars)|\.(?:envrc|netrc|npmrc|pypirc|pgpass)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519)|(?:.*[._-])?(?:cred(?:ential)?s|secrets|service[_-]?account(?:[_-]?key)?)"
    r"(?:\.(?:json|ya?ml|toml|ini))?"
    r"|(?:auth|token|client_secret.*)\.json",
    re.IGNORECASE,
)
_BUNDLE_FOLDER = re.compile(acm.ROLE_FOLDERS)
_HEAD = 256 * 1024
_MOST_MISSES = 100
"""A folder of data is not read to its end in the hope of an artifact."""


def holds_credentials(name: str) -> bool:
    return bool(_CREDENTIALS.fullmatch(name))


def is_run(folder: FolderListing) -> bool:
    """By what is in it, and not by how well that reads, since a damaged run is evidence too."""
    if "journal" in folder.names and not {"run.json", "tasks", "state"}.isdisjoint(folder.names):
        return "run.json" in folder.names or bool(re.fullmatch("[0-9A-Z]{26}", folder.name))
    return "run.json" in folder.names and _format(folder, "run.json") is sdk_runs.RUN_METADATA


def is_bundle(folder: FolderListing) -> bool:
    roles = [name for name in folder.names if _BUNDLE_FOLDER.fullmatch(name)]
    has_description = any(name.startswith(("metadata.", "manifest.")) for name in folder.names)
    return (
        len(roles) >= 3 and "goal" in roles and (has_description or any("ledger" in role for role in roles))
    )


def artifacts_in(folder: FolderListing) -> dict[str, Format]:
    """By name. Nothing, unless one of them could hardly be anything else."""
    found = dict(_recognised(folder))
    return found if any(format not in _COMMONPLACE for format in found.values()) else {}


def _recognised(folder: FolderListing) -> Iterator[tuple[str, Format]]:
    misses, has_hit = 0, False
    for name in sorted(filter(_is_candidate, folder.names)):
        format = _format(folder, name)
        # A bundle's parts go by the names of their folders, which source has too.
        if format is acm.CHECKPOINT or (format is not UNKNOWN and format.layer not in ("replay", "other")):
            has_hit = True
            yield name, format
        elif not has_hit and (misses := misses + 1) == _MOST_MISSES:
            return


def _is_candidate(name: str) -> bool:
    has_ending = _MAY_BE_ARTIFACT.fullmatch(name) or _MAY_BE_REPORT.fullmatch(name)
    return (
        bool(has_ending)
        and not _SETTINGS.fullmatch(name)
        and not _EXAMPLE.search(name)
        and not holds_credentials(name)
    )


def _format(folder: FolderListing, name: str) -> Format:
    head, place = folder.peek(name, _HEAD), f"{folder.place}/{name}"
    if head.startswith(gateway_index.MAGIC):
        return agent_mux.GATEWAY_INDEX if b"run_id" in head else UNKNOWN
    text = decoding.whole_text(head)
    if document := whole_document(text):
        return recognise(
            place, text, document.data[:1] if isinstance(document.data, list) else [document.data]
        )
    return reading.survey(place, text[: decoding.FIRST_READ])[0] if text.strip() else UNKNOWN
