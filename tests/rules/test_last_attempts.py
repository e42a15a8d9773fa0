"""Only a task's last attempt counts, and only fields that plainly mean failure."""

import pytest

from builder import SdkRun


def warnings(diagnosis):
    return [finding for finding in diagnosis.findings if finding.severity != "info"]


def printed(text):
    return {"exitCode": 0, "stdout": text}


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ({"passed": False}, "passed: false"),
        ({"approved": False}, "approved: false"),
        ({"allTestsPassed": False}, "allTestsPassed: false"),
        ({"success": True, "passed": 102, "failed": 6}, "failed: 6"),
        ({"testResults": {"tests_failed": 2}}, "testResults.tests_failed: 2"),
        ({"status": "FAILED"}, "status: FAILED"),
        (printed("===== 3 failed, 40 passed, 1 warning in 2.10s ====="), "3 failed, 40 passed"),
        (printed("Tests:       1 failed, 7 passed, 8 total"), "1 failed, 7 passed"),
        (printed("  12 passing (3s)\n  \x1b[31m2 failing\x1b[0m\n"), "2 failing"),
        (printed("test result: FAILED. 3 passed; 1 failed; 0 ignored; finished in 0.01s"), "1 failed"),
        (printed("FAIL\texample.org/cart\t0.01s"), "FAIL"),
        (printed("a.ts(3,1): error TS2304: Cannot find name 'x'."), "TS2304"),
        (printed("Ran 4 tests\n\nFAILED (failures=1)"), "failures=1"),
    ],
)
def test_a_reported_failure_in_a_completed_run_is_a_likely_finding(diagnosed, result, words):
    (finding,) = warnings(diagnosed(SdkRun().create().task("check", value=result).complete().files()))
    assert (finding.rule, finding.certainty) == ("sdk.failed-gate", "likely")
    assert words in finding.message


@pytest.mark.parametrize(
    "result",
    [
        {"passed": 12, "failed": 0},
        {"bypassed": False, "firstPass": False, "changed": False},
        {"previouslyFailed": 3, "expectedFailures": 2},
        {"before": {"failed": 6}, "after": {"failed": 0}},
        {"passed": True, "failures": 1},
        {"summary": "Fixed the 6 failed tests."},
        printed("40 passed, 2 xfailed in 2.10s"),
        printed("✓ gives up after 3 failed attempts\nTests: 0 failed, 8 passed"),
    ],
)
def test_other_results_are_none(diagnosed, result):
    assert warnings(diagnosed(SdkRun().create().task("check", value=result).complete().files())) == []


@pytest.mark.parametrize(
    ("failing", "passing", "is_mended"),
    [
        ("run-tests", "run-tests", True),
        ("write-failing-tests", "implement-cart", True),
        ("tests-red", "tests-green", True),
        ("unit-tests", "final-verification", True),
        ("review", "re-review", True),
        ("code-review", "final-review", True),
        ("analyze-logs", "report", True),
        ("unit-tests", "e2e-tests", False),
        ("security-scan", "lint", False),
    ],
)
def test_a_later_attempt_mends_it_and_another_check_does_not(diagnosed, failing, passing, is_mended):
    run = SdkRun().create().task(failing, value={"failed": 6}).task("fix").task(passing, value={"failed": 0})
    assert len(warnings(diagnosed(run.complete().files()))) == (0 if is_mended else 1)


def test_one_task_with_another_command_is_no_retry(diagnosed):
    run = SdkRun().create()
    for command, code in (("npm run lint", 1), ("npm run build", 0)):
        run.resolve(run.request("gate", "shell", shell={"command": command}), {"exitCode": code})
    assert len(warnings(diagnosed(run.complete().files()))) == 1


def test_of_several_failed_attempts_the_last_is_named(diagnosed):
    run = SdkRun().create().task("test", value={"failed": 6}).task("test", value={"failed": 2})
    files = run.complete().files()
    (finding,) = warnings(diagnosed(files))
    assert f"(effect {files.ids.effects[-1]}) was posted as ok but reported failed: 2" in finding.message


def test_failing_tests_in_a_run_that_is_still_under_way_are_no_warning(diagnosed):
    files = SdkRun().create().task("test", value={"failed": 6}).files()
    assert [finding.rule for finding in warnings(diagnosed(files))] == ["sdk.unfinished"]
