"""The commands depend on the release and on where the run is. `tests/real_sdk` runs them."""

import re
import shlex

import pytest

from builder import Files, SdkRun, World, live_stack, stack
from tests.rules.cases import CASES, run_folder
from tests.rules.cases.in_the_field import family

RELEASES = {"0.0.187": {"legacy": True}, "5.0": {}, "6.0": {}}


def run_of(release, **options):
    return SdkRun(
        World(version="aug" if release == "6.0" else "may"), **RELEASES[release], **options
    ).create()


def programs(finding, choice=None):
    """Of its fix, or of the choice whose label has these words. Then it must have no fix."""
    commands = finding.fix
    if choice:
        assert commands == ()
        (commands,) = (each.commands for each in finding.choices if choice in each.label)
    return [words[1] if words[0] == "babysitter" else words[0] for words in map(shlex.split, commands)]


def lost_session(**options):
    run = SdkRun(session=True, **options).create()
    run.request("draft")
    run.session.close("no_run_id")
    return run.files()


@pytest.mark.parametrize(
    ("release", "expected"),
    [("0.0.187", ["run:iterate"]), ("6.0", ["mkdir", "mv", "run:repair-journal", "run:iterate"])],
)
def test_a_failed_run_goes_on_as_its_release_allows(diagnosed, release, expected):
    cause = diagnosed(run_of(release).task("draft").fail("x is not defined", "ReferenceError").files()).cause
    assert programs(cause, "corrected the process") == expected
    assert "changelog.cjs:14" in cause.advice
    assert ("changes the journal" in cause.advice) == ("mv" in expected)


def test_a_thrown_error_is_recovered_before_the_next_iteration(diagnosed):
    cause = diagnosed(run_of("6.0").task("draft").runtime_error("null").files()).cause
    assert programs(cause, "corrected the process") == ["run:recover-process-error", "run:iterate"]


@pytest.mark.parametrize("release", RELEASES)
def test_only_a_release_that_can_halt_is_told_to_and_never_as_a_success(diagnosed, release):
    run = run_of(release, session=True)
    run.request("draft")
    for _ in range(6):
        run.stop_hook()
    advice = diagnosed(run.files()).cause.advice
    assert ("run:halt with --final-status failed" in advice) == (release == "6.0")


def test_a_parent_is_never_iterated_from_a_shell(diagnosed):
    assert programs(diagnosed(family(caught=False)).cause, "child run is fixed")[-1] == "run:repair-journal"


def test_nothing_but_the_repair_is_offered_while_the_journal_is_refused(diagnosed):
    files = SdkRun().create().task("draft").files()
    cause, stall = diagnosed(files.put(f"{run_folder(files)}/journal/notes.json", {})).findings
    assert (programs(cause), stall.caused_by, stall.fix) == (["mkdir", "mv", "run:iterate"], cause.id, ())


@pytest.mark.parametrize(
    ("root", "folder"),
    [(".a5c/runs", ".a5c/runs"), ("home/.a5c/runs", "~/.a5c/runs"), ("my app/.a5c/runs", "my app/.a5c/runs")],
)
def test_the_folder_is_as_the_project_sees_it(diagnosed, root, folder):
    files = SdkRun(root=root).create().files()
    (command,) = diagnosed(files).cause.fix
    assert shlex.split(command) == ["babysitter", "run:iterate", f"{folder}/{files.ids.sdk_run}"]
    assert "'~" not in command


@pytest.mark.parametrize("opened_part", ["", ".a5c", "{run}"])
def test_it_is_the_same_whichever_part_was_opened(diagnosed, on_disk, opened_part):
    files = SdkRun().create().files()
    path = on_disk(files) / opened_part.format(run=run_folder(files))
    assert diagnosed(path).cause.fix == (f"babysitter run:iterate {run_folder(files)}",)


def test_it_is_the_same_in_a_matrix_and_in_an_archive(opened, tmp_path):
    files = SdkRun().create().files()
    files.zip(tmp_path / "a.zip")
    files.write(tmp_path / "b")
    found = opened(tmp_path / "a.zip", tmp_path / "b", each=True).diagnoses()
    assert [each.cause.fix for each in found] == [(f"babysitter run:iterate {run_folder(files)}",)] * 2


def test_a_runs_folder_in_a_subproject_is_given_whole(diagnosed):
    (command,) = diagnosed(lost_session(root="web/.a5c/runs").put(".a5c/logs/x.txt", "x")).cause.fix
    assert command.endswith('--state-dir ~/.a5c/state --runs-dir "$PWD"/web/.a5c/runs')


@pytest.mark.parametrize("id", ["--force", "$(reboot)", "a b", "x\x1b[2J"])
def test_an_id_that_is_no_plain_word_gets_no_command(diagnosed, id):
    cause = diagnosed(lost_session(run_id=id)).cause
    assert (cause.rule, cause.fix) == ("session.inactive", ())


def test_a_folder_with_shell_syntax_stays_one_word(diagnosed):
    (command,) = diagnosed(SdkRun(run_id="it's $(x); y").create().files()).cause.fix
    assert shlex.split(command)[2:] == [".a5c/runs/it's $(x); y"]


def test_a_value_with_a_secret_is_not_posted_masked(diagnosed):
    run = SdkRun().create().task("draft", value={"key": "ghp_" + "a1B2c3D4e5F6" * 3})
    files = run.files().remove("000003.*", "state.json")
    (finding,) = [finding for finding in diagnosed(files).findings if finding.rule == "sdk.not-posted"]
    assert finding.fix == ()


