"""Subagents whose records Claude Code embeds in the `progress` rows of their parent's transcript."""

import zipfile

import pytest

from builder import ClaudeSession, SdkRun
from builder.transcripts.conversation import OUTPUT
from evtui.sources import decoding
from evtui.views.graph import pane as graph
from tests.driver import explore


@pytest.fixture
def rows(opened):
    return lambda files, sql: list(opened(files).query(sql).rows)


def delegating(session=None, **options):
    """A session that runs two subagents in parallel. Each makes two calls."""
    session = session or ClaudeSession(version="2.1.39").prompt("Review the cart.")
    first = session.subagent().prompt("Check the total.").shell("make total").shell("make sum", "No rule", 2)
    second = session.subagent().prompt("Check the tax.").shell("make tax").shell("make rate")
    return session.embed(first.say("It is right."), second.say("It is right too."), **options)


def in_order(text, *words):
    places = [text.index(word) for word in words]
    return places == sorted(places)


@pytest.mark.parametrize("first_read", [500, decoding.FIRST_READ])
def test_each_is_a_session_with_its_own_calls_and_tokens(opened, monkeypatch, first_read):
    monkeypatch.setattr(decoding, "FIRST_READ", first_read)
    session = delegating().say("Reviewed.")
    workspace = opened(session.files())
    sql = """SELECT parent, cwd, output_tokens,
        (SELECT string_agg(input || ' ' || status, ', ' ORDER BY id) FROM tool_calls AS c WHERE c.session = s.session)
        FROM sessions AS s"""
    assert list(workspace.query(sql).rows) == [
        (None, session.cwd, 3 * OUTPUT, "Helper 1 ok, Helper 2 ok"),
        (session.id, session.cwd, 2 * OUTPUT, "make total ok, make sum error"),
        (session.id, session.cwd, 2 * OUTPUT, "make tax ok, make rate ok"),
    ]
    (diagnosis,) = workspace.diagnoses()
    assert diagnosis.verdict == "pass"
    assert [agent.ending.state for agent in diagnosis.scenario.agents] == ["replied"] * 3


def test_a_subagent_that_also_has_a_file_counts_once(rows):
    files = delegating(keep_files=True).say("Reviewed.").files()
    assert rows(files, "SELECT output_tokens FROM sessions") == [(3 * OUTPUT,)] * 3
    assert rows(files, "SELECT count(*) FROM tool_calls") == [(6,)]
    assert rows(files, "SELECT count(*) FROM spans WHERE parent LIKE 'tool_call:%'") == [(2,)]


def test_a_forks_copies_count_once(rows):
    first = delegating().say("Reviewed.")
    fork = delegating(first.fork().prompt("Again.")).say("Reviewed.")
    sql = "SELECT parent, count(*), sum(output_tokens) FROM sessions WHERE relation = 'subagent' GROUP BY 1"
    assert set(rows(first.files(), sql)) == {(each.id, 2, 4 * OUTPUT) for each in (first, fork)}
    assert rows(first.files(), "SELECT count(*) FROM tool_calls") == [(12,)]


def test_the_parent_of_a_running_subagent_is_still_in_its_call(diagnosed):
    session = ClaudeSession(version="2.1.39").prompt("Review the cart.")
    session.embed(session.subagent().prompt("Check it.").give_up("API Error: 500"), finish=False)
    assert [agent.ending.state for agent in diagnosed(session.files()).scenario.agents] == [
        "in a call",
        "failed",
    ]


@pytest.mark.parametrize(
    ("text", "symbol"), [("API Error: 529 Overloaded", "✗"), ("The log says API Error: 529.", "✓")]
)
def test_a_subagent_that_an_api_error_stopped_fails_its_call_and_its_session(diagnosed, text, symbol):
    session = ClaudeSession().prompt("Review the cart.")
    call, subagent = session.call("Task", {"description": "Review"}), session.subagent().prompt("Review it.")
    subagent.give_up(text, 529) if symbol == "✗" else subagent.say(text)
    session.result(call, text, toolUseResult={"status": "completed", "agentId": subagent.id})
    rows = graph.rows(diagnosed(session.say("No findings.").files()), 99, frozenset())
    drawn = "\n".join(row.text for row in rows)
    assert f"{symbol} Task" in drawn
    assert f"{symbol} replied" in next(line for line in drawn.split("\n") if "session " in line)


def test_a_subagents_hooks_and_sdk_commands_are_its_own(diagnosed):
    run = SdkRun(session=True)
    session = ClaudeSession(run.world).prompt("Go.")
    helper = session.subagent().prompt("Start the run.").creates(run)
    helper.hook("hook_success", "PostToolUse", command="lint.sh").say("Started.")
    scenario = diagnosed(session.embed(helper).say("Started.").files()).scenario
    (parent,) = scenario.transcripts
    assert [(hook.transcript.parent, hook.commands) for hook in scenario.transcript_hooks] == [
        (parent, ["lint.sh"])
    ]
    assert [(call.sdk_command, parent.is_own_call(call)) for call in parent.sdk_calls] == [
        ("run:create", False)
    ]


def test_the_rows_have_the_summaries_of_the_records_in_them(opened):
    workspace = opened(delegating().files())
    found = dict(workspace.query("SELECT id, summary FROM records WHERE type = 'progress'").rows)
    assert {"User: Check the tax.", "Call Bash: make sum", "Failed: Exit code 2 No rule"} <= set(
        found.values()
    )
    assert found == {id: record.summary for id, record in workspace.store.get_many(found).items()}


def test_an_export_shortens_them_like_other_rows(evtui, rows, tmp_path):
    session = ClaudeSession(version="2.1.39").prompt("Review the cart.")
    helper = session.subagent().prompt("Check it.\nMind the merger.").shell("cat a.ini", "payroll.internal")
    files, out = (
        session.embed(helper.shell("ls").say("Right.")).say("Reviewed.").files(),
        tmp_path / "bug.zip",
    )
    assert evtui("export", files, "--out", out).code == 0
    with zipfile.ZipFile(out) as archive:
        text = b"".join(map(archive.read, archive.namelist()))
    assert b"merger" not in text and b"payroll" not in text
    for sql in (
        "SELECT session, parent, output_tokens FROM sessions",
        "SELECT span, parent, status FROM spans",
    ):
        assert rows(out, sql) == rows(files, sql)


@pytest.mark.large
async def test_they_nest_under_their_calls(on_disk):
    nested = ("Helper 1", "make total", "make sum", "Helper 2", "make tax", "make rate")
    async with explore(on_disk(delegating().say("Reviewed.").files()), size=(160, 48)) as screen:
        await screen.press("3")
        assert in_order(screen.text, *nested)
        await screen.press("8", "G", "right")
        assert in_order(screen.text, *nested)
        await screen.down_to("Helper 1")
        await screen.press("space")
        assert "make sum" not in screen.text and "make tax" in screen.text
        await screen.press("2")
        assert in_order(screen.text, "Helper 1", "subagent a1fa", "Helper 2", "subagent aa14")
