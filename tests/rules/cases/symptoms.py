"""Failures that no rule knows by their words. `tests/rules/test_symptoms.py` has more, for every producer."""

from builder import ClaudeSession, CodexThread, Files, GatewayLog, SdkRun, World
from builder.files import ndjson
from builder.transcripts import GeminiChat, PiSession
from tests.rules.cases import case, finished
from tests.rules.cases.transcripts import at_work

BROKEN_HOOK = "[sh lint.sh]: sh: 0: cannot open lint.sh: No such file"
BAD_REQUEST = 'API Error: 400 {"error":{"type":"invalid_request_error","message":"%s"}}'


def asked(harness=ClaudeSession, **options):
    return harness(**options).prompt("Rename the basket page.")


def at_last(session):
    return session.shell("git mv basket.html cart.html").say("The page is renamed.").files()


def called(session, tool, output, **options):
    return session.result(session.call(tool, {"path": "basket.html"}), output, **options)


def feedback(session, reason):
    return session.row("user", message={"content": f"Stop hook feedback:\n{reason}"}, isMeta=True)


def printed(session, **init):
    files = session.printed()
    return files.replace('"subtype":"init"', ndjson([{"subtype": "init"} | init]).strip()[1:-1])


def proxy_log(*lines):
    return Files().put("proxy-stderr.log", "".join(f"[transport-adapter] {line}\n" for line in lines))


# Did the work happen?


@case("agent.halted", "error", "Unknown skill: tidy", verdict="fail", is_alone=True)
def the_prompt_names_no_command(fault):
    session = ClaudeSession().row("user", message={"content": "Unknown skill: tidy"})
    return session.files() if fault else at_last(session.prompt("Then rename it."))


@case("agent.halted", "error", "Unknown command", verdict="fail", is_alone=True)
def the_printed_result_is_the_harnesss_own(fault):
    world = World()
    result = {
        "type": "result",
        "subtype": "success",
        "session_id": world.session,
        "result": "Unknown command",
    }
    return world.files().put("out.json", result | {"usage": {"output_tokens": 0 if fault else 9}})


@case("agent.halted", "error", "needs approval", verdict="fail", is_alone=True)
def a_command_fails_before_the_model_is_asked(fault):
    session = ClaudeSession() if fault else asked().shell("make").say("Done.")
    session.row("user", message={"content": "<command-name>/notes</command-name>"})
    return session.row(
        "system", content="<local-command-stderr>It needs approval</local-command-stderr>"
    ).files()


@case("agent.halted", "error", "not the model", "“Call run_shell_command: cat a”", verdict="fail")
def the_reply_is_the_harnesss_placeholder(fault):
    session = asked(GeminiChat).shell("cat a")
    session._message("gemini", [{"text": "[The last response was interrupted.]"}])
    return session.files() if fault else at_last(session.prompt("Go on."))


@case("agent.no-reply", "warning", "Cannot tell why", "cat a", verdict="incomplete", is_alone=True)
def the_last_response_is_empty(fault):
    session = asked(PiSession).shell("cat a")
    return (session.respond(stop="stop") if fault else session.say("It is empty.")).files()


@case("agent.no-reply", "warning", "without a reply", verdict="incomplete", near_miss="info", is_alone=True)
def stop_hooks_ran_after_a_result(fault):
    return asked().shell("cat a" if fault else "git mv a b").summary("notify").files()


@case("agent.no-work", "warning", "wrote as text", "invoke name=", verdict="incomplete", is_alone=True)
def a_call_is_written_as_text(fault):
    markup = '<invoke name="Edit">'
    return asked().say(f"Here goes.\n\n{markup}" if fault else f"The parser reads `{markup}` too.").files()


@case("agent.no-work", "warning", "changed nothing", "cannot edit", verdict="incomplete", is_alone=True)
def the_agent_says_that_it_cannot(fault):
    return (
        asked()
        .shell("ls")
        .say("I cannot edit files here." if fault else "I can't find any such page.")
        .files()
    )


@case("agent.no-work", "warning", "“make site” was still running", verdict="incomplete", is_alone=True)
def the_turn_ends_on_an_announcement(fault):
    session = asked().shell("make site", "Command running in background with ID: b1.")
    return session.say(
        "It builds. I'll rename it then." if fault else "It builds. I'll stop it if you ask."
    ).files()


