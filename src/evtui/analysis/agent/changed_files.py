"""The files that a session's tools changed, each with its diffs. What a shell command changes is not recorded."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evtui import values
from evtui.analysis.agent.details import diffs
from evtui.model.agent.events import AgentEvent
from evtui.model.agent.session import Session

_MAY_EDIT = re.compile("edit|write|patch|replace|create", re.IGNORECASE)
_FILE_IN_PATCH = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)\n?", re.MULTILINE)


class Edit(NamedTuple):
    record: int
    ts: int | None
    diff: str


def changed_files(sessions: Iterable[Session]) -> dict[str, list[Edit]]:
    """Each file's successful edits, in order of time."""
    found: dict[str, list[Edit]] = {}
    for agent in (agent for session in sessions for agent in session.with_subagents()):
        calls = [call for call in agent.tool_calls() if call.has_succeeded and _MAY_EDIT.search(call.name)]
        for call, event in agent.with_inputs(calls):
            for path, diff in _changes(event):
                found.setdefault(path, []).append(Edit(event.id, call.started, diff))
    return {path: sorted(edits, key=lambda edit: edit.ts or 0) for path, edits in found.items()}


def lines_changed(edits: Iterable[Edit]) -> tuple[int, int]:
    """The numbers of added and removed lines."""
    signs = [line[:1] for edit in edits for line in edit.diff.split("\n")]
    return signs.count("+"), signs.count("-")


def _changes(event: AgentEvent) -> Iterator[tuple[str, str]]:
    arguments, fields = event.arguments, event.producer.edits
    if path := values.string(arguments, fields.path):
        yield from ((path, diff) for diff in diffs(arguments, fields))
        return
    for _, text in values.leaves(arguments):
        if isinstance(text, str) and text.startswith("*** Begin Patch"):
            _, *parts = _FILE_IN_PATCH.split(text.rpartition("*** End Patch")[0] or text)
            yield from (
                (path, diff.rstrip("\n") or "Deleted")
                for path, diff in zip(parts[::2], parts[1::2], strict=True)
            )
