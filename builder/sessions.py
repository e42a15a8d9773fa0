"""The SDK's session file, and the stop hook's log of what it found in that file."""

from typing import Self

from builder.world import World, Writer, iso


class SessionFile(Writer):
    """Writes `<session>.md`. The file exists from `open` or `bind` until `lose`."""

    def __init__(
        self,
        world: World | None = None,
        session: str | None = None,
        *,
        harness: str = "claude-code",
        max_iterations: int = 65_000,
    ) -> None:
        super().__init__(world)
        self.session = session or self.world.session
        self.harness, self.max_iterations = harness, max_iterations
        self.path = f"home/.a5c/state/{self.session}.md"
        self.absolute = f"{self.world.home}/.a5c/state/{self.session}.md"
        self.iteration = 1
        self._run_id = self._run_dir = self._prompt = self._exit = ""
        self._started = self._iterated = self.world.now

    def open(self) -> Self:
        self._started = self._iterated = self.world.tick()
        return self._write()

    def bind(self, run_id: str, run_dir: str, prompt: str = "") -> Self:
        self._run_id, self._run_dir, self._prompt = run_id, run_dir, prompt
        return self.open()

    def advance(self) -> Self:
        self.iteration += 1
        self._iterated = self.world.now
        return self._write()

    def close(self, reason: str) -> Self:
        self._exit = reason
        return self._write()

    def lose(self) -> Self:
        del self.world.disk[self.path]
        return self

    def log_hook_start(self) -> Self:
        """Log the lines with which every stop hook begins."""
        self._line(f"handleStopHook started ({self.harness})")
        self._line("Hook input received")
        return self.log(f"Checking session file at: {self.absolute}")

    def stop_without_run(self) -> Self:
        """Record a stop hook that finds no file for this session, or a file with no run."""
        self.log_hook_start()
        if self.path not in self.world.disk:
            return self.log(f"No active loop found for session {self.session} — allowing exit")
        return self.log("No run associated with session — allowing exit").close("no_run_id")

    def log(self, text: str, run: str | None = None) -> Self:
        self._line(f"[session={self.session}{f' run={run}' if run else ''}] {text}")
        return self

    def _line(self, text: str) -> None:
        path = f"home/.a5c/logs/babysitter-{self.harness}-stop-hook.log"
        self.world.disk.append(path, f"[INFO] {iso(self.world.tick(1, 9))} {text}\n")

    def _write(self) -> Self:
        lines = [
            f"active: {'false' if self._exit else 'true'}",
            f"iteration: {self.iteration}",
            f"max_iterations: {self.max_iterations}",
            f'run_id: "{self._run_id}"',
            *([f'run_dir: "{self._run_dir}"'] if self._run_dir else []),
            "run_ids: ",
            f'started_at: "{iso(self._started, "seconds")}"',
            f'last_iteration_at: "{iso(self._iterated, "seconds")}"',
            "iteration_times: ",
        ]
        if self._exit:
            lines.append(f'metadata_hookExitReason: "{self._exit}"')
            lines.append(f'metadata_hookExitedAt: "{iso(self.world.now, "seconds")}"')
        self.world.disk[self.path] = "\n".join(["---", *lines, "---", "", self._prompt, ""])
        return self
