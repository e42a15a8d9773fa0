"""Faults as they lie on a developer's disk, each beside the ordinary work that looks like it."""

from builder import Files, SdkRun, World, live_stack, shell_result
from tests.rules.cases import case, finished, run_folder
from tests.rules.cases.sdk import started, waiting

STOP_LOG = ".a5c/logs/babysitter-stop-hook.log"
REFUSAL = {"approved": False, "feedback": "The prices are wrong."}


def family(*, caught, posted=True):
    """A parent, and its child that threw."""
    parent = started(process="publish")
    effect = parent.request("__sdk.subprocess", "subprocess")
    child = SdkRun(parent.world, process="spellcheck").create().runtime_error("no dictionary")
    if posted:
        parent.resolve(effect, error="no dictionary")
    if caught:
        parent.complete()
    nested = {"parentRunId": parent.id, "parentEffectId": effect}
    files = parent.files().merge(child.files())
    files.ids["child"] = child.id
    return files.edit_json(f"{child.id}/run.json", lambda metadata: metadata.update(nested=nested))


def launched(*, stdout="", stderr=""):
    def edit(result):
        result["commandResults"][-1].update(status=1, stdout=stdout, stderr=stderr)

    return live_stack("failed_launch").keep("live.*.json").edit_json("live.*.json", edit)


def exits(world, *codes):
    lines = []
    for code in codes:
        world.tick(60_000, 61_000)
        lines.append(f"[INFO] {world.stamp()} CLI exit code={code}\n")
    return "".join(lines)


@case("sdk.unapproved", "error", "refused", "The prices are wrong", "Ship?", is_alone=True)
def refused_and_not_asked_again(fault):
    run = started().task("build").task("ship", "breakpoint", REFUSAL)
    return (run if fault else run.task("rework").task("ship", "breakpoint")).complete().files()


@case("sdk.unapproved", "warning", "refused")
def refused_and_only_the_next_gate_approved(fault):
    run = started().task("plan").task("accept-the-plan", "breakpoint", REFUSAL)
    return run.task("build" if fault else "plan").task("go-live", "breakpoint").complete().files()


@case("sdk.unapproved", "error", "nobody answered", "a copy of the result of task build")
def answered_with_another_result(fault):
    answer = {"pages": 9} if fault else {"colour": "blue"}
    return started().task("build", value={"pages": 9}).task("ship", "breakpoint", answer).complete().files()


@case("sdk.unapproved", "error", "is no answer")
def answered_with_nothing(fault):
    return started().task("ship", "breakpoint", {} if fault else "Looks good").complete().files()


@case("sdk.unsuccessful", "error", "status: aborted", "a person refused", is_alone=True)
def aborted(fault):
    run = started().task("ship", "breakpoint", REFUSAL if fault else {"approved": True})
    return run.complete({"status": "aborted"} if fault else {"status": "done", "aborted": False}).files()


@case("sdk.sealed", "warning", "task draft", "was pending", verdict="incomplete")
def sealed_with_work_pending(fault):
    return (
        waiting().event("RUN_COMPLETED", {"manual_seal_reason": "by hand"}) if fault else finished()
    ).files()


@case("sdk.sealed", "warning", "never got a result", verdict="incomplete")
def completed_with_work_pending(fault):
    return waiting().task("other" if fault else "draft").complete().files()


@case("sdk.failed-gate", "error", "exit code 0 where 1 was expected")
def a_test_that_was_to_fail_passed(fault):
    run = started()
    effect = run.request("red", "shell", shell={"command": "npm test", "expectedExitCode": 1})
    return (
        run.resolve(effect, {"exitCode": 0 if fault else 1, "stdout": "2 failed, 1 passed"})
        .complete()
        .files()
    )


@case("sdk.pending", "warning", "sleeps until 2099", "ends before that", verdict="incomplete")
def sleeping(fault):
    run = started()
    run.request("__sdk.sleep", "sleep", sleep={"targetEpochMs": 4_083_955_200_000 if fault else 1000})
    return run.files()


@case("sdk.repeated-request", "warning", "task migrate 3 times", is_alone=True)
def requested_at_once(fault):
    run = started()
    for table in ("users", "users", "users") if fault else ("users", "orders", "items"):
        run.request("migrate", title=f"Migrate {table}")
    return run.files()


@case("sdk.cancelled", "error", "task draft", "gave up", verdict="fail")
def cancelled(fault):
    run = started()
    effect = run.request("draft")
    run.cancel(effect, "gave up")
    return (run.runtime_error(f"Effect {effect} cancelled: gave up") if fault else run.complete()).files()


