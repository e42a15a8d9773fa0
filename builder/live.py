"""The folder that a live-stack CI job uploads: a result, stubs, a transcript and a report."""

from builder.adapters import ADAPTERS
from builder.files import Files, Json, compact
from builder.world import REDACTED, World, one_of

OUTCOMES = (
    "passed",
    "failed_verification",
    "failed_setup",
    "failed_launch",
    "provider_auth",
    "no_credentials",
    "skipped",
)
PROVIDER = "foundry-openai"
TRACE_IDS = "agentMuxRunId,agentMuxSessionId,transportTraceId"


def live_stack(
    outcome: str = "passed",
    *,
    seed: int = 0,
    version: str = "may",
    adapter: str = "claude",
    plugin: bool = True,
) -> Files:
    """One job's upload. `plugin=False` is the vanilla install mode."""
    one_of("outcome", outcome, OUTCOMES)
    one_of("adapter", adapter, ADAPTERS)
    return _Job(World(seed, version), adapter, plugin).run(outcome)


def _result(status: int = 0, stdout: str = "", stderr: str = "") -> Json:
    return {"status": status, "stdout": stdout, "stderr": stderr}


class _Job:
    def __init__(self, world: World, adapter: str, plugin: bool) -> None:
        self.world, self.adapter, self.plugin = world, ADAPTERS[adapter], plugin
        self.name = f"live.{world.names.mux}.{self.adapter.harness}.{PROVIDER}.{world.model}"
        self.mode = "babysitter-plugin" if plugin else "vanilla"
        self.trace = world.session
        self.document = f"out/{self.trace}-guide.md"
        self.required = [
            f"{world.names.mux}-events",
            f"{world.names.transport}-trace",
            "provider-trace-redacted",
        ]
        self.required += ["plugin-command-transcript"] if plugin else []
        world.ids |= {"scenario": self.name, "trace": self.trace, "agent_run": f"launch-{self.trace}"}
        if plugin:
            run = world.ulid()
            world.ids |= {"sdk_run": run, "agent_run": run, "effects": [world.ulid()]}

    def run(self, outcome: str) -> Files:
        world, commands = self.world, self._commands()
        results = [_result() for _ in commands]
        results[0] = _result(
            stdout=compact({"ok": True, "data": {"agent": self.adapter.name, "installed": True}}) + "\n"
        )
        result: Json
        if outcome == "no_credentials":
            failure = "missing live-model credential env: AZURE_API_KEY"
            result = {"status": "failed", "failure": failure, "commands": commands}
        elif outcome in ("passed", "failed_verification"):
            result = self._verified_result(commands, results, outcome == "passed")
        else:
            results = results[:-1] if outcome == "failed_setup" else results
            results[-1] = self._failure(outcome)
            result = {"status": "failed", "command": commands[len(results) - 1], "commandResults": results}
            if outcome == "skipped":
                result |= {
                    "status": "skipped",
                    "skipReason": "live provider unavailable: the account has no credit",
                }
        if outcome != "no_credentials":
            world.disk.put(
                "plugin-command-transcript.json", {"scenarioId": self.name, "commandResults": results}
            )
        if result["status"] != "failed":
            self._coverage(result["status"])
        world.disk.put(f"{self.name}.json", result)
        return world.files()

    def _failure(self, outcome: str) -> Json:
        world = self.world
        denied = compact({"error": {"code": "invalid_api_key", "message": "The API key was not accepted."}})
        text = world.ids["error"] = {
            "failed_setup": world.pick(
                "install failed: the archive is corrupt", "install failed: no space left"
            ),
            "failed_launch": world.pick(
                "fatal: could not open a terminal", "fatal: the prompt was given twice"
            ),
            "provider_auth": f"[{world.names.transport}] OpenAI API error 401: {denied}",
            "skipped": "Credit balance is too low",
        }[outcome]
        return _result(42 if outcome == "failed_launch" else 1, stderr=text + "\n")

    def _commands(self) -> list[Json]:
        world, adapter, names = self.world, self.adapter, self.world.names
        env = {
            "HOME": world.home,
            "CI": "true",
            "AZURE_API_KEY": REDACTED,
            f"{names.env_prefix}_API_BASE": world.url(),
            "LIVE_STACK_TRACE_ID": self.trace,
            "LIVE_STACK_SCENARIO_ID": self.name,
            "LIVE_STACK_AGENT_PATH": names.mux,
            "LIVE_STACK_AGENT": adapter.harness,
            f"LIVE_STACK_{names.env_prefix}_AGENT": adapter.name,
            "LIVE_STACK_INSTALL_MODE": self.mode,
            "LIVE_STACK_PROCESS_MODE": "predefined",
            "LIVE_STACK_INTERACTION_MODE": "non-interactive",
            "LIVE_STACK_PROVIDER": PROVIDER,
            f"LIVE_STACK_{names.env_prefix}_PROVIDER": "foundry",
            "LIVE_STACK_MODEL": world.model,
            "LIVE_STACK_CREDENTIAL_MODE": REDACTED,
            "LIVE_STACK_REQUIRED_ENV": f"AZURE_API_KEY,{names.env_prefix}_API_BASE",
            "LIVE_STACK_REQUIRED_TRACE_IDS": TRACE_IDS,
            "LIVE_STACK_EXPECTED_ARTIFACTS": ",".join(self.required),
            "AGENT_SESSION_ID": self.trace,
        }
        prompt = (
            f"{'/babysitter:yolo ' if self.plugin else ''}Write a short guide to knots in {self.document}."
        )
        launch = ["launch", adapter.name, "foundry", "--model", world.model, "--with-proxy-if-needed"]
        lines = [
            [names.mux_binary, "install", adapter.name, "--json"],
            *([["babysitter", "harness:install-plugin", adapter.harness, "--json"]] if self.plugin else []),
            [names.mux_binary, *launch, "--session-id", self.trace, "--prompt", prompt, "--no-interactive"],
        ]
        return [
            {"command": line[0], "args": line[1:], "env": env, "cwd": world.cwd, "timeoutMs": 600_000}
            for line in lines
        ]

    def _verified_result(self, commands: list[Json], results: list[Json], passed: bool) -> Json:
        world, ids, names = self.world, self.world.ids, self.world.names
        named, model = {"scenarioId": self.name}, {"provider": PROVIDER, "model": world.model}
        found: Json = {"agentMuxRunId": ids.agent_run, "agentMuxSessionId": self.trace}
        trace = {"transportTraceId": self.trace}
        stubs: dict[str, Json] = {
            f"{names.mux}-events": named | found | {"commandCount": len(commands)},
            f"{names.transport}-trace": named | trace | model,
            "provider-trace-redacted": named | model | trace | {"status": "command-completed"},
        }
        stdout = (
            "The guide is written.\n"
            if passed
            else world.pick("Shall I write it now?\n", "Here is an outline.\n")
        )
        missing = f"agent did not create {self.document} (output: {len(stdout)} chars)"
        checks = [(passed, "file-creation", "the guide was created (2140 bytes)" if passed else missing)]
        if self.plugin and passed:
            stdout = (
                compact({"runId": ids.sdk_run, "nextActions": [{"effectId": ids.effects[0]}]}) + "\n" + stdout
            )
            found |= self._plugin_evidence(stubs)
            checks += [
                (
                    True,
                    "babysitter-run-completion",
                    f"run {ids.sdk_run} exists with 7 journal events (>=3 required)",
                ),
                (True, "babysitter-completion-proof", f"run {ids.sdk_run} completed with completionProof"),
                (True, "stop-hooks", f"{names.hooks} log files found"),
                (True, f"{names.hooks}-session", f"{names.hooks} log files found"),
            ]
        results[-1] = _result(stdout=stdout)
        for name, stub in stubs.items():
            world.disk.put(f"{name}.json", stub)
        self._report(checks, results)
        artifacts = {
            name: f"artifacts/live-stack/{name}.json" for name in [*stubs, "plugin-command-transcript"]
        }
        return {
            "status": "passed" if passed else "failed",
            "commands": commands,
            "evidence": named | model | found | trace | {"artifacts": artifacts},
            "missingTraceIds": [],
            "behaviorFailures": [] if passed else [missing],
            "commandResults": results,
        }

    def _plugin_evidence(self, stubs: dict[str, Json]) -> Json:
        world, hooks = self.world, self.world.names.hooks
        run, effect = world.ids.sdk_run, world.ids.effects[0]
        folder, event = f"{world.cwd}/.a5c/runs/{run}", f"{hooks}-hooks-log"
        tail = compact({"component": hooks, "phase": "turn.stop", "sessionId": self.trace}) + "\n"
        log = f"{world.cwd}/.a5c/logs/hooks/hooks.log"
        stubs |= {
            "babysitter-run-summary": {"runId": run, "dir": folder, "taskIds": [effect], "journalBytes": 96},
            "babysitter-task-bundle": {
                "runId": run,
                "effectId": effect,
                "taskDir": f"{folder}/tasks/{effect}",
            },
            f"{hooks}-normalized-event": {"eventId": event, "filePath": log, "contentTail": tail},
            f"{hooks}-handler-result": {"eventId": event, "observed": True},
        }
        return {
            "babysitterRunId": run,
            "babysitterEffectId": effect,
            "hookEventId": f"hook-{run}",
            "hookMuxEventId": event,
        }

    def _report(self, checks: list[tuple[bool, str, str]], results: list[Json]) -> None:
        world = self.world
        header = {
            "Scenario": self.name,
            "Agent": self.adapter.harness,
            "Provider": PROVIDER,
            "Model": world.model,
            "Process Mode": "predefined",
        }
        lines = ["# Verification Report", "", *(f"**{key}:** {value}  " for key, value in header.items()), ""]
        lines += ["| Status | Verification | Detail |", "|--------|-------------|--------|"]
        lines += [f"| {'✓' if ok else '✗'} | {name} | {detail} |" for ok, name, detail in checks]
        world.disk.put("verification-report.md", "\n".join(lines) + "\n")
        for number, result in enumerate(results, 1):
            parts = [
                f"--- {key} ({len(result[key])} chars) ---\n{result[key]}\n" for key in ("stdout", "stderr")
            ]
            world.disk.append(
                "agent-output.txt", f"=== Command {number} (exit {result['status']}) ===\n{''.join(parts)}\n"
            )

    def _coverage(self, status: str) -> None:
        world = self.world
        summary = {
            "generatedAt": world.stamp(),
            "scenarioId": self.name,
            "installMode": self.mode,
            "agentPath": world.names.mux,
            "agent": self.adapter.harness,
            "agentMuxAgent": self.adapter.name,
            "provider": PROVIDER,
            "model": world.model,
            "coveredLayers": [self.adapter.harness, PROVIDER],
            "requiredArtifacts": self.required,
            "scenarioArtifact": f"artifacts/live-stack/{self.name}.json",
            "status": status,
            "missingTraceIds": [],
            "missingArtifacts": [name for name in self.required if f"{name}.json" not in world.disk],
        }
        world.disk.put(f"{self.mode}-{self.name}-coverage-summary.json", summary)
        world.disk.put("duration-seconds.txt", f"{world.random.randint(20, 400)}\n")
