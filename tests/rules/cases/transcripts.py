from builder import ClaudeSession, CodexThread, SdkRun, SessionFile, World
from builder.world import DAY_MS
from tests.rules.cases import case

RATE_LIMIT = "API Error: Request rejected (429) · This would exceed your rate limit"


def at_work(harness=ClaudeSession, kind="agent", **options):
    """A session that has made its run, and has been handed a first task."""
    world = World()
    run = SdkRun(world, session=True, harness="codex" if harness is CodexThread else "claude-code")
    session = (
        harness(world, **options).prompt("Write the changelog.").creates(run).requests(run, "draft", kind)
    )
    return session, run


def finish(session, run):
    session.posts(run).completes(run)
    return session.stop(run).files() if isinstance(session, ClaudeSession) else run.stop_hook().files()


def plain():
    return ClaudeSession().prompt("Why does the test fail?").shell("make test", "1 failed", 1)


@case(
    "provider.rate-limit",
    "error",
    "HTTP 429",
    "ended Claude Code session {session}",
    "{sdk_run}",
    verdict="fail",
)
def session_gave_up_or_was_resumed(fault):
    session, run = at_work()
    session.retry(429).give_up(RATE_LIMIT, 429)
    return session.files() if fault else finish(session.prompt("Go on."), run)


@case("provider.rate-limit", "error", "HTTP 429", "Codex session {session}", verdict="fail")
def codex_gave_up(fault):
    session, run = at_work(CodexThread)
    if fault:
        return session.give_up("exceeded retry limit, last status: 429 Too Many Requests").files()
    return finish(session.shell("curl localhost/api", "HTTP 429 Too Many Requests", 22), run)


@case("provider.error", "error", "HTTP 529", verdict="fail")
def old_version_spins_its_stop_hook_during_an_outage(fault):
    session, run = at_work(version="2.1.50")
    for _ in range(7):
        session.give_up('API Error: 529 {"error":{"type":"overloaded_error","message":"Overloaded"}}').stop(
            run
        )
    return session.files() if fault else finish(session, run)


@case("provider.quota", "error", "too low", near_miss="info", verdict="fail", is_alone=True)
def the_latest_plain_session_or_an_earlier_one(fault):
    session = plain().give_up("Credit balance is too low", 400)
    if not fault:
        ClaudeSession(session.world, session.world.uuid()).prompt("And now?").say("It works.")
    return session.files()


@case("provider.auth", "error", "Invalid API key", verdict="fail", is_alone=True)
def only_stdout_was_kept(fault):
    session = plain()
    return (
        session.give_up("Invalid API key", 401) if fault else session.say("Invalid API key, it says.")
    ).printed()


@case("agent.overflow", "error", "context window", "too long", "{sdk_run}", verdict="fail")
def too_long_or_compacted(fault):
    session, run = at_work()
    session.give_up("Prompt is too long", 400)
    return session.files() if fault else finish(session.compact(), run)


@case("agent.overflow", "error", "Codex session {session}", verdict="fail")
def codex_ran_out_of_room(fault):
    session, _ = at_work(CodexThread)
    return session.give_up("Codex ran out of room.", "context_window_exceeded" if fault else "other").files()


@case("transport.error", "error", "Connection error", verdict="fail", is_alone=True)
def connection_was_lost(fault):
    session = plain().give_up("API Error: Connection error.")
    return (session if fault else session.prompt("Again.").say("The test is fixed.")).files()


@case("agent.turn-limit", "error", "limit of 8 turns", "{sdk_run}", verdict="fail")
def out_of_turns(fault):
    session, run = at_work()
    session.shell("make draft").reach_turn_limit()
    return session.files() if fault else finish(session.prompt("Go on."), run)


@case("agent.killed", "warning", "Bash call {call}", "make soak", "still running", verdict="incomplete")
def killed_in_a_call(fault):
    session, run = at_work()
    session.start("make soak")
    return session.files() if fault else finish(session.prompt("Go on."), run)


