import itertools

from builder import SdkRun, shell_result
from evtui.analysis.sdk import last_checks


def test_a_recovered_error_is_quoted_also_where_it_is_plain_text(diagnosed):
    run = SdkRun().create().event("RUN_FAILED", {"error": "disk full"}).task("again").complete()
    [finding] = [each for each in diagnosed(run.files()).findings if each.rule == "sdk.caught-error"]
    assert "“disk full”" in finding.message


def test_the_work_on_failed_tasks_grows_in_proportion(diagnosed, monkeypatch):
    looked_at, check_of = [], last_checks.check_of
    monkeypatch.setattr(last_checks, "check_of", lambda effect: looked_at.append(effect) or check_of(effect))
    run = SdkRun().create()
    for number, letters in enumerate(itertools.product("bcdfghklmn", repeat=2)):
        run.task(f"test-{''.join(letters)}x", "shell", shell_result(number % 2, "Ran the suite."))
    assert diagnosed(run.complete().files()).cause.rule == "sdk.failed-gate"
    assert 100 <= len(looked_at) <= 500
