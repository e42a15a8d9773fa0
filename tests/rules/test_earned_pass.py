"""A PASS, a tick and `certain` each need evidence."""

import pytest

from builder import (
    ClaudeSession,
    CodexThread,
    GeminiChat,
    Hooks,
    SdkRun,
    World,
    live_stack,
    shell_result,
    stack,
)
from builder.world import DAY_MS
from evtui.views.graph import pane as graph_pane
from evtui.views.run import pane as run_pane

RED, GREEN = shell_result(1, "2 failed, 9 passed\n"), shell_result(0, "11 passed\n")


def completed(*tasks, output=None):
    """A task is its name, or that with what its command returned."""
    run = SdkRun().create()
    for number, task in enumerate(tasks):
        if isinstance(task, str):
            run.task(task)
        elif task[0].endswith("?"):
            run.resolve(run.request(f"ask-{number}", "breakpoint", title=task[0][:-1]), task[1])
        else:
            run.task(task[0], "shell", task[1])
    return run.complete(output).files()


NO, YES = {"approved": False}, {"approved": True}


@pytest.mark.parametrize(
    ("tasks", "verdict"),
    [
        ([("unit-tests", RED)], "fail"),
        ([("unit-tests", RED), "commit"], "fail"),
        ([("unit-tests", RED), ("build", shell_result(0))], "fail"),
        ([("unit-tests", RED), "fix", ("unit-tests", GREEN)], "pass"),
        ([("unit-tests", GREEN), "refactor", ("unit-tests", RED), "notes"], "fail"),
        ([("unit-tests", RED), ("smoke", GREEN)], "pass"),
        ([("red-tests", RED), "implement"], "pass"),
        (["fix", ("verify-repro", RED)], "fail"),
        ([("unit-tests", RED), ("stop-test-db", shell_result(0))], "fail"),
        ([("Approve the changes?", NO), "merge-pr"], "fail"),
        ([("failing-step", shell_result(3))], "fail"),
        ([("fix-failing-tests", RED), "commit"], "fail"),
        ([("compile", shell_result(2)), "notes"], "fail"),
        ([("compile", shell_result(2)), "fix", ("unit-tests", GREEN)], "pass"),
        ([("lint", shell_result(1)), "notes"], "pass"),
        (["notes", ("publish", shell_result(1))], "fail"),
        (["draft", ("Ship it?", NO)], "fail"),
        (["draft", ("Ship it?", {})], "fail"),
        (["draft", ("Ship it?", YES)], "pass"),
        (["draft", ("Ship it?", {"option": "Request changes"})], "fail"),
        (["draft", ("Any more changes?", {"response": "No, looks good"})], "pass"),
        ([("Ship it to production?", NO), "deploy"], "fail"),
        ([("Add a logo too?", NO), "draft"], "pass"),
        ([("Deploy to production?", NO), "deploy"], "fail"),
        ([("Add a logo too?", NO), "draft", ("Ship it?", YES)], "pass"),
    ],
    ids=lambda value: (
        value if isinstance(value, str) else ",".join(t if isinstance(t, str) else t[0] for t in value)
    ),
)
def test_a_completed_run_is_judged_by_its_last_reports(diagnosed, tasks, verdict):
    diagnosis = diagnosed(completed(*tasks))
    assert (diagnosis.verdict, diagnosis.runs[0].verdict) == (verdict, verdict)
    if verdict == "pass":
        assert not [f.advice for f in diagnosis.findings if "trust" in f.advice or "Do not" in f.advice]


def test_tests_that_ran_side_by_side_do_not_excuse_each_other(diagnosed):
    run = SdkRun().create()
    unit, smoke = run.request("unit-tests", "shell"), run.request("smoke-tests", "shell")
    assert diagnosed(run.resolve(unit, RED).resolve(smoke, GREEN).complete().files()).verdict == "fail"


@pytest.mark.parametrize(("task", "verdict"), [("unit-tests", "fail"), ("fetch-logo", "pass")])
def test_a_caught_error_of_the_last_tests_fails_the_run(diagnosed, task, verdict):
    run = SdkRun().create().task(task, "shell", error="exit 1").task("notes").complete()
    assert diagnosed(run.files()).verdict == verdict


