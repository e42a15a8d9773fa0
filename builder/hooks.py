"""Invocations of the hooks CLI, and the files that a test records around them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

from builder.adapters import ADAPTERS, Event, HookInput, native_payload
from builder.files import Json, compact, present
from builder.normalize import handler_env, merge, normalize, render
from builder.world import World, Writer, iso, one_of

TIMEOUT_MS = 30_000


class Hooks(Writer):
    """The hooks of one harness session.

    `session` is what the harness sends, and `resolved` the ID that the CLI uses ("" for none).
    `full` records raw, env and rendered files for tool hooks too. `invocations` adds
    `invocations.ndjson` and the session store.
    """

    def __init__(
        self,
        world: World | None = None,
        *,
        adapter: str = "claude",
        session: str | None = None,
        resolved: str | None = None,
        full: bool = True,
        invocations: bool = False,
    ) -> None:
        super().__init__(world)
        one_of("adapter", adapter, ADAPTERS)
        self.adapter = ADAPTERS[adapter]
        self.session = session or self.world.session
        self.resolved = (self.session if resolved is None else resolved) or None
        self.full, self.invocations = full, invocations
        self.inherited: Json = {}
        """Variables that the CLI inherits and passes to its handlers."""
        self.last: dict[str, Any] = {}
        """The paths written by the latest invocation, by role."""
        self._prefix = self.world.names.hooks
        self._created = iso(self.world.now)
        self._persisted: Json = {}
        self._count = 0

    def bootstrap(self, *, propagated: bool | None = None, session: str | None = None) -> Self:
        """Log a bootstrap. `propagated` defaults to True only for claude, which alone has an env file."""
        self._created = self.world.stamp()
        self._log(
            "bootstrap",
            "bootstrap completed",
            sessionId=session or self.resolved,
            createdAt=self._created,
            propagated=self.adapter.name == "claude" if propagated is None else propagated,
        )
        return self

    def invoke(
        self,
        kind: str,
        result: Json | Callable[[], Json] | None = None,
        *,
        command: str = "ls",
        call_id: str | None = None,
        output: str = "",
        message: str = "Done.",
        again: bool = False,
        failure: str | None = None,
        phase: str | None = None,
        handler: str = "node hooks/audit.js",
    ) -> Self:
        """Record one hook invocation.

        `kind` is start, before, after or stop; anything else is an unmapped native name.
        `result` is the handler's output, unless `failure` is "timeout" or "crash". `phase` overrides
        the mapped phase, and `again` is `stop_hook_active`.
        """
        one_of("failure", failure, (None, "timeout", "crash"))
        world, adapter = self.world, self.adapter
        if kind == "after" and kind not in adapter.events:
            return self
        mapped = adapter.events.get(kind, Event(kind, "unknown", "unsupported"))
        native = replace(mapped, phase=phase or mapped.phase)
        if kind in ("before", "after") and call_id is None:
            call_id = world.ids.setdefault("hook_tool_call", f"call_{world.token(24)}")
        hook = HookInput(kind, native.name, self.session, command, call_id, output, message, again)
        raw = native_payload(world, adapter, hook)
        event = normalize(world, adapter, native, raw, self.resolved)
        event["execution"]["persistedEnv"] |= self._persisted

        started = world.stamp()
        self._log("invoke", "invoke started", bootstrapOnly=False, handlerCount=1)
        usual = {"before": {"decision": "allow"}, "after": {"decision": "noop"}}.get(kind, {})
        result = result() if callable(result) else result
        answer, child = self._run_handler(handler, usual if result is None else result, failure)
        merged = merge(world, answer)
        self._persisted |= merged["persistEnv"]
        self._log(
            "invoke",
            "invoke completed",
            phase=native.phase,
            sessionId=self.resolved,
            decision=merged["decision"],
            degradedFields=[],
        )

        subject = f"{native.name}-{self.resolved or 'null'}"
        stem = f"{adapter.name}-{subject}"
        tool_id = call_id if adapter.name != "gemini" else None
        self.last = {
            "normalized": self._put(f"{self._prefix}-{stem}", compact(event)),
            "handlerResults": [
                self._put(f"{self._prefix}-handler-{tool_id or subject}", compact(answer) + "\n")
            ],
        }
        # A repeated name takes the number of its normalized event, so that the files of one hook pair up.
        suffix = self.last["normalized"].removeprefix(f"{self._prefix}-")
        if self.full or failure or kind in ("start", "stop"):
            extras = {
                "raw": compact(raw) + "\n",
                "env": self.inherited | handler_env(adapter, event),
                "rendered": render(world, event, merged),
            }
            for role, content in extras.items():
                self.last[role] = f"{role}-{suffix}"
                world.disk.put(self.last[role], content)
        if self.invocations:
            self._record(started, native, handler, child, merged)
        return self

    def _run_handler(self, handler: str, result: Json, failure: str | None) -> tuple[Json, Json]:
        world, began = self.world, self.world.now
        world.tick(*((TIMEOUT_MS, TIMEOUT_MS + 20) if failure == "timeout" else (40, 300)))
        child = {
            "command": handler,
            "timeoutMs": TIMEOUT_MS,
            "durationMs": world.now - began,
            "exitCode": 0,
            "signal": None,
            "timedOut": False,
            "stdout": "" if failure else compact(result) + "\n",
            "stderr": "",
        }
        if failure is None:
            return result, child
        if failure == "timeout":
            child |= {"exitCode": None, "signal": "SIGTERM", "timedOut": True}
            reason, code = f"Handler {handler}:shell timed out after {TIMEOUT_MS}ms", "HANDLER_TIMEOUT"
        else:
            stderr = world.pick(
                "TypeError: rules.filter is not a function\n",
                "RangeError: Invalid array length\n",
                "SyntaxError: Unexpected end of JSON input\n",
            )
            child |= {"exitCode": 1, "stderr": stderr}
            reason, code = f"Shell handler failed: Command failed: {handler}\n{stderr}", "SHELL_ERROR"
        return {"decision": "noop", "reason": reason, "metadata": {"error": True, "errorCode": code}}, child

    def _record(self, started: str, native: Event, handler: str, child: Json, merged: Json) -> None:
        world, name = self.world, self.adapter.name
        self._count += 1
        flags = ["--adapter", name, "--native-event", native.name, "--handler", handler, "--json"]
        step = {"id": "explicit-0", "pluginId": handler, "phase": native.phase, "priority": 1000}
        entry = {
            "n": self._count,
            "startedAt": started,
            "argv": [world.names.hooks_binary, "invoke", *flags],
            "cwd": world.cwd,
            "inheritedEnv": self.inherited,
            "exitCode": 0,
            "stderr": "",
            "files": self.last,
            "plan": [step | {"handler": {"source": handler, "handler": "handler"}}],
            "children": [child],
            "merged": merged,
        }
        world.disk.append("invocations.ndjson", compact(entry) + "\n")
        if self.resolved:
            schema = "a5c.hooks.session.v1"
            stored = present(
                version=schema,
                sessionId=self.resolved,
                adapter=name,
                createdAt=self._created,
                updatedAt=iso(world.now),
                cwd=world.cwd,
                persistedEnv={"AGENT_SESSION_ID": self.resolved} | self._persisted,
                contextVars={},
                contextFragments=[],
                metadata={},
            )
            world.disk.put(f"sessions/{self.resolved}.json", {"schemaVersion": schema, "session": stored})

    def _put(self, stem: str, content: str) -> str:
        path, number = f"{stem}.json", 1
        while path in self.world.disk:
            number += 1
            path = f"{stem}.{number}.json"
        self.world.disk[path] = content
        return path

    def _log(self, command: str, message: str, **context: Any) -> None:
        context = {"adapter": self.adapter.name} | context
        line = {"ts": self.world.stamp(), "level": "info", "command": command, "msg": message, "ctx": context}
        self.world.disk.append(f"home/.a5c/logs/hooks/{self._prefix}.log", compact(line) + "\n")
