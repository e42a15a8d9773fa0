"""What babysitter-agent and a test's summary say of an SDK run."""

from evtui import values
from evtui.formats.sdk_runs import TERMINAL_STATES
from evtui.model.facts import Text, TypedRecord, text


class ProgressLine(TypedRecord):
    """A line of babysitter-agent's progress."""

    run_id = text("runId")
    run_state = text("runStatus|exitReason", cited="")
    harness = text("harness")
    effect_id = text("effectId|toolCallId")
    error = text("error.message|error|message")


class RunSummary(TypedRecord):
    run_id = text("runId|babysitterRunId")
    process = text("processId")
    harness = text("harness")
    version = text("sdkVersion")
    session = text("babysitterSessionId")
    status = text("status")
    state = text("state")

    @property
    def _endings(self) -> list[str]:
        """The paths of the terminal events, where it embeds the journal."""
        return [
            f"{key}.{number}"
            for key in ("journal", "events")
            for number, event in enumerate(values.items(self.data, key))
            if values.string(event, "type") in TERMINAL_STATES
        ]

    @property
    def states(self) -> list[Text]:
        """Each state that it gives the run, the most telling last."""
        ended = [
            Text(TERMINAL_STATES[self.string(f"{path}.type")], self.cite.at(path)) for path in self._endings
        ]
        return [self.status, self.state, *ended]

    @property
    def errors(self) -> list[str]:
        """Likewise."""
        ended = [self.string(f"{path}.data.error.message") for path in self._endings]
        return [self.string("error.message|error|message"), *ended]
