"""The same short session, as each producer records it: one command that works, one that fails, and an ending."""

from typing import NamedTuple

import pytest

from builder import Files, GatewayLog, World
from builder.files import ndjson
from builder.transcripts import (
    BareCodexThread,
    ClaudeSession,
    CodexThread,
    GeminiChat,
    GeminiDocument,
    PiSession,
    pi,
)
from builder.transcripts.conversation import CACHED, INPUT, OUTPUT
from evtui import formats
from evtui.analysis.spans.span import outcome_of
from evtui.formats.events import EventType, Producer
from evtui.sources import decoding
from tests.producers.made_up import quill_installed, transcript

COST = 0.25
REFUSAL = "The provider refused the request."
WRITTEN = "The notes are written, but there is no second rule."
SPENT = {"totalUsd": COST, "inputTokens": INPUT, "outputTokens": OUTPUT, "cachedTokens": CACHED}


class Recorded(NamedTuple):
    files: Files
    responses: int
    cost: float | None


def converse(session, fails):
    session.prompt("Write the notes").shell("make 0").shell("make 1", "No rule", exit_code=2)
    if not fails:
        return session.say(WRITTEN)
    if isinstance(session, GeminiChat):
        return session._message("error", REFUSAL)
    return session.give_up(REFUSAL)


def gateway(world, fails, calls=(None, None)):
    log = GatewayLog(world).start("Write the notes").turn()
    for number, output in enumerate(["ok", "Exit code 2\nNo rule"]):
        log.result(log.call(f"make {number}", calls[number]), output)
    log.event("cost", cost=SPENT)
    return log.crash(REFUSAL) if fails else log.say(WRITTEN).finish()


def gateway_log(world, fails):
    return Recorded(gateway(world, fails).files(), 1, COST)


def agent_stream(world, fails):
    log = gateway(world, fails)
    events = [entry["event"] for entry in log.entries if entry["source"] == "agent"]
    ending = log.entries[-1]["event"] | {
        "type": "run_result",
        "runId": log.run_id,
        "agent": "claude",
        "cost": SPENT,
    }
    return Recorded(Files().put("out.jsonl", ndjson([*events, ending])), 1, COST)


def claude_transcript(world, fails):
    return Recorded(converse(ClaudeSession(world), fails).cost(0.1).cost(COST).files(), 3 - fails, COST)


def claude_stream(world, fails):
    files = converse(ClaudeSession(world), fails).printed()
    return Recorded(
        files.replace('"type":"result"', f'"type":"result","total_cost_usd":{COST}'), 3 - fails, COST
    )


def codex_rollout(world, fails):
    return Recorded(converse(CodexThread(world), fails).files(), 3 - fails, None)


def codex_stream(world, fails):
    rows = [{"type": "thread.started", "thread_id": world.session}, {"type": "turn.started"}]
    for number, status in enumerate(["completed", "failed"]):
        item = {"id": f"item_{number}", "type": "command_execution", "command": f"make {number}"}
        rows += [
            {"type": "item.started", "item": item},
            {"type": "item.completed", "item": item | {"status": status}},
        ]
    usage = {"input_tokens": INPUT + CACHED, "cached_input_tokens": CACHED, "output_tokens": OUTPUT}
    reply = {"type": "item.completed", "item": {"id": "item_2", "type": "agent_message", "text": WRITTEN}}
    ending = (
        [{"type": "turn.failed", "error": {"message": REFUSAL}}]
        if fails
        else [reply, {"type": "turn.completed", "usage": usage}]
    )
    return Recorded(Files().put("out.jsonl", ndjson([*rows, *ending])), 1 - fails, None)


def gemini_chat(world, fails):
    return Recorded(converse(GeminiChat(world), fails).files(), 3 - fails, None)


def gemini_stream(world, fails):
    rows = [
        {"type": "init", "session_id": world.session, "model": "gemini-2.5-pro"},
        {"type": "message", "role": "user", "content": "Write the notes"},
    ]
    for number, status in enumerate(["success", "error"]):
        call = {"tool_id": f"shell_{number}"}
        rows += [
            {
                "type": "tool_use",
                "tool_name": "run_shell_command",
                "parameters": {"command": f"make {number}"},
            }
            | call,
            {"type": "tool_result", "status": status, "output": "No rule" * number} | call,
        ]
    stats = {"input_tokens": INPUT + CACHED, "cached": CACHED, "output_tokens": OUTPUT}
    if fails:
        rows.append({"type": "result", "status": "error", "error": {"message": REFUSAL}})
    else:
        rows += [
            {"type": "message", "role": "assistant", "content": WRITTEN},
            {"type": "result", "stats": stats},
        ]
    return Recorded(
        Files().put("out.jsonl", ndjson(row | {"timestamp": world.stamp()} for row in rows)), 1 - fails, None
    )


def codex_bare_rollout(world, fails):
    if fails:
        pytest.skip("This format has no record of an error.")
    return Recorded(converse(BareCodexThread(world), fails).files(), 0, None)


def gemini_document(world, fails):
    return Recorded(converse(GeminiDocument(world), fails).files(), 3 - fails, None)


def pi_session(world, fails):
    return Recorded(converse(PiSession(world), fails).files(), 3 - fails, (3 - fails) * pi.COST)


def pi_stream(world, fails):
    return Recorded(converse(PiSession(world), fails).printed(), 3 - fails, (3 - fails) * pi.COST)


def quill_transcript(world, fails):
    return Recorded(
        Files().put("talk.jsonl", transcript(world.session, why="broke" if fails else "done")), 1, COST
    )


WRITERS = [
    *(gateway_log, agent_stream, claude_transcript, claude_stream),
    *(codex_rollout, codex_bare_rollout, codex_stream, gemini_chat, gemini_document, gemini_stream),
    *(pi_session, pi_stream, quill_transcript),
]