@pytest.mark.parametrize(
    ("output", "verdict"),
    [
        ({"success": False}, "fail"),
        ({"status": "aborted"}, "fail"),
        ({"success": True, "testsFailed": 2}, "fail"),
        ({"success": True, "failed": 2}, "pass"),
        ({"success": True}, "pass"),
        ({"allTestsPass": False}, "fail"),
        ({"error": "could not deploy"}, "fail"),
        ({"success": True, "error": "one retry"}, "pass"),
        ({"converged": False}, "fail"),
        ({"passed": True, "aborted": True}, "fail"),
        ({"failedTests": ["adds"]}, "fail"),
        ({"failedTests": []}, "pass"),
        ({"initialTestsPassed": False, "testsPassed": True}, "pass"),
    ],
    ids=str,
)
def test_what_the_process_returned_counts(diagnosed, output, verdict):
    assert diagnosed(completed("draft", output=output)).verdict == verdict


def test_the_headline_of_a_pass_counts_its_warnings(evtui):
    files = completed(("lint", shell_result(1)), "notes")
    assert evtui("check", files).out.splitlines()[0] == "PASS  evidence  with 1 warning"
    assert "PASS with 1 warning" in evtui("check", files, "--format", "markdown").out.splitlines()[0]
    assert evtui("check", completed("notes")).out.splitlines()[0] == "PASS  evidence"


def test_a_warning_in_the_baseline_does_not_excuse_an_error(evtui, tmp_path):
    old = tmp_path / "old.json"
    old.write_text(evtui("check", completed(("lint", RED), ("smoke", GREEN)), "--format", "json").out)
    assert evtui("check", completed(("lint", RED)), "--baseline", old).code == 1
    old.write_text(evtui("check", completed(("lint", RED)), "--format", "json").out)
    assert evtui("check", completed(("lint", RED)), "--baseline", old).code == 0


@pytest.mark.parametrize("harness", [ClaudeSession, CodexThread, GeminiChat])
@pytest.mark.parametrize("stop", ["first prompt", "call", "result", "next prompt", None])
def test_a_session_that_stops_in_mid_turn_is_incomplete(diagnosed, harness, stop):
    session = harness().prompt("Why does it fail?")
    if stop == "call":
        session.start("make test")
    elif stop != "first prompt":
        session.shell("make test")
    if stop in ("next prompt", None):
        session.say("A typo.")
    if stop == "next prompt":
        session.prompt("Mend it.")
    assert diagnosed(session.files()).verdict == ("incomplete" if stop else "pass")


def test_a_command_of_the_harness_after_the_reply_opens_no_turn(diagnosed):
    session = ClaudeSession().prompt("Why?").say("A typo.").prompt("<command-name>/exit</command-name>")
    assert diagnosed(session.files()).verdict == "pass"


@pytest.mark.parametrize("prompt", ["<task>Mend it.</task>", "/tmp is full, clean it"])
def test_a_prompt_that_only_looks_like_a_command_opens_a_turn(diagnosed, prompt):
    assert (
        diagnosed(ClaudeSession().prompt("Why?").say("A typo.").prompt(prompt).files()).verdict
        == "incomplete"
    )


def test_the_agent_that_runs_evtui_is_not_stuck(diagnosed):
    session = ClaudeSession().prompt("How did it go?")
    session.start("evtui check --run last")
    assert diagnosed(session.files()).verdict == "pass"


def test_an_old_session_counts_only_if_it_is_named(on_disk, evtui):
    old = ClaudeSession().prompt("Go.").interrupt("make")
    old.world.now += 2 * DAY_MS
    new = ClaudeSession(old.world, old.world.uuid()).prompt("Hi.").say("Hello.")
    folder = on_disk(new.files())
    assert evtui("check", folder).code == 0
    assert evtui("check", folder / old.path, folder / new.path).code == 1


@pytest.mark.parametrize(("has_ended", "state", "hooks"), [(False, "failed", "failed"), (True, "same", "ok")])
def test_a_stop_hook_that_found_no_run_gets_no_tick(diagnosed, has_ended, state, hooks):
    run = SdkRun(session=True).create().task("draft").stop_hook()
    run = run.complete() if has_ended else run.task("check")
    run.session.stop_without_run()
    diagnosis = diagnosed(run.files().remove(run.session.path))
    (chain,) = diagnosis.session_chains
    assert (chain.hops[-1].name, chain.hops[-1].state) == ("stop log", state)
    assert {layer.layer: layer.status for layer in diagnosis.layers}["hooks"] == hooks


def test_a_layer_with_an_error_gets_no_tick(diagnosed):
    layers = {layer.layer: (layer.status, layer.word) for layer in diagnosed(stack("failed_gate")).layers}
    assert (layers["SDK"], layers["gateway"]) == (("failed", "completed, 1 error"), ("ok", "completed"))


