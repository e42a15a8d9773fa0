"""The writers of every layer, connected as in the real stack, for scripting one session."""

import shlex
from collections.abc import Callable
from typing import Any

from builder.adapters import ADAPTERS
from builder.files import compact, pretty
from builder.gateway import GatewayLog
from builder.hooks import Hooks
from builder.sdk import SdkRun, shell_result
from builder.sessions import SessionFile
from builder.story import Story
from builder.transport import Transport
from builder.world import World

OPENERS = ("I will", "Next I will", "Let me", "Now I'll", "Time to")


class Rig:
    """The steps that fault scripts call. A script may first replace a part, such as `run_session`."""

    def __init__(self, world: World, adapter: str, story: Story, *, extra_call: bool, complete: bool) -> None:
        self.world, self.story, self.adapter = world, story, ADAPTERS[adapter]
        self.extra_call, self.complete = extra_call, complete
        self.gateway = GatewayLog(world, agent=adapter)
        self.transport = Transport(world, exposed=self.adapter.transport, traced=complete, sidecars=complete)
        self.hooks = Hooks(world, adapter=adapter, full=complete, invocations=complete)
        self.hooks_enabled = True
        self.hook_session = self.session_file(world.session)
        """The session file that the SDK's hook handlers use."""
        self.run_session: SessionFile | None = self.hook_session
        """The session file that `run:create` finds from its shell's environment."""
        self.prompt = f"/babysitter:call {story.prompt}"
        self.run: SdkRun
        self._stops = 0
        world.ids |= {"process": story.process, "tasks": [story.work, story.gate], "adapter": adapter}

    def session_file(self, session: str) -> SessionFile:
        return SessionFile(self.world, session, harness=self.adapter.harness)

    def other_session(self, session: str | None = None) -> SessionFile:
        self.world.ids["other_session"] = session or self.world.uuid()
        return self.session_file(self.world.ids.other_session)

    def start(self, *, propagated: bool | None = None) -> None:
        self.gateway.start(self.prompt)
        if self.hooks_enabled:
            self.hooks.bootstrap(propagated=propagated)
            self.hooks.invoke("start", handler=self._sdk_handler("session-start"))
            if self.hook_session.path not in self.world.disk:
                self.hook_session.open()
        if self.complete:
            self.gateway.event("plugin_loaded", pluginId="babysitter")
            self.gateway.event("plugin_invoked", pluginId="babysitter", command="/babysitter:call")
        if self.extra_call:
            self.shell("look at the working tree", "git status --short", f" M {self.story.file}\n")

    def shell(self, intent: str, command: str, output: str | Callable[[], str], **before: Any) -> str:
        """Add a turn with one shell call. `before` holds arguments for the hook that precedes the call."""
        text, call_id = self.prose(intent), f"call_{self.world.token(24)}"
        self.gateway.turn()
        self.transport.stream(text, [call_id])
        self.gateway.delta(text).call(command, call_id)
        self.gateway.end_message()
        if self.hooks_enabled:
            self.hooks.invoke("before", command=command, call_id=call_id, **before)
        self.world.tick(200, 900)
        printed = output if isinstance(output, str) else output()
        if self.hooks_enabled:
            self.hooks.invoke("after", command=command, call_id=call_id, output=printed)
        self.gateway.result(call_id, printed)
        return call_id

    def babysitter(self, intent: str, action: Callable[[], object], prelude: str = "", **before: Any) -> str:
        """Add a shell call that runs the `babysitter` commands that `action` records."""
        # The command line contains IDs that the action creates, so the action runs first, with the clock
        # set ahead to a time during the tool call.
        began, done = self.world.now, len(self.run.cli.calls)
        self.world.now += 33_500 if before.get("failure") == "timeout" else 3_500
        action()
        ended, self.world.now = self.world.now, began
        calls = self.run.cli.calls[done:]
        lines = [shlex.join(call.argv).replace(f"{self.world.cwd}/", "") for call in calls]
        command = prelude + "; ".join(lines)
        output = "".join(pretty(call.output) for call in calls)
        if calls[-1].exit_code:
            output = f"Exit code {calls[-1].exit_code}\n{output}"

        def finish() -> str:
            self.world.now = max(self.world.now, ended)
            return output

        return self.shell(intent, command, finish, **before)

    def new_run(self, process: str | None = None) -> SdkRun:
        return SdkRun(
            self.world,
            process=process or self.story.process,
            session=self.run_session,
            harness=self.adapter.harness,
            prompt=self.story.prompt,
            summaries=True,
        )

    def create(self, *, refused: str | None = None, **before: Any) -> None:
        self.run = self.new_run()
        self.world.ids["sdk_run"] = self.run.id

        def action() -> None:
            self.run.create(refused=refused)
            if not refused:
                self.run.request(self.story.work)
                if self.adapter.name == "claude":
                    self.run.cli.merge_first_iteration()

        self.world.ids["create_call"] = self.babysitter(
            f"set up the {self.story.subject} run", action, **before
        )

    def work(self, *, iterate: bool = True, **before: Any) -> None:
        story, value = self.story, {"file": self.story.file}

        def action() -> None:
            self.run.resolve(self.run.journal.pending[0].id, value)
            if iterate:
                self.run.request(story.gate, "shell")

        prelude = f"./tools/{story.work} > {story.file}; echo '{compact(value)}' > result.json; "
        self.babysitter(story.work.replace("-", " the "), action, prelude, **before)

    def gate(self, *, exit_code: int = 0, output: str = "0 problems\n", error: str | None = None) -> None:
        story = self.story

        def action() -> None:
            self.run.resolve(self.run.journal.pending[0].id, shell_result(exit_code, output), error=error)
            if error:
                self.run.fail(f"{story.gate} failed: {error}")
            else:
                self.run.complete({"file": story.file})

        self.babysitter(
            story.gate.replace("-", " the "), action, f"./tools/capture make {story.gate} > result.json; "
        )

    def prose(self, intent: str) -> str:
        return f"{self.world.pick(*OPENERS)} {intent}."

    def say(self, text: str, *, lost_calls: list[str] | None = None) -> str:
        self.gateway.turn()
        self.transport.stream(text, lost_calls)
        self.gateway.delta(text).end_message()
        return text

    def promise(self) -> str:
        done = self.world.pick("is ready", "is finished", "passed its check", "is in place")
        return self.say(f"The {self.story.subject} {done}. <promise>{self.run.journal.proof}</promise>")

    def pause(self) -> str:
        return self.say(
            self.world.pick(
                "I will pick this up on the next turn.",
                "That is as far as I can take it for now.",
                "Handing back until the loop resumes.",
                "Nothing more to do in this turn.",
            )
        )

    def stop(self, message: str, run: SdkRun | None, *, direct: bool = False) -> None:
        """End the turn with a stop hook whose handler finds `run`, or no run if that is None.

        The handler runs inside the hooks CLI. If `direct`, it runs outside, and the CLI runs a no-op.
        """

        def handle() -> dict[str, Any]:
            if run is None:
                self.hook_session.stop_without_run()
                return {}
            return run.stop_hook().stop_output

        again, self._stops = self._stops > 0, self._stops + 1
        if direct:
            self.hooks.invoke("stop", {"decision": "noop"}, message=message, again=again)
            handle()
        else:
            self.hooks.invoke("stop", handle, message=message, again=again, handler=self._sdk_handler("stop"))

    def conclude(self) -> None:
        self.stop(self.promise(), self.run)
        self.gateway.finish()

    def _sdk_handler(self, hook: str) -> str:
        return f"babysitter hook:run --hook-type {hook} --harness {self.adapter.harness} --json"
