"""`modules/quill.py` is all that the product has of a made-up harness."""

from pathlib import Path

import pytest

import evtui
from builder import Files, stack
from tests.driver import explore
from tests.producers.made_up import quill_installed, transcript

OTHER = "0badc0de-1111-4222-8333-444455556666"


@pytest.fixture(autouse=True)
def quill():
    with quill_installed():
        yield


def with_transcript(session=None):
    files = stack()
    return files.put("talk.jsonl", transcript(session or files.ids.session, files.ids.tool_calls))


def test_the_product_knows_nothing_else_of_it():
    sources = Path(evtui.__file__).parent.rglob("*.py")
    assert [path for path in sources if "quill" in path.read_text("utf-8").lower()] == []


def test_it_has_its_tool_calls_and_spans(opened):
    workspace = opened(Files().put("talk.jsonl", transcript(OTHER)))
    calls = workspace.query("SELECT session, tool, input, status, duration_ms FROM tool_calls ORDER BY id")
    assert list(calls.rows) == [
        (OTHER, "Shell", "make 0", "ok", 1000),
        (OTHER, "Shell", "make 1", "error", 1000),
    ]
    spans = workspace.query("SELECT kind, name, status FROM spans ORDER BY started_at")
    assert list(spans.rows) == [
        ("session", "quill", "completed"),
        ("tool_call", "Shell", "ok"),
        ("tool_call", "Shell", "error"),
    ]


@pytest.mark.parametrize(("session", "state"), [(None, "same"), (OTHER, "changed")])
def test_it_is_a_hop_of_the_session_chain(diagnosed, session, state):
    ((_, hops),) = diagnosed(with_transcript(session)).session_chains
    assert [(hop.name, hop.state) for hop in hops[:2]] == [("gateway", "same"), ("transcript", state)]


@pytest.mark.large
def test_another_session_id_is_a_finding_that_cites_it(diagnosed):
    assert diagnosed(with_transcript()).verdict == "pass"
    cause = diagnosed(with_transcript(OTHER)).cause
    assert cause.rule == "session.account-differs" and OTHER in cause.message
    assert ("talk.jsonl", "thread") in [(citation.record.path, citation.field) for citation in cause.evidence]


@pytest.mark.large
async def test_it_is_a_node_of_the_graph(on_disk):
    async with explore(on_disk(with_transcript()), size=(160, 48), view="graph") as screen:
        assert "quill" in screen.text and "talk.jsonl" in screen.text


@pytest.mark.large
async def test_the_timeline_shows_the_conversation(on_disk):
    async with explore(on_disk({"talk.jsonl": transcript(OTHER)}), view="timeline") as screen:
        lines = screen.text.split("\n")
    story = [
        "User: Write the notes",
        "Call Shell: make 0",
        "Call Shell: make 1",
        "Agent: The notes are written",
    ]
    told = [next(line for line in lines if sentence in line) for sentence in story]
    assert told == sorted(told, key=lines.index)
    assert "✓" in told[1] and "✗" in told[2]
    assert not any("tick" in line for line in lines)
