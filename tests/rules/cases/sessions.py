from builder import GatewayLog, Hooks, SdkRun, SessionFile, World, stack
from tests.rules.cases import case, faulty, run_folder, wrapper_logged

OTHER = "0badc0de-1111-4222-8333-444455556666"


@case("session.inherited-id", "error", "{session}", "{other_session}", "inherited AGENT_SESSION_ID")
def stale_variable(fault):
    return faulty("stale_session_env", fault)


@case("session.inherited-id", "error", "came from an inherited AGENT_SESSION_ID")
def recorded_inheritance(fault):
    hooks = Hooks(resolved=OTHER if fault else None, invocations=True)
    hooks.inherited["AGENT_SESSION_ID"] = OTHER if fault else hooks.session
    return hooks.invoke("start").files()


@case("session.derived-id", "error", "{session}", "{other_session}", "GEMINI_SESSION_ID")
def hashed_folder(fault):
    return faulty("derived_session", fault, adapter="gemini")


@case("session.lost-in-hook", "error", "{session}", "lost at normalization")
def null_in_event(fault):
    files = Hooks().invoke("start").files()
    if fault:
        files.edit_json("hooks-mux-claude-*", lambda event: event["execution"].update(sessionId=None))
    return files


@case("session.lost-in-hook", "error", "lost at normalization")
def null_not_redacted(fault):
    session = None if fault else "[REDACTED]"
    files = Hooks(full=False).invoke("before").files()
    return files.edit_json("hooks-mux-claude-*", lambda event: event["execution"].update(sessionId=session))


@case("session.hook-differs", "error", "{session}", "{other_session}", "same 3 tool calls")
def tied_by_tool_calls(fault):
    return faulty("hook_session_differs", fault)


@case("session.hook-differs", "error", OTHER, "scenario.json")
def tied_by_declaration(fault):
    files = stack()
    for pattern in (
        "hooks-mux-claude-Stop-*",
        "raw-claude-Stop-*",
        "env-claude-Stop-*",
        "rendered-claude-Stop-*",
    ):
        files.replace(files.ids.session, OTHER, pattern)
    return files if fault else files.remove("scenario.json")


@case("session.hook-differs", "warning", OTHER, "likely one session")
def tied_by_time(fault):
    world = World()
    gateway, hooks = GatewayLog(world), Hooks(world, session=OTHER)
    if not fault:
        hooks.invoke("start").invoke("stop")
    gateway.start().say("Working")
    if fault:
        hooks.invoke("start").invoke("stop")
    return gateway.finish().files()


@case("session.env-differs", "error", "{session}", OTHER, "handler's environment")
def handler_variable(fault):
    value = OTHER if fault else "[REDACTED]"
    return stack().edit_json("env-claude-Stop-*", lambda env: env.update(AGENT_SESSION_ID=value))


@case("session.env-differs", "error", OTHER, "tool shell")
def env_file(fault):
    files = Hooks().bootstrap().invoke("start").files()
    session = OTHER if fault else files.ids.session
    return files.put(f"claude-env-{files.ids.session}.sh", f'\nexport AGENT_SESSION_ID="{session}"\n')


@case("session.proxy-id", "warning", OTHER, "{session}")
def proxy_variable(fault):
    files = Hooks().invoke("start").files()
    value = OTHER if fault else files.ids.session
    return files.edit_json("env-*", lambda env: env.update(HOOKS_PROXY_SESSION_ID=value))


@case("session.trace-differs", "error", OTHER, "{session}")
def trace_session(fault):
    files = stack()
    session = OTHER if fault else files.ids.session
    return files.edit_json("transport-mux-trace-*", lambda trace: trace.update(agentMuxSessionId=session))


@case("session.trace-differs", "error", "SOMEOTHERRUN", "{agent_run}")
def trace_run(fault):
    run = "SOMEOTHERRUN" if fault else f"launch-{OTHER}"
    return stack().edit_json("transport-mux-trace-*", lambda trace: trace.update(agentMuxRunId=run))


