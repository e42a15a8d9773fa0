"""Searching every session, tokens and changed files, SQL completion, and the bug report."""

import pytest

from builder import ClaudeSession, CodexThread, World, stack
from builder.month import month_of_runs
from evtui.analysis.agent.changed_files import changed_files
from evtui.views import sql
from evtui.views.graph import pane as graph
from evtui.views.rows import Segment
from evtui.views.run import pane as run_pane
from evtui.views.run import table
from evtui.views.wrapping import clip
from tests.driver import explore

SIZE = (110, 36)


def sessions():
    short = ClaudeSession(World(1)).prompt("Look around").say("Seen.")
    long = ClaudeSession(World(2)).prompt("Fix the total")
    long.edit("shop/cart.py", "total = 0", "total = 1\ncount = 1")
    long.shell("npm publish", "ok").say("Fixed.").compact().prompt("Now the tax")
    helper = long.call("Agent", {"description": "Check"})
    long.subagent().prompt("Check the rates").say("Fine.")
    long.result(helper, "Fine.").edit("shop/cart.py", "tax = 0", "tax = 2").say("Done.")
    return short.files().merge(long.files())


async def test_a_search_on_the_overview_looks_inside_and_leads_to_the_record(on_disk):
    async with explore(on_disk(sessions()), size=SIZE) as screen:
        await screen.press("0")
        await screen.submit("/", "publish")
        assert "1 hit in 1 session" in screen.text and "Look around" not in screen.text
        await screen.press("j", "enter")
        assert "Call Bash: npm publish" in screen.row and "Now the tax" in screen.text
        await screen.submit("f", "ts>noon")
        assert "give a time in UTC" in screen.text and "npm publish" in screen.row


def test_the_overview_sorts_by_tokens_which_are_those_of_sql(opened):
    workspace = opened(sessions())
    (diagnosis,) = workspace.diagnoses()
    _, columns, first, _ = table.rows(diagnosis, 120, table.BY_TOKENS)
    assert "Fresh Cached" in columns.text and "Fix the total" in first.text
    in_sql = "SELECT sum(input_tokens), sum(cache_read_tokens + cache_write_tokens) FROM sessions"
    every = [run.tokens() for run in table.listed_runs(diagnosis)]
    assert next(workspace.query(in_sql).rows) == (sum(t.input for t in every), sum(t.cached for t in every))


def test_a_session_shows_its_tokens_by_turn_and_subagent_and_its_files(opened):
    workspace = opened(sessions())
    (long,) = [
        run for run in table.listed_runs(workspace.diagnoses()[0]) if "total" in run.activity.run.title
    ]
    (diagnosis,) = workspace.within(long.activity.identifier.value).diagnoses()
    rows = run_pane.rows(diagnosis, 100, frozenset({"tokens", "files"}), longest_first=False)
    shares = [row.text[:60].strip() for row in rows if row.key.startswith("share:")]
    assert shares == ["Fix the total", "Context compacted", "Now the tax", "↳ subagent: Check the rates"]
    assert any("at most, 1 compaction" in row.text for row in rows)
    (file,) = [row for row in rows if row.key.startswith("file:")]
    assert file.text.endswith("shop/cart.py +3 −2  2 edits")
    diffs = [block.text for block in run_pane.detail_blocks(diagnosis, file.key)]
    assert diffs == ["-total = 0\n+total = 1\n+count = 1", "-tax = 0\n+tax = 2"]


def test_a_patch_changes_each_of_its_files_and_a_failed_edit_none(diagnosed):
    added = "+y\\n*** Add File: b.py\\n+z"
    patched = CodexThread(World()).prompt("Go").patch("a.py", "x", "y").files().replace("+y", added)
    failed = ClaudeSession(World(1)).prompt("Go")
    failed.result(failed.call("Write", {"file_path": "c.py", "content": "c"}), "EACCES", is_error=True)
    found = changed_files(diagnosed(patched.merge(failed.files())).scenario.transcripts)
    assert {path: [edit.diff for edit in edits] for path, edits in found.items()} == {
        "a.py": ["@@\n-x\n+y"],
        "b.py": ["+z"],
    }


def test_the_graph_says_when_nothing_joins_its_sessions(diagnosed):
    def first_line(files):
        return graph.rows(diagnosed(files), 100, frozenset())[0].text

    assert "Nothing in the evidence joins these 2 sessions" in first_line(sessions())
    assert "Nothing" not in first_line(stack())


async def test_the_run_view_narrows_no_other_view(on_disk):
    async with explore(on_disk(month_of_runs(seed=8, runs=4)), size=SIZE) as screen:
        await screen.press("0", "j", "8")
        assert "shop/rollout" in screen.text and "shop/migrate" not in screen.text
        await screen.press("2")
        assert "shop/rollout" in screen.text and "shop/migrate" in screen.text


def test_a_path_loses_its_start():
    def cut(text):
        return "".join(segment.text for segment in clip([Segment(text)], 32))

    assert cut("Call Edit: /home/dev/shop/src/cart/total.py") == "Call Edit: …/src/cart/total.py"
    assert cut("Call Bash: cat /home/dev/shop/src/total.py | wc") == "Call Bash: cat …/src/total.py…"
    assert cut("Fetch https://example.test/a/b/c/d/e/f") == "Fetch https://example.test/a/b/…"


def test_the_columns_to_complete_are_those_of_the_tables(opened):
    tables = opened(stack()).tables
    assert tables.column_names == {name: list(tables.columns(name)) for name in tables.about}
    typed = {"FROM hook_ev": "ents", "FROM sessions WHERE cache_r": "ead_tokens", "SELECT s.harn": "ess"}
    typed |= {"sel": "", "FROM effects WHERE harn": "", "SELECT 'harn": "", "FROM sessions WHERE x in": ""}
    assert {text: sql.completion(text, text, tables.column_names) for text in typed} == typed


async def test_the_editor_completes_and_recalls(on_disk):
    async with explore(on_disk(stack()), size=SIZE) as screen:
        await screen.press(";", *"from artif", "tab", "enter")
        assert "from artifacts" in screen.text and "problems" in screen.text
        await screen.press("ctrl+u", *"select 42", "enter", "up")
        assert "from artifacts" in screen.text
        await screen.press("down")
        assert "select 42" in screen.text


@pytest.mark.parametrize("reveal", [False, True])
async def test_a_bug_report_has_the_cause_its_proof_the_versions_and_the_notes(on_disk, tmp_path, reveal):
    secret = World(5).fake_secret()
    files = stack("stream_cut").replace(
        '"clientError": "ECONNRESET"', f'"clientError": "ECONNRESET {secret}"'
    )
    async with explore(on_disk(files), size=SIZE, reveal=reveal) as screen:
        await screen.submit("M", f"second time today, with {secret}")
        assert "◆ second time today" in screen.text
        await screen.press("y")
        report = screen.app.clipboard
        await screen.press("x", "ctrl+u")
        await screen.press(*str(tmp_path / "bug.md"), "enter")
    assert report == (tmp_path / "bug.md").read_text()
    for words in (
        "Root cause: transport.cut",
        "clientError = ECONNRESET",
        "SDK 5.0.0",
        "**Note:** second time",
    ):
        assert words in report
    assert secret not in report


def test_export_writes_a_bug_report(evtui, tmp_path):
    files = stack("run_failed")
    assert "a bug report" in evtui("export", files, "--out", tmp_path / "bug.md").out
    assert files.ids.error in (tmp_path / "bug.md").read_text()