@case("agent.no-work", "warning", "breaks off", verdict="incomplete", is_alone=True)
def a_reply_stops_with_no_tokens_counted(fault):
    session = asked().shell("cat a").say("The name to change is")
    for row in session.rows[-2:] if fault else ():
        row["message"]["usage"] = {"input_tokens": 0, "output_tokens": 0}
    return session.files()


@case("agent.crashed", "error", "Cannot tell why", "The last events were", "make site", verdict="fail")
def a_harness_crashes_without_a_word(fault):
    log = GatewayLog().start().shell("make site", "ok")
    return (log.finalize("crashed", 1) if fault else log.say("Built.").finish()).files()


@case("agent.repeating", "warning", "ignored by a pattern", verdict="incomplete", is_alone=True)
def one_file_stays_unreadable(fault):
    session = asked()
    for path in ("spec.md", "spec.md" if fault else "notes.md"):
        session.result(
            session.call("Read", {"file_path": path}), "It is ignored by a pattern.", is_error=True
        )
        session.result(session.call("Read", {"file_path": "cart.py"}), "n = 1")
    return session.say("Please paste the spec.").files()


@case("agent.no-work", "warning", "neither replied", verdict="incomplete", is_alone=True)
def a_gateway_run_completes_in_silence(fault):
    log = GatewayLog().start().turn()
    return (log if fault else log.say("There is no open work.")).finish().files()


@case("hook.blocking", "error", "kept the prompt from the model", "lint.sh", verdict="fail", is_alone=True)
def a_hook_blocks_the_prompt(fault):
    notice = f"UserPromptSubmit operation blocked by hook:\n{BROKEN_HOOK}"
    session = ClaudeSession().row("system", subtype="informational", level="warning", content=notice)
    return session.files() if fault else at_last(session.prompt("Rename it."))


@case(
    "hook.blocking",
    "error",
    "a PostToolUse hook ended the turn",
    "Not on main",
    verdict="fail",
    is_alone=True,
)
def a_hook_ends_the_turn(fault):
    session = asked().edit("a", "b", "c") if fault else asked().say("Done.")
    return session.hook(
        "hook_stopped_continuation", "PostToolUse" if fault else "Stop", message="Not on main"
    ).files()


@case("hook.blocking", "error", "all 2 tool calls", "lint.sh", verdict="fail", is_alone=True)
def a_hook_denies_the_calls(fault):
    session = asked()
    for tool in ("Read", "Edit"):
        called(session, tool, f"PreToolUse:{tool} hook error: {BROKEN_HOOK}", is_error=True)
    return session.say("No tool works.").files() if fault else at_last(session)


# What kept failing?


@case("hook.blocking", "error", "blocked the end of the turn 4 times", "lint.sh", verdict="fail")
def a_stop_hook_blocks_for_one_reason(fault):
    session = asked()
    for _ in range(4):
        feedback(session.say("It is renamed."), BROKEN_HOOK)
    return (
        session.override().files()
        if fault
        else session.shell("touch lint.sh").say("Fixed.").summary("x").files()
    )


@case("hook.blocking", "error", "5 times", verdict="fail")
def a_stop_hook_blocks_in_one_turn_or_once_in_each(fault):
    session = asked(version="2.1.41")
    for _ in range(5):
        feedback(session.say("It is renamed."), "[lint.sh]: Error: lint failed").say("That is an old fault.")
        if not fault:
            session.prompt("And the next?")
    return session.say("That is all.").files()


@case("agent.repeating", "error", "task:post failed 2 times", "EACCES", "{sdk_run}", verdict="fail")
def a_failing_command_outranks_the_spinning_hook(fault):
    session, run = at_work()
    for number in range(2):
        session.shell(
            f"babysitter task:post {run.id} E --value {number}.json", "EACCES: permission denied", 1
        )
    session.shell("git stash")
    if not fault:
        return session.posts(run).completes(run).stop(run).files()
    for _ in range(8):
        session.say("The post does not work.").stop(run)
    return session.files()


@case(
    "agent.repeating", "error", "3 calls of Bash", "printed nothing", "Just before", "getcwd", verdict="fail"
)
def silent_failures_follow_one_that_says_why(fault):
    session = asked().shell("make").shell("git worktree remove .", "getcwd: cannot access", 1)
    for command in ("git tag v1", "echo ok", "pwd") if fault else ("grep -q a b", "grep -q c d", "which e"):
        session.shell(command, "", 1)
    return session.say("That is all, but the worktree is not quite gone.").files()


