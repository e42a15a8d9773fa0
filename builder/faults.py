"""Scripts for whole-stack sessions: a healthy one, and one for each fault."""

from collections.abc import Callable

from builder.rig import Rig
from builder.world import sha256

NO_SESSION = (
    "No session ID was found. Pass --session-id, or run inside a session whose hooks provide one.",
    "Cannot bind the run: the hook context gave no session ID. Pass --session-id.",
)


def healthy(rig: Rig) -> None:
    rig.start()
    rig.create()
    rig.work()
    rig.gate()
    rig.conclude()


def failed_gate(rig: Rig) -> None:
    """The check task exits 1, is posted as ok and is never retried; everything else succeeds."""
    rig.start()
    rig.create()
    rig.work()
    problem = rig.world.pick("has an empty section", "has a duplicate entry", "ends in the middle of a line")
    rig.world.ids |= {"failed_effect": rig.world.ids.effects[-1], "error": f"{rig.story.file} {problem}"}
    rig.gate(exit_code=1, output=f"{rig.world.ids.error}\n")
    rig.conclude()


def hook_session_differs(rig: Rig) -> None:
    """The harness gives its hooks another session ID; only the tool call IDs join the two sessions."""
    rig.hook_session = rig.other_session()
    rig.hooks.session = rig.hooks.resolved = rig.hook_session.session
    rig.start()
    rig.create()
    rig.work()
    rig.gate()
    rig.stop(rig.promise(), None)
    rig.gateway.finish()


def leaked_secret(rig: Rig) -> None:
    """A healthy run whose env snapshots and one tool output hold a key."""
    secret = rig.world.ids["secret"] = rig.world.fake_secret()
    rig.hooks.inherited["AGENT_PROVIDER_KEY"] = secret
    rig.start()
    rig.create()
    output = f"endpoint {rig.transport.proxy} with key {secret} (from the environment)\n"
    rig.world.ids["leaking_call"] = rig.shell("print the settings", "./tools/show-config", output)
    rig.work()
    rig.gate()
    rig.conclude()


def no_session_id(rig: Rig) -> None:
    """The session ID is never exported to the tool shell, so the run is bound to nothing."""
    rig.run_session = None
    rig.start(propagated=False)
    rig.create(refused=rig.world.pick(*NO_SESSION))
    _stop_unbound(rig)


def provider_quota(rig: Rig) -> None:
    """The provider answers 429, which shows only inside error texts."""
    _run_until_gate(rig)
    rig.gateway.turn()
    rig.gateway.crash(f"API Error: 500 {rig.transport.refuse(429).refusal}")


def run_failed(rig: Rig) -> None:
    """A task ends in an error, the run fails, and the stop hook blocks until the iteration limit."""
    rig.hook_session.max_iterations = 2
    rig.start()
    rig.create()
    rig.work()
    problem = rig.world.pick(
        "is locked by another job", "is larger than the 2 MB limit", "has a merge marker"
    )
    rig.world.ids |= {"failed_effect": rig.world.ids.effects[-1], "error": f"{rig.story.file} {problem}"}
    rig.gate(error=rig.world.ids.error)
    for _ in range(2):
        rig.stop(rig.pause(), rig.run, direct=True)
    rig.gateway.finish()


def session_bound_to_old_run(rig: Rig) -> None:
    """The session still belongs to a run that waits on a breakpoint."""
    rig.start()
    old = rig.run = rig.new_run("release/sign-off")
    rig.babysitter("ask for the sign-off", lambda: old.create().request("sign-off", "breakpoint"))
    rig.world.ids |= {"old_run": old.id, "breakpoint": rig.world.ids.effects[0]}
    advice = rig.world.pick("Finish that run first.", "Complete it, or delete the session file.")
    rig.create(refused=f"Session bound to active run: {old.id}. {advice}")
    rig.stop(rig.pause(), old)
    rig.gateway.finish()


def stale_session_env(rig: Rig) -> None:
    """An inherited AGENT_SESSION_ID overrides the payload's; only the raw payloads have the true session."""
    rig.run_session = rig.other_session()
    rig.hooks.resolved = rig.hooks.inherited["AGENT_SESSION_ID"] = rig.run_session.session
    rig.hooks.bootstrap()
    rig.world.tick(40_000, 400_000)
    _create_and_stop_unbound(rig)


def stop_decision_lost(rig: Rig) -> None:
    """The stop handler blocks, but the rendered output omits that decision."""
    rig.start()
    rig.create()
    rig.stop(rig.pause(), rig.run)
    if rig.adapter.name in ("gemini", "pi"):
        # August's generic renderer would print the block, so the loss is put in by hand.
        rig.world.disk.edit_json(rig.hooks.last["rendered"], lambda output: output.pop("decision", None))
    rig.gateway.finish()


def stop_hook_silent(rig: Rig) -> None:
    """No stop hook fires. The stop log holds only an earlier, unrelated session."""
    rig.other_session().stop_without_run()
    rig.world.tick(40_000, 400_000)
    rig.start()
    rig.create()
    rig.work(iterate=False)
    rig.pause()
    rig.gateway.finish()


