"""What the `babysitter` commands print for a run, and the summaries that a test makes of that."""

from builder.files import Files, Json, present
from builder.journal import Effect, Journal
from builder.world import Command


class SdkCli:
    def __init__(self, journal: Journal, saved: list[Command] | None) -> None:
        self.journal = journal
        self.calls: list[Command] = []
        self._saved = saved
        self._iteration = 0

    def create(self, entry: str, flags: list[str], session: Json | None) -> None:
        journal = self.journal
        output = present(
            runId=journal.run_id, runDir=journal.run_dir, entry=f"../../{entry}", session=session
        )
        arguments = ["--process-id", journal.process, "--entry", f".a5c/{entry}", *flags]
        self._call("run:create", arguments, output, 1 if session and session.get("fatal") else 0)

    def iterate(self) -> None:
        journal, pending = self.journal, self.journal.pending
        self._iteration += 1
        status = journal.ending or ("waiting" if pending else "none")
        waiting = status == "waiting"
        output = present(
            iteration=self._iteration,
            iterationCount=self._iteration - 1,
            status=status,
            action="none",
            reason=f"{pending[0].kind}-pending" if waiting else status,
            nextActions=[_action(effect, len(pending)) for effect in pending] if waiting else None,
            completionProof=journal.proof if status == "completed" else None,
            metadata={
                "runId": journal.run_id,
                "processId": journal.process,
                "hookStatus": "no-hooks-configured",
            },
        )
        arguments = [journal.run_dir, "--iteration", str(self._iteration)]
        self._call("run:iterate", arguments, output, int(status == "halted"))

    def merge_first_iteration(self) -> None:
        """Move the first `run:iterate` output into that of `run:create`, as the SDK does for claude-code."""
        first = self.calls.pop(1)
        self.calls[0].output["initialIteration"] = first.output
        if self._saved is not None:
            self._saved.remove(first)

    def list_pending(self) -> None:
        tasks = [_listed(effect) for effect in self.journal.pending]
        self._call("task:list", [self.journal.run_dir, "--pending"], {"tasks": tasks})

    def post(self, effect: Effect, status: str, times: Json) -> None:
        ref = effect.ref("result")
        output = {
            "status": status,
            "normalizedShellFailure": False,
            "committed": {"resultRef": ref} | times,
            "stdoutRef": None,
            "stderrRef": None,
            "resultRef": ref,
        }
        source = ["--value" if status == "ok" else "--error", "result.json"]
        arguments = [self.journal.run_dir, effect.id, "--status", status, *source]
        self._call("task:post", arguments, output, int(status == "error"))

    def status(self) -> None:
        self._call("run:status", [self.journal.run_dir], self._status())

    def summarize(self, files: Files) -> None:
        journal = self.journal
        run = {
            "runId": journal.run_id,
            "runDir": journal.run_dir,
            "processId": journal.process,
            "create": self.calls[0].output,
            "iterations": [call.output for call in self._named("run:iterate")],
            "status": self._status(),
        }
        tasks = {
            "runId": journal.run_id,
            "tasks": [_listed(effect) for effect in journal.effects.values()],
            "pendingLists": [call.output for call in self._named("task:list")],
            "posts": [{"effectId": call.argv[3], "output": call.output} for call in self._named("task:post")],
        }
        files.put(f"babysitter-run-{journal.run_id}.json", run)
        files.put(f"babysitter-tasks-{journal.run_id}.json", tasks)

    def _status(self) -> Json:
        journal, kinds = self.journal, self.journal.pending_by_kind
        return {
            "state": journal.state,
            "lastEvent": journal.events[-1],
            "pendingByKind": kinds,
            "pendingEffectsSummary": {
                "totalPending": len(journal.pending),
                "countsByKind": kinds,
                "autoRunnableCount": 0,
            },
            "needsMoreIterations": False,
            "metadata": {"pendingEffectsByKind": kinds},
            "completionProof": journal.proof if journal.state == "completed" else None,
        }

    def _named(self, name: str) -> list[Command]:
        return [call for call in self.calls if call.argv[1] == name]

    def _call(self, name: str, arguments: list[str], output: Json, exit_code: int = 0) -> None:
        self.calls.append(Command(["babysitter", name, *arguments, "--json"], output, exit_code))
        if self._saved is not None:
            self._saved.append(self.calls[-1])


def _described(effect: Effect) -> Json:
    return {
        "effectId": effect.id,
        "taskId": effect.task,
        "stepId": effect.step,
        "kind": effect.kind,
        "label": effect.labels[0],
        "labels": effect.labels,
        "taskDefRef": effect.ref("task"),
        "requestedAt": effect.requested_at,
    }


def _action(effect: Effect, pending: int) -> Json:
    hints = {"pendingCount": pending}
    return _described(effect) | {
        "invocationKey": effect.key,
        "taskDef": effect.definition,
        "schedulerHints": hints,
    }


def _listed(effect: Effect) -> Json:
    refs = {
        "inputsRef": None,
        "resultRef": effect.ref("result") if effect.resolved_at else None,
        "stdoutRef": None,
        "stderrRef": None,
    }
    return _described(effect) | {"status": effect.status} | refs | present(resolvedAt=effect.resolved_at)
