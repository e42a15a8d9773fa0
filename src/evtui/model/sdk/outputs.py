"""The output of `babysitter` commands, wherever it was kept."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evtui import values
from evtui.formats import sdk_cli
from evtui.formats.format import Format
from evtui.formats.recognition import of_document
from evtui.model.agent.runs import AgentRun, event_cite, event_text
from evtui.model.facts import Cite
from evtui.model.hooks.invocation import Invocation
from evtui.model.records import Records
from evtui.store import Record
from evtui.store.query import events
from evtui.values import Object

_OUTPUTS = (
    *(sdk_cli.CLI_RUN_CREATE, sdk_cli.CLI_RUN_ITERATE, sdk_cli.CLI_RUN_STATUS, sdk_cli.CLI_RUN_EVENTS),
    *(
        sdk_cli.CLI_TASK_LIST,
        sdk_cli.CLI_TASK_POST,
        sdk_cli.CLI_TASK_SHOW,
        sdk_cli.CLI_SESSION,
        sdk_cli.CLI_INSTALL,
    ),
)
_IN_RUN_SUMMARY = {
    "create": sdk_cli.CLI_RUN_CREATE,
    "iterations": sdk_cli.CLI_RUN_ITERATE,
    "status": sdk_cli.CLI_RUN_STATUS,
}


@dataclass(frozen=True, slots=True)
class Output:
    """What one `babysitter` command printed."""

    format: Format
    data: Object
    cite: Cite
    run: str = ""
    """The SDK run, where the output or its container names it."""
    tool_call: str = ""
    agent_run: AgentRun | None = None
    invocation: Invocation | None = None
    """The hook that saw it as a tool's response."""


def tool_results(records: Records, agent_runs: Sequence[AgentRun]) -> list[tuple[AgentRun, Record]]:
    """The few tool results that concern the SDK's CLI."""
    by_log = defaultdict(list)
    for run in agent_runs:
        if run.log:
            by_log[run.log].append(run)
    found = [record for log in by_log for record in events.results_with_sdk_output(records.store, log)]
    return [
        (run, record)
        for record in found
        for run in by_log[record.artifact]
        if len(by_log[record.artifact]) == 1 or record.string("runId") == run.id
    ]


def outputs(
    records: Records, results: Sequence[tuple[AgentRun, Record]], invocations: Sequence[Invocation]
) -> list[Output]:
    found = [Output(r.format, r.data, Cite(r), _run_of(r.data)) for r in records.documents(*_OUTPUTS)]
    for record in records.documents(sdk_cli.RUN_SUMMARY, sdk_cli.TASK_SUMMARY):
        found += _in_summary(record)
    for run, record in results:
        call = event_text(record, "toolCallId")
        for format, data in _printed(record.get("event.output|output|event.error|error")):
            found.append(Output(format, data, event_cite(record, "output"), _run_of(data), call, run))
    for hook in invocations:
        for key in ("tool_response", "tool_result", "toolResult"):
            if hook.raw_cite and key in hook.raw:
                cite = hook.raw_cite.at(key)
                found += [
                    Output(f, d, cite, _run_of(d), hook.tool_call, None, hook)
                    for f, d in _printed(hook.raw[key])
                ]
    return found


def _run_of(data: Object) -> str:
    return values.string(data, "runId|metadata.runId|state.runId|events.0.data.runId")


def _printed(value: values.Json) -> Iterator[tuple[Format, Object]]:
    texts = (leaf for _, leaf in values.leaves(value) if isinstance(leaf, str) and '"' in leaf)
    for document in [value, *(document for text in texts for document in values.embedded(text))]:
        if isinstance(document, dict) and (format := of_document(document)) in _OUTPUTS:
            yield format, document


def _in_summary(record: Record) -> Iterator[Output]:
    run = record.string("runId") or record.artifact.ids.get("sdk_run", "")
    if record.format is sdk_cli.TASK_SUMMARY:
        for number, listed in enumerate(values.items(record.data, "pendingLists")):
            data = listed if isinstance(listed, dict) else {"tasks": listed}
            yield Output(sdk_cli.CLI_TASK_LIST, data, Cite(record, f"pendingLists.{number}"), run)
        for number, post in enumerate(values.objects(record.data, "posts")):
            data = values.mapping(post, "output") or post
            yield Output(sdk_cli.CLI_TASK_POST, data, Cite(record, f"posts.{number}"), run)
        yield Output(
            sdk_cli.CLI_TASK_LIST, {"tasks": record.get("tasks|effects")}, Cite(record, "tasks"), run
        )
        return
    for key, format in _IN_RUN_SUMMARY.items():
        if isinstance(value := record.get(key), dict):
            yield Output(format, value, Cite(record, key), run)
        for number, item in enumerate(values.objects(record.data, key)):
            yield Output(format, item, Cite(record, f"{key}.{number}"), run)