@case("agent.killed", "warning", "exec_command call {call}", near_miss="info", verdict="incomplete")
def terminal_closed_on_a_run_or_on_an_earlier_chat(fault):
    session = at_work(CodexThread)[0] if fault else CodexThread().prompt("Serve the site.")
    session.start("make serve")
    if not fault:
        CodexThread(session.world, session.world.uuid()).prompt("What is this?").say("A shop.")
    return session.files()


@case("agent.killed", "warning", "make soak", verdict="incomplete")
def one_of_two_parallel_calls_has_no_result(fault):
    session, run = at_work()
    slow, quick = session.start("make soak"), session.start("make lint")
    session.answer(quick, "ok")
    return session.files() if fault else finish(session.answer(slow, "ok"), run)


@case("agent.killed", "warning", "in the middle of a turn", verdict="incomplete")
def killed_while_the_model_answers(fault):
    session, _ = at_work()
    session.shell("make draft")
    return session.files() if fault else session.say("I will look at it later.").stop_times_out().files()


@case("agent.interrupted", "warning", "user interrupted", "{sdk_run}", verdict="incomplete")
def escape_in_a_run_or_before_another_prompt(fault):
    session = (at_work()[0] if fault else plain()).interrupt("rm -r build")
    return (session if fault else session.prompt("Leave it.").say("Left.")).files()


@case(
    "agent.no-reply",
    "warning",
    "Cannot tell why",
    "The last events were",
    "Codex 0.125.0",
    verdict="incomplete",
)
def old_codex_keeps_its_error_to_itself(fault):
    return at_work(CodexThread, old=fault)[0].give_up("last status: 429 Too Many Requests").files()


@case("agent.denied", "error", "task:post was denied 2 times", "{sdk_run}", verdict="fail")
def posting_is_denied(fault):
    session, run = at_work()
    post = f"babysitter task:post {run.id} {run.journal.pending[0].id} --status ok"
    session.deny(post).deny(post).shell("git status")
    return (session if fault else session.posts(run)).reach_turn_limit().files()


@case("agent.denied", "error", "git push", "policy forbids")
def a_denial_that_was_or_was_not_worked_around(fault):
    session, _ = at_work(CodexThread)
    session.deny("git push")
    return (session if fault else session.shell("git format-patch -1")).say("I did what I could.").files()


@case("agent.repeating", "error", "make migrate", "failed 6 times", "no such table", verdict="fail")
def fails_to_the_end_or_is_mended(fault):
    session, _ = at_work()
    for _ in range(6):
        session.shell("make migrate", "no such table: orders", 2)
    return (session if fault else session.shell("make migrate")).reach_turn_limit().files()


@case("agent.repeating", "error", "make test", near_miss="info", verdict="fail")
def a_stubborn_test_in_a_plain_session(fault):
    session = plain()
    for number in range(5):
        session.edit("cart.py", f"n = {number}", f"n = {number + 1}").shell("make test", "1 failed", 1)
    if not fault:
        session.edit("cart.py", "n = 5", "n = 6").shell("./cart.py", "30")
    return session.say("I cannot find it." if fault else "The total is 30.").files()


@case(
    "agent.false-claim", "error", "completion promise", "{sdk_run} still waits on task draft", verdict="fail"
)
def promises_or_only_mentions_the_promise(fault):
    session, run = at_work()
    for _ in range(9):
        honest = "I may not print <promise>PROOF</promise> before the run completes."
        session.say("All done.\n<promise>0f3a</promise>" if fault else honest).stop(run)
    return session.override().files()


@case("agent.false-claim", "error", "claimed success")
def says_that_the_run_is_complete(fault):
    words = "The run is complete." if fault else "Once the run is complete, I will tell you."
    return at_work()[0].say(words).files()


@case("agent.false-claim", "error", "{sdk_run}")
def the_promise_may_be_a_later_runs(fault):
    session, _ = at_work()
    if fault:
        return session.say("<promise>0f3a</promise>").files()
    again = SdkRun(session.world, session=True)
    return finish(session.creates(again).requests(again, "draft"), again)