@case("agent.repeating", "warning", "cannot sign", verdict="fail")
def the_process_throws_on_a_task_that_was_not_done(fault):
    session, run = at_work()
    session.shell("git commit -m a", "cannot sign", 128).shell("git commit -m b", "cannot sign", 128)
    if not fault:
        session.shell("git commit --no-gpg-sign")
    with session.posts(run).working_on(run):
        run.fail("Cannot read properties of null", "TypeError")
    return session.say("The run failed.").files()


# Did a part die?


@case(
    "agent.subagent-failed",
    "error",
    "Overloaded",
    "No findings",
    verdict="fail",
    near_miss="info",
    is_alone=True,
)
def a_subagent_dies_and_is_or_is_not_run_again(fault):
    session = asked()
    for attempt in range(1 if fault else 2):
        call, subagent = (
            session.call("Task", {"description": "Review"}),
            session.subagent().prompt("Review it."),
        )
        if attempt:
            subagent.say("It is sound.")
        else:
            subagent.give_up("API Error: 529 Overloaded", 529)
        session.result(call, "It is sound." if attempt else "API Error: 529 Overloaded")
    return session.say("No findings.").files()


@case("agent.subagent-failed", "error", "3-turn limit", verdict="fail", near_miss="info", is_alone=True)
def a_subagent_runs_out_of_turns(fault):
    session = asked()
    call = session.call("Agent", {"description": "Rename"})
    session.subagent().prompt("Rename it.").shell("ls")
    session.result(call, "This agent stopped at its 3-turn limit.")
    return session.say("It is renamed.").files() if fault else at_last(session)


@case(
    "agent.subagent-failed", "error", "could not work", "Write", "was denied", verdict="fail", is_alone=True
)
def a_subagent_is_denied_its_only_change(fault):
    session = asked()
    call, subagent = session.call("Task", {"description": "Write"}), session.subagent().prompt("Write it.")
    called(
        subagent, "Write", "Permission to use Write has been denied." if fault else "Created.", is_error=fault
    )
    subagent.say("Here is the text.")
    return session.result(call, "Here is the text.").say("It is written.").files()


@case("hook.failed", "warning", "PostToolUse hook “fmt.sh”", "exit code 1", verdict="pass", near_miss="info")
def a_hook_of_any_event_fails(fault):
    session = asked().edit("a", "b", "c")
    session.hook("hook_non_blocking_error", "PostToolUse", command="fmt.sh", exitCode=1, stderr="no config")
    return (session if fault else session.edit("a", "c", "d")).say("Done.").files()


@case("stop.exited", "error", "babysitter: not found", verdict="fail")
def one_of_several_stop_hooks_fails(fault):
    session, _ = at_work(version="2.1.17")
    error = (
        f"Failed with non-blocking status code: sh: 1: {'babysitter' if fault else 'notify-send'}: not found"
    )
    infos = [{"command": "notify-send done"}, {"command": "babysitter hook:run --hook-type stop"}]
    session.say("Later.").row(
        "system", subtype="stop_hook_summary", hookCount=2, hookInfos=infos, hookErrors=[error]
    )
    return session.files()


@case("agent.warning", "warning", "MCP server tickets failed", near_miss="info")
def a_server_that_was_or_was_not_needed_fails_to_start(fault):
    session = asked()
    if fault:
        called(session, "mcp__tickets__create", "No such tool available", is_error=True).say("No ticket.")
    else:
        at_last(session)
    return printed(
        session,
        mcp_servers=[{"name": "docs", "status": "connected"}, {"name": "tickets", "status": "failed"}],
    )


# Would trying again help?


@case(
    "provider.history-refused", "error", "Bash call {call}", "has no result", "1 later prompt", verdict="fail"
)
def a_call_without_a_result_is_refused(fault):
    session = asked()
    session.start("make site")
    message = (
        "messages.2: tool_use ids lack results" if fault else "The model is not available to this account"
    )
    for prompt in ("Stop.", "Hello?"):
        session.prompt(prompt).give_up(BAD_REQUEST % message, 400)
    return session.files()


@case(
    "provider.history-refused",
    "error",
    "the result of exec_command call {call}",
    verdict="fail",
    is_alone=True,
)
def a_bad_request_follows_accepted_ones(fault):
    session = asked(CodexThread)
    return (session.shell("cat logo.bin") if fault else session).give_up("unexpected status 400: no").files()


@case("agent.session-error", "error", "reading 'trim'", "2 later prompts", verdict="fail", is_alone=True)
def an_unknown_error_comes_again(fault):
    session = asked().shell("cat a")
    for _ in range(3):
        session.give_up("Cannot read properties of undefined (reading 'trim')").prompt("Again.")
    del session.rows[-2:]
    return session.files() if fault else at_last(session.prompt("Now?"))


