import pytest

import evtui
from builder import stack


def test_the_public_names():
    names = [
        "Evidence",
        "EvtuiError",
        "Finding",
        "QueryError",
        "Replay",
        "Report",
        "ScenarioReport",
        "__version__",
        "check",
        "load",
        "replay",
    ]
    assert evtui.__all__ == names
    assert all(getattr(evtui, name) for name in names)


@pytest.mark.large
def test_check(on_disk):
    files = stack("run_failed")
    folder = on_disk(files)
    report = evtui.check(folder)
    assert not report.passed
    assert report.scenarios[0].cause.failure_class == "sdk_run"
    assert files.ids.error in str(report)
    assert evtui.check(folder, ignore=["sdk_run"]).passed
    assert evtui.Report.model_validate_json(report.model_dump_json()) == report


def test_query(on_disk):
    with evtui.load(on_disk(stack())) as evidence:
        assert evidence.query("SELECT DISTINCT status FROM effects") == [{"status": "ok"}]
        assert evidence.check().scenarios[0].cause is None
        with pytest.raises(evtui.QueryError):
            evidence.query("nope")


def test_nothing_to_load(tmp_path):
    with pytest.raises(evtui.EvtuiError, match="no files"):
        evtui.load(tmp_path)
