import pytest

from builder import Files, SdkRun, World, stack
from evtui.views import overview


@pytest.fixture
def matrix(opened):
    def open_matrix(*faults):
        files = Files()
        for number, fault in enumerate(faults):
            files.merge(stack(fault, seed=number, complete=True), f"job-{number:02}")
        return opened(files).diagnoses()

    return open_matrix


def shown(diagnoses, *toggled, width=100):
    return overview.rows(diagnoses, width, frozenset(toggled))


def members(rows):
    return [row for row in rows if row.link and row.key.startswith("group:")]


def test_the_count_by_cause_comes_first_and_the_cursor_starts_on_a_failure(matrix):
    diagnoses = matrix(None, "no_session_id", "provider_quota", "provider_quota")
    rows = shown(diagnoses)
    assert [row.text for row in rows[:2]] == [
        "✗ 3 failed: 2 provider quota, 1 session correlation",
        "✓ 1 passed",
    ]
    assert [row.link.scenario for row in members(rows)] == ["job-02", "job-03", "job-01", "job-00"]
    first = next(row for row in rows if row.selectable)
    assert first.record == diagnoses[2].cause.evidence[0].record
    for fact in ("✗ job-02", "agent-mux-plugin", "claude", diagnoses[2].facts.model, "SDK 5.0.0"):
        assert fact in first.text
    assert diagnoses[2].cause.message[:40] in rows[rows.index(first) + 1].text


def test_coverage_names_what_a_pass_covers_and_what_is_left_out(matrix):
    coverage = {row.key: row for row in shown(matrix("stream_cut", None))}
    assert "✓ covered" in coverage["coverage:P9"].text and coverage["coverage:P9"].link.scenario == "job-01"
    assert "left out" in coverage["coverage:P10"].text and "Codex" in coverage["coverage:P10"].text


def test_a_store_lists_its_runs_and_counts_its_bare_folders(opened):
    world = World()
    failed = [SdkRun(world).create().task("deploy", error="no route").fail("no route") for _ in range(12)]
    SdkRun(world).create().task("build").complete()
    for _ in range(5):
        SdkRun(world, process="bare-run").create()
    diagnoses = opened(world.files()).diagnoses()
    rows = shown(diagnoses)
    assert "5 empty bare-run folders" in rows[2].text
    more = next(row for row in rows if row.expanded is False)
    assert "7 more" in more.text and len(members(rows)) == 6
    listed = members(shown(diagnoses, more.key))
    assert [row.identifier.value for row in listed[:12]] == [run.id for run in reversed(failed)]
    assert [row.link.view for row in listed[-2:]] == ["findings", "graph"]


def test_an_error_beside_the_root_cause_is_not_hidden(opened):
    world = World()
    files = Files().merge(stack(), "good").merge(stack("run_failed", seed=1), "bad")
    files.put("bad/settings.json", {"apiKey": world.fake_secret()})
    (other,) = [row for row in shown(opened(files).diagnoses()) if row.link and row.key.startswith("apart:")]
    assert other.link.scenario == "bad" and "settings.json" in other.text
