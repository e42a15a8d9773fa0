import json

from builder import GatewayLog, Hooks, SdkRun, World, stack
from tests.rules.cases import case, faulty, wrapper_logged

EVENT = "hooks-mux-claude-*"


def edited(pattern, edit, kind="before"):
    return Hooks(full=pattern != EVENT).invoke(kind).files().edit_json(pattern, edit)


@case("hook.wrong-event", "error", "SessionEnd", "taken for Stop", "session.end")
def guessed_name(fault):
    def rename(event):
        raw = json.loads(event["raw"]) | {"hook_event_name": "SessionEnd" if fault else "Stop"}
        event["raw"] = json.dumps(raw)

    return edited(EVENT, rename, "stop").keep(EVENT)


@case("hook.wrong-phase", "error", "PreToolUse", "tool.after", "tool.before")
def phase(fault):
    return faulty("wrong_phase", fault)


@case("hook.wrong-phase", "error", "support level native", "lossy")
def support_level(fault):
    files = Hooks(adapter="codex", full=False).invoke("before").files()
    return files.edit_json(
        "hooks-mux-codex-*", lambda event: event.update(supportLevel="native" if fault else "lossy")
    )


@case("hook.unmapped", "error", "Whistle", "run was expected", near_miss="warning")
def unmapped_event(fault):
    world = World()
    GatewayLog(world).start("/babysitter:call tidy up" if fault else "Tidy up")
    return Hooks(world).invoke("Whistle").files()


@case("hook.bad-payload", "warning", "not JSON")
def text_on_stdin(fault):
    return edited(EVENT, lambda event: fault and event.update(raw="oops", payload={}))


@case("hook.bad-payload", "warning", "empty")
def nothing_on_stdin(fault):
    return edited(EVENT, lambda event: event.update(raw=None, payload={} if fault else {"toolName": "Bash"}))


@case("hook.wrong-tool", "error", "execution.toolCallId is call_other")
def tool_call(fault):
    return edited(EVENT, lambda event: event["execution"].update(toolCallId="call_other" if fault else None))


@case("hook.wrong-tool", "error", "HOOKS_PROXY_TOOL_NAME is Read")
def tool_variable(fault):
    return edited("env-*", lambda env: env.update(HOOKS_PROXY_TOOL_NAME="Read" if fault else "Bash"))


@case("hook.wrong-adapter", "error", "ran claude", "codex adapter")
def adapter(fault):
    world = World()
    gateway = GatewayLog(world).start()
    Hooks(world, adapter="codex" if fault else "claude").invoke("start")
    return gateway.finish().files()


def variable_case(name, wrong, severity="error"):
    @case("hook.env-mismatch", severity, name)
    def variable(fault):
        return edited("env-*", lambda env: env.update({name: wrong if fault else "[REDACTED]"}))


variable_case("AGENT_ADAPTER", "codex")
variable_case("AGENT_WORKSPACE_ROOT", "/elsewhere")
variable_case("AGENT_TRANSCRIPT_PATH", "/elsewhere.jsonl")
variable_case("AGENT_CAPABILITIES_JSON", '{"name": "pi"}')
variable_case("HOOKS_PROXY_EVENT", '{"phase": "turn.stop"}', "warning")


@case("hook.env-not-persisted", "warning", "AGENT_LANE")
def persisted(fault):
    files = Hooks().bootstrap().invoke("start", {"persistEnv": {"AGENT_LANE": "a"}}).files()
    exports = f'export AGENT_SESSION_ID="{files.ids.session}"\n' + 'export AGENT_LANE="a"\n' * (not fault)
    return files.put(f"claude-env-{files.ids.session}.sh", exports)


@case("hook.handler-timeout", "error", "{spoiled_call}", "timed out")
def slow_handler(fault):
    return faulty("handler_timeout", fault)


@case("hook.handler-timeout", "error", "timed out after")
def only_the_output_tells(fault):
    result = {"decision": "allow", "reason": "the last deploy timed out after 500ms"}
    return (
        Hooks().invoke("before", result, failure="timeout" if fault else None).files().remove("*-handler-*")
    )


@case("hook.handler-failed", "error", "{spoiled_call}", "failed")
def crashed_handler(fault):
    return faulty("handler_crash", fault)


@case("hook.decision-lost", "error", "{session}", "block", "allowed to stop")
def stop_decision(fault):
    return stack("stop_decision_lost" if fault else "run_failed", version="aug")


