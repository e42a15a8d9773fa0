"""Writes a Gemini CLI transcript."""

from typing import Any, Self

from builder.files import Files, Json, pretty
from builder.transcripts.conversation import CACHED, INPUT, OUTPUT, Conversation
from builder.world import World, iso, sha256

_TOOL = "run_shell_command"


class GeminiChat(Conversation):
    def __init__(self, world: World | None = None, session: str | None = None) -> None:
        super().__init__(world, session)
        start = self.world.stamp()
        project = self.cwd.rpartition("/")[2]
        self.path = f"home/.gemini/tmp/{project}/chats/session-{start[:13]}-00-{self.id[:8]}.jsonl"
        self.rows.append(
            {"sessionId": self.id, "projectHash": sha256(self.cwd), "startTime": start, "kind": "main"}
        )
        self._last: Json = {}

    def _message(self, type: str, content: Any, *, at: int | None = None, **fields: Any) -> Self:
        time = iso(at or self.world.tick(40, 900))
        self._last = {"id": self.world.uuid(), "timestamp": time, "type": type, "content": content} | fields
        self.rows += [self._last, {"$set": {"lastUpdated": time}}]
        return self

    def _respond(self, text: str, at: int | None = None) -> Self:
        tokens = {"input": INPUT + CACHED, "cached": CACHED, "output": OUTPUT - 20, "thoughts": 20}
        return self._message("gemini", text, at=at, tokens=tokens, model="gemini-2.5-pro")

    def prompt(self, text: str) -> Self:
        return self._message("user", [{"text": text}])

    def say(self, text: str) -> Self:
        return self._respond(text)

    def start(self, command: str, *, at: int | None = None) -> str:
        return self.start_together(command, at=at)[0]

    def start_together(self, *commands: str, at: int | None = None) -> list[str]:
        """Start parallel tool calls. Gemini CLI writes the message a second time, with its calls."""
        calls = [
            {
                "id": f"{_TOOL}_{self.world.hex(12)}",
                "name": _TOOL,
                "args": {"command": command},
                "status": "scheduled",
            }
            for command in commands
        ]
        self._respond("", at)
        self.rows.append(self._last | {"toolCalls": calls})
        return [call["id"] for call in calls]

    def answer(self, call: str, output: str, exit_code: int = 0) -> Self:
        text = f"Output: {output}" + (f"\nExit Code: {exit_code}" if exit_code else "")
        result = [{"functionResponse": {"id": call, "name": _TOOL, "response": {"output": text}}}]
        message = next(row for row in reversed(self.rows) if "toolCalls" in row)
        done = {"status": "success", "result": result}
        calls = [each | done if each["id"] == call else each for each in message["toolCalls"]]
        self.rows.append(message | {"toolCalls": calls})
        return self._message("user", result)

    def subagent(self) -> "GeminiChat":
        chat = GeminiChat(self.world, self.world.uuid())
        chat.path = f"{self.path.rpartition('/')[0]}/{self.id}/{chat.id}.jsonl"
        chat.rows[0]["kind"] = "subagent"
        return chat

    def complete_task(self) -> Self:
        """Add the call with which a subagent hands in its report."""
        call = {"id": self.world.hex(12), "name": "complete_task", "args": {"report": "Done."}}
        self._respond("")
        self.rows += [
            self._last | {"toolCalls": [call | {"status": each}]} for each in ("scheduled", "success")
        ]
        return self


class GeminiDocument(GeminiChat):
    """A chat as Gemini CLI 0.28 writes it: one document, with the last state of each message."""

    def __init__(self, world: World | None = None, session: str | None = None) -> None:
        super().__init__(world, session)
        self.path = (
            f"home/.gemini/tmp/{sha256(self.cwd)}/chats/{self.path.rpartition('/')[2].removesuffix('l')}"
        )

    def save(self, files: Files) -> None:
        header = {name: value for name, value in self.rows[0].items() if name != "kind"}
        messages = {row["id"]: row for row in self.rows if "id" in row}.values()
        own = [each for each in messages if "functionResponse" not in str(each["content"])]
        files.put(self.path, pretty(header | {"messages": own}))
