"""Turns a transcript record into readable blocks: text, commands with their output, and edits."""

import difflib
from collections.abc import Iterator
from typing import Literal, NamedTuple

from evtui import values
from evtui.formats.events import EditFields
from evtui.formats.harnesses import harness_of
from evtui.model.agent.events import AgentEvent, events_in
from evtui.model.hooks.in_transcripts import hook_report
from evtui.record import Record
from evtui.store import Store
from evtui.store.query.calls import calls_at
from evtui.text import duration

Form = Literal["prose", "command", "output", "failure", "diff"]

_SPEAKERS = {"prompt": "User", "reply": "Agent", "thought": "Agent's thinking", "context": "From the harness"}
_MOST_DIFFED_LINES = 2000


class DetailBlock(NamedTuple):
    title: str
    text: str
    field: str = ""
    """The field of the record that the text comes from. Empty if there is no single such field."""
    form: Form = "prose"
    value: values.Json = None
    """JSON to show after the text."""
    is_brief: bool = False
    """True to show only the start of the block, so that the next block stays in view."""

    @property
    def has_value(self) -> bool:
        return self.value not in values.EMPTY

    @property
    def is_empty(self) -> bool:
        return not self.text and not self.has_value


def detail_blocks(record: Record, store: Store | None) -> list[DetailBlock]:
    """Returns a transcript record's blocks, or [] for other records. With a store, calls and results are paired."""
    if not harness_of(record.format):
        return []
    found = (block for event in events_in(record) for block in _of_event(event, store))
    return [block for block in found if not block.is_empty]


def _of_event(event: AgentEvent, store: Store | None) -> Iterator[DetailBlock]:
    field = event.message.cite.field
    if event.kind in _SPEAKERS:
        yield DetailBlock(_SPEAKERS[event.kind], event.words, field)
    elif event.kind == "error":
        yield DetailBlock("Error", event.words or event.sentence, field, "failure")
    elif event.kind in ("hook", "stop_summary"):
        yield from _hook(event)
    elif event.is_call:
        yield from _call(event)
        if result := _paired_event(event, store):
            yield _result(result)._replace(field="")
    elif event.is_result:
        call = event if event.input else _paired_event(event, store)
        if call:
            yield from (block._replace(field="") for block in _call(call))
        yield _result(event)


def _paired_event(event: AgentEvent, store: Store | None) -> AgentEvent | None:
    if store is None:
        return None
    calls = calls_at(store, [event.id], "call" if event.is_call else "result")
    other = next(
        (call.result if event.is_call else call.call for call in calls if call.id == event.tool_call), None
    )
    record = store.get(other) if other else None
    events = events_in(record) if record else []
    return next((each for each in events if each.tool_call == event.tool_call), None)


def _result(event: AgentEvent) -> DetailBlock:
    if event.kind == "failed_result":
        title = "Denied" if event.fault == "denied" else "Failed"
        return DetailBlock(title, event.words or "(no output)", event.message.cite.field, "failure")
    return DetailBlock("Output", event.words or "(no output)", event.message.cite.field, "output")


def _call(event: AgentEvent) -> Iterator[DetailBlock]:
    tool, tool_input, field = event.tool or "Call", event.input, event.input.cite.field
    arguments = event.arguments
    if isinstance(arguments, str) and arguments.startswith("*** Begin Patch"):
        yield DetailBlock(tool, arguments, field, "diff")
    elif edits := list(diffs(arguments, event.producer.edits)):
        yield DetailBlock(tool, tool_input, field, "output")
        yield from (DetailBlock("Change", diff, form="diff") for diff in edits)
    elif isinstance(arguments, dict) and not field:
        yield DetailBlock(tool, _listed(arguments, without=""), form="output")
    else:
        is_command = field.endswith((".command", ".cmd"))
        yield DetailBlock(tool, tool_input, field, "command" if is_command else "output")
        if isinstance(arguments, dict) and not is_command:
            yield DetailBlock("With", _listed(arguments, without=tool_input), form="output")


def _listed(arguments: values.Object, *, without: str) -> str:
    return "\n".join(
        f"{name}: {values.as_text(value)}" for name, value in arguments.items() if value != without
    )


def diffs(arguments: values.Json, fields: EditFields) -> Iterator[str]:
    for edit in values.objects(arguments, fields.several) or [arguments]:
        if values.has(edit, fields.new):
            yield _diff(values.string(edit, fields.old), values.string(edit, fields.new))
    if values.has(arguments, fields.path) and (content := values.string(arguments, fields.content)):
        yield _diff("", content)


def _diff(old: str, new: str) -> str:
    before, after = old.splitlines(), new.splitlines()
    if not before or len(before) + len(after) > _MOST_DIFFED_LINES:
        return "\n".join([*(f"-{line}" for line in before), *(f"+{line}" for line in after)])
    # Drop the header lines. They give file names and line numbers, which an edit does not have.
    lines = list(difflib.unified_diff(before, after, lineterm=""))[3:]
    return "\n".join("@@" if line.startswith("@@") else line for line in lines)


def _hook(event: AgentEvent) -> Iterator[DetailBlock]:
    harness = harness_of(event.format)
    assert harness is not None
    report = hook_report(event, harness)
    title = f"{report.name} hook: {report.outcome_in_words}"
    if report.duration is not None:
        title += f" in {duration(report.duration)}"
    form: Form = "failure" if report.has_failed else "output"
    yield DetailBlock(title, report.words or "(nothing on stderr)", report.words.cite.field, form)
    yield DetailBlock("Command", "\n".join(report.commands), report.command_cite.field, "command")
