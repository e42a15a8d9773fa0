"""The file names that the requirements suggest, so that two executions of a test can be compared."""

import re
from dataclasses import dataclass

from evtui.formats import hooks, live_stack, sdk_cli, transport
from evtui.formats.agents.agent_mux import GATEWAY_LOG
from evtui.formats.format import Format


@dataclass(frozen=True, slots=True)
class ArtifactName:
    title: str
    format: Format
    suggested: str
    pattern: str
    """A pattern for the file name, which also accepts the product names of the August release."""

    def fits(self, name: str) -> bool:
        return re.fullmatch(self.pattern, name, re.IGNORECASE) is not None


ARTIFACT_NAMES = {
    "event-log": ArtifactName(
        "Event log",
        GATEWAY_LOG,
        "agent-mux-events-<run>.ndjson",
        r"(?:agent-mux|adapters)-events-.+\.ndjson",
    ),
    "run-summary": ArtifactName(
        "Run summary", sdk_cli.RUN_SUMMARY, "babysitter-run-<run>.json", r"babysitter-run-.+\.json"
    ),
    "task-summary": ArtifactName(
        "Task bundle", sdk_cli.TASK_SUMMARY, "babysitter-tasks-<run>.json", r"babysitter-tasks-.+\.json"
    ),
    "hook-event": ArtifactName(
        "Normalized event",
        hooks.HOOK_EVENT,
        "hooks-mux-<adapter>-<event>-<session>.json",
        r"hooks-(?:mux|adapter)-[^-]+-[^-]+-.+\.json",
    ),
    "hook-result": ArtifactName(
        "Handler result",
        hooks.HOOK_HANDLER,
        "hooks-mux-handler-<id>.json",
        r"hooks-(?:mux|adapter)-handler-.+\.json",
    ),
    "trace": ArtifactName(
        "Transport trace",
        transport.TRACE,
        "transport-mux-trace-<run>.json",
        r"transport-(?:mux|adapter)-trace-.+\.json",
    ),
    "redaction-report": ArtifactName(
        "Redaction report",
        live_stack.REDACTION_REPORT,
        "redaction-report-<scenario>.json",
        r"redaction-report-.+\.json",
    ),
}