def test_an_inherited_id_is_mended_by_binding_the_true_session(diagnosed):
    files = stack("stale_session_env").remove("scenario.json")
    (command,) = diagnosed(files).cause.fix
    assert f"session:resume --session-id {files.ids.session} --run-id {files.ids.sdk_run}" in command


def test_checks_that_failed_for_want_of_a_run_have_one_cause(diagnosed):
    rows = "".join(
        f"| ✗ | babysitter-{name} | no .a5c/runs/ directory found |\n" for name in ("run", "proof")
    )
    files = live_stack("failed_verification")
    report = files.find("verification-report.md")
    head = files[report].partition("| ✗")[0]
    causes = [f for f in diagnosed(files.put(report, head + rows)).findings if f.role == "cause"]
    assert [cause.message.partition(".")[0] for cause in causes] == ["The agent created no Babysitter run"]


def test_a_project_that_was_copied_beside_its_home_folder_is_the_project(diagnosed):
    (command,) = diagnosed(lost_session(root="app/.a5c/runs")).cause.fix
    assert command.endswith("--state-dir ~/.a5c/state")


def test_a_failure_that_a_later_run_got_past_says_so(diagnosed):
    failed = SdkRun().create().task("draft", error="no template").fail("no template")
    later = SdkRun(failed.world).create().task("draft").complete()
    assert diagnosed(failed.files().merge(later.files())).cause.advice.startswith(
        f"A later run of this process, {later.id}"
    )


def test_what_cannot_be_told_is_not_said_beneath_a_known_cause(diagnosed):
    files = SdkRun(harness="codex").create().task("draft").files()
    assert "Cannot tell" in diagnosed(files).cause.message
    _, stall = diagnosed(files.put(f"{run_folder(files)}/journal/notes.json", {})).findings
    assert "Cannot tell" not in stall.message


def with_output(value):
    run = run_of("6.0")
    effect = run.request("verify")
    return run.files().put(f"{run_folder(run.files())}/tasks/{effect}/output.json", value)


@pytest.mark.parametrize(
    "value",
    [
        {"success": False},
        {"failed": 3},
        {"exitCode": 2},
        {"status": "error"},
        {"error": "no template"},
        {"name": "TypeError", "message": "no template", "stack": "at draft"},
        {"value": {"ok": False}},
    ],
)
def test_an_output_that_reports_a_failure_is_not_posted_without_a_decision(diagnosed, value):
    cause = diagnosed(with_output(value)).cause
    assert programs(cause, "hand the process") == ["task:post", "run:iterate"]
    assert programs(cause, "fail the task") == ["task:post"]
    assert programs(cause, "again") == ["mkdir", "mv"]
    assert programs(diagnosed(with_output({"success": True, "failed": 0})).cause) == [
        "task:post",
        "run:iterate",
    ]


@pytest.mark.parametrize("has_ended", [False, True])
def test_on_6_0_a_session_is_seen_to_be_held_after_the_new_run_has_begun(diagnosed, has_ended):
    world = World(version="aug")
    old = SdkRun(world, session=True).create()
    old.request("draft")
    new = SdkRun(world, session=True).create()
    new.task("draft").complete() if has_ended else new.request("draft")
    findings = diagnosed(new.files().replace(new.id, old.id, "state/*.md")).findings
    held = [finding for finding in findings if finding.rule == "session.held-by-old-run"]
    assert [programs(finding) for finding in held] == ([] if has_ended else [["session:resume"]])


def test_no_finding_of_a_locked_run_has_a_fix_that_drives_it(diagnosed):
    files = run_of("6.0").task("draft").files()
    assert programs(diagnosed(files).cause) == ["run:iterate"]
    files.put(f"{run_folder(files)}/run.lock", {"pid": 4242, "owner": "runtime:orchestrateIteration"})
    findings = {finding.rule: finding for finding in diagnosed(files).findings}
    assert programs(findings["sdk.lock"], "4242 has ended") == ["run:iterate"]
    assert programs(findings["sdk.unfinished"], "4242 has ended") == ["run:iterate"]
    assert findings["sdk.unfinished"].advice.startswith("Process 4242 holds the run's lock")


@pytest.mark.parametrize(
    ("folder", "is_ci"),
    [("/home/runner/work/shop/shop", True), ("D:\\a\\shop\\shop", True), ("/home/runners/shop", False)],
)
def test_a_run_from_a_ci_runner_gets_advice_for_the_test(diagnosed, folder, is_ci):
    world = World(version="aug")
    world.cwd = folder
    cause = diagnosed(lost_session(world=world)).cause
    assert (cause.fix == (), "Give the test" in cause.advice) == (is_ci, is_ci)


GOES_ON = re.compile(
    r"(?i)resume (?:the session|it)|session:resume|tell the agent|iterate it|repair|in this run"
)


@pytest.mark.parametrize(
    "case",
    [case for case in CASES if not case.follow and not case.rule.startswith(("replay.", "bundle."))],
    ids=lambda case: case.build.__name__,
)
@pytest.mark.large
def test_no_finding_in_a_tests_artifacts_says_how_to_go_on_with_its_run(diagnosed, case):
    files = Files({"scenario.json": stack()["scenario.json"], **case.build(True)})
    findings = [finding for finding in diagnosed(files).findings if finding.severity != "info"]
    assert [
        (each.rule, each.advice) for each in findings if each.commands or GOES_ON.search(each.advice)
    ] == []


def test_a_finding_that_names_only_sessions_has_no_fix_in_a_tests_artifacts(diagnosed):
    files = stack("stale_session_env")
    cause = diagnosed(files).cause
    assert (cause.rule, cause.fix) == ("session.inherited-id", ())