@case("sdk.dead", "error", "{sdk_run}", "child run {child}", "no dictionary", is_alone=True)
def a_child_that_was_not_caught(fault):
    return family(caught=not fault)


@case("sdk.process-error", "error", "{child}", "Its parent, run {sdk_run}", verdict="fail")
def a_child_whose_parent_still_waits(fault):
    return family(caught=not fault, posted=not fault)


@case(
    "sdk.unfinished",
    "warning",
    "stalled after task test",
    "2 tasks done",
    "pi, has no stop hook",
    is_alone=True,
)
def a_harness_without_a_stop_hook(fault):
    run = started(session=True, harness="pi", legacy=True).task("draft").task("test")
    other = f"[INFO] {run.world.stamp()} [session=other] No active loop found for session other\n"
    return (run if fault else run.complete()).files().put(STOP_LOG, other)


@case("session.wrong-binding", "error", "looked up session other")
def a_lookup_in_the_log_of_its_own_harness(fault):
    run = started(session=True, harness="codex").task("draft")
    run.world.tick(3000, 4000)
    line = f"[INFO] {run.world.stamp()} [session=other] No active babysitter loop for session other\n"
    return run.files().put(f"logs/babysitter-{'codex' if fault else 'cursor'}-stop-hook.log", line)


@case("session.inactive", "error", "{session}", "no_run_id", verdict="fail")
def inactive(fault):
    run = waiting(session=True)
    if fault:
        run.session.close("no_run_id")
    return run.files()


@case("session.held-by-old-run", "error", "run_dir", "OLD-RUN")
def held_by_its_folder(fault):
    run = started(session=True)
    run.session.bind(run.id, f"/home/dev/.a5c/runs/{'OLD-RUN' if fault else run.id}")
    return run.files()


@case("session.file-lost", "error", "could not read the file")
def an_unreadable_session_file(fault):
    run = waiting(session=True)
    run.world.tick(3000, 4000)
    run.session.log("Session file read error at /x.md — allowing exit" if fault else "Run state: waiting")
    return run.files()


@case("session.run-dir", "error", "exists at .a5c/runs/{sdk_run}", "looked in web/.a5c/runs/", verdict="fail")
def a_stub_in_a_subfolder(fault):
    run = started(session=True).task("draft")
    stub = SdkRun(run.world, run_id=run.id, root="web/.a5c/runs")
    stub.event("STOP_HOOK_INVOKED", {"decision": "approve", "reason": "run_state_unknown"})
    run.world.tick(3000, 4000)
    return (run if fault else run.task("publish")).files().merge(stub.files())


@case("setup.missing-program", "error", "127", near_miss="info")
def an_outage_that_goes_on(fault):
    return Files().put(STOP_LOG, exits(World(), 0, 127, 127) if fault else exits(World(), 127, 127, 0))


@case("setup.missing-program", "error", "127", near_miss="info")
def an_outage_that_is_over_and_left_a_run_stalled(fault):
    world = World()
    before = exits(world, 127)
    world.tick(7_200_000, 7_200_001)
    run = SdkRun(world, session=True, legacy=True).create().task("draft")
    return run.files().put(STOP_LOG, before + exits(world, 127 if fault else 0, 0))


@case("journal.ulid-order", "error", "event 3", "refuses", verdict="fail")
def ulids_out_of_order(fault):
    files = started().task("draft").files()
    return files.rename("000003.*", f"{run_folder(files)}/journal/000003.{('0' if fault else '7') * 26}.json")


@case("journal.misnamed", "error", "notes.json", verdict="fail")
def misnamed(fault):
    files = waiting().files()
    return files.put(f"{run_folder(files)}/journal/notes.{'json' if fault else 'txt'}", "{}")


@case("sdk.lock", "warning", "names no process")
def an_empty_lock(fault):
    files = waiting().files()
    return files.put(f"{run_folder(files)}/run.lock{'' if fault else '.stale'}", "")


@case("sdk.command-failed", "error", "RUN_STILL_ACTIVE", "is live")
def a_refusal(fault):
    return Files().put(
        "out.json", {"error": "RUN_STILL_ACTIVE" if fault else "CART_EMPTY", "message": "It is live"}
    )


@case("transport.bypassed", "error", "api.openai.com", "foundry-openai", verdict="fail")
def refused_by_another_host(fault):
    host = "api.openai.com" if fault else "team.openai.azure.com"
    return launched(stderr=f"ERROR: status 401 Unauthorized, url: https://{host}/v1/responses")