@case("stop.exited", "error", "session {session} exited 127", "babysitter: not found", verdict="fail")
def its_command_or_another_hook_fails(fault):
    session, run = at_work()
    session.posts(run).say("The draft is posted.")
    if fault:
        return session.stop_fails(127, "sh: 1: babysitter: not found").files()
    return session.stop(run, beside="notify-send done").files()


@case("stop.exited", "error", "exited 1", verdict="fail")
def failed_and_was_or_was_not_repaired(fault):
    session, run = at_work()
    session.say("I will go on.").stop_fails(1, "SyntaxError: Unexpected token")
    return (session if fault else session.prompt("Go on.").say("I will.").stop(run)).files()


@case("stop.timed-out", "error", "timed out after 60 s", verdict="fail")
def too_slow_with_or_without_a_run(fault):
    return (at_work()[0] if fault else plain()).say("So far, so good.").stop_times_out().files()


@case("stop.overridden", "error", "overrode the stop hook", "9 consecutive")
def ninth_block(fault):
    session, run = at_work()
    for _ in range(9):
        session.say("I am waiting.").stop(run)
    session.override()
    return session.files() if fault else finish(session.prompt("Do the task."), run)


@case("stop.not-run", "error", "session {session}", "none was registered", verdict="fail")
def no_summary_after_the_last_reply(fault):
    session, run = at_work()
    session.posts(run).say("The draft is posted.")
    return (session if fault else session.stop(run)).files()


@case("stop.not-run", "error", "not known whether", "2.1.50", verdict="fail")
def a_version_that_records_no_stop(fault):
    session, run = at_work(version="2.1.50")
    session.posts(run).say("The draft is posted.")
    return (session if fault else run.stop_hook("iteration_too_fast")).files()


@case("stop.not-run", "error", "are not Babysitter's", "notify-send", verdict="fail")
def only_another_hook_ran(fault):
    session, _ = at_work(kind="agent" if fault else "breakpoint")
    return session.say("Over to you.").summary("notify-send done").files()


@case("stop.not-run", "error", "likely never trusted", verdict="fail")
def codex_skips_a_registered_hook(fault):
    session, run = at_work(CodexThread)
    return session.register_hooks().posts(run).say("The draft is posted.", run=None if fault else run).files()


def _goes_on_in(later, run, *, is_rebound):
    later.world.ids["later"] = later.id
    file = SessionFile(later.world, later.id)
    if is_rebound:
        file.bind(run.id, run.journal.run_dir)
    later.prompt("Go on.").posts(run).say("The draft is posted.")
    file.stop_without_run()
    return later.stop().files()


@case("session.left-behind", "error", "bound to session {session}", "forked", "{later}", verdict="fail")
def forked(fault):
    session, run = at_work()
    return _goes_on_in(session.reach_turn_limit().fork(), run, is_rebound=not fault)


@case("session.left-behind", "error", "bound to session {session}", "/clear", "{later}", verdict="fail")
def cleared(fault):
    session, run = at_work()
    return _goes_on_in(session.interrupt("make draft").clear(), run, is_rebound=not fault)


@case("session.left-behind", "error", "the work went on in", verdict="fail")
def a_new_session_drives_or_only_looks(fault):
    session, run = at_work()
    session.interrupt("make draft").world.now += DAY_MS // 24
    later = ClaudeSession(session.world, session.world.uuid())
    if fault:
        return _goes_on_in(later, run, is_rebound=False)
    with later.prompt("How far is it?").working_on(run):
        run.cli.status()
    return later.shell(f'grep -r "babysitter run:iterate {run.id}" notes').say("It waits.").stop().files()


@case("session.wrong-binding", "error", "belongs to session {session}", verdict="fail")
def stale_variable_or_a_fork_whose_origin_is_gone(fault):
    world = World()
    run = SdkRun(world, session=world.uuid() if fault else True)
    session = ClaudeSession(world).prompt("Write the changelog.").creates(run).requests(run, "draft")
    if fault:
        return session.say("It is under way.").stop().files()
    return _goes_on_in(session.fork(), run, is_rebound=False).remove(session.path)


