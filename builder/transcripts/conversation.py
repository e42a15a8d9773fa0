"""What the transcripts of all harnesses have in common."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from builder.files import Files, Json, ndjson, pretty
from builder.sdk import SdkRun
from builder.world import World, Writer

INPUT, CACHED, OUTPUT = 10, 17_000, 120
"""The token counts that every response reports."""


class Conversation(Writer):
    """The base of the transcript writers. Methods chain, except `start`, which returns the call's ID."""

    def __init__(self, world: World | None, session: str | None) -> None:
        super().__init__(world)
        self.id = session or self.world.session
        self.cwd = self.world.cwd
        self.rows: list[Json] = []
        self.path = ""

    def prompt(self, text: str) -> Self:
        raise NotImplementedError

    def say(self, text: str) -> Self:
        """Add the reply that ends a turn."""
        raise NotImplementedError

    def start(self, command: str, *, at: int | None = None) -> str:
        raise NotImplementedError

    def answer(self, call: str, output: str, exit_code: int = 0) -> Self:
        raise NotImplementedError

    def shell(self, command: str, output: str = "ok", exit_code: int = 0) -> Self:
        return self.answer(self.start(command), output, exit_code)

    @contextmanager
    def working_on(self, run: SdkRun) -> Iterator[None]:
        """Record the last `babysitter` command that `run` issues inside the block as one tool call."""
        began = self.world.tick(300, 900)
        yield
        command = run.cli.calls[-1]
        self.answer(self.start(shlex.join(command.argv), at=began), pretty(command.output), command.exit_code)

    def creates(self, run: SdkRun) -> Self:
        with self.working_on(run):
            run.create()
        return self

    def requests(self, run: SdkRun, task: str, kind: str = "agent") -> Self:
        with self.working_on(run):
            run.request(task, kind)
        return self

    def posts(self, run: SdkRun) -> Self:
        with self.working_on(run):
            run.resolve(run.journal.pending[0].id)
        return self

    def completes(self, run: SdkRun) -> Self:
        with self.working_on(run):
            run.complete()
        return self.say(f"Everything is in place.\n\n<promise>{run.journal.proof}</promise>")

    def save(self, files: Files) -> None:
        files.put(self.path, ndjson(self.rows))