@case("session.held-by-old-run", "error", "{sdk_run}", "{old_run}", "{session}", "has not ended")
def old_run(fault):
    return faulty("session_bound_to_old_run", fault)


@case("session.held-by-old-run", "error", "although that run had completed")
def old_run_without_cli_output(fault):
    world = World()
    old = SdkRun(world, session=True).create().task("draft").complete()
    new = SdkRun(world, session=True).create()
    files = new.files()
    return files.replace(new.id, old.id, "state/*.md") if fault else files


@case("session.not-bound", "error", "{sdk_run}", "{session}", "tool shell")
def never_exported(fault):
    return faulty("no_session_id", fault)


@case("session.not-bound", "error", "{sdk_run}", "No run associated")
def only_the_stop_log_tells(fault):
    world = World()
    session = SessionFile(world).open()
    if not fault:
        session.stop_without_run()
        world.tick(5000, 6000)
    SdkRun(world, harness="claude-code").create()
    return (session.stop_without_run() if fault else session).files()


@case("session.wrong-binding", "error", "{sdk_run}", "{other_session}", "{session}", "likely")
def another_session_looks_up(fault):
    world = World()
    world.ids["other_session"] = OTHER
    SdkRun(world, session=OTHER).create()
    world.tick(*((3000, 4000) if fault else (7_200_000, 7_300_000)))
    return SessionFile(world).stop_without_run().files()


@case("session.wrong-binding", "error", "likely")
def unless_its_own_session_stopped_before(fault):
    world = World()
    run = SdkRun(world, session=OTHER).create()
    (run if fault else run.stop_hook()).task("draft")
    return SessionFile(world).stop_without_run().files()


@case("session.wrong-binding", "error", "{other_session}", "created the run")
def created_by_another(fault):
    return faulty("stale_session_env", fault).remove("hooks-mux-*", "raw-*", "env-*", "rendered-*", "home/*")


@case("session.file-lost", "error", "{session}", "{sdk_run}", "It checked /")
def file_gone(fault):
    return faulty("session_file_lost", fault)


@case("session.file-lost", "error", "not in state/")
def file_misplaced(fault):
    files = SdkRun(session=True).create().files()
    return files.rename("state/*.md", f"home/.a5c/{files.ids.session}.md") if fault else files


@case("session.run-dir", "error", "{sdk_run}", "exists at .a5c/runs/")
def state_unknown(fault):
    return SdkRun(session=True).create().stop_hook("run_state_unknown" if fault else None).files()


@case("session.run-dir", "error", ".a5c/.a5c/runs")
def doubled_path(fault):
    files = SdkRun().create().files()
    said = f"[task:post] ENOENT: open /app/{'.a5c/' * fault}{run_folder(files)}/tasks/x/task.json"
    return files.put("cli/post.stderr.txt", said)


@case("session.origin", "warning", "another ID")
def whoami(fault):
    said = {"sessionId": OTHER, "resolvedFrom": "pid-marker", "envVarMatches": not fault}
    return SdkRun().create().complete().files().put("whoami.json", said)


@case("session.env-differs", "error", "{session}", "no AGENT_SESSION_ID")
def handler_variable_absent(fault):
    return stack().edit_json(
        "env-claude-Stop-*", lambda env: env.pop("AGENT_SESSION_ID" if fault else "AGENT_ADAPTER")
    )


@case("session.summary-differs", "error", OTHER, "{session}")
def summary(fault):
    files = stack()
    session = OTHER if fault else files.ids.session
    return files.edit_json("babysitter-run-*", lambda said: said.update(babysitterSessionId=session))


@case("session.no-id-at-stop", "error", "{session}", "0 bytes")
def empty_stop_payload(fault):
    return wrapper_logged(f"Hook input received ({0 if fault else 312} bytes)")


@case("stop.failed", "error", "{sdk_run}", "out of memory")
def fatal_line(fault):
    return wrapper_logged("out of memory").replace(
        "[INFO]", "[FATAL]" if fault else "[DEBUG]", "*stop-hook.log"
    )
