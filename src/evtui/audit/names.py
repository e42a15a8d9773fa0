"""The artifact names that let one run be compared with another."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from evtui.audit.items import AuditItem
from evtui.audit.subject import Subject
from evtui.formats import agent_mux, hooks, live_stack, sdk_cli, transport
from evtui.formats.format import Format
from evtui.model import Cite

SECTION = "Artifact names"


@dataclass(frozen=True, slots=True)
class Name:
    title: str
    format: Format
    suggested: str
    pattern: str
    """Takes August's product names too."""


NAMES = {
    "event-log": Name(
        "Event log",
        agent_mux.GATEWAY_LOG,
        "agent-mux-events-<run>.ndjson",
        r"(?:agent-mux|adapters)-events-.+\.ndjson",
    ),
    "run-summary": Name(
        "Run summary", sdk_cli.RUN_SUMMARY, "babysitter-run-<run>.json", r"babysitter-run-.+\.json"
    ),
    "task-summary": Name(
        "Task bundle", sdk_cli.TASK_SUMMARY, "babysitter-tasks-<run>.json", r"babysitter-tasks-.+\.json"
    ),
    "hook-event": Name(
        "Normalized event",
        hooks.HOOK_EVENT,
        "hooks-mux-<adapter>-<event>-<session>.json",
        r"hooks-(?:mux|adapter)-[^-]+-[^-]+-.+\.json",
    ),
    "hook-result": Name(
        "Handler result",
        hooks.HOOK_HANDLER,
        "hooks-mux-handler-<id>.json",
        r"hooks-(?:mux|adapter)-handler-.+\.json",
    ),
    "trace": Name(
        "Transport trace",
        transport.TRACE,
        "transport-mux-trace-<run>.json",
        r"transport-(?:mux|adapter)-trace-.+\.json",
    ),
    "redaction-report": Name(
        "Redaction report",
        live_stack.REDACTION_REPORT,
        "redaction-report-<scenario>.json",
        r"redaction-report-.+\.json",
    ),
}


def items(subject: Subject) -> Iterator[AuditItem]:
    """The path's own artifacts must be there. The others need their name only if they are."""
    scenario = subject.scenario
    wanted = [*(subject.path.artifacts.split() if subject.path else ()), "redaction-report"]
    for kind, name in NAMES.items():
        files = scenario.files(name.format)
        misnamed = next(
            (file for file in files if not re.fullmatch(name.pattern, file.name, re.IGNORECASE)), None
        )
        record = scenario.store.first_record(misnamed or files[0]) if files else None
        id, cites = f"name.{kind}", (Cite(record),) if record else ()
        if kind not in wanted and (misnamed or not files):
            yield AuditItem(SECTION, id, name.title, "not_applicable", "This path does not need it.")
        elif misnamed:
            yield AuditItem(
                SECTION, id, name.title, "missing", f"Rename {misnamed.name} to {name.suggested}.", cites
            )
        elif files:
            yield AuditItem(SECTION, id, name.title, "met", files[0].name, cites)
        else:
            yield AuditItem(SECTION, id, name.title, "missing", f"Capture {name.suggested}.")
