"""Writes a Claude Code transcript."""

import re
from typing import Any, Self

from builder.files import Files, Json, ndjson, present
from builder.sdk import SdkRun
from builder.transcripts.conversation import CACHED, INPUT, OUTPUT, Conversation
from builder.world import World, iso

STOP_COMMAND = "babysitter hook:run --hook-type stop --harness claude-code --json"
MODEL = "claude-sonnet-5"


def _by_utf16_unit(path: str) -> str:
    return re.sub("[\U00010000-\U0010ffff]", "--", path)


def _ends_turn(row: Json) -> bool:
    return bool(row.get("message", {}).get("stop_reason") == "end_turn")


def _text(row: Json) -> str:
    content = row["message"]["content"]
    return str(content if isinstance(content, str) else content[0].get("text", "Done."))


class ClaudeSession(Conversation):
    """A Claude Code session. A `version` before 2.1.358 omits Stop hook summaries and API error statuses."""

    def __init__(
        self,
        world: World | None = None,
        session: str | None = None,
        *,
        version: str = "2.1.358",
        agent: str = "",
    ) -> None:
        super().__init__(world, session)
        self.version, self._agent = version, agent
        self._more: Json = {}
        self.is_saved = True
        folder = f"home/.claude/projects/{re.sub('[^A-Za-z0-9]', '-', _by_utf16_unit(self.cwd))}"
        self.path = (
            f"{folder}/{self.id}/subagents/agent-{agent}.jsonl" if agent else f"{folder}/{self.id}.jsonl"
        )
        if not agent:
            self.rows.append({"type": "mode", "mode": "normal", "sessionId": self.id})

    def row(self, type: str, *, at: int | None = None, **fields: Any) -> Self:
        parent = next((row["uuid"] for row in reversed(self.rows) if "uuid" in row), None)
        head = {"parentUuid": parent, "isSidechain": bool(self._agent), "type": type}
        tail = {"uuid": self.world.uuid(), "timestamp": iso(at or self.world.tick(40, 900)), "cwd": self.cwd}
        tail |= present(sessionId=self.id, version=self.version, agentId=self._agent or None)
        self.rows.append(head | fields | tail | self._more)
        return self

    def respond(self, *blocks: Json, stop: str = "tool_use", at: int | None = None) -> Self:
        """Add one row per block. Each row repeats the usage, and only the last has all the output tokens."""
        id = f"msg_{self.world.token(24)}"
        for block in blocks:
            output = OUTPUT if block is blocks[-1] else 2
            usage = {"input_tokens": INPUT, "cache_read_input_tokens": CACHED, "output_tokens": output}
            message = {"id": id, "role": "assistant", "model": MODEL, "content": [block], "stop_reason": stop}
            self.row("assistant", at=at, message=message | {"usage": usage})
        return self

    def prompt(self, text: str) -> Self:
        self.row("user", message={"role": "user", "content": text})
        return self.row("attachment", attachment={"type": "prompt_snapshot", "content": "You are an agent."})

    def say(self, text: str) -> Self:
        thinking = {"type": "thinking", "thinking": "Time to report."}
        return self.respond(thinking, {"type": "text", "text": text}, stop="end_turn")

    def call(self, tool: str, input: Json, *, at: int | None = None) -> str:
        id = f"toolu_{self.world.token(24)}"
        self.world.ids["call"] = id
        self.respond({"type": "tool_use", "id": id, "name": tool, "input": input}, at=at)
        return id

    def start(self, command: str, *, at: int | None = None) -> str:
        return self.call("Bash", {"command": command, "description": "Run it"}, at=at)

    def result(self, call: str, text: str, *, is_error: bool = False, **fields: Any) -> Self:
        block = {"type": "tool_result", "tool_use_id": call, "content": text, "is_error": is_error}
        return self.row("user", message={"role": "user", "content": [block]}, **fields)

    def answer(self, call: str, output: str, exit_code: int = 0) -> Self:
        return self.result(
            call, f"Exit code {exit_code}\n{output}" if exit_code else output, is_error=bool(exit_code)
        )

    def edit(self, path: str, old: str, new: str) -> Self:
        call = self.call("Edit", {"file_path": f"{self.cwd}/{path}", "old_string": old, "new_string": new})
        return self.result(call, f"Updated {path}.")

    def deny(self, command: str) -> Self:
        text = f"Permission to use Bash with command {command} has been denied."
        return self.result(self.start(command), text, is_error=True, toolDenialKind="permission-rule")

    def interrupt(self, command: str) -> Self:
        """Add a tool call that the user interrupts with Esc."""
        text = "The user doesn't want to proceed with this tool use."
        self.result(self.start(command), text, is_error=True, toolDenialKind="user-rejected")
        notice = {"type": "text", "text": "[Request interrupted by user for tool use]"}
        return self.row("user", message={"role": "user", "content": [notice]})

    def retry(self, status: int) -> Self:
        error = {"status": status, "formatted": f"{status} Try again"}
        return self.row("system", subtype="api_error", error=error, retryAttempt=1, maxRetries=3)

    def give_up(self, text: str, status: int | None = None) -> Self:
        usage = {"input_tokens": 0, "output_tokens": 0}
        content = [{"type": "text", "text": text}]
        message = {"id": self.world.uuid(), "model": "<synthetic>", "content": content, "usage": usage}
        recorded = present(apiErrorStatus=status) if self._is_recent else {}
        return self.row("assistant", message=message, isApiErrorMessage=True, **recorded)

    def reach_turn_limit(self, turns: int = 8) -> Self:
        return self.row("attachment", attachment={"type": "max_turns_reached", "maxTurns": turns})

    def compact(self) -> Self:
        self.row(
            "system", subtype="compact_boundary", compactMetadata={"preTokens": 190_000, "postTokens": 2400}
        )
        return self.row(
            "user", message={"role": "user", "content": "What came before."}, isCompactSummary=True
        )

    def cost(self, dollars: float) -> Self:
        self.rows.append({"type": "cost-state", "sessionId": self.id, "totalCostUSD": dollars})
        return self

    def hook(self, type: str, event: str = "Stop", **fields: Any) -> Self:
        return self.row(
            "attachment", attachment={"type": type, "hookName": event, "hookEvent": event} | fields
        )

    def summary(self, *commands: str) -> Self:
        if self._is_recent:
            infos = [{"command": command} for command in commands or [STOP_COMMAND]]
            self.row(
                "system", subtype="stop_hook_summary", hookCount=len(infos), hookInfos=infos, hookErrors=[]
            )
        return self

    def stop(self, run: SdkRun | None = None, *, beside: str = "") -> Self:
        """Record a working Babysitter stop hook. `beside` is the command of a second hook, which fails."""
        output = run.stop_hook().stop_output if run else {}
        if beside:
            self.hook("hook_non_blocking_error", command=beside, exitCode=1, stderr="no display")
        if output:
            feedback = {"role": "user", "content": f"Stop hook feedback:\n{output['reason']}"}
            self.row("user", message=feedback, isMeta=True)
        if self._is_recent and output:
            self.hook(
                "hook_blocking_error",
                blockingError={"blockingError": output["reason"], "command": STOP_COMMAND},
            )
        elif self._is_recent:
            self.hook(
                "hook_success", command=STOP_COMMAND, exitCode=0, stdout="{}\n", stderr="", durationMs=840
            )
        return self.summary(STOP_COMMAND, *filter(None, [beside]))

    def stop_fails(self, exit_code: int, stderr: str, command: str = STOP_COMMAND) -> Self:
        stderr = f"Failed with non-blocking status code: {stderr}"
        self.hook(
            "hook_non_blocking_error", command=command, exitCode=exit_code, stderr=stderr, durationMs=31
        )
        return self.summary(command)

    def stop_times_out(self) -> Self:
        return self.hook("hook_cancelled", command=STOP_COMMAND, timedOut=True, timeoutMs=60_000).summary()

    def override(self) -> Self:
        content = "A hook blocked the turn from ending 9 consecutive times, so it was overridden."
        return self.row("system", subtype="informational", level="warning", content=content)

    def subagent(self) -> "ClaudeSession":
        return ClaudeSession(self.world, self.id, version=self.version, agent=f"a{self.world.hex(16)}")

    def embed(self, *subagents: "ClaudeSession", keep_files: bool = False, finish: bool = True) -> Self:
        """Start these subagents in parallel, and embed their rows, except the last reply, in `progress` rows."""
        calls = [self.call("Task", {"description": f"Helper {n}"}) for n, _ in enumerate(subagents, 1)]
        own = [[row for row in each.rows if not _ends_turn(row)] for each in subagents]
        for number in range(max(map(len, own))):
            for subagent, call, rows in zip(subagents, calls, own, strict=True):
                for row in rows[number : number + 1]:
                    data: Json = {
                        "type": "agent_progress",
                        "agentId": subagent._agent,
                        "prompt": _text(rows[0]),
                    }
                    data |= {"message": row, "normalizedMessages": rows[:number][-2:]}
                    self.row("progress", data=data, parentToolUseID=call)
        for subagent, call in zip(subagents, calls, strict=True):
            subagent.is_saved = keep_files
            if finish:
                self.result(call, _text(subagent.rows[-1]))
        return self

    def save(self, files: Files) -> None:
        if self.is_saved:
            super().save(files)

    def fork(self) -> "ClaudeSession":
        fork = ClaudeSession(self.world, self.world.uuid(), version=self.version)
        for row in self.rows[1:]:
            origin = (
                {"requestSessionId": row.get("requestSessionId", self.id)}
                if row["type"] == "assistant"
                else {}
            )
            fork.rows.append(row | {"sessionId": fork.id} | origin)
        return fork

    def clear(self) -> "ClaudeSession":
        cleared = ClaudeSession(self.world, self.world.uuid(), version=self.version)
        cleared.row("user", message={"role": "user", "content": "<command-name>/clear</command-name>"})
        cleared._more = {"session_id": self.id}
        return cleared

    def printed(self) -> Files:
        """The session as `--output-format stream-json` would have printed it, with no other files."""
        own = {"session_id": self.id}
        rows = [row for row in self.rows if row["type"] in ("user", "assistant")][1:]
        lines = [{"type": "system", "subtype": "init", "claude_code_version": self.version} | own]
        for row in rows:
            failed = present(is_api_error_message=row.get("isApiErrorMessage"))
            lines.append({key: row[key] for key in ("type", "message", "uuid")} | own | failed)
        last = rows[-1]
        result = {"type": "result", "subtype": "success", "is_error": last.get("isApiErrorMessage", False)}
        result |= present(
            result=last["message"]["content"][0].get("text"), api_error_status=last.get("apiErrorStatus")
        )
        files = Files().put("claude-output.jsonl", ndjson([*lines, result | own]))
        files.ids = self.world.files().ids
        return files

    @property
    def _is_recent(self) -> bool:
        return tuple(map(int, self.version.split("."))) >= (2, 1, 358)