@case("redaction.in-transcript", "info", "1 secret is masked in 1 transcript", verdict="pass", is_alone=True)
def a_key_in_a_private_transcript(fault):
    session = plain()
    return (
        session.shell("cat .env", f"KEY={session.world.fake_secret() if fault else ''}").say("I see.").files()
    )


@case("redaction.secret", "error", ".jsonl")
def a_transcript_among_a_tests_uploads(fault):
    session = plain()
    if fault:
        session.world.declare("plain", "agent-mux-session", "model-backed", [], [])
    return session.shell("cat .env", f"KEY={session.world.fake_secret()}").say("I see.").files()


@case("agent.asking", "warning", "waits for your answer", "Which rounding?", verdict="incomplete")
def a_question_with_or_without_its_answer(fault):
    session, run = at_work()
    call = session.call("AskUserQuestion", {"questions": [{"question": "Which rounding?"}]})
    return session.files() if fault else finish(session.result(call, "Half up."), run)


@case("provider.quota", "error", "5-hour limit", verdict="fail")
def a_plans_limit_is_no_rate_limit(fault):
    return plain().give_up("5-hour limit reached ∙ resets 2am" if fault else RATE_LIMIT, 429).files()


@case("stop.not-run", "error", "none was registered", verdict="fail")
def other_work_follows_the_stall(fault):
    session, run = at_work()
    session.posts(run).say("The draft is posted.")
    if not fault:
        session.stop(run)
    session.prompt("Now serve the site.").start("make serve")
    return session.files()


@case("agent.repeating", "error", "make lint", near_miss="info", verdict="fail")
def failures_within_the_runs_turn_or_after_it(fault):
    session, _ = at_work()
    if not fault:
        session.say("Later.").stop_fails(127, "babysitter: not found").prompt("Tidy up.")
    for _ in range(6):
        session.shell("make lint", "4 problems", 1)
    return session.say("I cannot.").stop_fails(127, "babysitter: not found").files()


@case("agent.denied", "error", "rm -r scratch")
def a_denial_with_or_without_work_left(fault):
    session, run = at_work()
    return (session if fault else session.posts(run)).deny("rm -r scratch").say("I stop here.").files()


@case("stop.exited", "error", "session {session} exited 127", verdict="fail")
def a_later_session_only_writes_or_is_refused_the_command(fault):
    session, run = at_work()
    session.posts(run).say("Posted.").stop_fails(127, "babysitter: not found", "bash hooks/stop.sh")
    later = ClaudeSession(session.world, session.world.uuid()).prompt("Note how to go on.")
    later.shell(f"cat > NOTES.md <<EOF\nbabysitter run:iterate {run.id}\nEOF")
    if not fault:
        later.requests(run, "verify")
    return later.interrupt(f"babysitter run:iterate {run.id}").files()


@case("session.wrong-binding", "error", "created during tool call", verdict="fail")
def created_through_a_pipe_on_two_lines(fault):
    world = World()
    run = SdkRun(world, session=world.uuid() if fault else True)
    session = ClaudeSession(world).prompt("Write the changelog.")
    call = session.start("bash -lc 'babysitter \\\n  run:create --json | jq -r .runId'")
    run.create()
    return session.answer(call, run.id).say("It is made.").stop().files()


@case("session.left-behind", "error", "/clear", verdict="fail")
def only_the_transcripts_were_kept(fault):
    session, run = at_work()
    files = _goes_on_in(session.interrupt("make draft").clear(), run, is_rebound=False).keep("*.jsonl")
    return files if fault else files.keep(session.path)


@case("sdk.unfinished", "warning", "journal was not captured", verdict="incomplete")
def only_stdout_tells_of_the_run(fault):
    session, run = at_work()
    return (session.posts(run).say("Posted.") if fault else session.posts(run).completes(run)).printed()
