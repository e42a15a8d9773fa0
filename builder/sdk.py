"""A Babysitter SDK run, written one journal event at a time."""

from typing import Any, Self

from builder.files import Files, Json, present
from builder.journal import TERMINAL, Effect, Journal, seal
from builder.sdk_cli import SdkCli
from builder.sessions import SessionFile
from builder.world import World, Writer, iso, sha256

ABSENT: Any = object()
BREAKPOINT = "__sdk.breakpoint"


class SdkRun(Writer):
    """Writes a run: `run = SdkRun().create(); run.resolve(run.request("lint")); run.complete().files()`.

    `session` (an ID, True for the world's, or a SessionFile) binds a session file and makes stop hooks
    write the stop log. `save_cli` keeps each command's output under `cli/`; `summaries` adds the run and
    task summaries; `legacy` writes the run folder as 0.0.187 did; `code` is the text of its process file.
    """

    def __init__(
        self,
        world: World | None = None,
        *,
        process: str = "docs/changelog",
        run_id: str | None = None,
        session: SessionFile | str | bool | None = None,
        harness: str | None = None,
        prompt: str | None = None,
        root: str = ".a5c/runs",
        save_cli: bool = False,
        summaries: bool = False,
        legacy: bool = False,
        code: str = "",
    ) -> None:
        super().__init__(world)
        world = self.world
        if session is True or isinstance(session, str):
            name = None if session is True else session
            session = SessionFile(world, name, harness=harness or "claude-code")
        self.session = session or None
        self.harness = harness or (self.session.harness if self.session else None)
        self.id = run_id or world.ulid()
        self.folder = f"{root}/{self.id}"
        self.journal = Journal(self.id, f"{world.cwd}/.a5c/runs/{self.id}", process, world.hex(32))
        self.cli = SdkCli(self.journal, world.commands if save_cli else None)
        self.prompt, self.summaries, self.legacy = prompt, summaries, legacy
        self._code = code or process
        self._version = {} if legacy else {"sdkVersion": world.names.sdk_version}
        self._blocks = self._logs = self._seq = 0
        self._cache: Json | None = None
        world.ids.setdefault("sdk_run", self.id)
        world.ids.setdefault("effects", [])

    def event(self, type: str, data: Json | None = None, *, seq: int | None = None) -> Self:
        """Append an event of any type. `seq` overrides its number, and later events count on from there."""
        self._seq = self._seq + 1 if seq is None else seq
        session_id = self.session.session if self.session and not self.legacy else None
        data = data or {}
        data = data | {
            k: v for k, v in present(harness=self.harness, sessionId=session_id).items() if k not in data
        }
        body = {"type": type, "recordedAt": self.world.stamp(), "data": data}
        ulid = self.world.ulid()
        name = f"{self._seq:06}.{ulid}.json"
        self._put(f"journal/{name}", seal(body | self._version))
        self.journal.events.append(
            {"seq": self._seq, "ulid": ulid, "filename": name, "path": f"journal/{name}"} | body
        )
        self.journal.ending = TERMINAL.get(type, self.journal.ending)
        return self

    def create(self, *, refused: str | None = None, import_path: str = "") -> Self:
        """Create the run and bind its session. `refused` is the error with which binding failed."""
        world, journal = self.world, self.journal
        source = f"processes/{journal.process.rpartition('/')[2]}.cjs"
        entrypoint = {"importPath": import_path or f"../../{source}", "exportName": "process"}
        code_hash = None if self.legacy else sha256(self._code)
        shared = present(
            runId=self.id,
            processId=journal.process,
            harness=self.harness,
            entrypoint=entrypoint,
            prompt=self.prompt,
            processCodeHash=code_hash,
        )
        metadata = present(
            request=journal.process,
            processPath=entrypoint["importPath"],
            layoutVersion="2026.01-storage-preview",
            createdAt=world.stamp(),
            completionProof=journal.proof,
            cwd=world.cwd if world.version == "aug" else None,
        )
        self._put("run.json", shared | metadata | self._version)
        self.event("RUN_CREATED", shared)
        binding: Json | None = None
        if session := self.session:
            binding = present(
                harness=self.harness,
                sessionId=session.session,
                stateFile=session.absolute,
                error=refused,
                fatal=True if refused else None,
                resolvedFrom="env-var",
            )
            if not refused:
                session.bind(self.id, journal.run_dir, self.prompt or "")
        elif refused:
            binding = present(harness=self.harness, sessionId="", error=refused, resolvedFrom="none")
        options = present(harness=self.harness, prompt=self.prompt)
        self.cli.create(
            f"{source}#process", [part for k, v in options.items() for part in (f"--{k}", v)], binding
        )
        return self

    def request(
        self,
        task: str,
        kind: str = "agent",
        *,
        title: str | None = None,
        step: str | None = None,
        **definition: Any,
    ) -> str:
        """Request an effect and return its ID. Other keywords go into `task.json`."""
        journal, effect_id = self.journal, self.world.ulid()
        title = title or task.replace("-", " ").capitalize()
        labels = ["breakpoint" if kind == "breakpoint" else journal.process.partition("/")[0]]
        usual: dict[str, Json] = {
            "agent": {"agent": {"name": "worker", "prompt": {"task": title}}},
            "shell": {"shell": {"command": f"make {task}"}},
            "breakpoint": {"metadata": {"breakpointId": task, "payload": {"question": f"{title}?"}}},
        }
        definition = {"kind": kind, "title": title, "labels": labels} | usual.get(kind, {}) | definition
        repeats = sum(effect.task == task for effect in journal.effects.values())
        if self.legacy:
            step = step or f"S{len(journal.effects) + 1:06}"
        elif kind == "breakpoint":
            step = step or f"{BREAKPOINT}.{task}"
        step = step or f"{task}.default.{sha256(task)[:12]}.{repeats}"
        task = BREAKPOINT if kind == "breakpoint" else task
        effect = Effect(effect_id, task, step, f"{journal.process}:{step}:{task}", kind, definition)
        journal.effects[effect_id] = effect
        self.world.ids.effects.append(effect_id)
        named = {"effectId": effect_id, "taskId": task, "invocationKey": effect.key, "stepId": step}
        schema = {"schemaVersion": "2026.01.tasks-v1"}
        self._put(effect.ref("task"), definition | schema | named | {"inputs": {}} | self._version)
        described = {
            "kind": kind,
            "label": effect.labels[0],
            "taskDefRef": effect.ref("task"),
            "labels": effect.labels,
        }
        self.event("EFFECT_REQUESTED", named | {"invocationHash": sha256(effect.key)} | described)
        effect.requested_at = journal.events[-1]["recordedAt"]
        self.cli.iterate()
        return effect_id

    def resolve(self, effect_id: str, value: Any = ABSENT, *, error: str | None = None) -> Self:
        """Post a result: `ok` with a value (by default a success of its kind), or an error."""
        effect = self.journal.effects[effect_id]
        self.cli.list_pending()
        if value is ABSENT:
            usual: Json = {"shell": shell_result(0), "breakpoint": {"approved": True}}
            value = usual.get(effect.kind, {"done": True})
        status = "ok" if error is None else "error"
        now = iso(self.world.tick(400, 4000))
        times = {"startedAt": now, "finishedAt": now}
        failure = {} if error is None else {"error": {"name": "Error", "message": error}}
        self._write_result(effect, status, (failure or {"result": value, "value": value}) | times)
        head = {"effectId": effect_id, "status": status, "resultRef": effect.ref("result")}
        self.event("EFFECT_RESOLVED", head | failure | times)
        self._settle(effect, f"resolved_{status}")
        self.cli.post(effect, status, times)
        return self

    def task(self, task: str, kind: str = "agent", value: Any = ABSENT, *, error: str | None = None) -> Self:
        """Request an effect and post its result."""
        return self.resolve(self.request(task, kind), value, error=error)

    def cancel(self, effect_id: str, reason: str = "no longer needed") -> Self:
        effect = self.journal.effects[effect_id]
        self._write_result(effect, "cancelled", {})
        self.event("EFFECT_CANCELLED", {"effectId": effect_id, "reason": reason})
        self._settle(effect, "cancelled")
        return self

    def log(self, message: str, label: str = "progress") -> Self:
        self._logs += 1
        return self.event("PROCESS_LOG", {"logSeq": self._logs, "label": label, "message": message})

    def stop_hook(self, reason: str | None = None) -> Self:
        """Record a stop hook that finds this run.

        Without `reason`, it decides as the SDK would if the agent had printed the completion promise.
        """
        journal, session = self.journal, self.session
        reason = reason or self._stop_reason()
        blocks, at_limit = reason == "continue_loop", reason == "max_iterations_reached"
        data = {
            "sessionId": session.session if session else self.world.session,
            "iteration": session.iteration if session else self._blocks + 1,
            "decision": "block" if blocks else "approve",
            "reason": reason,
            "runState": "" if at_limit else journal.state,
            "pendingKinds": "" if at_limit else ", ".join(journal.pending_by_kind),
            "hasPromise": reason == "completion_proof_matched",
        }
        if session:
            self._log_stop(session, reason)
        if blocks and journal.pending and not self.legacy:
            data |= {
                "effectId": journal.pending[0].id,
                "hookBackoffFireCount": self._blocks,
                "hookBackoffDelaySeconds": 0.2,
                "hookBackoffInterrupted": False,
            }
        self._blocks += blocks
        self.event("STOP_HOOK_INVOKED", data | {"timestamp": self.world.stamp()})
        if session and blocks:
            session.advance()
        elif session and not reason.endswith("_waiting"):
            session.close(reason)
        return self

    @property
    def stop_output(self) -> Json:
        """What the latest stop hook printed."""
        data = next(e["data"] for e in reversed(self.journal.events) if e["type"] == "STOP_HOOK_INVOKED")
        if data["decision"] != "block":
            return {}
        status = f"Babysitter iteration {data['iteration'] + 1} | {data['pendingKinds'] or data['runState']}"
        return {"decision": "block", "reason": f"{status}. Go on with run:iterate.", "systemMessage": status}

    def complete(self, output: Any = None) -> Self:
        self._put("state/output.json", {"done": True} if output is None else output)
        return self._end("RUN_COMPLETED", {"outputRef": "state/output.json"})

    def fail(self, message: str, name: str = "RunFailedError", *, at: str = "14:11") -> Self:
        source = f"{self.world.cwd}/.a5c/processes/{self.journal.process.rpartition('/')[2]}.cjs"
        stack = f"{name}: {message}\n    at exports.process ({source}:{at})"
        return self._end("RUN_FAILED", {"error": {"name": name, "message": message, "stack": stack}})

    def halt(self, reason: str, payload: Json | None = None) -> Self:
        return self._end("RUN_HALTED", present(reason=reason, payload=payload))

    def runtime_error(self, message: str, name: str = "TypeError") -> Self:
        journal = self.journal
        last = next((_cached(effect) for effect in reversed(journal.effects.values())), None)
        data = present(
            error={"name": name, "message": message},
            iteration=len(journal.effects),
            runId=self.id,
            processId=journal.process,
            journalHead=journal.head,
            lastEffect=last,
            recovery={"command": "run:recover-process-error", "recoverable": True},
        )
        return self._end("PROCESS_RUNTIME_ERROR", data)

    def refresh_cache(self, reason: str = "post_resolution") -> Self:
        """Rebuild the state cache. As in the SDK, results and endings do; requests and stop hooks do not."""
        journal = self.journal
        self._cache = {"schemaVersion": "2026.01.state-cache", "savedAt": self.world.stamp()} | self._version
        self._cache |= {
            "journalHead": journal.head,
            "stateVersion": self._seq,
            "effectsByInvocation": {effect.key: _cached(effect) for effect in journal.effects.values()},
            "pendingEffectsByKind": journal.pending_by_kind,
            "rebuildReason": reason,
        }
        return self

    def save(self, files: Files) -> None:
        if self._cache:
            files.put(f"{self.folder}/state/state.json", self._cache)
        if self.summaries and self.cli.calls:
            self.cli.summarize(files)

    def _stop_reason(self) -> str:
        if self.session and self.session.iteration >= self.session.max_iterations:
            return "max_iterations_reached"
        if self.journal.state == "completed":
            return "completion_proof_matched"
        return (
            "breakpoint_waiting" if list(self.journal.pending_by_kind) == ["breakpoint"] else "continue_loop"
        )

    def _log_stop(self, session: SessionFile, reason: str) -> None:
        journal = self.journal
        session.log_hook_start()
        if reason == "max_iterations_reached":
            return
        lines = [f"Resolved run via stored session path: {journal.run_dir}", f"Run state: {journal.state}"]
        if reason == "completion_proof_matched":
            lines += ["Completion proof available", "Promise matches completion proof — allowing exit"]
        elif reason == "breakpoint_waiting":
            lines.append("Run waiting on breakpoints only (breakpoint) — allowing exit")
        elif reason == "continue_loop" and journal.pending:
            backoff = f"planned=0.2s actual=0.2s count={self._blocks}"
            lines.append(f"Stop-hook backoff applied for effect {journal.pending[0].id}: {backoff}")
        for line in lines:
            session.log(line, self.id)

    def _write_result(self, effect: Effect, status: str, fields: Json) -> None:
        head = {"schemaVersion": "2026.01.results-v1", "effectId": effect.id, "taskId": effect.task}
        self._put(
            effect.ref("result"),
            head | {"invocationKey": effect.key, "status": status} | fields | self._version,
        )

    def _settle(self, effect: Effect, status: str) -> None:
        effect.status, effect.resolved_at = status, self.journal.events[-1]["recordedAt"]
        self.refresh_cache()

    def _end(self, type: str, data: Json) -> Self:
        self.event(type, data).refresh_cache("post_completion")
        self.cli.iterate()
        return self

    def _put(self, path: str, content: Any) -> None:
        self.world.disk.put(f"{self.folder}/{path}", content)


def shell_result(exit_code: int, stdout: str = "ok\n", stderr: str = "") -> Json:
    """The value of a shell task."""
    return {"success": exit_code == 0, "exitCode": exit_code, "stdout": stdout, "stderr": stderr}


def _cached(effect: Effect) -> Json:
    return present(
        effectId=effect.id,
        invocationKey=effect.key,
        status=effect.status,
        kind=effect.kind,
        taskId=effect.task,
        stepId=effect.step,
        requestedAt=effect.requested_at,
        resolvedAt=effect.resolved_at,
    )
