"""The files of an SDK run's folder, other than its journal."""

from evtui import values
from evtui.model.facts import Cite, TypedRecord, flag, number, text
from evtui.model.sdk.journal import EffectClosing, JournalEvent, RunEnding


class RunMetadata(TypedRecord):
    """`run.json`."""

    run_id = text("runId")
    process = text("processId")
    harness = text("harness")
    version = text("sdkVersion")
    process_digest = text("processCodeHash")
    completion_proof = text("completionProof")
    is_unattended = flag("nonInteractive")

    @property
    def created(self) -> int | None:
        return values.millis(self.get("createdAt"))


class StateCache(TypedRecord):
    """`state/state.json`, which names the last journal event that it has seen."""

    head_seq = number("journalHead.seq")
    head_ulid = text("journalHead.ulid")

    @property
    def head(self) -> Cite:
        return self.cite.at("journalHead")

    def names(self, event: JournalEvent) -> bool:
        return self.head_ulid.lower() in event.artifact.name.lower()

    @staticmethod
    def is_written_after(event: JournalEvent) -> bool:
        """The SDK lets it lag behind other events."""
        return isinstance(event, RunEnding) or (
            isinstance(event, EffectClosing) and not event.is_cancellation
        )


class RunLock(TypedRecord):
    owner = text("owner")
    pid = text("pid")


class ProcessResult(TypedRecord):
    """`state/output.json`: what the process returned."""

    success = flag("success")
    reason = text("error.message|error|reason")


class TaskDefinition(TypedRecord):
    """`task.json`."""

    question = text("metadata.payload.question|inputs.question|title")
    expected_exit_code = number("shell.expectedExitCode|expectedExitCode")


class TaskResult(TypedRecord):
    """`result.json`."""

    error = text("error.message|error", cited="error")
    value_file = text("resultRef")
    """Where a value is kept that is too large for this file."""

    @property
    def is_in_blob(self) -> bool:
        return "blobs" in self.string("resultRef")

    @property
    def value_cite(self) -> Cite:
        return self.cite.at("result")
