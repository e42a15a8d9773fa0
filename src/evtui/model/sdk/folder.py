"""The files of an SDK run's folder, other than its journal."""

from collections.abc import Sequence

from evtui import values
from evtui.model.facts import Cite, Text, TypedRecord, flag, number, text
from evtui.model.sdk import returned
from evtui.model.sdk.journal import EffectClosing, EffectRequest, JournalEvent, RunEnding

_WORK_FIELDS = ("taskId", "title", "labels", "inputs", "inputsRef", "agent", "shell", "node.entry", "skill")


class RunMetadata(TypedRecord):
    """A run's `run.json`."""

    run_id = text("runId")
    process = text("processId")
    harness = text("harness")
    version = text("sdkVersion")
    process_digest = text("processCodeHash")
    prompt = text("prompt")
    process_file = text("entrypoint.importPath|processPath")
    completion_proof = text("completionProof")
    is_unattended = flag("nonInteractive")
    parent_run = text("nested.parentRunId")
    parent_effect = text("nested.parentEffectId")

    @property
    def created(self) -> int | None:
        return values.millis(self.get("createdAt"))


class StateCache(TypedRecord):
    """A run's `state/state.json`, which names the last journal event that it includes."""

    head_seq = number("journalHead.seq")
    head_ulid = text("journalHead.ulid")

    @property
    def head(self) -> Cite:
        return self.cite.at("journalHead")

    def names(self, event: JournalEvent) -> bool:
        return self.head_ulid.lower() in event.artifact.name.lower()

    def missed(self, journal: Sequence[JournalEvent]) -> JournalEvent | None:
        """Finds an event that the cache lacks although a later iteration should have rebuilt the cache."""
        head = self.head_seq.value or 0
        later = [event for event in journal if (event.seq or 0) > head]
        closing = None
        for event in later:
            if isinstance(event, RunEnding) or (closing and isinstance(event, EffectRequest)):
                return closing or event
            if isinstance(event, EffectClosing) and not event.is_cancellation:
                closing = closing or event
        return None


class RunLock(TypedRecord):
    owner = text("owner")
    pid = text("pid")


class ProcessResult(TypedRecord):
    """`state/output.json`: what the process returned."""

    reason = text("error.message|error|reason|message")

    @property
    def failure(self) -> Text | None:
        """The field that reports a failure, such as `success: false`."""
        found = returned.process_failure(self.data)
        return Text(found.words, Cite(self, found.field)) if found else None

    @property
    def only_counts_failures(self) -> bool:
        """True if the result has `success: true` and a count of failures whose name does not mention tests."""
        found = returned.statement(self.data)
        return bool(
            found and found.is_count and self.get("success") is True and "test" not in found.field.lower()
        )


class TaskDefinition(TypedRecord):
    """A task's `task.json`."""

    question = text("metadata.payload.question|inputs.question|title")
    command = text("shell.command|command")
    expected_exit_code = number("shell.expectedExitCode|expectedExitCode|metadata.expectedExitCode")
    wakes_at = number("sleep.targetEpochMs|metadata.targetEpochMs")

    @property
    def work(self) -> str:
        """A key that is equal for two tasks that request exactly the same work."""
        return values.dumps([self.get(field) for field in _WORK_FIELDS])


class TaskResult(TypedRecord):
    """A task's `result.json`."""

    status = text("status")
    error = text("error.message|error|error.reason|error.data.message|error.data.error", cited="error")
    value_file = text("resultRef")
    """The path of the file with a value that is too large for `result.json`."""

    @property
    def is_in_blob(self) -> bool:
        return "blobs" in self.string("resultRef")

    @property
    def value_cite(self) -> Cite:
        return self.cite.at("result")