@case("hook.decision-lost", "error", "deny", "rendered output has no decision")
def tool_decision(fault):
    files = Hooks().invoke("before", {"decision": "deny" if fault else "allow"}).files()
    return files.edit_json("rendered-*", lambda output: output.pop("decision"))


@case("hook.denied", "info", "too risky")
def denial(fault):
    return Hooks().invoke("before", {"decision": "deny" if fault else "allow", "reason": "too risky"}).files()


@case("hook.degraded", "info", "additionalContext")
def degraded(fault):
    fields = ["additionalContext"] * fault
    files = Hooks().invoke("start").files()
    return files.edit_line("hooks-mux.log", -1, lambda line: line["ctx"].update(degradedFields=fields))


@case("hook.cli-failed", "warning", "never completed")
def unanswered(fault):
    files = Hooks().invoke("start").invoke("before").files()
    return files.remove_line("hooks-mux.log", -1) if fault else files


@case("hook.cli-failed", "error", "SessionStart", "persistEnv")
def persist_without_an_env_file(fault):
    files = Hooks().invoke("start", {"persistEnv": {"AGENT_LANE": "a"}}).files()
    return files.remove_line("hooks-mux.log", -1).remove("rendered-*") if fault else files.remove("*.log")


@case("hook.log-error", "warning", "disk is full", near_miss="info")
def error_line(fault):
    files = stack()
    session = files.ids.session if fault else "someone-else"
    return files.append(
        files.find("*stop-hook.log"), f"[ERROR] 2027-01-01T00:00:00Z [session={session}] disk is full\n"
    )


@case("stop.silent", "error", "{session}", "{sdk_run}", "never fired")
def silent(fault):
    files = stack("stop_hook_silent")
    return files if fault else files.remove("*stop-hook.log")


@case("stop.silent", "error", "never fired")
def silent_unless_unattended(fault):
    return stack("stop_hook_silent").edit_json("run.json", lambda run: run.update(nonInteractive=not fault))


def blocked(times):
    run = SdkRun(session=True).create()
    effect = run.request("draft")
    for _ in range(times):
        run.stop_hook()
    return run, effect


@case("stop.spin", "error", "6 blocks in a row", "task draft")
def spin(fault):
    return blocked(6 if fault else 3)[0].files()


@case("stop.spin", "error", "blocks in a row", near_miss="info")
def spin_that_ends(fault):
    run, effect = blocked(6)
    return (run if fault else run.resolve(effect).complete()).files()


@case("stop.guard", "error", "{sdk_run}", "iteration_too_fast")
def guard(fault):
    return blocked(1)[0].stop_hook("iteration_too_fast" if fault else "breakpoint_waiting").files()


@case("stop.block-ignored", "error", "{sdk_run}", "did nothing after the block")
def ignored_block(fault):
    world = World()
    gateway, run = GatewayLog(world).start().say("Pausing"), SdkRun(world, session=True).create()
    run.request("draft")
    run.stop_hook()
    return (gateway if fault else gateway.say("On it")).finish().files()


@case("stop.pace", "info", "too fast")
def pace(fault):
    times = "1,1,2,1,1" if fault else "20,31,18,40,25"
    return blocked(1)[0].files().replace("iteration_times: ", f"iteration_times: {times}", "*.md")


@case("stop.failed", "error", "{sdk_run}", "exit code=1")
def wrapper_exit(fault):
    return wrapper_logged(f"CLI exit code={int(fault)}")


@case("stop.failed", "error", "TypeError")
def stop_handler_threw(fault):
    files = stack("stop_hook_silent" if fault else None)
    return files.put(
        "home/.a5c/logs/babysitter-stop-hook-stderr.log", "TypeError: run is undefined\n    at stop\n"
    )


@case("stop.silent", "error", "never fired")
def silent_unless_the_wrapper_ran(fault):
    files = wrapper_logged("Hook script invoked")
    return files.replace("[INFO] 20", "[INFO] 19") if fault else files


@case("hook.handler-timeout", "error", "timed out")
def result_as_a_process(fault):
    files = Hooks(full=False).invoke("before").files()
    return files.put(files.find("*-handler-*"), {"exitCode": None if fault else 0, "timedOut": fault})


@case("hook.unmapped", "warning", "maps to no phase")
def unmapped_unless_another_sessions(fault):
    world = World()
    Hooks(world, session="an-earlier-session").invoke("Whistle")
    files = GatewayLog(world).start().finish().files()
    return files.keep("*.log") if fault else files.keep("*.log", "*.ndjson")