@case("provider.error", "error", "stops after 3 retries", verdict="fail")
def the_session_stops_while_it_retries(fault):
    session = asked().retry(503).retry(503).retry(503)
    return session.files() if fault else at_last(session)


@case("transport.cut", "error", "stream closed", verdict="fail", is_alone=True)
def a_stream_breaks_with_or_without_the_providers_reason(fault):
    reason = "stream closed before response.completed" if fault else "The server had an error."
    return asked(CodexThread).give_up(f"stream disconnected before completion: {reason}").files()


# Do two records agree?


@case("agent.history-gap", "warning", "2.1.41", "1 prompt", verdict="pass", is_alone=True)
def a_row_links_to_one_that_is_missing(fault):
    session = asked(version="2.1.41" if fault else "2.1.358").say("Done.").prompt("Thanks.")
    session.rows[-2]["parentUuid"] = session.world.uuid()
    return session.say("You are welcome.").files()


@case("agent.unanswered", "warning", "nobody answered", "Delete it?", verdict="pass", is_alone=True)
def a_question_gets_an_empty_answer(fault):
    session = asked()
    call = session.call("AskUserQuestion", {"questions": [{"question": "Delete it?"}]})
    answer = "" if fault else '"Delete it?"="Yes"'
    return at_last(session.result(call, f"User has answered your questions: {answer}. Go on."))


@case("sdk.self-approved", "warning", "the agent itself approved", "{sdk_run}", verdict="pass", is_alone=True)
def the_agent_approves_a_breakpoint(fault):
    session, run = at_work(kind="breakpoint")
    if not fault:
        session.say("May I?").prompt("Yes.")
    with session.working_on(run):
        run.resolve(run.journal.pending[0].id, {"approved": True})
    return session.completes(run).stop(run).files()


@case("sdk.gate-skipped", "warning", "took the automatic answer", "title", near_miss="info")
def the_automatic_answer_becomes_the_result(fault):
    run = SdkRun().create().log("auto-approved", "breakpoint:skipped")
    return run.complete({"title" if fault else "approval": "Auto-approved (non-interactive mode)"}).files()


@case("sdk.failed", "error", "sealed", near_miss="info")
def a_bare_run_is_sealed_beside_a_real_one_or_alone(fault):
    world = World()
    SdkRun(world, process="bare-run").create().event("RUN_FAILED", {"manual_seal_reason": "stale"})
    if not fault:
        finished(world=world)
    return world.files()


# Did a producer say that something went wrong?


@case(
    "transport.logged-error", "error", "arguments parse failed for Edit", verdict="fail", near_miss="warning"
)
def the_proxy_logs_an_error_in_the_last_request_or_an_earlier_one(fault):
    call = "OpenAI engine stream: POST http://127.0.0.1/v1"
    return proxy_log(call, "tool call arguments parse failed for Edit", *([] if fault else [call]))


@case("transport.logged-error", "error", "WARNING: 3 parts were left out", verdict="fail")
def the_proxy_warns_before_its_last_call(fault):
    line = "WARNING: 3 parts were left out" if fault else 'First stream chunk: {"text":"WARNING: an error"}'
    return proxy_log(line, "OpenAI engine: POST http://127.0.0.1/v1")


@case("transport.rejected", "error", "proxy token", verdict="fail", is_alone=True)
def the_proxy_or_the_provider_says_unauthorized(fault):
    return proxy_log("WebSocket rejected: unauthorized" if fault else "OpenAI API error 401: Unauthorized")


@case("provider.rate-limit", "error", "HTTP 429", "“Busy. Try later”", verdict="fail", is_alone=True)
def googles_error_spans_several_lines(fault):
    message = "Busy. Try later." if fault else "You exceeded your current quota."
    body = f'{{\n  "error": {{\n    "message": "{message}",\n    "status": "RESOURCE_EXHAUSTED"\n  }}\n}}'
    return proxy_log(f"SSE stream error: Google API error 429: {body}")


@case("sdk.command-failed", "error", "before it created a run", "no agentDir", verdict="fail", is_alone=True)
def babysitter_agent_fails_before_it_has_a_run(fault):
    last = {"status": "failed", "error": "no agentDir"} if fault else {"status": "completed"}
    return Files().put("out.json", ndjson([{"phase": "1", "status": "started"}, {"phase": "1"} | last]))
