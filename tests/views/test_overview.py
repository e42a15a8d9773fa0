import pytest

from builder import Files, World, stack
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


@pytest.mark.large
def test_the_count_by_cause_comes_first_and_the_cursor_starts_on_a_failure(matrix):
    diagnoses = matrix(None, "no_session_id", "provider_quota", "provider_quota")
    rows = shown(diagnoses)
    assert [row.text for row in rows[:2]] == [
        "✗ 3 failed: 2 provider quota, 1 session correlation",
        "✓ 1 passed",
    ]
    assert [row.link.scenario for row in members(rows)] == ["job-02", "job-03", "job-01", "job-00"]
    first = next(row for row in rows if row.selectable)
    assert first.record == diagnoses[2].cause.evidence[0].record.id
    assert first.text.split() == ["✗", "job-02", diagnoses[2].facts.model]
    assert diagnoses[2].cause.message[:40] in rows[rows.index(first) + 1].text


@pytest.mark.large
def test_what_every_lane_shares_is_said_once(matrix):
    text = "\n".join(row.text for row in shown(matrix(None, "no_session_id", "provider_quota")))
    assert "All have agent-mux-plugin · claude · SDK 5.0.0" in text
    assert text.count("SDK 5.0.0") == 1


def test_coverage_names_what_a_pass_covers_and_folds_the_rest(matrix):
    coverage = {row.key: row for row in shown(matrix("stream_cut", None))}
    assert "✓ covered" in coverage["coverage:P9"].text and coverage["coverage:P9"].link.scenario == "job-01"
    assert "coverage:P10" not in coverage and coverage["not covered"].expanded is False


def test_an_error_beside_the_root_cause_is_not_hidden(opened):
    world = World()
    files = Files().merge(stack(), "good").merge(stack("run_failed", seed=1), "bad")
    files.put("bad/settings.json", {"apiKey": world.fake_secret()})
    (other,) = [row for row in shown(opened(files).diagnoses()) if row.link and row.key.startswith("apart:")]
    assert other.link.scenario == "bad" and "settings.json" in other.text
