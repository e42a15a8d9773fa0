"""The agent-mux gateway's event log and its index."""

import sqlite3
from contextlib import closing
from typing import Any, Self

from builder.adapters import ADAPTERS
from builder.files import Files, Json, compact, ndjson
from builder.world import World, Writer

RUN_COLUMNS = (
    "run_id TEXT PRIMARY KEY, agent TEXT, model TEXT, cwd TEXT, status TEXT, created_at INTEGER, "
    "started_at INTEGER, ended_at INTEGER, session_id TEXT, workspace_id TEXT, exit_reason TEXT, "
    "error_code TEXT, error_message TEXT, owner_token_id TEXT, owner_name TEXT, owner_remote_address TEXT, "
    "head_seq INTEGER, tail_seq INTEGER, event_count INTEGER, updated_at INTEGER"
)
STATUS = {None: "running", "completed": "completed"} | dict.fromkeys(
    ("aborted", "interrupted", "killed"), "aborted"
)


class GatewayLog(Writer):
    """Writes one agent run's gateway log: `GatewayLog().start("Hi").say("Hello").finish().files()`.

    `noise=False` omits the raw harness lines, the debug event and the hook requests.
    """

    def __init__(
        self,
        world: World | None = None,
        *,
        agent: str = "claude",
        run_id: str | None = None,
        session: str | None = None,
        path: str | None = None,
        index: bool = False,
        noise: bool = True,
    ) -> None:
        super().__init__(world)
        self.agent, self.index, self.noise = agent, index, noise
        self.tool = ADAPTERS[agent].tool
        self.run_id = run_id or self.world.agent_run
        self.session = session or self.world.session
        usual = f"{self.run_id}.ndjson" if index else f"{self.world.names.mux}-events-{self.run_id}.ndjson"
        self.path = path or usual
        self.entries: list[Json] = []
        self.tool_calls: list[str] = self.world.ids.setdefault("tool_calls", [])
        self._began = self.world.now
        self._seq = 0
        self._turn = -1
        self._text = ""
        self._started: dict[str, int] = {}
        self._ending: Json = {}

    def gateway_event(self, type: str, /, **fields: Any) -> Self:
        return self._append("gateway", {"type": type} | fields)

    def event(self, type: str, /, **fields: Any) -> Self:
        head = {"runId": self.run_id, "agent": self.agent, "timestamp": self.world.tick(), "type": type}
        return self._append("agent", head | fields)

    def start(self, prompt: str = "Summarise the open work.") -> Self:
        world = self.world
        self.gateway_event("user_message", text=prompt)
        if self.noise:
            spawn = f"Spawning {world.home}/bin/{self.agent} (mode=local, cwd={world.cwd})"
            self.event("debug", level="info", message=spawn)
        self._log_raw_line(
            {"type": "system", "subtype": "init", "session_id": self.session, "tools": [self.tool]},
            {"type": "thread.started", "thread_id": self.session},
        )
        return self.event("session_start", sessionId=self.session, resumed=False)

    def turn(self) -> Self:
        self._turn += 1
        self._text = ""
        self._log_raw_line(
            {"type": "system", "subtype": "status", "status": "requesting", "session_id": self.session},
            {"type": "turn.started"},
        )
        return self.event("turn_start", turnIndex=self._turn)

    def delta(self, text: str) -> Self:
        self._text += text
        self._stream("content_block_delta", index=0, delta={"type": "text_delta", "text": text})
        return self.event("text_delta", delta=text, accumulated=self._text)

    def end_message(self) -> Self:
        self._stream("message_stop")
        return self.event("message_stop", text=self._text)

    def say(self, text: str) -> Self:
        """Add a whole turn that contains only text."""
        return self.turn().delta(text).end_message()

    def call(self, command: str, call_id: str | None = None) -> str:
        """Start a shell tool call and return its ID."""
        call_id = call_id or f"call_{self.world.token(24)}"
        self.tool_calls.append(call_id)
        self._started[call_id] = self.world.now
        named = {"toolCallId": call_id, "toolName": self.tool}
        arguments = compact({"command": command})
        block = {"type": "tool_use", "id": call_id, "name": self.tool, "input": {}}
        item = {"id": call_id, "type": "function_call", "name": self.tool, "arguments": {"command": command}}
        self._log_raw_line(
            {
                "type": "stream_event",
                "event": {"type": "content_block_start", "index": 1, "content_block": block},
            },
            {"type": "item.started", "item": item},
        )
        self._log_hook_request(named)
        if self.agent == "codex":
            # For Codex, the gateway logs tool_call_start twice and never logs tool_call_ready.
            for _ in range(2):
                self.event("tool_call_start", **named, inputAccumulated=arguments)
            return call_id
        self.event("tool_call_start", **named, inputAccumulated="{}")
        self._stream(
            "content_block_delta", index=1, delta={"type": "input_json_delta", "partial_json": arguments}
        )
        self.event("tool_input_delta", toolCallId=call_id, delta=arguments, inputAccumulated=arguments)
        self._stream("content_block_stop", index=1)
        self.event("tool_call_ready", **named, input={"command": command})
        return call_id

    def result(self, call_id: str, output: str) -> Self:
        self._log_raw_line(
            {"type": "user", "parent_tool_use_id": call_id, "tool_use_result": output},
            {
                "type": "item.completed",
                "item": {"type": "function_call_output", "call_id": call_id, "output": output},
            },
        )
        took = self.world.now - self._started.get(call_id, self.world.now)
        return self.event(
            "tool_result", toolCallId=call_id, toolName=self.tool, output=output, durationMs=took
        )

    def shell(self, command: str, output: str) -> Self:
        """Add a shell tool call and its result."""
        return self.result(self.call(command), output)

    def stderr(self, line: str) -> Self:
        return self.event("log", source="stderr", line=line)

    def finish(self) -> Self:
        self._log_raw_line(
            {"type": "result", "subtype": "success", "session_id": self.session, "result": self._text},
            {"type": "turn.completed", "text": self._text},
        )
        if self._turn >= 0:
            self.event("turn_end", turnIndex=self._turn)
        return self.finalize("completed", 0)

    def crash(self, message: str, exit_code: int = 1, *, reported: bool = True) -> Self:
        """End the log with a harness crash. If `reported`, the harness first prints its own error event."""
        if reported:
            line = {"type": "error", "message": message}
            self._log_raw_line(line, line)
            self.event("error", code="INTERNAL", message=message, recoverable=False)
        for text in message.split("\n"):
            self.stderr(text)
        stderr = message + "\n"
        self.event("crash", exitCode=exit_code, stderr=stderr)
        error = {"code": "AGENT_CRASH", "message": stderr, "stderr": stderr, "recoverable": False}
        return self.finalize("crashed", exit_code, error=error)

    def stall(self) -> Self:
        self.world.tick(60_000, 61_000)
        return self.event("timeout", kind="inactivity").finalize("inactivity", None, signal="SIGTERM")

    def finalize(
        self, reason: str, exit_code: int | None, *, signal: str | None = None, error: Json | None = None
    ) -> Self:
        self._ending = {"exitReason": reason, "exitCode": exit_code, "signal": signal, "error": error}
        return self.gateway_event("run.finalized", **self._ending)

    def cut(self, dropped: int) -> Self:
        """Drop the oldest entries and append the truncation notice, as the gateway's retention does."""
        dropped = min(dropped, len(self.entries))
        del self.entries[:dropped]
        head = self.entries[0]["seq"] if self.entries else self._seq
        return self.gateway_event(
            "gateway.notification",
            code="events_truncated",
            droppedCount=dropped,
            headSeq=head,
            tailSeq=self._seq,
        )

    def save(self, files: Files) -> None:
        files[self.path] = ndjson(self.entries)
        if self.index and self.entries:
            folder, slash, _ = self.path.rpartition("/")
            path = f"{folder}{slash}index.db"
            earlier = files.get(path)
            files[path] = self._index(earlier if isinstance(earlier, bytes) else None)

    def _index(self, earlier: bytes | None) -> bytes:
        last, reason = self.entries[-1]["ts"], self._ending.get("exitReason")
        error = self._ending.get("error") or {}
        row = {
            "run_id": self.run_id,
            "agent": self.agent,
            "model": self.world.model,
            "cwd": self.world.cwd,
            "status": STATUS.get(reason, "failed"),
            "created_at": self._began,
            "started_at": self._began,
            "ended_at": last if reason else None,
            "session_id": self.session,
            "exit_reason": reason,
            "error_code": error.get("code"),
            "error_message": error.get("message"),
            "head_seq": self.entries[0]["seq"],
            "tail_seq": self._seq,
            "event_count": self._seq,
            "updated_at": last,
        }
        events = [(self.run_id, e["seq"], e["ts"], e["source"], e["event"]["type"]) for e in self.entries]
        with closing(sqlite3.connect(":memory:")) as db:
            if earlier:
                db.deserialize(earlier)
            db.execute(f"CREATE TABLE IF NOT EXISTS runs ({RUN_COLUMNS})")
            db.execute(
                "CREATE TABLE IF NOT EXISTS run_events "
                "(run_id TEXT, seq INTEGER, ts INTEGER, source TEXT, event_type TEXT)"
            )
            db.execute(f"INSERT INTO runs ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)
            db.executemany("INSERT INTO run_events VALUES (?, ?, ?, ?, ?)", events)
            db.commit()
            return db.serialize()

    def _append(self, source: str, event: Json) -> Self:
        self._seq += 1
        self.entries.append({"seq": self._seq, "ts": self.world.tick(1, 9), "source": source, "event": event})
        return self

    def _log_raw_line(self, usual: Json, codex: Json | None = None) -> None:
        """Log the raw harness line from which the next event is parsed."""
        line = codex if self.agent == "codex" else usual
        if self.noise and line:
            self.event("log", source="stdout", line=compact(line))

    def _stream(self, type: str, **fields: Any) -> None:
        self._log_raw_line({"type": "stream_event", "event": {"type": type} | fields})

    def _log_hook_request(self, named: Json) -> None:
        if not self.noise:
            return
        hook = {"hookRequestId": self.world.uuid(), "hookKind": "preToolUse"}
        payload = {"sessionId": self.session} | named | {"input": "{}"}
        now = self.world.now
        self.gateway_event("hook_requested", **hook, payload=payload, deadlineTs=now + 30_000, timestamp=now)
        self.gateway_event("gateway.notification", code="hook_zero_subscribers", **hook)
        self.gateway_event("hook_decision", **hook, decision="allow", resolvedBy="fallback")