def stop_hook_spin(rig: Rig) -> None:
    """The stop hook blocks repeatedly on one effect, with no work in between, until the iteration limit."""
    limit = rig.hook_session.max_iterations = rig.world.random.randint(10, 14)
    rig.world.ids["blocks"] = limit - 1
    rig.start()
    rig.create()
    for _ in range(limit):
        rig.pause()
        rig.world.tick(800, 2000)
        rig.run.stop_hook()
    rig.gateway.finish()


def stream_cut(rig: Rig) -> None:
    """A 200 stream loses its connection before the final event."""
    _run_until_gate(rig)
    words = rig.prose("run the")[:-1]
    rig.gateway.turn()
    rig.transport.cut(words)
    message = rig.world.pick(
        "stream disconnected before completion",
        "the connection closed in the middle of the response",
        "socket hang up while reading the stream",
    )
    rig.gateway.delta(words).crash(f"API Error: {message}")


def derived_session(rig: Rig) -> None:
    """Gemini's hooks hash a session ID from the folder and the time, and ignore the payload's."""
    world = rig.world
    rig.run_session = rig.other_session(
        f"gemini-derived-{sha256(f'gemini:{world.cwd}:{world.now // 900_000}')[:16]}"
    )
    rig.hooks.resolved = rig.run_session.session
    _create_and_stop_unbound(rig)


def session_file_lost(rig: Rig) -> None:
    """The stop hook blocks once, and then the bound session's file is deleted."""
    rig.start()
    rig.create()
    rig.stop(rig.pause(), rig.run, direct=True)
    rig.work()
    rig.hook_session.lose()
    rig.stop(rig.pause(), None, direct=True)
    rig.gateway.finish()


def bound_to_other_session(rig: Rig) -> None:
    """The run is bound to one session, and the stop hook looks up another. Only the SDK's files exist."""
    rig.run_session = rig.other_session()
    rig.new_run().create()
    rig.world.tick(3_000, 9_000)
    rig.hook_session.stop_without_run()


def handler_timeout(rig: Rig) -> None:
    """One tool hook's handler times out, and the call goes ahead."""
    _break_one_hook(rig, failure="timeout")


def handler_crash(rig: Rig) -> None:
    """One tool hook's handler exits 1, and the call goes ahead."""
    _break_one_hook(rig, failure="crash")


def wrong_phase(rig: Rig) -> None:
    """One hook before a tool call is normalized as if it came after."""
    _break_one_hook(rig, phase="tool.after")


def harness_crash(rig: Rig) -> None:
    """The harness dies between turns, with every request answered in full."""
    _run_until_gate(rig)
    rig.world.ids["error"] = rig.world.pick(
        "FATAL ERROR: JavaScript heap out of memory",
        "RangeError: Maximum call stack size exceeded",
        "TypeError: Cannot read properties of null (reading 'blocks')",
    )
    trace = f"{rig.world.ids.error}\n    at nextTurn ({rig.world.home}/lib/{rig.adapter.name}/cli.js:2210:17)"
    rig.gateway.crash(trace, rig.world.pick(1, 7, 134), reported=False)


def missing_binary(rig: Rig) -> None:
    """The hooks CLI is not installed: every hook fails quietly, and no session ID reaches the run."""
    world = rig.world
    world.ids["binary"] = world.names.hooks_binary
    rig.hooks_enabled, rig.run_session = False, None

    def fail(hook: str) -> None:
        script = f"{world.home}/plugin/hooks/{hook}.sh"
        line = f"{script}: line {world.pick(4, 9, 12)}: {world.ids.binary}: command not found"
        world.disk.append(f"home/.a5c/logs/babysitter-{hook}-hook-stderr.log", line + "\n")
        rig.gateway.stderr(line)

    rig.start()
    fail("session-start")
    rig.create(refused=world.pick(*NO_SESSION))
    rig.pause()
    fail("stop")
    rig.gateway.finish()


def dropped_tool_calls(rig: Rig) -> None:
    """The transport trace has a tool call that never reaches the harness, so the agent only writes text."""
    rig.start()
    rig.world.ids["dropped_call"] = f"call_{rig.world.token(24)}"
    rig.stop(rig.say(rig.prose("set up the run"), lost_calls=[rig.world.ids.dropped_call]), None)
    rig.gateway.finish()


def _run_until_gate(rig: Rig) -> None:
    rig.start()
    rig.create()
    rig.work()


def _stop_unbound(rig: Rig) -> None:
    rig.stop(rig.pause(), None)
    rig.gateway.finish()


def _create_and_stop_unbound(rig: Rig) -> None:
    rig.start()
    rig.create()
    _stop_unbound(rig)


def _break_one_hook(rig: Rig, *, failure: str | None = None, phase: str | None = None) -> None:
    rig.start()
    rig.create()
    rig.work(failure=failure, phase=phase)
    rig.world.ids["spoiled_call"] = rig.gateway.tool_calls[-1]
    rig.gate()
    rig.conclude()


SCRIPTS: dict[str, Callable[[Rig], None]] = {
    script.__name__: script
    for script in (
        failed_gate,
        hook_session_differs,
        leaked_secret,
        no_session_id,
        provider_quota,
        run_failed,
        session_bound_to_old_run,
        stale_session_env,
        stop_decision_lost,
        stop_hook_silent,
        stop_hook_spin,
        stream_cut,
        derived_session,
        session_file_lost,
        bound_to_other_session,
        handler_timeout,
        handler_crash,
        wrong_phase,
        harness_crash,
        missing_binary,
        dropped_tool_calls,
    )
}