@pytest.fixture(autouse=True)
def quill():
    with quill_installed():
        yield


@pytest.fixture(params=["whole", "indexed"])
def way_in(request, monkeypatch):
    """A file that is longer than the first read is indexed, and its text stays where it is."""
    if request.param == "indexed":
        monkeypatch.setattr(decoding, "FIRST_READ", 500)
    return request.param


@pytest.fixture(params=WRITERS)
def write(request):
    return request.param


def rows(workspace, sql):
    return list(workspace.query(sql).rows)


def test_every_producer_is_in_this_suite(opened):
    written = {
        file.format for write in WRITERS for file in opened(write(World(), False).files).store.artifacts
    }
    assert written == {format for format in formats.FORMATS if format.producer}


def test_calls_tokens_and_cost(opened, write, way_in):
    world = World()
    files, responses, cost = write(world, False)
    workspace = opened(files)
    is_indexed = way_in == "indexed" and write is not gemini_document
    assert [file.is_indexed for file in workspace.store.artifacts] == [is_indexed]
    assert rows(workspace, "SELECT session, input, status FROM tool_calls ORDER BY id") == [
        (world.session, "make 0", "ok"),
        (world.session, "make 1", "error"),
    ]
    tokens = (INPUT * responses, CACHED * responses, OUTPUT * responses) if responses else (None,) * 3
    assert rows(
        workspace, "SELECT session, input_tokens, cache_read_tokens, output_tokens, cost_usd FROM sessions"
    ) == [(world.session, *tokens, cost)]


@pytest.mark.parametrize(("fails", "outcome", "verdict"), [(False, "ok", "pass"), (True, "failed", "fail")])
def test_the_ending(diagnosed, write, way_in, fails, outcome, verdict):
    diagnosis = diagnosed(write(World(), fails).files)
    assert [outcome_of(agent.ending.state) for agent in diagnosis.scenario.agents] == [outcome]
    assert diagnosis.verdict == verdict


def test_trace_finds_the_session(evtui, write, way_in):
    world = World()
    files = write(world, False).files
    traced = evtui("trace", world.session[:8], files)
    assert traced.code == 0 and world.session in traced.out
    assert next(iter(files)).rpartition("/")[2][-12:] in traced.out


@pytest.mark.large
@pytest.mark.parametrize("fails", [False, True])
def test_a_gateway_log_and_a_transcript_of_one_session_count_once(opened, evtui, way_in, fails):
    world = World()
    session = converse(ClaudeSession(world), fails)
    blocks = (row["message"]["content"][0] for row in session.rows if row["type"] == "assistant")
    log = gateway(world, fails, [block["id"] for block in blocks if block["type"] == "tool_use"])
    workspace = opened(world.files())
    (diagnosis,) = workspace.diagnoses()
    assert rows(workspace, "SELECT input, status FROM tool_calls ORDER BY input") == [
        ("make 0", "ok"),
        ("make 1", "error"),
    ]
    # The transcript counts each response, and only the log knows the cost.
    assert rows(workspace, "SELECT session, output_tokens, cost_usd FROM sessions") == [
        (world.session, OUTPUT * (3 - fails), COST)
    ]
    ((_, hops),) = diagnosis.session_chains
    assert [(hop.name, hop.state) for hop in hops[:2]] == [("gateway", "same"), ("transcript", "same")]
    assert diagnosis.verdict == ("fail" if fails else "pass")
    assert sum(finding.role == "cause" for finding in diagnosis.findings) == fails
    traced = evtui("trace", world.session, world.files()).out
    assert log.path[-12:] in traced and session.path[-12:] in traced


@pytest.mark.parametrize(
    ("is_transcript", "field"), [(False, "own_id"), (False, "resume"), (True, "first_kept")]
)
def test_a_field_that_would_be_ignored_is_refused(is_transcript, field):
    declared = {"name": "quill", "hop": "transcript", "events": (EventType("prompt", "ask"),), field: "x"}
    with pytest.raises(ValueError, match=field):
        Producer(is_transcript=is_transcript, **declared)
    assert getattr(Producer(is_transcript=not is_transcript, **declared), field) == "x"


def overflows(session, log):
    session.give_up("Prompt is too long", 400)
    log.crash("Prompt is too long")


def reaches_its_limit(session, log):
    session.reach_turn_limit()
    log.event("turn_limit").finalize("turn_limit", 1)


def hangs(session, log):
    session.start("sleep 999")
    log.call("sleep 999")
    log.stall()


@pytest.mark.parametrize(
    ("end", "cause", "consequence"),
    [
        (overflows, "agent.overflow", "agent.crashed"),
        (reaches_its_limit, "agent.turn-limit", "agent.aborted"),
        (hangs, "agent.timeout", "agent.killed"),
    ],
)
@pytest.mark.parametrize("is_one_session", [True, False])
def test_an_ending_that_both_record_is_one_cause(diagnosed, end, cause, consequence, is_one_session):
    world = World()
    session = ClaudeSession(world, None if is_one_session else world.uuid()).prompt("Write").shell("make")
    end(session, GatewayLog(world).start("Write").turn())
    roles = {finding.rule: finding.role for finding in diagnosed(world.files()).findings}
    assert roles[cause] == "cause"
    assert (roles[consequence] == "consequence") == is_one_session


def test_two_gateway_runs_of_one_session_can_be_exported(evtui, tmp_path):
    world = World()
    converse(ClaudeSession(world), fails=False)
    for _ in range(2):
        GatewayLog(world, run_id=world.ulid()).start("Write the notes").turn().finish()
    assert evtui("export", world.files(), "--out", tmp_path / "page.html").code == 0