@pytest.mark.parametrize(
    ("headers", "status"),
    [({"Authorization": "Basic dXNlcjpwYXNzd29yZA=="}, "violated"), ({"Authorization": "[REDACTED]"}, "met")],
)
def test_the_audit_does_not_overlook_what_was_masked(diagnosed, headers, status):
    items = diagnosed(stack().put("request.json", {"headers": headers})).audit.items
    assert [item.status for item in items if item.id == "redaction.secrets"] == [status]


@pytest.mark.parametrize("fault", ["stop_hook_silent", "stop_hook_spin"])
def test_an_upload_without_its_dot_folders_says_so(diagnosed, fault):
    assert diagnosed(stack(fault)).cause.certainty == "certain"
    cause = diagnosed(stack(fault).remove(".a5c/*")).cause
    assert (cause.certainty, cause.fix) == ("likely", ())
    assert ".a5c/runs/" in cause.message
    assert "include-hidden-files" in cause.advice
    assert "go on" not in cause.advice


@pytest.mark.parametrize("variable", ["HOOKS_PROXY_SESSION_ID", "AGENT_SESSION_ID"])
def test_the_variable_that_holds_the_stale_id_is_blamed(diagnosed, variable):
    world = World()
    stale = world.uuid()
    files = Hooks(world, adapter="gemini", resolved=stale).invoke("before").files()
    files.edit_json("hooks-mux-gemini-*", lambda event: event["env"].update(input={variable: stale}))
    cause = diagnosed(files).cause
    assert cause.advice.startswith(f"Unset {variable} ")
    assert (cause.message + cause.advice).count("_SESSION_ID") == 2


@pytest.mark.parametrize("options", [[], ["--ignore", "coverage"], ["--fail-on", "provider"]])
def test_a_rule_that_crashes_exits_with_2(evtui, monkeypatch, options):
    def crash(scenario):
        raise KeyError("x")

    monkeypatch.setattr("evtui.rules.sdk.work.cli_errors", crash)
    assert evtui("check", completed("draft"), *options).code == 2


def test_a_crash_while_loading_exits_with_2(evtui, monkeypatch):
    monkeypatch.setattr("evtui.store.load.placement.place", lambda *_, **__: 1 / 0)
    ran = evtui("check", completed("draft"))
    assert (ran.code, ran.out) == (2, "")
    assert "internal error" in ran.err
    assert "ZeroDivisionError" in ran.err


@pytest.mark.parametrize("lost", ["result.json", "journal/*"])
def test_a_failure_does_not_pass_once_its_record_is_lost(diagnosed, lost):
    assert diagnosed(stack("failed_gate").remove(lost)).verdict in ("incomplete", "fail")


def test_a_process_result_that_is_cut_is_incomplete_and_one_that_git_ignored_is_named(diagnosed):
    files = completed("draft", output={"success": False})
    path = files.find("state/output.json")
    assert diagnosed(files.copy().put(path, '{"success": fa')).verdict == "incomplete"
    assert [each.kind for each in diagnosed(files.remove("state/*")).not_judged] == [
        "results that were not captured"
    ]


@pytest.mark.parametrize(
    ("printed", "verdict"),
    [
        ("=== 1 passed, 1 error in 1.18s ===", "fail"),
        ("=== 1 error in 1.20s ===", "fail"),
        ("error: could not compile `shop` (lib) due to 1 previous error", "fail"),
        ("make: *** [Makefile:2: all] Error 1", "fail"),
        ("[ERROR] Tests run: 12, Failures: 0, Errors: 2, Skipped: 0", "fail"),
        ("BUILD FAILED in 4s", "fail"),
        ("Failed!  - Failed:     2, Passed:    10, Skipped:     0", "fail"),
        ("83% tests passed, 2 tests failed out of 12", "fail"),
        ("sh: 1: vitest: not found", "fail"),
        ("npm error Missing script: test", "fail"),
        ("100% tests passed, 0 tests failed out of 12", "pass"),
        ("[INFO] Tests run: 12, Failures: 0, Errors: 0, Skipped: 0", "pass"),
        ("Found 3 errors (3 fixed, 0 remaining).", "pass"),
        ("Found 2 errors in the sample\n=== 9 passed in 1s ===", "pass"),
    ],
)
def test_what_a_tool_printed_behind_a_pipe_counts(diagnosed, printed, verdict):
    assert diagnosed(completed(("gate", shell_result(0, printed)))).verdict == verdict


