"""For each primary path, a healthy scenario that records all that its checklist asks for."""

from collections.abc import Callable

from builder.adapters import ADAPTERS
from builder.agent_progress import progress
from builder.files import Files, compact, ndjson
from builder.gateway import GatewayLog
from builder.hooks import Hooks
from builder.sdk import SdkRun
from builder.setup_steps import install, invocation
from builder.story import story
from builder.transport import Transport, launch_plan
from builder.whole_stack import stack
from builder.world import World, one_of

Claims = tuple[list[str], list[str]]


def _session(world: World) -> Claims:
    prompt = "Reply with the name of this folder."
    installed = {"ok": True, "data": {"agent": "claude", "installed": True}}
    world.run([world.names.mux_binary, "install", "claude", "--json"], installed)
    _launch(world, "needed")
    invocation(world, ADAPTERS["claude"], prompt, "--provider", "foundry")
    transport = Transport(world, sidecars=True, traced=True)
    gateway = GatewayLog(world).start(prompt).turn()
    call = f"call_{world.token(24)}"
    transport.stream("Let me look.", [call])
    gateway.delta("Let me look.").call("pwd", call)
    gateway.end_message().result(call, f"{world.cwd}\n").turn()
    answer = world.cwd.rpartition("/")[2]
    transport.stream(answer)
    gateway.delta(answer).end_message().finish()
    return [], ["PF-4"]


def _agent_runtime(world: World) -> Claims:
    assignment = story(0)
    run = SdkRun(
        world,
        process=assignment.process,
        session=True,
        harness="agent-core",
        prompt=assignment.prompt,
        summaries=True,
    )
    run.create().task(assignment.work).task(assignment.gate, "shell").complete({"file": assignment.file})
    options = [
        "--process",
        f".a5c/processes/{assignment.subject}.cjs",
        "--harness",
        "agent-core",
        "--workspace",
        world.cwd,
    ]
    world.run([world.names.agent_binary, "create-run", *options, "--no-interactive", "--json"], progress(run))
    turns = [("user", assignment.prompt), ("assistant", f"Wrote {assignment.file}.")]
    named = {"provider": "mock", "model": "mock-model", "effectId": world.ids.effects[0]}
    world.disk.put(
        "mock-transcript.jsonl", ndjson(named | {"role": role, "content": text} for role, text in turns)
    )
    return [], ["PF-6"]


def _run_loop(world: World) -> Claims:
    assignment = story(0)
    run = SdkRun(
        world,
        process=assignment.process,
        session=True,
        prompt=assignment.prompt,
        save_cli=True,
        summaries=True,
    )

    def stop(message: str) -> None:
        stdin = {"session_id": world.session, "hook_event_name": "Stop", "last_assistant_message": message}
        argv = ["babysitter", "hook:run", "--hook-type", "stop", "--harness", "claude-code", "--json"]
        world.run(argv, run.stop_hook().stop_output, stdin=stdin)

    effect = run.create().request(assignment.work)
    stop("The run has started.")
    run.resolve(effect).task(assignment.gate, "shell").complete({"file": assignment.file})
    stop(f"<promise>{run.journal.proof}</promise>")
    run.cli.status()
    return ["P1"], ["PF-1"]


def _hooks(world: World) -> Claims:
    hooks = Hooks(world, invocations=True).bootstrap()
    persisted = {"AGENT_TEST_LANE": "no-model"}
    hooks.invoke("start", {"persistEnv": persisted, "additionalContext": "The workspace is clean."})
    exports = {"AGENT_SESSION_ID": world.session} | persisted
    world.disk.put(
        f"claude-env-{world.session}.sh", "".join(f'\nexport {k}="{v}"\n' for k, v in exports.items())
    )
    hooks.invoke("before", command="make test").invoke("after", command="make test", output="8 passed\n")
    hooks.invoke("stop", message="The tests pass.")
    return ["P6"], ["PF-2"]


def _transport(world: World) -> Claims:
    for mode in ("native", "forced", "forbidden", "needed"):
        _launch(world, mode)
    transport = Transport(world, sidecars=True, traced=True).stream("pong").reply("pong").cancel()
    transport.more = {"agentMuxSessionId": world.session, "outOfScope": ["Babysitter completion"]}
    world.disk.put("cache-stats.json", compact({"enabled": False}))
    return ["P5a"], ["PF-5"]


def _sdk_setup(world: World) -> Claims:
    install(world, "claude-code", dry_run=True)
    install(world, "claude-code")
    install(world, "claude-code", again=True)
    return ["P2"], []


def _plugin_manager(world: World) -> Claims:
    binary, plugin = world.names.mux_binary, {"pluginId": "babysitter", "version": "1.0.0"}
    steps = (
        ("install", plugin | {"installed": True}),
        ("list", {"plugins": [plugin]}),
        ("update", plugin | {"version": "1.1.0", "updated": True}),
        ("uninstall", plugin | {"installed": False}),
    )
    for agent in ("claude", "codex"):
        supported = {"agent": agent, "supportsPlugins": agent == "claude"}
        world.run([binary, "capabilities", agent, "--json"], {"ok": True, "data": supported})
    for verb, data in steps:
        target = [] if verb == "list" else ["babysitter"]
        world.run(
            [binary, "plugin", verb, "claude", *target, "--json"],
            {"ok": True, "data": {"agent": "claude"} | data},
        )
    error = {
        "code": "CAPABILITY_ERROR",
        "message": "codex reports supportsPlugins: false",
        "recoverable": False,
    }
    world.run([binary, "plugin", "list", "codex", "--json"], {"ok": False, "error": error}, 2)
    return ["P4"], []


def _launch(world: World, mode: str) -> None:
    provider = "anthropic" if mode in ("native", "forced") else "foundry"
    flags = {"forced": ["--with-proxy"], "needed": ["--with-proxy-if-needed"]}.get(mode, [])
    argv = [world.names.mux_binary, "launch", "claude", provider, *flags, "--dry-run"]
    world.run(argv, launch_plan(mode, model=world.model), 2 if mode == "forbidden" else 0)


SCENARIOS: dict[str, Callable[[World], Claims]] = {
    "agent-mux-session": _session,
    "babysitter-agent-runtime": _agent_runtime,
    "sdk-run-loop": _run_loop,
    "hooks-mux": _hooks,
    "transport-mux": _transport,
    "sdk-setup": _sdk_setup,
    "agent-mux-plugin-manager": _plugin_manager,
}
PRIMARY_PATHS = ("agent-mux-plugin", *SCENARIOS)


def primary_path(name: str, seed: int = 0) -> Files:
    one_of("primary path", name, PRIMARY_PATHS)
    if name == "agent-mux-plugin":
        return stack(seed=seed, complete=True)
    world = World(seed)
    permutations, flows = SCENARIOS[name](world)
    world.declare(f"mock.{name}", name, "no-model", permutations, flows, requiredEnv=[])
    world.redaction_report()
    return world.files()
