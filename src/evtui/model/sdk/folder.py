"""The files of an SDK run's folder, other than its journal."""

from evtui import values
from evtui.model.facts import Cite, TypedRecord, flag, number, text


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


class RunLock(TypedRecord):
    owner = text("owner")
    pid = text("pid")


class ProcessResult(TypedRecord):
    """`state/output.json`: what the process returned."""

    success = flag("success")
    reason = text("error.message|error|reason")


class TaskFile(TypedRecord):
    effect_id = text("effectId")
    task = text("taskId")


class TaskDefinition(TaskFile):
    """`task.json`."""

    question = text("metadata.payload.question|inputs.question|title")
    expected_exit_code = number("shell.expectedExitCode|expectedExitCode")


class TaskResult(TaskFile):
    """`result.json`."""

    status = text("status")
    error = text("error.message|error", cited="error")
    value_file = text("resultRef")
    """Where a value is kept that is too large for this file."""

    @property
    def value_cite(self) -> Cite:
        return self.cite.at("result")
