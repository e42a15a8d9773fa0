"""Writes a pi session."""

from typing import Any, Self

from builder.files import Files, Json, ndjson, present
from builder.transcripts.conversation import CACHED, INPUT, OUTPUT, Conversation
from builder.world import World, iso

COST = 0.125
"""The cost that every response reports."""
USAGE = {"input": INPUT, "output": OUTPUT, "cacheRead": CACHED, "cacheWrite": 0, "cost": {"total": COST}}


class PiSession(Conversation):
    """A pi session. In `version` 1, entries have no IDs. Set `leaf` to an earlier value to start a branch."""

    def __init__(self, world: World | None = None, session: str | None = None, *, version: int = 3) -> None:
        super().__init__(world, session)
        self._version = version
        self.leaf: str | None = None
        start = self.world.stamp()
        name = f"{start.replace(':', '-').replace('.', '-')}_{self.id}.jsonl"
        self.path = f"home/.pi/agent/sessions/--{self.cwd[1:].replace('/', '-')}--/{name}"
        header = {"type": "session", "id": self.id, "timestamp": start, "cwd": self.cwd}
        self.rows.append(header | present(version=version if version > 1 else None))
        self.entry("model_change", provider="anthropic", modelId="claude-sonnet-5")

    def entry(self, type: str, *, at: int | None = None, **fields: Any) -> Self:
        previous, self.leaf = self.leaf, self.world.hex(8)
        links = {"id": self.leaf, "parentId": previous} if self._version > 1 else {}
        self.rows.append({"type": type, **links, "timestamp": iso(at or self.world.tick(40, 900)), **fields})
        return self

    def message(self, role: str, *, at: int | None = None, **fields: Any) -> Self:
        time = at or self.world.tick(40, 900)
        return self.entry("message", at=time, message={"role": role, **fields, "timestamp": time})

    def respond(self, *blocks: Json, stop: str, at: int | None = None, **fields: Any) -> Self:
        usage = USAGE if blocks else {"input": 0, "output": 0, "cost": {"total": 0}}
        fields |= {"model": "claude-sonnet-5", "usage": usage, "stopReason": stop}
        return self.message("assistant", at=at, content=list(blocks), **fields)

    def prompt(self, text: str) -> Self:
        return self.message("user", content=[{"type": "text", "text": text}])

    def say(self, text: str, *, stop: str = "stop") -> Self:
        thinking = {"type": "thinking", "thinking": "Time to report."}
        return self.respond(thinking, {"type": "text", "text": text}, stop=stop)

    def start(self, command: str, *, at: int | None = None) -> str:
        id = self.world.ids["call"] = f"call_{self.world.token(24)}"
        call = {"type": "toolCall", "id": id, "name": "bash", "arguments": {"command": command}}
        self.respond({"type": "text", "text": "I will run it."}, call, stop="toolUse", at=at)
        return id

    def answer(self, call: str, output: str, exit_code: int = 0) -> Self:
        text = f"{output}\n\nCommand exited with code {exit_code}" if exit_code else output
        content = [{"type": "text", "text": text}]
        return self.message(
            "toolResult", toolCallId=call, toolName="bash", content=content, isError=bool(exit_code)
        )

    def give_up(self, text: str) -> Self:
        return self.respond(stop="error", errorMessage=text)

    def retry(self, status: int) -> Self:
        self.give_up(f"{status} Try again")
        return self.entry("context_edit", targetId=self.leaf, replacement=None)

    def compact(self) -> Self:
        details: Json = {"readFiles": [], "modifiedFiles": []}
        return self.entry(
            "compaction", summary="What came before.", tokensBefore=190_000, details=details, usage=USAGE
        )

    def fork(self) -> "PiSession":
        fork = PiSession(self.world, self.world.uuid(), version=self._version)
        fork.rows[0]["parentSession" if self._version > 1 else "branchedFrom"] = f"/{self.path}"
        fork.rows[1:], fork.leaf = self.rows[1:], self.leaf
        return fork

    def printed(self) -> Files:
        """The session as `--mode json` would have printed it, with no other files."""
        messages = [row["message"] for row in self.rows if row["type"] == "message"]
        lines = [
            {"type": type, "message": each} for each in messages for type in ("message_start", "message_end")
        ]
        return Files().put("pi-output.jsonl", ndjson([self.rows[0], {"type": "agent_start"}, *lines]))
