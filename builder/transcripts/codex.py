"""Writes a Codex rollout file."""

from typing import Any, Self

from builder.files import Files, Json, compact, ndjson, present
from builder.sdk import SdkRun
from builder.transcripts.conversation import CACHED, INPUT, OUTPUT, Conversation
from builder.world import World, iso


class CodexThread(Conversation):
    """A Codex thread. With `old`, it records no errors and writes each token count twice."""

    def __init__(
        self,
        world: World | None = None,
        session: str | None = None,
        *,
        old: bool = False,
        parent: str | None = None,
        forked_from: "CodexThread | None" = None,
    ) -> None:
        super().__init__(world, session)
        self._is_old = old
        self._responses: int = forked_from._responses if forked_from else 0
        day = iso(self.world.now)[:10]
        self.path = f"home/.codex/sessions/{day.replace('-', '/')}/rollout-{day}T08-00-00-{self.id}.jsonl"
        links = present(parent_thread_id=parent, forked_from_id=forked_from.id if forked_from else None)
        self.row(
            "session_meta", id=self.id, cwd=self.cwd, cli_version="0.125.0" if old else "0.177.3", **links
        )

    def row(self, kind: str, *, at: int | None = None, **payload: Any) -> Self:
        self.rows.append({"timestamp": iso(at or self.world.tick(40, 900)), "type": kind, "payload": payload})
        return self

    def _message(self, role: str, text: str, **more: Any) -> Self:
        return self.row("response_item", type="message", role=role, content=[{"text": text}], **more)

    def _count(self, at: int | None = None) -> Self:
        def usage(times: int) -> Json:
            counts = {"input_tokens": INPUT + CACHED, "cached_input_tokens": CACHED, "output_tokens": OUTPUT}
            return {name: count * times for name, count in counts.items()}

        self._responses += 1
        if not self._is_old:
            self.row("token_usage_record", at=at, response_id=f"resp_{self.world.hex(24)}", usage=usage(1))
        info = {"total_token_usage": usage(self._responses), "last_token_usage": usage(1)}
        for _ in range(2 if self._is_old else 1):
            self.row("event_msg", at=at, type="token_count", info=info)
        return self

    def prompt(self, text: str) -> Self:
        self.row("event_msg", type="task_started").row("turn_context", model="gpt-5.5")
        self._message("user", f"<environment_context>\n  <cwd>{self.cwd}</cwd>\n</environment_context>")
        self._message("user", text)
        return self.row("event_msg", type="user_message", message=text)

    def say(self, text: str, *, run: SdkRun | None = None) -> Self:
        """Add the final reply. With `run`, the stop hook runs first and may keep the turn from ending."""
        self._message("assistant", text, phase="final_answer")._count()
        if run and (output := run.stop_hook().stop_output):
            return self._message(
                "user", f'<hook_prompt hook_run_id="stop:1:hooks.json">{output["reason"]}</hook_prompt>'
            )
        return self.row("event_msg", type="task_complete", last_agent_message=text)

    def start(self, command: str, *, at: int | None = None) -> str:
        id = self.world.ids["call"] = f"call_{self.world.token(24)}"
        arguments = compact({"cmd": command})
        self.row(
            "response_item", at=at, type="function_call", name="exec_command", arguments=arguments, call_id=id
        )
        self._count(at)
        return id

    def answer(self, call: str, output: str, exit_code: int = 0) -> Self:
        text = f"Chunk ID: 1a2b3c\nWall time: 0.2 seconds\nProcess exited with code {exit_code}\nOutput:\n{output}"
        return self.row("response_item", type="function_call_output", call_id=call, output=text)

    def deny(self, command: str) -> Self:
        text = f"exec_command failed: `{command}` rejected: policy forbids it"
        return self.row(
            "response_item", type="function_call_output", call_id=self.start(command), output=text
        )

    def patch(self, path: str, old: str, new: str) -> Self:
        id = f"call_{self.world.token(24)}"
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"
        self.row(
            "response_item", type="custom_tool_call", name="apply_patch", input=patch, call_id=id
        )._count()
        return self.row(
            "response_item", type="custom_tool_call_output", call_id=id, output="Exit code: 0\nOutput:\nM"
        )

    def give_up(self, text: str, info: Any = "other") -> Self:
        error = {} if self._is_old else {"error": {"message": text, "codex_error_info": info}}
        return self.row("event_msg", type="task_complete", last_agent_message=None, **error)

    def register_hooks(self) -> Self:
        hook = {"type": "command", "command": "babysitter hook:run --hook-type stop --harness codex --json"}
        self.world.disk.put("home/.codex/hooks.json", {"hooks": {"Stop": [{"hooks": [hook]}]}})
        return self


class BareCodexThread(CodexThread):
    """A thread of Codex 0.29, which writes only a header and the items, without times or tokens."""

    def start(self, command: str, *, at: int | None = None) -> str:
        id = f"call_{self.world.token(24)}"
        arguments = compact({"command": ["bash", "-lc", command]})
        self.row("response_item", type="function_call", name="shell", arguments=arguments, call_id=id)
        return id

    def answer(self, call: str, output: str, exit_code: int = 0) -> Self:
        text = compact({"output": output, "metadata": {"exit_code": exit_code}})
        return self.row("response_item", type="function_call_output", call_id=call, output=text)

    def save(self, files: Files) -> None:
        lines: list[Json] = [{"id": self.id, "timestamp": self.rows[0]["timestamp"], "instructions": None}]
        for row in self.rows:
            if row["type"] == "response_item":
                lines += [{"record_type": "state"}, row["payload"]]
        files.put(self.path, ndjson(lines))
