"""Reads babysitter-agent's progress lines and a test's summary of an SDK run."""

from collections import defaultdict

from evtui import values
from evtui.formats import sdk_cli
from evtui.formats.identifiers import usable
from evtui.formats.sdk_runs import TERMINAL_STATES
from evtui.model.facts import Text, TypedRecord, text
from evtui.model.records import Records

_STAGES = {
    "run creation": ("run-created", "session_start"),
    "session binding": ("bound", "session_start"),
    "an iteration": ("iteration-start", "turn_start"),
    "an effect": ("effect", "tool_result"),
    "the ending": ("completed", "failed", "session_end"),
}


class ProgressLine(TypedRecord):
    """A line of babysitter-agent's progress."""

    run_state = text("runStatus|exitReason", cited="")
    harness = text("harness")
    effect_id = text("effectId|toolCallId")
    error = text("error.message|error|message")


class RunSummary(TypedRecord):
    process = text("processId")
    harness = text("harness")
    version = text("sdkVersion")
    session = text("babysitterSessionId")
    status = text("status")
    state = text("state")

    @property
    def _endings(self) -> list[str]:
        """The paths of the terminal events, if the summary embeds the journal."""
        return [
            f"{key}.{number}"
            for key in ("journal", "events")
            for number, event in enumerate(values.items(self.data, key))
            if values.string(event, "type") in TERMINAL_STATES
        ]

    @property
    def states(self) -> list[Text]:
        """Every run state in the summary, the most reliable last."""
        ended = [
            Text(TERMINAL_STATES[self.string(f"{path}.type")], self.cite.at(path)) for path in self._endings
        ]
        return [self.status, self.state, *ended]

    @property
    def errors(self) -> list[str]:
        """Every error message in the summary, the most reliable last."""
        ended = [self.string(f"{path}.data.error.message") for path in self._endings]
        return [self.string("error.message|error|message"), *ended]


def summaries_by_run(records: Records) -> dict[str, RunSummary]:
    return {
        id: RunSummary(record)
        for record in records.documents(sdk_cli.RUN_SUMMARY)
        if (id := usable(record.string("runId|babysitterRunId")))
    }


def progress_by_run(records: Records) -> dict[str, list[ProgressLine]]:
    """Groups the lines by run. Few lines have the run's ID, so it is carried forward, and back to the first lines."""
    found = defaultdict(list)
    for artifact in records.files(sdk_cli.AGENT_PROGRESS, sdk_cli.AGENT_PROGRESS_EVENTS):
        lines = [ProgressLine(record) for record in records.lines_of(artifact) if type(record.data) is dict]
        id = next(filter(None, (usable(line.string("runId")) for line in lines)), "")
        if not id:
            continue
        for line in lines:
            id = usable(line.string("runId")) or id
            found[id].append(line)
    return found


def failures_before_a_run(records: Records) -> list[ProgressLine]:
    """The lines that report a failure in the files that name no run."""
    found = []
    for artifact in records.files(sdk_cli.AGENT_PROGRESS, sdk_cli.AGENT_PROGRESS_EVENTS):
        lines = [ProgressLine(record) for record in records.lines_of(artifact) if type(record.data) is dict]
        if not any(usable(line.string("runId")) for line in lines):
            found += [line for line in lines if line.type in ("failed", "error") and line.error]
    return found


def stages_not_shown(progress: list[ProgressLine]) -> list[str]:
    seen = {line.type for line in progress}
    return [stage for stage, types in _STAGES.items() if seen.isdisjoint(types)]