@pytest.mark.parametrize(
    ("commands", "verdict"),
    [
        ([("npm test", 1), ("git add src tests && git commit -m fix", 0)], "fail"),
        ([("npm test", 1), ("test -f dist/index.js", 0)], "fail"),
        ([("npm test", 1), ("sed -i s/a/b/ src/a.ts", 0), ("CI=1 npx vitest run", 0)], "pass"),
        ([("npm test", 1), ("make test-db-down", 0)], "fail"),
        ([("npm test", 1), ("npm run lint -- src tests", 0)], "fail"),
        ([("npm test", 1), ("npx playwright merge-reports", 0)], "fail"),
        ([("test -f .eslintrc", 1), ("cp eslintrc.sample .eslintrc", 0)], "pass"),
        ([("rm -r build", 1), ("mkdir out", 0)], "pass"),
        ([("make notes", 0), ("grep -rn TODO src", 1)], "pass"),
    ],
    ids=str,
)
def test_only_a_command_that_runs_tests_reports_on_them(diagnosed, commands, verdict):
    run = SdkRun().create()
    for name, (command, code) in zip(("one", "two", "three"), commands, strict=False):
        run.resolve(run.request(name, "shell", shell={"command": command}), shell_result(code, ""))
    assert diagnosed(run.complete().files()).verdict == verdict


@pytest.mark.parametrize(("last", "verdict"), [("fix-tests", "fail"), ("verify", "pass")])
def test_mending_the_tests_is_not_running_them(diagnosed, last, verdict):
    run = SdkRun().create().task("run-tests", "shell", RED).task("edit")
    assert diagnosed(run.task(last, value={"success": True}).complete().files()).verdict == verdict


def test_a_skipped_test_does_not_excuse_what_lies_beside_it(diagnosed):
    assert diagnosed(live_stack("no_credentials")).verdict == "skip"
    assert diagnosed(live_stack("no_credentials").merge(SdkRun().create().files())).verdict == "incomplete"


def test_the_last_run_is_the_newest_even_if_its_files_are_empty(evtui):
    world = World()
    SdkRun(world).create().complete()
    newest = SdkRun(world).create()
    files = world.files()
    files.update(dict.fromkeys(files.glob(f"{newest.id}/*"), ""))
    ran = evtui("check", files, "--run", "last")
    assert (ran.code, "Not judged: 1 other run." in ran.out) == (1, True)


def test_a_session_whose_last_line_is_cut_is_incomplete(diagnosed):
    session = ClaudeSession().prompt("Why?").say("A typo.")
    assert diagnosed(session.files().append(session.path, '{"type":"user","mess')).verdict == "incomplete"


def test_a_result_printed_alone_is_a_reply(diagnosed):
    printed = ClaudeSession().prompt("Why?").say("A typo.").printed().text("*.jsonl").splitlines()[-1]
    diagnosis = diagnosed({"out.json": printed})
    assert (diagnosis.verdict, diagnosis.findings, diagnosis.layers[0].word) == ("pass", (), "replied")


@pytest.mark.parametrize(
    ("command", "verdict"),
    [("pytest || pytest --lf", "pass"), ("pytest unit || true; pytest e2e || true", "fail")],
)
def test_only_a_retry_in_one_command_excuses_its_first_count(diagnosed, command, verdict):
    run = SdkRun().create()
    effect = run.request("gate", "shell", shell={"command": command})
    assert (
        diagnosed(run.resolve(effect, shell_result(0, "2 failed\n4 passed\n")).complete().files()).verdict
        == verdict
    )


@pytest.mark.parametrize(("answer", "sign"), [(NO, "✗"), ({}, "✗"), (YES, "✓")])
def test_the_graph_and_the_run_view_tick_only_what_ended_well(diagnosed, answer, sign):
    diagnosis = diagnosed(completed("draft", ("Ship it?", answer)))
    graph = graph_pane.rows(diagnosis, 80, frozenset())
    head = run_pane.rows(diagnosis, 80, frozenset(), longest_first=False)[:1]
    graph_text, head_text = (
        "".join(span.text for row in rows for span in row.segments) for rows in (graph, head)
    )
    assert f"{sign} completed" in graph_text and f"{sign} __sdk.breakpoint" in graph_text
    assert f"{sign} completed" in head_text


def test_a_summary_of_hooks_that_were_not_captured_is_no_ending(diagnosed):
    digest = '{"adapter":"claude","phase":"turn.stop","rawEventName":"Stop"}\n'
    assert diagnosed({"hooks.jsonl": digest}).cause.rule == "coverage.no-outcome"
