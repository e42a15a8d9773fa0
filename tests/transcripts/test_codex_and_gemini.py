"""What is particular to Codex and to Gemini CLI, and to their older formats."""

import json

import pytest

from builder import BareCodexThread, CodexThread, Files, GeminiChat, GeminiDocument
from builder.files import ndjson
from builder.transcripts.conversation import OUTPUT
from tests.driver import explore


@pytest.fixture
def rows(opened):
    return lambda files, sql: list(opened(files).query(sql).rows)


def ordinary(session):
    return session.prompt("Mend the test.").shell("make test").say("It passes.")


def test_a_rollout_without_an_envelope_names_its_session_and_folder(evtui, rows, tmp_path):
    thread = ordinary(BareCodexThread())
    out = tmp_path / "bug.zip"
    assert evtui("export", thread.files(), "--out", out).code == 0
    for source in (thread.files(), out):
        assert rows(source, "SELECT session, cwd FROM sessions") == [(thread.id, thread.cwd)]


def test_a_rollout_without_an_envelope_that_ends_with_a_prompt_does_not_pass(diagnosed):
    assert diagnosed(ordinary(BareCodexThread()).prompt("And the docs?").files()).verdict == "incomplete"


@pytest.mark.parametrize("has_ids", [True, False])
def test_each_web_search_is_a_finished_call(opened, has_ids):
    thread = CodexThread().prompt("Look it up.")
    for query in ("node test", "node assert"):
        id = {"id": f"ws_{thread.world.token(24)}"} if has_ids else {}
        thread.row("response_item", type="web_search_call", status="completed", action={"query": query}, **id)
    workspace = opened(thread.say("Found.").files())
    assert list(workspace.query("SELECT tool, input, status FROM tool_calls").rows) == [
        ("web_search", "node test", "ok"),
        ("web_search", "node assert", "ok"),
    ]
    assert [(each.verdict, each.findings) for each in workspace.diagnoses()] == [("pass", ())]


@pytest.mark.parametrize(("totals", "spent"), [([10, 20, 20, 35], [10, 10, 15]), ([10, 20, 5], [10, 10, 5])])
def test_the_usage_that_codex_prints_is_a_running_total(rows, totals, spent):
    turns = [{"type": "turn.completed", "usage": {"output_tokens": total}} for total in totals]
    files = Files().put("out.jsonl", ndjson([{"type": "thread.started", "thread_id": "t-1"}, *turns]))
    assert rows(files, "SELECT output_tokens FROM responses") == [(each,) for each in spent]


def test_each_message_of_a_document_has_its_own_line(rows):
    files = ordinary(GeminiDocument()).files()
    (text,) = files.values()
    starts = [number for number, line in enumerate(text.split("\n"), 1) if line in ("{", "    {")]
    assert rows(files, "SELECT line FROM records ORDER BY id") == [(line,) for line in starts]


@pytest.mark.large
async def test_the_timeline_shows_a_call_that_only_its_result_records(on_disk):
    async with explore(on_disk(ordinary(GeminiDocument()).files()), size=(160, 48)) as screen:
        await screen.press("3")
        assert "Call run_shell_command: make test" in screen.text


def test_a_long_document_on_one_line_is_read(diagnosed):
    files = GeminiDocument().prompt("Read this. " * 20_000).say("Read.").files()
    assert diagnosed({path: json.dumps(json.loads(text)) for path, text in files.items()}).verdict == "pass"


@pytest.mark.parametrize("kept", [0, 1, 40, 300, -200, -9, -3])
def test_a_half_written_document_is_reported_and_never_passes(diagnosed, kept):
    chat = ordinary(GeminiDocument()).prompt("Thanks.").say("Glad to.")
    files = chat.files()
    diagnosis = diagnosed(files.put(chat.path, files[chat.path][:kept]))
    assert diagnosis.verdict != "pass"
    assert any("cut short" in each.message or "empty" in each.message for each in diagnosis.findings)


def test_a_message_that_is_no_object_is_reported(diagnosed):
    files = ordinary(GeminiDocument()).files().edit_json("*.json", lambda chat: chat["messages"].insert(1, 7))
    assert any("not an object" in finding.message for finding in diagnosed(files).findings)


def test_a_gemini_subagent_belongs_to_its_parent_and_ends_with_a_call(opened):
    chat = GeminiChat().prompt("Investigate.")
    helper = chat.subagent().prompt("Find the total.").shell("grep total").complete_task()
    workspace = opened(chat.say("Found.").files())
    assert list(workspace.query("SELECT session, parent, output_tokens FROM sessions").rows) == [
        (chat.id, None, OUTPUT),
        (helper.id, chat.id, 2 * OUTPUT),
    ]
    (diagnosis,) = workspace.diagnoses()
    assert [agent.ending.state for agent in diagnosis.scenario.agents] == ["replied", "replied"]