@case("provider.auth", "error", "Invalid API key")
def refused_on_stdout(fault):
    result = '{"type": "result", "is_error": true, "result": "Invalid API key"}'
    return launched(stdout=result if fault else "I added a test for the invalid API key error.")


@case("agent.launch-failed", "error", "Error: bad settings (E_CONFIG)")
def a_json_error_on_stdout(fault):
    error = '{"trace": "%s", "error": {"message": "bad settings", "code": "E_CONFIG"}}' % ("0" * 400)
    return launched(stdout=f"Error: {error}", stderr="[amux launch] starting") if fault else live_stack()


@case("sdk.failed-gate", "error", "2 failed | 96 passed", is_alone=True)
def failing_tests_behind_a_pipe(fault):
    run = started()
    effect = run.request("gate", "shell", shell={"command": "npm test | tail -4"})
    summary = (
        "Tests  2 failed | 96 passed (98)" if fault else "✓ retries 2 failed uploads\nTests  98 passed (98)"
    )
    return run.resolve(effect, shell_result(0) | {"stdout": summary}).complete().files()


@case("sdk.unapproved", "warning", "Deploy to staging?")
def a_later_question_that_only_sounds_alike(fault):
    run = started().task("deploy-to-staging", "breakpoint", {"response": "No, not yet"})
    return (
        run.task("deploy" if fault else "revise")
        .task("deploy-to-production", "breakpoint")
        .complete()
        .files()
    )


@case("sdk.unapproved", "warning", "went on although")
def a_refusal_in_a_run_that_is_still_going(fault):
    return (
        started()
        .task("ship", "breakpoint", {"option": "Reject"})
        .task("deploy" if fault else "rework")
        .files()
    )


@case("sdk.unapproved", "error", "nobody answered")
def a_breakpoint_that_timed_out(fault):
    answer = {"response": "", "timedOut": True} if fault else {"response": "No problem"}
    return started().task("ship", "breakpoint", answer).complete().files()


@case("sdk.not-posted", "warning", "a breakpoint", "output.json")
def an_answer_that_was_never_posted(fault):
    files = waiting("breakpoint").files()
    answer = f"{run_folder(files)}/tasks/{files.ids.effects[0]}/output.json"
    return files.put(answer, REFUSAL) if fault else files


@case("sdk.repeated-request", "warning", "3 times", verdict="fail")
def a_retry_loop_that_gave_up(fault):
    run = started()
    effects = [run.request("migrate", title=f"Migrate, part {number}") for number in range(3)]
    files = run.fail("gave up after 3 attempts").files()
    for number, effect in enumerate(effects):
        inputs = {"attempt" if fault else "shard": number}
        files.edit_json(f"{effect}/task.json", lambda task, inputs=inputs: task.update(inputs=inputs))
    return files


@case("sdk.failed-gate", "warning", "exit code 1", near_miss="info")
def a_command_that_only_asks(fault):
    run = started()
    effect = run.request(
        "check", "shell", shell={"command": "npm run check" if fault else "git diff --quiet"}
    )
    return run.resolve(effect, {"exitCode": 1}).task("commit").complete().files()


@case("sdk.dead", "error", "is dead", near_miss="warning")
def an_error_that_nothing_has_iterated(fault):
    return started(legacy=not fault).task("draft", error="no template").files()


@case("sdk.failed", "error", "Command failed: make … a.c:3: error: no x")
def a_long_error(fault):
    error = "Command failed: make\n" + "compiling\n" * 50 + "a.c:3: error: no x\n" + "    at run (a.js:1:1)\n"
    return (started().fail(error) if fault else finished()).files()


@case("provider.auth", "error", "401")
def a_warning_before_the_real_error(fault):
    refusal = "status 401 Unauthorized\n"
    return launched(stderr=f"ERROR: {refusal}" if fault else f"WARN {refusal}Error: ENOSPC: no space left\n")


@case("transport.rejected", "error", "The proxy, not the provider")
def a_refusal_from_this_machine(fault):
    host = "127.0.0.1:4000" if fault else "team.openai.azure.com"
    return launched(stderr=f"POST http://{host}/v1/responses\nError: 401 Unauthorized")


@case("setup.missing-program", "error", "127", near_miss="info")
def an_outage_of_a_hook_that_the_run_has(fault):
    run = started(session=True, harness="claude-code" if fault else "pi", legacy=True).task("draft")
    return run.files().put(STOP_LOG, exits(run.world, 127))
