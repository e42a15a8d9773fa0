"""Only a test is held to the checklist, unless the user asks."""

import pytest

import evtui as api
from builder import SdkRun, bundle, live_stack, stack
from tests.driver import explore


@pytest.fixture
def own(on_disk):
    return on_disk(SdkRun(session=True).create().task("lint").complete().stop_hook().files())


@pytest.mark.parametrize("format", ["text", "markdown", "junit"])
def test_own_runs_have_no_audit(own, evtui, format):
    ran = evtui("check", own, "--format", format)
    assert (ran.code, "audit" in ran.out.lower(), "sdk-run-loop" in ran.out) == (0, False, False)


def test_the_json_keeps_its_fields(own, evtui):
    (scenario,) = evtui("check", own, "--format", "json").json["scenarios"]
    assert scenario["findings"] == []
    assert scenario["audit"]["primaryPath"] == "sdk-run-loop"
    assert scenario["audit"]["items"]


@pytest.mark.parametrize(
    ("asking", "code"), [(["--audit"], 0), (["--strict"], 1), (["--fail-on", "coverage"], 1)]
)
def test_asking_for_it(own, evtui, asking, code):
    ran = evtui("check", own, *asking)
    assert (ran.code, "\nAudit\n" in ran.out) == (code, True)


def test_asking_for_it_in_python_after_a_plain_check(own):
    with api.load(own) as evidence:
        reports = [
            evidence.check(),
            evidence.check(strict=True),
            evidence.check(audit=True),
            evidence.check(),
        ]
    assert [(report.passed, len(report.scenarios[0].findings)) for report in reports] == [
        *((True, 0), (False, 1), (True, 1), (True, 0))
    ]


@pytest.mark.parametrize("files", [stack(), live_stack(), bundle()], ids=["scenario", "lane", "bundle"])
def test_a_test_and_a_bundle_have_it(evtui, files):
    out = evtui("check", files).out
    assert "\nAudit: " in out and "\n  missing " not in out
    assert "\n  missing " in evtui("check", files, "--audit").out


def test_a_baseline_does_not_take_an_audit_that_did_not_run_for_a_fix(own, evtui, tmp_path):
    (tmp_path / "old.json").write_text(evtui("check", own, "--audit", "--format", "json").out)
    assert "0 new, 0 known, 0 fixed" in evtui("check", own, "--baseline", tmp_path / "old.json").out


@pytest.mark.large
@pytest.mark.parametrize("asked", [False, True])
async def test_the_explorer_and_the_page(own, evtui, tmp_path, asked):
    async with explore(own, view="findings", audit=asked) as screen:
        assert ("Audit" in screen.text) == asked
    evtui("export", own, "--out", tmp_path / "page.html", *(["--audit"] if asked else []))
    assert ("Audit" in (tmp_path / "page.html").read_text()) == asked
